//! Persisted data does not fit in memory.

use itertools::Itertools;

use super::{Advice, Candidate, Cause, Context, Rule, Saving, Spread, Threshold, round_up_memory};
use crate::units::{Bytes, Millis, ratio};
use crate::words::{count, number, percent};

pub(super) static RULE: Rule = Rule {
    id: "cache-misfit",
    summary: "Persisted data does not fit in memory.",
    meaning: "Spark drops some of its partitions, and each later use computes them again from the source. That \
        also shows as slow tasks, garbage collection and waits for locality. It is seen from what tasks \
        read, so it needs no block events.",
    fix: "Give the executors the heap that holds it. Or persist fewer columns, or use `MEMORY_AND_DISK`, so \
        that a dropped partition is read from disk.",
    pricing: "Every task finds its partition, and takes as long as those that did.",
    tried: Some("With its heap, a job took 34.2 s in place of 110.9 s; 34.9 s was predicted."),
    thresholds: &[MIN_MISSING_SHARE],
    check,
};

const MIN_MISSING_SHARE: Threshold = Threshold {
    name: "min-missing-share",
    default: 0.15,
    meaning: "In some stage, this share of the partitions must be out of memory.",
};
/// Blocks fall unevenly, and tasks need memory too.
const HEADROOM: f64 = 1.2;
const WHAT: &str = "A cache that does not fit";

fn check(context: &Context) -> Vec<Candidate> {
    recomputed(context).map_or_else(|| evicted(context), |candidate| vec![candidate])
}

/// From tasks that computed their partition again.
fn recomputed(context: &Context) -> Option<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    let reads = analysis.caches.reads.iter().filter(|(_, read)| !read.missed.is_empty()).collect_vec();
    let tasks = |stage| u64::from(context.stage(stage).stage.planned_tasks);
    let worst =
        reads.iter().filter_map(|(stage, read)| ratio(read.missed.len() as u64, tasks(**stage))).reduce(f64::max)?;
    let needed = context.inputs.simulator.map(|simulator| simulator.heap_for_cache());
    // Blocks also go with an executor that is lost or released, which more memory does not mend.
    let fits = needed.is_some_and(|heap| heap < analysis.memory.heap.scaled(0.7) && analysis.caches.peak().is_some());
    if worst < context.threshold(&MIN_MISSING_SHARE) || fits {
        return None;
    }
    let heap = needed
        .unwrap_or_default()
        .scaled(HEADROOM)
        .max(analysis.memory.heap.scaled(if analysis.caches.peak().is_some() { 1.25 } else { 3.0 }));
    let (misses, filler) =
        (reads.iter().map(|(_, read)| read.missed.len() as u64).sum(), context.stage(reads[0].1.filler));
    let storage: Bytes = run
        .workers()
        .filter_map(|(_, executor)| executor.storage_memory)
        .k_largest(analysis.accounts.peak_executors as usize)
        .sum();
    let sizes = analysis.caches.peak().map_or(String::new(), |size| {
        format!("It needs about {size}, and the executors have {storage} to store it in. ")
    });
    let stages = reads
        .iter()
        .map(|(stage, _)| **stage)
        .sorted_by_key(|&stage| std::cmp::Reverse(analysis.core_time(stage)))
        .collect_vec();
    let bound =
        stages.iter().map(|&stage| run.stages[stage].span.length()).sum::<Millis>() + filler.stage.span.length();
    Some(Candidate {
        cause: Cause::Shared,
        evidence: format!(
            "{sizes}In {}, tasks read the source again for {} dropped partitions.",
            count(reads.len() as u64, "stage"),
            number(misses)
        ),
        advice: vec![context.raise_heap(heap, "the cache fits"), on_disk(context)],
        heap: Some(round_up_memory(heap)),
        stages: stages.into_iter().chain([filler.position]).collect(),
        saving: if analysis.caches.peak().is_some() {
            Saving::Replay { changes: Vec::new(), bound, spread: Spread(0.75, 1.15) }
        } else {
            Saving::Unknown
        },
        ..filler.candidate(WHAT)
    })
}

fn on_disk(context: &Context) -> Advice {
    context.language.edit(
        "persist fewer columns, or with MEMORY_AND_DISK",
        "rows.cache()",
        "rows.persist(StorageLevel.MEMORY_AND_DISK)",
    )
}

/// From block events, which also show blocks that went to disk.
fn evicted(context: &Context) -> Vec<Candidate> {
    let candidates = context.analysis.run.cached.iter().filter(|rdd| rdd.wants_memory).filter_map(|rdd| {
        let data = context.analysis.caches.rdds.get(&rdd.id).filter(|data| !data.readers.is_empty())?;
        let filler = context.stage(data.filler);
        let computed = u64::from(rdd.partitions.min(filler.stage.planned_tasks));
        let in_memory = rdd.blocks.values().filter(|(_, memory, _)| *memory > Bytes::ZERO).count() as u64;
        let missing = ratio(computed.saturating_sub(in_memory), computed)
            .filter(|&share| share >= context.threshold(&MIN_MISSING_SHARE))?;
        let heap = context.analysis.memory.heap.scaled(1.0 / (1.0 - missing.min(0.75)));
        Some(Candidate {
            evidence: format!("{} of its {} were evicted or on disk.", percent(missing), count(computed, "partition")),
            advice: vec![Advice::edit("persist fewer columns and rows"), context.raise_heap(heap, "the cache fits")],
            explains_stages: false,
            ..filler.candidate(WHAT)
        })
    });
    candidates.collect()
}

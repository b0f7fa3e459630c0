//! Persisted data does not fit in memory.

use super::{Candidate, Context, Rule, Threshold};
use crate::units::{Bytes, ratio};
use crate::words::{count, percent};

pub(super) static RULE: Rule = Rule {
    id: "cache-misfit",
    summary: "Persisted data does not fit in memory.",
    meaning: "Some of its partitions were evicted or went to disk, so later uses compute or load them again. It \
        needs `spark.eventLog.logBlockUpdates.enabled`.",
    fix: "Persist fewer columns and rows, unpersist what is no longer needed, or add memory.",
    pricing: "Not priced: the log does not mark which tasks recomputed a partition.",
    thresholds: &[MIN_MISSING_SHARE],
    check,
};

const MIN_MISSING_SHARE: Threshold = Threshold {
    name: "min-missing-share",
    default: 0.15,
    meaning: "This share of the partitions must be out of memory.",
};

fn check(context: &Context) -> Vec<Candidate> {
    let run = context.analysis.run;
    let candidates = run.cached.iter().filter(|rdd| rdd.wants_memory).filter_map(|rdd| {
        let mut users = run.stages.keys().filter(|&stage| run.stages[stage].persisted.contains(&rdd.id));
        let (filler, _reader) = (context.stage(users.next()?), users.next()?);
        // A `take` computes only some partitions, and the others are not missing.
        let computed = u64::from(rdd.partitions.min(filler.stage.planned_tasks));
        let in_memory = rdd.blocks.values().filter(|(_, memory, _)| *memory > Bytes::ZERO).count() as u64;
        let missing = ratio(computed.saturating_sub(in_memory), computed)
            .filter(|&share| share >= context.threshold(&MIN_MISSING_SHARE))?;
        Some(Candidate {
            evidence: format!("{} of its {} were evicted or on disk.", percent(missing), count(computed, "partition")),
            advice: format!(
                "persist fewer columns and rows, or {}.",
                context.raise_heap(1.0 / (1.0 - missing.min(0.75))).0
            ),
            explains_stages: false,
            ..filler.candidate("A cache that does not fit")
        })
    });
    candidates.collect()
}

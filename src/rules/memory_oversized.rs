//! Executors have far more heap than they ever used.

use super::round_up_memory;
use super::{Advice, Candidate, Context, Rule, Saving, Threshold};
use crate::analysis::Memory;
use crate::spark::settings::MEMORY_OVERHEAD;
use crate::units::{Bytes, Millis};

pub(super) static RULE: Rule = Rule {
    id: "memory-oversized",
    summary: "Executors have far more heap than they ever used.",
    meaning: "The highest sample of the heap, which includes garbage, is a small part of what was allocated, \
        nothing spilled and GC was low. It needs memory samples from a run that finished: without them there \
        is no advice to use less.",
    fix: "Lower the executor memory, or move to instances with less memory for each core. The advice keeps \
        half as much again as the peak.",
    pricing: "It saves memory, not time or cores. Right-sizing gives the GB-hours.",
    tried: Some("With 1 GiB in place of 4, a job was no slower."),
    thresholds: &[MAX_USED_SHARE, MIN_SAMPLES],
    check,
};

const MAX_USED_SHARE: Threshold =
    Threshold { name: "max-used-share", default: 0.4, meaning: "The peak may be at most this share of the heap." };
const MIN_SAMPLES: Threshold =
    Threshold { name: "min-samples", default: 5.0, meaning: "Fewer samples may have missed the peak." };

const HEADROOM: f64 = 1.5;
/// A smaller cut is not worth a change.
const MIN_CUT: Bytes = Bytes::gib(2);

fn check(context: &Context) -> Vec<Candidate> {
    let (analysis, run, memory) = (context.analysis, context.analysis.run, context.analysis.memory);
    let past = context.inputs.past_runs;
    let Some(peak) = memory.peak_heap.map(|peak| past.iter().filter_map(|run| run.peak_heap).fold(peak, Bytes::max))
    else {
        return Vec::new();
    };
    let samples: usize = run.workers().map(|(_, executor)| executor.samples.len()).sum();
    let is_strained = analysis.totals.disk_spill > Bytes::ZERO
        || analysis.totals.gc.share_of(analysis.totals.run) > 0.05
        || !analysis.failures.is_empty();
    let is_proven = run.is_whole_success()
        && !run.damage.weakens_figures()
        && samples as f64 >= context.threshold(&MIN_SAMPLES)
        && analysis.accounts.jobs.total() >= Millis::seconds(20);
    // Execution memory is logged exactly, where the heap is only sampled.
    let largest_task = analysis.stages.iter().map(|stats| stats.peak_task_memory).max().unwrap_or_default();
    let cached = context
        .inputs
        .simulator
        .map_or(Bytes::ZERO, |simulator| simulator.storage_needed())
        .per(analysis.accounts.peak_executors.into());
    let pool = largest_task * analysis.accounts.cores_per_executor.unwrap_or(1).into()
        + memory.peak_storage.unwrap_or_default().max(cached);
    let heap = round_up_memory(peak.scaled(HEADROOM).max(memory.heap_for_pool(pool)).max(Bytes::gib(1)));
    if !is_proven || is_strained || peak.share_of(memory.heap) > context.threshold(&MAX_USED_SHARE) {
        return Vec::new();
    }
    // The overhead follows the heap down, and must still hold what lives outside it.
    let python = past.iter().filter_map(|run| run.peak_python).chain(memory.peak_python).max().unwrap_or_default();
    let is_python_unknown = memory.peak_python.is_none() && run.stages.keys().any(|stage| analysis.runs_python(stage));
    let outside = (python - memory.python + memory.peak_off_heap.unwrap_or_default()).scaled(HEADROOM);
    let outside = if is_python_unknown { outside.max(memory.overhead) } else { outside };
    let (conf, mut smaller) = (context.conf(), memory.with_heap(heap, &context.conf()));
    let overhead = conf.change(&MEMORY_OVERHEAD, round_up_memory(outside)).filter(|_| outside > smaller.overhead);
    if overhead.is_some() {
        smaller.overhead = round_up_memory(outside);
    }
    if memory.container() - smaller.container() < MIN_CUT {
        return Vec::new();
    }
    let changes = conf.change(Memory::heap_setting(run), heap).map(|change| [Some(change), overhead]);
    let advice = Advice::set(changes.into_iter().flatten(), "half as much again as the peak is left")
        .unwrap_or_else(|| Advice::other(format!("use a worker type with less memory: a heap of {heap} is enough")));
    let python = if python > Bytes::ZERO { format!(" Python workers peaked at {python}.") } else { String::new() };
    vec![Candidate {
        title: "Unused memory".to_owned(),
        evidence: format!("The heap peaked at {peak} of {}, with no spill and little GC.{python}", memory.heap),
        advice: vec![advice],
        saving: Saving::Memory((memory.container() - smaller.container()).share_of(memory.container())),
        ..Candidate::default()
    }]
}

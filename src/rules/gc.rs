//! Tasks lose much of their time to garbage collection.

use super::effects::HEALTHY_GC_SHARE;
use super::{Advice, Candidate, Cause, Context, Rule, Spread, Threshold};
use crate::simulation::TaskChange;
use crate::units::Millis;
use crate::words::percent;

pub(super) static RULE: Rule = Rule {
    id: "gc",
    summary: "Tasks lose much of their time to garbage collection.",
    meaning: "The heap is too full or the code allocates heavily, so the JVM keeps pausing every task on the \
        executor. A single long pause that holds up a stage counts too.",
    fix: "Give each core more heap, by raising the memory or lowering the cores of an executor. Cache less, \
        and avoid large objects on the heap such as lookup maps.",
    pricing: "With a larger heap, the GC above a healthy 3% of task time falls with the square of the heap. With a \
        change in code, it falls to 3%.",
    tried: Some("With its heap, a job took 14.5 s in place of 17.5 s; 13.0 s was predicted."),
    thresholds: &[MIN_SHARE],
    check,
};

const MIN_SHARE: Threshold =
    Threshold { name: "min-share", default: 0.1, meaning: "GC must take this share of the stage's run time." };

/// A young JVM collects often while its heap grows, so short stages prove nothing.
const MIN_RUN_TIME: Millis = Millis::seconds(10);

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        let (stats, memory) = (view.stats, view.analysis.memory);
        let share = stats.share(stats.totals.gc).filter(|_| stats.run_time >= MIN_RUN_TIME)?;
        let evidence = if share >= context.threshold(&MIN_SHARE) {
            format!("GC took {} of its task time", percent(share))
        } else {
            let outliers = view.outliers();
            let (task, _) = outliers.first().filter(|(task, outlier)| task.metrics.gc >= outlier.excess.per(2))?;
            format!("GC paused its slowest task for {} of {}", task.metrics.gc, task.duration())
        };
        let raise = context.raise_heap(memory.heap.scaled(if share > 0.3 { 2.0 } else { 1.5 }), "it fills less often");
        let is_cache_heavy = memory.peak_storage.is_some_and(|cached| cached.share_of(memory.heap) > 0.3);
        let advice = if memory.has_room() == Some(true) {
            vec![Advice::edit("allocate less for each row, in UDFs above all; the heap itself has room")]
        } else if is_cache_heavy {
            vec![raise, Advice::edit("cache less")]
        } else {
            vec![raise]
        };
        let heap =
            memory.peak_heap.map_or(String::new(), |peak| format!("; the heap peaked at {peak} of {}", memory.heap));
        Some(Candidate {
            cause: Cause::Shared,
            evidence: format!("{evidence}{heap}."),
            advice,
            ..view.priced("Garbage collection", TaskChange::LimitGc(HEALTHY_GC_SHARE), Spread::ROUGH)
        })
    })
}

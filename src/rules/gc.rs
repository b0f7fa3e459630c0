//! Tasks lose much of their time to garbage collection.

use super::{Candidate, Context, Rule, Threshold};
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
    pricing: "GC is cut to 3% of each task, which is usual for a healthy executor.",
    thresholds: &[MIN_SHARE],
    check,
};

const MIN_SHARE: Threshold =
    Threshold { name: "min-share", default: 0.1, meaning: "GC must take this share of the stage's run time." };

const HEALTHY_SHARE: f64 = 0.03;
/// A young JVM collects often while its heap grows, so short stages prove nothing.
const MIN_RUN_TIME: Millis = Millis::seconds(10);

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        let (stats, memory) = (view.stats, view.analysis.memory);
        (stats.run_time >= MIN_RUN_TIME).then_some(())?;
        let share = stats.share(stats.totals.gc)?;
        let evidence = if share >= context.threshold(&MIN_SHARE) {
            format!("GC took {} of its task time", percent(share))
        } else {
            let outliers = view.outliers();
            let (task, _) = outliers.first().filter(|(task, outlier)| task.metrics.gc >= outlier.excess.per(2))?;
            format!("GC paused its slowest task for {} of {}", task.metrics.gc, task.duration())
        };
        let (raise, conf) = context.raise_heap(if share > 0.3 { 2.0 } else { 1.5 });
        let is_cache_heavy = memory.peak_storage.is_some_and(|cached| cached.share_of(memory.heap) > 0.3);

        let (advice, conf) = match () {
            () if memory.has_room() == Some(true) => {
                ("allocate less for each row, in UDFs above all; the heap itself has room.".to_owned(), Vec::new())
            }
            () if is_cache_heavy => (format!("cache less, or {raise}."), vec![conf]),
            () => (format!("{raise}."), vec![conf]),
        };
        let heap =
            memory.peak_heap.map_or(String::new(), |peak| format!("; the heap peaked at {peak} of {}", memory.heap));
        Some(Candidate {
            cause: Some(String::new()),
            evidence: format!("{evidence}{heap}."),
            advice,
            conf,
            ..view.priced("Garbage collection", TaskChange::LimitGc(HEALTHY_SHARE), 1.0)
        })
    })
}

//! A stage has so many short tasks that launching them is much of its time.

use super::{Candidate, Context, Rule, Threshold};
use crate::simulation::TaskChange;
use crate::units::{Bytes, Millis};
use crate::words::{count, number};

pub(super) static RULE: Rule = Rule {
    id: "tiny-tasks",
    summary: "A stage has so many short tasks that launching them is much of its time.",
    meaning: "Every task costs the driver and the executor some milliseconds, however little it does.",
    fix: "Use fewer partitions. For SQL shuffles, adaptive execution merges them by itself.",
    pricing: "The same work runs in a few tasks for each slot. The fixed cost of the others is saved.",
    thresholds: &[MAX_MEDIAN_MS, MIN_TASKS_PER_SLOT],
    check,
};

const MAX_MEDIAN_MS: Threshold =
    Threshold { name: "max-median-ms", default: 200.0, meaning: "The median task must be at most this long." };
const MIN_TASKS_PER_SLOT: Threshold =
    Threshold { name: "min-tasks-per-slot", default: 8.0, meaning: "With fewer, merging tasks gains little." };

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        let (tasks, slots, time) = (view.stats.succeeded, view.slots(), view.stats.duration?);
        let is_tiny = time.median.as_f64() <= context.threshold(&MAX_MEDIAN_MS);
        (is_tiny && tasks as f64 >= (slots as f64 * context.threshold(&MIN_TASKS_PER_SLOT)).max(100.0)).then_some(())?;
        let partitions =
            (view.stats.totals.read().0.div_ceil(Bytes::mib(128).0).div_ceil(slots).max(2) * slots).min(tasks / 2);
        let merging = view
            .setting("spark.sql.adaptive.coalescePartitions.enabled", true)
            .filter(|_| view.is_adaptive() && view.follows_shuffle_partitions());
        let by_setting = match merging.filter(|_| view.settings().has("spark.sql.adaptive.coalescePartitions.enabled"))
        {
            Some(conf) => Some((format!("set {conf}"), vec![conf])),
            None => view.partition_setting(partitions),
        };
        let (advice, conf) = by_setting.clone().unwrap_or_else(|| {
            (
                format!("use about {} partitions where the data is created or repartitioned", number(partitions)),
                Vec::new(),
            )
        });
        Some(Candidate {
            cause: by_setting.map(|_| String::new()),
            evidence: format!(
                "It ran {} with a median of {} on {}.",
                count(tasks, "task"),
                time.median.max(Millis(1)),
                count(slots, "slot")
            ),
            advice: advice + ".",
            conf,
            ..view.priced("Launching tiny tasks", TaskChange::Partitions(partitions as usize), 1.0)
        })
    })
}

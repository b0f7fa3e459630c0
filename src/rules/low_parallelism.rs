//! A stage has too few tasks to use the cores.

use super::{Candidate, Context, Rule, StageView, Threshold};
use crate::simulation::TaskChange;
use crate::units::Bytes;
use crate::words::{about, count};

pub(super) static RULE: Rule = Rule {
    id: "low-parallelism",
    summary: "A stage has too few tasks to use the cores.",
    meaning: "Its tasks are long, and there are at most half as many as slots. Common causes are `coalesce(1)`, a \
        window without `PARTITION BY`, a JDBC read without partitions, gzip files, and small but costly data \
        that adaptive execution merged.",
    fix: "Remove what narrows the stage, or repartition before the costly step. The finding names the cause \
        where the plan shows it.",
    pricing: "The same work runs in as many tasks as twice the slots.",
    thresholds: &[MAX_SLOT_SHARE, MIN_TASK_SECONDS],
    check,
};

const MAX_SLOT_SHARE: Threshold =
    Threshold { name: "max-slot-share", default: 0.5, meaning: "The stage may fill at most this share of the slots." };
const MIN_TASK_SECONDS: Threshold =
    Threshold { name: "min-task-seconds", default: 3.0, meaning: "Splitting shorter tasks gains little." };

/// A task with fewer rows than this has little to split.
const MIN_ROWS: u64 = 100;

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        let (tasks, slots, totals) = (u64::from(view.stage.planned_tasks), view.slots(), &view.stats.totals);
        let usual = view.stats.usual_duration()?;
        let is_narrow = tasks as f64 <= slots as f64 * context.threshold(&MAX_SLOT_SHARE)
            && view.stage.attempt == 0
            && !view.stage.barrier;
        let is_divisible = totals.records_read() == 0
            || totals.records_read() >= tasks * MIN_ROWS
            || totals.read() >= Bytes::mib(tasks);
        // One slow task among its peers is another rule's matter.
        (is_narrow
            && is_divisible
            && (tasks < 4 || view.outliers().is_empty())
            && usual.as_f64() >= context.threshold(&MIN_TASK_SECONDS) * 1000.0)
            .then_some(())?;
        // No task should become so short that launching it is most of its time.
        let partitions = (slots * 2).min(view.stats.task_time.0 / 500).max(tasks + 1);
        let (advice, conf) = advice(view, partitions);
        Some(Candidate {
            evidence: format!("It ran {} of about {} on {}.", count(tasks, "task"), about(usual), count(slots, "slot")),
            advice: advice + ".",
            conf,
            ..view.priced("Low parallelism", TaskChange::Partitions(partitions as usize), 1.0)
        })
    })
}

fn advice(view: StageView, partitions: u64) -> (String, Vec<String>) {
    let mut operators = view.analysis.operators(view.position);
    let is_gathered = operators.any(|operator| operator.description.starts_with("Exchange SinglePartition"))
        && view.stage.planned_tasks == 1;
    let has_operation = |name: &str| view.stage.operations.iter().any(|operation| operation.eq_ignore_ascii_case(name));
    let advice = match () {
        () if is_gathered && view.has_operator("Window") => {
            "give the window a PARTITION BY; without one, every row goes to one task".to_owned()
        }
        () if has_operation("coalesce") => {
            "use repartition instead of coalesce, which also narrows the work before it".to_owned()
        }
        () if view.stage.has_rdd("JDBCRDD") => {
            format!("read the table with partitionColumn, its bounds and numPartitions={partitions}")
        }
        () => match view.partition_setting(partitions) {
            Some(by_setting) => return by_setting,
            None if view.stats.totals.input > Bytes::ZERO => {
                format!("repartition({partitions}) right after the read, or store the input in more files")
            }
            None => format!("split its data into {partitions} partitions"),
        },
    };
    (advice, Vec::new())
}

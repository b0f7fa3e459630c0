//! A stage has too few tasks to use the cores.

use super::needless_shuffle::repartition_call;
use super::{Advice, Candidate, Cause, Context, Rule, Spread, StageView, Threshold, example};
use crate::analysis::{Distribution, FileFormat, PartKind};
use crate::simulation::TaskChange;
use crate::timeline::operators::is_source;
use crate::units::{Bytes, Millis};
use crate::words::{about, count};

pub(super) static RULE: Rule = Rule {
    id: "low-parallelism",
    summary: "A stage has too few tasks to use the cores.",
    meaning: "Its tasks are long, and there are at most half as many as slots. Common causes are `coalesce(1)` or \
        `repartition(1)`, a window without `PARTITION BY`, a JDBC read without partitions, gzip files, and \
        small but costly data that adaptive execution merged.",
    fix: "Remove what narrows the stage, or repartition before the costly step. The finding names the call or \
        the setting that decides the count.",
    pricing: "The same work runs in as many tasks as the setting gives, or as twice the slots. Tasks that share an \
        executor slow each other.",
    tried: Some("With a smaller least partition size, a job took 9.2 s in place of 25.6 s; 9.9 s was predicted."),
    thresholds: &[MAX_SLOT_SHARE, MIN_TASK_SECONDS],
    check,
};

const MAX_SLOT_SHARE: Threshold =
    Threshold { name: "max-slot-share", default: 0.5, meaning: "The stage may fill at most this share of the slots." };
const MIN_TASK_SECONDS: Threshold =
    Threshold { name: "min-task-seconds", default: 3.0, meaning: "Splitting shorter tasks gains little." };
/// A task with fewer rows than this has little to split.
const MIN_ROWS: u64 = 100;
/// Launching is most of a shorter task.
const MIN_NEW_TASK: Millis = Millis(500);
/// A write should not be cut into smaller files.
const MIN_FILE: Bytes = Bytes::mib(32);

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
        let is_long = usual.as_f64() >= context.threshold(&MIN_TASK_SECONDS) * 1000.0;
        // One slow task among its peers is another rule's matter.
        if !is_narrow || !is_divisible || !is_long || tasks >= 4 && !view.outliers().is_empty() {
            return None;
        }
        let mut partitions = (slots * 2).min(view.stats.task_time.0 / MIN_NEW_TASK.0);
        if view.time().of_kind(PartKind::FileWrite) * 2 > view.stats.task_time {
            partitions = partitions.min((totals.output.0 / MIN_FILE.0).max(slots.min(tasks * 8)));
        }
        let partitions = partitions.max(tasks + 1);
        let (cause, advice, serial) = cure(context, view, partitions);
        let changes = vec![
            view.change(TaskChange::Add(serial * (slots.min(partitions) / tasks).saturating_sub(1))),
            view.change(TaskChange::Partitions(partitions as usize)),
        ];
        Some(Candidate {
            cause: if advice.settings().is_empty() { Cause::Place } else { Cause::Shared },
            evidence: format!(
                "It ran {} of about {} on {}.{cause}",
                count(tasks, "task"),
                about(usual),
                count(slots, "slot")
            ),
            advice: vec![advice],
            saving: context.replayed(
                changes,
                if view.analysis.cpu_share() < Some(0.3) { Spread::MEASURED } else { Spread(0.55, 1.3) },
            ),
            ..view.candidate("Low parallelism")
        })
    })
}

/// What narrows the stage, as a sentence; what to do; and the task time that would stay in so few tasks.
fn cure(context: &Context, view: StageView, partitions: u64) -> (String, Advice, Millis) {
    let (language, tasks) = (context.language, view.stage.planned_tasks);
    let exchange = view.shuffles_read().next();
    let source =
        view.operators().find(|operator| is_source(&operator.name)).or_else(|| view.query()?.source_of(exchange?, 0));
    let (df, shuffle) = (example::variable(source), exchange.and_then(|exchange| exchange.shuffle()));
    let replace = |call: String, action: &str, new: String, serial| {
        (
            format!(" Your code calls {call}."),
            language.edit(action, format!("{df}.{call}"), format!("{df}.{new}")),
            serial,
        )
    };
    if view.stage.has_operation("Coalesce") {
        let writing = view.time().of_kind(PartKind::FileWrite);
        return if writing * 2 > view.stats.task_time {
            replace(format!("coalesce({tasks})"), "write more files", format!("coalesce({partitions})"), Millis::ZERO)
        } else {
            replace(
                format!("coalesce({tasks})"),
                "use repartition, since coalesce also narrows the work before it",
                format!("repartition({tasks})"),
                writing,
            )
        };
    }
    if let Some(exchange) = view.numbered_repartition() {
        let more = repartition_call(exchange, partitions as u32);
        return replace(repartition_call(exchange, tasks), "ask for more partitions there", more, Millis::ZERO);
    }
    let is_gathered = shuffle.is_some_and(|shuffle| shuffle.distribution == Distribution::Single);
    let is_unsplit_text = source.is_some_and(|scan| {
        scan.file_format().is_some_and(|format| !FileFormat::is_columnar(format))
            && scan.files_read().is_some_and(|(files, _)| files >= tasks.into())
    });
    let (cause, advice) = if is_gathered && view.has_operator("Window") {
        let action = "give the window a partitionBy; to number rows, use monotonically_increasing_id";
        (
            " A window without partitionBy sends every row to one task.",
            language.edit(action, "Window.orderBy(...)", "Window.partitionBy(...).orderBy(...)"),
        )
    } else if is_gathered && view.has_operator("Limit") {
        (
            " A limit sends every row to one task.",
            language.edit(
                "repartition after the limit",
                format!("{df}.limit(n)"),
                format!("{df}.limit(n).repartition({partitions})"),
            ),
        )
    } else if view.stage.has_rdd("JDBCRDD") {
        let options = format!(
            "spark.read.format(\"jdbc\").option(\"partitionColumn\", ...).option(\"numPartitions\", {partitions})"
        );
        (
            "",
            language.edit(
                "read the table in ranges, with partitionColumn, lowerBound and upperBound",
                "spark.read.format(\"jdbc\")",
                options,
            ),
        )
    } else if let Some(by_setting) = view.more_tasks(partitions) {
        (if view.stage.is_coalesced() { " Adaptive execution merged its partitions." } else { "" }, by_setting)
    } else if is_unsplit_text && exchange.is_none() {
        (
            " Each file is read by one task, as gzip and multi-line files must be.",
            Advice::edit(format!(
                "store the input in at least {}, or in a splittable format",
                count(partitions, "file")
            )),
        )
    } else if view.stats.totals.input > Bytes::ZERO && exchange.is_none() {
        (
            "",
            language.edit(
                "repartition right after the read, or store the input in more files",
                &df,
                format!("{df}.repartition({partitions})"),
            ),
        )
    } else {
        ("", Advice::edit(format!("give the step that makes its data {partitions} partitions in place of {tasks}")))
    };
    (cause.to_owned(), advice, Millis::ZERO)
}

//! A large scan reads rows that the next filter throws away.

use super::{Advice, Candidate, Context, OperatorView, Rule, Spread, Threshold, example};
use crate::analysis::{PartKind, column_names};
use crate::simulation::TaskChange;
use crate::timeline::Operator;
use crate::units::ratio;
use crate::words::{count, list, percent};

pub(super) static RULE: Rule = Rule {
    id: "unpruned-scan",
    summary: "A large scan reads rows that the next filter throws away.",
    meaning: "The table is partitioned and the filter names no partition column, so every folder is read. Or the \
        table is not partitioned, and its files are not ordered so that their statistics would help.",
    fix: "Filter on the partition column too, as a plain comparison. Otherwise partition, cluster or sort the \
        table by the filter's column.",
    pricing: "The scan and its filter handle only the share of the data that holds the wanted rows.",
    tried: Some("With a filter on the partition column, a job took 9.8 s in place of 19.3 s."),
    thresholds: &[MIN_GIB, MAX_KEPT_SHARE],
    check,
};

const MIN_GIB: Threshold =
    Threshold { name: "min-gib", default: 1.0, meaning: "A table without partitions must be this large." };
const MAX_KEPT_SHARE: Threshold = Threshold {
    name: "max-kept-share",
    default: 0.02,
    meaning: "The filter may keep at most this share of the rows, unless those lie together in few partitions.",
};
/// The wanted rows lie together if at least this share of the tasks found none.
const MIN_EMPTY_SHARE: f64 = 0.25;
/// No filter that keeps more is worth a partition column.
const MAX_PRUNABLE_SHARE: f64 = 0.4;
/// Text formats drop rows while they parse, and count only the rest. A row of text has about this many bytes.
const BYTES_PER_ROW: f64 = 300.0;

fn check(context: &Context) -> Vec<Candidate> {
    let scans = context.operators(|name| name.contains("Scan")).into_iter();
    scans.filter(|view| !view.stage.is_streaming()).filter_map(|view| candidate(context, view)).collect()
}

/// The share of a scan's rows that its filter keeps.
fn kept_share(scan: &OperatorView, filter: &Operator) -> Option<f64> {
    let (read, bytes) = (scan.operator.rows()?, scan.operator.files_read()?.1);
    let is_filtered_early = !scan.operator.file_format()?.is_columnar() && filter.rows()? == read;
    ratio(filter.rows()?, if is_filtered_early { read.max((bytes.as_f64() / BYTES_PER_ROW) as u64) } else { read })
}

fn candidate(context: &Context, view: OperatorView) -> Option<Candidate> {
    let (scan, stage) = (view.operator, view.stage);
    let size = scan.files_read()?.1;
    let is_row_by_row = |above: &&Operator| {
        above.is_pass_through() || ["Project", "BatchEvalPython", "ArrowEvalPython"].contains(&&*above.name)
    };
    // A runtime filter comes from a join, and no layout could serve it.
    let filter = view
        .above()
        .find(|above| !is_row_by_row(above))
        .filter(|above| &*above.name == "Filter" && !above.description.contains("might_contain"))?;
    let kept = kept_share(&view, filter)?;
    let is_pruned = scan
        .partition_filters()
        .is_some_and(|filters| filters.matches('(').count() > filters.matches("isnotnull(").count());
    let partitions = scan.metric("number of partitions read").filter(|&partitions| partitions > 1 && !is_pruned);
    let is_empty = |task: &&crate::timeline::Task| {
        task.metrics.input_records == 0
            || stage.stats.totals.written() > crate::units::Bytes::ZERO
                && task.metrics.shuffle_write_records + task.metrics.output_records == 0
    };
    let lie_together =
        stage.stage.successes().filter(is_empty).count() as f64 >= stage.stats.succeeded as f64 * MIN_EMPTY_SHARE;
    let is_on_time = ["date", "time", "day", "month", "year", "_at", "_ts"]
        .iter()
        .any(|mark| filter.description.to_lowercase().contains(mark));
    let is_selective = kept <= context.threshold(&MAX_KEPT_SHARE);
    // Columnar files that are ordered by the filter's column skip most rows already.
    let needed = match partitions {
        Some(partitions) if kept <= MAX_PRUNABLE_SHARE && (lie_together || is_on_time) => {
            kept.max(1.0 / partitions as f64)
        }
        _ if is_selective && size.as_gib() >= context.threshold(&MIN_GIB) => (kept * 5.0).max(0.05),
        _ => return None,
    };
    let between: Vec<_> = view.above().take_while(is_row_by_row).chain([scan, filter]).collect();
    let reading = stage
        .time()
        .sum(|part| part.kind != PartKind::Fixed && between.iter().any(|operator| view.is_part_of(part, operator)));
    let tasks = ((f64::from(stage.stage.planned_tasks) * needed).ceil() as u64)
        .max(stage.slots())
        .min(stage.stage.planned_tasks.into());
    let changes = vec![stage.cut(reading.scaled(1.0 - needed)), stage.change(TaskChange::Partitions(tasks as usize))];
    let columns = column_names(&filter.description);
    let is_partitioned = partitions.is_some() && (lie_together || is_on_time);
    let folders = partitions.map_or(String::new(), |partitions| format!(" in all {}", count(partitions, "partition")));
    Some(Candidate {
        evidence: format!(
            "It read {size}{folders}, and its filter on {} kept {} ({}).",
            list(&columns, 2),
            count(filter.rows()?, "row"),
            percent(kept)
        ),
        advice: vec![advice(context, scan, columns.first()?, is_partitioned)],
        saving: context
            .replayed(changes, if lie_together && is_partitioned { Spread(0.75, 1.12) } else { Spread::ROUGH }),
        ..view.candidate("An unpruned scan")
    })
}

fn advice(context: &Context, scan: &Operator, column: &str, is_partitioned: bool) -> Advice {
    let (language, df) = (context.language, example::variable(Some(scan)));
    if !is_partitioned {
        return language.edit(
            format!("store the table partitioned or sorted by {column}"),
            format!("{df}.write.save(...)"),
            format!("{df}.repartitionByRange({}).write.parquet(...)", language.column(column)),
        );
    }
    // A scan lists the partition columns after those that the files hold.
    let stored = scan.description.split_once("ReadSchema: ").map(|(_, schema)| schema);
    let is_folder =
        |name: &&str| stored.is_some_and(|schema| schema.ends_with('>') && !schema.contains(&format!("{name}:")));
    let folder = column_names(scan.first_list()).into_iter().find(is_folder);
    let condition = |column| format!("{} {} ...", language.column(column), language.equals());
    language.edit(
        format!(
            "filter on {} too",
            folder.map_or("the partition column".to_owned(), |folder| format!("the partition column {folder}"))
        ),
        format!("{df}.filter({})", condition(column)),
        format!("{df}.filter({}).filter({})", condition(folder.unwrap_or("partition_column")), condition(column)),
    )
}

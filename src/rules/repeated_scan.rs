//! The same data is read or computed again and again.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{
    Advice, Candidate, Cause, Context, OperatorView, Rule, Spread, StageView, Threshold, example, repeated_work,
};
use crate::analysis::{FileFormat, Part, PartKind, StageTime, column_names, table_of};
use crate::simulation::{Change, TaskChange};
use crate::timeline::operators::Role;
use crate::timeline::{Operator, StageIndex};
use crate::units::{Bytes, Millis};
use crate::words::{count, list, percent};

pub(super) static RULE: Rule = Rule {
    id: "repeated-scan",
    summary: "The same data is read or computed again and again.",
    meaning: "A DataFrame or RDD is computed anew for each action, and for each pass of an ML algorithm, unless it \
        is persisted. Text formats are parsed in full each time, whichever columns and rows are wanted. \
        Parquet and ORC count only where the same columns are read.",
    fix: "Persist the columns that are needed before their first use. For counts and sums with different \
        filters, get all the answers from one query.",
    pricing: "Every reading but the first loses the time of its scan, and reads the cache instead. The first also \
        builds the cache.",
    tried: Some("With the columns persisted, a job took 14.3 s in place of 23.0 s."),
    thresholds: &[MIN_SCANS],
    check,
};

const MIN_SCANS: Threshold =
    Threshold { name: "min-scans", default: 2.0, meaning: "How often the same data must be read." };
/// Outside SQL no metric tells reading from the rest. It is taken for this share of the quickest pass.
const READING_SHARE: f64 = 0.72;
/// Two passes over the same files count their bytes alike within this.
const SAME_BYTES: f64 = 0.01;

fn check(context: &Context) -> Vec<Candidate> {
    let mut found = repeated_work::candidates(context);
    let known: BTreeSet<StageIndex> = found.iter().flat_map(|candidate| &candidate.stages).copied().collect();
    let is_new = |view: &StageView| {
        !known.contains(&view.position)
            && view.stage.persisted.is_empty()
            && !view.is_streaming()
            && view.stage.attempt == 0
    };
    let is_repeated = |readings: usize| readings as f64 >= context.threshold(&MIN_SCANS).max(2.0);

    let mut scans: BTreeMap<_, Vec<OperatorView>> = BTreeMap::new();
    for view in context.operators(|name| name.starts_with("Scan ")).into_iter().filter(|view| is_new(&view.stage)) {
        if let Some(key) = same_files(&view) {
            scans.entry(key).or_default().push(view);
        }
    }
    found.extend(scans.values().filter(|scans| is_repeated(scans.len())).filter_map(|scans| of_scans(context, scans)));

    let is_pass = |view: &StageView| {
        view.stats.operators.is_empty() && view.stats.totals.input > Bytes::ZERO && !view.infers_schema()
    };
    let passes = context.stages().filter(is_new).filter(is_pass);
    let passes = passes.into_group_map_by(|view| (view.stage.planned_tasks, view.stats.totals.input_records));
    let passes =
        passes.into_values().filter(|passes| is_repeated(passes.len())).sorted_by_key(|passes| passes[0].position);
    found.extend(passes.filter_map(|passes| of_passes(context, &passes)));
    found
}

/// The location, its files with their size and, in a columnar format, the columns and rows.
type Reading<'a> = (&'a str, (u64, Bytes), Option<(String, Option<u64>)>);

/// Equal for scans that do the same reading. A `take` opens few of its files.
fn same_files<'a>(view: &OperatorView<'a>) -> Option<Reading<'a>> {
    let (scan, format) = (view.operator, view.operator.file_format()?);
    if view.above().any(|above| above.name.contains("Limit")) {
        return None;
    }
    let columns =
        format.is_columnar().then(|| (column_names(scan.first_list()).into_iter().sorted().join(","), scan.rows()));
    Some((scan.location.as_deref()?, scan.files_read()?, columns))
}

/// The stage that read the same files to infer their schema, if one did.
fn inference<'a>(context: &Context<'a>, reading: StageView) -> Option<StageView<'a>> {
    let bytes = reading.stats.totals.input;
    context
        .stages()
        .find(|view| view.infers_schema() && (view.stats.totals.input.share_of(bytes) - 1.0).abs() < SAME_BYTES)
}

fn described(context: &Context, readings: &[StageView], what: &str, size: Bytes) -> (String, String) {
    let inference = inference(context, readings[0]);
    let stages = inference.iter().chain(readings).unique_by(|view| view.position).collect_vec();
    let times = readings.len() + usize::from(inference.is_some());
    let share = stages
        .iter()
        .map(|view| view.stats.task_time)
        .sum::<Millis>()
        .share_of(context.stages().map(|view| view.stats.task_time).sum());
    let evidence = format!(
        "The same {size} is read in {} {}{}, which take {} of all task time.",
        if stages.len() == 1 { "stage" } else { "stages" },
        list(stages.iter().map(|view| view.stage.id), 4),
        if inference.is_some() { " (once to infer its schema)" } else { "" },
        percent(share)
    );
    (format!("Reading {what} {}", count(times as u64, "time")), evidence)
}

fn of_scans(context: &Context, scans: &[OperatorView]) -> Option<Candidate> {
    let (first, later) = scans.split_first()?;
    let filter = |scan: &OperatorView<'_>| {
        scan.above()
            .find(|above| !above.is_pass_through())
            .filter(|above| &*above.name == "Filter")
            .map(|filter| (filter.signature(), filter.rows()))
    };
    let shared_filter = filter(first).filter(|own| later.iter().all(|scan| filter(scan).as_ref() == Some(own)));
    let is_total = |scan: &OperatorView| {
        let next = scan.above().find(|above| above.role != Role::Other);
        next.is_some_and(|next: &Operator| next.role == Role::Aggregate && next.description.contains("keys=[]"))
    };
    let in_one_pass = scans.iter().all(is_total);
    let columns = scans.iter().flat_map(|scan| column_names(scan.operator.first_list())).unique().collect_vec();
    let rows = match &shared_filter {
        Some((_, rows)) => (*rows)?,
        None => scans.iter().filter_map(|scan| scan.operator.rows()).max()?,
    };
    let mut changes = Vec::new();
    for scan in later {
        let is_filter = |part: &Part| part.operator.is_some_and(|at| &*scan.query.plan[at].name == "Filter");
        let time = scan.stage.time();
        let saved = if in_one_pass {
            scan.stage.stats.task_time
                - time.0.iter().filter(|part| part.kind == PartKind::Aggregate).map(|part| part.usual).sum()
        } else {
            let reading =
                time.sum(|part| scan.is_part_of(part, scan.operator) || shared_filter.is_some() && is_filter(part));
            reading - StageTime::usual_caching(rows, scan.operator.column_count()).1
        };
        changes.push(scan.stage.cut(saved));
    }
    if !in_one_pass {
        changes.push(first.stage.change(TaskChange::Add(StageTime::usual_caching(rows, columns.len() as u64).0)));
    }
    let (table, readings) = (
        table_of(first.operator).unwrap_or_else(|| "one table".to_owned()),
        scans.iter().map(|scan| scan.stage).collect_vec(),
    );
    let (title, evidence) = described(context, &readings, &table, first.operator.files_read()?.1);
    Some(Candidate {
        cause: Cause::Named(table),
        title,
        evidence,
        advice: vec![advice(context, first.operator, &columns, in_one_pass)],
        stages: later.iter().map(|scan| scan.stage.position).collect(),
        saving: context.replayed(
            changes,
            if first.operator.file_format().is_some_and(FileFormat::is_columnar) {
                Spread::ROUGH
            } else {
                Spread(0.7, 1.4)
            },
        ),
        explains_stages: false,
        ..later[0].candidate("")
    })
}

fn advice(context: &Context, scan: &Operator, columns: &[&str], in_one_pass: bool) -> Advice {
    let (language, df) = (context.language, example::variable(Some(scan)));
    if in_one_pass {
        let counted =
            |condition| format!("{}({}({condition}, 1))", language.function("count"), language.function("when"));
        return language.edit(
            "get all the answers from one query",
            format!("{df}.filter(a).count(); {df}.filter(b).count()"),
            format!("{df}.agg({}, {})", counted("a"), counted("b")),
        );
    }
    language.edit(
        "persist the rows and columns that are needed, before their first use",
        language.assign(&df, "spark.read..."),
        language.assign(&df, &format!("spark.read....select({}).persist()", example::arguments(columns))),
    )
}

fn of_passes(context: &Context, passes: &[StageView]) -> Option<Candidate> {
    let (first, later) = passes.split_first()?;
    let size = first.stats.totals.input;
    if later.iter().any(|pass| (pass.stats.totals.input.share_of(size) - 1.0).abs() > SAME_BYTES) {
        return None;
    }
    let quickest = passes.iter().chain(&inference(context, *first)).map(|pass| pass.stats.run_time).min()?;
    let changes: Vec<Change> = later.iter().map(|pass| pass.cut(quickest.scaled(READING_SHARE))).collect();
    let format = first.stage.operations.iter().find_map(|name| name.strip_prefix("Scan ")?.split_whitespace().next());
    let (title, evidence) = described(
        context,
        passes,
        &format.map_or("the same files".to_owned(), |format| format!("the same {format} files")),
        size,
    );
    // If the passes share more than the reading, persisting its result saves up to all of it.
    let most = later
        .iter()
        .map(|pass| pass.stats.run_time)
        .sum::<Millis>()
        .share_of(quickest.scaled(READING_SHARE) * later.len() as u64);
    let memory = context.analysis.memory;
    let storage = memory.execution_pool(memory.heap) * context.analysis.accounts.peak_executors.into();
    let on_disk = if size > storage { ", with a storage level that may use the disk" } else { "" };
    let first_action = context.analysis.place(first.position).short_label();
    Some(Candidate {
        cause: Cause::Named(format!("{title} {size}")),
        title,
        evidence,
        advice: vec![context.language.edit(
            format!("persist the parsed rows before the first action on them ({first_action}){on_disk}"),
            context.language.assign("rows", "..."),
            context.language.assign("rows", "(...).persist()"),
        )],
        stages: later.iter().map(|pass| pass.position).collect(),
        saving: context.replayed(changes, Spread(0.6, most)),
        explains_stages: false,
        ..later[0].candidate("")
    })
}

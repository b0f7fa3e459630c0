//! A table is read or written as very many small files.

use super::task_count::TASK_SIZE;
use super::{Advice, Candidate, Cause, Context, OperatorView, Rule, Spread, StageView, Threshold, example};
use crate::analysis::{FileFormat, PartKind, StageTime, column_names};
use crate::simulation::{Change, TaskChange};
use crate::units::{Bytes, Millis};
use crate::words::count;

pub(super) static RULE: Rule = Rule {
    id: "small-files",
    summary: "A table is read or written as very many small files.",
    meaning: "Each file must be listed, opened and committed, which can take longer than its content does. Writing \
        them also slows every later reader.",
    fix: "Before a partitioned write, repartition by the partition columns, or partition by something coarser. \
        Compact a table that already has them. Aim for 128 MiB or more a file.",
    pricing: "The scan or write keeps the time that its rows usually need, and that of the files which remain. It \
        loses the rest, up to a fifth of a second for each file.",
    tried: Some("On a compacted copy of 3,750 files, a job took 10.3 s in place of 22.2 s."),
    thresholds: &[MIN_FILES, MAX_MEAN_MIB],
    check,
};

const MIN_FILES: Threshold = Threshold { name: "min-files", default: 100.0, meaning: "Fewer files cost little." };
const MAX_MEAN_MIB: Threshold =
    Threshold { name: "max-mean-mib", default: 3.0, meaning: "The files must be smaller than this on average." };
/// No store takes longer to open or create a file.
const MAX_TIME_PER_FILE: Millis = Millis(200);
/// Slow rates for an RDD's task, so that time which the content may need is not blamed on the files.
const BYTES_PER_MS: u64 = 10_000;
const ROWS_PER_MS: u64 = 500;
const WHAT: &str = "Handling small files";

fn check(context: &Context) -> Vec<Candidate> {
    let are_small = |&(files, bytes): &(u64, Bytes)| {
        files as f64 >= context.threshold(&MIN_FILES)
            && bytes.per(files) < Bytes::mib(1).scaled(context.threshold(&MAX_MEAN_MIB))
    };
    let operators =
        context.operators(|name| ["Scan", "Insert", "Write", "AsSelect"].iter().any(|mark| name.contains(mark)));
    let by_plan = operators.into_iter().filter_map(|view| {
        let written =
            view.operator.metric("number of written files").zip(view.operator.metric("written output").map(Bytes));
        match written {
            Some(files) => are_small(&files).then(|| of_write(context, view, files))?,
            None => of_scan(context, view, view.operator.files_read().filter(are_small)?),
        }
    });
    // Outside SQL, Spark reads each file in a task of its own.
    let by_tasks = context.each_stage(|view| {
        let files = (view.stats.succeeded, view.stats.totals.input);
        let reads_files = view.query().is_none() && view.stage.persisted.is_empty() && files.1 > Bytes::ZERO;
        if !reads_files || !are_small(&files) {
            return None;
        }
        let for_content = Millis(files.1.0 / BYTES_PER_MS + view.stats.totals.records_read() / ROWS_PER_MS);
        let for_files =
            (view.stats.task_time - for_content).min(MAX_TIME_PER_FILE * files.0).min(view.stats.task_time.scaled(0.9));
        Some(reading(context, view, files, for_files, view.candidate(WHAT)))
    });
    by_plan.chain(by_tasks).collect()
}

fn of_scan(context: &Context, view: OperatorView, files: (u64, Bytes)) -> Option<Candidate> {
    let time = view.stage.time();
    let scan = time.0.iter().find(|part| view.is_part_of(part, view.operator))?;
    let for_content = match view.operator.file_format() {
        Some(format) if FileFormat::is_columnar(format) => {
            StageTime::usual_scan(scan.rows, view.operator.column_count())
        }
        _ => scan.usual,
    };
    let unexplained = time.sum(|part| part.kind == PartKind::Other && part.operator.is_none());
    let for_files = (scan.time + unexplained.per(2) - for_content.scaled(1.5)).min(MAX_TIME_PER_FILE * files.0);
    Some(reading(context, view.stage, files, for_files, view.candidate(WHAT)))
}

fn reading(
    context: &Context,
    view: StageView,
    (files, bytes): (u64, Bytes),
    for_files: Millis,
    candidate: Candidate,
) -> Candidate {
    let run = context.analysis.run;
    let tasks = (bytes.0 / TASK_SIZE.0).max(view.slots()).min(view.stage.planned_tasks.into());
    let mut changes = vec![view.cut(for_files), view.change(TaskChange::Partitions(tasks as usize))];
    // Spark lists many folders in a job of its own, just before the query.
    let earlier = context.stages().take_while(|other| other.position < view.position);
    let listing = earlier.filter(|other| run.jobs[other.stage.job].is_file_listing()).last();
    changes.extend(listing.map(|listing| listing.cut(listing.stats.task_time.scaled(0.9))));
    Candidate {
        cause: Cause::Named("read".to_owned()),
        evidence: format!("It read {} of {} on average.", count(files, "file"), bytes.per(files)),
        advice: vec![Advice::edit("compact the input into files of 128 MiB or more, where it is written")],
        stages: [view.position].into_iter().chain(listing.map(|listing| listing.position)).collect(),
        explains_stages: is_most_of(view, for_files),
        saving: context.replayed(changes, Spread(0.7, 1.2)),
        ..candidate
    }
}

fn of_write(context: &Context, view: OperatorView, (files, bytes): (u64, Bytes)) -> Option<Candidate> {
    let (language, time, write) = (context.language, view.stage.time(), view.operator);
    let part = time.0.iter().find(|part| view.is_part_of(part, write))?;
    let folders = write.metric("number of dynamic part").unwrap_or(0);
    let fewer = folders.max(bytes.0 / TASK_SIZE.0).max(view.stage.slots()).min(files);
    // One file a folder is the least there can be, so those need coarser folders.
    let is_too_fine = fewer * 2 > files;
    let avoidable = if is_too_fine { 0.9 } else { 1.0 - fewer as f64 / files as f64 };
    let for_files = (part.time - part.usual).min(MAX_TIME_PER_FILE * files).scaled(avoidable);
    let mut changes = vec![view.stage.cut(for_files)];
    let commit = context
        .analysis
        .chain
        .pauses
        .iter()
        .find(|pause| pause.span.start >= view.stage.stage.span.end && pause.span.end <= view.query.span.end);
    changes.extend(commit.map(|pause| Change::Driver(vec![(pause.node, pause.span.length().scaled(avoidable))])));
    let (df, keys) = (example::variable(view.source(0)), example::arguments(&column_names(write.first_list())));
    let advice = if folders == 0 {
        language.edit("write fewer files", format!("{df}.write"), format!("{df}.repartition({fewer}).write"))
    } else if is_too_fine {
        Advice::edit(format!("partition the output by something coarser than {keys}"))
    } else {
        let action = "repartition by the partition columns before the write, so that each folder gets one file";
        language.edit(
            action,
            format!("{df}.write.partitionBy({keys})"),
            format!("{df}.repartition({keys}).write.partitionBy({keys})"),
        )
    };
    let in_folders = if folders > 0 { format!(", in {}", count(folders, "folder")) } else { String::new() };
    Some(Candidate {
        cause: Cause::Named("write".to_owned()),
        evidence: format!("It wrote {} of {} on average{in_folders}.", count(files, "file"), bytes.per(files)),
        advice: vec![advice],
        explains_stages: is_most_of(view.stage, for_files),
        saving: context.replayed(changes, Spread(0.7, 1.3)),
        ..view.candidate(WHAT)
    })
}

/// Otherwise the stage may have another fault as well.
fn is_most_of(view: StageView, time: Millis) -> bool {
    time * 3 >= view.stats.task_time
}

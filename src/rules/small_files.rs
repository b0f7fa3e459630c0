//! A table is read or written as very many small files.

use super::{Candidate, Context, Rule, Saving, StageView, Threshold};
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
    pricing: "The stage keeps the time that its bytes and rows need, and loses the rest, up to a tenth of a second \
        for each file.",
    thresholds: &[MIN_FILES, MAX_MEAN_MIB],
    check,
};

const MIN_FILES: Threshold = Threshold { name: "min-files", default: 100.0, meaning: "Fewer files cost little." };
const MAX_MEAN_MIB: Threshold =
    Threshold { name: "max-mean-mib", default: 3.0, meaning: "The files must be smaller than this on average." };

const MAX_TIME_PER_FILE: Millis = Millis(100);
/// Slow rates for one task, so that time which the content may need is not blamed on the files.
const BYTES_PER_MS: u64 = 10_000;
const ROWS_PER_MS: u64 = 500;

fn check(context: &Context) -> Vec<Candidate> {
    let is_small = |files: u64, bytes: Bytes| {
        files as f64 >= context.threshold(&MIN_FILES)
            && bytes.per(files) < Bytes::mib(1).scaled(context.threshold(&MAX_MEAN_MIB))
    };
    let operators =
        context.operators(|name| ["Scan", "Insert", "Write", "AsSelect"].iter().any(|mark| name.contains(mark)));
    let by_plan = operators.into_iter().filter_map(|view| {
        let measured = |files, bytes| Some((view.operator.metric(files)?, Bytes(view.operator.metric(bytes)?)));
        let written = measured("number of written files", "written output");
        let (files, bytes) = written
            .or(measured("number of files read", "size of files read"))
            .filter(|&(files, bytes)| is_small(files, bytes))?;
        Some(view.name(WHAT, candidate(view.stage, files, bytes, written.is_some())))
    });
    // Outside SQL, Spark reads each file in a task of its own.
    let by_tasks = context.each_stage(|view| {
        let (files, bytes) = (view.stats.succeeded, view.stats.totals.input);
        let reads_files = !view.is_sql() && view.stage.persisted.is_empty() && bytes > Bytes::ZERO;
        (reads_files && is_small(files, bytes)).then(|| candidate(view, files, bytes, false))
    });
    let mut found: Vec<_> = by_plan.chain(by_tasks).collect();
    let is_listing = |view: &StageView| view.analysis.run.jobs[view.stage.job].is_file_listing();
    let listings = context.analysis.stages.keys().map(|stage| context.stage(stage)).filter(is_listing);
    if let Some(Candidate { saving: Saving::Replay(changes, bound), stages, .. }) = found.first_mut() {
        for listing in listings {
            changes.push(Change::Tasks(vec![listing.position], TaskChange::Shorten(0.9)));
            *bound += listing.stage.span.length();
            stages.push(listing.position);
        }
    }
    found
}

const WHAT: &str = "Handling small files";

fn candidate(view: StageView, files: u64, bytes: Bytes, is_write: bool) -> Candidate {
    let totals = &view.stats.totals;
    let for_content = Millis((totals.read() + totals.written()).0 / BYTES_PER_MS + totals.records_read() / ROWS_PER_MS);
    let for_files = (view.stats.task_time - for_content).min(MAX_TIME_PER_FILE * files);
    let (verb, advice) = match is_write {
        true => ("wrote", "repartition by the partition columns before the write, or partition by something coarser."),
        false => ("read", "compact the input into files of 128 MiB or more."),
    };
    Candidate {
        cause: Some(String::new()),
        evidence: format!("It {verb} {} of {} on average.", count(files, "file"), bytes.per(files)),
        advice: advice.to_owned(),
        ..view.shortened(WHAT, for_files.share_of(view.stats.task_time).min(0.9))
    }
}

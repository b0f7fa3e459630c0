//! The first screen of a run that failed or hung, and errors as other pages list them.

use itertools::Itertools;

use super::cells::{self, optional};
use super::document::{Block, Document};
use super::summary::findings;
use crate::analysis::FailureSource;
use crate::report::{Diagnosis, FailureSummary, Report};
use crate::rules::FindingKind;
use crate::timeline::CodeLine;
use crate::words::{count, list, number, shorten};

const EVENTS: usize = 6;
const VARIANTS: usize = 3;
const MAX_EVENT_CHARS: usize = 130;

pub(super) fn failed_run(report: &Report, diagnosis: &Diagnosis, full: bool) -> Document {
    let mut page = Document::default();
    let subject = cells::subject(&report.application, &report.cluster, report.time.wall_ms);
    page.push(Block::Lead { verdict: report.verdict.clone(), subject });
    story(&mut page, report, diagnosis, full);

    // What would only save time or cost can wait until the job runs.
    let others = report.findings.iter().filter(|finding| finding.title != diagnosis.title);
    findings(
        &mut page,
        &others.filter(|finding| full || finding.kind == FindingKind::Risk).cloned().collect_vec(),
        full,
    );
    page.paragraph("See: emberlens show LOG errors");
    page
}

/// The cure, and the order of events.
pub(super) fn story(page: &mut Document, report: &Report, diagnosis: &Diagnosis, full: bool) {
    page.push(Block::Facts(facts(diagnosis)));
    page.conf(&diagnosis.conf);

    page.push(Block::Heading("What happened".to_owned()));
    let left_out = if full { 0 } else { diagnosis.events.len().saturating_sub(EVENTS) };
    let attempts = report.earlier_attempts.iter().map(|attempt| {
        let error = attempt.error.as_deref().unwrap_or("no error in its event log");
        (
            format!("Attempt {}", attempt.id),
            format!("Failed after {}: {}", attempt.wall_ms, shorten(error, MAX_EVENT_CHARS)),
        )
    });
    let earlier = (left_out > 0).then(|| ("Earlier".to_owned(), count(left_out as u64, "other error")));
    let events = diagnosis.events[left_out..].iter().map(event);
    let resubmitted: u64 = report.stages.iter().map(|stage| stage.tasks.resubmitted).sum();
    let redone = (resubmitted > 0)
        .then(|| ("In all".to_owned(), format!("{} had to run again", count(resubmitted, "finished task"))));
    page.push(Block::Facts(attempts.chain(earlier).chain(events).chain(redone).collect()));
}

fn facts(diagnosis: &Diagnosis) -> Vec<(String, String)> {
    let running = diagnosis.place.as_ref().map(|place| {
        let ids =
            [place.stage.map(|stage| format!("stage {stage}")), place.query.map(|query| format!("query {query}"))];
        format!("{} ({})", place.label(), ids.into_iter().flatten().join(", "))
    });
    let facts = [
        ("Try", Some(diagnosis.cure.clone())),
        ("Unsure", diagnosis.doubt.clone()),
        ("Code", diagnosis.failure.code.as_ref().map(code_line)),
        ("Running", running),
    ];
    facts.into_iter().filter_map(|(label, text)| Some((label.to_owned(), text?))).collect()
}

pub(super) fn code_line(code: &CodeLine) -> String {
    format!("{}{}", code.place, optional(code.source.as_ref().map(|source| format!(": {source}"))))
}

/// When a group of errors began, and what it was.
pub(super) fn event(failure: &FailureSummary) -> (String, String) {
    (format!("At {}", failure.start_ms), format!("{}: {}", what_failed(failure), messages(failure, MAX_EVENT_CHARS)))
}

pub(super) fn what_failed(failure: &FailureSummary) -> String {
    let stages = optional((!failure.stages.is_empty()).then(|| format!(" in stage {}", list(&failure.stages, 3))));
    let what = match failure.source.unwrap_or(FailureSource::Tasks) {
        FailureSource::Tasks => format!("{} failed{stages}", count(failure.count, "task attempt")),
        FailureSource::Executors => {
            format!("{} lost ({})", count(failure.count, "executor"), list(&failure.executors, 3))
        }
        FailureSource::StuckTasks => format!("Stuck on executor {}{stages}", list(&failure.executors, 3)),
        FailureSource::Stream => "A stream stopped".to_owned(),
        FailureSource::Job => format!("{} failed", count(failure.count, "job")),
        FailureSource::Query => format!("{} failed", count(failure.count, "query")),
        FailureSource::Application => "The application failed".to_owned(),
    };
    if failure.is_echo { format!("{what}, as a consequence") } else { what }
}

/// Its message or, where they differ, the first few with their counts.
pub(super) fn messages(failure: &FailureSummary, max_chars: usize) -> String {
    if failure.variants.is_empty() {
        return shorten(&failure.cause, max_chars);
    }
    // Messages that are cut before they differ would look the same.
    let is_cut = failure.cause.len() > max_chars;
    let shown = failure.variants.iter().take(if failure.is_echo || is_cut { 1 } else { VARIANTS });
    let others = failure.count.saturating_sub(shown.clone().map(|variant| variant.count).sum());
    let shown = shown.map(|variant| format!("{} ({}x)", shorten(&variant.message, max_chars), number(variant.count)));
    shown.chain((others > 0).then(|| format!("{} more like it", number(others)))).join("; ")
}

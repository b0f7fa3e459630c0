//! The conclusion that opens every report.

use itertools::Itertools;

use super::{Diagnosis, Report, Row};
use crate::analysis::Analysis;
use crate::rules::{Finding, FindingKind};
use crate::timeline::Outcome;
use crate::units::Millis;
use crate::words::{about, count, percent};

/// Doubling the cluster is worth a mention if it saves this share of the time.
const WORTH_SCALING: f64 = 0.1;

pub(super) fn verdict(analysis: &Analysis, report: &Report) -> String {
    earlier_attempts(analysis, report).into_iter().chain([of_attempt(analysis, report)]).join(" ")
}

fn of_attempt(analysis: &Analysis, report: &Report) -> String {
    let (run, wall) = (analysis.run, report.time.wall_ms);
    if let Some(Diagnosis { title, evidence, .. }) = &report.diagnosis {
        let end =
            if report.application.outcome == Outcome::Failed { "failed" } else { "was stuck when its log ended," };
        return format!("The application {end} after {wall}. {title}. {evidence}");
    } else if run.jobs.is_empty() && run.damage.unreadable_lines + run.damage.corrupt_blocks > 0 {
        return "No job could be read from this damaged log.".to_owned();
    } else if run.jobs.is_empty() {
        let when = if run.application.complete {
            format!("in this run of {wall}")
        } else {
            format!("in the {wall} that this log covers")
        };
        return format!("No job ran {when}, so there is nothing to tune.");
    }
    let this_run =
        if run.application.complete { format!("this {wall} run") } else { format!("the {wall} logged so far") };
    let doubling = doubling(report);
    match report.findings.first().filter(|finding| !finding.minor) {
        Some(Finding { title, saves_ms: Some(saving @ Millis(1..)), .. }) => {
            let lead = format!("{title} costs about {} of {this_run}.", about(*saving));
            match doubling {
                Some((unit, gain, _)) if gain.share_of(wall) < 0.02 => format!("{lead} More {unit} would not help."),
                Some((unit, gain, extra)) if gain < *saving => {
                    format!(
                        "{lead} Fix it before adding {unit}: doubling them saves about {} and uses {extra}.",
                        about(gain)
                    )
                }
                Some((unit, gain, extra)) => {
                    format!("{lead} Doubling the {unit} saves about {} and uses {extra}.", about(gain))
                }
                None => lead,
            }
        }
        Some(Finding { title, saves_core_ms: Some(saving @ Millis(1..)), .. }) => {
            format!(
                "{title}: about {} of the cost of {this_run} can go.",
                percent(saving.share_of(report.core_time.available_ms))
            )
        }
        Some(Finding { title, saves_memory_share: Some(share), .. }) => {
            format!("{title}: about {} of the memory of {this_run} can go.", percent(*share))
        }
        Some(Finding { title, kind: FindingKind::Risk, .. }) => format!("{title} needs a look first in {this_run}."),
        Some(Finding { title, .. }) => {
            let kind = if report.findings.len() > 1 { "several things need" } else { "one thing needs" };
            let title = title[..1].to_lowercase() + &title[1..];
            format!("No saving could be measured in {this_run}, but {kind} a look: {title}.{}", where_work_goes(report))
        }
        None => {
            let lead = format!("No known fault was found in {this_run}.{}", where_work_goes(report));
            match doubling.filter(|(_, gain, _)| gain.share_of(wall) >= WORTH_SCALING) {
                Some((unit, gain, extra)) => format!(
                    "{lead} To go faster, add {unit}: doubling them saves about {} and uses {extra}.",
                    about(gain)
                ),
                None => lead,
            }
        }
    }
}

fn earlier_attempts(analysis: &Analysis, report: &Report) -> Option<String> {
    let (application, last) = (&analysis.run.application, report.earlier_attempts.last()?);
    let failed = application.attempts_found.iter().position(|id| application.attempt.as_ref() == Some(id))?;
    let why = match &last.error {
        Some(error) => format!("Attempt {} ended with {}.", last.id, error.trim_end_matches('.')),
        None => format!("No job failed in attempt {}, so the cause is in the driver's own log.", last.id),
    };
    let is_unknown = report.application.outcome == Outcome::Unknown;
    let own = if is_unknown { " This one may have failed in the same way: its log has no exit code." } else { "" };
    Some(format!("{} failed before this one. {why}{own}", count(failed as u64, "attempt")))
}

/// What twice the executors, or cores on one machine, would save and cost.
fn doubling(report: &Report) -> Option<(&'static str, Millis, String)> {
    let (unit, rows) = if !report.scaling.by_cores.is_empty() {
        ("cores", &report.scaling.by_cores)
    } else {
        ("executors", &report.simulation)
    };
    let at = |percent| {
        rows.iter()
            .find(|row: &&Row| row.percent == percent && report.scaling.reliable && !report.application.streaming)
    };
    let (now, doubled) = (at(100)?, at(200)?);
    let extra = match doubled.cost.core_hours / now.cost.core_hours - 1.0 {
        extra if extra >= 0.01 => format!("{} more core-hours", percent(extra)),
        _ => "no more core-hours".to_owned(),
    };
    Some((unit, now.wall_ms - doubled.wall_ms, extra))
}

fn where_work_goes(report: &Report) -> String {
    report.main_work.as_ref().map_or(String::new(), |work| {
        let tables = work.tables.as_ref().map_or(String::new(), |tables| format!(" of {tables}"));
        let rows = if work.rows > 0 { format!(", over {}{tables}", count(work.rows, "row")) } else { String::new() };
        let most = if work.share > 0.5 { "Most" } else { "The largest part" };
        format!(
            " {most} of the task time ({}) goes to {} in stage {}{rows}.",
            percent(work.share),
            work.label,
            work.stage
        )
    })
}

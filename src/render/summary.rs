//! The first screen: the verdict, the findings, where the time went, and other cluster sizes.

use std::cmp::Reverse;

use itertools::Itertools;

use super::cells::{self, or_unknown, ratio, share, stage_id};
use super::document::{Block, Document, Item};
use super::simulation::{Columns, size_table};
use super::table::Table;
use crate::report::{GroupShare, Report, RightSizing, StreamSummary, Subject};
use crate::rules::{Finding, FindingKind};
use crate::units::Millis;
use crate::words::{about, amount, count, number, percent};

/// What fits one screen.
const FINDINGS: usize = 3;
/// The full report gives further findings a line each.
const DETAILED_FINDINGS: usize = 20;
const ROWS: usize = 3;

pub(super) fn summary(report: &Report, full: bool) -> Document {
    let mut page = Document::default();
    let subject = cells::subject(&report.application, &report.cluster, report.time.wall_ms);
    page.push(Block::Lead { verdict: report.verdict.clone(), subject });
    findings(&mut page, &report.findings, full);
    if report.jobs.is_empty() && report.stages.is_empty() {
        if report.cluster.peak_executors > 0 {
            page.push(Block::Facts(vec![("Cost".to_owned(), cells::cost(report.cost))]));
        }
        return page;
    }
    let mut facts = facts(report);
    if full {
        let (time, jobs, tasks) = (report.time, count(report.counts.jobs, "job"), count(report.counts.tasks, "task"));
        let ran = format!("ran for {} ({jobs}, {tasks}); driver alone {}", time.executor_ms, time.driver_ms);
        facts.push(("Jobs".to_owned(), ran));
        facts.push(("One core".to_owned(), format!("would take {}", or_unknown(report.time.single_core_ms))));
        let error = report.model_error.map(|error| format!("{:+.1}%", (error * 1000.0).round() / 10.0 + 0.0));
        facts.extend(
            error.map(|error| ("Simulator".to_owned(), format!("replays this run's time with an error of {error}"))),
        );
    }
    page.push(Block::Facts(facts));
    if !full {
        page.table(None, costliest_stages(report));
    }
    let rows = if report.scaling.by_cores.is_empty() { &report.simulation } else { &report.scaling.by_cores };
    let shown = rows.iter().filter(|row| full || (50..=200).contains(&row.percent)).copied().collect_vec();
    page.table(None, size_table(&shown, !report.scaling.by_cores.is_empty(), Columns::Brief));
    let is_needed = |_: &&String| full || !report.scaling.reliable || report.cluster.dynamic_allocation;
    let notes = report.scaling.notes.iter().filter(is_needed).take(if full { usize::MAX } else { 1 });
    for note in notes {
        page.paragraph(note);
    }
    if let Some(sizing) = &report.right_sizing {
        right_sizing(&mut page, sizing, full);
    }
    page
}

pub(super) fn findings(page: &mut Document, findings: &[Finding], full: bool) {
    let is_shown = |&(rank, finding): &(usize, &Finding)| {
        full || rank < FINDINGS && !finding.minor || finding.kind != FindingKind::Waste
    };
    let items = findings
        .iter()
        .enumerate()
        .filter(is_shown)
        .map(|(rank, finding)| item_with_evidence(finding, full && rank < DETAILED_FINDINGS || rank < FINDINGS))
        .collect_vec();
    let hidden = findings.len() - items.len();
    if !items.is_empty() {
        let more = if hidden > 0 { format!("; {hidden} more with --full") } else { String::new() };
        page.push(Block::Ranking {
            figure: "Saves".to_owned(),
            title: format!("Findings (estimates that may overlap{more})"),
            items,
        });
    }
}

/// It ends with the command that shows its evidence.
pub(super) fn item_with_evidence(finding: &Finding, in_detail: bool) -> Item {
    let command =
        Subject::of(finding).filter(|_| in_detail).map(|subject| format!("See: emberlens show LOG {subject}"));
    Item { closing: command, ..item(finding, in_detail) }
}

pub(super) fn item(finding: &Finding, in_detail: bool) -> Item {
    let figure = match (finding.kind, finding.saves_ms, finding.saves_core_ms) {
        (FindingKind::Fatal, ..) => "fatal".to_owned(),
        (_, Some(time @ Millis(1..)), _) => format!("~{}", about(time)),
        (FindingKind::Risk, ..) => "risk".to_owned(),
        (_, Some(_), Some(Millis::ZERO)) => "0s".to_owned(),
        (_, Some(_), _) => "cost only".to_owned(),
        (_, None, _) => "unknown".to_owned(),
    };
    let range = finding.saves_low_ms.zip(finding.saves_high_ms).filter(|&(_, high)| high > Millis::ZERO);
    let cores = finding
        .saves_core_ms
        .filter(|&time| time > Millis::ZERO)
        .map(|time| format!("{} core-hours", amount(time.hours())));
    let cores = finding.saves_cost.filter(|cost| cost.money > Some(0.0)).and_then(cells::in_money).or(cores);
    let saves = range
        .map(|(low, high)| format!("{} to {}", about(low), about(high)))
        .into_iter()
        .chain(cores)
        .join(", and about ");
    let saves = if saves.is_empty() { saves } else { format!(" The fix saves {saves}.") };
    let evidence = format!("{}{saves}", finding.evidence);
    // The verdict has already told why the application failed.
    let evidence = (finding.kind != FindingKind::Fatal).then_some(evidence);
    let details = finding
        .place
        .context()
        .into_iter()
        .chain(evidence)
        .chain([format!("Try: {}", finding.advice)])
        .filter(|_| in_detail)
        .collect();
    let code = finding
        .example
        .iter()
        .filter(|_| in_detail)
        .flat_map(|code| [format!("- {}", code.before), format!("+ {}", code.after)]);
    Item {
        figure,
        title: format!("{} [{}]", finding.title, finding.rule),
        details,
        code: code.collect(),
        ..Item::default()
    }
}

fn facts(report: &Report) -> Vec<(String, String)> {
    let (time, cores) = (report.time, report.core_time);
    let parts = report.wall_split.parts().into_iter().sorted_by_key(|&(_, part)| Reverse(part));
    let parts = parts.filter(|(_, part)| part.share_of(time.wall_ms) >= 0.02).take(5);
    let of_cores = |part: Millis| percent(part.share_of(cores.available_ms));
    let mut facts = vec![
        ("Wall time", parts.map(|(name, part)| format!("{name} {}", percent(part.share_of(time.wall_ms)))).join(", ")),
        (
            "At best",
            format!(
                "{} with unlimited executors; {} if no core idled in jobs",
                or_unknown(time.critical_path_ms),
                or_unknown(time.ideal_ms)
            ),
        ),
    ];
    if cores.available_ms > Millis::ZERO {
        let usage = format!(
            "{} used, {} idle in jobs, {} idle between them",
            of_cores(cores.used_ms),
            of_cores(cores.wasted_executor_ms),
            of_cores(cores.wasted_driver_ms)
        );
        facts.extend([("Cores", usage), ("Cost", cells::cost(report.cost))]);
    }
    facts.extend(cells::nodes(&report.cluster).map(|nodes| ("Nodes", nodes)));
    facts.retain(|(_, text)| !text.is_empty());
    facts.extend(report.streams.iter().take(ROWS).map(|stream| ("Stream", stream_health(stream))));
    let (label, users) =
        if report.notebooks.len() > 1 { ("Notebooks", &report.notebooks) } else { ("Job groups", &report.job_groups) };
    if report.application.interactive && users.len() > 1 {
        let user = |user: &GroupShare| {
            format!("{} {}", crate::words::shorten(user.name.as_deref().unwrap_or("none"), 24), percent(user.share))
        };
        facts.push((label, users.iter().take(ROWS).map(user).join(", ")));
    }
    facts.into_iter().map(|(label, text)| (label.to_owned(), text)).collect()
}

pub(super) fn stream_health(stream: &StreamSummary) -> String {
    let health = &stream.health;
    let state = match health.keeping_up {
        _ if stream.error.is_some() => "crashed",
        None if health.back_to_back => "never rests between batches, so it may be behind",
        Some(true) => "keeps up",
        Some(false) => "falls behind",
        None => "has too few batches to judge",
    };
    let rate = |rate: f64| number(rate.round() as u64);
    let details = [
        health.batch_ms.map(|time| format!("{} of about {}", count(stream.batch_count, "batch"), time.median)),
        health.trigger_ms.map(|trigger| format!("trigger {trigger}")),
        health
            .input_rows_per_second
            .zip(health.processed_rows_per_second)
            .map(|(input, processed)| format!("{} rows/s in, {} processed", rate(input), rate(processed))),
        stream.batches.last().and_then(|batch| batch.state_rows).map(|rows| format!("state {}", count(rows, "row"))),
    ];
    [format!("{} {state}", stream.name.as_ref().unwrap_or(&stream.id))]
        .into_iter()
        .chain(details.into_iter().flatten())
        .join("; ")
}

fn costliest_stages(report: &Report) -> Table {
    let costliest = report.stages.iter().k_largest_by_key(ROWS, |stage| (stage.core_ms, Reverse(stage.id)));
    let rows = costliest.map(|stage| {
        let tasks = number(stage.tasks.planned);
        [
            stage_id(stage),
            stage.duration_ms.to_string(),
            percent(stage.core_share),
            tasks,
            ratio(stage.task_skew),
            share(stage.gc_share),
            stage.label.clone(),
        ]
    });
    Table::new(&["Stage", "Time", "Work", "Tasks", "Skew", "GC", "<Costliest stages"], rows)
}

pub(super) fn right_sizing(page: &mut Document, sizing: &RightSizing, full: bool) {
    let instances = sizing
        .gb_per_core
        .zip(sizing.instance_kind.as_ref())
        .map(|(gb, kind)| format!("Buy {gb:.1} GB a core: {kind} instances."));
    let hours = [(sizing.saving.core_hours, "core-hours"), (sizing.saving.gb_hours, "GB-hours")];
    let hours = hours.into_iter().filter(|&(value, _)| value > 1e-9);
    let money = cells::in_money(sizing.saving).filter(|_| sizing.saving.money > Some(1e-9));
    let saved = hours.map(|(value, unit)| format!("{} {unit}", amount(value))).chain(money).join(", ");
    let time = sizing.wall_ms.map(|time| format!("it takes about {}", about(time)));
    let effects = time
        .iter()
        .cloned()
        .chain((!saved.is_empty()).then(|| format!("{}saves {saved}", if time.is_some() { "" } else { "it " })))
        .join(" and ");
    let offer = match (sizing.conf.is_empty(), effects.is_empty()) {
        (true, _) if saved.is_empty() => None,
        (true, _) => Some(format!("On {}, {effects}.", count(sizing.executors.into(), "worker"))),
        (false, true) => Some("Settings to ship:".to_owned()),
        (false, false) => Some(format!("With these settings {effects}:")),
    };
    let notes = sizing.notes.iter().take(if full { usize::MAX } else { 1 }).cloned();
    page.paragraph([sizing.reason.clone()].into_iter().chain(notes).chain(instances).chain(offer).join(" "));
    page.conf(&sizing.conf);
}

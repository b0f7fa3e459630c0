//! The fleet report as text and Markdown: one screen or, in full, every table.

use itertools::Itertools;

use super::savings;
use super::tables::{Tables, day};
use crate::fleet::{EntryStatus, FleetReport, FleetTotals, Kind};
use crate::render::Document;
use crate::render::cells::{self, optional};
use crate::render::document::Block;
use crate::report::Cost;
use crate::units::Millis;
use crate::words::{amount, count, number, percent};

/// What fits one screen, and what each table has with `--full`.
const FEW: usize = 3;
const SOME: usize = 10;
const MANY: usize = 20;
const NOTABLE_PARTIAL_SHARE: f64 = 0.1;

/// A batch on one screen or, with `full`, with every table. `top` is the number of rows in each.
pub fn fleet(report: &FleetReport, full: bool, top: Option<usize>) -> Document {
    let rows = |usual| top.unwrap_or(if full { MANY } else { usual });
    let (mut page, tables) = (lead(report), Tables { report, pages: "" });
    tables.savings(&mut page, [rows(SOME), rows(FEW)]);
    tables.failures(&mut page, rows(FEW));
    totals(&mut page, report);
    let sections = if full {
        tables.all(rows(MANY))
    } else {
        let jobs = Kind::ALL.map(|kind| tables.jobs(kind, rows(if kind == Kind::Batch { SOME } else { 2 })));
        jobs.into_iter().chain([tables.regressions(rows(FEW))]).collect()
    };
    for section in sections {
        page.table(Some(&section.heading), section.table);
    }
    problems(&mut page, report, rows(FEW));
    if !full && report.totals.applications > 0 {
        page.paragraph("--full adds each application, and waste by user, queue and rule.");
    }
    page
}

pub(super) fn lead(report: &FleetReport) -> Document {
    let verdict = match savings::verdict(&report.savings) {
        Some(savings) => format!("{savings} In these logs, {}", verdict(report)),
        None => verdict(report),
    };
    Document { blocks: vec![Block::Lead { verdict, subject: subject(&report.totals) }] }
}

pub(super) fn totals(page: &mut Document, report: &FleetReport) {
    let totals = &report.totals;
    if totals.applications == 0 {
        return;
    }
    let wasted = [
        (totals.wasted_executor_ms, "idle in jobs"),
        (totals.wasted_driver_ms, "idle between them"),
        (totals.superseded_core_ms, "in superseded attempts"),
    ];
    let wasted = wasted.into_iter().filter(|&(time, _)| time > Millis::ZERO);
    let mut facts = vec![
        ("Allocated", cells::cost(totals.spend.allocated)),
        ("Used", format!("{} core-hours{}", amount(totals.spend.used.core_hours), in_money(totals.spend.used))),
        ("Wasted", wasted.map(|(time, how)| format!("{} core-hours {how}", amount(time.hours()))).join(", ")),
    ];
    if report.kinds.len() > 1 {
        let kinds = report
            .kinds
            .iter()
            .map(|kind| format!("{} {}", optional(kind.name.as_ref()), amount(kind.spend.wasted.core_hours)));
        facts.push(("Of that", kinds.format(", ").to_string()));
    }
    facts.retain(|(_, text)| !text.is_empty());
    facts.extend(report.savings.month.then(|| ("A month", cells::cost(report.savings.cost))));
    page.push(Block::Facts(facts.into_iter().map(|(label, text)| (label.to_owned(), text)).collect()));
}

fn in_money(cost: Cost) -> String {
    optional(cells::in_money(cost).map(|money| format!(", {money}")))
}

fn verdict(report: &FleetReport) -> String {
    let FleetTotals { applications, spend, unreadable, skipped, .. } = &report.totals;
    match (applications, spend.wasted_share) {
        (0, _) if *unreadable == 0 && skipped.filtered_out > 0 => "No application matches the filters.".to_owned(),
        (0, _) => "No application could be read.".to_owned(),
        (_, None) => format!("{} had no executor.", count(*applications, "application")),
        (_, wasted_share) => {
            let doubt = report.totals.partial_share.filter(|&share| share >= NOTABLE_PARTIAL_SHARE);
            let doubt = doubt.map(|share| format!(" {} of that rests on unfinished or damaged logs.", percent(share)));
            format!(
                "{} wasted {} of {} core-hours ({}){}.{}",
                count(*applications, "application"),
                amount(spend.wasted.core_hours),
                amount(spend.allocated.core_hours),
                optional(wasted_share.map(percent)),
                in_money(spend.wasted),
                optional(doubt)
            )
        }
    }
}

fn subject(totals: &FleetTotals) -> String {
    let days = [day(totals.first_start), day(totals.last_start)].into_iter().dedup().join(" to ");
    let counts = [
        (totals.partial, format!("{} partial", number(totals.partial))),
        (totals.unreadable, format!("{} unreadable", number(totals.unreadable))),
        (totals.copies, format!("{} ignored", count(totals.copies, "copy"))),
        (totals.skipped.filtered_out, format!("{} filtered out", number(totals.skipped.filtered_out))),
        (totals.skipped.other_files, format!("{} skipped", count(totals.skipped.other_files, "other file"))),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0).map(|(_, text)| text);
    [days].into_iter().filter(|days| !days.is_empty()).chain(counts).join(" | ")
}

pub(super) fn problems(page: &mut Document, report: &FleetReport, limit: usize) {
    if let unpriced @ 1.. = report.totals.unpriced {
        page.warning(format!(
            "No price applies to {}, which no sum of money includes.",
            count(unpriced, "application")
        ));
    }
    let left_out =
        report.applications.iter().filter(|entry| entry.status == EntryStatus::Partial && entry.kind.is_none());
    for entry in left_out.take(limit) {
        page.warning(format!("Not counted: {}: {}", entry.source, optional(entry.reason.as_ref())));
    }
    let unreadable = report.applications.iter().filter(|entry| entry.status == EntryStatus::Unreadable);
    for entry in unreadable.take(limit) {
        page.warning(format!("Cannot read {}: {}", entry.source, optional(entry.reason.as_ref())));
    }
    if let more @ 1.. = report.totals.unreadable.saturating_sub(limit as u64) {
        page.warning(format!("{} more cannot be read; --format csv gives each reason.", number(more)));
    }
}

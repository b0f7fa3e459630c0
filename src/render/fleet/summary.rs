//! The fleet report as text and Markdown: one screen or, in full, every table.

use itertools::Itertools;

use super::tables::{Tables, day};
use crate::fleet::{EntryStatus, FleetReport, FleetTotals, Kind, Recommendation};
use crate::render::Document;
use crate::render::cells::{self, optional, share};
use crate::render::document::{Block, Item};
use crate::units::Millis;
use crate::words::{amount, count, number, percent, shorten};

/// What fits one screen, and what each table has with `--full`.
const FEW: usize = 3;
const SOME: usize = 10;
const MANY: usize = 20;
const NOTABLE_PARTIAL_SHARE: f64 = 0.1;

/// A batch on one screen or, with `full`, with every table. `top` is the number of rows in each.
pub fn fleet(report: &FleetReport, full: bool, top: Option<usize>) -> Document {
    let rows = |usual| top.unwrap_or(if full { MANY } else { usual });
    let (mut page, tables) = (head(report), Tables { report, pages: "" });
    changes(&mut page, &report.changes, rows(FEW));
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

/// The verdict and the totals.
pub(super) fn head(report: &FleetReport) -> Document {
    let (totals, mut page) = (&report.totals, Document::default());
    page.push(Block::Lead { verdict: verdict(report), subject: subject(totals) });
    if totals.applications == 0 {
        return page;
    }
    let wasted = [
        (totals.wasted_executor_ms, "idle in jobs"),
        (totals.wasted_driver_ms, "idle between them"),
        (totals.superseded_core_ms, "in superseded attempts"),
    ];
    let wasted = wasted.into_iter().filter(|&(time, _)| time > Millis::ZERO);
    let mut facts = vec![
        ("Allocated", cells::cost(totals.spend.allocated)),
        ("Used", format!("{} core-hours{}", amount(totals.spend.used.core_hours), in_money(totals.spend.used.money))),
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
    page.push(Block::Facts(facts.into_iter().map(|(label, text)| (label.to_owned(), text)).collect()));
    page
}

fn in_money(money: Option<f64>) -> String {
    optional(money.map(|money| format!(", {} in money", amount(money))))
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
            let worst = report.jobs.iter().find(|job| job.kind == Kind::Batch).filter(|_| report.jobs.len() > 1);
            let worst = worst.map(|job| {
                let (hours, own) = (amount(job.spend.wasted.core_hours), share(job.spend.wasted_share));
                format!(
                    " Of the batch jobs, {} wasted most: {hours} core-hours, {own} of its own.",
                    shorten(&job.name, 60)
                )
            });
            format!(
                "{} wasted {} of {} core-hours ({}){}.{}{}",
                count(*applications, "application"),
                amount(spend.wasted.core_hours),
                amount(spend.allocated.core_hours),
                optional(wasted_share.map(percent)),
                in_money(spend.wasted.money),
                optional(doubt),
                optional(worst)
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

/// In money where there are prices, and else in cores or, for a smaller heap, in memory.
pub(super) fn saving(change: &Recommendation) -> String {
    match change.saves.money.filter(|&money| money > 0.0) {
        Some(money) => amount(money),
        None if change.saves.core_hours > 0.0 => format!("{} core-h", amount(change.saves.core_hours)),
        None => format!("{} GB-h", amount(change.saves.gb_hours)),
    }
}

pub(super) fn runs(change: &Recommendation) -> String {
    format!("{} of {}", number(change.runs), count(change.of_runs, "run"))
}

pub(super) fn changes_title(changes: &[Recommendation]) -> String {
    let unit = if changes.iter().any(|change| change.saves.money.is_some()) { ", in money" } else { "" };
    format!("Top changes{unit} (estimates over all runs; may overlap)")
}

fn changes(page: &mut Document, changes: &[Recommendation], limit: usize) {
    let item = |change: &Recommendation| {
        let owner = optional(change.user.as_ref().map(|user| format!("{user}, ")));
        Item {
            closing: None,
            code: Vec::new(),
            figure: saving(change),
            title: format!("{} ({owner}{}) [{}]", shorten(&change.job, 60), runs(change), change.rule),
            details: vec![change.title.clone(), format!("Try: {}", change.advice)],
        }
    };
    if !changes.is_empty() {
        let title = changes_title(changes);
        page.push(Block::Ranking {
            figure: "Saves".to_owned(),
            title,
            items: changes.iter().take(limit).map(item).collect(),
        });
    }
}

pub(super) fn problems(page: &mut Document, report: &FleetReport, limit: usize) {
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

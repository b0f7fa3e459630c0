//! A comparison as a page, for text, Markdown and HTML.

use std::io::{self, Write};

use itertools::Itertools;

use super::cells::{optional, or_unknown};
use super::document::{BarChart, BarLayout, Block, Document, Item};
use super::html::write_views;
use super::keyed::{text, time};
use super::table::{Cell, Table};
use crate::compare::{Comparison, FindingProfile, Side, Split, Trend, WorkChange};
use crate::units::{Millis, Text};
use crate::words::{amount, count, number, signed, with_sign};

/// What fits a screen or two.
const ROWS: usize = 8;

/// A comparison: the first few entries of each list or, with `full`, all of them.
pub fn comparison(comparison: &Comparison, full: bool) -> Document {
    let Comparison { before, after, .. } = comparison;
    let rows = if full { usize::MAX } else { ROWS };
    let mut page = Document::default();
    let subject =
        format!("{} | {} -> {}", [&before.name, &after.name].iter().dedup().join(" -> "), before.source, after.source);
    page.push(Block::Lead { verdict: comparison.summary.clone(), subject });
    for warning in &comparison.warnings {
        page.warning(warning);
    }
    page.table(None, shares(comparison));
    // Plans and settings are causes, and the stages' times follow from them.
    ranking(&mut page, "Queries", "query", &comparison.queries, has_new_time_or_plan, rows);
    settings(&mut page, comparison, rows);
    page.chart(stage_times(&comparison.stages));
    ranking(&mut page, "Stages", "stage", &comparison.stages, has_new_time, rows);
    ranking(&mut page, "Jobs outside queries", "job", &comparison.jobs, has_new_time, rows);
    findings(&mut page, comparison, rows);
    page.table(None, totals(comparison));
    page
}

/// The same for a page, which has room for every stage.
pub fn comparison_page(compared: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    let row = |change: &WorkChange| {
        let id = shown_id(change);
        let change_ms = Cell::keyed(signed(change.change_ms), Some(change.change_ms));
        [Cell::keyed(optional(id), id), text(&change.label), time(change.before_ms), time(change.after_ms), change_ms]
    };
    let mut stages = Document::default();
    let columns = ["Stage", "<What", "Before", "After", "Change"];
    stages.table(Some("Every stage"), Table::new(&columns, compared.stages.iter().map(row)));
    let title = format!("Two runs of {}", compared.after.name);
    write_views(&title, &[("Changes", &comparison(compared, true)), ("Stages", &stages)], out)
}

fn stage_times(stages: &[WorkChange]) -> BarChart {
    let changed = || stages.iter().filter(|stage| has_new_time(stage)).take(ROWS);
    let times = |time: fn(&WorkChange) -> Option<Millis>| {
        changed().map(|stage| time(stage).unwrap_or_default().as_f64()).collect()
    };
    BarChart {
        title: "The stages that changed most".to_owned(),
        layout: BarLayout::SideBySide,
        is_time: true,
        labels: changed().map(|stage| format!("{}: {}", optional(shown_id(stage)), stage.label)).collect(),
        series: vec![
            ("before", "grey", times(|stage| stage.before_ms)),
            ("after", "blue", times(|stage| stage.after_ms)),
        ],
    }
}

/// Wall time and core-hours, each split by cause.
pub(super) fn shares(comparison: &Comparison) -> Table {
    let row = |name: &str, split: &Split, show: fn(Millis) -> String| {
        let shares = [Some(split.change_ms), Some(split.data_ms), split.cluster_ms, split.code_ms];
        let shares = shares.map(|share| or_unknown(share.map(|share| with_sign(share, show))));
        [name.to_owned(), show(split.before_ms), show(split.after_ms)].into_iter().chain(shares)
    };
    let rows = [
        row("Wall time", &comparison.wall, |time| time.to_string()),
        row("Core-hours", &comparison.core_time, |time| amount(time.hours())),
    ];
    Table::new(&["<", "Before", "After", "Change", "Data", "Cluster", "Code"], rows)
}

fn shown_id(change: &WorkChange) -> Option<u64> {
    change.after_id.or(change.before_id)
}

fn has_new_time(change: &WorkChange) -> bool {
    change.trend != Trend::Same
}

fn has_new_time_or_plan(query: &WorkChange) -> bool {
    has_new_time(query) || !query.details.is_empty()
}

fn ranking(
    page: &mut Document,
    title: &str,
    noun: &str,
    changes: &[WorkChange],
    is_news: fn(&WorkChange) -> bool,
    rows: usize,
) {
    let item = |change: &WorkChange| {
        let was = change
            .before_id
            .filter(|&id| change.after_id.is_some_and(|now| now != id))
            .map(|id| format!(" (was {id})"));
        Item {
            figure: signed(change.change_ms),
            title: format!("{noun} {}{}: {}", optional(shown_id(change)), optional(was), change.label),
            details: vec![change.describe()],
            ..Item::default()
        }
    };
    let news = changes.iter().filter(|change| is_news(change)).collect_vec();
    if !news.is_empty() {
        let title = format!("{title}: {} of {} changed{}", news.len(), changes.len(), more(news.len(), rows));
        page.push(Block::Ranking {
            figure: "Change".to_owned(),
            title,
            items: news.into_iter().take(rows).map(item).collect(),
        });
    }
}

fn more(all: usize, rows: usize) -> String {
    if all > rows { format!(" (the first {rows})") } else { String::new() }
}

fn facts(page: &mut Document, heading: &str, facts: Vec<(String, String)>, rows: usize) {
    if !facts.is_empty() {
        page.push(Block::Heading(format!("{heading}{}", more(facts.len(), rows))));
        page.push(Block::Facts(facts.into_iter().take(rows).collect()));
    }
}

pub(super) fn settings(page: &mut Document, comparison: &Comparison, rows: usize) {
    let value = |value: &Option<Text>| value.as_deref().unwrap_or("not set").to_owned();
    let changes = comparison
        .settings
        .iter()
        .map(|setting| (setting.name.to_string(), format!("{} -> {}", value(&setting.before), value(&setting.after))));
    facts(page, "Changed settings", changes.collect(), rows);
}

fn findings(page: &mut Document, comparison: &Comparison, rows: usize) {
    let fact =
        |state: &str, finding: &FindingProfile| (state.to_owned(), format!("{} [{}]", finding.title, finding.rule));
    let new = comparison.new_findings.iter().map(|finding| fact("New", finding));
    let resolved = comparison.resolved_findings.iter().map(|finding| fact("Resolved", finding));
    facts(page, "Findings", new.chain(resolved).collect(), rows);
}

fn totals(Comparison { before, after, .. }: &Comparison) -> Table {
    type Row = (&'static str, fn(&Side) -> String);
    let rows: [Row; 7] = [
        ("Cluster", |side| side.cluster.to_string()),
        ("Driver time", |side| side.driver_ms.to_string()),
        ("Task time", |side| side.task_core_ms.to_string()),
        ("Work", |side| format!("{}, {}", count(side.stages, "stage"), count(side.tasks, "task"))),
        ("Input records", |side| number(side.input_records)),
        ("Shuffle", |side| side.shuffle_bytes.to_string()),
        ("Spill to disk", |side| side.disk_spill_bytes.to_string()),
    ];
    Table::new(&["<", "Before", "After"], rows.map(|(name, cell)| [name.to_owned(), cell(before), cell(after)]))
}

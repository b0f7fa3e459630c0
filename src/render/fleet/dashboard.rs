//! The fleet report as one page, which links to the page of each application.

use std::cmp::Reverse;
use std::io::{self, Write};

use itertools::Itertools;

use super::summary;
use super::tables::{Section, Tables, note, time};
use crate::fleet::{Entry, FleetReport, Group, Kind, Spend};
use crate::render::cells::or_unknown;
use crate::render::document::{BarChart, BarLayout};
use crate::render::html::write_views;
use crate::render::table::Cell;
use crate::render::{Document, keyed};
use crate::report::Cost;

/// More would make the page slow to open. CSV and JSON have every row.
const ROWS: usize = 1000;
const RUNS: usize = 5000;
const SAVINGS: usize = 100;
const BARS: usize = 10;

/// Writes a batch as one HTML page, with `top` rows in each table.
///
/// `pages` is the path from this page to the folder of the applications' pages: empty, or ending in `/`.
pub fn fleet_dashboard(report: &FleetReport, pages: &str, top: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
    let (tables, rows, listed) = (Tables { report, pages }, top.unwrap_or(ROWS), top.unwrap_or(SAVINGS));
    let add = |page: &mut Document, section: Section| page.table(Some(&section.heading), section.table);

    let mut overview = summary::lead(report);
    summary::problems(&mut overview, report, top.unwrap_or(BARS));
    tables.savings(&mut overview, [listed; 2]);

    let mut waste = Document::default();
    summary::totals(&mut waste, report);
    let periods = report.periods.iter().map(|period| (time(Some(period.start), "%F %H:%M"), &period.spend));
    waste.chart(spending(report, "over time", BarLayout::OverTime, periods.collect()));
    waste.chart(spending(report, "by user", BarLayout::Stacked, largest(&report.users)));
    waste.chart(spending(report, "by queue", BarLayout::Stacked, largest(&report.queues)));
    waste.chart(causes(report));
    for section in tables.breakdowns(rows) {
        add(&mut waste, section);
    }

    let [mut jobs, mut runs, mut failures] = <[Document; 3]>::default();
    for section in Kind::ALL.map(|kind| tables.jobs(kind, rows)).into_iter().chain([tables.regressions(rows)]) {
        add(&mut jobs, section);
    }
    add(&mut runs, runs_of_jobs(&tables, top.unwrap_or(RUNS)));
    tables.failures(&mut failures, listed);

    let views = [("Savings", &overview), ("Waste", &waste), ("Jobs", &jobs), ("Runs", &runs), ("Failures", &failures)];
    write_views("Spark fleet report", &views, out)
}

/// Where not all fit, each job keeps its most wasteful runs.
fn runs_of_jobs(tables: &Tables, limit: usize) -> Section {
    let FleetReport { jobs, applications, .. } = tables.report;
    let ranked = jobs.iter().enumerate().flat_map(|(index, job)| {
        // The applications are in order of waste.
        job.applications.iter().sorted().enumerate().map(move |(rank, &position)| (rank, position, index))
    });
    let mut ranked = ranked.sorted().collect_vec();
    let shown = limit.min(ranked.len());
    ranked[..shown].sort_by_key(|&(_, position, _)| position);
    let runs =
        ranked.into_iter().filter_map(|(_, position, job)| Some((applications.get(position)?, job))).collect_vec();
    let row = |&(entry, job): &(&Entry, usize)| {
        let (cost, waste) = (entry.cost.unwrap_or_default(), entry.waste.unwrap_or_default());
        [
            tables.link(entry.id().unwrap_or(&entry.source), &entry.report),
            Cell::new(entry.job_name()).leading_to(format_args!("runs/{job}")),
            time(entry.start(), "%F %H:%M").into(),
            keyed::time(entry.time.map(|time| time.wall_ms)),
            keyed::hours(cost.core_hours),
            keyed::money(cost),
            keyed::hours(waste.core_hours),
            keyed::share(entry.core_time.and_then(|cores| cores.utilization)),
            note(entry).into(),
        ]
    };
    let columns =
        ["<Application", "<Job", "Start, UTC", "Time", "Core-hours", "Money", "Wasted core-hours", "Used", "<Note"];
    Section::new("Runs, most wasteful first", &columns, (&runs, limit), row)
}

/// Money if every application has a price, and else core-hours.
fn measure(report: &FleetReport) -> (String, fn(Cost) -> f64) {
    match report.totals.spend.allocated {
        Cost { money: Some(_), currency, .. } if report.totals.unpriced == 0 => {
            (currency.map_or("money".to_owned(), String::from), |cost| cost.money.unwrap_or(0.0))
        }
        _ => ("core-hours".to_owned(), |cost| cost.core_hours),
    }
}

/// Nothing if there is only one.
fn largest(groups: &[Group]) -> Vec<(String, &Spend)> {
    let shown = groups.iter().take(if groups.len() > 1 { BARS } else { 0 });
    shown.map(|group| (or_unknown(group.name.as_ref()), &group.spend)).collect()
}

fn spending(report: &FleetReport, by: &str, layout: BarLayout, bars: Vec<(String, &Spend)>) -> BarChart {
    let (unit, size) = measure(report);
    let values = |part: fn(&Spend) -> Cost| bars.iter().map(|(_, spend)| size(part(spend))).collect();
    BarChart {
        title: format!("Cost and waste {by}, in {unit}"),
        layout,
        is_time: false,
        series: vec![("wasted", "amber", values(|spend| spend.wasted)), ("used", "blue", values(|spend| spend.used))],
        labels: bars.into_iter().map(|(label, _)| label).collect(),
    }
}

fn causes(report: &FleetReport) -> BarChart {
    let (unit, size) = measure(report);
    let known = report.rules.iter().filter_map(|total| Some((total.rule.clone(), size(total.saves?))));
    let largest = known.filter(|&(_, saves)| saves > 0.0).sorted_by_key(|(_, saves)| Reverse(saves.to_bits()));
    let (labels, values) = largest.take(BARS).unzip();
    let title = format!("Waste by cause, in {unit}. Causes can overlap");
    BarChart {
        title,
        layout: BarLayout::Stacked,
        is_time: false,
        labels,
        series: vec![("fixing it saves", "ember", values)],
    }
}

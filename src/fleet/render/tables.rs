//! The tables of a fleet report, for text, Markdown and the dashboard alike.

use crate::fleet::{Entry, EntryStatus, FleetReport, Group, Kind, Measure, RecurringJob, Regression, Spend};
use crate::render::cells::{optional, or_unknown, share};
use crate::render::document::Table;
use crate::report::Cost;
use crate::timeline::Outcome;
use crate::units::Timestamp;
use crate::words::{amount, count, number, times};

/// The column that a page draws trend lines in. Its position depends on which columns are empty.
pub(super) const TREND: &str = "Trend";

/// A table, with the page and the trend line of each row where it has them.
pub(super) struct Section<'a> {
    pub heading: String,
    pub table: Table,
    pub pages: Vec<Option<&'a str>>,
    pub histories: Vec<Vec<f64>>,
}

impl<'a> Section<'a> {
    /// The heading says how many rows there are where not all are shown.
    fn new<T, Row: IntoIterator<Item = String>>(
        heading: &str,
        columns: &[&str],
        (items, limit): (&[T], usize),
        row: impl Fn(&T) -> Row,
    ) -> Self {
        let of =
            (items.len() > limit).then(|| format!(" ({} of {})", number(limit as u64), number(items.len() as u64)));
        let table = Table::new(columns, items.iter().take(limit).map(row)).without_empty_columns();
        Self { heading: format!("{heading}{}", optional(of)), table, pages: Vec::new(), histories: Vec::new() }
    }

    fn linked(self, pages: impl Iterator<Item = &'a Option<String>>) -> Self {
        Self { pages: pages.map(Option::as_deref).collect(), ..self }
    }
}

pub(super) fn time(time: Option<Timestamp>, format: &str) -> String {
    let time = time.and_then(|time| jiff::Timestamp::from_millisecond(time.0.try_into().ok()?).ok());
    optional(time.map(|time| time.strftime(format).to_string()))
}

pub(super) fn day(start: Option<Timestamp>) -> String {
    time(start, "%F")
}

fn money(cost: Cost) -> String {
    optional(cost.money.map(amount))
}

fn waste(spend: &Spend) -> [String; 3] {
    [amount(spend.wasted.core_hours), share(spend.wasted_share), money(spend.wasted)]
}

pub(super) fn jobs(report: &FleetReport, kind: Kind, limit: usize) -> Section<'_> {
    let jobs: Vec<_> = report.jobs.iter().filter(|job| job.kind == kind).collect();
    let heading = ["Batch jobs", "Streaming jobs", "Interactive clusters"][kind as usize];
    let row = |job: &&RecurringJob| {
        let trend = optional(job.trend.map(|trend| format!("{:+}%", ((trend - 1.0) * 100.0).round() as i64)));
        let runs = number(job.runs) + if job.partial_runs > 0 { "*" } else { "" };
        waste(&job.spend).into_iter().chain([runs, trend, optional(job.user.as_ref()), job.name.clone()])
    };
    let legend = if jobs.iter().take(limit).any(|job| job.partial_runs > 0) { ", * with partial logs" } else { "" };
    let section = Section::new(
        &format!("{heading} by wasted core-hours{legend}"),
        &["Wasted", "Share", "Money", "Runs", TREND, "<User", "<Job"],
        (&jobs, limit),
        row,
    );
    let history = |job: &&RecurringJob| job.history_core_ms.iter().map(|time| time.as_f64()).collect();
    Section {
        histories: jobs.iter().take(limit).map(history).collect(),
        ..section.linked(jobs.iter().map(|job| &job.report))
    }
}

pub(super) fn regressions(report: &FleetReport, limit: usize) -> Section<'_> {
    let worse: Vec<_> = report.jobs.iter().filter_map(|job| Some((job, job.regression.as_ref()?))).collect();
    let row = |(job, step): &(&RecurringJob, &Regression)| {
        let measure = if step.measure == Measure::CoreTime { "cost" } else { "time" };
        let (change, input) = (format!("{} {measure}", times(step.ratio)), optional(step.input_ratio.map(times)));
        [change, input, day(step.start), step.id.clone().unwrap_or(step.source.clone()), job.name.clone()]
    };
    Section::new("Jobs that got worse", &["Change", "Input", "Since", "<First such run", "<Job"], (&worse, limit), row)
        .linked(worse.iter().map(|(_, step)| &step.report))
}

pub(super) fn applications(report: &FleetReport, kind: Kind, limit: usize) -> Section<'_> {
    let entries: Vec<_> = report.applications.iter().filter(|entry| entry.kind == Some(kind)).collect();
    let row = |entry: &&Entry| {
        let (waste, used) = (entry.waste.unwrap_or_default(), entry.core_time.and_then(|cores| cores.utilization));
        let id = entry.id().unwrap_or(&entry.source).to_owned();
        [amount(waste.core_hours), share(used), money(waste), note(entry), id, entry.job_name().to_owned()]
    };
    let heading = ["Batch applications", "Streaming applications", "Interactive applications"][kind as usize];
    Section::new(
        &format!("{heading} by wasted core-hours"),
        &["Wasted", "Used", "Money", "<Note", "<Application", "<Job"],
        (&entries, limit),
        row,
    )
    .linked(entries.iter().map(|entry| &entry.report))
}

fn note(entry: &Entry) -> String {
    match entry.application.as_ref().map(|application| application.outcome) {
        _ if !entry.attempts.is_empty() => count(entry.attempts.len() as u64, "attempt"),
        Some(Outcome::Failed) => "failed".to_owned(),
        _ => optional((entry.status == EntryStatus::Partial).then_some("partial")),
    }
}

/// Empty if no application names its group.
pub(super) fn groups(groups: &[Group], by: &str, limit: usize) -> Section<'static> {
    let groups = if groups.iter().any(|group| group.name.is_some()) { groups } else { &[] };
    let row = |group: &Group| {
        waste(&group.spend).into_iter().chain([number(group.applications), or_unknown(group.name.as_ref())])
    };
    let columns = ["Wasted", "Share", "Money", "Applications", &format!("<{by}")];
    Section::new(&format!("Wasted core-hours by {}", by.to_lowercase()), &columns, (groups, limit), row)
}

pub(super) fn rules(report: &FleetReport, limit: usize) -> Section<'static> {
    let columns = ["Core-hours", "GB-hours", "Money", "Applications", "<Rule"];
    Section::new("Savings by rule", &columns, (&report.rules, limit), |total| {
        let [cores, memory] = [total.saves.map(|saves| saves.core_hours), total.saves.map(|saves| saves.gb_hours)]
            .map(|hours| or_unknown(hours.map(amount)));
        [cores, memory, optional(total.saves.map(money)), number(total.applications), total.rule.clone()]
    })
}

/// Every table after the changes, with `limit` rows each.
pub(super) fn all(report: &FleetReport, limit: usize) -> Vec<Section<'_>> {
    let mut sections = Vec::from(Kind::ALL.map(|kind| jobs(report, kind, limit)));
    sections.extend([
        regressions(report, limit),
        groups(&report.users, "User", limit),
        groups(&report.queues, "Queue", limit),
    ]);
    sections.push(rules(report, limit));
    sections.extend(Kind::ALL.map(|kind| applications(report, kind, limit)));
    sections
}

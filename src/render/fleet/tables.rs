//! The tables of a fleet report, for text, Markdown and the dashboard alike.

use crate::fleet::{Entry, EntryStatus, FleetReport, Group, Kind, Measure, RecurringJob, Regression, Spend};
use crate::render::cells::{optional, or_unknown};
use crate::render::keyed::{hours, money, share, tally};
use crate::render::table::{Cell, Table};
use crate::timeline::Outcome;
use crate::units::Timestamp;
use crate::words::{count, number, times};

pub(super) struct Section {
    pub heading: String,
    pub table: Table,
}

impl Section {
    pub fn new<T, Row: IntoIterator<Item: Into<Cell>>>(
        heading: &str,
        columns: &[&str],
        (items, limit): (&[T], usize),
        row: impl Fn(&T) -> Row,
    ) -> Self {
        let table = Table::new(columns, items.iter().take(limit).map(row));
        Self { heading: with_cut(heading, limit, items.len()), table }
    }
}

/// A heading that says how many entries there are where not all are shown.
pub(super) fn with_cut(heading: &str, limit: usize, all: usize) -> String {
    let of = (all > limit).then(|| format!(" ({} of {})", number(limit as u64), number(all as u64)));
    format!("{heading}{}", optional(of))
}

pub(super) fn time(time: Option<Timestamp>, format: &str) -> String {
    let time = time.and_then(|time| jiff::Timestamp::from_millisecond(time.0.try_into().ok()?).ok());
    optional(time.map(|time| time.strftime(format).to_string()))
}

pub(super) fn day(start: Option<Timestamp>) -> String {
    time(start, "%F")
}

fn waste(spend: &Spend) -> [Cell; 3] {
    [hours(spend.wasted.core_hours), share(spend.wasted_share), money(spend.wasted)]
}

pub(super) struct Tables<'a> {
    pub report: &'a FleetReport,
    /// What goes before the name of an application's page, in a link.
    pub pages: &'a str,
}

impl Tables<'_> {
    /// Every table after the changes, with `limit` rows each.
    pub fn all(&self, limit: usize) -> Vec<Section> {
        let mut sections = Vec::from(Kind::ALL.map(|kind| self.jobs(kind, limit)));
        sections.push(self.regressions(limit));
        sections.extend(self.breakdowns(limit));
        sections.extend(Kind::ALL.map(|kind| self.applications(kind, limit)));
        sections
    }

    pub fn breakdowns(&self, limit: usize) -> [Section; 3] {
        [
            groups(&self.report.users, "User", limit),
            groups(&self.report.queues, "Queue", limit),
            rules(self.report, limit),
        ]
    }

    pub fn link(&self, text: &str, page: &Option<String>) -> Cell {
        match page {
            Some(page) => Cell::new(text).linked(&format!("{}{page}", self.pages)),
            None => Cell::new(text),
        }
    }

    pub fn jobs(&self, kind: Kind, limit: usize) -> Section {
        let jobs: Vec<_> = self.report.jobs.iter().enumerate().filter(|(_, job)| job.kind == kind).collect();
        let heading = ["Batch jobs", "Streaming jobs", "Interactive clusters"][kind as usize];
        let row = |&(index, job): &(usize, &RecurringJob)| {
            let trend = optional(job.trend.map(|trend| format!("{:+}%", ((trend - 1.0) * 100.0).round() as i64)));
            let history = job.history_core_ms.iter().map(|time| time.as_f64()).collect();
            let runs = number(job.runs) + if job.partial_runs > 0 { "*" } else { "" };
            waste(&job.spend).into_iter().chain([
                Cell::keyed(runs, Some(job.runs)),
                Cell::keyed(trend, job.trend).with_sparkline(history),
                optional(job.user.as_ref()).into(),
                Cell::new(&job.name).leading_to(format_args!("runs/{index}")),
            ])
        };
        let legend =
            if jobs.iter().take(limit).any(|(_, job)| job.partial_runs > 0) { ", * with partial logs" } else { "" };
        let columns = ["Wasted", "Share", "Money", "Runs", "Trend", "<User", "<Job"];
        Section::new(&format!("{heading} by wasted core-hours{legend}"), &columns, (&jobs, limit), row)
    }

    pub fn regressions(&self, limit: usize) -> Section {
        let worse: Vec<_> = self.report.jobs.iter().filter_map(|job| Some((job, job.regression.as_ref()?))).collect();
        let row = |(job, step): &(&RecurringJob, &Regression)| {
            let measure = if step.measure == Measure::CoreTime { "cost" } else { "time" };
            let (change, input) = (format!("{} {measure}", times(step.ratio)), optional(step.input_ratio.map(times)));
            let first = self.link(step.id.as_ref().unwrap_or(&step.source), &step.report);
            let (change, input) = (Cell::keyed(change, Some(step.ratio)), Cell::keyed(input, step.input_ratio));
            [change, input, day(step.start).into(), first, Cell::new(&job.name)]
        };
        let columns = ["Change", "Input", "Since", "<First such run", "<Job"];
        Section::new("Jobs that got worse", &columns, (&worse, limit), row)
    }

    fn applications(&self, kind: Kind, limit: usize) -> Section {
        let entries: Vec<_> = self.report.applications.iter().filter(|entry| entry.kind == Some(kind)).collect();
        let row = |entry: &&Entry| {
            let (waste, used) = (entry.waste.unwrap_or_default(), entry.core_time.and_then(|cores| cores.utilization));
            let id = entry.id().unwrap_or(&entry.source);
            [
                hours(waste.core_hours),
                share(used),
                money(waste),
                note(entry).into(),
                Cell::new(id),
                Cell::new(entry.job_name()),
            ]
        };
        let heading = ["Batch applications", "Streaming applications", "Interactive applications"][kind as usize];
        let columns = ["Wasted", "Used", "Money", "<Note", "<Application", "<Job"];
        Section::new(&format!("{heading} by wasted core-hours"), &columns, (&entries, limit), row)
    }
}

pub(super) fn note(entry: &Entry) -> String {
    match entry.application.as_ref().map(|application| application.outcome) {
        _ if !entry.attempts.is_empty() => count(entry.attempts.len() as u64, "attempt"),
        Some(Outcome::Failed) => "failed".to_owned(),
        _ => optional((entry.status == EntryStatus::Partial).then_some("partial")),
    }
}

/// Empty if no application names its group.
fn groups(groups: &[Group], by: &str, limit: usize) -> Section {
    let groups = if groups.iter().any(|group| group.name.is_some()) { groups } else { &[] };
    let row = |group: &Group| {
        waste(&group.spend).into_iter().chain([tally(group.applications), or_unknown(group.name.as_ref()).into()])
    };
    let columns = ["Wasted", "Share", "Money", "Applications", &format!("<{by}")];
    Section::new(&format!("Wasted core-hours by {}", by.to_lowercase()), &columns, (groups, limit), row)
}

fn rules(report: &FleetReport, limit: usize) -> Section {
    let columns = ["Core-hours", "GB-hours", "Money", "Applications", "<Rule"];
    Section::new("Savings by rule, which overlap", &columns, (&report.rules, limit), |total| {
        let [cores, memory] = [total.saves.map(|saves| saves.core_hours), total.saves.map(|saves| saves.gb_hours)]
            .map(|saved| saved.map_or_else(|| Cell::keyed("unknown", Some("")), hours));
        [cores, memory, money(total.saves.unwrap_or_default()), tally(total.applications), Cell::new(&total.rule)]
    })
}

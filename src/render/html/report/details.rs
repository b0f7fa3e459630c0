//! Failures, aggregate metrics, executors, jobs and settings.

use std::cmp::Reverse;

use askama::Template;
use itertools::Itertools;

use super::{Detail, cut_note};
use crate::analysis::series::by_number;
use crate::analysis::{Analysis, root_cause};
use crate::render::cells::optional;
use crate::render::cells::setting_values;
use crate::render::failure::messages;
use crate::render::full;
use crate::render::keyed::{badge, gauge, size, tally, text, time};
use crate::render::table::{Cell, Table};
use crate::report::{self, Access, ExecutorSummary, FailureSummary, GroupShare, JobSummary, Report, TableUse};
use crate::words::list;

const ROWS: usize = 300;

#[derive(Template)]
#[template(path = "details.html")]
pub(super) struct View<'a> {
    report: &'a Report,
    sections: Vec<Section>,
}

struct Section {
    heading: &'static str,
    table: Table,
    sorts: bool,
    cut: Option<String>,
}

impl Section {
    /// The first rows of `items`, which come most important first.
    fn new<T, const N: usize>(
        (heading, order): (&'static str, &str),
        columns: [&str; N],
        items: impl ExactSizeIterator<Item = T>,
        detail: Detail,
        row: impl Fn(T) -> [Cell; N],
    ) -> Self {
        let all = items.len();
        let table = Table::new(&columns, items.take(detail.limit(ROWS)).map(row)).without_idle_columns();
        Self { heading, cut: cut_note(table.rows.len(), all, order, "--format json has them all."), table, sorts: true }
    }
}

impl<'a> View<'a> {
    pub(super) fn new(analysis: &Analysis, report: &'a Report, detail: Detail) -> Self {
        let shares = |heading, shares: &[GroupShare]| {
            Section::new(
                (heading, "costliest"),
                ["<Name", "Jobs", "Core time", "Share"],
                shares.iter(),
                detail,
                |user| {
                    [
                        text(user.name.as_deref().unwrap_or("(none)")),
                        tally(user.jobs),
                        time(user.core_ms),
                        gauge(Some(user.share)),
                    ]
                },
            )
        };
        let settings = Section::new(
            ("Settings that matter for tuning", "first"),
            ["<Setting", "<Value"],
            report.settings.iter(),
            detail,
            |(name, _)| [text(name), text(&setting_values(report, name))],
        );
        let sections = [
            failures(report, detail),
            tables(analysis, detail),
            executors(report, detail),
            jobs(report, detail),
            task_metrics(report),
        ];
        let sections = sections.into_iter().chain([
            settings,
            shares("Notebooks", &report.notebooks),
            shares("Job groups", &report.job_groups),
        ]);
        Self { report, sections: sections.filter(|section| !section.table.rows.is_empty()).collect() }
    }
}

fn failures(report: &Report, detail: Detail) -> Section {
    let columns = ["<Cause", "Attempts", "First at", "Time lost", "<Stages", "<Executors"];
    Section::new(
        ("Failed task attempts", "most frequent"),
        columns,
        report.failures.iter(),
        detail,
        |failure: &FailureSummary| {
            [
                Cell::new(messages(failure, usize::MAX)),
                tally(failure.count),
                time(failure.start_ms),
                time(failure.lost_ms),
                text(&list(&failure.stages, 5)),
                text(&list(&failure.executors, 5)),
            ]
        },
    )
}

fn tables(analysis: &Analysis, detail: Detail) -> Section {
    let columns = ["<Table", "<Use", "<Format", "Times", "Files", "Size", "Rows", "<Pushed filters", "<Queries"];
    let tables = report::tables(analysis).into_iter();
    Section::new(("Tables read and written", "largest"), columns, tables, detail, |table: TableUse| {
        let figure = |count: Option<u64>| count.map_or_else(|| Cell::keyed("", Some("")), tally);
        [
            text(&table.name),
            text(if table.access == Access::Read { "read" } else { "written" }),
            text(&optional(table.format)),
            tally(table.times),
            figure(table.files),
            size(table.bytes),
            figure(table.rows),
            text(&table.pushed_filters.iter().chain(&table.partition_filters).join("; ")),
            text(&list(&table.queries, 5)),
        ]
    })
}

fn task_metrics(report: &Report) -> Section {
    Section { heading: "Task metrics over all attempts", table: full::task_metrics(report), sorts: false, cut: None }
}

fn executors(report: &Report, detail: Detail) -> Section {
    let columns =
        ["Executor", "<Host", "Cores", "Joined at", "Lived", "Tasks", "Failed", "Utilization", "Peak heap", "<Removed"];
    let executors =
        report.executors.iter().sorted_by_key(|&executor| (Reverse(executor.failed_tasks), by_number(&executor.id)));
    Section::new(
        ("Executors", "first, after any with failures"),
        columns,
        executors,
        detail,
        |executor: &ExecutorSummary| {
            [
                text(&executor.id),
                text(&executor.host).with_badge(executor.excluded.then_some("excluded")),
                tally(executor.cores.into()),
                time(executor.start_ms),
                time(executor.duration_ms),
                tally(executor.tasks),
                tally(executor.failed_tasks),
                gauge(executor.utilization),
                size(executor.peak_heap_bytes),
                text(&optional(executor.removed_reason.as_ref())),
            ]
        },
    )
}

fn jobs(report: &Report, detail: Detail) -> Section {
    let columns = ["Job", "<What", "Start", "Time", "Core time", "Stages", "<Error"];
    let jobs = report.jobs.iter().sorted_by_key(|job| Reverse((job.error.is_some(), job.core_ms)));
    Section::new(("Jobs", "that failed or cost most"), columns, jobs, detail, |job: &JobSummary| {
        [
            Cell::new(job.id),
            text(&job.label).with_badge(badge(job.status)),
            time(job.start_ms),
            time(job.duration_ms),
            time(job.core_ms),
            tally(job.stages.len() as u64),
            text(&optional(job.error.as_deref().map(root_cause))),
        ]
    })
}

//! A run's raw figures as CSV, for notebooks and spreadsheets.

use std::io::{self, Write};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::csv::{Sheet, table, variant, write_sheet};
use crate::analysis::Analysis;
use crate::report::{self, Report};
use crate::timeline::Operator;

/// One of a run's tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum TableName {
    /// One row for each stage attempt
    #[default]
    Stages,
    /// One row for each task attempt
    Tasks,
    /// One row for each executor
    Executors,
    /// One row for each job
    Jobs,
    /// One row for each SQL execution
    Queries,
    /// One row for each operator of each final plan
    Operators,
    /// One row for each table or folder that was read, and for each that was written
    Tables,
    /// One row for each finding
    Findings,
    /// One row for each Spark setting, and for each other value that queries ran with
    Settings,
}

/// A run's raw figures, from [`EventLog::table`](crate::EventLog::table).
///
/// A column's name ends in its unit, and `start_ms` counts from the application's start.
#[derive(Clone, Copy)]
pub struct DataTable<'a> {
    pub(crate) name: TableName,
    pub(crate) analysis: &'a Analysis<'a>,
    pub(crate) report: &'a Report,
    pub(crate) is_redacted: bool,
}

impl DataTable<'_> {
    /// Writes it as CSV, with the headings first. An unknown figure is empty.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        write_sheet(out, |sheet| match self.name {
            TableName::Stages => stages(sheet, self.report),
            TableName::Tasks => tasks(sheet, self.analysis),
            TableName::Executors => executors(sheet, self.report),
            TableName::Jobs => jobs(sheet, self.report),
            TableName::Queries => queries(sheet, self.report),
            TableName::Operators => operators(sheet, self.analysis),
            TableName::Tables => tables(sheet, self.analysis),
            TableName::Findings => findings(sheet, self.report),
            TableName::Settings => settings(sheet, self.analysis, self.is_redacted),
        })
    }
}

fn stages(sheet: &mut Sheet, report: &Report) -> csv::Result<()> {
    table! { sheet, stage in &report.stages;
        "stage" => Some(stage.id),
        "attempt" => Some(stage.attempt),
        "job" => stage.job,
        "query" => stage.place.query,
        "name" => Some(&stage.name),
        "label" => Some(&stage.label),
        "status" => variant(stage.status),
        "start_ms" => Some(stage.start_ms.0),
        "duration_ms" => Some(stage.duration_ms.0),
        "critical_ms" => Some(stage.critical_ms.0),
        "core_ms" => Some(stage.core_ms.0),
        "utilization" => stage.utilization,
        "planned_tasks" => Some(stage.tasks.planned),
        "succeeded_tasks" => Some(stage.tasks.succeeded),
        "failed_tasks" => Some(stage.tasks.failed),
        "killed_tasks" => Some(stage.tasks.killed),
        "median_task_ms" => stage.task_ms.map(|time| time.median.0),
        "p95_task_ms" => stage.task_ms.map(|time| time.p95.0),
        "max_task_ms" => stage.task_ms.map(|time| time.max.0),
        "task_skew" => stage.task_skew,
        "data_skew" => stage.data_skew,
        "run_ms" => stage.totals.run_ms.map(|time| time.0),
        "cpu_ns" => stage.totals.cpu_ns.map(|time| time.0),
        "gc_ms" => stage.totals.gc_ms.map(|time| time.0),
        "input_bytes" => stage.totals.input_bytes.map(|size| size.0),
        "output_bytes" => stage.totals.output_bytes.map(|size| size.0),
        "shuffle_read_bytes" => stage.totals.shuffle_read_bytes.map(|size| size.0),
        "shuffle_write_bytes" => stage.totals.shuffle_write_bytes.map(|size| size.0),
        "memory_spill_bytes" => stage.totals.memory_spill_bytes.map(|size| size.0),
        "disk_spill_bytes" => stage.totals.disk_spill_bytes.map(|size| size.0),
        "input_records" => stage.totals.input_records,
        "output_records" => stage.totals.output_records,
        "error" => stage.error.as_ref(),
        "application" => report.application.id.as_ref(),
    }
}

fn tasks(sheet: &mut Sheet, Analysis { run, .. }: &Analysis) -> csv::Result<()> {
    let attempts = run
        .stages
        .iter()
        .flat_map(|stage| stage.launched().map(move |task| (stage, task, task.measured.any.then_some(&task.metrics))));
    table! { sheet, (stage, task, metrics) in attempts;
        "task" => Some(task.id),
        "stage" => Some(stage.id),
        "stage_attempt" => Some(stage.attempt),
        "job" => run.jobs[stage.job].id,
        "index" => Some(task.index),
        "attempt" => Some(task.attempt),
        "executor" => Some(&run.executors[task.executor].id),
        "host" => Some(&run.executors[task.executor].host),
        "status" => Some(task.outcome()),
        "speculative" => Some(task.speculative),
        "locality" => Some(format_args!("{:?}", task.locality)),
        "start_ms" => Some((task.span.start - run.application.span.start).0),
        "duration_ms" => Some(task.duration().0),
        "run_ms" => metrics.map(|metrics| metrics.run.0),
        "cpu_ns" => task.measured.cpu.then_some(task.metrics.cpu.0),
        "gc_ms" => metrics.map(|metrics| metrics.gc.0),
        "deserialize_ms" => metrics.map(|metrics| metrics.deserialize.0),
        "fetch_wait_ms" => metrics.map(|metrics| metrics.fetch_wait.0),
        "shuffle_write_ns" => metrics.map(|metrics| metrics.shuffle_write_time.0),
        "input_bytes" => metrics.map(|metrics| metrics.input.0),
        "output_bytes" => metrics.map(|metrics| metrics.output.0),
        "shuffle_read_bytes" => metrics.map(|metrics| metrics.shuffle_read.0),
        "remote_read_bytes" => metrics.map(|metrics| metrics.remote_read.0),
        "shuffle_write_bytes" => metrics.map(|metrics| metrics.shuffle_write.0),
        "memory_spill_bytes" => metrics.map(|metrics| metrics.memory_spill.0),
        "disk_spill_bytes" => metrics.map(|metrics| metrics.disk_spill.0),
        "peak_memory_bytes" => task.measured.peak_memory.then_some(task.metrics.peak_memory.0),
        "result_bytes" => metrics.map(|metrics| metrics.result_size.0),
        "input_records" => metrics.map(|metrics| metrics.input_records),
        "output_records" => metrics.map(|metrics| metrics.output_records),
        "shuffle_read_records" => metrics.map(|metrics| metrics.shuffle_read_records),
        "shuffle_write_records" => metrics.map(|metrics| metrics.shuffle_write_records),
        "application" => run.application.id.as_ref(),
    }
}

fn executors(sheet: &mut Sheet, report: &Report) -> csv::Result<()> {
    table! { sheet, executor in &report.executors;
        "executor" => Some(&executor.id),
        "host" => Some(&executor.host),
        "cores" => Some(executor.cores),
        "start_ms" => Some(executor.start_ms.0),
        "duration_ms" => Some(executor.duration_ms.0),
        "tasks" => Some(executor.tasks),
        "failed_tasks" => Some(executor.failed_tasks),
        "used_core_ms" => Some(executor.used_core_ms.0),
        "utilization" => executor.utilization,
        "peak_heap_bytes" => executor.peak_heap_bytes.map(|size| size.0),
        "excluded" => Some(executor.excluded),
        "removed_reason" => executor.removed_reason.as_ref(),
        "application" => report.application.id.as_ref(),
    }
}

fn jobs(sheet: &mut Sheet, report: &Report) -> csv::Result<()> {
    table! { sheet, job in &report.jobs;
        "job" => Some(job.id),
        "query" => job.query,
        "name" => Some(&job.name),
        "label" => Some(&job.label),
        "group" => job.group.as_ref(),
        "pool" => job.pool.as_ref(),
        "status" => variant(job.status),
        "start_ms" => Some(job.start_ms.0),
        "duration_ms" => Some(job.duration_ms.0),
        "core_ms" => Some(job.core_ms.0),
        "stages" => Some(job.stages.len()),
        "skipped_stages" => Some(job.skipped_stages),
        "critical" => Some(job.critical),
        "error" => job.error.as_ref(),
        "application" => report.application.id.as_ref(),
    }
}

fn queries(sheet: &mut Sheet, report: &Report) -> csv::Result<()> {
    table! { sheet, query in report.queries.iter().sorted_by_key(|query| query.id);
        "query" => Some(query.id),
        "root" => Some(query.root),
        "description" => Some(&query.description),
        "label" => Some(&query.label),
        "status" => variant(query.status),
        "start_ms" => Some(query.start_ms.0),
        "duration_ms" => Some(query.duration_ms.0),
        "core_ms" => Some(query.core_ms.0),
        "jobs" => Some(query.jobs.len()),
        "error" => query.error.as_ref(),
        "application" => report.application.id.as_ref(),
    }
}

fn operators(sheet: &mut Sheet, Analysis { run, .. }: &Analysis) -> csv::Result<()> {
    let lines =
        run.queries.iter().flat_map(|query| report::plan_lines(run, query).into_iter().map(move |line| (query, line)));
    table! { sheet, (query, line) in lines;
        "query" => Some(query.id),
        "operator" => Some(line.id),
        "parent" => line.parent,
        "name" => Some(&line.name),
        "subject" => line.subject.as_ref(),
        "rows" => line.rows,
        "data_bytes" => line.bytes.map(|size| size.0),
        "own_ms" => line.time_ms.map(|time| time.0),
        "pipeline" => line.pipeline,
        "pipeline_ms" => query.plan[line.id].metric(Operator::PIPELINE_TIME),
        "stages" => Some(line.stages.iter().format(" ")),
        "description" => Some(&line.description),
        "application" => run.application.id.as_ref(),
    }
}

fn tables(sheet: &mut Sheet, analysis: &Analysis) -> csv::Result<()> {
    table! { sheet, table in report::tables(analysis);
        "table" => Some(&table.name),
        "access" => variant(table.access),
        "location" => table.location.as_ref(),
        "format" => table.format.as_ref(),
        "times" => Some(table.times),
        "files" => table.files,
        "size_bytes" => table.bytes.map(|size| size.0),
        "rows" => table.rows,
        "pushed_filters" => Some(table.pushed_filters.join("; ")),
        "partition_filters" => Some(table.partition_filters.join("; ")),
        "application" => analysis.run.application.id.as_ref(),
    }
}

fn findings(sheet: &mut Sheet, report: &Report) -> csv::Result<()> {
    table! { sheet, finding in &report.findings;
        "rule" => Some(&finding.rule),
        "kind" => variant(finding.kind),
        "stage" => finding.stage,
        "query" => finding.place.query,
        "saves_ms" => finding.saves_ms.map(|time| time.0),
        "saves_low_ms" => finding.saves_low_ms.map(|time| time.0),
        "saves_high_ms" => finding.saves_high_ms.map(|time| time.0),
        "saves_core_ms" => finding.saves_core_ms.map(|time| time.0),
        "needs_code" => Some(finding.needs_code),
        "title" => Some(&finding.title),
        "evidence" => Some(&finding.evidence),
        "advice" => Some(&finding.advice),
        "conf" => Some(finding.conf.join(" ")),
        "application" => report.application.id.as_ref(),
    }
}

fn settings(sheet: &mut Sheet, Analysis { run, .. }: &Analysis, is_redacted: bool) -> csv::Result<()> {
    let settings = report::settings(run, is_redacted);
    let values = settings.iter().flat_map(|setting| {
        let at_start = setting.value.as_ref().map(|value| (value, "application"));
        let at_start = at_start.or(setting.default.as_ref().map(|default| (default, "default")));
        let at_start = at_start.map(|(value, origin)| (setting, value, origin, &[][..]));
        at_start
            .into_iter()
            .chain(setting.by_query.iter().map(move |change| (setting, &change.value, "query", &change.queries[..])))
    });
    table! { sheet, (setting, value, origin, queries) in values;
        "key" => Some(&setting.key),
        "value" => Some(value),
        "origin" => Some(origin),
        "default" => setting.default.as_ref(),
        "queries" => Some(queries.iter().format(" ")),
        "application" => run.application.id.as_ref(),
    }
}

//! A run's raw figures as rows, for notebooks and spreadsheets.

use std::io::{self, Write};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::RowSink;
use super::csv::write_csv;
use super::rows::{table, variant};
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
pub struct DataTable<'a>(Rows<'a>);

/// A table with what it is made from. Those without a report need no replay.
#[derive(Clone, Copy)]
enum Rows<'a> {
    OfReport(fn(&mut dyn RowSink, &Report) -> io::Result<()>, &'a Report),
    OfAnalysis(fn(&mut dyn RowSink, &Analysis) -> io::Result<()>, &'a Analysis<'a>),
}

impl<'a> DataTable<'a> {
    pub(crate) fn new<E>(
        name: TableName,
        analysis: &'a Analysis<'a>,
        is_redacted: bool,
        report: impl FnOnce() -> Result<&'a Report, E>,
    ) -> Result<Self, E> {
        Ok(Self(match name {
            TableName::Stages => Rows::OfAnalysis(stages, analysis),
            TableName::Tasks => Rows::OfAnalysis(tasks, analysis),
            TableName::Executors => Rows::OfAnalysis(executors, analysis),
            TableName::Jobs => Rows::OfAnalysis(jobs, analysis),
            TableName::Queries => Rows::OfAnalysis(queries, analysis),
            TableName::Operators => Rows::OfAnalysis(operators, analysis),
            TableName::Tables => Rows::OfAnalysis(tables, analysis),
            TableName::Findings => Rows::OfReport(findings, report()?),
            TableName::Settings if is_redacted => {
                Rows::OfAnalysis(|sink, analysis| settings(sink, analysis, true), analysis)
            }
            TableName::Settings => Rows::OfAnalysis(|sink, analysis| settings(sink, analysis, false), analysis),
        }))
    }

    /// Hands it over, a row at a time.
    pub fn write(&self, sink: &mut dyn RowSink) -> io::Result<()> {
        match self.0 {
            Rows::OfReport(write, report) => write(sink, report),
            Rows::OfAnalysis(write, analysis) => write(sink, analysis),
        }
    }

    /// Writes it as CSV, with the headings first. An unknown figure is empty.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        write_csv(out, |sink| self.write(sink))
    }
}

fn stages(sink: &mut dyn RowSink, analysis: &Analysis) -> io::Result<()> {
    table! { sink, stage in report::stages(analysis);
        Count "stage" => Some(stage.id),
        Count "attempt" => Some(stage.attempt),
        Count "job" => stage.job,
        Count "query" => stage.place.query,
        Text "name" => Some(&stage.name),
        Text "label" => Some(&stage.label),
        Text "status" => variant(stage.status),
        Count "start_ms" => Some(stage.start_ms.0),
        Count "duration_ms" => Some(stage.duration_ms.0),
        Count "critical_ms" => Some(stage.critical_ms.0),
        Count "core_ms" => Some(stage.core_ms.0),
        Number "utilization" => stage.utilization,
        Count "planned_tasks" => Some(stage.tasks.planned),
        Count "succeeded_tasks" => Some(stage.tasks.succeeded),
        Count "failed_tasks" => Some(stage.tasks.failed),
        Count "killed_tasks" => Some(stage.tasks.killed),
        Count "median_task_ms" => stage.task_ms.map(|time| time.median.0),
        Count "p95_task_ms" => stage.task_ms.map(|time| time.p95.0),
        Count "max_task_ms" => stage.task_ms.map(|time| time.max.0),
        Number "task_skew" => stage.task_skew,
        Number "data_skew" => stage.data_skew,
        Count "run_ms" => stage.totals.run_ms.map(|time| time.0),
        Count "cpu_ns" => stage.totals.cpu_ns.map(|time| time.0),
        Count "gc_ms" => stage.totals.gc_ms.map(|time| time.0),
        Count "input_bytes" => stage.totals.input_bytes.map(|size| size.0),
        Count "output_bytes" => stage.totals.output_bytes.map(|size| size.0),
        Count "shuffle_read_bytes" => stage.totals.shuffle_read_bytes.map(|size| size.0),
        Count "shuffle_write_bytes" => stage.totals.shuffle_write_bytes.map(|size| size.0),
        Count "memory_spill_bytes" => stage.totals.memory_spill_bytes.map(|size| size.0),
        Count "disk_spill_bytes" => stage.totals.disk_spill_bytes.map(|size| size.0),
        Count "input_records" => stage.totals.input_records,
        Count "output_records" => stage.totals.output_records,
        Text "error" => stage.error.as_ref(),
        Text "application" => analysis.run.application.id.as_ref(),
    }
}

fn tasks(sink: &mut dyn RowSink, Analysis { run, .. }: &Analysis) -> io::Result<()> {
    let attempts = run
        .stages
        .iter()
        .flat_map(|stage| stage.launched().map(move |task| (stage, task, task.measured.any.then_some(&task.metrics))));
    table! { sink, (stage, task, metrics) in attempts;
        Count "task" => Some(task.id),
        Count "stage" => Some(stage.id),
        Count "stage_attempt" => Some(stage.attempt),
        Count "job" => run.jobs[stage.job].id,
        Count "index" => Some(task.index),
        Count "attempt" => Some(task.attempt),
        Text "executor" => Some(&run.executors[task.executor].id),
        Text "host" => Some(&run.executors[task.executor].host),
        Text "status" => Some(task.outcome()),
        Flag "speculative" => Some(task.speculative),
        Text "locality" => Some(format_args!("{:?}", task.locality)),
        Count "start_ms" => Some((task.span.start - run.application.span.start).0),
        Count "duration_ms" => Some(task.duration().0),
        Count "run_ms" => metrics.map(|metrics| metrics.run.0),
        Count "cpu_ns" => task.measured.cpu.then_some(task.metrics.cpu.0),
        Count "gc_ms" => metrics.map(|metrics| metrics.gc.0),
        Count "deserialize_ms" => metrics.map(|metrics| metrics.deserialize.0),
        Count "fetch_wait_ms" => metrics.map(|metrics| metrics.fetch_wait.0),
        Count "shuffle_write_ns" => metrics.map(|metrics| metrics.shuffle_write_time.0),
        Count "input_bytes" => metrics.map(|metrics| metrics.input.0),
        Count "output_bytes" => metrics.map(|metrics| metrics.output.0),
        Count "shuffle_read_bytes" => metrics.map(|metrics| metrics.shuffle_read.0),
        Count "remote_read_bytes" => metrics.map(|metrics| metrics.remote_read.0),
        Count "shuffle_write_bytes" => metrics.map(|metrics| metrics.shuffle_write.0),
        Count "memory_spill_bytes" => metrics.map(|metrics| metrics.memory_spill.0),
        Count "disk_spill_bytes" => metrics.map(|metrics| metrics.disk_spill.0),
        Count "peak_memory_bytes" => task.measured.peak_memory.then_some(task.metrics.peak_memory.0),
        Count "result_bytes" => metrics.map(|metrics| metrics.result_size.0),
        Count "input_records" => metrics.map(|metrics| metrics.input_records),
        Count "output_records" => metrics.map(|metrics| metrics.output_records),
        Count "shuffle_read_records" => metrics.map(|metrics| metrics.shuffle_read_records),
        Count "shuffle_write_records" => metrics.map(|metrics| metrics.shuffle_write_records),
        Text "application" => run.application.id.as_ref(),
    }
}

fn executors(sink: &mut dyn RowSink, analysis: &Analysis) -> io::Result<()> {
    table! { sink, executor in report::executors(analysis);
        Text "executor" => Some(&executor.id),
        Text "host" => Some(&executor.host),
        Count "cores" => Some(executor.cores),
        Count "start_ms" => Some(executor.start_ms.0),
        Count "duration_ms" => Some(executor.duration_ms.0),
        Count "tasks" => Some(executor.tasks),
        Count "failed_tasks" => Some(executor.failed_tasks),
        Count "used_core_ms" => Some(executor.used_core_ms.0),
        Number "utilization" => executor.utilization,
        Count "peak_heap_bytes" => executor.peak_heap_bytes.map(|size| size.0),
        Flag "excluded" => Some(executor.excluded),
        Text "removed_reason" => executor.removed_reason.as_ref(),
        Text "application" => analysis.run.application.id.as_ref(),
    }
}

fn jobs(sink: &mut dyn RowSink, analysis: &Analysis) -> io::Result<()> {
    table! { sink, job in report::jobs(analysis);
        Count "job" => Some(job.id),
        Count "query" => job.query,
        Text "name" => Some(&job.name),
        Text "label" => Some(&job.label),
        Text "group" => job.group.as_ref(),
        Text "pool" => job.pool.as_ref(),
        Text "status" => variant(job.status),
        Count "start_ms" => Some(job.start_ms.0),
        Count "duration_ms" => Some(job.duration_ms.0),
        Count "core_ms" => Some(job.core_ms.0),
        Count "stages" => Some(job.stages.len() as u64),
        Count "skipped_stages" => Some(job.skipped_stages),
        Flag "critical" => Some(job.critical),
        Text "error" => job.error.as_ref(),
        Text "application" => analysis.run.application.id.as_ref(),
    }
}

fn queries(sink: &mut dyn RowSink, analysis: &Analysis) -> io::Result<()> {
    table! { sink, query in report::queries(analysis).into_iter().sorted_by_key(|query| query.id);
        Count "query" => Some(query.id),
        Count "root" => Some(query.root),
        Text "description" => Some(&query.description),
        Text "label" => Some(&query.label),
        Text "status" => variant(query.status),
        Count "start_ms" => Some(query.start_ms.0),
        Count "duration_ms" => Some(query.duration_ms.0),
        Count "core_ms" => Some(query.core_ms.0),
        Count "jobs" => Some(query.jobs.len() as u64),
        Text "error" => query.error.as_ref(),
        Text "application" => analysis.run.application.id.as_ref(),
    }
}

fn operators(sink: &mut dyn RowSink, Analysis { run, .. }: &Analysis) -> io::Result<()> {
    let lines =
        run.queries.iter().flat_map(|query| report::plan_lines(run, query).into_iter().map(move |line| (query, line)));
    table! { sink, (query, line) in lines;
        Count "query" => Some(query.id),
        Count "operator" => Some(line.id as u64),
        Count "parent" => line.parent.map(|at| at as u64),
        Text "name" => Some(&line.name),
        Text "subject" => line.subject.as_ref(),
        Count "rows" => line.rows,
        Count "data_bytes" => line.bytes.map(|size| size.0),
        Count "own_ms" => line.time_ms.map(|time| time.0),
        Count "pipeline" => line.pipeline.map(|at| at as u64),
        Count "pipeline_ms" => query.plan[line.id].metric(Operator::PIPELINE_TIME),
        Text "stages" => Some(line.stages.iter().format(" ")),
        Text "description" => Some(&line.description),
        Text "application" => run.application.id.as_ref(),
    }
}

fn tables(sink: &mut dyn RowSink, analysis: &Analysis) -> io::Result<()> {
    table! { sink, table in report::tables(analysis);
        Text "table" => Some(&table.name),
        Text "access" => variant(table.access),
        Text "location" => table.location.as_ref(),
        Text "format" => table.format.as_ref(),
        Count "times" => Some(table.times),
        Count "files" => table.files,
        Count "size_bytes" => table.bytes.map(|size| size.0),
        Count "rows" => table.rows,
        Text "pushed_filters" => Some(table.pushed_filters.join("; ")),
        Text "partition_filters" => Some(table.partition_filters.join("; ")),
        Text "application" => analysis.run.application.id.as_ref(),
    }
}

fn findings(sink: &mut dyn RowSink, report: &Report) -> io::Result<()> {
    table! { sink, finding in &report.findings;
        Text "rule" => Some(&finding.rule),
        Text "kind" => variant(finding.kind),
        Count "stage" => finding.stage,
        Count "query" => finding.place.query,
        Count "saves_ms" => finding.saves_ms.map(|time| time.0),
        Count "saves_low_ms" => finding.saves_low_ms.map(|time| time.0),
        Count "saves_high_ms" => finding.saves_high_ms.map(|time| time.0),
        Count "saves_core_ms" => finding.saves_core_ms.map(|time| time.0),
        Flag "needs_code" => Some(finding.needs_code),
        Text "title" => Some(&finding.title),
        Text "evidence" => Some(&finding.evidence),
        Text "advice" => Some(&finding.advice),
        Text "conf" => Some(finding.conf.join(" ")),
        Text "application" => report.application.id.as_ref(),
    }
}

fn settings(sink: &mut dyn RowSink, Analysis { run, .. }: &Analysis, is_redacted: bool) -> io::Result<()> {
    let settings = report::settings(run, is_redacted);
    let values = settings.iter().flat_map(|setting| {
        let at_start = setting.value.as_ref().map(|value| (value, "application"));
        let at_start = at_start.or(setting.default.as_ref().map(|default| (default, "default")));
        let at_start = at_start.map(|(value, origin)| (setting, value, origin, &[][..]));
        at_start
            .into_iter()
            .chain(setting.by_query.iter().map(move |change| (setting, &change.value, "query", &change.queries[..])))
    });
    table! { sink, (setting, value, origin, queries) in values;
        Text "key" => Some(&setting.key),
        Text "value" => Some(value),
        Text "origin" => Some(origin),
        Text "default" => setting.default.as_ref(),
        Text "queries" => Some(queries.iter().format(" ")),
        Text "application" => run.application.id.as_ref(),
    }
}

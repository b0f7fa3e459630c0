//! The run in the Trace Event format, which Perfetto and `chrome://tracing` open.
//!
//! Queries, jobs, stages and each executor are processes, and their lanes are threads. Slices of one thread must not
//! overlap, or a viewer drops them.

use std::io::{self, BufWriter, Write};

use itertools::Itertools;
use serde::Serialize;
use serde_json::json;
use typed_index_collections::ti_vec;

use crate::analysis::Analysis;
use crate::analysis::series::{Series, held, lanes};
use crate::render::cells::stage_id;
use crate::report::Report;
use crate::timeline::{ExecutorIndex, PerExecutor};
use crate::units::{Bytes, Millis, Span, StageId, TaskId, Timestamp};

const COUNTER_STEPS: usize = 1000;
const CLUSTER: usize = 1;
const QUERIES: usize = 2;
const JOBS: usize = 3;
const STAGES: usize = 4;
const FIRST_EXECUTOR: usize = 5;

pub fn write(analysis: &Analysis, report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut trace = Trace { out: BufWriter::new(out), origin: analysis.run.application.span.start, separator: "" };
    trace.out.write_all(br#"{"displayTimeUnit":"ms","traceEvents":["#)?;
    trace.counters(analysis)?;
    trace.driver(report)?;
    trace.tasks(analysis, report)?;
    trace.out.write_all(b"\n]}\n")?;
    trace.out.flush()
}

/// Times are microseconds.
#[derive(Serialize)]
struct TraceEvent<'a, Args> {
    ph: char,
    name: &'a str,
    pid: usize,
    tid: u64,
    ts: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<u64>,
    args: Args,
}

#[derive(Serialize)]
struct TaskArgs {
    task: TaskId,
    stage: StageId,
    index: u32,
    attempt: u16,
    status: &'static str,
    duration_ms: Millis,
    gc_ms: Option<Millis>,
    read_bytes: Option<Bytes>,
    written_bytes: Option<Bytes>,
    disk_spill_bytes: Option<Bytes>,
}

struct Trace<'a> {
    out: BufWriter<&'a mut dyn Write>,
    origin: Timestamp,
    separator: &'static str,
}

fn process_of(executor: ExecutorIndex) -> usize {
    FIRST_EXECUTOR + usize::from(executor)
}

/// Viewers take a thread id to be unique in the whole trace.
fn thread(process: usize, lane: u32) -> u64 {
    process as u64 * 10_000 + u64::from(lane)
}

impl Trace<'_> {
    fn event(&mut self, event: &TraceEvent<impl Serialize>) -> io::Result<()> {
        writeln!(self.out, "{}", std::mem::replace(&mut self.separator, ","))?;
        Ok(serde_json::to_writer(&mut self.out, event)?)
    }

    fn microseconds(&self, time: Timestamp) -> u64 {
        ((time - self.origin) * 1000).0
    }

    fn process(&mut self, pid: usize, name: &str, lane_name: &str, lanes: u32) -> io::Result<()> {
        let mut label = |name, tid, args| self.event(&TraceEvent { ph: 'M', name, pid, tid, ts: 0, dur: None, args });
        label("process_name", 0, json!({ "name": name }))?;
        label("process_sort_index", 0, json!({ "sort_index": pid }))?;
        for lane in 0..lanes {
            label("thread_name", thread(pid, lane), json!({ "name": format!("{lane_name} {lane}") }))?;
        }
        Ok(())
    }

    fn slice(&mut self, pid: usize, lane: u32, name: &str, span: Span, args: impl Serialize) -> io::Result<()> {
        let (ts, end) = (self.microseconds(span.start), self.microseconds(span.end));
        self.event(&TraceEvent { ph: 'X', name, pid, tid: thread(pid, lane), ts, dur: Some(end - ts), args })
    }

    fn counters(&mut self, analysis: &Analysis) -> io::Result<()> {
        self.process(CLUSTER, "Cluster", "", 0)?;
        let series = Series::new(analysis, COUNTER_STEPS);
        let values =
            series.cluster().into_iter().map(|point| [point.cores_allocated, point.cores_busy, point.runnable_tasks]);
        for (step, values) in values.enumerate().dedup_by(|a, b| a.1 == b.1) {
            let ts = self.microseconds(series.grid.span(step).start);
            for (name, value) in ["cores allocated", "cores busy", "runnable tasks"].into_iter().zip(values) {
                let args = json!({ "value": value });
                self.event(&TraceEvent { ph: 'C', name, pid: CLUSTER, tid: 0, ts, dur: None, args })?;
            }
        }
        Ok(())
    }

    fn driver(&mut self, report: &Report) -> io::Result<()> {
        let origin = self.origin;
        let span = |start: Millis, duration: Millis| Span::new(origin + start, origin + start + duration);
        let queries = report.queries.iter().map(|query| {
            let args = json!({ "status": query.status, "core_ms": query.core_ms, "description": query.description });
            (format!("Query {}: {}", query.id, query.label), span(query.start_ms, query.duration_ms), args)
        });
        let jobs = report.jobs.iter().map(|job| {
            let args =
                json!({ "status": job.status, "core_ms": job.core_ms, "critical": job.critical, "error": job.error });
            (format!("Job {}: {}", job.id, job.label), span(job.start_ms, job.duration_ms), args)
        });
        let stages = report.stages.iter().map(|stage| {
            let args = json!({
                "status": stage.status, "job": stage.job, "core_ms": stage.core_ms, "critical_ms": stage.critical_ms,
                "tasks": stage.tasks.planned, "task_skew": stage.task_skew, "error": stage.error,
            });
            (format!("Stage {}: {}", stage_id(stage), stage.label), span(stage.start_ms, stage.duration_ms), args)
        });
        let processes = [
            (QUERIES, "SQL queries", queries.collect_vec()),
            (JOBS, "Jobs", jobs.collect()),
            (STAGES, "Stages", stages.collect()),
        ];
        for (pid, name, slices) in processes.into_iter().filter(|(.., slices)| !slices.is_empty()) {
            let lanes = lanes(slices.iter().map(|&(_, span, _)| span));
            self.process(pid, name, "lane", lanes.iter().max().map_or(0, |last| last + 1))?;
            for ((name, span, args), lane) in slices.into_iter().zip(lanes) {
                self.slice(pid, lane, &name, span, args)?;
            }
        }
        Ok(())
    }

    fn tasks(&mut self, Analysis { run, slots, .. }: &Analysis, report: &Report) -> io::Result<()> {
        let mut lanes: PerExecutor<_> = ti_vec![0; run.executors.len()];
        for ((stage, slots), figures) in run.stages.iter().zip(slots).zip(&report.stages) {
            // A viewer colours by name, so the tasks of a stage share one.
            let name = format!("Stage {}", stage_id(figures));
            for (task, &slot) in stage.tasks.iter().zip(slots) {
                let (executor, metrics) = (task.executor, task.measured.any.then_some(&task.metrics));
                lanes[executor] = lanes[executor].max(slot.lane + 1);
                let args = TaskArgs {
                    task: task.id,
                    stage: stage.id,
                    index: task.index,
                    attempt: task.attempt,
                    status: task.outcome(),
                    duration_ms: task.duration(),
                    gc_ms: metrics.map(|metrics| metrics.gc),
                    read_bytes: metrics.map(|metrics| metrics.read()),
                    written_bytes: metrics.map(|metrics| metrics.written()),
                    disk_spill_bytes: metrics.map(|metrics| metrics.disk_spill),
                };
                let marked = (!task.succeeded()).then(|| format!("{name} ({})", args.status));
                self.slice(process_of(executor), slot.lane, marked.as_ref().unwrap_or(&name), held(task, slot), args)?;
            }
        }
        for (position, executor) in run.workers() {
            let name = format!("Executor {} on {}", executor.id, executor.host);
            self.process(process_of(position), &name, "slot", lanes[position])?;
        }
        Ok(())
    }
}

//! The critical path, jobs, stages and tasks on one time axis.

use askama::Template;
use itertools::Itertools;
use serde::Serialize;

use super::Detail;
use crate::analysis::Analysis;
use crate::analysis::series::{Mark, TaskMarks, lanes};
use crate::render::cells::stage_id;
use crate::render::keyed;
use crate::report::{Report, StageSummary};
use crate::units::{Bytes, Millis, Span, StageId, TaskId, Timestamp};
use crate::words::{number, shorten};

const TASK_MARKS: usize = 16_000;
/// Of jobs, and of stages.
const BARS: usize = 2000;
const MAX_REASON_CHARS: usize = 300;
const MAX_LABEL_CHARS: usize = 100;

#[derive(Template)]
#[template(path = "timeline.html")]
pub(super) struct View<'a> {
    notes: Vec<String>,
    data: Data<'a>,
}

#[derive(Serialize)]
struct Data<'a> {
    wall: Millis,
    /// `None` if the log has no clock times.
    origin: Option<Timestamp>,
    chain: Vec<Bar>,
    jobs: Vec<Bar>,
    stages: Vec<Bar>,
    executors: Vec<ExecutorRow<'a>>,
    tasks: Vec<TaskBar>,
}

#[derive(Default, Serialize)]
struct Bar {
    lane: u32,
    start: Millis,
    time: Millis,
    label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    stage: Option<StageId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    critical: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<&'static str>,
}

/// Id, host, first row, row after the last, arrival, lifetime, and why it was lost.
#[derive(Serialize)]
struct ExecutorRow<'a>(&'a str, &'a str, usize, usize, Millis, Millis, Option<String>);

/// Row, start, length, stage, number of tasks; then of the longest: id, duration, bytes read, and how it stands out;
/// and how full the row was, in percent.
#[derive(Serialize)]
struct TaskBar(usize, Millis, Millis, StageId, u64, TaskId, Millis, Option<Bytes>, &'static str, u8);

impl<'a> View<'a> {
    pub(super) fn new(analysis: &'a Analysis, report: &Report, detail: Detail) -> Self {
        let (run, limit) = (analysis.run, detail.limit(BARS));
        let origin = run.application.span.start;
        let tasks = TaskMarks::new(analysis, detail.limit(TASK_MARKS));
        let executors = tasks.executors.iter().map(|(position, rows)| {
            let (executor, life) = (&run.executors[*position], run.executors[*position].life);
            let loss = executor.removal.as_ref().filter(|removal| !removal.is_planned());
            let loss = loss.map(|removal| shorten(&removal.reason, MAX_REASON_CHARS));
            ExecutorRow(&executor.id, &executor.host, rows.start, rows.end, life.start - origin, life.length(), loss)
        });
        let task = |mark: &Mark| {
            let task = mark.task;
            let kind = if mark.is_outlier {
                "outlier"
            } else if task.succeeded() || mark.tasks > 1 {
                ""
            } else {
                task.outcome()
            };
            let (start, stage) = (mark.span.start - origin, run.stages[mark.stage].id);
            let fill = (mark.fill() * 100.0).round() as u8;
            let read = task.measured.any.then(|| task.metrics.read());
            TaskBar(mark.row, start, mark.span.length(), stage, mark.tasks, task.id, task.duration(), read, kind, fill)
        };
        let is_merged = tasks.marks.iter().any(|mark| mark.tasks > 1);
        let notes = [
            (
                is_merged,
                "Tasks that start close together share a bar, as high as its slots were busy. Outliers and failures keep their own.".to_owned(),
            ),
            (!tasks.by_slot, "The cluster is too large for a row for each slot, so its slots share rows.".to_owned()),
            (
                report.jobs.len().max(report.stages.len()) > limit,
                format!("Only the {} longest jobs and stages are drawn.", number(limit as u64)),
            ),
        ];
        let executors = executors.take(detail.limit(TASK_MARKS));
        Self {
            notes: notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note).collect(),
            data: Data {
                origin: report.application.start,
                wall: report.time.wall_ms,
                chain: chain(analysis, report, limit),
                jobs: in_lanes(jobs(report), limit),
                stages: in_lanes(stages(report), limit),
                executors: executors.collect(),
                tasks: tasks.marks.iter().map(task).collect(),
            },
        }
    }
}

impl Bar {
    fn new(start: Millis, time: Millis, label: &str) -> Self {
        Self { start, time, label: shorten(label, MAX_LABEL_CHARS), ..Self::default() }
    }
}

/// The report lists only the longest links, so the stages come from the chain itself.
fn chain(analysis: &Analysis, report: &Report, limit: usize) -> Vec<Bar> {
    let pauses = report.critical_chain.iter().filter(|link| link.stage.is_none());
    let stages = analysis.chain.stages.iter().k_largest_by_key(limit, |link| link.span.length()).map(|link| {
        let (start, stage) =
            (link.span.start - analysis.run.application.span.start, &report.stages[usize::from(link.stage)]);
        Bar { stage: Some(stage.id), ..Bar::new(start, link.span.length(), &stage_label(stage)) }
    });
    pauses.map(|link| Bar::new(link.start_ms, link.duration_ms, &link.label)).chain(stages).collect()
}

fn stage_label(stage: &StageSummary) -> String {
    format!("Stage {}: {}", stage_id(stage), stage.label)
}

fn jobs(report: &Report) -> impl Iterator<Item = Bar> {
    report.jobs.iter().map(|job| Bar {
        critical: job.critical,
        status: keyed::badge(job.status),
        ..Bar::new(job.start_ms, job.duration_ms, &format!("Job {}: {}", job.id, job.label))
    })
}

fn stages(report: &Report) -> impl Iterator<Item = Bar> {
    report.stages.iter().map(|stage| Bar {
        stage: Some(stage.id),
        critical: stage.critical_ms > Millis::ZERO,
        status: keyed::badge(stage.status),
        ..Bar::new(stage.start_ms, stage.duration_ms, &stage_label(stage))
    })
}

fn in_lanes(bars: impl Iterator<Item = Bar>, limit: usize) -> Vec<Bar> {
    let bars = bars.k_largest_by_key(limit, |bar| bar.time).sorted_by_key(|bar| bar.start).collect_vec();
    let lanes = lanes(bars.iter().map(|bar| Span::new(Timestamp(0) + bar.start, Timestamp(0) + bar.start + bar.time)));
    bars.into_iter().zip(lanes).map(|(bar, lane)| Bar { lane, ..bar }).collect()
}

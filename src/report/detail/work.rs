//! A stage, a job, an executor, and the errors.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plan::{self, PlanLine};
use crate::analysis::{Analysis, Failure};
use crate::report::{
    ExecutorSummary, FailureSummary, JobSummary, MetricSpread, SlowTask, StageSummary, resources, stages, work,
};
use crate::stats::lower_median;
use crate::timeline::{Peak, StageIndex, Task};
use crate::units::{JobId, Millis, StageId, Text};

const SLOWEST_TASKS: usize = 10;

/// One attempt of a stage.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StageDetail {
    /// Its figures as in the report, with more of its slowest tasks.
    #[serde(flatten)]
    pub summary: StageSummary,
    /// The percentiles of each metric.
    pub metrics: Vec<MetricSpread>,
    /// The operators that it ran, each before its inputs.
    pub operators: Vec<PlanLine>,
    /// The operations that made its RDDs.
    pub operations: Vec<Text>,
    /// The groups of errors that struck it, with their counts over all stages.
    pub failures: Vec<FailureSummary>,
}

/// One job.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct JobDetail {
    /// Its figures as in the report.
    #[serde(flatten)]
    pub summary: JobSummary,
    /// The attempts of its stages.
    pub attempts: Vec<StageSummary>,
    /// The groups of errors that struck them.
    pub failures: Vec<FailureSummary>,
}

/// One executor.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExecutorDetail {
    /// Its figures as in the report.
    #[serde(flatten)]
    pub summary: ExecutorSummary,
    /// The highest sample of each kind of memory, in bytes and by Spark's names.
    pub peak_memory: BTreeMap<String, u64>,
    /// The stages that it worked on, the costliest first.
    pub stages: Vec<ExecutorStage>,
    /// Its longest task attempts.
    pub slowest_tasks: Vec<SlowTask>,
    /// The groups of errors that struck it.
    pub failures: Vec<FailureSummary>,
}

/// One executor's part in a stage attempt.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExecutorStage {
    /// The stage.
    pub stage: StageId,
    /// What it does, in words.
    pub label: String,
    /// The attempts that ran here.
    pub tasks: u64,
    /// Their time from launch to finish.
    pub task_ms: Millis,
    /// The median of those that succeeded.
    pub median_ms: Option<Millis>,
    /// The same over all executors.
    pub stage_median_ms: Option<Millis>,
}

/// The errors that have one source and one cause.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ErrorGroup {
    /// What they are.
    #[serde(flatten)]
    pub summary: FailureSummary,
    /// It is the first cause of the application's failure.
    pub is_fatal: bool,
    /// Where the signs allow two causes: the other one, and how to tell them apart.
    pub doubt: Option<String>,
    /// The stack trace of one of them, a line each.
    pub trace: Vec<String>,
}

fn ids<T: ToString>(ids: impl Iterator<Item = T>) -> Vec<String> {
    ids.map(|id| id.to_string()).unique().collect()
}

fn failures(analysis: &Analysis, is_wanted: impl Fn(&&Failure) -> bool) -> Vec<FailureSummary> {
    analysis.failures.iter().filter(is_wanted).map(|failure| FailureSummary::new(analysis.run, failure)).collect()
}

fn slowest<'a>(analysis: &Analysis, tasks: impl Iterator<Item = &'a Task>) -> Vec<SlowTask> {
    tasks
        .k_largest_by_key(SLOWEST_TASKS, |task| task.duration())
        .map(|task| SlowTask::new(analysis.run, task))
        .collect()
}

pub(super) fn stage(analysis: &Analysis, id: StageId) -> Result<Vec<StageDetail>, Vec<String>> {
    let run = analysis.run;
    let attempts = run.stages.keys().filter(|&stage| run.stages[stage].id == id).collect_vec();
    if attempts.is_empty() {
        return Err(ids(run.stages.iter().map(|stage| stage.id).sorted()));
    }
    let detail = |(summary, &position): (StageSummary, &StageIndex)| {
        let stage = &run.stages[position];
        let lines = run.query_of(stage).map_or(Vec::new(), |query| plan::lines(run, query));
        StageDetail {
            summary: StageSummary { slowest_tasks: slowest(analysis, stage.tasks.iter()), ..summary },
            metrics: resources::metric_spreads(stage),
            operators: analysis.stages[position].operators.iter().map(|&operator| lines[operator].clone()).collect(),
            operations: stage.operations.clone(),
            failures: failures(analysis, |failure| failure.stages.contains(&position)),
        }
    };
    Ok(stages::summaries(analysis, &attempts).into_iter().zip(&attempts).map(detail).collect())
}

pub(super) fn job(analysis: &Analysis, id: JobId) -> Result<JobDetail, Vec<String>> {
    let jobs = &analysis.run.jobs;
    let summary = work::jobs(analysis).into_iter().find(|job| job.id == id);
    let Some((summary, job)) = summary.zip(jobs.iter().find(|job| job.id == Some(id))) else {
        return Err(ids(jobs.iter().filter_map(|job| job.id).sorted()));
    };
    Ok(JobDetail {
        summary,
        attempts: stages::summaries(analysis, &job.stages),
        failures: failures(analysis, |failure| job.stages.iter().any(|stage| failure.stages.contains(stage))),
    })
}

pub(super) fn executor(analysis: &Analysis, id: &str) -> Result<ExecutorDetail, Vec<String>> {
    let run = analysis.run;
    let found = run.executors.iter_enumerated().find(|(_, executor)| executor.id.eq_ignore_ascii_case(id));
    let (position, executor) = found.ok_or_else(|| ids(run.executors.iter().map(|executor| &executor.id)))?;
    let is_own = |task: &&Task| task.executor == position;
    let stages = run.stages.iter_enumerated().filter_map(|(at, stage)| {
        let tasks = stage.tasks.iter().filter(is_own).collect_vec();
        (!tasks.is_empty()).then(|| ExecutorStage {
            stage: stage.id,
            label: analysis.place(at).label(),
            tasks: tasks.len() as u64,
            task_ms: tasks.iter().map(|task| task.duration()).sum(),
            median_ms: lower_median(stage.successes().filter(is_own).map(Task::duration).collect()),
            stage_median_ms: lower_median(stage.successes().map(Task::duration).collect()),
        })
    });
    let peaks = Peak::ALL.iter().filter_map(|&peak| Some((format!("{peak:?}"), executor.peaks.get(peak)?)));
    Ok(ExecutorDetail {
        summary: ExecutorSummary::new(analysis, position),
        peak_memory: peaks.filter(|(name, _)| name.ends_with("Memory")).collect(),
        stages: stages.sorted_by_key(|stage| Reverse(stage.task_ms)).collect(),
        slowest_tasks: slowest(analysis, run.stages.iter().flat_map(|stage| &stage.tasks).filter(is_own)),
        failures: failures(analysis, |failure| failure.executors.contains(&position)),
    })
}

pub(super) fn errors(analysis: &Analysis) -> Vec<ErrorGroup> {
    let group = |failure: &Failure| {
        let lines = failure.trace.iter().flat_map(|trace| &trace.lines);
        ErrorGroup {
            summary: FailureSummary::new(analysis.run, failure),
            is_fatal: failure.is_fatal,
            doubt: failure.reading.doubt(),
            trace: lines.map(|line| format!("{}{}", if line.is_frame { "  " } else { "" }, line.text)).collect(),
        }
    };
    analysis.failures.iter().map(group).collect()
}

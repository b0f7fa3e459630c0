//! The per-stage figures.

use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typed_index_collections::ti_vec;

use crate::analysis::{Analysis, Place, Quantiles};
use crate::timeline::{Measured, PerStage, Run, StageIndex, Status, Task, TaskMetrics};
use crate::units::{Bytes, JobId, Millis, Nanos, StageId, TaskId, Text};

const SLOWEST_TASKS: usize = 3;

/// One attempt of a stage.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Stage")]
pub struct StageSummary {
    /// Spark's id, which the stage's attempts share.
    pub id: StageId,
    /// From 0.
    pub attempt: u32,
    /// Spark's own name; `label` says more.
    pub name: Text,
    /// What it does and where in the user's code, in words.
    pub label: String,
    /// Where in the user's program it is.
    pub place: Place,
    /// How it ended.
    pub status: Status,
    /// The job that ran it.
    pub job: Option<JobId>,
    /// The stages that really wrote what it read.
    pub parents: Vec<StageId>,
    /// When it was submitted.
    pub start_ms: Millis,
    /// From submission to completion.
    pub duration_ms: Millis,
    /// The part of that on the critical chain.
    pub critical_ms: Millis,
    /// Launch to finish times the task's CPUs, over all attempts.
    pub core_ms: Millis,
    /// That as a share of all stages'.
    pub core_share: f64,
    /// Its core time on the peak cores.
    pub ideal_ms: Millis,
    /// Its use of those cores while it ran.
    pub utilization: Option<f64>,
    /// Its task attempts by outcome.
    pub tasks: TaskCounts,
    /// Their metrics, summed.
    pub totals: TaskTotals,
    /// Tasks for each slot of the cluster.
    pub parallelism: Option<f64>,
    /// The slowest task against the median one.
    pub task_skew: Option<f64>,
    /// The slowest task against the stage's duration.
    pub stage_skew: Option<f64>,
    /// The most that a task read against the median.
    pub data_skew: Option<f64>,
    /// Bytes written for each byte read.
    pub io_ratio: Option<f64>,
    /// Its share of all the bytes that the run moved.
    pub io_share: Option<f64>,
    /// The share of task run time spent writing shuffle data.
    pub shuffle_write_share: Option<f64>,
    /// The share spent waiting for shuffle data.
    pub fetch_wait_share: Option<f64>,
    /// The share spent collecting garbage.
    pub gc_share: Option<f64>,
    /// The execution memory of an executor that ran the stage's largest tasks all at once.
    pub peak_memory_bytes: Option<Bytes>,
    /// The durations of successful tasks.
    pub task_ms: Option<Quantiles<Millis>>,
    /// What those tasks read.
    pub task_read_bytes: Option<Quantiles<Bytes>>,
    /// The few longest, longest first.
    pub slowest_tasks: Vec<SlowTask>,
    /// Why it failed.
    pub error: Option<Text>,
}

/// The task attempts of a stage.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TaskCounts {
    /// Those that succeeded.
    pub succeeded: u64,
    /// With the resubmitted ones, as in the History Server.
    pub failed: u64,
    /// Those that Spark stopped.
    pub killed: u64,
    /// The tasks that the stage was submitted with.
    pub planned: u64,
    /// Copies of slow tasks.
    pub speculative: u64,
    /// Finished tasks that had to run again, since their executor was lost.
    pub resubmitted: u64,
    /// Started, with no end in the log.
    pub unfinished: u64,
}

/// Sums over task attempts of every outcome.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Totals")]
pub struct TaskTotals {
    /// For a stage, as logged: from Spark 4.0 it is multiplied by the task's CPUs. For the run, as a clock measured it.
    pub run_ms: Option<Millis>,
    /// CPU time in the JVM.
    pub cpu_ns: Option<Nanos>,
    /// Time in garbage collection.
    pub gc_ms: Option<Millis>,
    /// Read from files, tables and the cache.
    pub input_bytes: Option<Bytes>,
    /// Written to files and tables.
    pub output_bytes: Option<Bytes>,
    /// Read from shuffles, local and remote.
    pub shuffle_read_bytes: Option<Bytes>,
    /// Written to shuffles.
    pub shuffle_write_bytes: Option<Bytes>,
    /// Spilled data, at its size in memory.
    pub memory_spill_bytes: Option<Bytes>,
    /// Spilled data, at its size on disk.
    pub disk_spill_bytes: Option<Bytes>,
    /// Records of the input.
    pub input_records: Option<u64>,
    /// Records of the output.
    pub output_records: Option<u64>,
    /// Records read from shuffles.
    pub shuffle_read_records: Option<u64>,
    /// Records written to shuffles.
    pub shuffle_write_records: Option<u64>,
}

impl TaskTotals {
    fn new(sums: &TaskMetrics, measured: Measured) -> Self {
        if !measured.any {
            return Self::default();
        }
        Self {
            run_ms: Some(sums.run),
            cpu_ns: measured.cpu.then_some(sums.cpu),
            gc_ms: Some(sums.gc),
            input_bytes: Some(sums.input),
            output_bytes: Some(sums.output),
            shuffle_read_bytes: Some(sums.shuffle_read),
            shuffle_write_bytes: Some(sums.shuffle_write),
            memory_spill_bytes: Some(sums.memory_spill),
            disk_spill_bytes: Some(sums.disk_spill),
            input_records: Some(sums.input_records),
            output_records: Some(sums.output_records),
            shuffle_read_records: Some(sums.shuffle_read_records),
            shuffle_write_records: Some(sums.shuffle_write_records),
        }
    }

    pub(super) fn of_run(analysis: &Analysis) -> Self {
        Self::new(&analysis.totals, analysis.measured())
    }
}

/// One of a stage's longest task attempts.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SlowTask {
    /// Spark's id of the attempt.
    pub id: TaskId,
    /// The id of its executor.
    pub executor: Text,
    /// From launch to finish.
    pub duration_ms: Millis,
    /// Its input and shuffle read.
    pub read_bytes: Option<Bytes>,
    /// Its time in garbage collection.
    pub gc_ms: Option<Millis>,
}

impl SlowTask {
    pub(super) fn new(run: &Run, task: &Task) -> Self {
        Self {
            id: task.id,
            executor: run.executors[task.executor].id.clone(),
            duration_ms: task.duration(),
            read_bytes: task.measured.any.then(|| task.metrics.read()),
            gc_ms: task.measured.any.then_some(task.metrics.gc),
        }
    }
}

pub(crate) fn stages(analysis: &Analysis) -> Vec<StageSummary> {
    summaries(analysis, &analysis.stages.keys().collect_vec())
}

pub(super) fn summaries(analysis: &Analysis, wanted: &[StageIndex]) -> Vec<StageSummary> {
    let all_core_time = analysis.stages.keys().map(|stage| analysis.core_time(stage)).sum();
    let mut critical: PerStage<_> = ti_vec![Millis::ZERO; analysis.stages.len()];
    for link in &analysis.chain.stages {
        critical[link.stage] += link.span.length();
    }
    let summary = |&stage: &StageIndex| StageSummary {
        critical_ms: critical[stage],
        ..StageSummary::new(analysis, stage, all_core_time)
    };
    wanted.par_iter().map(summary).collect()
}

impl StageSummary {
    fn new(analysis: &Analysis, position: StageIndex, all_core_time: Millis) -> Self {
        let (run, accounts) = (analysis.run, &analysis.accounts);
        let (stage, stats, place) = (&run.stages[position], &analysis.stages[position], analysis.place(position));
        let (totals, duration, core_ms) = (&stats.totals, stage.span.length(), analysis.core_time(position));
        let slots_per_executor = (accounts.cores_per_executor.unwrap_or(1) / stage.task_cpus).max(1) as usize;
        let largest = || stage.tasks.iter().map(|task| task.metrics.peak_memory).k_largest(slots_per_executor).sum();
        let slowest = stage.tasks.iter().k_largest_by_key(SLOWEST_TASKS, |task| task.duration());
        Self {
            id: stage.id,
            attempt: stage.attempt,
            name: stage.name.clone(),
            label: place.label(),
            place,
            status: stage.status,
            job: run.jobs[stage.job].id,
            parents: stage.parents.iter().map(|&parent| run.stages[parent].id).unique().collect(),
            start_ms: stage.span.start - run.application.span.start,
            duration_ms: duration,
            critical_ms: Millis::ZERO,
            core_ms,
            core_share: core_ms.share_of(all_core_time),
            ideal_ms: core_ms.per(accounts.peak_cores),
            utilization: core_ms.over(duration * accounts.peak_cores).map(|share| share.min(1.0)),
            tasks: TaskCounts {
                succeeded: stats.succeeded,
                failed: stats.failed,
                killed: stats.killed,
                planned: stage.planned_tasks.into(),
                speculative: stats.speculative,
                resubmitted: stage.resubmitted.into(),
                unfinished: stats.unfinished,
            },
            totals: TaskTotals::new(totals, stats.measured),
            parallelism: crate::units::ratio(stage.planned_tasks.into(), analysis.slots_for(stage)),
            task_skew: stats.task_skew(),
            stage_skew: stats.duration.and_then(|task| task.max.over(duration)).map(|share| share.min(1.0)),
            data_skew: stats.data_skew(),
            io_ratio: totals.written().over(totals.read()),
            io_share: (totals.read() + totals.written()).over(analysis.totals.read() + analysis.totals.written()),
            shuffle_write_share: stats.share(totals.shuffle_write_time.millis()),
            fetch_wait_share: stats.share(totals.fetch_wait),
            gc_share: stats.share(totals.gc),
            peak_memory_bytes: stats.measured.peak_memory.then(largest),
            task_ms: stats.duration,
            task_read_bytes: stats.read,
            slowest_tasks: slowest.map(|task| SlowTask::new(run, task)).collect(),
            error: stage.error.clone(),
        }
    }
}

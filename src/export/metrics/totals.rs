//! The figures that add up over a run, so that a part of the run can be forgotten and its share kept.

use itertools::Itertools;
use typed_index_collections::ti_vec;

use super::Metric::{self, *};
use super::readings::{Readings, is_of_one_executor};
use crate::analysis::{Accounts, StageStats};
use crate::timeline::{Executor, Measured, PerExecutor, PerStage, Run, Stage, Status, TaskMetrics};
use crate::units::{Millis, Span, Timestamp};

#[derive(Clone, Debug, Default)]
pub struct MetricTotals {
    sums: Readings,
    /// By how much the slowest task of a finished stage outlasted the median one, at most; and that as a ratio.
    skew: Option<(Millis, f64)>,
}

impl MetricTotals {
    pub fn of(run: &Run) -> Self {
        let stats = run.stages.iter().map(StageStats::new).collect();
        Self::from_analysis(run, &Accounts::of(run), &stats)
    }

    pub(super) fn from_analysis(run: &Run, accounts: &Accounts, stats: &PerStage<StageStats>) -> Self {
        let mut totals = Self::default();
        let sums = &mut totals.sums;
        sums.add(Driver, accounts.driver_time);
        sums.add(CoreAvailable, accounts.available);
        sums.add(CoreUsed, accounts.used);
        sums.add_to(CoreWasted, "driver", accounts.wasted_by_driver);
        sums.add_to(CoreWasted, "executors", accounts.wasted_by_executors);
        sums.add(ExecutorsLost, run.lost_executors().count());
        count_jobs(run, sums);
        count_stages(run, stats, sums);
        count_by_executor(run, sums);
        let batches = dstream_batches(run);
        sums.add(CompletedBatches, (!batches.is_empty()).then(|| batches.iter().filter(|batch| batch.is_over).count()));

        let finished = run.stages.iter().zip(stats).filter(|(stage, _)| stage.status == Status::Succeeded);
        let skews =
            finished.filter_map(|(_, stats)| stats.duration.map(|time| time.max - time.median).zip(stats.task_skew()));
        totals.skew = skews.max_by_key(|&(excess, _)| excess);
        totals
    }

    /// Keeps the share of what was forgotten between `before` and `after`, two looks at one moment of a run.
    pub fn fold(&mut self, before: &Self, after: &Self) {
        self.add(before);
        self.sums.merge(&after.sums, -1.0);
        self.sums.0.retain(|key, _| !is_of_one_executor(key) || is_alive(&after.sums, &key.1));
    }

    pub fn add(&mut self, other: &Self) {
        self.sums.merge(&other.sums, 1.0);
        self.skew = self.skew.into_iter().chain(other.skew).max_by_key(|&(excess, _)| excess);
    }

    pub(super) fn into_readings(self) -> Readings {
        let mut readings = self.sums;
        // Tasks overlap by a few milliseconds where one was folded and the next was not.
        for value in readings.0.values_mut() {
            *value = value.max(0.0);
        }
        add_shares(&mut readings);
        readings.add(Skew, self.skew.map(|(_, ratio)| ratio));
        readings
    }
}

pub(super) fn add_shares(readings: &mut Readings) {
    for (ratio, part, whole) in [(Utilization, CoreUsed, CoreAvailable), (GcShare, GcTime, RunTime)] {
        let share = readings.get(part).zip(readings.get(whole).filter(|&whole| whole > 0.0));
        readings.add(ratio, share.map(|(part, whole)| (part / whole).min(1.0)));
    }
}

fn is_alive(sums: &Readings, executor: &str) -> bool {
    sums.0.contains_key(&(ExecutorStartedTasks, executor.into()))
}

/// Starts each series at zero, so that its first rise is one that a query can see.
fn zero(sums: &mut Readings, metric: Metric, labels: &[&str]) {
    for label in labels {
        sums.add_to(metric, label, 0.0);
    }
}

fn count_jobs(run: &Run, sums: &mut Readings) {
    zero(sums, Jobs, &["running", "succeeded", "failed", "cancelled"]);
    for metric in [JobsStarted, PlannedTasks, SkippedTasks] {
        sums.add(metric, 0.0);
    }
    for job in run.jobs.iter().filter(|job| job.id.is_some()) {
        let status = match job.status {
            Status::Unfinished => "running",
            Status::Succeeded => "succeeded",
            Status::Failed if job.replanned => "cancelled",
            Status::Failed => "failed",
        };
        let is_running = job.status == Status::Unfinished;
        sums.add(JobsStarted, 1.0);
        sums.add_to(Jobs, status, !is_running || !run.application.complete);
        sums.add_to(Stages, if is_running { "pending" } else { "skipped" }, job.skipped_stages);
        sums.add(PlannedTasks, job.skipped_tasks);
        sums.add(SkippedTasks, (!is_running).then_some(job.skipped_tasks));
    }
}

/// Spark drops events under load, so a stage without an end is active only while its job is.
pub(super) fn is_active(run: &Run, stage: &Stage) -> bool {
    let job = &run.jobs[stage.job];
    !run.application.complete && job.id.is_some() && [stage.status, job.status] == [Status::Unfinished; 2]
}

fn count_stages(run: &Run, stats: &PerStage<StageStats>, sums: &mut Readings) {
    zero(sums, Stages, &["active", "pending", "complete", "skipped", "failed"]);
    zero(sums, Tasks, &["succeeded", "failed", "killed"]);
    for (stage, stats) in run.stages.iter().zip(stats) {
        match stage.status {
            Status::Succeeded => sums.add_to(Stages, "complete", 1.0),
            Status::Failed => sums.add_to(Stages, "failed", !run.jobs[stage.job].replanned),
            Status::Unfinished => sums.add_to(Stages, "active", is_active(run, stage)),
        }
        sums.add(PlannedTasks, (stage.attempt == 0).then_some(stage.planned_tasks));
        for (status, count) in [("succeeded", stats.succeeded), ("failed", stats.failed), ("killed", stats.killed)] {
            sums.add_to(Tasks, status, count);
        }
        add_task_metrics(sums, &TaskMetrics { run: stats.run_time, ..stats.totals }, stats.measured);
    }
}

pub(super) fn add_task_metrics(sums: &mut Readings, metrics: &TaskMetrics, measured: Measured) {
    sums.add(CpuTime, measured.cpu.then(|| metrics.cpu.millis()));
    let amounts = [
        (RunTime, metrics.run.0),
        (GcTime, metrics.gc.0),
        (Input, metrics.input.0),
        (InputRecords, metrics.input_records),
        (Output, metrics.output.0),
        (OutputRecords, metrics.output_records),
        (ShuffleRead, metrics.shuffle_read.0),
        (ShuffleReadRecords, metrics.shuffle_read_records),
        (ShuffleWrite, metrics.shuffle_write.0),
        (ShuffleWriteRecords, metrics.shuffle_write_records),
        (MemorySpill, metrics.memory_spill.0),
        (DiskSpill, metrics.disk_spill.0),
    ];
    for (metric, amount) in amounts {
        sums.add(metric, measured.any.then_some(amount));
    }
}

#[derive(Clone, Default)]
struct ExecutorWork {
    started: u64,
    succeeded: u64,
    failed: u64,
    time: Millis,
    metrics: TaskMetrics,
}

fn count_by_executor(run: &Run, sums: &mut Readings) {
    let mut all: PerExecutor<_> = ti_vec![ExecutorWork::default(); run.executors.len()];
    for task in run.stages.iter().flat_map(|stage| &stage.tasks) {
        let work = &mut all[task.executor];
        work.started += 1;
        work.succeeded += u64::from(task.succeeded());
        work.failed += u64::from(task.failed());
        work.time += task.duration() * task.end.is_some().into();
        work.metrics += &task.metrics;
    }
    let runs_tasks = |(executor, _): &(&Executor, ExecutorWork)| executor.cores > 0;
    for (executor, work) in run.executors.iter().zip(all).filter(runs_tasks) {
        let amounts = [
            (ExecutorStartedTasks, work.started),
            (ExecutorCompletedTasks, work.succeeded),
            (ExecutorFailedTasks, work.failed),
            (ExecutorTaskTime, work.time.0),
            (ExecutorGcTime, work.metrics.gc.0),
            (ExecutorInput, work.metrics.input.0),
            (ExecutorShuffleRead, work.metrics.shuffle_read.0),
            (ExecutorShuffleWrite, work.metrics.shuffle_write.0),
        ];
        for (metric, amount) in amounts {
            sums.add_on(metric, executor, amount);
        }
    }
}

/// Spark logs no DStream batch, only the jobs that carry its time.
pub(super) struct DStreamBatch {
    pub time: Timestamp,
    pub jobs: Span,
    pub is_over: bool,
}

/// In order of time.
pub(super) fn dstream_batches(run: &Run) -> Vec<DStreamBatch> {
    let batches = run.jobs.iter().filter_map(|job| {
        let time = job.batch.as_ref().filter(|(stream, _)| stream.is_empty())?.1;
        Some(DStreamBatch { time: Timestamp(time), jobs: job.span, is_over: job.status != Status::Unfinished })
    });
    let join = |a: DStreamBatch, b: DStreamBatch| {
        if a.time == b.time {
            Ok(DStreamBatch { jobs: a.jobs.cover(b.jobs), is_over: a.is_over && b.is_over, ..a })
        } else {
            Err((a, b))
        }
    };
    batches.sorted_by_key(|batch| batch.time).coalesce(join).collect()
}

//! Executors, hosts, and the metrics of all tasks together.

use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::analysis::{Analysis, Intervals, Quantiles};
use crate::timeline::{ExecutorIndex, Measured, Peak, Stage, Task};
use crate::units::{Bytes, Millis, Text};

/// One executor that could run tasks.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Executor")]
pub struct ExecutorSummary {
    /// Spark's executor id.
    pub id: Text,
    /// The host that it ran on.
    pub host: Text,
    /// Its cores.
    pub cores: u32,
    /// When it arrived.
    pub start_ms: Millis,
    /// How long it lived.
    pub duration_ms: Millis,
    /// The task attempts that it ran.
    pub tasks: u64,
    /// Those that failed.
    pub failed_tasks: u64,
    /// The core time of its tasks.
    pub used_core_ms: Millis,
    /// That over its cores times its life.
    pub utilization: Option<f64>,
    /// The most heap that it was seen to use.
    pub peak_heap_bytes: Option<Bytes>,
    /// Why it went, in Spark's words.
    pub removed_reason: Option<Text>,
    /// Spark stopped using it after repeated failures.
    pub excluded: bool,
}

impl ExecutorSummary {
    pub(super) fn new(analysis: &Analysis, position: ExecutorIndex) -> Self {
        let errors = analysis.run.stages.iter().flat_map(|stage| &stage.errors);
        Self::with_failures(analysis, position, errors.filter(|error| error.executor == position).count())
    }

    fn with_failures(Analysis { run, accounts, .. }: &Analysis, position: ExecutorIndex, failed: usize) -> Self {
        let executor = &run.executors[position];
        Self {
            id: executor.id.clone(),
            host: executor.host.clone(),
            cores: executor.cores,
            start_ms: executor.life.start - run.application.span.start,
            duration_ms: executor.life.length(),
            tasks: accounts.tasks_by_executor[position],
            failed_tasks: failed as u64,
            used_core_ms: accounts.used_by_executor[position],
            utilization: accounts.used_by_executor[position].over(executor.life.length() * executor.cores.into()),
            peak_heap_bytes: executor.peaks.bytes(Peak::JVMHeapMemory),
            removed_reason: executor.removal.as_ref().map(|removal| removal.reason.clone()),
            excluded: executor.excluded,
        }
    }
}

pub(crate) fn executors(analysis: &Analysis) -> Vec<ExecutorSummary> {
    let failed = analysis.run.stages.iter().flat_map(|stage| &stage.errors).counts_by(|error| error.executor);
    let summary =
        |(position, _)| ExecutorSummary::with_failures(analysis, position, failed.get(&position).copied().unwrap_or(0));
    analysis.run.workers().map(summary).sorted_by_key(|executor| executor.start_ms).collect()
}

/// The executors of one host.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Host")]
pub struct HostSummary {
    /// The host's name.
    pub name: Text,
    /// How many it had over the run.
    pub executors: u64,
    /// When its first executor arrived.
    pub start_ms: Millis,
    /// From then to its last executor's end.
    pub duration_ms: Millis,
    /// How long it had any.
    #[serde(rename = "staffed_ms")]
    pub with_executors_ms: Millis,
    /// The task attempts that it ran.
    pub tasks: u64,
    /// The used share of its executors' core time.
    pub utilization: Option<f64>,
}

pub(super) fn hosts(Analysis { run, accounts, .. }: &Analysis) -> Vec<HostSummary> {
    let hosts = run.workers().into_group_map_by(|(_, executor)| &executor.host).into_iter().map(|(name, executors)| {
        let lives = || executors.iter().map(|(_, executor)| executor.life);
        let life = lives().reduce(crate::units::Span::cover).unwrap_or_default();
        let used: Millis = executors.iter().map(|&(position, _)| accounts.used_by_executor[position]).sum();
        HostSummary {
            name: name.clone(),
            executors: executors.len() as u64,
            start_ms: life.start - run.application.span.start,
            duration_ms: life.length(),
            with_executors_ms: Intervals::union(lives()).total(),
            tasks: executors.iter().map(|&(position, _)| accounts.tasks_by_executor[position]).sum(),
            utilization: used
                .over(executors.iter().map(|(_, executor)| executor.life.length() * executor.cores.into()).sum()),
        }
    });
    hosts.sorted_by_key(|host| (host.start_ms, host.name.clone())).collect()
}

/// One metric over every task attempt that has metrics.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskMetric {
    /// What it measures.
    pub name: String,
    /// That of the figures.
    pub unit: MetricUnit,
    /// The sum.
    pub sum: u64,
    /// The smallest value.
    pub min: u64,
    /// The largest value.
    pub max: u64,
    /// The mean.
    pub mean: f64,
}

/// What a task metric counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Unit")]
pub enum MetricUnit {
    /// Milliseconds.
    Ms,
    /// Nanoseconds.
    Ns,
    /// Bytes.
    Bytes,
    /// Records or blocks.
    Count,
}

macro_rules! metrics {
    ($stage:ident, $task:ident, $metrics:ident; $($name:literal $unit:ident $value:expr => $is_logged:ident,)*) => {
        const METRICS: &[(&str, MetricUnit)] = &[$(($name, MetricUnit::$unit)),*];

        fn logged(measured: Measured) -> [bool; METRICS.len()] {
            [$(measured.$is_logged),*]
        }

        fn values($stage: &Stage, $task: &Task) -> [u64; METRICS.len()] {
            let $metrics = &$task.metrics;
            [$($value),*]
        }
    };
}

metrics! {
    stage, task, metrics;
    "task duration" Ms task.duration().0 => any,
    "run time" Ms stage.run_time(metrics).0 => any,
    "CPU time" Ns metrics.cpu.0 => cpu,
    "GC time" Ms metrics.gc.0 => any,
    "deserialization" Ms metrics.deserialize.0 => any,
    "input" Bytes metrics.input.0 => any,
    "output" Bytes metrics.output.0 => any,
    "shuffle read" Bytes metrics.shuffle_read.0 => any,
    "shuffle records read" Count metrics.shuffle_read_records => any,
    "shuffle fetch wait" Ms metrics.fetch_wait.0 => any,
    "local shuffle blocks" Count metrics.local_blocks.into() => any,
    "remote shuffle blocks" Count metrics.remote_blocks.into() => any,
    "shuffle write" Bytes metrics.shuffle_write.0 => any,
    "shuffle records written" Count metrics.shuffle_write_records => any,
    "shuffle write time" Ns metrics.shuffle_write_time.0 => any,
    "memory spill" Bytes metrics.memory_spill.0 => any,
    "disk spill" Bytes metrics.disk_spill.0 => any,
    "peak execution memory" Bytes metrics.peak_memory.0 => peak_memory,
    "result size" Bytes metrics.result_size.0 => any,
}

#[derive(Clone, Copy)]
struct Aggregate {
    tasks: u64,
    sum: [u64; METRICS.len()],
    min: [u64; METRICS.len()],
    max: [u64; METRICS.len()],
}

impl Aggregate {
    const EMPTY: Self =
        Self { tasks: 0, sum: [0; METRICS.len()], min: [u64::MAX; METRICS.len()], max: [0; METRICS.len()] };

    fn add(&mut self, other: &Self) {
        self.tasks += other.tasks;
        for metric in 0..METRICS.len() {
            self.sum[metric] = self.sum[metric].saturating_add(other.sum[metric]);
            self.min[metric] = self.min[metric].min(other.min[metric]);
            self.max[metric] = self.max[metric].max(other.max[metric]);
        }
    }
}

pub(super) fn task_metrics(analysis: &Analysis) -> Vec<TaskMetric> {
    let of_stage = |stage: &Stage| {
        let mut all = Aggregate::EMPTY;
        let measured = stage.tasks.iter().filter(|task| task.measured.any).map(|task| values(stage, task));
        for values in measured {
            all.add(&Aggregate { tasks: 1, sum: values, min: values, max: values });
        }
        all
    };
    let all = analysis.run.stages.raw.par_iter().map(of_stage).reduce_with(|mut all, other| {
        all.add(&other);
        all
    });
    let (Some(all), measured) = (all.filter(|all| all.tasks > 0), analysis.measured()) else { return Vec::new() };
    let is_logged = logged(measured);
    let metric = |(at, &(name, unit)): (usize, &(&str, MetricUnit))| TaskMetric {
        name: name.to_owned(),
        unit,
        sum: all.sum[at],
        min: all.min[at],
        max: all.max[at],
        mean: all.sum[at] as f64 / all.tasks as f64,
    };
    METRICS.iter().enumerate().filter(|&(at, _)| is_logged[at]).map(metric).collect()
}

/// One metric over the successful tasks of a stage.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MetricSpread {
    /// What it measures.
    pub name: String,
    /// That of the figures.
    pub unit: MetricUnit,
    /// Its percentiles.
    pub tasks: Quantiles<u64>,
}

/// Without the metrics that are zero in every task.
pub(super) fn metric_spreads(stage: &Stage) -> Vec<MetricSpread> {
    let tasks = stage.successes().filter(|task| task.measured.any).map(|task| values(stage, task)).collect_vec();
    let spread = |(at, &(name, unit)): (usize, &(&str, MetricUnit))| {
        let tasks = Quantiles::of(tasks.iter().map(|values| values[at]).collect()).filter(|tasks| tasks.max > 0)?;
        Some(MetricSpread { name: name.to_owned(), unit, tasks })
    };
    METRICS.iter().enumerate().filter_map(spread).collect()
}

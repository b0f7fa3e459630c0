//! Statistics of each stage attempt.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::stats::lower_median;
use crate::timeline::operators::{self, Role};
use crate::timeline::{Locality, Measured, PerStage, Run, Stage, Task, TaskMetrics, par_map};
use crate::units::{Bytes, Millis, Timestamp};

/// Ordinary variation rarely makes a task this many times the median, or read this many times as much.
const OUTLIER_RATIO: u64 = 3;
const DATA_RATIO: f64 = 2.0;
const MERGED_DATA_RATIO: f64 = 1.5;
/// A smaller excess is a JVM warming up.
const MIN_OUTLIER_EXCESS: Millis = Millis(500);
/// Less data than this says nothing about a task's time.
const MIN_MEANINGFUL_BYTES: f64 = 16_384.0;
const MIN_MEANINGFUL_RECORDS: f64 = 100.0;
/// With fewer tasks, the quartiles are single tasks and say nothing of the spread.
const MIN_TASKS_FOR_SPREAD: u64 = 8;
/// Tukey's outer fence: this many interquartile ranges above the upper quartile.
const OUTER_FENCE: u64 = 3;
/// Sorts and spills make time grow faster than data. Data explains up to its ratio to this power, times the slack.
const DATA_EXPONENT: f64 = 1.5;
const DATA_SLACK: f64 = 1.5;
/// Beside nearly empty tasks, a greater slowdown than this only shows how short those are.
const MAX_SLOWDOWN_TO_EXPLAIN: f64 = 100.0;

/// A task that took far longer than its peers.
#[derive(Clone, Copy, Debug)]
pub struct Outlier {
    /// Its time beyond a usual task's, and the part of that which its extra data explains.
    pub excess: Millis,
    pub for_data: Millis,
    /// What it read or wrote against a usual task, in bytes or records, whichever is most.
    pub data_ratio: f64,
}

#[derive(Clone, Debug, Default)]
pub struct StageStats {
    pub succeeded: u64,
    /// As the History Server counts: with each task that had to be resubmitted.
    pub failed: u64,
    pub killed: u64,
    pub unfinished: u64,
    pub speculative: u64,
    /// Tasks that ran away from their data.
    pub non_local: u64,
    /// Over attempts of every outcome, as logged.
    pub totals: TaskMetrics,
    pub measured: Measured,
    /// `totals.run` as a clock measured it.
    pub run_time: Millis,
    /// Launch to finish, over all attempts; and over those that failed or were killed.
    pub task_time: Millis,
    pub lost_time: Millis,
    /// Over successful tasks.
    pub duration: Option<Quantiles<Millis>>,
    pub read: Option<Quantiles<Bytes>>,
    pub median_records: u64,
    pub median_written: Bytes,
    pub peak_task_memory: Bytes,
    /// Adaptive execution merged its partitions into tasks of about one size.
    pub is_merged: bool,
    pub last_finish: Option<Timestamp>,
    pub last_launch: Option<Timestamp>,
    /// The operators that it ran: positions in the plan of its query.
    pub operators: Vec<usize>,
    /// Its tasks hand their rows to Python workers.
    pub runs_python: bool,
}

/// As the History Server takes them: values that occurred, without interpolation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Quantiles<T> {
    /// The smallest value.
    pub min: T,
    /// The 25th percentile.
    pub p25: T,
    /// The 50th percentile.
    pub median: T,
    /// The 75th percentile.
    pub p75: T,
    /// The 95th percentile.
    pub p95: T,
    /// The largest value.
    pub max: T,
}

impl<T: Copy + Ord> Quantiles<T> {
    #[doc(hidden)]
    pub fn of(mut values: Vec<T>) -> Option<Self> {
        values.sort_unstable();
        let at = |percent: usize| values[values.len() * percent / 100];
        Some(Self { max: *values.last()?, min: at(0), p25: at(25), median: at(50), p75: at(75), p95: at(95) })
    }
}

pub(super) fn measure(run: &Run) -> PerStage<StageStats> {
    let mut all = par_map(&run.stages, |_, stage| StageStats::new(stage));
    for (position, query) in run.queries.iter_enumerated() {
        for (in_plan, operator) in query.plan.iter().enumerate() {
            // A cached plan reappears in later queries, with the stages that first ran it.
            let own = operator.stages.iter().filter(|&&stage| run.jobs[run.stages[stage].job].query == Some(position));
            for &stage in own {
                all[stage].operators.push(in_plan);
                all[stage].runs_python |= operator.role == Role::Python;
            }
        }
    }
    all
}

impl StageStats {
    pub fn new(stage: &Stage) -> Self {
        let mut stats = Self { failed: stage.resubmitted.into(), is_merged: stage.is_coalesced(), ..Self::default() };
        stats.runs_python = stage.rdd_names.iter().chain(&stage.operations).any(|name| operators::runs_python(name));
        let (mut durations, mut reads) = (Vec::with_capacity(stage.tasks.len()), Vec::with_capacity(stage.tasks.len()));
        let (mut records, mut writes) = (Vec::with_capacity(stage.tasks.len()), Vec::with_capacity(stage.tasks.len()));
        for task in &stage.tasks {
            stats.totals += &task.metrics;
            stats.task_time += task.duration();
            stats.peak_task_memory = stats.peak_task_memory.max(task.metrics.peak_memory);
            stats.last_finish = stats.last_finish.max(Some(task.span.end));
            stats.last_launch = stats.last_launch.max(Some(task.span.start));
            stats.measured = stats.measured.or(task.measured);
            stats.speculative += u64::from(task.speculative);
            stats.non_local += u64::from(matches!(task.locality, Locality::RackLocal | Locality::Any));
            if task.succeeded() {
                durations.push(task.duration());
                writes.push(task.metrics.written());
                records.push(task.metrics.records_read());
                if task.measured.any {
                    reads.push(task.metrics.read());
                }
            } else if task.end.is_none() {
                stats.unfinished += 1;
            } else {
                if task.killed() {
                    stats.killed += 1;
                } else {
                    stats.failed += 1;
                }
                stats.lost_time += task.duration();
            }
        }
        stats.succeeded = durations.len() as u64;
        stats.median_written = lower_median(writes).unwrap_or_default();
        stats.median_records = lower_median(records).unwrap_or_default();
        stats.run_time = stage.run_time(&stats.totals);
        (stats.duration, stats.read) = (Quantiles::of(durations), Quantiles::of(reads));
        stats
    }

    /// A usual task's time. Of two tasks it is the faster one's, where the median would be the slower.
    pub fn usual_duration(&self) -> Option<Millis> {
        self.duration.map(|duration| if self.succeeded <= 2 { duration.min } else { duration.median })
    }

    fn usual_read(&self) -> Bytes {
        self.read.map_or(Bytes::ZERO, |read| if self.succeeded <= 2 { read.min } else { read.median })
    }

    /// The time beyond which a task stands out. Where task times vary widely anyway, it moves out with them.
    fn outlier_threshold(&self) -> Option<Millis> {
        let (usual, duration) = (self.usual_duration()?, self.duration?);
        let spread = if self.succeeded >= MIN_TASKS_FOR_SPREAD {
            duration.p75 + (duration.p75 - duration.p25) * OUTER_FENCE
        } else {
            Millis::ZERO
        };
        // Merged tasks are of one size, so a larger one stands out sooner.
        let has_hot_partition =
            self.is_merged && self.read.is_some_and(|read| read.max > self.usual_read().scaled(DATA_RATIO));
        let by_ratio = if has_hot_partition { usual.scaled(DATA_RATIO) } else { usual * OUTLIER_RATIO };
        Some(by_ratio.max(spread).max(usual + MIN_OUTLIER_EXCESS))
    }

    pub fn has_outliers(&self) -> bool {
        self.duration.map(|duration| duration.max) > self.outlier_threshold()
    }

    /// How far a successful task stands out from its stage, if it does.
    pub fn outlier(&self, task: &Task) -> Option<Outlier> {
        if !task.succeeded() || task.duration() <= self.outlier_threshold()? {
            return None;
        }
        let usual = self.usual_duration()?;
        let by_bytes = task.metrics.read().as_f64() / self.usual_read().as_f64().max(MIN_MEANINGFUL_BYTES);
        let by_records = task.metrics.records_read() as f64 / (self.median_records as f64).max(MIN_MEANINGFUL_RECORDS);
        let by_writes = task.metrics.written().as_f64() / self.median_written.as_f64().max(MIN_MEANINGFUL_BYTES);
        let (data_ratio, excess) = (by_bytes.max(by_records).max(by_writes), task.duration() - usual);
        let slowdown = task.duration().share_of(usual).min(MAX_SLOWDOWN_TO_EXPLAIN);
        let in_proportion = data_ratio >= DATA_RATIO && data_ratio.powf(DATA_EXPONENT) * DATA_SLACK >= slowdown;
        // Among merged tasks of one size, a larger one is a single partition that holds as much as many others.
        let explained = in_proportion || self.is_merged && data_ratio >= MERGED_DATA_RATIO;
        Some(Outlier { excess, data_ratio, for_data: if explained { excess } else { Millis::ZERO } })
    }

    /// The slowest successful task against the median one.
    pub fn task_skew(&self) -> Option<f64> {
        self.duration.and_then(|duration| duration.max.over(duration.median))
    }

    /// The most that a task read against the median.
    pub fn data_skew(&self) -> Option<f64> {
        self.read.and_then(|read| read.max.over(read.median))
    }

    /// A part of the tasks' run time as a share of it.
    pub fn share(&self, part: Millis) -> Option<f64> {
        part.over(self.run_time).map(|share| share.min(1.0))
    }
}

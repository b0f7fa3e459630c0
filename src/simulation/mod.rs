//! Predicts a run on other clusters, by replaying its work on them.

mod allocator;
mod cache;
mod change;
mod cluster;
mod driver;
mod executors;
mod history;
mod locality;
mod past_run;
mod queue;
mod races;
mod repartition;
mod rescale;
mod running;
mod scenario;
mod scheduler;
mod stage_order;
mod uncertainty;
mod warm_up;
mod workload;

use std::sync::Arc;

use cache::Storage;
pub use change::{Change, TaskChange};
use cluster::ClusterModel;
pub use cluster::{AllocationOverrides, Limit, MAX_EXECUTORS, Size};
use driver::DriverModel;
use history::History;
pub use history::LeftOut;
pub use past_run::PastRun;
use rescale::Target;
pub use scenario::{Scenario, WhatIf};
use scheduler::{Replay, replay, replay_stages};
pub use uncertainty::Doubt;
use workload::Workload;

use crate::analysis::{Analysis, TaskSource};
use crate::spark::settings;
use crate::timeline::PerStage;
use crate::units::{Bytes, Millis};

/// The part of a replay's error that the order of tasks can explain.
const PACKING_ERROR: f64 = 0.03;

/// If Spark's allocation rules replay this much worse than the recorded arrivals, the platform had other rules.
const MAX_ALLOCATION_ERROR: f64 = 0.08;
/// How fast the packing error fades: one doubling or halving of the cores leaves 2% of it.
const PACKING_FADE_PER_DOUBLING: f64 = 4.0;
/// At most the baseline over this counts as fixed, so that a short time in jobs does not take all of the error.
const FIXED_TIME_DIVISOR: u64 = 2;
/// Capacity was the limit if a cap this many times the peak cuts the wall time to this share, which is beyond noise.
const ROOMY_CAP_FACTOR: u32 = 2;
const CLEAR_GAIN: f64 = 0.95;

/// A run's workload and cluster, ready to be replayed.
pub struct Simulator<'a> {
    pub analysis: &'a Analysis<'a>,
    workload: Workload,
    /// Other readings of the driver, and other outcomes of the races between its threads.
    other_drivers: Vec<Arc<DriverModel>>,
    other_orders: Vec<Arc<DriverModel>>,
    /// Other orders among the stages of a job.
    other_shapes: Vec<Arc<workload::Shape>>,
    cluster_model: ClusterModel,
    /// The replay that estimates are calibrated on: the recorded size, run as any other size is.
    baseline: Replay,
    model_error: f64,
    critical_path: Millis,
    /// Each stage's task time in the replay of the recorded cluster.
    baseline_stages: PerStage<Millis>,
    storage: Storage,
    history: History,
}

/// A prediction for one cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub wall: Millis,
    /// Core time that tasks use, and that executors are allocated for.
    pub used: Millis,
    pub allocated: Millis,
    /// The sum of the executors' lifetimes.
    pub executor_time: Millis,
}

impl<'a> Simulator<'a> {
    /// `None` if the log has no task or no executor, and so nothing to replay.
    pub fn new(analysis: &'a Analysis<'a>) -> Option<Self> {
        let run = analysis.run;
        if analysis.accounts.used == Millis::ZERO || analysis.accounts.peak_executors == 0 {
            return None;
        }
        let (workload, mut cluster_model) = (Workload::derive(analysis), ClusterModel::new(analysis));
        let recorded = Size { executors: analysis.accounts.peak_executors, cores: None };
        let (((raw, baseline_stages), by_rules), unlimited) = rayon::join(
            || {
                let by_rules = cluster_model
                    .recorded_allocation()
                    .map(|_| replay(&workload, &cluster_model.cluster(recorded, AllocationOverrides::default())));
                (replay_stages(&workload, &cluster_model.scheduled(recorded)), by_rules)
            },
            || replay(&workload, &cluster_model.unlimited()),
        );
        // Some platforms hand out executors by rules of their own. Then the recorded arrivals are the better guide.
        let error = |replay: Replay| (replay.wall.share_of(analysis.wall()) - 1.0).abs();
        let by_rules = by_rules.filter(|&by_rules| error(by_rules) <= error(raw) + MAX_ALLOCATION_ERROR);
        if by_rules.is_none() {
            cluster_model.keep_recorded_arrivals();
        }
        Some(Self {
            analysis,
            other_drivers: analysis.other_drivers.iter().map(|graph| DriverModel::new(graph.clone(), run)).collect(),
            other_orders: races::other_orders(&analysis.driver, run.stages.iter().map(|stage| stage.tasks.len()).sum())
                .into_iter()
                .map(|graph| DriverModel::new(graph, run))
                .collect(),
            other_shapes: stage_order::other_shapes(&workload.shape, run),
            baseline: by_rules.unwrap_or(raw),
            model_error: raw.wall.share_of(analysis.wall()) - 1.0,
            critical_path: unlimited.wall.min(analysis.wall()),
            baseline_stages,
            storage: Storage::of(analysis),
            history: History::default(),
            workload,
            cluster_model,
        })
    }

    /// How far off the replay of the recorded cluster is, as a share of the wall time, before any calibration.
    pub fn model_error(&self) -> f64 {
        self.model_error
    }

    /// The wall time with unlimited executors and the recorded partitions.
    pub fn critical_path(&self) -> Millis {
        self.critical_path
    }

    pub fn recorded_size(&self) -> Size {
        Size { executors: self.analysis.accounts.peak_executors, cores: None }
    }

    /// How many stages have a task count that follows the cluster's size.
    pub fn elastic_stages(&self) -> usize {
        let follows = |stage: &&workload::StageWork| {
            let count = |growth| stage.partitioning.map(|rule| rule.tasks(stage.first_attempts, growth, 1.0));
            count(0.1) != count(10.0)
        };
        self.workload.stages.iter().filter(follows).count()
    }

    /// Whether the estimates take `spark.default.parallelism` to stay at the cluster's cores.
    pub fn follows_parallelism(&self) -> bool {
        self.analysis.partitioning.iter().flatten().any(|rule| rule.source == TaskSource::Parallelism)
    }

    /// How many past runs it has learned from, and how much runs of one size differ if they show it.
    pub fn past_runs(&self) -> (usize, Option<f64>) {
        (self.history.len(), self.history.run_to_run())
    }

    /// The storage memory, over all executors, that holds the cached data.
    pub fn storage_needed(&self) -> Bytes {
        self.storage.needed_for(self.analysis.caches.peak().unwrap_or_default())
    }

    /// The heap that gives each recorded executor its share of that.
    pub fn heap_for_cache(&self) -> Bytes {
        let (memory, recorded) = (self.analysis.memory, self.storage_memory(self.recorded_target()));
        memory.heap_for_pool(memory.execution_pool(memory.heap).scaled(self.storage_needed().share_of(recorded)))
    }

    pub fn limit(&self) -> Limit {
        let (run, peak) = (self.analysis.run, self.analysis.accounts.peak_executors);
        let cap = u32::try_from(run.conf().get(&settings::MAX_EXECUTORS)).unwrap_or(u32::MAX);
        if !run.has_dynamic_allocation() {
            return Limit::Fixed;
        } else if peak >= cap {
            return Limit::MaxExecutors;
        }
        let roomy = Size { executors: cap.min(peak.saturating_mul(ROOMY_CAP_FACTOR)), cores: None };
        let wanted = replay(&self.workload, &self.cluster_model.cluster(roomy, AllocationOverrides::default()));
        // Short bursts can end before the executors that they called for arrive, so only a sustained shortage counts.
        let would_gain =
            wanted.wall < self.baseline.wall.scaled(CLEAR_GAIN) && wanted.peak_allocated.is_none_or(|most| most > peak);
        if would_gain { Limit::Capacity } else { Limit::Demand }
    }

    /// Corrects a replay on `growth` times the cores by what the baseline got wrong, which is taken to lie in the
    /// time that jobs ran. An error from how tasks fell into slots belongs to that size, and fades at others.
    fn calibrated(&self, raw: Replay, growth: f64) -> Estimate {
        let (accounts, wall, baseline) = (&self.analysis.accounts, self.analysis.wall(), self.baseline);
        let fixed = accounts.driver_time.min(raw.wall).min(baseline.wall.per(FIXED_TIME_DIVISOR));
        let full = (wall - fixed).over(baseline.wall - fixed).unwrap_or(1.0);
        let fading = if self.cluster_model.recorded_allocation().is_some() {
            0.0
        } else {
            1.0 - (-PACKING_FADE_PER_DOUBLING * growth.log2().abs()).exp()
        };
        let factor = full - (full - 1.0).clamp(-PACKING_ERROR, PACKING_ERROR) * fading;
        let estimate = fixed + (raw.wall - fixed).scaled(factor);
        let allocated =
            raw.allocated.scaled(accounts.available.over(baseline.allocated).unwrap_or(1.0) * factor / full);
        Estimate {
            wall: estimate,
            used: accounts.used.scaled(raw.used.over(baseline.used).unwrap_or(1.0)).min(allocated),
            allocated,
            executor_time: raw.executor_time.scaled(allocated.share_of(raw.allocated)),
        }
    }
}

impl Simulator<'_> {
    fn is_recorded_shape(&self, cores: u32) -> bool {
        self.analysis.run.workers().all(|(_, executor)| executor.cores == cores)
    }

    fn target(&self, size: Size, data: f64, heap: Bytes) -> Target {
        let cores = size.cores.or(self.analysis.accounts.cores_per_executor).unwrap_or(1);
        Target { executors: size.executors, cores, growth: self.growth(size), data, heap, task_counts_follow: true }
    }

    fn recorded_target(&self) -> Target {
        self.target(self.recorded_size(), 1.0, self.analysis.memory.heap)
    }

    /// A size's cores against the recorded peak.
    fn growth(&self, size: Size) -> f64 {
        let accounts = &self.analysis.accounts;
        match size.cores {
            Some(cores) => f64::from(size.executors) * f64::from(cores) / accounts.peak_cores as f64,
            None => f64::from(size.executors) / f64::from(accounts.peak_executors),
        }
    }
}

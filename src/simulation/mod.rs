//! Predicts a run on other clusters, by replaying its work on them.

mod allocator;
mod change;
mod cluster;
mod driver;
mod elasticity;
mod executors;
mod queue;
mod races;
mod running;
mod scheduler;
mod sizing;
mod uncertainty;
mod workload;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub use change::{Change, TaskChange};
pub use cluster::{AllocationOverrides, Limit, MAX_EXECUTORS, Size};
use cluster::{ClusterModel, SimulatedCluster};
use driver::DriverModel;
use scheduler::{Replay, replay};
pub use sizing::{SAME_TIME_FACTOR, size_conf};
use workload::Workload;

use crate::analysis::Analysis;
use crate::units::Millis;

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
    analysis: &'a Analysis<'a>,
    workload: Workload,
    /// Other readings of the driver, and other outcomes of the races between its threads.
    other_drivers: Vec<Arc<DriverModel>>,
    other_orders: Vec<Arc<DriverModel>>,
    cluster_model: ClusterModel,
    /// The replay that estimates are calibrated on: the recorded size, run as any other size is.
    baseline: Replay,
    model_error: f64,
    critical_path: Millis,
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

/// The run with some changes, on clusters of any size. Each size is replayed once.
pub struct Scenario<'a> {
    simulator: &'a Simulator<'a>,
    workload: Workload,
    overrides: AllocationOverrides,
    is_changed: bool,
    is_warm: bool,
    replays: Mutex<BTreeMap<Size, Arc<OnceLock<Arc<Replays>>>>>,
}

/// The replays of one size: one for each outcome of the driver's races.
struct Replays {
    outcomes: Vec<Replay>,
    /// Some stage's task count differs from the recorded one.
    is_rescaled: bool,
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
        let ((raw, by_rules), unlimited) = rayon::join(
            || {
                let by_rules = cluster_model
                    .recorded_allocation()
                    .map(|_| replay(&workload, &cluster_model.cluster(recorded, AllocationOverrides::default())));
                (replay(&workload, &cluster_model.scheduled(recorded)), by_rules)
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
            baseline: by_rules.unwrap_or(raw),
            model_error: raw.wall.share_of(analysis.wall()) - 1.0,
            critical_path: unlimited.wall.min(analysis.wall()),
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
        self.workload.stages.iter().filter(|stage| stage.elasticity.is_some()).count()
    }

    pub fn limit(&self) -> Limit {
        let (run, peak) = (self.analysis.run, self.analysis.accounts.peak_executors);
        let cap = run.settings.number("spark.dynamicAllocation.maxExecutors").unwrap_or(u32::MAX);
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

    /// The run with these changes; with none, the run as it was.
    pub fn scenario(&self, changes: &[Change], overrides: AllocationOverrides) -> Scenario<'_> {
        let is_changed = !changes.is_empty() || overrides != AllocationOverrides::default();
        let known = (!is_changed).then(|| {
            (
                self.recorded_size(),
                Arc::new(OnceLock::from(Arc::new(Replays { outcomes: vec![self.baseline], is_rescaled: false }))),
            )
        });
        Scenario {
            simulator: self,
            workload: self.workload.changed(changes, self.analysis),
            overrides,
            is_changed,
            is_warm: changes.contains(&Change::NoColdStart),
            replays: Mutex::new(known.into_iter().collect()),
        }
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

impl Scenario<'_> {
    fn replays(&self, size: Size) -> Arc<Replays> {
        let simulator = self.simulator;
        let size = Size { cores: size.cores.filter(|&cores| !simulator.is_recorded_shape(cores)), ..size };
        let cell = Arc::clone(self.replays.lock().unwrap_or_else(PoisonError::into_inner).entry(size).or_default());
        let replays = cell.get_or_init(|| {
            let (rescaled, cluster) =
                (self.workload.rescaled(simulator.growth(size), simulator.analysis), self.cluster(size));
            let workload = rescaled.as_ref().unwrap_or(&self.workload);
            // A change is priced against the recorded run, so it keeps the recorded order.
            let orders = if self.is_changed || simulator.other_orders.is_empty() {
                std::slice::from_ref(&workload.driver)
            } else {
                &simulator.other_orders
            };
            let outcomes = orders.iter().map(|driver| replay(&workload.driven_by(driver), &cluster)).collect();
            Arc::new(Replays { outcomes, is_rescaled: rescaled.is_some() })
        });
        Arc::clone(replays)
    }

    pub fn estimate(&self, size: Size) -> Estimate {
        let (simulator, replays) = (self.simulator, self.replays(size));
        let mut estimate = simulator.calibrated(Replay::mean(&replays.outcomes), simulator.growth(size));
        let cores = simulator.growth(size) * simulator.analysis.accounts.peak_cores as f64;
        let least = if self.is_changed || replays.is_rescaled { Millis::ZERO } else { simulator.critical_path };
        estimate.wall = estimate.wall.max(least).max(estimate.used.scaled(1.0 / cores));
        estimate
    }

    /// Whether executors come and go by dynamic allocation.
    pub fn is_dynamic(&self) -> bool {
        self.simulator.analysis.run.has_dynamic_allocation() || self.overrides != AllocationOverrides::default()
    }

    fn cluster(&self, size: Size) -> SimulatedCluster {
        let cluster = self.simulator.cluster_model.cluster(size, self.overrides);
        if self.is_warm { cluster.warmed() } else { cluster }
    }
}

impl Simulator<'_> {
    fn is_recorded_shape(&self, cores: u32) -> bool {
        self.analysis.run.workers().all(|(_, executor)| executor.cores == cores)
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

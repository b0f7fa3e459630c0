//! The run with some changes, on clusters of any size.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::cluster::SimulatedCluster;
use super::history::Correction;
use super::rescale::{Shifts, Target};
use super::scheduler::{Replay, replay};
use super::workload::Workload;
use super::{AllocationOverrides, Change, Estimate, Simulator, Size};
use crate::analysis::Memory;
use crate::spark::SettingChange;
use crate::units::{Bytes, Millis};

/// What to change besides the cluster's size. The default is the run as it was.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WhatIf {
    pub changes: Vec<Change>,
    /// The replay follows these in each stage's task count. What they do to a plan must be among `changes`.
    pub settings: Vec<SettingChange>,
    pub allocation: AllocationOverrides,
    pub heap: Option<Bytes>,
    /// The input against the recorded one.
    pub data: Option<f64>,
}

/// Each size is replayed once.
pub struct Scenario<'a> {
    pub simulator: &'a Simulator<'a>,
    pub(super) workload: Workload,
    pub(super) is_changed: bool,
    allocation: AllocationOverrides,
    memory: Memory,
    pub data: f64,
    is_warm: bool,
    replays: Mutex<BTreeMap<Size, Arc<OnceLock<Arc<Replays>>>>>,
}

/// The replays of one size.
#[derive(Default)]
pub(super) struct Replays {
    /// One for each outcome of the driver's races.
    pub outcomes: Vec<Replay>,
    /// With each job's stages in other orders.
    pub reordered: Vec<Replay>,
    pub shifts: Shifts,
    pub learned: Option<Correction>,
}

impl Replays {
    /// A JVM often draws the same hash codes again, so the recorded order of stages counts twice as much as all others.
    fn expected(&self) -> Replay {
        let as_recorded = Replay::mean(&self.outcomes);
        if self.reordered.is_empty() {
            as_recorded
        } else {
            Replay::mean(&[as_recorded, as_recorded, Replay::mean(&self.reordered)])
        }
    }
}

impl Simulator<'_> {
    pub fn scenario(&self, what_if: &WhatIf) -> Scenario<'_> {
        let (run, is_changed) = (self.analysis.run, *what_if != WhatIf::default());
        let mut workload = self.workload.changed(&what_if.changes, self.analysis);
        if !what_if.settings.is_empty() {
            for (work, stage) in workload.stages.iter_mut().zip(&run.stages) {
                let conf = run.conf_for(stage).with(&what_if.settings);
                work.partitioning = work.partitioning.map(|rule| rule.under(&conf, run.is_adaptive(stage, &conf)));
            }
        }
        let known = (!is_changed && self.history.len() == 0).then(|| {
            let replays = Replays { outcomes: vec![self.baseline], ..Replays::default() };
            (self.recorded_size(), Arc::new(OnceLock::from(Arc::new(replays))))
        });
        Scenario {
            simulator: self,
            workload,
            is_changed,
            allocation: what_if.allocation,
            memory: self
                .analysis
                .memory
                .with_heap(what_if.heap.unwrap_or(self.analysis.memory.heap), &run.conf().with(&what_if.settings)),
            data: what_if.data.unwrap_or(1.0),
            is_warm: what_if.changes.contains(&Change::NoColdStart),
            replays: Mutex::new(known.into_iter().collect()),
        }
    }
}

impl Scenario<'_> {
    pub(super) fn target(&self, size: Size) -> Target {
        self.simulator.target(size, self.data, self.memory.heap)
    }

    pub(super) fn replays(&self, size: Size) -> Arc<Replays> {
        let simulator = self.simulator;
        let size = Size { cores: size.cores.filter(|&cores| !simulator.is_recorded_shape(cores)), ..size };
        let cell = Arc::clone(self.replays.lock().unwrap_or_else(PoisonError::into_inner).entry(size).or_default());
        let replays = cell.get_or_init(|| {
            let (learned, cluster) = (simulator.correction(self.target(size)), self.cluster(size));
            let (workload, shifts) = simulator.rescaled(&self.workload, self.target(size), learned.as_ref());
            // A change is priced against the recorded run, so it keeps the recorded order.
            let orders = if self.is_changed || simulator.other_orders.is_empty() {
                std::slice::from_ref(&workload.driver)
            } else {
                &simulator.other_orders
            };
            let outcomes = orders.iter().map(|driver| replay(&workload.driven_by(driver), &cluster)).collect();
            let shapes = simulator.other_shapes.iter().filter(|_| !self.is_changed);
            let reordered = shapes.map(|shape| Workload { shape: Arc::clone(shape), ..workload.clone() });
            let reordered = reordered.map(|workload| replay(&workload, &cluster)).collect();
            Arc::new(Replays { outcomes, reordered, shifts, learned })
        });
        Arc::clone(replays)
    }

    pub fn estimate(&self, size: Size) -> Estimate {
        let (simulator, replays, growth) = (self.simulator, self.replays(size), self.simulator.growth(size));
        let mut estimate = self.calibrated(replays.expected(), &replays, size);
        let cores = growth * simulator.analysis.accounts.peak_cores as f64;
        estimate.wall = estimate.wall.max(self.least(&replays)).max(estimate.used.scaled(1.0 / cores));
        estimate
    }

    pub(super) fn calibrated(&self, raw: Replay, replays: &Replays, size: Size) -> Estimate {
        let estimate = self.simulator.calibrated(raw, self.simulator.growth(size));
        let factor = replays.learned.as_ref().map_or(1.0, Correction::wall);
        Estimate {
            wall: estimate.wall.scaled(factor),
            used: estimate.used.scaled(factor.min(1.0)),
            allocated: estimate.allocated.scaled(factor),
            executor_time: estimate.executor_time.scaled(factor),
        }
    }

    /// The recorded tasks cannot end sooner than their critical path.
    pub(super) fn least(&self, replays: &Replays) -> Millis {
        let Shifts { is_recounted, contention, recomputing, .. } = replays.shifts;
        let has_other_tasks = self.is_changed || is_recounted || contention + recomputing.0 > Millis::ZERO;
        if has_other_tasks || replays.learned.is_some() { Millis::ZERO } else { self.simulator.critical_path }
    }

    /// How this size moves the work.
    pub fn shifts(&self, size: Size) -> Shifts {
        self.replays(size).shifts.clone()
    }

    /// The storage memory that this size has, and that the cached data would need.
    pub fn storage(&self, size: Size) -> (Bytes, Bytes) {
        (self.simulator.storage_memory(self.target(size)), self.simulator.storage_needed().scaled(self.data))
    }

    /// The memory of each executor.
    pub fn memory(&self) -> Memory {
        self.memory
    }

    /// Whether executors come and go by dynamic allocation.
    pub fn is_dynamic(&self) -> bool {
        self.simulator.analysis.run.has_dynamic_allocation() || self.allocation != AllocationOverrides::default()
    }

    pub(super) fn cluster(&self, size: Size) -> SimulatedCluster {
        let cluster = self.simulator.cluster_model.cluster(size, self.allocation);
        if self.is_warm { cluster.warmed() } else { cluster }
    }
}

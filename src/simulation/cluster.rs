//! The executors that a replay runs on: the recorded ones scaled, or those that dynamic allocation would ask for.

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::analysis::Analysis;
use crate::spark::settings::{
    ALLOCATION_RATIO, BACKLOG_TIMEOUT, IDLE_TIMEOUT, MIN_EXECUTORS, SHUFFLE_SERVICE, SUSTAINED_BACKLOG_TIMEOUT,
};
use crate::stats::lower_median;
use crate::timeline::{Executor, Removal, Run, StageIndex};
use crate::units::{Millis, ProfileId};

/// The most executors that can be simulated.
pub const MAX_EXECUTORS: u32 = 1_000_000;

const MAX_SEPARATE_EXECUTORS: u32 = 2000;

/// A cluster to simulate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Size {
    /// At the peak; under dynamic allocation, the cap.
    pub executors: u32,
    /// `None` keeps each executor's recorded cores.
    pub cores: Option<u32>,
}

/// Settings of dynamic allocation to use instead of the log's. Setting any of them turns it on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AllocationOverrides {
    /// As `spark.dynamicAllocation.minExecutors`.
    pub min_executors: Option<u32>,
    /// As `spark.dynamicAllocation.initialExecutors`.
    pub initial_executors: Option<u32>,
    /// As `spark.dynamicAllocation.executorIdleTimeout`.
    pub idle_timeout: Option<Millis>,
    /// An idle executor goes even if it holds shuffle files.
    #[serde(default)]
    pub releases_shuffle: bool,
}

/// What kept the run from having more executors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// Dynamic allocation was off.
    Fixed,
    /// Its tasks called for no more.
    Demand,
    /// It reached `spark.dynamicAllocation.maxExecutors`.
    MaxExecutors,
    /// It asked for more than the cluster gave, so more executors means more nodes.
    Capacity,
}

/// Identical executors with one life, in milliseconds from the application's start.
#[derive(Clone, Copy, Debug)]
pub(super) struct ExecutorGroup {
    pub copies: u32,
    pub cores: u32,
    pub profile: ProfileId,
    pub arrives: Millis,
    pub leaves: Option<Millis>,
    /// It left only after the last task was launched, so it stays for as long as a replay has tasks to launch.
    pub stays_for_tasks: bool,
}

#[derive(Clone, Debug)]
pub(super) struct SimulatedCluster {
    pub groups: Vec<ExecutorGroup>,
    pub allocation: Option<Allocation>,
}

/// Spark's rules for dynamic allocation, and how quickly the cluster manager answered.
#[derive(Clone, Debug)]
pub(super) struct Allocation {
    pub min: u32,
    pub initial: u32,
    pub max: u32,
    pub cores: u32,
    pub ratio: f64,
    pub backlog_timeout: Millis,
    pub sustained_timeout: Millis,
    pub idle_timeout: Millis,
    /// Whether an idle executor is kept for its shuffle files, or for its cached blocks.
    pub keeps_shuffle: bool,
    pub keeps_cache: bool,
    /// From request to arrival, by how many executors there already were; the last holds for any more.
    pub start_delays: Vec<Millis>,
}

/// The recorded executors as lanes: lane `n` of a kind is alive whenever more than `n` of that kind are.
pub(super) struct ClusterModel {
    lanes: Vec<Vec<ExecutorGroup>>,
    peak: u32,
    recorded_allocation: Option<Allocation>,
    allocation: Allocation,
}

impl ClusterModel {
    pub(super) fn new(analysis: &Analysis) -> Self {
        let run = analysis.run;
        let (whole, last_launch) =
            (run.application.span, analysis.stages.iter().filter_map(|stats| stats.last_launch).max());
        let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (_, executor) in run.workers() {
            let changes = kinds.entry((executor.profile, executor.cores)).or_default();
            changes.push((executor.life.start, Some(executor)));
            if executor.life.end < whole.end {
                changes.push((executor.life.end.max(executor.life.start + Millis(1)), None));
            }
        }
        let (mut lanes, mut delays) = (Vec::new(), Vec::<Vec<Millis>>::new());
        for ((profile, cores), mut changes) in kinds {
            changes.sort_by_key(|&(time, arrival)| (time, arrival.is_some()));
            let (first, mut alive) = (lanes.len(), 0);
            for (time, arrival) in changes {
                if let Some(executor) = arrival {
                    lanes.resize(lanes.len().max(first + alive + 1), Vec::new());
                    delays.resize(delays.len().max(alive + 1), Vec::new());
                    lanes[first + alive].push(ExecutorGroup {
                        copies: 1,
                        cores,
                        profile,
                        arrives: time - whole.start,
                        leaves: None,
                        stays_for_tasks: false,
                    });
                    delays[alive].extend(executor.requested.map(|requested| time - requested));
                    alive += 1;
                } else if let Some(group) = lanes[first + alive - 1].last_mut() {
                    (group.leaves, group.stays_for_tasks) =
                        (Some(time - whole.start), last_launch.is_none_or(|launch| time >= launch));
                    alive -= 1;
                }
            }
        }
        let allocation = Allocation::recorded(analysis, delays);
        let has_one_profile = run.workers().map(|(_, executor)| executor.profile).all_equal();
        let recorded_allocation = (run.has_dynamic_allocation() && has_one_profile).then(|| allocation.clone());
        Self { lanes, peak: analysis.accounts.peak_executors, recorded_allocation, allocation }
    }

    /// Executors come and go as they did, in proportion.
    pub(super) fn scheduled(&self, size: Size) -> SimulatedCluster {
        let up_to = |lane: usize| (lane as u64 * u64::from(size.executors)).div_ceil(self.peak.max(1).into()) as u32;
        let (mut groups, mut last_profile) = (Vec::new(), None);
        for (position, lane) in self.lanes.iter().enumerate() {
            let opens_profile = last_profile.replace(lane[0].profile) != Some(lane[0].profile);
            let copies = (up_to(position + 1) - up_to(position)).max(opens_profile.into());
            // Executors warm up and hold blocks one by one, so they are pooled only where there are very many.
            let (lanes, copies) =
                if size.executors <= MAX_SEPARATE_EXECUTORS { (copies, 1) } else { (copies.min(1), copies) };
            for _ in 0..lanes {
                let resized = |group: &ExecutorGroup| ExecutorGroup {
                    copies,
                    cores: size.cores.unwrap_or(group.cores),
                    ..*group
                };
                groups.extend(lane.iter().map(resized));
            }
        }
        SimulatedCluster { groups, allocation: None }
    }

    /// The cluster that this size stands for: under dynamic allocation, one that follows Spark's rules.
    pub(super) fn cluster(&self, size: Size, overrides: AllocationOverrides) -> SimulatedCluster {
        let rules = if overrides == AllocationOverrides::default() {
            self.recorded_allocation.as_ref()
        } else {
            Some(&self.allocation)
        };
        let Some(rules) = rules else { return self.scheduled(size) };
        let min = overrides.min_executors.unwrap_or(rules.min).min(size.executors);
        let allocation = Allocation {
            min,
            initial: overrides.initial_executors.unwrap_or(rules.initial).clamp(min, size.executors),
            max: size.executors,
            cores: size.cores.unwrap_or(rules.cores),
            idle_timeout: overrides.idle_timeout.unwrap_or(rules.idle_timeout),
            keeps_shuffle: rules.keeps_shuffle && !overrides.releases_shuffle,
            ..rules.clone()
        };
        // The first executors come with the application, however long later ones take.
        let first_arrivals = self.lanes.iter().map(|lane| lane[0]).take(rules.initial.max(1) as usize).collect_vec();
        let initial = (0..allocation.initial as usize).filter_map(|at| {
            let like = first_arrivals.get(at).or(first_arrivals.last())?;
            let arrives = if rules.initial > 0 { like.arrives } else { allocation.start_delay(at) };
            Some(ExecutorGroup { cores: allocation.cores, arrives, leaves: None, ..*like })
        });
        SimulatedCluster { groups: initial.collect(), allocation: Some(allocation) }
    }

    /// Room for every task at once, from when the first executor arrived.
    pub(super) fn unlimited(&self) -> SimulatedCluster {
        let arrives = self.lanes.iter().map(|lane| lane[0].arrives).min().unwrap_or_default();
        let kinds = self.lanes.iter().map(|lane| lane[0]).unique_by(|group| group.profile);
        SimulatedCluster {
            groups: kinds.map(|group| ExecutorGroup { copies: u32::MAX, arrives, leaves: None, ..group }).collect(),
            allocation: None,
        }
    }

    pub(super) fn keep_recorded_arrivals(&mut self) {
        self.recorded_allocation = None;
    }

    pub(super) fn recorded_allocation(&self) -> Option<&Allocation> {
        self.recorded_allocation.as_ref()
    }
}

impl SimulatedCluster {
    /// The same cluster, with its first wave of executors there from the start.
    pub(super) fn warmed(mut self) -> Self {
        let cold = self.groups.iter().map(|group| group.arrives).min().unwrap_or_default();
        for group in &mut self.groups {
            group.arrives = group.arrives - cold;
        }
        if let Some(allocation) = self.allocation.as_mut().filter(|allocation| allocation.initial == 0) {
            allocation.start_delays[0] = Millis::ZERO;
        }
        self
    }
}

impl Allocation {
    fn recorded(analysis: &Analysis, delays_by_lane: Vec<Vec<Millis>>) -> Self {
        let run = analysis.run;
        let conf = run.conf();
        let count = |count: u64| count.min(MAX_EXECUTORS.into()) as u32;
        let (min, initial) = (count(conf.get(&MIN_EXECUTORS)), count(conf.initial_executors()));
        let backlog_timeout = conf.get(&BACKLOG_TIMEOUT);

        let mut start_delays = delays_by_lane.into_iter().filter_map(lower_median).collect_vec();
        if start_delays.is_empty() {
            start_delays.push(inferred_start_delay(run, initial, backlog_timeout).unwrap_or_default());
        }
        let was_released = |executor: &Executor| executor.removal.as_ref().is_some_and(Removal::is_planned);
        let never_released = |keeps: &dyn Fn(StageIndex) -> bool| {
            let mut tasks = run.stages.keys().filter(|&stage| keeps(stage)).flat_map(|stage| &run.stages[stage].tasks);
            !run.executors.iter().any(was_released) || !tasks.any(|task| was_released(&run.executors[task.executor]))
        };
        Self {
            min,
            initial,
            max: u32::MAX,
            cores: analysis.accounts.cores_per_executor.unwrap_or(1),
            ratio: conf.set(&ALLOCATION_RATIO).filter(|ratio| (0.001..=1.0).contains(ratio)).unwrap_or(1.0),
            backlog_timeout,
            sustained_timeout: conf.set(&SUSTAINED_BACKLOG_TIMEOUT).unwrap_or(backlog_timeout),
            idle_timeout: conf.get(&IDLE_TIMEOUT),
            keeps_shuffle: !conf.get(&SHUFFLE_SERVICE)
                && never_released(&|stage| analysis.stages[stage].totals.shuffle_write_records > 0),
            keeps_cache: never_released(&|stage| !run.stages[stage].persisted.is_empty()),
            start_delays,
        }
    }

    pub(super) fn start_delay(&self, existing: usize) -> Millis {
        self.start_delays[existing.min(self.start_delays.len() - 1)]
    }
}

/// Before Spark 3.4: from the backlog that called for the first further executor until it came, or else
/// from the application's start until the first of all did.
fn inferred_start_delay(run: &Run, initial: u32, backlog_timeout: Millis) -> Option<Millis> {
    let arrivals = run.workers().map(|(_, executor)| executor.life.start).sorted().collect_vec();
    let after_backlog = arrivals.get(initial as usize).and_then(|&arrival| {
        let calling =
            run.stages.iter().find(|stage| stage.span.start < arrival && stage.span.length() > backlog_timeout)?;
        Some(arrival - (calling.span.start + backlog_timeout))
    });
    after_backlog.or(arrivals.first().map(|&first| first - run.application.span.start))
}

//! Splits a change in time or cost among data, cluster and code.
//!
//! ```text
//! before  --- data ---> --- code --->  after, replayed on the earlier cluster  --- cluster --->  after
//! ```
//!
//! Data gets no more than really happened, query by query, so that a query which took its doubled input lightly does
//! not excuse another. Time outside tasks may grow with the data, but need not shrink with it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::common_cluster::{RunOnCluster, has_same_room, on_common_cluster};
use super::pairing::{Pairing, StagePair, WorkPair};
use super::profile::{Profile, StageProfile};
use crate::units::Millis;

/// What does not shrink with the data: each core's first task loads and compiles code, and any task has its overhead.
const WARM_UP: Millis = Millis::seconds(2);
const TASK_OVERHEAD: Millis = Millis(10);
/// The rest shrinks at least by this power of the data: lookups, groups and files get fewer more slowly than rows.
const SLOWEST_SHRINKING: f64 = 0.8;

/// What a change is put down to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The amount of input.
    Data,
    /// The cluster's size or allocation.
    Cluster,
    /// The program or its settings.
    Code,
}

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Data => "data",
            Self::Cluster => "cluster",
            Self::Code => "code",
        })
    }
}

/// The three shares add up to the change. Without a replay, those of cluster and code cannot be told apart.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Split {
    /// The earlier run's time.
    pub before_ms: Millis,
    /// The later run's time.
    pub after_ms: Millis,
    /// The later less the earlier.
    pub change_ms: i64,
    /// The share of the change that the data explains.
    pub data_ms: i64,
    /// The share that the cluster explains.
    pub cluster_ms: Option<i64>,
    /// The rest.
    pub code_ms: Option<i64>,
}

impl Split {
    fn new(before: Millis, after: Millis, data: f64, cluster: Option<f64>) -> Self {
        let change_ms = difference(before, after) as i64;
        let (data_ms, cluster_ms) = (data.round() as i64, cluster.map(|cluster| cluster.round() as i64));
        let code_ms = cluster_ms.map(|cluster| change_ms.saturating_sub(data_ms).saturating_sub(cluster));
        Self { before_ms: before, after_ms: after, change_ms, data_ms, cluster_ms, code_ms }
    }

    /// What the earlier run would have taken for the later one's data.
    pub(crate) fn expected(&self) -> f64 {
        self.before_ms.as_f64() + self.data_ms as f64
    }

    pub(crate) fn shares(&self) -> impl Iterator<Item = (Cause, i64)> {
        let shares =
            [(Cause::Data, Some(self.data_ms)), (Cause::Cluster, self.cluster_ms), (Cause::Code, self.code_ms)];
        shares.into_iter().filter_map(|(cause, share)| Some((cause, share?)))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Attribution {
    pub wall: Split,
    /// Allocated core time.
    pub core_time: Split,
    /// The core time of tasks, which hardly depends on the cluster's size.
    pub task_time: Split,
    pub is_same_cluster: bool,
    /// By how much the replay may overstate the code's share of the wall time.
    pub replay_margin: Millis,
}

pub(super) fn difference(before: Millis, after: Millis) -> f64 {
    after.as_f64() - before.as_f64()
}

/// What the data did, summed over queries and jobs, in milliseconds.
#[derive(Default)]
struct DataEffect {
    task_time: f64,
    wall: f64,
    /// The wall time that went into task time which the data does not explain.
    unexplained_wall: f64,
}

impl DataEffect {
    fn new(pairing: &Pairing, old: RunOnCluster, new: RunOnCluster) -> Self {
        let (mut effect, old_stretch, new_stretch) =
            (Self::default(), old.stretch(pairing.before), new.stretch(pairing.after));
        for work in &pairing.work {
            let ((old_tasks, new_tasks), (old_wall, new_wall)) =
                (work.sums(|stage| stage.core_ms), work.sums(|stage| stage.critical_ms));
            let change = difference(old_tasks, new_tasks);
            let explained =
                if pairing.is_further_batch(work) { change } else { work.explained(change, pairing.before) };
            let old_rate = old_wall.share_of(old_tasks) * old_stretch;
            let new_rate = new_wall.share_of(new_tasks) * new_stretch;
            effect.task_time += explained;
            effect.wall += explained * if explained > 0.0 { new_rate } else { old_rate };
            effect.unexplained_wall += (change - explained).max(0.0) * new_rate;
        }
        effect
    }
}

impl Attribution {
    pub fn new(pairing: &Pairing) -> Self {
        let Pairing { before, after, .. } = *pairing;
        let common = on_common_cluster(pairing);
        let (old, new) = common.unwrap_or((RunOnCluster::recorded(before), RunOnCluster::recorded(after)));
        let effect = DataEffect::new(pairing, old, new);
        let (old_tasks, new_tasks) = (before.task_core_time(), after.task_core_time());
        let growth = effect.task_time / old_tasks.as_f64().max(1.0);

        // A wait for the first executor is the cluster manager's doing.
        let wall_change = difference(old.wall, new.wall) - difference(before.executor_wait_ms, after.executor_wait_ms);
        let cost_change = difference(before.allocated_core_ms, after.allocated_core_ms);
        let (data_wall, data_cost) = if growth > 0.0 {
            let driver = difference(before.driver_ms, after.driver_ms).min(before.driver_ms.as_f64() * growth);
            let cost = before.allocated_core_ms.as_f64() * growth;
            (wall_change.min(effect.wall + driver.max(0.0)).max(0.0), cost_change.min(cost).max(0.0))
        } else {
            // Fewer tasks may well take the same time, when they all ran at once.
            let wall = effect.wall.max(wall_change - effect.unexplained_wall).min(0.0);
            (wall, wall * old.allocated.share_of(old.wall))
        };
        let cluster_wall = difference(before.wall_ms, after.wall_ms) - wall_change;
        let cluster_cost = cost_change - difference(old.allocated, new.allocated);
        let allocation = |run: &Profile| {
            let rules = run.settings.iter().filter(|(name, _)| name.starts_with("spark.dynamicAllocation."));
            run.cluster
                .dynamic_allocation
                .then(|| rules.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>())
        };
        Self {
            wall: Split::new(before.wall_ms, after.wall_ms, data_wall, common.map(|_| cluster_wall)),
            core_time: Split::new(
                before.allocated_core_ms,
                after.allocated_core_ms,
                data_cost,
                common.map(|_| cluster_cost),
            ),
            task_time: Split::new(old_tasks, new_tasks, effect.task_time, Some(0.0)),
            is_same_cluster: has_same_room(before, after) && allocation(before) == allocation(after),
            replay_margin: (new.wall - new.range.0) + (old.range.1 - old.wall),
        }
    }
}

impl WorkPair<'_> {
    pub(super) fn sums(&self, of: fn(&StageProfile) -> Millis) -> (Millis, Millis) {
        let stages = self.stages.iter();
        (
            stages.clone().filter_map(|pair| pair.before).map(of).sum(),
            stages.filter_map(|pair| pair.after).map(of).sum(),
        )
    }

    /// The part of a change in task time that the data explains.
    fn explained(&self, change: f64, before: &Profile) -> f64 {
        let ranges = self.stages.iter().filter(|_| self.after.is_some()).map(|pair| pair.data_range(before));
        let (least, most) = ranges.fold((0.0, 0.0), |sum, range| (sum.0 + range.0, sum.1 + range.1));
        change.max(least).min(most)
    }
}

impl StagePair<'_> {
    /// The least and the most by which the data can have changed the stage's task time.
    fn data_range(&self, before: &Profile) -> (f64, f64) {
        let Some(stage) = self.before else { return (0.0, 0.0) };
        let in_proportion = stage.core_ms.as_f64() * (self.growth - 1.0);
        if self.growth >= 1.0 {
            return (0.0, in_proportion);
        }
        let fixed = WARM_UP * stage.tasks.min(before.cluster.cores) + TASK_OVERHEAD * stage.tasks;
        (in_proportion, (stage.core_ms - fixed).as_f64() * (self.growth.powf(SLOWEST_SHRINKING) - 1.0))
    }

    /// How much longer the stage took than its data and the cluster explain, in milliseconds on the earlier cluster.
    pub fn unexplained_time(&self, Pairing { before, after, .. }: &Pairing) -> f64 {
        // Durations on different clusters cannot be compared, but what the tasks would need on one of them can.
        let time = |stage: &StageProfile| {
            if before.cluster.cores == after.cluster.cores {
                stage.own_time(&before.cluster).as_f64()
            } else {
                stage.time_on(before.cluster.cores).as_f64()
            }
        };
        let [old, new] = [self.before, self.after].map(|stage| stage.map_or(0.0, time));
        let (change, (least, most)) = (new - old, self.data_range(before));
        let rate = self.before.map_or(0.0, |stage| old / stage.core_ms.as_f64().max(1.0));
        change - change.max(least * rate).min(most * rate)
    }
}

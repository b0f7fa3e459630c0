//! Puts two runs on one cluster.

use super::pairing::{Pairing, WorkPair};
use super::profile::Profile;
use crate::units::Millis;

/// Tasks that spend less of their time on a CPU wait for something else, and crowding does not show in them.
const MIN_CPU_SHARE: f64 = 0.5;

/// A run's wall and allocated core time on some cluster.
#[derive(Clone, Copy)]
pub(super) struct RunOnCluster {
    pub wall: Millis,
    pub range: (Millis, Millis),
    pub allocated: Millis,
}

impl RunOnCluster {
    pub(super) fn recorded(run: &Profile) -> Self {
        Self { wall: run.wall_ms, range: (run.wall_ms, run.wall_ms), allocated: run.allocated_core_ms }
    }

    /// Where the two runs show how their tasks' time changed, that takes the place of the model's guess.
    fn replayed(run: &Profile, Profile { cluster, .. }: &Profile, measured: Option<f64>) -> Option<Self> {
        let size = (cluster.executors, cluster.cores_per_executor);
        let replay = run.replays.iter().find(|replay| (replay.executors, replay.cores_per_executor) == size)?;
        let modelled = replay.used.over(run.task_core_time()).filter(|&factor| factor > 0.0).unwrap_or(1.0);
        let on_cluster = Self { wall: replay.wall, range: replay.range, allocated: replay.allocated };
        Some(measured.map_or(on_cluster, |factor| on_cluster.with_tasks_scaled(factor / modelled, run)))
    }

    /// The driver may share the machines too, which widens the range.
    fn with_tasks_scaled(self, factor: f64, run: &Profile) -> Self {
        let wall = run.driver_ms.min(self.wall) + (self.wall - run.driver_ms).scaled(factor);
        let (low, high) = (self.range.0.scaled(factor).min(wall), self.range.1.scaled(factor).max(wall));
        Self { wall, range: (low, high), allocated: self.allocated.scaled(wall.over(self.wall).unwrap_or(1.0)) }
    }

    /// How much longer the run's stages take here than they did.
    pub(super) fn stretch(self, run: &Profile) -> f64 {
        (self.wall - run.driver_ms).over(run.wall_ms - run.driver_ms).unwrap_or(1.0)
    }
}

/// Under one cap, dynamic allocation gives more executors to a run that has more to do.
pub(super) fn has_same_room(before: &Profile, after: &Profile) -> bool {
    let (old, new) = (before.cluster, after.cluster);
    let cap = |run: &Profile| run.settings.get("spark.dynamicAllocation.maxExecutors").cloned();
    let has_grown_by_itself = old.dynamic_allocation
        && new.dynamic_allocation
        && cap(before) == cap(after)
        && old.cores_per_executor == new.cores_per_executor
        && old.executors <= new.executors;
    old.has_size_of(&new) || has_grown_by_itself
}

/// Both runs on one cluster: the earlier one's if possible.
pub(super) fn on_common_cluster(
    pairing @ Pairing { before, after, .. }: &Pairing,
) -> Option<(RunOnCluster, RunOnCluster)> {
    let (old, new) = (RunOnCluster::recorded(before), RunOnCluster::recorded(after));
    if has_same_room(before, after) {
        return Some((old, new));
    }
    let crowding = crowding(pairing);
    let on_earlier = RunOnCluster::replayed(after, before, crowding.map(f64::recip)).map(|new| (old, new));
    on_earlier.or(RunOnCluster::replayed(before, after, crowding).map(|old| (old, new)))
}

/// How much longer the later run's tasks take for each second of CPU, if the cluster is the likely reason.
///
/// The same tasks take longer when more of them share the machines, and each
/// further JVM warms up by itself: with twice the cores, recorded tasks took 30% to 120% longer for 8% to 26% more CPU.
fn crowding(Pairing { before, after, work, .. }: &Pairing) -> Option<f64> {
    let cpu_share = |run: &Profile| run.cpu_ms?.over(run.task_core_time()).filter(|&share| share > 0.0);
    let (old, new) = (cpu_share(before)?, cpu_share(after)?);
    let (on_fewer, on_more) = if before.cluster.cores < after.cluster.cores { (old, new) } else { (new, old) };
    let is_same = |work: &WorkPair| {
        work.stages.iter().all(|pair| pair.before.is_some() && pair.after.is_some()) && work.plan_changes().is_empty()
    };
    let is_crowded = before.cluster.cores != after.cluster.cores && on_fewer >= MIN_CPU_SHARE && on_more < on_fewer;
    (is_crowded && work.iter().all(is_same)).then_some(old / new)
}

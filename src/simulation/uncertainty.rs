//! The range around an estimate, from what this log leaves uncertain.

use super::scheduler::replay;
use super::{Scenario, Size};
use crate::units::Millis;

/// Two real runs of one workload on one cluster differ by about this much.
const RUN_TO_RUN: f64 = 0.005;
/// For each doubling or halving of the cores: tasks fall into slots in another order.
const ORDER_PER_DOUBLING: f64 = 0.02;
/// When jobs compete, that order also decides which of them goes on first.
const COMPETITION: f64 = 0.015;
/// Executors of dynamic allocation take longer to start when more start at once.
const START_UP_PER_DOUBLING: f64 = 0.04;
/// The part of shuffle, spill, input and output time that may not scale, for each doubling.
const IO_PER_DOUBLING: f64 = 0.4;
/// The part of CPU time that may change with each doubling of the tasks that share one JVM, cache and memory bus.
/// Real queries ran 19% to 60% slower for each task on two threads than on one.
const SHARING_PER_DOUBLING: f64 = 0.5;
/// Added when events are missing.
const DAMAGE: f64 = 0.15;

impl Scenario<'_> {
    /// The lowest and highest wall time that is plausible for this size.
    pub fn range(&self, size: Size) -> (Millis, Millis) {
        let (simulator, estimate) = (self.simulator, self.estimate(size).wall);
        let (analysis, growth) = (simulator.analysis, simulator.growth(size));
        let is_recorded = growth == 1.0 && size.cores.is_none_or(|cores| simulator.is_recorded_shape(cores));

        // The log may allow other dependencies between jobs, and a task count may only look as if it followed the cluster.
        let likeliest = self.replays(size);
        let other_drivers = if is_recorded || self.is_changed { &[][..] } else { &simulator.other_drivers };
        let rescaled = other_drivers.first().and_then(|_| self.workload.rescaled(growth, analysis));
        let others = other_drivers.iter().map(|driver| rescaled.as_ref().unwrap_or(&self.workload).driven_by(driver));
        let others = others.chain(likeliest.is_rescaled.then(|| self.workload.clone()));
        let replays = others.map(|other| replay(&other, &self.cluster(size))).chain(likeliest.outcomes.iter().copied());
        let walls = replays.map(|replay| simulator.calibrated(replay, growth).wall);
        let (low, high) = walls.fold((estimate, estimate), |(low, high), wall| (low.min(wall), high.max(wall)));

        let doublings = growth.log2().abs();
        let recorded_cores = f64::from(analysis.accounts.cores_per_executor.unwrap_or(1));
        let reshaping = size.cores.map_or(0.0, |cores| (f64::from(cores) / recorded_cores).log2());
        let when = |condition: bool, share: f64| if condition { share } else { 0.0 };
        let replay_error = (simulator.baseline.wall.share_of(analysis.wall()) - 1.0).abs();
        let either_way = RUN_TO_RUN
            + when(!is_recorded || self.is_changed, replay_error + when(analysis.has_competing_jobs(), COMPETITION))
            + when(analysis.run.damage.weakens_figures(), DAMAGE);
        let per_doubling = ORDER_PER_DOUBLING + when(analysis.run.has_dynamic_allocation(), START_UP_PER_DOUBLING);
        // Shared disks, networks and stores make a larger cluster slower than its slots suggest, and a smaller one faster.
        let io = doublings * IO_PER_DOUBLING * analysis.io_share();
        let sharing = reshaping.abs() * SHARING_PER_DOUBLING * analysis.cpu_share().unwrap_or(1.0);
        let slower = doublings * per_doubling + when(growth > 1.0, io) + when(reshaping > 0.0, sharing);
        let faster = doublings * per_doubling + when(growth < 1.0, io) + when(reshaping < 0.0, sharing);

        let in_jobs = estimate - analysis.accounts.driver_time;
        let least = if self.is_changed || likeliest.is_rescaled {
            Millis::ZERO
        } else {
            simulator.critical_path.scaled(1.0 - either_way)
        };
        let low = low - estimate.scaled(either_way) - in_jobs.scaled(faster / (1.0 + faster));
        (low.max(least).min(estimate), high + estimate.scaled(either_way) + in_jobs.scaled(slower))
    }
}

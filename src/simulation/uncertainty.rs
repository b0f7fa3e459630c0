//! The range around an estimate, and whether the log can support it at all.

use super::rescale::Target;
use super::scenario::Replays;
use super::scheduler::replay;
use super::{Scenario, Simulator, Size};
use crate::analysis::StageStats;
use crate::timeline::Stage;
use crate::units::{Bytes, Millis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Two real runs on one cluster differ by about this much if their tasks only wait, and by that much more if they
/// compute and move data.
const RUN_TO_RUN: f64 = 0.005;
const RUN_TO_RUN_AT_WORK: f64 = 0.045;
/// Starting the driver and executors varies by this share of its time.
const START_UP: f64 = 0.1;
/// A range is this many standard deviations to either side, which holds nine runs in ten.
const DEVIATIONS: f64 = 1.65;
/// For each doubling or halving of the cores: tasks fall into slots in another order.
const ORDER_PER_DOUBLING: f64 = 0.02;
/// When jobs compete, that order also decides which of them goes on first.
const COMPETITION: f64 = 0.015;
/// Which executor gets which cached block is chance, and holds for every later pass.
const PLACEMENT: f64 = 0.015;
/// Executors of dynamic allocation take longer to start when more start at once.
const START_UP_PER_DOUBLING: f64 = 0.04;
/// What the model leaves out of tasks that really work, for each doubling of the cores and of the data.
const WORK_PER_DOUBLING: f64 = 0.08;
const DATA_PER_DOUBLING: f64 = 0.085;
/// The share of the modelled contention that may be wrong.
const CONTENTION_ERROR: f64 = 0.5;
/// Computing lost blocks again may take half as long as estimated, or twice as long.
const RECOMPUTE_ERROR: f64 = 2.0;
/// A cache that needs more than this share of the storage memory may not fit, however the blocks fall.
const TIGHT_CACHE: f64 = 0.85;
/// Beyond this share of the run, slow tasks are the job's nature.
const MAX_BAD_LUCK: f64 = 0.2;
/// Added when events are missing.
const DAMAGE: f64 = 0.15;
/// A replay that is further off than this has missed something about the run.
const MAX_MODEL_ERROR: f64 = 0.15;
/// With this share of its task ends missing, a log no longer shows its work.
const MAX_MISSING_TASKS: f64 = 0.1;
/// Beyond this many times the cores or the data, limits that no log shows decide the time.
const MAX_GROWTH: f64 = 5.5;
const MAX_DATA: f64 = 10.0;

/// Why an estimate cannot be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// The replay of the recorded cluster is far off.
    ModelError,
    /// Events are missing from the log.
    Damage,
    /// Spark before 1.4 does not log which stage waits for which.
    NoStageParents,
    /// The cached data would not fit, or only just.
    CacheOverflow,
    /// The cluster or the data is too many times larger or smaller than the recorded one.
    FarFromRecorded,
}

impl Doubt {
    /// It is about one size, and not about the whole log.
    pub(crate) fn is_of_size(self) -> bool {
        matches!(self, Self::CacheOverflow | Self::FarFromRecorded)
    }
}

impl Simulator<'_> {
    /// What is wrong with every estimate from this log.
    pub fn doubt(&self) -> Option<Doubt> {
        let (analysis, run) = (self.analysis, self.analysis.run);
        if self.model_error.abs() > MAX_MODEL_ERROR {
            Some(Doubt::ModelError)
        } else if run.damage.weakens_figures() {
            Some(Doubt::Damage)
        } else if !run.application.is_at_least(1, 4)
            && analysis.totals.shuffle_read > Bytes::ZERO
            && run.stages.iter().all(|stage| stage.parents.is_empty())
        {
            Some(Doubt::NoStageParents)
        } else {
            None
        }
    }

    /// Whether the difference between two replays means anything. A few lost events do not spoil it.
    pub fn can_price(&self) -> bool {
        let run = self.analysis.run;
        let planned: u64 = run.stages.iter().map(|stage| u64::from(stage.planned_tasks)).sum();
        self.doubt() != Some(Doubt::ModelError)
            && run.damage.missing_task_ends as f64 <= planned as f64 * MAX_MISSING_TASKS
    }

    /// The share of the wall time that stages spent waiting for a task which was slow for no reason in its data.
    /// Another run may well be spared that.
    pub(super) fn bad_luck(&self) -> f64 {
        let analysis = self.analysis;
        let of_stage = |(stage, stats): (&Stage, &StageStats)| {
            let last = stats.has_outliers().then(|| stage.successes().max_by_key(|task| task.span.end))??;
            let is_warm = last.span.start >= analysis.accounts.warm_since[last.executor];
            stats.outlier(last).filter(|_| is_warm).map(|outlier| outlier.excess - outlier.for_data)
        };
        let lost: Millis = analysis.run.stages.iter().zip(&analysis.stages).filter_map(of_stage).sum();
        lost.share_of(analysis.wall()).min(MAX_BAD_LUCK) * self.working_share()
    }

    /// The share of task time that is computing or moving data, and so depends on the machines.
    fn working_share(&self) -> f64 {
        let analysis = self.analysis;
        let runs_python = || analysis.run.stages.keys().any(|stage| analysis.runs_python(stage));
        match analysis.cpu_share() {
            // A task shares its core with the compiler and the collector, so a third of it is a busy task.
            Some(cpu) if !runs_python() => {
                let warming: Millis = self.workload.stages.iter().map(|stage| stage.warming()).sum();
                (cpu * 3.0 + analysis.io_share() + warming.share_of(analysis.accounts.used)).min(1.0)
            }
            _ => 1.0,
        }
    }
}

impl Scenario<'_> {
    /// `None` if the estimate for this size is reliable.
    pub fn doubt(&self, size: Size) -> Option<Doubt> {
        let (simulator, target) = (self.simulator, self.target(size));
        let is_far = target.growth.max(1.0 / target.growth) > MAX_GROWTH && simulator.working_share() > 0.1
            || target.data.max(1.0 / target.data) > MAX_DATA;
        if simulator.doubt().is_some() || simulator.history.has_run_at(target) {
            simulator.doubt()
        } else if self.replays(size).shifts.miss_share > 0.0 || self.is_cache_tight(target) {
            Some(Doubt::CacheOverflow)
        } else {
            is_far.then_some(Doubt::FarFromRecorded)
        }
    }

    /// The cache is near its limit, and has not been seen to fit so closely.
    fn is_cache_tight(&self, target: Target) -> bool {
        let simulator = self.simulator;
        let fill =
            |target: Target| simulator.storage_needed().scaled(target.data).share_of(simulator.storage_memory(target));
        let is_lost_for_good = simulator.analysis.caches.reads.values().any(|read| !read.recomputes.is_empty());
        let has_fitted = simulator.analysis.caches.reads.values().all(|read| read.missed.is_empty());
        let recorded = fill(simulator.recorded_target());
        let safe = if has_fitted || fill(target) == recorded { TIGHT_CACHE.max(recorded) } else { TIGHT_CACHE };
        is_lost_for_good && fill(target) > safe
    }

    /// The lowest and highest wall time that is plausible for this size.
    pub fn range(&self, size: Size) -> (Millis, Millis) {
        let (simulator, estimate, replays) = (self.simulator, self.estimate(size), self.replays(size));
        let (analysis, target, wall) = (simulator.analysis, self.target(size), estimate.wall);
        let is_recorded = target.growth == 1.0 && size.cores.is_none_or(|cores| simulator.is_recorded_shape(cores));
        let (low, high) = self.spread_of_readings(size, &replays, is_recorded);

        let when = |condition: bool, share: f64| if condition { share } else { 0.0 };
        let (doublings, working) = (target.growth.log2().abs(), simulator.working_share());
        let replay_error = (simulator.baseline.wall.share_of(analysis.wall()) - 1.0).abs();
        let starting = analysis.chain.split.startup_ms.share_of(wall) * START_UP;
        let noise = simulator
            .history
            .run_to_run()
            .map_or((RUN_TO_RUN + RUN_TO_RUN_AT_WORK * working).hypot(starting), |noise| noise * DEVIATIONS);
        let either_way = noise
            + when(!is_recorded || self.is_changed, replay_error + when(analysis.has_competing_jobs(), COMPETITION))
            + when(!is_recorded && self.workload.stages.iter().any(|stage| stage.tied_to.is_some()), PLACEMENT)
            + when(analysis.run.damage.weakens_figures(), DAMAGE);

        let of_work = |time: Millis| time.share_of(estimate.used).min(1.0);
        let per_doubling = ORDER_PER_DOUBLING
            + when(analysis.run.has_dynamic_allocation(), START_UP_PER_DOUBLING)
            + WORK_PER_DOUBLING * working;
        let in_model = (doublings * per_doubling)
            .hypot(target.data.log2().abs() * DATA_PER_DOUBLING)
            .hypot(of_work(replays.shifts.contention) * CONTENTION_ERROR)
            * replays.learned.as_ref().map_or(1.0, |learned| learned.doubt);
        let (recomputed, recomputing) = replays.shifts.recomputing;
        let is_known = simulator.history.has_run_at(target);
        let (cache_faster, cache_slower) = match of_work(recomputing) {
            _ if is_known => (0.0, 0.0),
            0.0 if self.is_cache_tight(target) => (0.0, RECOMPUTE_ERROR - 1.0),
            0.0 => (when(recomputed > Millis::ZERO, CONTENTION_ERROR / 2.0), 0.0),
            share => (share * (RECOMPUTE_ERROR - 1.0), share.sqrt() * (RECOMPUTE_ERROR - 1.0)),
        };

        let in_jobs = wall - analysis.accounts.driver_time;
        let (faster, slower) = (in_model + cache_faster, in_model + cache_slower);
        let luck = when(!is_recorded && !is_known, simulator.bad_luck() / 2.0);
        let low = low - wall.scaled(either_way.hypot(luck)) - in_jobs.scaled(faster / (1.0 + faster));
        let least = self.least(&replays).scaled(1.0 - either_way);
        (low.max(least).min(wall), high + wall.scaled(either_way) + in_jobs.scaled(slower))
    }

    /// The log may allow other dependencies between jobs, and a task count may only look as if it followed the cluster.
    fn spread_of_readings(&self, size: Size, replays: &Replays, is_recorded: bool) -> (Millis, Millis) {
        let (simulator, target, wall) = (self.simulator, self.target(size), self.estimate(size).wall);
        let rescaled = |target| simulator.rescaled(&self.workload, target, replays.learned.as_ref()).0;
        let mut others = Vec::new();
        if !is_recorded && !self.is_changed && !simulator.other_drivers.is_empty() {
            let workload = rescaled(target);
            others.extend(simulator.other_drivers.iter().map(|driver| workload.driven_by(driver)));
        }
        let is_count_given = replays.learned.is_some() || simulator.follows_parallelism();
        if replays.shifts.is_recounted && !is_recorded && !is_count_given {
            others.push(rescaled(Target { task_counts_follow: false, ..target }));
        }
        let outcomes = others
            .iter()
            .map(|other| replay(other, &self.cluster(size)))
            .chain(replays.outcomes.iter().chain(&replays.reordered).copied());
        let walls = outcomes.map(|outcome| self.calibrated(outcome, replays, size).wall);
        walls.fold((wall, wall), |(low, high), wall| (low.min(wall), high.max(wall)))
    }
}

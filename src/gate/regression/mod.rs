//! Holds a run against its baselines.
//!
//! On a cluster, time and cost decide, and a change of shape fails only if the tasks got costlier with it. In local
//! mode time follows the machine's load, and in a short run it tells little, so there the shape decides by itself.

mod remarks;

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::check::{Check, CheckStatus, Unit};
use super::measurement::{BaselineStats, Measurement};
use super::shape::ShapeMetric;
use crate::compare::profile::WorkProfile;
use crate::compare::{Attribution, Cause, Pairing, Profile, Split, StagePair, WorkChange};
use crate::units::Millis;
use crate::words::{count, list, percent, times};

/// Start-up, a GC pause or a slow call to a store move any run by this much.
const MIN_CHANGE: Millis = Millis::seconds(2);
/// How much is spilled depends on which tasks share the memory at that moment.
const MIN_SPILL_GROWTH: f64 = 0.25;

/// Runs of the same code do not differ by this factor in the data that they move for the same input.
const OUTLIER_FACTOR: f64 = 3.0;
const WALL: &str = "wall";
const CORE_HOURS: &str = "core-hours";
/// From here on, a factor reads better than a percentage.
const MIN_RATIO_AS_FACTOR: f64 = 2.0;
/// A real slowdown shows at least this share of itself in the stages or the driver.
const MIN_VISIBLE_SHARE: f64 = 0.5;
/// Beside a slow driver or a long run, a few milliseconds explain nothing. A stage is blamed only for more than the
/// driver's growth, and the wall time, over these.
const BLAME_DRIVER_DIVISOR: f64 = 5.0;
const BLAME_WALL_DIVISOR: f64 = 200.0;

/// The names of the checks against a baseline.
pub fn regression_checks() -> impl Iterator<Item = &'static str> {
    [WALL, CORE_HOURS].into_iter().chain(ShapeMetric::ALL.map(|shape| shape.facts().0))
}

pub(super) struct RegressionCheck<'a> {
    run: &'a Profile,
    /// One for each baseline, and there is at least one.
    against: Vec<(Pairing<'a>, Attribution)>,
    allowed_growth: f64,
    wall: BaselineStats,
    task_time: BaselineStats,
    /// The run could be put on the cluster of a baseline. If not, `wall` stands for task time.
    is_replayed: bool,
    /// The baselines that were set aside.
    outliers: Vec<&'a Profile>,
}

impl<'a> RegressionCheck<'a> {
    /// `None` without baselines.
    pub(super) fn new(run: &'a Profile, baselines: &[&'a Profile], allowed_growth: f64) -> Option<Self> {
        let pairings = baselines.par_iter().map(|baseline| Pairing::new(baseline, run));
        let attributed = |pairing: Pairing<'a>| {
            let attribution = Attribution::new(&pairing);
            (pairing, attribution)
        };
        let mut against: Vec<_> = pairings.map(attributed).collect();
        let outliers = set_aside_outliers(&mut against);
        let is_replayed = against.iter().any(|(_, split)| split.wall.code_ms.is_some());
        against.retain(|(_, split)| split.wall.code_ms.is_some() == is_replayed);
        let stats = |of: fn(&Attribution) -> Split| {
            let measurements = against.iter().map(|(_, attribution)| of(attribution)).map(|split| {
                let expected = split.expected();
                Measurement { expected, actual: expected + split.code_ms.unwrap_or(0) as f64 }
            });
            BaselineStats::of(&measurements.collect_vec())
        };
        let task_time = stats(|attribution| attribution.task_time)?;
        let wall = if is_replayed { stats(|attribution| attribution.wall)? } else { task_time };
        Some(Self { run, against, allowed_growth, wall, task_time, is_replayed, outliers })
    }

    pub(super) fn baselines(&self) -> usize {
        self.against.len()
    }

    /// The baseline in the middle.
    pub(super) fn typical(&self) -> &(Pairing<'a>, Attribution) {
        &self.against[self.wall.typical]
    }

    fn stats(&self, read: impl Fn(&Pairing, &Attribution) -> Measurement) -> BaselineStats {
        let measurements = self.against.iter().map(|(pairing, attribution)| read(pairing, attribution)).collect_vec();
        BaselineStats::of(&measurements).expect("there is a baseline")
    }

    fn is_local(&self) -> bool {
        self.run.cluster.local || self.typical().0.before.cluster.local
    }

    fn has_more_input(&self) -> bool {
        self.typical().0.input_growth > Some(1.0 + self.allowed_growth)
    }

    pub(super) fn checks(&self) -> Vec<Check> {
        let stats = |shape: ShapeMetric| self.stats(|pairing, _| shape.read(pairing));
        let shapes: BTreeMap<_, _> = ShapeMetric::ALL.into_par_iter().map(|shape| (shape, stats(shape))).collect();
        let of = |shape| shapes[&shape];
        let mut checks = vec![self.wall(), self.core_hours()];
        checks.extend(ShapeMetric::ALL.map(|shape| self.shape(shape, of)));
        if self.is_local() && self.run.record.as_ref().is_some_and(|record| record.lacks_plans()) {
            let message = "The log lacks SQL plans, which the gate rests on in local mode.".to_owned();
            checks.push(Check::new(self.run, "plans", CheckStatus::Inconclusive, message));
        }
        checks
    }

    /// A check that fails past its limit, unless there is an excuse, which makes it a warning.
    fn judged(
        &self,
        (name, subject, unit): (&str, &str, Unit),
        stats: BaselineStats,
        limit: f64,
        excuse: Option<&str>,
    ) -> Check {
        let BaselineStats { actual, baseline, spread, .. } = stats;
        let is_over = stats.is_above(limit);
        let [shown, usual, most] = [actual, baseline, limit].map(|value| unit.show(value));
        let growth = match actual / baseline {
            ratio if !is_over || !ratio.is_finite() || limit == baseline => String::new(),
            ratio if ratio >= MIN_RATIO_AS_FACTOR => format!(", {} as much", times(ratio)),
            ratio => format!(", {} more", percent(ratio - 1.0)),
        };
        let is_by_spread = spread > 0.0 && limit <= baseline + spread;
        let limit_note = if is_by_spread {
            format!("; the spread of {} allows {most}", count(self.baselines() as u64, "baseline"))
        } else if is_over && most != usual {
            format!("; the limit is {most}")
        } else {
            String::new()
        };
        let mut message = format!("{subject}: {shown} against {usual}{growth}{limit_note}.");
        let status = match excuse {
            _ if !is_over => CheckStatus::Pass,
            Some(excuse) => {
                message += &format!(" Only a warning: {excuse}.");
                CheckStatus::Warn
            }
            None => CheckStatus::Fail,
        };
        let (actual, baseline, limit, cause) =
            (Some(actual), Some(baseline), Some(limit), (status == CheckStatus::Fail).then_some(Cause::Code));
        Check { unit: Some(unit), actual, baseline, limit, cause, ..Check::new(self.run, name, status, message) }
    }

    fn time_excuse(&self, growth_ms: f64) -> Option<&'static str> {
        if self.is_local() {
            Some("in local mode, time follows the machine's load")
        } else if self.run.streaming {
            Some("a stream runs for as long as it is left to")
        } else if growth_ms < MIN_CHANGE.as_f64() {
            Some("the change is under two seconds")
        } else {
            None
        }
    }

    /// A replay has its range, and can misread which jobs waited for which. A real slowdown also shows in the stages
    /// or the driver.
    fn is_replay_in_doubt(&self) -> bool {
        let (pairing, attribution) = self.typical();
        let seen = || {
            let in_stages: f64 = pairing.stages().map(|pair| pair.unexplained_time(pairing)).sum();
            in_stages + (self.run.driver_ms - pairing.before.driver_ms).as_f64()
        };
        let is_within_margin =
            !self.wall.is_above(self.wall.limit(self.allowed_growth) + attribution.replay_margin.as_f64());
        self.is_replayed
            && !attribution.is_same_cluster
            && (is_within_margin || seen() < self.wall.growth() * MIN_VISIBLE_SHARE)
    }

    fn wall(&self) -> Check {
        let (pairing, attribution) = self.typical();
        let (subject, cores) = if !self.is_replayed {
            ("Task time for the same data", pairing.before.cluster.cores.max(1))
        } else if attribution.is_same_cluster {
            ("Wall time for the same data", 1)
        } else {
            ("Wall time for the same data on the baseline's cluster", 1)
        };
        let doubt = self.is_replay_in_doubt().then_some("a replay is not that certain");
        let excuse = self.time_excuse(self.wall.growth() / cores as f64).or(doubt);
        let mut check = self.judged((WALL, subject, Unit::Ms), self.wall, self.wall.limit(self.allowed_growth), excuse);
        if check.status == CheckStatus::Fail {
            self.blame_time(&mut check, pairing);
        }
        check
    }

    fn core_hours(&self) -> Check {
        let hours = |ms: f64| Millis::from_f64(ms).hours();
        let stats = self.stats(|_, Attribution { core_time, .. }| Measurement {
            expected: hours(core_time.expected()),
            actual: core_time.after_ms.hours(),
        });
        let (pairing, attribution) = &self.against[stats.typical];
        let growth_ms = stats.growth() / Millis(pairing.before.cluster.cores.max(1)).hours();
        let facts = (CORE_HOURS, "Core-hours for the same data", Unit::CoreHours);
        let mut check = self.judged(facts, stats, stats.limit(self.allowed_growth), self.time_excuse(growth_ms));
        if check.status != CheckStatus::Fail {
            return check;
        }
        let is_code = if self.wall.exceeds(self.allowed_growth) {
            !self.is_replay_in_doubt()
        } else {
            let is_resized = !pairing.before.cluster.has_size_of(&self.run.cluster);
            is_resized && attribution.core_time.code_ms > attribution.core_time.cluster_ms
        };
        if attribution.is_same_cluster || is_code {
            self.blame_time(&mut check, pairing);
        } else {
            check.cause = Some(Cause::Cluster);
            check.message +=
                &format!(" The cluster is {}; the baseline's was {}.", self.run.cluster, pairing.before.cluster);
            check.blame_run(self.run);
        }
        check
    }

    fn blame_time(&self, check: &mut Check, pairing: &Pairing) {
        let driver = self.run.driver_ms - pairing.before.driver_ms;
        let least = (driver.as_f64() / BLAME_DRIVER_DIVISOR).max(self.run.wall_ms.as_f64() / BLAME_WALL_DIVISOR);
        self.blame(check, pairing, |pair| {
            Some(pair.unexplained_time(pairing)).filter(|&time| time >= least).unwrap_or(0.0)
        });
        if driver >= MIN_CHANGE {
            check.message += &format!(" The driver alone takes {driver} longer.");
            check.blame_run(self.run);
        }
    }

    fn blame(&self, check: &mut Check, pairing: &Pairing, weight: impl Fn(&StagePair) -> f64) {
        let suspects = pairing.stages().filter_map(|pair| Some((weight(pair), pair.after?, pair)));
        check.blame(self.run, suspects, |_, pair| WorkChange::of_stage(pairing, pair).describe());
    }

    fn shape(&self, shape: ShapeMetric, of: impl Fn(ShapeMetric) -> BaselineStats) -> Check {
        let stats = of(shape);
        let share =
            if shape == ShapeMetric::Spill { self.allowed_growth.max(MIN_SPILL_GROWTH) } else { self.allowed_growth };
        let limit = shape.floor().map_or(stats.limit(0.0), |floor| stats.limit(share).max(stats.baseline + floor));
        let (pairing, attribution) = self.typical();
        let is_short =
            pairing.before.wall_ms.scaled(self.allowed_growth.max(super::DEFAULT_MAX_REGRESSION)) < MIN_CHANGE;
        // What less data would have cost is only known within wide bounds, but it never calls for a heavier plan.
        let is_heavier_for_less =
            shape.floor().is_none() && pairing.input_growth.is_some_and(|growth| growth < 1.0 - share);
        let is_decisive = self.is_local() || (is_short || is_heavier_for_less) && attribution.is_same_cluster;
        let excuse = match shape {
            _ if !is_decisive && !self.task_time.exceeds(self.allowed_growth) => {
                Some("the tasks cost little more for it")
            }
            ShapeMetric::Tasks | ShapeMetric::Shuffle if !self.is_local() && !attribution.is_same_cluster => {
                Some("the cluster differs")
            }
            ShapeMetric::Spill if !attribution.is_same_cluster => Some("the cluster differs"),
            ShapeMetric::Spill if self.has_more_input() => Some("more input no longer fits the same memory"),
            ShapeMetric::Exchanges
                if of(ShapeMetric::Shuffle).actual < of(ShapeMetric::Shuffle).baseline * (1.0 - share) =>
            {
                Some("less is shuffled in all")
            }
            ShapeMetric::Scans if of(ShapeMetric::Reads).growth() <= 0.0 => Some("no more records are read"),
            _ => None,
        };
        let mut check = self.judged(shape.facts(), stats, limit, excuse);
        if check.status != CheckStatus::Pass {
            let pairing = &self.against[stats.typical].0;
            self.blame(&mut check, pairing, |pair| {
                let Measurement { expected, actual } = shape.read_stage(pairing, pair);
                actual - expected
            });
            if matches!(shape, ShapeMetric::Joins | ShapeMetric::CrossJoins | ShapeMetric::Scans) {
                let count = |work: Option<&WorkProfile>| work.map_or(0, |work| shape.of_work(work));
                let grown = pairing.work.iter().filter(|pair| count(pair.after) > count(pair.before));
                check.message += &format!(" See {}.", list(grown.map(|pair| &pair.either().label).unique(), 2));
            }
        }
        check
    }
}

/// A baseline that moves far more data than the usual one had the fault itself, and must not widen any limit.
fn set_aside_outliers<'a>(against: &mut Vec<(Pairing<'a>, Attribution)>) -> Vec<&'a Profile> {
    let mut outliers = Vec::new();
    for shape in [ShapeMetric::Shuffle, ShapeMetric::Spill, ShapeMetric::Reads] {
        let expected = against.iter().map(|(pairing, _)| shape.read(pairing).expected).collect_vec();
        let usual = expected.iter().copied().sorted_by(f64::total_cmp).nth(expected.len().saturating_sub(1) / 2);
        let limit = OUTLIER_FACTOR * usual.unwrap_or(0.0) + shape.floor().unwrap_or(0.0);
        let mut is_outlier = expected.iter().map(|&amount| amount > limit);
        outliers.extend(against.extract_if(.., |_| is_outlier.next() == Some(true)).map(|(pairing, _)| pairing.before));
    }
    outliers
}

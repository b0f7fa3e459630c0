//! One figure of a run against any number of baselines.

use std::iter::Sum;
use std::ops::Range;

use crate::stats::median;
use itertools::Itertools;

/// Of this many baselines, the highest and the lowest one are always set aside.
const RUNS_PER_OUTLIER: usize = 10;
/// So is one that is this many times as far from the median as half of them are, and at least this share of it.
const OUTLIER_DEVIATIONS: f64 = 5.0;
const MIN_OUTLIER_SHARE: f64 = 0.1;
/// Of only two baselines, the higher is set aside if it is this many times the lower, which noise does not cause.
const MAX_PAIR_RATIO: f64 = 2.0;
/// Scaling leaves rounding errors on figures that are equal.
const ROUNDING_ERROR: f64 = 1e-9;

/// A figure against one baseline, both for the same data and cluster.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Measurement {
    pub expected: f64,
    pub actual: f64,
}

impl Sum for Measurement {
    fn sum<I: Iterator<Item = Self>>(measurements: I) -> Self {
        measurements.fold(Self::default(), |sum, next| Self {
            expected: sum.expected + next.expected,
            actual: sum.actual + next.actual,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct BaselineStats {
    pub actual: f64,
    /// The median of the baselines, and how far they lie apart.
    pub baseline: f64,
    pub spread: f64,
    /// The position of the reading nearest to the median.
    pub typical: usize,
}

impl BaselineStats {
    pub(super) fn of(measurements: &[Measurement]) -> Option<Self> {
        let actual = median(measurements.iter().map(|measurement| measurement.actual))?;
        // Baselines of different clusters each have their own replay of the run.
        let on_one_scale = |measurement: &Measurement| {
            measurement.expected * if measurement.actual > 0.0 { actual / measurement.actual } else { 1.0 }
        };
        let (positions, expected): (Vec<_>, Vec<_>) =
            measurements.iter().map(on_one_scale).enumerate().sorted_by(|a, b| a.1.total_cmp(&b.1)).unzip();
        let usual = without_outliers(&expected)?;
        let typical = positions[usual.start + (usual.len() - 1) / 2];
        let spread = expected[usual.end - 1] - expected[usual.start];
        Some(Self { actual, baseline: median(expected[usual].iter().copied())?, spread, typical })
    }

    pub(super) fn growth(&self) -> f64 {
        self.actual - self.baseline
    }

    /// The most that passes, if growth by this share is allowed.
    pub(super) fn limit(&self, share: f64) -> f64 {
        self.baseline + (self.baseline * share).max(self.spread)
    }

    pub(super) fn exceeds(&self, share: f64) -> bool {
        self.is_above(self.limit(share))
    }

    pub(super) fn is_above(&self, limit: f64) -> bool {
        self.actual > limit * (1.0 + ROUNDING_ERROR)
    }
}

/// The part of a sorted list that shows how runs usually differ, so that a bad day does not blind the gate.
fn without_outliers(sorted: &[f64]) -> Option<Range<usize>> {
    // Of two that are far apart, the gate cannot tell which is usual. It does not take the risk of the higher.
    if let [lower, higher] = *sorted {
        return Some(if higher > MAX_PAIR_RATIO * lower { 0..1 } else { 0..2 });
    }
    let middle = median(sorted.iter().copied())?;
    let deviation = median(sorted.iter().map(|value| (value - middle).abs()))?;
    let reach = (deviation * OUTLIER_DEVIATIONS).max(middle * MIN_OUTLIER_SHARE);
    let always = sorted.len() / RUNS_PER_OUTLIER;
    let start = sorted.partition_point(|&value| value < middle - reach).max(always);
    let end = sorted.partition_point(|&value| value <= middle + reach).min(sorted.len() - always);
    Some(if start < end { start..end } else { 0..sorted.len() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stats(actual: f64, baselines: &[f64]) -> BaselineStats {
        BaselineStats::of(&baselines.iter().map(|&expected| Measurement { expected, actual }).collect_vec()).unwrap()
    }

    #[test]
    fn growth_must_pass_both_the_share_and_the_spread() {
        assert!(stats(111.0, &[100.0]).exceeds(0.1));
        assert!(!stats(110.0, &[100.0]).exceeds(0.1));
        assert!(!stats(125.0, &[85.0, 100.0, 115.0]).exceeds(0.1));
        assert!(stats(131.0, &[85.0, 100.0, 115.0]).exceeds(0.1));
    }

    #[test]
    fn a_bad_day_hides_no_regression_among_any_number_of_baselines() {
        for good in 1..12 {
            let usual = (0..good).map(|day| 100.0 + f64::from(day % 3));
            for bad in [300.0, 800_000.0] {
                assert!(stats(120.0, &usual.clone().chain([bad]).collect_vec()).exceeds(0.1), "{good} and {bad}");
            }
        }
        assert!(stats(120.0, &[1.0, 100.0, 101.0, 102.0, 103.0]).exceeds(0.1));
    }
}

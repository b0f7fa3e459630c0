//! One figure of a run against any number of baselines.

use std::iter::Sum;

use crate::stats::median;
use itertools::Itertools;

/// Of this many baselines, the highest and the lowest one are set aside, so that one bad day does not blind the gate.
const RUNS_PER_OUTLIER: usize = 10;

/// A figure against one baseline, both for the same data and cluster.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reading {
    pub expected: f64,
    pub actual: f64,
}

impl Sum for Reading {
    fn sum<I: Iterator<Item = Self>>(readings: I) -> Self {
        readings.fold(Self::default(), |sum, next| Self {
            expected: sum.expected + next.expected,
            actual: sum.actual + next.actual,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Standing {
    pub actual: f64,
    /// The median of the baselines, and how far they lie apart.
    pub baseline: f64,
    pub spread: f64,
    /// The position of the reading nearest to the median.
    pub typical: usize,
}

impl Standing {
    pub(super) fn of(readings: &[Reading]) -> Option<Self> {
        let actual = median(readings.iter().map(|reading| reading.actual))?;
        // Baselines of different clusters each have their own replay of the run.
        let on_one_scale =
            |reading: &Reading| reading.expected * if reading.actual > 0.0 { actual / reading.actual } else { 1.0 };
        let (positions, expected): (Vec<_>, Vec<_>) =
            readings.iter().map(on_one_scale).enumerate().sorted_by(|a, b| a.1.total_cmp(&b.1)).unzip();
        let outliers = expected.len() / RUNS_PER_OUTLIER;
        let spread = expected[expected.len() - 1 - outliers] - expected[outliers];
        Some(Self { actual, baseline: median(expected)?, spread, typical: positions[(positions.len() - 1) / 2] })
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
        // Scaling leaves rounding errors on figures that are equal.
        self.actual > limit * (1.0 + 1e-9)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn standing(actual: f64, baselines: &[f64]) -> Standing {
        Standing::of(&baselines.iter().map(|&expected| Reading { expected, actual }).collect_vec()).unwrap()
    }

    #[test]
    fn growth_must_pass_both_the_share_and_the_spread() {
        assert!(standing(111.0, &[100.0]).exceeds(0.1));
        assert!(!standing(110.0, &[100.0]).exceeds(0.1));
        assert!(!standing(125.0, &[85.0, 100.0, 115.0]).exceeds(0.1));
        assert!(standing(131.0, &[85.0, 100.0, 115.0]).exceeds(0.1));
    }

    #[test]
    fn one_bad_day_among_ten_does_not_hide_a_regression() {
        let baselines = [[100.0; 9].as_slice(), &[300.0]].concat();
        assert!(standing(120.0, &baselines).exceeds(0.1));
    }
}

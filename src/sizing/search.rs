//! Searches cluster sizes for the ones worth recommending.

use crate::simulation::{Doubt, Estimate, Scenario, Size};
use crate::units::Millis;

/// A run that is no more than this many times as long keeps its time, given the noise between runs.
pub const SAME_TIME_FACTOR: f64 = 1.03;
/// Each step costs a replay, so the search for a size that is large enough takes long strides.
const SEARCH_GROWTH: u32 = 4;
/// The search stops within one part in this many, which is as exact as the estimates are.
const SEARCH_PRECISION: u32 = 50;

impl Scenario<'_> {
    /// Nothing about this very size puts its estimate in doubt.
    pub fn can_recommend(&self, size: Size) -> bool {
        !self.doubt(size).is_some_and(Doubt::is_of_size)
    }

    /// The smallest of `sizes(1)..=sizes(most)` that finishes within `time`, if any does.
    ///
    /// `known` are counts that have been replayed already, which narrow the search for free.
    pub fn smallest_within(&self, time: Millis, known: &[u32], most: u32, sizes: impl Fn(u32) -> Size) -> Option<u32> {
        let is_enough = |count: u32| self.estimate(sizes(count)).wall <= time && self.can_recommend(sizes(count));
        let larger = std::iter::successors(known.iter().copied().max().or(Some(1)), |&count| {
            (count < most).then(|| count.saturating_mul(SEARCH_GROWTH).min(most))
        });
        let mut enough = known
            .iter()
            .copied()
            .filter(|&count| is_enough(count))
            .min()
            .or_else(|| larger.into_iter().find(|&count| is_enough(count)))?;
        let mut too_few = known.iter().copied().filter(|&count| count < enough).max().unwrap_or(0);
        while enough - too_few > (enough / SEARCH_PRECISION).max(1) {
            let middle = too_few + (enough - too_few) / 2;
            if is_enough(middle) {
                enough = middle;
            } else {
                too_few = middle;
            }
        }
        Some(enough)
    }

    /// The count at which time and cost balance: past it, a percent less time costs more than a percent more.
    pub fn knee(&self, counts: &[u32], sizes: impl Fn(u32) -> Size) -> Option<u32> {
        let product = |Estimate { wall, allocated, .. }| u128::from(wall.0) * u128::from(allocated.0);
        counts
            .iter()
            .copied()
            .filter(|&count| self.can_recommend(sizes(count)))
            .min_by_key(|&count| (product(self.estimate(sizes(count))), count))
    }
}

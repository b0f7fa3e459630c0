//! How the successful tasks of one stage differ from each other.

use itertools::Itertools;

use crate::analysis::Analysis;
use crate::timeline::{StageIndex, Task};
use crate::units::Millis;

const BINS: u64 = 30;

pub struct Spread<'run> {
    /// How many tasks took from `n` to `n + 1` times `bin`.
    pub bin: Millis,
    pub histogram: Vec<u64>,
    /// The slowest tasks, those that read most, and an even sample of all.
    pub sample: Vec<&'run Task>,
}

impl<'run> Spread<'run> {
    /// With at most `limit` tasks in the sample. `None` if no task succeeded.
    pub fn new(analysis: &Analysis<'run>, stage: StageIndex, limit: usize) -> Option<Self> {
        let (tasks, stats) = (analysis.run.stages[stage].successes(), &analysis.stages[stage]);
        let bin = stats.duration?.max.per(BINS) + Millis(1);
        let mut histogram = vec![0; BINS as usize];
        for task in tasks.clone() {
            histogram[(task.duration().0 / bin.0) as usize] += 1;
        }

        let count = stats.succeeded as usize;
        let extremes = if count > limit { limit / 4 } else { 0 };
        let even = tasks.clone().step_by(count.div_ceil((limit - 2 * extremes).max(1)));
        let slowest = tasks.clone().k_largest_by_key(extremes, |task| task.duration());
        let largest = tasks.k_largest_by_key(extremes, |task| task.metrics.read());
        Some(Self { bin, histogram, sample: slowest.chain(largest).chain(even).unique_by(|task| task.id).collect() })
    }
}

//! Searches cluster sizes for the ones worth recommending.

use super::{Estimate, Scenario, Size};
use crate::analysis::Analysis;
use crate::timeline::{Platform, Run};
use crate::units::Millis;

/// A run that is no more than this many times as long keeps its time, given the noise between runs.
pub const SAME_TIME_FACTOR: f64 = 1.03;
/// Each step costs a replay, so the search for a size that is large enough takes long strides.
const SEARCH_GROWTH: u32 = 4;
/// The search stops within one part in this many, which is as exact as the estimates are.
const SEARCH_PRECISION: u32 = 50;

impl Scenario<'_> {
    /// The smallest of `sizes(1)..=sizes(most)` that finishes within `time`, if any does.
    ///
    /// `known` are counts that have been replayed already, which narrow the search for free.
    pub fn smallest_within(&self, time: Millis, known: &[u32], most: u32, sizes: impl Fn(u32) -> Size) -> Option<u32> {
        let is_enough = |count: u32| self.estimate(sizes(count)).wall <= time;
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
        counts.iter().copied().min_by_key(|&count| (product(self.estimate(sizes(count))), count))
    }
}

/// The settings that turn the recorded cluster into this one.
pub fn size_conf(analysis: &Analysis, executors: u32, cores: u32, is_dynamic: bool) -> Vec<String> {
    let (run, accounts) = (analysis.run, &analysis.accounts);
    let (is_resized, is_reshaped) = (executors != accounts.peak_executors, Some(cores) != accounts.cores_per_executor);
    let mut conf = Vec::new();
    match run.application.platform {
        Platform::Local if is_reshaped => return vec![format!("spark.master=local[{cores}]")],
        // A Databricks cluster's size is its number of workers, which no Spark setting changes.
        Platform::Local | Platform::Databricks => return conf,
        _ if is_dynamic && is_resized => {
            conf.push(format!("spark.dynamicAllocation.maxExecutors={executors}"));
            let too_high =
                Run::EXECUTOR_FLOORS.into_iter().filter(|name| run.settings.number::<u32>(name) > Some(executors));
            conf.extend(too_high.map(|name| format!("{name}={executors}")));
        }
        Platform::Standalone if !is_dynamic && (is_resized || is_reshaped) => {
            conf.push(format!("spark.cores.max={}", u64::from(executors) * u64::from(cores)))
        }
        _ if is_resized => conf.push(format!("spark.executor.instances={executors}")),
        _ => {}
    }
    if is_reshaped {
        conf.push(format!("spark.executor.cores={cores}"));
    }
    conf
}

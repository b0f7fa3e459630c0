//! Finds the step up in a series of runs, through noise and single bad runs.

use itertools::Itertools;

/// Runs of one job differ by less than this for no reason that anyone could act on.
const MIN_RATIO: f64 = 1.2;
/// The step must be this many standard errors high. Every split is tried, so the usual 2 or 3 would find false ones.
const MIN_SCORE: f64 = 4.5;
/// Few runs can agree by chance, so noise is taken to be at least this share.
const MIN_NOISE: f64 = 0.04;
/// One run is no level to step up from.
const MIN_RUNS_BEFORE: usize = 2;
/// Makes the median distance between neighbours a standard deviation, for normal noise.
const DISTANCE_TO_DEVIATION: f64 = 1.048;
/// Whether a step has lasted is judged by the median of this many latest runs, so that one run cannot decide it.
const LATEST_RUNS: usize = 3;

/// Zero for no values.
pub(super) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    crate::stats::median(values).unwrap_or(0.0)
}

/// The median of the values from `at` on, over that of the values before.
pub(super) fn ratio_at(values: &[f64], at: usize) -> Option<f64> {
    let (before, after) = values.split_at(at);
    let [before, after] = [before, after].map(|side| median(side.iter().copied()));
    (before > 0.0).then(|| after / before)
}

/// The first run of a higher level that has lasted until the latest run.
pub(super) fn step_up(values: &[f64]) -> Option<usize> {
    let logs = values.iter().map(|value| value.max(1.0).ln()).collect_vec();
    let at = best_split(&without_spikes(&logs))?;
    let distances = (1..logs.len()).filter(|&run| run != at).map(|run| (logs[run] - logs[run - 1]).abs());
    let noise = (median(distances) * DISTANCE_TO_DEVIATION).max(MIN_NOISE);
    let error = noise * (1.0 / at as f64 + 1.0 / (logs.len() - at) as f64).sqrt();
    let ratio = ratio_at(values, at)?;
    let is_back = median(values[at..].iter().rev().take(LATEST_RUNS).copied())
        < median(values[..at].iter().copied()) * ratio.sqrt();
    (ratio >= MIN_RATIO && ratio.ln() >= MIN_SCORE * error && !is_back).then_some(at)
}

/// A running median of three keeps a step where it is.
fn without_spikes(values: &[f64]) -> Vec<f64> {
    let smooth =
        |at: usize| values.get(at.wrapping_sub(1)..at + 2).map_or(values[at], |three| median(three.iter().copied()));
    (0..values.len()).map(smooth).collect()
}

/// Where the mean after exceeds the mean before by the most standard errors.
fn best_split(values: &[f64]) -> Option<usize> {
    let (total, runs) = (values.iter().sum::<f64>(), values.len() as f64);
    let sums = values.iter().scan(0.0, |sum, value| Some(std::mem::replace(sum, *sum + value)));
    let score = |(at, sum): (usize, f64)| {
        let (before, after) = (at as f64, runs - at as f64);
        (at, ((total - sum) / after - sum / before) * (before * after).sqrt())
    };
    sums.enumerate().skip(MIN_RUNS_BEFORE).map(score).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lasting_step_is_found_at_its_first_run() {
        assert_eq!(step_up(&[100., 104., 97., 101., 150., 155., 149.]), Some(4));
        assert_eq!(step_up(&[100., 400., 97., 101., 99., 150., 155., 149.]), Some(5));
        assert_eq!(step_up(&[100., 104., 97., 200.]), Some(3));
    }

    #[test]
    fn noise_a_spike_a_gain_and_a_mended_step_are_not() {
        assert_eq!(step_up(&[100., 140., 90., 150., 95., 135., 145.]), None);
        assert_eq!(step_up(&[100., 101., 300., 99., 100., 102.]), None);
        assert_eq!(step_up(&[200., 205., 198., 100., 101.]), None);
        assert_eq!(step_up(&[100., 101., 99., 200., 201., 199., 200., 202., 100., 101.]), None);
        assert_eq!(step_up(&[100., 200.]), None);
        assert_eq!(step_up(&[]), None);
    }
}

//! How often a job runs, and so what its logs mean for a month.

use itertools::Itertools;

use super::Entry;
use crate::stats::median;
use crate::units::{Millis, Span};

const DAY: Millis = Millis::seconds(86_400);
const DAYS_A_MONTH: f64 = 30.0;
/// A shorter stretch of runs may be someone's experiment.
const MIN_PERIOD: Millis = Millis::seconds(12 * 3600);
/// Logs of jobs that seldom recur, from a longer time than this, are someone's collection and no fleet.
const MAX_PERIOD: Millis = Millis::seconds(92 * 86_400);
/// A job that has missed this many of its turns has stopped.
const MISSED_TURNS: u64 = 3;

/// From the first start to the last.
pub(super) fn span(entries: &[Entry]) -> Option<Span> {
    let (first, last) = entries.iter().filter_map(Entry::start).minmax().into_option()?;
    Some(Span::new(first, last))
}

/// That span, if it tells how often jobs run.
pub(super) fn period(entries: &[Entry], jobs: &[Vec<&Entry>]) -> Option<Span> {
    let (all, of_recurring) = (jobs.iter().map(Vec::len), jobs.iter().map(Vec::len).filter(|&runs| runs > 2));
    let mostly_recurs = of_recurring.sum::<usize>() * 2 >= all.sum();
    span(entries).filter(|span| span.length() >= MIN_PERIOD && (span.length() <= MAX_PERIOD || mostly_recurs))
}

/// A month over the time that these runs of one job stand for. They come oldest first.
pub(super) fn to_a_month(runs: &[&Entry], period: Span) -> f64 {
    let starts = runs.iter().filter_map(|run| run.start()).collect_vec();
    let gaps = starts.iter().tuple_windows().map(|(&earlier, &later)| later - earlier).collect_vec();
    let span: Millis = gaps.iter().copied().sum();
    // Each run stands for the time until the next, and so does the last.
    let gap = span.per(gaps.len().max(1) as u64);
    let is_regular =
        gaps.len() > 1 && median(gaps.iter().map(|gap| gap.as_f64())).is_some_and(|usual| usual >= gap.as_f64() / 2.0);
    let is_active = starts.last().is_some_and(|&last| period.end - last <= (gap * MISSED_TURNS).max(DAY));
    let covered = if is_regular && is_active && span >= MIN_PERIOD {
        span + gap
    } else {
        (span + gap).max(period.length()).max(DAY)
    };
    DAYS_A_MONTH * DAY.as_f64() / covered.as_f64()
}

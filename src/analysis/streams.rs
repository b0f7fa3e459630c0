//! Whether a Structured Streaming query keeps up with its input.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Quantiles;
use crate::timeline::{Batch, Stream};
use crate::units::{Millis, ratio};

/// Fewer batches show no trend.
const MIN_BATCHES: usize = 6;
/// A stream without a trigger starts its next batch sooner than this.
const MIN_IDLE: Millis = Millis(50);
/// Batches vary with their input, so the last third must take this many times the first to be slowing.
const SLOWING_RATIO: f64 = 1.5;
/// People set triggers in round numbers, so periods are rounded to this.
const GRID_MS: u64 = 100;
/// A period this short cannot be told from batches that follow the data.
const MAX_AMBIGUOUS_PERIOD_MS: u64 = 2 * GRID_MS;
/// A batch starts this soon after its trigger, except for the few that a pause of the driver delays.
const LATENESS_MS: u64 = 40;
const MIN_PUNCTUAL_PERCENT: usize = 80;
/// One batch fits some period by chance.
const MIN_TRIGGERED_BATCHES: usize = 2;
/// The true period is among the most frequent, and each candidate costs a pass over the batches.
const MAX_CANDIDATE_PERIODS: usize = 8;

/// Whether a streaming query keeps up with its input.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct StreamHealth {
    /// Inferred from when batches start; the log does not hold it. `null` if they run back to back or follow the data.
    pub trigger_ms: Option<Millis>,
    /// Without the first batch, which warms the JVM and reads any backlog.
    pub batch_ms: Option<Quantiles<Millis>>,
    /// How fast rows arrive.
    pub input_rows_per_second: Option<f64>,
    /// How fast batches process them.
    pub processed_rows_per_second: Option<f64>,
    /// State rows at the end against those at half time.
    pub state_growth: Option<f64>,
    /// Its recent batches each started as soon as the one before ended.
    #[serde(default)]
    pub back_to_back: bool,
    /// The rows that each of those batches read, if all read the same number, as under a limit for each trigger.
    pub capped_rows: Option<u64>,
    /// `null` if it crashed, has too few batches, or runs back to back with no sign of a backlog.
    pub keeping_up: Option<bool>,
}

impl StreamHealth {
    #[doc(hidden)]
    pub fn new(stream: &Stream) -> Self {
        let batches = stream.batches.get(1..).filter(|later| !later.is_empty()).unwrap_or(&stream.batches);
        let median = |batches: &[Batch]| {
            Quantiles::of(batches.iter().map(|batch| batch.duration_ms).collect()).map(|time| time.median)
        };
        let (early, late) = (&batches[..batches.len() / 3], &batches[batches.len() * 2 / 3..]);
        let trigger = trigger(batches);
        let is_late = |pair: &[Batch]| pair[1].start - pair[0].start < pair[0].duration_ms + MIN_IDLE;
        let never_rests = late.windows(2).all(is_late);
        let is_slowing = median(late) > median(early).map(|early| early.scaled(SLOWING_RATIO));
        let is_judged = batches.len() >= MIN_BATCHES;
        // Input that arrives by itself does not fill batch after batch to the very same row.
        let capped_rows = batches[batches.len() / 2..].iter().map(|batch| batch.input_rows).all_equal_value().ok();
        let capped_rows = capped_rows.filter(|&rows| rows > 0 && is_judged && never_rests);
        let is_behind = is_slowing || capped_rows.is_some() || trigger.is_some() && median(late) > trigger;
        let rows = batches.iter().map(|batch| batch.input_rows).fold(0, u64::saturating_add);
        let per_second = |time: Millis| ratio(rows, time.0).map(|per_ms| per_ms * 1000.0);
        let elapsed = stream.batches.first().zip(batches.last()).map(|(first, last)| last.start - first.start);
        let state = |batch: Option<&Batch>| batch?.state_rows;
        Self {
            trigger_ms: trigger,
            batch_ms: Quantiles::of(batches.iter().map(|batch| batch.duration_ms).collect()),
            input_rows_per_second: elapsed.and_then(per_second),
            processed_rows_per_second: per_second(batches.iter().map(|batch| batch.duration_ms).sum()),
            state_growth: state(batches.last())
                .zip(state(batches.get(batches.len() / 2)))
                .and_then(|(end, half)| ratio(end, half)),
            back_to_back: is_judged && never_rests,
            capped_rows,
            keeping_up: match (never_rests, is_behind) {
                _ if !is_judged || stream.error.is_some() => None,
                (true, true) => Some(false),
                (true, false) => trigger.map(|_| true),
                (false, _) => Some(true),
            },
        }
    }
}

/// Spark fires a trigger at multiples of its interval since the epoch, unless the batch before is still running.
fn trigger(batches: &[Batch]) -> Option<Millis> {
    let rested =
        batches.windows(2).filter(|pair| pair[1].start - pair[0].start >= pair[0].duration_ms + MIN_IDLE).collect_vec();
    if rested.len() < MIN_TRIGGERED_BATCHES {
        return None;
    }
    let periods = rested.iter().map(|pair| ((pair[1].start - pair[0].start).0 + GRID_MS / 2) / GRID_MS * GRID_MS);
    let fits = |&period: &u64| {
        rested.iter().filter(|pair| pair[1].start.0 % period <= LATENESS_MS).count() * 100
            >= rested.len() * MIN_PUNCTUAL_PERCENT
    };
    let candidates = periods
        .filter(|&period| period > MAX_AMBIGUOUS_PERIOD_MS)
        .counts()
        .into_iter()
        .sorted_by_key(|&(period, count)| (std::cmp::Reverse(count), period));
    candidates.map(|(period, _)| period).take(MAX_CANDIDATE_PERIODS).find(fits).map(Millis)
}

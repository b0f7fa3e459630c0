//! What a run does, in figures that a busy machine does not move.

use super::check::Unit;
use super::measurement::Measurement;
use crate::compare::profile::{StageProfile, WorkProfile};
use crate::compare::{Pairing, StagePair};
use crate::timeline::operators::Join;
use crate::units::Bytes;

/// Compressed blocks differ by some bytes with the order and values of their rows.
const SHUFFLE_NOISE: Bytes = Bytes(4096);
/// A smaller spill takes no time that anyone would notice.
const SPILL_NOISE: Bytes = Bytes::mib(1);
/// A limit or a sample stops after a number of records that varies a little.
const RECORDS_NOISE: f64 = 100.0;
/// Splits and coalesced partitions move by a few with the sizes of files and blocks.
const TASKS_NOISE: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ShapeMetric {
    Joins,
    CrossJoins,
    Exchanges,
    Scans,
    Shuffle,
    Spill,
    Reads,
    Tasks,
}

impl ShapeMetric {
    /// Causes come before their effects.
    pub(super) const ALL: [Self; 8] = [
        Self::Joins,
        Self::CrossJoins,
        Self::Exchanges,
        Self::Scans,
        Self::Shuffle,
        Self::Spill,
        Self::Reads,
        Self::Tasks,
    ];

    /// Its name, its subject in a sentence, and its unit.
    pub(super) fn facts(self) -> (&'static str, &'static str, Unit) {
        match self {
            Self::Joins => ("joins", "Joins without a broadcast", Unit::Count),
            Self::CrossJoins => ("cross-joins", "Cross and nested-loop joins", Unit::Count),
            Self::Exchanges => ("exchanges", "Shuffle exchanges", Unit::Count),
            Self::Scans => ("scans", "Scans", Unit::Count),
            Self::Shuffle => ("shuffle", "Shuffle for the same input", Unit::Bytes),
            Self::Spill => ("spill", "Spill for the same input", Unit::Bytes),
            Self::Reads => ("reads", "Records read from the same data", Unit::Count),
            Self::Tasks => ("tasks", "Tasks for the same input", Unit::Count),
        }
    }

    /// For an amount, the growth that is too small to mean anything. `None` for a count of operators: one more matters.
    pub(super) fn floor(self) -> Option<f64> {
        match self {
            Self::Shuffle => Some(SHUFFLE_NOISE.as_f64()),
            Self::Spill => Some(SPILL_NOISE.as_f64()),
            Self::Reads => Some(RECORDS_NOISE),
            Self::Tasks => Some(TASKS_NOISE),
            _ => None,
        }
    }

    pub(super) fn read(self, pairing: &Pairing) -> Measurement {
        let work = pairing.work.iter().filter(|work| !pairing.is_further_batch(work));
        let count = |work: Option<&WorkProfile>| work.map_or(0.0, |work| self.of_work(work) as f64);
        match self {
            // A query that is new has changed no strategy. Its scans and shuffles count.
            Self::Joins | Self::CrossJoins => {
                let matched = work.filter(|pair| pair.before.is_some() && pair.after.is_some());
                matched.map(|pair| Measurement { expected: count(pair.before), actual: count(pair.after) }).sum()
            }
            Self::Scans => {
                work.map(|pair| Measurement { expected: count(pair.before), actual: count(pair.after) }).sum()
            }
            _ => work.flat_map(|work| &work.stages).map(|pair| self.read_stage(pairing, pair)).sum(),
        }
    }

    pub(super) fn of_work(self, work: &WorkProfile) -> u64 {
        let joins = |kinds: [Join; 2]| work.count(|name| Join::of(name).is_some_and(|join| kinds.contains(&join)));
        match self {
            Self::Joins => joins([Join::SortMerge, Join::ShuffledHash]),
            Self::CrossJoins => joins([Join::NestedLoop, Join::Cross]),
            _ => work.stored_scans(),
        }
    }

    /// For joins and scans, in the amount that they drive.
    pub(super) fn read_stage(self, Pairing { before, after, .. }: &Pairing, pair: &StagePair) -> Measurement {
        let amount = |stage: Option<&StageProfile>| stage.map_or(0.0, |stage| self.of_stage(stage));
        let (old, actual) = (amount(pair.before), amount(pair.after));
        // More cores mean more splits, and each task writes its own partial aggregates.
        let more_tasks =
            pair.before.zip(pair.after).map_or(1.0, |(old, new)| new.tasks as f64 / old.tasks.max(1) as f64);
        let by_cores = more_tasks.min(after.cluster.cores as f64 / before.cluster.cores.max(1) as f64).max(1.0);
        let expected = match self {
            Self::Exchanges => old,
            Self::Reads | Self::Scans if pair.measured_growth.is_some() => actual,
            Self::Reads | Self::Scans => old * pair.growth.max(1.0),
            Self::Shuffle if pair.before.is_some_and(shuffles_its_input) => old * pair.growth.max(pair.growth.sqrt()),
            _ => old * pair.growth.max(1.0) * by_cores,
        };
        Measurement { expected, actual }
    }

    fn of_stage(self, stage: &StageProfile) -> f64 {
        match self {
            // When adaptive execution cancels a stage is a matter of timing.
            _ if stage.abandoned => 0.0,
            Self::Exchanges => f64::from(stage.shuffles()),
            Self::Shuffle | Self::Joins => stage.shuffle_bytes.as_f64(),
            Self::CrossJoins => stage.core_ms.as_f64(),
            Self::Spill => stage.disk_spill_bytes.as_f64(),
            Self::Reads | Self::Scans => stage.input_records as f64,
            Self::Tasks => stage.tasks as f64,
        }
    }
}

/// Whether its shuffle is its rows and shrinks with them, unlike partial aggregates or a few block headers.
fn shuffles_its_input(stage: &StageProfile) -> bool {
    stage.shuffle_bytes >= Bytes::mib(1) && stage.input_records > 0 && stage.shuffle_records >= stage.input_records
}

//! Two runs side by side, and how much more data each stage had.
//!
//! Reading more is not always having more: a second scan, a lost cache or a lost filter is the code's doing. So
//! growth is measured only where the same scan stands in both runs, and handed down from there through the shuffles.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::matching;
use super::profile::{Profile, StageProfile, WorkKind, WorkProfile};
use crate::timeline::operators;
use crate::units::{Bytes, ratio};

/// Where a first shuffle stands in for the input, more growth than this is a lost map-side combine.
const MAX_STAND_IN_GROWTH: f64 = 4.0;
/// The size of a smaller shuffle is mostly that of its block headers.
const MIN_TELLING_SHUFFLE: Bytes = Bytes(64 << 10);

pub struct Pairing<'a> {
    pub before: &'a Profile,
    pub after: &'a Profile,
    pub work: Vec<WorkPair<'a>>,
    /// The later run's data against the earlier one's. `None` if no stage tells.
    pub input_growth: Option<f64>,
}

/// At least one side is there.
pub struct WorkPair<'a> {
    pub before: Option<&'a WorkProfile>,
    pub after: Option<&'a WorkProfile>,
    pub stages: Vec<StagePair<'a>>,
}

pub struct StagePair<'a> {
    pub before: Option<&'a StageProfile>,
    pub after: Option<&'a StageProfile>,
    /// The growth of its own input, where both sides read the same source in the same way.
    pub measured_growth: Option<f64>,
    /// The growth of the data that reaches it, had the code stayed as it was.
    pub growth: f64,
}

impl<'a> Pairing<'a> {
    pub fn new(before: &'a Profile, after: &'a Profile) -> Self {
        let work = matching::pairs(&before.work, &after.work).into_iter().map(WorkPair::new).collect();
        let mut pairing = Self { before, after, work, input_growth: None };
        let measured = pairing.stages().filter_map(|pair| Some((own_records(pair.before?), pair.measured_growth?)));
        pairing.input_growth = weighted_mean(measured);
        pairing.hand_down_growth();
        pairing
    }

    pub fn stages(&self) -> impl Iterator<Item = &StagePair<'a>> + Clone {
        self.work.iter().flat_map(|work| &work.stages)
    }

    /// Whether it is a batch that only one of two streams had, because that one ran for longer.
    pub fn is_further_batch(&self, work: &WorkPair) -> bool {
        self.before.streaming && self.after.streaming && (work.before.is_none() || work.after.is_none())
    }

    fn hand_down_growth(&mut self) {
        let usual = self.input_growth.unwrap_or(1.0);
        let mut written = FxHashMap::default();
        // Spark numbers a stage after its parents.
        let stages = self.work.iter_mut().flat_map(|work| &mut work.stages);
        for pair in stages.sorted_by_key(|pair| pair.before.map(|stage| stage.id)) {
            let Some(stage) = pair.before else { continue };
            let own = (stage.reads_input() || pair.measured_growth.is_some())
                .then(|| (own_records(stage), pair.measured_growth.unwrap_or(usual)));
            let inherited = stage.parents.iter().filter_map(|parent| written.get(parent).copied());
            pair.growth = weighted_mean(own.into_iter().chain(inherited)).unwrap_or(usual);
            written.insert(stage.id, (stage.shuffle_records.max(1), pair.growth));
        }
    }
}

impl<'a> WorkPair<'a> {
    fn new((before, after): (Option<&'a WorkProfile>, Option<&'a WorkProfile>)) -> Self {
        let stages_of = |work: Option<&'a WorkProfile>| work.map_or(&[][..], |work| &work.stages);
        let sources = before.zip(after).map(|(before, after)| Sources::new(before, after));
        let pair = |(before, after): (Option<&'a StageProfile>, Option<&'a StageProfile>)| {
            let measured_growth = before.zip(after).and_then(|(before, after)| sources.as_ref()?.growth(before, after));
            StagePair { before, after, measured_growth, growth: 1.0 }
        };
        Self {
            before,
            after,
            stages: matching::pairs(stages_of(before), stages_of(after)).into_iter().map(pair).collect(),
        }
    }

    /// The later side, or the earlier if it has vanished.
    pub fn either(&self) -> &'a WorkProfile {
        self.after.or(self.before).expect("a pair has a side")
    }
}

impl<'a> StagePair<'a> {
    pub fn either(&self) -> &'a StageProfile {
        self.after.or(self.before).expect("a pair has a side")
    }
}

/// How two versions of a query or job read their input.
struct Sources<'a> {
    before: &'a WorkProfile,
    after: &'a WorkProfile,
    are_same: bool,
    has_same_filters: bool,
    has_same_columns: bool,
}

impl<'a> Sources<'a> {
    fn new(before: &'a WorkProfile, after: &'a WorkProfile) -> Self {
        let counts = |work: &WorkProfile| [work.count(operators::is_source), work.count(operators::is_stored_scan)];
        let scans = before.scans_beside(after).collect_vec();
        Self {
            before,
            after,
            are_same: counts(before) == counts(after),
            has_same_filters: scans.iter().all(|(old, new)| old.filters == new.filters),
            has_same_columns: scans.iter().all(|(old, new)| old.columns == new.columns),
        }
    }

    fn growth(&self, before: &StageProfile, after: &StageProfile) -> Option<f64> {
        let scans_of = |work: &WorkProfile, stage: &StageProfile| {
            work.scans
                .iter()
                .filter(|scan| scan.operation.is_some() && scan.operation == stage.origin.operation)
                .map(|scan| scan.filters)
                .collect_vec()
        };
        let is_same_scan = || {
            let scans = scans_of(self.before, before);
            !scans.is_empty() && scans == scans_of(self.after, after)
        };
        if !(self.are_same && self.has_same_filters || is_same_scan()) {
            return None;
        }
        let of = |amount: fn(&StageProfile) -> u64| ratio(amount(after), amount(before)).filter(|&growth| growth > 0.0);
        let by_records = of(|stage| stage.scanned_rows).or(of(|stage| stage.input_records));
        // With vectored reads, Spark counts only the bytes of a Parquet file's footer. From the cache it counts
        // batches as records, and bytes that depend on how well those compress.
        let has_real_bytes = [before, after]
            .iter()
            .all(|stage| (stage.scanned_rows..=stage.input_bytes.0).contains(&stage.input_records));
        let by_bytes = of(|stage| stage.input_bytes.0).filter(|_| has_real_bytes && self.has_same_columns);
        let by_input = by_records.into_iter().chain(by_bytes).reduce(f64::max);
        by_input.map(|growth| self.bounded(growth)).or_else(|| self.stand_in(before, after))
    }

    /// In a changed plan, a small input's stage may have been matched with a large one's. The sum is safe from that.
    fn bounded(&self, growth: f64) -> f64 {
        let records = |work: &WorkProfile| {
            work.stages.iter().map(|stage| stage.input_records.max(stage.scanned_rows) as f64).sum::<f64>()
        };
        if self.before.stages.len() == self.after.stages.len() {
            return growth;
        }
        let overall = records(self.after).max(1.0) / records(self.before).max(1.0);
        growth.clamp(overall.min(1.0), overall.max(1.0))
    }

    /// An RDD made in the driver logs no input. Its first shuffle is the only sign of its size.
    fn stand_in(&self, before: &StageProfile, after: &StageProfile) -> Option<f64> {
        let is_unlogged = |stage: &StageProfile| stage.parents.is_empty() && !stage.reads_input();
        let is_same_job = self.after.kind == WorkKind::Job
            && self.before.stages.len() == self.after.stages.len()
            && action(before) == action(after);
        // With more partitions on either side, the same data makes more partial results and more blocks.
        let tasks = |work: &WorkProfile| work.stages.iter().map(|stage| stage.tasks).collect_vec();
        let has_same_readers = tasks(self.before).get(1..) == tasks(self.after).get(1..);
        let growth = if before.shuffle_bytes >= MIN_TELLING_SHUFFLE {
            after.shuffle_bytes.over(before.shuffle_bytes)
        } else {
            ratio(after.shuffle_records, before.shuffle_records)
        };
        let is_plausible = |growth: &f64| (1.0 / MAX_STAND_IN_GROWTH..=MAX_STAND_IN_GROWTH).contains(growth);
        growth
            .filter(is_plausible)
            .filter(|_| is_same_job && has_same_readers && is_unlogged(before) && is_unlogged(after))
    }
}

fn own_records(stage: &StageProfile) -> u64 {
    [stage.scanned_rows, stage.input_records, stage.shuffle_records]
        .into_iter()
        .find(|&records| records > 0)
        .unwrap_or(1)
}

fn weighted_mean(values: impl Iterator<Item = (u64, f64)>) -> Option<f64> {
    let add = |(weights, sum), (weight, value): (u64, f64)| (weights + weight as f64, sum + weight as f64 * value);
    let (weights, sum) = values.fold((0.0, 0.0), add);
    (weights > 0.0).then(|| sum / weights)
}

/// The call that made an RDD stage, such as `reduceByKey`.
fn action(stage: &StageProfile) -> Option<&str> {
    let named = stage.origin.operation.as_ref().and_then(|operation| operation.subject.as_deref());
    named.or_else(|| stage.origin.call_site.as_ref()?.split(' ').next())
}

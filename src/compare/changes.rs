//! The lists of a comparison: what got slower or faster, and what changed in plans, settings and findings.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::attribution::difference;
use super::pairing::{Pairing, StagePair, WorkPair};
use super::plan;
use super::profile::{FindingProfile, Profile, StageProfile, WorkKind, WorkProfile};
use crate::units::{Bytes, Millis, StageId, Text};
use crate::words::{number, times};

/// Two runs of the same work differ by this much: a share of its own time, and a share of the whole run's.
const NOISE: f64 = 0.1;
const NOISE_OF_RUN: f64 = 0.01;
const MIN_CHANGE: Millis = Millis(200);
/// An amount is worth a mention when it grew or shrank by this factor.
const NOTABLE: f64 = 1.25;

/// How a piece of work changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    /// It takes longer, beyond noise.
    Slower,
    /// It takes less time, beyond noise.
    Faster,
    /// Only the later run has it.
    Appeared,
    /// Only the earlier run has it.
    Vanished,
    /// The difference is within noise.
    Same,
}

/// A query, job or stage in both runs.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct WorkChange {
    /// What it does and where in the user's code, in words.
    pub label: String,
    /// How it changed.
    pub trend: Trend,
    /// Spark's id in the earlier run.
    pub before_id: Option<u64>,
    /// Spark's id in the later run.
    pub after_id: Option<u64>,
    /// Its time in the earlier run; for a stage, without its wait behind other stages.
    pub before_ms: Option<Millis>,
    /// The same in the later run.
    pub after_ms: Option<Millis>,
    /// The later time less the earlier.
    pub change_ms: i64,
    /// The change in the core time of its tasks.
    pub core_change_ms: i64,
    /// For a stage, the amounts that changed; for a query, how its plan did.
    pub details: Vec<String>,
}

/// A setting that differs between two runs.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SettingChange {
    /// Its name.
    pub name: Text,
    /// Its earlier value; `null` if it was not set.
    pub before: Option<Text>,
    /// Its later value; `null` if it was not set.
    pub after: Option<Text>,
}

impl WorkChange {
    fn new(
        pairing: &Pairing,
        label: &str,
        [before, after]: [Option<(u64, Millis)>; 2],
        cores: (Millis, Millis),
    ) -> Self {
        let [old, new] = [before, after].map(|side| side.map_or(Millis::ZERO, |(_, time)| time));
        let noise = old.scaled(NOISE).max(pairing.before.wall_ms.scaled(NOISE_OF_RUN)).max(MIN_CHANGE);
        let trend = match (before, after) {
            (None, _) => Trend::Appeared,
            (_, None) => Trend::Vanished,
            _ if new > old + noise => Trend::Slower,
            _ if old > new + noise => Trend::Faster,
            _ => Trend::Same,
        };
        Self {
            label: label.to_owned(),
            trend,
            before_id: before.map(|(id, _)| id),
            after_id: after.map(|(id, _)| id),
            before_ms: before.map(|(_, time)| time),
            after_ms: after.map(|(_, time)| time),
            change_ms: difference(old, new) as i64,
            core_change_ms: difference(cores.0, cores.1) as i64,
            details: Vec::new(),
        }
    }

    pub(crate) fn of_stage(pairing: &Pairing, pair: &StagePair) -> Self {
        let side = |stage: Option<&StageProfile>, run: &Profile| {
            stage.map(|stage| (stage.id.0.into(), stage.own_time(&run.cluster)))
        };
        let sides = [side(pair.before, pairing.before), side(pair.after, pairing.after)];
        let cores = [pair.before, pair.after].map(|stage| stage.map_or(Millis::ZERO, |stage| stage.core_ms));
        Self { details: amounts(pair), ..Self::new(pairing, &pair.either().label, sides, cores.into()) }
    }

    /// How its time changed, and what else did.
    pub(crate) fn describe(&self) -> String {
        let time = match (self.before_ms, self.after_ms) {
            (Some(before), Some(after)) => format!("{before} -> {after}"),
            (None, after) => format!("new, {}", after.unwrap_or_default()),
            (Some(before), None) => format!("gone, was {before}"),
        };
        [&time].into_iter().chain(&self.details).join("; ")
    }

    fn of_work(pairing: &Pairing, pair: &WorkPair) -> Self {
        let sides = [pair.before, pair.after].map(|work| work.map(|work| (work.id, work.duration_ms)));
        let details = pair.plan_changes();
        Self { details, ..Self::new(pairing, &pair.either().label, sides, pair.sums(|stage| stage.core_ms)) }
    }
}

impl WorkPair<'_> {
    pub fn plan_changes(&self) -> Vec<String> {
        let has_plan = |work: &&WorkProfile| !work.operators.is_empty();
        let both = self.before.filter(has_plan).zip(self.after.filter(has_plan));
        both.map(|(before, after)| plan::changes(before, after)).unwrap_or_default()
    }
}

fn ranked(changes: impl Iterator<Item = WorkChange>) -> Vec<WorkChange> {
    changes.sorted_by_key(|change| Reverse(change.change_ms.unsigned_abs())).collect()
}

pub(super) fn stages(pairing: &Pairing) -> Vec<WorkChange> {
    ranked(pairing.stages().map(|pair| WorkChange::of_stage(pairing, pair)))
}

pub(super) fn work(pairing: &Pairing, kind: WorkKind) -> Vec<WorkChange> {
    ranked(pairing.work.iter().filter(|pair| pair.either().kind == kind).map(|pair| WorkChange::of_work(pairing, pair)))
}

/// What differs in a stage besides its time.
fn amounts(pair: &StagePair) -> Vec<String> {
    type Amount = (&'static str, fn(&StageProfile) -> u64, fn(u64) -> String);
    let amounts: [Amount; 4] = [
        ("input records", |stage| stage.input_records, number),
        ("tasks", |stage| stage.tasks, number),
        ("shuffle", |stage| stage.shuffle_bytes.0, |bytes| Bytes(bytes).to_string()),
        ("spill", |stage| stage.disk_spill_bytes.0, |bytes| Bytes(bytes).to_string()),
    ];
    let describe = |(name, of, show): Amount| match (pair.before.map(of), pair.after.map(of)) {
        (Some(old), Some(new)) => (old.max(new) as f64 > old.min(new) as f64 * NOTABLE)
            .then(|| format!("{name} {} -> {}", show(old), show(new))),
        (old, new) => old.or(new).filter(|&amount| amount > 0).map(|amount| format!("{name} {}", show(amount))),
    };
    let tasks = pair.before.zip(pair.after).and_then(|(before, after)| task_times(before, after));
    amounts.into_iter().filter_map(describe).chain(tasks).collect()
}

/// Tells a few slow tasks from all of them being slow.
fn task_times(before: &StageProfile, after: &StageProfile) -> Option<String> {
    let has_grown = |old: Millis, new: Millis| new > old.scaled(NOTABLE) + MIN_CHANGE;
    let has_changed = |old, new| has_grown(old, new) || has_grown(new, old);
    let (old, new) = (before.longest_task_ms, after.longest_task_ms);
    if has_changed(before.median_task_ms, after.median_task_ms) {
        Some(format!("median task {} -> {}", before.median_task_ms, after.median_task_ms))
    } else {
        let skew = new.over(after.median_task_ms).filter(|_| has_changed(old, new));
        skew.map(|skew| format!("slowest task {old} -> {new}, {} the median", times(skew)))
    }
}

pub(super) fn settings(before: &Profile, after: &Profile) -> Vec<SettingChange> {
    let version = ("Spark version".into(), before.spark_version.clone(), after.spark_version.clone());
    let names: BTreeSet<_> = before.settings.keys().chain(after.settings.keys()).collect();
    let values = names
        .into_iter()
        .map(|name| (name.clone(), before.settings.get(name).cloned(), after.settings.get(name).cloned()));
    let changed = [version].into_iter().chain(values).filter(|(_, before, after)| before != after);
    changed.map(|(name, before, after)| SettingChange { name, before, after }).collect()
}

/// The findings that only the later run has, and those that only the earlier one has.
pub(super) fn findings(pairing: &Pairing) -> (Vec<FindingProfile>, Vec<FindingProfile>) {
    let matched = pairing.stages().filter_map(|pair| Some((pair.before?.id, pair.after?.id)));
    let later_id: FxHashMap<StageId, StageId> = matched.collect();
    let is_same = |old: &FindingProfile, new: &FindingProfile| {
        let shares_stage = || old.stages.iter().filter_map(|id| later_id.get(id)).any(|id| new.stages.contains(id));
        old.rule == new.rule && (old.stages.is_empty() || new.stages.is_empty() || shares_stage())
    };
    let (before, after) = (&pairing.before.findings, &pairing.after.findings);
    (
        after.iter().filter(|new| !before.iter().any(|old| is_same(old, new))).cloned().collect(),
        before.iter().filter(|old| !after.iter().any(|new| is_same(old, new))).cloned().collect(),
    )
}

//! Merges repeats, prices the most promising candidates by replay, and ranks them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rayon::prelude::*;

use super::{Candidate, Finding, FindingKind, Rule, RuleSettings, Saving};
use crate::analysis::{Analysis, Place};
use crate::simulation::{AllocationOverrides, Change, Estimate, Simulator};
use crate::timeline::StageIndex;
use crate::units::Millis;
use crate::words::count;

/// Each replay costs about as much as a row of the executor table. This many always run, and further ones while all
/// of them together hold no more than so many tasks. The rest are findings without a figure.
const MIN_REPLAYS: usize = 20;
const MAX_REPLAYED_TASKS: usize = 2_000_000;
const MAX_STAGES_LISTED: usize = 50;
/// Cost must fall by this share to be worth a finding that saves no time. It ranks at half the worth of time,
/// since time saved is cost saved too.
const MIN_COST_SHARE: f64 = 0.1;
const COST_WEIGHT: f64 = 0.5;
/// A fault off the critical path is still named if it would have cost this share of the run on it.
const NOTABLE_SHARE: f64 = 0.2;

/// One cause, with all its occurrences, the costliest first.
struct Cause {
    rule: &'static Rule,
    occurrences: Vec<Candidate>,
    /// The most wall time that its fix could save.
    bound: Millis,
}

struct Priced {
    finding: Finding,
    /// The share of the run that it is worth.
    worth: f64,
    explained: Vec<StageIndex>,
}

pub(super) fn rank(
    analysis: &Analysis,
    simulator: Option<&Simulator>,
    settings: &RuleSettings,
    candidates: Vec<(&'static Rule, Vec<Candidate>)>,
) -> Vec<Finding> {
    // Waiting for a person or a trigger is not the job's time, and would make every saving look small.
    let split = analysis.chain.split;
    let active = analysis.wall() - split.idle_ms - split.trigger_wait_ms;
    let floor = settings.min_saving.max(active.scaled(settings.min_share));

    let causes = candidates.into_iter().flat_map(|(rule, found)| merge(rule, found));
    let causes = causes
        .filter(|cause| !cause.is_replayed() || cause.bound >= floor || cause.first().kind != FindingKind::Waste)
        .collect_vec();
    let tasks: usize = analysis.run.stages.iter().map(|stage| stage.tasks.len() + 10).sum();
    let replayed = (0..causes.len())
        .filter(|&at| causes[at].is_replayed())
        .k_largest_by_key(MIN_REPLAYS.max(MAX_REPLAYED_TASKS / tasks.max(1)), |&at| (causes[at].bound, Reverse(at)));
    let replayed: BTreeSet<_> = replayed.collect();
    let pricer = simulator.filter(|_| !replayed.is_empty()).map(|simulator| Pricer::new(simulator, analysis));
    let price = |(at, cause): (usize, &Cause)| {
        cause.price(analysis, pricer.as_ref().filter(|_| replayed.contains(&at)), floor, settings)
    };
    let priced: Vec<_> = causes.par_iter().enumerate().filter_map(price).collect();

    let priced = without_symptoms(priced);
    let is_fatal = |priced: &Priced| priced.finding.kind == FindingKind::Fatal;
    let ranked = priced.into_iter().sorted_by(|a, b| {
        is_fatal(b).cmp(&is_fatal(a)).then(b.worth.total_cmp(&a.worth)).then(b.finding.kind.cmp(&a.finding.kind))
    });
    ranked.map(|priced| priced.finding).collect()
}

/// Rules are in order of precedence. The first to explain a stage keeps it, unless a later one is worth far more.
fn without_symptoms(priced: Vec<Priced>) -> Vec<Priced> {
    let (mut kept, mut owners) = (Vec::<Priced>::new(), BTreeMap::<StageIndex, usize>::new());
    for next in priced {
        let owner = next.explained.first().and_then(|stage| owners.get(stage)).map(|&owner| &mut kept[owner]);
        match owner.filter(|owner| owner.finding.rule != next.finding.rule && owner.worth * 3.0 >= next.worth) {
            Some(_) if next.finding.kind != FindingKind::Waste => kept.push(next),
            Some(owner) if owner.finding.symptoms.contains(&next.finding.rule) => {}
            Some(owner) => owner.finding.symptoms.push(next.finding.rule),
            None => {
                for &stage in &next.explained {
                    owners.entry(stage).or_insert(kept.len());
                }
                kept.push(next);
            }
        }
    }
    kept
}

/// The same fault at the same place in the code is one cause, however many stages and queries it spans.
fn merge(rule: &'static Rule, candidates: Vec<Candidate>) -> Vec<Cause> {
    let without_digits =
        |text: &Option<String>| text.as_ref().map(|text| text.replace(|c: char| c.is_ascii_digit(), ""));
    let key = |candidate: &Candidate| {
        let Place { operator, call_site, description, .. } = &candidate.place;
        match &candidate.cause {
            Some(cause) => [Some(cause.clone()), None, None],
            None => [
                call_site.clone(),
                without_digits(operator),
                without_digits(description).filter(|_| call_site.is_none()),
            ],
        }
    };
    let mut causes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for candidate in candidates.into_iter().sorted_by_key(|candidate| Reverse(candidate.bound())) {
        causes.entry(key(&candidate)).or_default().push(candidate);
    }
    let cause = |occurrences: Vec<Candidate>| Cause {
        rule,
        bound: occurrences.iter().map(Candidate::bound).sum(),
        occurrences,
    };
    causes.into_values().map(cause).collect()
}

/// Replays the recorded cluster with and without a change.
struct Pricer<'a> {
    simulator: &'a Simulator<'a>,
    /// A stream ends at the same time however fast it is, so it is priced with its batches back to back.
    premise: Option<Change>,
    before: Estimate,
}

impl<'a> Pricer<'a> {
    fn new(simulator: &'a Simulator<'a>, analysis: &Analysis) -> Self {
        let premise = analysis.run.is_streaming().then_some(Change::NoTriggers);
        let before =
            simulator.scenario(premise.as_slice(), AllocationOverrides::default()).estimate(simulator.recorded_size());
        Self { simulator, premise, before }
    }

    /// The wall time and the allocated core time that the changes save.
    fn saving(&self, changes: &[Change]) -> (Millis, Millis) {
        let changes = [changes, self.premise.as_slice()].concat();
        let after =
            self.simulator.scenario(&changes, AllocationOverrides::default()).estimate(self.simulator.recorded_size());
        (self.before.wall - after.wall, self.before.allocated - after.allocated)
    }
}

impl Candidate {
    fn bound(&self) -> Millis {
        if let Saving::Replay(_, bound) = self.saving { bound } else { Millis::ZERO }
    }
}

impl Cause {
    fn first(&self) -> &Candidate {
        &self.occurrences[0]
    }

    fn is_replayed(&self) -> bool {
        matches!(self.first().saving, Saving::Replay(..))
    }

    fn changes(&self) -> Vec<Change> {
        let of = |candidate: &Candidate| {
            if let Saving::Replay(changes, _) = &candidate.saving { changes.clone() } else { Vec::new() }
        };
        self.occurrences.iter().flat_map(of).collect()
    }

    /// `None` if it is not worth the reader's time.
    fn price(
        &self,
        analysis: &Analysis,
        pricer: Option<&Pricer>,
        floor: Millis,
        settings: &RuleSettings,
    ) -> Option<Priced> {
        let (first, changes, wall, available) =
            (self.first(), self.changes(), analysis.wall(), analysis.accounts.available);
        let (saves, saves_cores, cost_share) = match (&first.saving, pricer) {
            (Saving::Replay(..), Some(pricer)) => {
                let (time, cores) =
                    Some(pricer.saving(&changes)).filter(|&(time, _)| time >= floor).unwrap_or_default();
                (Some(time), Some(cores), 0.0)
            }
            (&Saving::CoreTime(saving), _) => (Some(Millis::ZERO), Some(saving), saving.share_of(available)),
            (&Saving::Memory(share), _) => (Some(Millis::ZERO), None, share * COST_WEIGHT),
            (Saving::Replay(..) | Saving::Unknown, _) => (None, None, 0.0),
        };
        let worth = saves.unwrap_or_default().share_of(wall).max(cost_share * COST_WEIGHT);
        let is_off_path = self.is_replayed() && saves == Some(Millis::ZERO) && first.kind == FindingKind::Waste;
        let is_shown = match first.saving {
            _ if first.kind != FindingKind::Waste => true,
            Saving::Replay(..) => {
                worth > 0.0
                    || saves.is_none()
                    || is_off_path && first.notable_off_path && self.bound.share_of(wall) >= NOTABLE_SHARE
            }
            Saving::CoreTime(saving) => {
                cost_share >= MIN_COST_SHARE && saving >= settings.min_saving * analysis.accounts.peak_cores
            }
            Saving::Memory(_) | Saving::Unknown => true,
        };

        let stages = self.occurrences.iter().flat_map(|candidate| &candidate.stages).copied().unique().collect_vec();
        let repeats = (self.occurrences.len() > 1)
            .then(|| format!(" It occurs {}.", count(self.occurrences.len() as u64, "time")));
        let off_path =
            is_off_path.then_some(" It is off the critical path, so fixing it saves no time on this cluster.");
        let finding = Finding {
            rule: self.rule.id.to_owned(),
            kind: first.kind,
            stage: first.place.stage,
            saves_ms: saves,
            saves_core_ms: saves_cores,
            saves_memory_share: if let Saving::Memory(share) = first.saving { Some(share) } else { None },
            title: first.title.clone(),
            evidence: format!("{}{}{}", first.evidence, repeats.unwrap_or_default(), off_path.unwrap_or_default()),
            advice: first.advice.clone(),
            conf: first.conf.clone(),
            place: first.place.clone(),
            count: self.occurrences.len() as u64,
            stages: stages
                .iter()
                .map(|&stage| analysis.run.stages[stage].id)
                .unique()
                .take(MAX_STAGES_LISTED)
                .collect(),
            symptoms: Vec::new(),
            changes,
        };
        is_shown.then(|| Priced { finding, worth, explained: if first.explains_stages { stages } else { Vec::new() } })
    }
}

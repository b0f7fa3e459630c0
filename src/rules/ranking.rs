//! Merges repeats, prices the most promising candidates by replay, and ranks them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rayon::prelude::*;

use super::pricing::{Price, Pricer};
use super::{Advice, Candidate, Cause, Finding, FindingKind, Proposal, Review, Rule, RuleSettings, Saving, effects_of};
use crate::analysis::{Analysis, Place};
use crate::simulation::{Simulator, WhatIf};
use crate::timeline::StageIndex;
use crate::units::Millis;
use crate::words::{count, percent};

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
/// What looks like a symptom is a finding of its own if it is worth this many times its cause.
const OUTWEIGHS: f64 = 3.0;

/// One cause, with all its occurrences, the costliest first.
struct Merged {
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
) -> Review {
    // Waiting for a person or a trigger is not the job's time, and would make every saving look small.
    let split = analysis.chain.split;
    let active = analysis.wall() - split.idle_ms - split.trigger_wait_ms;
    let floor = settings.min_saving.max(active.scaled(settings.min_share));
    let mut causes = candidates.into_iter().flat_map(|(rule, found)| merge(rule, found)).collect_vec();
    causes.retain(|cause| !cause.is_replayed() || cause.bound >= floor || cause.first().kind != FindingKind::Waste);

    let tasks: usize = analysis.run.stages.iter().map(|stage| stage.tasks.len() + 10).sum();
    let replayed = (0..causes.len())
        .filter(|&at| causes[at].is_replayed())
        .k_largest_by_key(MIN_REPLAYS.max(MAX_REPLAYED_TASKS / tasks.max(1)), |&at| (causes[at].bound, Reverse(at)));
    let replayed: BTreeSet<_> = replayed.collect();
    let pricer = simulator.filter(|_| !replayed.is_empty()).and_then(Pricer::new);
    let price = |(at, cause): (usize, &Merged)| {
        cause.price(analysis, pricer.as_ref().filter(|_| replayed.contains(&at)), floor, settings)
    };
    let mut priced = without_symptoms(causes.par_iter().enumerate().filter_map(price).collect());

    let class = |priced: &Priced| (priced.finding.kind != FindingKind::Fatal, priced.finding.minor);
    priced.sort_by(|a, b| {
        class(a).cmp(&class(b)).then(b.worth.total_cmp(&a.worth)).then(b.finding.kind.cmp(&a.finding.kind))
    });
    let by_promise = causes.iter().sorted_by_key(|cause| Reverse(cause.bound));
    Review {
        findings: priced.into_iter().map(|priced| priced.finding).collect(),
        proposals: by_promise.flat_map(Merged::proposals).collect(),
    }
}

/// Rules are in order of precedence. The first to explain a stage keeps it, unless a later one is worth far more.
fn without_symptoms(priced: Vec<Priced>) -> Vec<Priced> {
    let (mut kept, mut owners) = (Vec::<Priced>::new(), BTreeMap::<StageIndex, usize>::new());
    for next in priced {
        let owner = next.explained.first().and_then(|stage| owners.get(stage)).map(|&owner| &mut kept[owner]);
        match owner.filter(|owner| owner.finding.rule != next.finding.rule && owner.worth * OUTWEIGHS >= next.worth) {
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
fn merge(rule: &'static Rule, candidates: Vec<Candidate>) -> Vec<Merged> {
    let without_digits =
        |text: &Option<String>| text.as_ref().map(|text| text.replace(|c: char| c.is_ascii_digit(), ""));
    let key = |candidate: &Candidate| {
        let Place { operator, call_site, description, .. } = &candidate.place;
        let place = || {
            [call_site.clone(), without_digits(operator), without_digits(description).filter(|_| call_site.is_none())]
        };
        (candidate.cause.clone(), (candidate.cause == Cause::Place).then(place))
    };
    let mut causes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for candidate in candidates.into_iter().sorted_by_key(|candidate| Reverse(candidate.bound())) {
        causes.entry(key(&candidate)).or_default().push(candidate);
    }
    let cause = |occurrences: Vec<Candidate>| Merged {
        rule,
        bound: occurrences.iter().map(Candidate::bound).sum(),
        occurrences,
    };
    causes.into_values().map(cause).collect()
}

impl Candidate {
    fn bound(&self) -> Millis {
        if let Saving::Replay { bound, .. } = self.saving { bound } else { Millis::ZERO }
    }
}

impl Merged {
    fn first(&self) -> &Candidate {
        &self.occurrences[0]
    }

    fn is_replayed(&self) -> bool {
        matches!(self.first().saving, Saving::Replay { .. })
    }

    /// The settings among its advice that a `--conf` can carry out.
    fn proposals(&self) -> Vec<Proposal> {
        let first = self.first();
        let proposal = |advice: &Advice| match advice {
            Advice::Set(changes, effect) if !advice.needs_code() => Some(Proposal {
                rule: self.rule.id,
                kind: first.kind,
                changes: changes.clone(),
                effect: effect.clone(),
            }),
            _ => None,
        };
        first.advice.iter().filter_map(proposal).collect()
    }

    /// The run with its first advice carried out.
    fn fix(&self, analysis: &Analysis) -> WhatIf {
        match (self.first().advice.first(), self.first().kind) {
            (Some(Advice::Set(settings, _)), FindingKind::Waste) => effects_of(analysis, settings),
            _ => {
                let of = |candidate: &Candidate| match &candidate.saving {
                    Saving::Replay { changes, .. } => changes.clone(),
                    _ => Vec::new(),
                };
                WhatIf {
                    changes: self.occurrences.iter().flat_map(of).collect(),
                    heap: self.first().heap,
                    ..WhatIf::default()
                }
            }
        }
    }

    /// `None` if it is not worth the reader's time.
    fn price(
        &self,
        analysis: &Analysis,
        pricer: Option<&Pricer>,
        floor: Millis,
        settings: &RuleSettings,
    ) -> Option<Priced> {
        let (first, wall) = (self.first(), analysis.wall());
        let mut finding = self.finding(analysis);
        let mut cost_share = 0.0;
        match (&first.saving, pricer) {
            (Saving::Replay { spread, .. }, Some(pricer)) => {
                finding.fix = self.fix(analysis);
                let Price { wall: saving, core_time, added_cost } =
                    Some(pricer.price(&finding.fix)).filter(|price| price.wall >= floor).unwrap_or_default();
                let (low, high) = spread.around(saving, self.bound, wall);
                (finding.saves_ms, finding.saves_low_ms, finding.saves_high_ms) = (Some(saving), Some(low), Some(high));
                (finding.saves_core_ms, finding.adds_cost_share) = (Some(core_time), added_cost);
                finding.minor = saving == Millis::ZERO && first.kind == FindingKind::Waste;
            }
            (&Saving::CoreTime(saving), _) => {
                (finding.saves_ms, finding.saves_core_ms) = (Some(Millis::ZERO), Some(saving));
                cost_share = saving.share_of(analysis.accounts.available);
            }
            (&Saving::Memory(share), _) => {
                (finding.saves_ms, finding.saves_memory_share) = (Some(Millis::ZERO), Some(share));
                cost_share = share * COST_WEIGHT;
            }
            (Saving::Replay { .. } | Saving::Unknown, _) => {}
        }
        if let Some(share) = finding.adds_cost_share {
            finding.advice += &format!(" That raises the cost by about {}.", percent(share));
        }
        if finding.minor {
            finding.evidence += " It is off the critical path, so fixing it saves no time on this cluster.";
        }
        let is_shown = match first.saving {
            _ if first.kind != FindingKind::Waste => true,
            Saving::Replay { .. } => {
                !finding.minor || first.notable_off_path && self.bound.share_of(wall) >= NOTABLE_SHARE
            }
            Saving::CoreTime(saving) => {
                cost_share >= MIN_COST_SHARE && saving >= settings.min_saving * analysis.accounts.peak_cores
            }
            Saving::Memory(_) | Saving::Unknown => true,
        };
        let worth = finding.saves_ms.unwrap_or_default().share_of(wall).max(cost_share * COST_WEIGHT);
        let explained = if first.explains_stages {
            self.stages().sorted_by_key(|&stage| Reverse(analysis.core_time(stage))).collect()
        } else {
            Vec::new()
        };
        is_shown.then_some(Priced { finding, worth, explained })
    }

    fn stages(&self) -> impl Iterator<Item = StageIndex> {
        self.occurrences.iter().flat_map(|candidate| &candidate.stages).copied().unique()
    }

    /// Without its price.
    fn finding(&self, analysis: &Analysis) -> Finding {
        let (first, times) = (self.first(), self.occurrences.len() as u64);
        let repeats = if times > 1 { format!(" It occurs {}.", count(times, "time")) } else { String::new() };
        let example = |advice: &Advice| if let Advice::Edit(_, example) = advice { example.clone() } else { None };
        let settings = first.advice.iter().map(Advice::settings).find(|settings| !settings.is_empty());
        Finding {
            rule: self.rule.id.to_owned(),
            kind: first.kind,
            stage: first.place.stage,
            title: first.title.clone(),
            evidence: format!("{}{repeats}", first.evidence),
            advice: Advice::sentences(&first.advice),
            needs_code: first.advice.first().is_some_and(Advice::needs_code),
            example: first.advice.first().and_then(example),
            conf: settings
                .unwrap_or_default()
                .iter()
                .filter(|change| !change.is_in_code)
                .map(ToString::to_string)
                .collect(),
            place: first.place.clone(),
            count: times,
            stages: self.stages().map(|stage| analysis.run.stages[stage].id).unique().take(MAX_STAGES_LISTED).collect(),
            ..Finding::default()
        }
    }
}

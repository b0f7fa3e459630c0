//! Chooses among the rules' proposals. Each must earn its place beside the others.

use itertools::Itertools;
use rayon::prelude::*;

use super::{Goal, Tuner};
use crate::analysis::Memory;
use crate::rules::{FindingKind, Proposal, round_up_memory};
use crate::simulation::{Scenario, Size};
use crate::sizing::{Cost, SAME_TIME_FACTOR};
use crate::spark::SettingChange;
use crate::units::Millis;

/// Each costs up to three replays.
const MAX_PROPOSALS: usize = 12;
/// A smaller gain in time or cost is lost in the noise between two runs, and not worth a setting.
const MIN_GAIN: f64 = 0.03;
const MIN_TIME_GAIN: Millis = Millis(400);
/// The settings together must gain this much.
const MIN_TOTAL_GAIN: f64 = 0.05;
/// Blocks fall unevenly, and tasks need memory too.
const CACHE_HEADROOM: f64 = 1.2;

#[derive(Clone, Copy)]
struct Outcome {
    wall: Millis,
    cost: f64,
}

/// The changes of these proposals. Where two name one setting, the later one has it.
pub(super) fn merged(proposals: &[Proposal]) -> Vec<SettingChange> {
    let changes = proposals.iter().flat_map(|proposal| &proposal.changes).rev();
    let mut merged = changes.unique_by(|change| change.definition.name).cloned().collect_vec();
    merged.reverse();
    merged
}

impl Tuner<'_> {
    fn outcome(&self, scenario: &Scenario, size: Size) -> Outcome {
        Outcome { wall: scenario.estimate(size).wall, cost: Cost::of(scenario, size, self.prices).weight() }
    }

    fn is_better(&self, new: Outcome, old: Outcome, today: Outcome, gain: f64) -> bool {
        let is_faster = old.wall - new.wall >= old.wall.scaled(gain).max(MIN_TIME_GAIN);
        let is_cheaper = new.cost <= old.cost * (1.0 - gain);
        let is_as_fast = new.wall <= old.wall.scaled(SAME_TIME_FACTOR);
        match self.goal {
            Goal::Time => is_faster && new.cost <= today.cost || is_cheaper && is_as_fast,
            Goal::Cost | Goal::Save(_) => is_cheaper,
            Goal::Deadline(_) => is_faster || is_cheaper && is_as_fast,
        }
    }

    pub(super) fn select(&self) -> Vec<Proposal> {
        // The peak that was measured says nothing of more data.
        let holds = |proposal: &&Proposal| self.base.data <= 1.0 || proposal.rule != "memory-oversized";
        let all = self.review.proposals.iter().filter(holds).cloned().chain(self.room_for_cache());
        // What prevents a failure is needed whatever it costs, and goes last so that nothing overrides it.
        let (optional, needed): (Vec<_>, Vec<_>) = all.partition(|proposal| proposal.kind == FindingKind::Waste);
        if optional.is_empty() || !self.simulator().can_price() {
            return needed;
        }
        let size = self.simulator().recorded_size();
        let with_needed = |chosen: &[Proposal]| [chosen, &needed].concat();
        let outcome_of = |chosen: &[Proposal]| self.outcome(&self.scenario(&with_needed(chosen)), size);
        let today = if needed.is_empty() { self.outcome(self.base, size) } else { outcome_of(&[]) };
        let optional = optional
            .into_iter()
            .unique_by(|proposal| proposal.changes.iter().join(" "))
            .take(MAX_PROPOSALS)
            .collect_vec();
        let alone: Vec<_> =
            optional.into_par_iter().map(|proposal| (outcome_of(std::slice::from_ref(&proposal)), proposal)).collect();

        let (mut chosen, mut best) = (Vec::new(), today);
        for (by_itself, proposal) in alone.into_iter().sorted_by_key(|(outcome, _)| outcome.wall) {
            chosen.push(proposal);
            let outcome = if chosen.len() == 1 { by_itself } else { outcome_of(&chosen) };
            if self.is_better(outcome, best, today, MIN_GAIN) {
                best = outcome;
            } else {
                chosen.pop();
            }
        }
        if self.is_better(best, today, today, MIN_TOTAL_GAIN) { with_needed(&chosen) } else { needed }
    }

    /// Another size can do a setting's work, as more executors hold a cache that a larger heap was to hold.
    pub(super) fn still_needed(&self, chosen: &[Proposal], size: Size) -> Vec<Proposal> {
        let mut needed = chosen.to_vec();
        if size == self.simulator().recorded_size() {
            return needed;
        }
        for at in (0..chosen.len()).rev().filter(|&at| chosen[at].kind == FindingKind::Waste) {
            let fewer = [&needed[..at], &needed[at + 1..]].concat();
            let without = self.scenario(&fewer);
            let (old, new) = (self.outcome(&self.scenario(&needed), size), self.outcome(&without, size));
            if new.wall <= old.wall && new.cost <= old.cost && without.can_recommend(size) {
                needed = fewer;
            }
        }
        needed
    }

    /// With more data, a cache that fitted may need a larger heap.
    fn room_for_cache(&self) -> Option<Proposal> {
        let (simulator, run) = (self.simulator(), self.simulator().analysis.run);
        let (storage, needed) = self.base.storage(simulator.recorded_size());
        if self.base.data <= 1.0 || needed <= storage {
            return None;
        }
        let memory = simulator.analysis.memory;
        let heap =
            memory.heap_for_pool(memory.execution_pool(memory.heap).scaled(needed.share_of(storage) * CACHE_HEADROOM));
        let change = run.conf().change(Memory::heap_setting(run), round_up_memory(heap))?;
        Some(Proposal {
            rule: "cache-misfit",
            kind: FindingKind::Waste,
            changes: vec![change],
            effect: "the cache fits".to_owned(),
        })
    }
}

//! What a fix saves, by replaying the recorded cluster with and without it.

use super::Spread;
use crate::simulation::{Change, Estimate, Simulator, WhatIf};
use crate::sizing::{Cost, Prices};
use crate::units::Millis;

/// Two runs of the same job differ by about this share of their time, and a saving is the difference of two runs.
const NOISE: f64 = 0.04;
/// Starting a JVM alone varies by this much.
const MIN_NOISE: Millis = Millis(1000);
/// A rise in cost of less is not worth a word.
const MIN_ADDED_COST: f64 = 0.02;

pub(super) struct Pricer<'a> {
    simulator: &'a Simulator<'a>,
    /// A stream ends at the same time however fast it is, so it is priced with its batches back to back.
    premise: Option<Change>,
    before: Estimate,
    cost: Cost,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Price {
    pub wall: Millis,
    pub core_time: Millis,
    pub added_cost: Option<f64>,
}

impl<'a> Pricer<'a> {
    /// `None` if the replay cannot be believed.
    pub fn new(simulator: &'a Simulator<'a>) -> Option<Self> {
        let premise = simulator.analysis.run.is_streaming().then_some(Change::NoTriggers);
        let as_it_was = WhatIf { changes: Vec::from_iter(premise.clone()), ..WhatIf::default() };
        let (scenario, size) = (simulator.scenario(&as_it_was), simulator.recorded_size());
        let (before, cost) = (scenario.estimate(size), Cost::of(&scenario, size, Prices::default()));
        simulator.can_price().then_some(Self { simulator, premise, before, cost })
    }

    pub fn price(&self, fix: &WhatIf) -> Price {
        let mut fix = fix.clone();
        fix.changes.extend(self.premise.clone());
        let (scenario, size) = (self.simulator.scenario(&fix), self.simulator.recorded_size());
        let after = scenario.estimate(size);
        let growth = Cost::of(&scenario, size, Prices::default()).weight() / self.cost.weight() - 1.0;
        Price {
            wall: self.before.wall - after.wall,
            core_time: self.before.allocated - after.allocated,
            added_cost: (growth >= MIN_ADDED_COST).then_some(growth),
        }
    }
}

impl Spread {
    /// The range around a saving, which cannot be more than `bound`.
    pub(super) fn around(self, saving: Millis, bound: Millis, wall: Millis) -> (Millis, Millis) {
        let noise = wall.scaled(NOISE).max(MIN_NOISE).min(saving.per(3));
        (saving.scaled(self.0) - noise, (saving.scaled(self.1).min(bound.max(saving)) + noise).min(wall))
    }
}

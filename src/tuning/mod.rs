//! One consistent set of settings to ship, found by replaying the rules' proposals together.

mod resize;
mod select;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rules::{Proposal, Review, effects_of};
use crate::simulation::{Scenario, Simulator, Size, WhatIf};
use crate::sizing::{Prices, Row, SizeSweep, size_settings};
use crate::spark::SettingChange;
use crate::units::{Bytes, Millis};
use crate::words::count;

/// The part of a predicted gain that may not come, or come on top.
const GAIN_ERROR: f64 = 0.2;

/// What to tune for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// The least time at no more cost.
    #[default]
    Time,
    /// The least cost.
    Cost,
    /// The least cost within this many milliseconds.
    Deadline(Millis),
    /// The least time at a cost that is lower by this share.
    Save(f64),
}

pub struct Tuner<'a> {
    /// The run as it was, or with more data.
    pub base: &'a Scenario<'a>,
    pub review: &'a Review,
    pub goal: Goal,
    pub prices: Prices,
}

pub struct Tuned {
    /// Each with the reason for it.
    pub settings: Vec<(SettingChange, String)>,
    /// The rules whose proposals they are.
    pub rules: Vec<&'static str>,
    pub size: Size,
    pub heap: Bytes,
    pub container: Bytes,
    /// Without the settings, and with them.
    pub before: Row,
    pub after: Row,
    /// `None` for a goal without a target.
    pub reaches_target: Option<bool>,
}

impl<'a> Tuner<'a> {
    fn simulator(&self) -> &'a Simulator<'a> {
        self.base.simulator
    }

    fn scenario(&self, proposals: &[Proposal]) -> Scenario<'a> {
        let what_if = effects_of(self.simulator().analysis, &select::merged(proposals));
        self.simulator().scenario(&WhatIf { data: Some(self.base.data).filter(|&data| data != 1.0), ..what_if })
    }

    fn sweep<'b>(&self, scenario: &'b Scenario<'b>) -> SizeSweep<'b> {
        SizeSweep { scenario, prices: self.prices, cores: None }
    }

    pub fn tune(&self) -> Tuned {
        let (simulator, chosen) = (self.simulator(), self.select());
        let before = self.sweep(self.base).row(simulator.recorded_size());
        let mut changed = (!chosen.is_empty()).then(|| self.scenario(&chosen));
        let (size, reaches_target) =
            self.resize(self.sweep(changed.as_ref().unwrap_or(self.base)), &before, changed.is_some());
        let needed = self.still_needed(&chosen, size);
        if needed.len() < chosen.len() {
            changed = (!needed.is_empty()).then(|| self.scenario(&needed));
        }
        let (chosen, scenario) = (needed, changed.as_ref().unwrap_or(self.base));
        let mut after = self.sweep(scenario).row(size);
        if changed.is_some() {
            let gain = self.base.estimate(size).wall - after.wall_ms;
            after.low_ms = after.low_ms - gain.scaled(GAIN_ERROR).min(after.wall_ms.scaled(GAIN_ERROR));
            after.high_ms += gain.scaled(GAIN_ERROR);
        }

        let reason = |change: &SettingChange| {
            let proposal = chosen.iter().rfind(|proposal| proposal.changes.contains(change));
            proposal.map_or_else(String::new, |proposal| format!("so that {} [{}]", proposal.effect, proposal.rule))
        };
        let mut settings: Vec<_> =
            select::merged(&chosen).into_iter().map(|change| (change.clone(), reason(&change))).collect();
        let cluster = format!(
            "{} of {}",
            count(size.executors.into(), "executor"),
            count(after.cores_per_executor.into(), "core")
        );
        for change in size_settings(simulator, size, None, scenario.is_dynamic()) {
            settings.retain(|(other, _)| other.definition != change.definition);
            settings.push((change, format!("so that it runs on {cluster}")));
        }
        let memory = scenario.memory();
        let rules = chosen.iter().map(|proposal| proposal.rule).collect();
        Tuned { settings, rules, size, heap: memory.heap, container: memory.container(), before, after, reaches_target }
    }
}

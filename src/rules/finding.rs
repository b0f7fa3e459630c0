//! What a rule finds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Example;
use crate::analysis::Place;
use crate::simulation::WhatIf;
use crate::units::{Millis, StageId};

/// Something to fix, with what the fix would save.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The rule's id.
    pub rule: String,
    /// When it is shown.
    pub kind: FindingKind,
    /// The stage where it costs most.
    pub stage: Option<StageId>,
    /// Wall time saved by the fix. Zero if the fault is off the critical path; `null` if the log cannot tell.
    pub saves_ms: Option<Millis>,
    /// The least that the fix is likely to save.
    pub saves_low_ms: Option<Millis>,
    /// The most that the fix is likely to save.
    pub saves_high_ms: Option<Millis>,
    /// By how much the fix raises the run's cost, as a share, if it does.
    pub adds_cost_share: Option<f64>,
    /// Its fix saves nothing on this cluster, so only the full report shows it.
    #[serde(default)]
    pub minor: bool,
    /// Allocated core time saved by the fix.
    pub saves_core_ms: Option<Millis>,
    /// The same with memory and nodes, and in money where there are prices.
    pub saves_cost: Option<crate::sizing::Cost>,
    /// The share of each executor's memory that the fix frees.
    pub saves_memory_share: Option<f64>,
    /// The finding in a line.
    pub title: String,
    /// The figures behind it, in words.
    pub evidence: String,
    /// What to try.
    pub advice: String,
    /// The first advice is a change to the job's code or data, which no `--conf` makes.
    #[serde(default)]
    pub needs_code: bool,
    /// Code before and after the fix.
    pub example: Option<Example>,
    /// Settings that carry out the advice, as `name=value`.
    pub conf: Vec<String>,
    /// Where in the user's program it is.
    pub place: Place,
    /// How often it occurs at this place, as in the rounds of a loop or the batches of a stream.
    pub count: u64,
    /// The stages that it occurs in, costliest first and no more than fifty.
    pub stages: Vec<StageId>,
    /// Other rules that fired in its stages, and that it explains.
    #[serde(default)]
    pub symptoms: Vec<String>,
    /// The change that was replayed to price it.
    #[serde(skip)]
    pub(crate) fix: WhatIf,
}

/// Why a finding is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// What made the application fail.
    Fatal,
    /// Shown if fixing it saves enough time or cost.
    #[default]
    Waste,
    /// Failures and memory risks, shown whatever they cost.
    Risk,
}

//! What a rule finds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::analysis::Place;
use crate::simulation::Change;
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
    /// Allocated core time saved by the fix.
    pub saves_core_ms: Option<Millis>,
    /// The share of each executor's memory that the fix frees.
    pub saves_memory_share: Option<f64>,
    /// The finding in a line.
    pub title: String,
    /// The figures behind it, in words.
    pub evidence: String,
    /// What to try.
    pub advice: String,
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
    pub changes: Vec<Change>,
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

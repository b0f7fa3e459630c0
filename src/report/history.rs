//! Which other runs an answer learned from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The other runs of the job that were given.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct HistorySummary {
    /// The logs that were used.
    pub used: Vec<String>,
    /// The logs that were not.
    pub left_out: Vec<LeftOutRun>,
    /// How much two runs of one size differ, as a share. `null` unless some size ran more than once.
    pub run_to_run: Option<f64>,
}

/// A log that tells nothing about this job.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LeftOutRun {
    /// Where it is.
    pub log: String,
    /// Why it was left out.
    pub reason: String,
}

//! What was wrong with a log. Nothing is tolerated without being counted here.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::units::{Millis, QueryId};

/// What was wrong with a log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Damage {
    /// Lines that hold no valid event. A last line that is merely cut off is not among them.
    pub unreadable_lines: u64,
    /// Stretches of compressed data that could not be decompressed.
    pub corrupt_blocks: u64,
    /// Files that end inside a line or a compressed block.
    pub cut_files: u64,
    /// Parts of a rolling or Databricks log that are not there.
    pub missing_parts: u64,
    /// Parts that the History Server compacted, dropping their finished jobs.
    pub compacted_parts: u64,
    /// The log has no application start, so the run is measured from its first event.
    pub missing_start: bool,
    /// Tasks of finished stages whose end is not in the log.
    pub missing_task_ends: u64,
    /// Stages whose end is not in the log.
    pub missing_stage_ends: u64,
    /// Stages whose job is not in the log.
    pub stages_without_job: u64,
    /// Jobs whose end is not in the log.
    pub missing_job_ends: u64,
    /// SQL executions without their start or their end.
    pub partial_queries: u64,
    /// Executors that ran tasks without being announced. Their cores are inferred.
    pub unannounced_executors: u64,
    /// Events about something that never started, such as the removal of an unknown executor.
    pub stray_events: u64,
    /// Events that the log holds more than once. Each counts once.
    pub repeated_events: u64,
    /// Negative or absurd metrics, and times that run backwards or lie outside the application.
    pub implausible_values: u64,
    /// Those of them that were a task's times, far longer than the task itself, and were cut to its duration.
    pub capped_values: u64,
    /// The longest stretch without any event, if it is too long to be true. A clock jumped, or times were edited.
    pub clock_jump_ms: Option<Millis>,
    /// Events that follow the start of a second application in the same file. They are left out.
    pub foreign_events: u64,
    /// Queries whose plan is deeper than the limit.
    pub plans_too_deep: Vec<QueryId>,
    /// SQL plans that could not be decoded.
    pub unreadable_plans: u64,
    /// It is a Sparklens summary, which has no plans, settings or errors, and only the run time of each task.
    pub is_summary: bool,
}

impl Damage {
    /// Whether work or capacity may be missing, so that totals and estimates cannot be relied on.
    pub fn weakens_figures(&self) -> bool {
        let losses = [
            self.unreadable_lines,
            self.corrupt_blocks,
            self.missing_parts,
            self.compacted_parts,
            self.missing_task_ends,
            self.missing_stage_ends,
            self.stages_without_job,
            self.missing_job_ends,
            self.unannounced_executors,
            self.implausible_values.saturating_sub(self.capped_values),
        ];
        self.missing_start || self.clock_jump_ms.is_some() || losses.iter().any(|&count| count > 0)
    }
}

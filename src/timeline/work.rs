//! Jobs, stage attempts and task attempts.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    CallSite, EndReason, ExecutorIndex, JobIndex, Locality, Measured, QueryIndex, StageIndex, TaskMetrics, Trace,
};
use crate::units::{JobId, Millis, ProfileId, RddId, Span, StageId, TaskId, Text};

/// How a job, stage or query ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It ended without an error.
    Succeeded,
    /// It ended with an error.
    Failed,
    /// The log has no end for it: it still runs, was killed, or the event was dropped.
    #[default]
    Unfinished,
}

#[derive(Clone, Debug, Default)]
pub struct Job {
    /// `None` for a stand-in that holds a stage whose job is not in the log.
    pub id: Option<JobId>,
    /// Spark's short call site, such as `count at Etl.scala:12`.
    pub name: Text,
    pub span: Span,
    pub status: Status,
    pub error: Option<Text>,
    pub trace: Option<Arc<Trace>>,
    /// Adaptive execution cancelled it, which is no failure.
    pub replanned: bool,
    pub description: Option<Text>,
    pub group: Option<Text>,
    pub pool: Option<Text>,
    pub notebook: Option<Text>,
    pub query: Option<QueryIndex>,
    /// The streaming query and its batch. DStreams have an empty name, and the batch's time as its number.
    pub batch: Option<(Text, u64)>,
    /// The attempts that ran for it, some perhaps shared with another job.
    pub stages: Vec<StageIndex>,
    /// Stages whose output already existed, or that have not started yet; and their tasks.
    pub skipped_stages: u32,
    pub skipped_tasks: u64,
}

impl Job {
    /// Spark lists a table of many folders in a job of its own.
    pub fn is_file_listing(&self) -> bool {
        self.description.as_ref().is_some_and(|text| text.starts_with("Listing leaf files"))
    }
}

/// One attempt of a stage.
#[derive(Clone, Debug, Default)]
pub struct Stage {
    pub id: StageId,
    pub attempt: u32,
    pub name: Text,
    pub site: CallSite,
    /// From submission to completion.
    pub span: Span,
    pub status: Status,
    pub error: Option<Text>,
    /// The oldest job that wanted it, which sets its priority and pool.
    pub job: JobIndex,
    /// The earlier attempts whose output it read, whichever job ran them.
    pub parents: Vec<StageIndex>,
    /// Tasks that it set out to run. A retry holds only the missing partitions.
    pub planned_tasks: u32,
    /// In the order in which they ended.
    pub tasks: Vec<Task>,
    /// Positions in `tasks`.
    pub launch_order: Vec<u32>,
    /// Finished tasks that had to run again, because their executor was lost with its shuffle output.
    pub resubmitted: u32,
    pub errors: Vec<TaskError>,
    pub profile: ProfileId,
    pub task_cpus: u32,
    /// How many of its tasks fit an executor, if a resource such as GPUs limits that.
    pub tasks_per_executor: Option<u32>,
    /// What Spark multiplied the logged run time by: the task's CPUs from Spark 4.0, else 1.
    pub run_time_factor: u32,
    pub barrier: bool,
    /// The distinct names of its RDDs and of the operations that made them, such as `FileScanRDD` and `Exchange`.
    pub rdd_names: Vec<Text>,
    pub operations: Vec<Text>,
    /// The persisted RDDs that it reads or fills.
    pub persisted: Vec<RddId>,
    /// If it has any of those: all its RDDs, each before its parents.
    pub lineage: Vec<Rdd>,
}

/// An RDD of a stage, with its storage level.
#[derive(Clone, Debug)]
pub struct Rdd {
    pub id: RddId,
    pub parents: Vec<RddId>,
    pub partitions: u32,
    pub in_memory: bool,
    pub on_disk: bool,
}

impl Stage {
    pub fn launched(&self) -> impl Iterator<Item = &Task> + Clone {
        self.launch_order.iter().map(|&position| &self.tasks[position as usize])
    }

    pub fn successes(&self) -> impl Iterator<Item = &Task> + Clone {
        self.tasks.iter().filter(|task| task.succeeded())
    }

    /// Run time as a clock would have measured it.
    pub fn run_time(&self, metrics: &TaskMetrics) -> Millis {
        if self.run_time_factor > 1 { metrics.run.per(self.run_time_factor.into()) } else { metrics.run }
    }

    /// Whether adaptive execution chose its partitions.
    pub fn is_coalesced(&self) -> bool {
        self.operations.iter().any(|name| ["AQEShuffleRead", "CustomShuffleReader"].contains(&&**name))
    }

    pub fn has_operation(&self, name: &str) -> bool {
        self.operations.iter().any(|operation| operation.eq_ignore_ascii_case(name))
    }

    pub fn has_rdd(&self, name: &str) -> bool {
        self.rdd_names.iter().any(|rdd| &**rdd == name)
    }
}

/// One attempt of a task.
#[derive(Clone, Debug, Default)]
pub struct Task {
    pub id: TaskId,
    /// From launch to finish. Without an end event, the finish is inferred.
    pub span: Span,
    /// Its place in the stage attempt, shared by retries and speculative copies.
    pub index: u32,
    pub executor: ExecutorIndex,
    pub attempt: u16,
    /// `None` without an end event.
    pub end: Option<EndReason>,
    pub speculative: bool,
    pub locality: Locality,
    pub measured: Measured,
    pub metrics: TaskMetrics,
}

impl Task {
    /// How a task attempt ended.
    pub fn outcome(&self) -> &'static str {
        if self.succeeded() {
            "succeeded"
        } else if self.killed() {
            "killed"
        } else if self.failed() {
            "failed"
        } else {
            "unfinished"
        }
    }

    pub fn duration(&self) -> Millis {
        self.span.length()
    }

    pub fn succeeded(&self) -> bool {
        self.end == Some(EndReason::Success)
    }

    /// Stopped by Spark, most often as the slower of two copies.
    pub fn killed(&self) -> bool {
        matches!(self.end, Some(EndReason::TaskKilled | EndReason::TaskCommitDenied))
    }

    pub fn failed(&self) -> bool {
        self.end.is_some() && !self.succeeded() && !self.killed()
    }
}

/// Why a task attempt failed.
#[derive(Clone, Debug)]
pub struct TaskError {
    pub span: Span,
    pub executor: ExecutorIndex,
    pub reason: EndReason,
    pub class: Option<Text>,
    /// With the messages of its causes.
    pub message: Text,
    /// Only the first few errors of a stage that differ have one.
    pub trace: Option<Arc<Trace>>,
}

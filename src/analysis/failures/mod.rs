//! What went wrong in a run: errors in groups, which of them only follow from another, and which ended the run.

mod blame;
mod message;
mod sources;
mod stuck;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use message::root_cause;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::spark::failures::{FailureCause, Reading};
use crate::timeline::{ExecutorIndex, QueryIndex, Run, StageIndex, Trace};
use crate::units::{Millis, Span, Timestamp};

/// Why a task attempt failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// The task's own code threw.
    Exception,
    /// The JVM's heap ran out.
    OutOfHeap,
    /// The cluster manager or the kernel killed the executor or a Python worker for its total memory.
    ContainerKilled,
    /// Its executor went away for another reason.
    ExecutorLost,
    /// Shuffle data could not be fetched, most often because its executor was lost.
    FetchFailed,
}

/// What failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureSource {
    /// Task attempts ended with an error.
    Tasks,
    /// Executors were lost.
    Executors,
    /// Tasks ran on long after the others of their stage, and never ended.
    StuckTasks,
    /// A streaming query stopped with an error.
    Stream,
    /// Jobs failed.
    Job,
    /// SQL executions failed.
    Query,
    /// The application failed, and the log has no error.
    Application,
}

/// Errors of one source that have one cause.
#[derive(Clone, Debug)]
pub struct Failure {
    pub source: FailureSource,
    pub kind: FailureKind,
    pub reading: Reading,
    /// The distinct messages with their counts, in order of time. There is at least one.
    pub messages: Vec<(String, u64)>,
    pub count: u64,
    /// From the first error to the last.
    pub seen: Span,
    pub lost_time: Millis,
    pub stages: BTreeSet<StageIndex>,
    pub executors: BTreeSet<ExecutorIndex>,
    pub query: Option<QueryIndex>,
    /// A position in the run's streams.
    pub stream: Option<usize>,
    pub trace: Option<Arc<Trace>>,
    /// The position of the failure that this one only follows from.
    pub echo_of: Option<usize>,
    /// It is the first cause of the application's failure.
    pub is_fatal: bool,
}

impl Failure {
    fn new(source: FailureSource, reading: Reading, message: String, time: Timestamp) -> Self {
        Self {
            source,
            kind: FailureKind::Exception,
            reading,
            messages: vec![(message, 1)],
            count: 1,
            seen: Span::new(time, time),
            lost_time: Millis::ZERO,
            stages: BTreeSet::new(),
            executors: BTreeSet::new(),
            query: None,
            stream: None,
            trace: None,
            echo_of: None,
            is_fatal: false,
        }
    }

    pub fn cause(&self) -> FailureCause {
        self.reading.cause
    }

    /// That of its first error.
    pub fn message(&self) -> &str {
        &self.messages[0].0
    }
}

/// In order of their first error.
pub(super) fn find(run: &Run) -> Vec<Failure> {
    let mut failures = sources::grouped(run);
    blame::link_echoes(run, &mut failures);
    blame::mark_fatal(run, &mut failures);
    failures
}

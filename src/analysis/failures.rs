//! Groups failed task attempts by their root cause.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::timeline::{EndReason, ExecutorIndex, Run, StageIndex, TaskError};
use crate::units::{Millis, Timestamp};
use crate::words::shorten;

const MAX_CAUSE_CHARS: usize = 200;
/// The opening words of a message name its cause; later ones are details.
const PATTERN_WORDS: usize = 8;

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

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    /// The first exception of the group.
    pub cause: String,
    pub count: u64,
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
    pub lost_time: Millis,
    pub stages: BTreeSet<StageIndex>,
    pub executors: BTreeSet<ExecutorIndex>,
}

impl FailureKind {
    /// What a message says, in lower case, of a full heap and of a kill for total memory.
    pub const HEAP_PHRASES: &[&str] = &["outofmemoryerror", "jvm oom"];
    #[doc(hidden)]
    pub const KILL_PHRASES: &[&str] = &[
        "exceeding memory limits",
        "exceeding physical memory",
        "beyond physical memory",
        "oomkilled",
        "container oom",
        "memoryerror",
    ];

    /// Whether memory ran out, in the heap or outside it.
    pub fn is_memory(self) -> bool {
        matches!(self, Self::OutOfHeap | Self::ContainerKilled)
    }

    /// What an exception or an executor's removal reason says of memory, if anything.
    pub fn of_memory(message: &str) -> Option<Self> {
        let message = message.to_lowercase();
        let says = |marks: &[&str]| marks.iter().any(|mark| message.contains(mark));
        let has_code = |marks: &[&str]| {
            let mut after = marks.iter().flat_map(|mark| message.split(mark).skip(1));
            after.any(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        // Spark's executor exits with 52 when it catches an OutOfMemoryError.
        if says(Self::HEAP_PHRASES) || has_code(&["code 52", "exit status: 52"]) {
            return Some(Self::OutOfHeap);
        }
        // 137 is any SIGKILL; only where containers have a memory limit is that its likely cause.
        let is_sigkill = says(&["container"]) && has_code(&["status: 137", "code 137", "code is 137"]);
        (says(Self::KILL_PHRASES) || is_sigkill).then_some(Self::ContainerKilled)
    }
}

/// The innermost exception of a message, without what Spark wraps around it.
pub fn root_cause(message: &str) -> String {
    let message = message.split(" Driver stacktrace:").next().unwrap_or(message);
    let message = message.rsplit("Caused by: ").next().unwrap_or(message);
    let lost_task = message.split_once("most recent failure: ").and_then(|(_, task)| task.split_once("): "));
    let message = lost_task.map_or(message, |(_, cause)| cause);
    let message = message.strip_prefix("org.apache.spark.api.python.PythonException:").unwrap_or(message).trim();
    let (class, rest) = message.split_at(message.find([':', ' ']).unwrap_or(message.len()));
    let class = if class.ends_with("Exception") || class.ends_with("Error") {
        class.rsplit('.').next().unwrap_or(class)
    } else {
        class
    };
    shorten(&format!("{class}{rest}"), MAX_CAUSE_CHARS)
}

fn classify(error: &TaskError) -> (FailureKind, String) {
    let cause = match (&error.class, error.reason) {
        (Some(class), _) if error.message.is_empty() => root_cause(class),
        (Some(class), _) => root_cause(&format!("{class}: {}", error.message)),
        (None, reason) if error.message.is_empty() => format!("{reason:?}"),
        (None, _) if error.message.ends_with("code 52") => {
            "OutOfMemoryError (the executor exited with code 52)".to_owned()
        }
        (None, _) => root_cause(&error.message),
    };
    let by_reason = match error.reason {
        EndReason::FetchFailed => return (FailureKind::FetchFailed, cause),
        EndReason::ExecutorLostFailure | EndReason::TaskResultLost => FailureKind::ExecutorLost,
        // An executor that is going down turns its next tasks away.
        _ if cause.starts_with("RejectedExecutionException") && cause.contains("TaskRunner") => {
            FailureKind::ExecutorLost
        }
        _ => FailureKind::Exception,
    };
    (FailureKind::of_memory(&cause).or_else(|| FailureKind::of_memory(&error.message)).unwrap_or(by_reason), cause)
}

pub(super) fn group(run: &Run) -> Vec<Failure> {
    let errors = run
        .stages
        .iter_enumerated()
        .flat_map(|(position, stage)| stage.errors.iter().map(move |error| (position, error)));
    let mut groups: FxHashMap<_, Failure> = FxHashMap::default();
    for (stage, error) in errors.sorted_by_key(|(_, error)| error.span.end) {
        let (kind, cause) = classify(error);
        // Messages of one cause differ in their ids, hosts, paths and values.
        let words = cause.split(' ').filter(|word| !word.contains(|c: char| c.is_ascii_digit() || "/'\"".contains(c)));
        let pattern =
            if kind == FailureKind::FetchFailed { String::new() } else { words.take(PATTERN_WORDS).join(" ") };
        let failure = groups.entry((kind, pattern)).or_insert_with(|| Failure {
            kind,
            cause,
            count: 0,
            first_seen: error.span.end,
            last_seen: error.span.end,
            lost_time: Millis::ZERO,
            stages: BTreeSet::new(),
            executors: BTreeSet::new(),
        });
        failure.count += 1;
        failure.last_seen = error.span.end;
        failure.lost_time += error.span.length();
        failure.stages.insert(stage);
        failure.executors.insert(error.executor);
    }
    groups
        .into_values()
        .sorted_by(|a, b| (b.count, a.first_seen, &a.cause).cmp(&(a.count, b.first_seen, &b.cause)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_cause_is_dug_out_of_sparks_wrapping() {
        let aborted = "Job aborted due to stage failure: Task 3 in stage 2.0 failed 4 times, most recent failure: Lost task 3.3 \
            in stage 2.0 (TID 19) (host executor 1): java.io.IOException: connection reset Driver stacktrace:";
        assert_eq!(root_cause(aborted), "IOException: connection reset");
        assert_eq!(
            root_cause("org.apache.spark.api.python.PythonException: ValueError: bad row"),
            "ValueError: bad row"
        );
    }

    #[test]
    fn a_full_heap_is_told_from_a_killed_container() {
        assert_eq!(FailureKind::of_memory("java.lang.OutOfMemoryError: Java heap space"), Some(FailureKind::OutOfHeap));
        assert_eq!(
            FailureKind::of_memory("Container killed by YARN for exceeding memory limits."),
            Some(FailureKind::ContainerKilled)
        );
        assert_eq!(FailureKind::of_memory("Command exited with code 137"), None);
    }

    #[test]
    fn a_longer_code_is_not_the_exit_code_of_a_full_heap() {
        assert_eq!(FailureKind::of_memory("Command exited with code 52"), Some(FailureKind::OutOfHeap));
        assert_eq!(FailureKind::of_memory("HTTP request failed with status code 524"), None);
        assert_eq!(FailureKind::of_memory("Cannot open container logs: error code 1370"), None);
    }
}

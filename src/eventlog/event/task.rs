//! Events about task attempts.

use compact_str::CompactString;
use serde::Deserialize;

use super::metrics::Logged;
use super::{Measured, Peaks, TaskMetrics, or_default, parse, plausible};
use crate::units::{StageId, TaskId, Timestamp};

/// A start matters only if its end never comes, so it stays encoded until then.
#[derive(Clone, Debug)]
pub struct TaskStart {
    pub id: TaskId,
    pub(in crate::eventlog) line: Box<[u8]>,
}

impl TaskStart {
    pub fn decode(&self) -> Option<TaskAttempt> {
        TaskAttempt::decode(&self.line)
    }
}

#[derive(Debug)]
pub struct TaskAttempt {
    pub stage: StageId,
    pub stage_attempt: u32,
    pub id: TaskId,
    pub index: u32,
    pub attempt: u16,
    pub launch: Timestamp,
    pub finish: Option<Timestamp>,
    pub executor: CompactString,
    pub host: CompactString,
    pub locality: Locality,
    pub speculative: bool,
    /// `None` while it runs.
    pub end: Option<EndReason>,
    pub detail: Option<Box<EndDetail>>,
    pub metrics: TaskMetrics,
    pub measured: Measured,
    /// A metric was negative or absurd, and was taken as zero.
    pub implausible: bool,
    pub sample: Option<Box<Peaks>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Locality {
    #[default]
    ProcessLocal,
    NodeLocal,
    RackLocal,
    Any,
    #[serde(other)]
    NoPref,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum EndReason {
    Success,
    Resubmitted,
    FetchFailed,
    ExceptionFailure,
    ExecutorLostFailure,
    TaskKilled,
    TaskCommitDenied,
    TaskResultLost,
    #[serde(other)]
    UnknownReason,
}

/// Why an attempt did not succeed.
#[derive(Debug)]
pub struct EndDetail {
    pub class: Option<String>,
    pub message: String,
}

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "Stage ID")]
    stage: StageId,
    #[serde(rename = "Stage Attempt ID", default)]
    stage_attempt: u32,
    #[serde(rename = "Task End Reason")]
    reason: Option<Reason>,
    #[serde(rename = "Task Info")]
    info: Info,
    #[serde(rename = "Task Executor Metrics")]
    sample: Option<Box<Peaks>>,
    #[serde(rename = "Task Metrics", default, deserialize_with = "or_default")]
    metrics: Logged,
}

#[derive(Deserialize)]
struct Reason {
    #[serde(rename = "Reason")]
    kind: EndReason,
    #[serde(rename = "Class Name")]
    class: Option<String>,
    #[serde(rename = "Description", alias = "Loss Reason", alias = "Kill Reason", alias = "Message")]
    message: Option<String>,
}

#[derive(Deserialize)]
struct Info {
    #[serde(rename = "Task ID")]
    id: TaskId,
    #[serde(rename = "Index")]
    index: u32,
    #[serde(rename = "Attempt", default)]
    attempt: u16,
    #[serde(rename = "Launch Time")]
    launch: i64,
    #[serde(rename = "Executor ID")]
    executor: CompactString,
    #[serde(rename = "Host", default)]
    host: CompactString,
    #[serde(rename = "Locality", default)]
    locality: Locality,
    #[serde(rename = "Speculative", default)]
    speculative: bool,
    #[serde(rename = "Finish Time", default)]
    finish: i64,
}

impl TaskAttempt {
    pub(in crate::eventlog) fn decode(json: &[u8]) -> Option<Self> {
        let Line { stage, stage_attempt, reason, info, sample, metrics: raw } = parse(json)?;
        let finish = plausible(info.finish);
        let (metrics, implausible) = raw.checked();
        Some(Self {
            stage,
            stage_attempt,
            id: info.id,
            index: info.index,
            attempt: info.attempt,
            launch: plausible(info.launch)?,
            finish,
            executor: info.executor,
            host: info.host,
            locality: info.locality,
            speculative: info.speculative,
            end: reason.as_ref().map(|reason| reason.kind),
            detail: reason
                .filter(|reason| reason.kind != EndReason::Success)
                .map(|reason| Box::new(EndDetail { class: reason.class, message: reason.message.unwrap_or_default() })),
            metrics,
            measured: raw.measured(),
            implausible,
            sample,
        })
    }
}

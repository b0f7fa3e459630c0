//! Events about task attempts.

use compact_str::CompactString;
use serde::Deserialize;

use super::task_fields::FieldReader;
use super::{Measured, PeakReader, Peaks, TaskMetrics, plausible};
use crate::eventlog::layout::{Repeated, Value};
use crate::units::{StageId, TaskId, Timestamp};

/// A start matters only if its end never comes, so it stays encoded until then.
#[derive(Clone, Debug)]
pub struct TaskStart {
    pub id: TaskId,
    pub(in crate::eventlog) line: Box<[u8]>,
}

impl TaskStart {
    pub fn decode(&self, reader: &mut TaskReader) -> Option<TaskAttempt> {
        reader.read(&self.line)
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
    pub trace: String,
}

#[derive(Clone, Deserialize)]
struct Reason {
    #[serde(rename = "Reason")]
    kind: EndReason,
    #[serde(rename = "Class Name")]
    class: Option<String>,
    #[serde(rename = "Description", alias = "Loss Reason", alias = "Kill Reason", alias = "Message")]
    message: Option<String>,
    #[serde(rename = "Full Stack Trace")]
    trace: Option<String>,
}

/// Decodes task events. It gets faster with the first one, so keep it for the next.
#[derive(Default)]
pub struct TaskReader {
    fields: FieldReader,
    peaks: PeakReader,
    reason: Repeated<Option<Reason>>,
    executor: Repeated<CompactString>,
    host: Repeated<CompactString>,
    locality: Repeated<Locality>,
}

impl TaskReader {
    pub(in crate::eventlog) fn read(&mut self, line: &[u8]) -> Option<TaskAttempt> {
        let fields = self.fields.read(line)?;
        let (reason, (metrics, implausible)) = (self.reason.parse(fields.reason)?, fields.metrics());
        // Most tasks end between two samples of their executor, and then carry only zeros.
        let is_sampled = fields.sample.0.iter().fold(false, |any, byte| any | (b'1'..=b'9').contains(byte));
        Some(TaskAttempt {
            stage: StageId(fields.stage.integer()?),
            stage_attempt: fields.stage_attempt.or_default(Value::integer)?,
            id: TaskId(fields.id.integer()?),
            index: fields.index.integer()?,
            attempt: fields.attempt.or_default(Value::integer)?,
            launch: plausible(fields.launch.integer()?)?,
            finish: plausible(fields.finish.or_default(Value::integer)?),
            executor: self.executor.parse(fields.executor)?,
            host: fields.host.or_default(|host| self.host.parse(host))?,
            locality: fields.locality.or_default(|locality| self.locality.parse(locality))?,
            speculative: fields.speculative.or_default(Value::flag)?,
            end: reason.as_ref().map(|reason| reason.kind),
            detail: reason.filter(|reason| reason.kind != EndReason::Success).map(|reason| {
                Box::new(EndDetail {
                    class: reason.class,
                    message: reason.message.unwrap_or_default(),
                    trace: reason.trace.unwrap_or_default(),
                })
            }),
            metrics,
            measured: fields.measured(),
            implausible,
            sample: if is_sampled { Some(Box::new(self.peaks.read(fields.sample.0)?)) } else { None },
        })
    }
}

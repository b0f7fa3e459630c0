//! One line to one event: cuts out what no figure needs, and hands the rest to serde.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memchr;
use serde::Deserialize;

use super::event::{
    self, EncodedPlan, Event, PeakReader, ProgressEvent, StageEvent, StageExecutorMetrics, TaskReader, TaskStart,
};
use super::json::{Key, Trimmer, parse};
use crate::units::{QueryId, TaskId};

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "it is unpacked as soon as it is returned")]
pub(super) enum Line {
    Event(Event),
    /// A valid event that no figure needs, such as a vendor's own.
    Ignored,
    Unreadable,
}

macro_rules! keys {
    ($($name:ident = $key:literal;)*) => {
        $(static $name: LazyLock<Key> = LazyLock::new(|| Key::new($key));)*
    };
}

keys! {
    DETAILS = "Details";
    EXECUTION_ID = "executionId";
    EXECUTOR_METRICS = "Executor Metrics";
    PLAN = "sparkPlanInfo";
    PLAN_TEXT = "physicalPlanDescription";
    PROPERTIES = "Properties";
    RDD_ID = "RDD ID";
    RDD_INFO = "RDD Info";
    TASK_ID = "Task ID";
}

/// Decodes lines, reusing one buffer for their trimmed copies.
#[derive(Default)]
pub(super) struct Decoder {
    trimmed: Vec<u8>,
    tasks: TaskReader,
    peaks: PeakReader,
}

impl Decoder {
    pub(super) fn decode(&mut self, line: &[u8]) -> Line {
        let Some(class) = event_class(line).filter(|_| line.ends_with(b"}")) else { return Line::Unreadable };
        let name = class.strip_prefix(b"SparkListener").unwrap_or_else(|| without_package(&class));
        let event = match name {
            b"TaskEnd" => self.tasks.read(line).filter(|task| task.end.is_some()).map(Event::TaskEnd),
            b"TaskStart" => {
                TASK_ID.number_in(line).map(|id| Event::TaskStart(TaskStart { id: TaskId(id), line: line.into() }))
            }
            b"JobStart" => self.job_start(line),
            b"JobEnd" => parse(line).map(Event::JobEnd),
            b"StageSubmitted" => self.stage(line, false).map(Event::StageSubmitted),
            b"StageCompleted" => self.stage(line, true).map(Event::StageCompleted),
            b"StageExecutorMetrics" => self.stage_peaks(line),
            b"SQLExecutionStart" => self.query_start(line),
            b"SQLAdaptiveExecutionUpdate" => plan_update(line),
            b"DriverAccumUpdates" => parse(line).map(Event::DriverMetrics),
            b"SQLExecutionEnd" => parse(line).map(Event::QueryEnd),
            b"ExecutorAdded" => parse(line).map(Event::ExecutorAdded),
            b"ExecutorRemoved" => parse(line).map(Event::ExecutorRemoved),
            b"ExecutorExcluded" | b"ExecutorBlacklisted" => parse(line).map(Event::ExecutorExcluded),
            b"BlockManagerAdded" => parse(line).map(Event::BlockManagerAdded),
            b"BlockManagerRemoved" => parse(line).map(Event::BlockManagerRemoved),
            b"BlockUpdated" => parse(line).map(Event::BlockUpdated),
            b"UnpersistRDD" => parse(line).map(Event::Unpersist),
            b"LogStart" | b"DBCEventLoggingListenerMetadata" => parse(line).map(Event::LogStart),
            b"ApplicationStart" => parse(line).map(Event::ApplicationStart),
            b"ApplicationEnd" => parse(line).map(Event::ApplicationEnd),
            b"EnvironmentUpdate" => parse(line).map(Event::Environment),
            b"ResourceProfileAdded" => parse(line).map(Event::ProfileAdded),
            b"StreamingQueryListener$QueryStartedEvent" => parse(line).map(Event::StreamStarted),
            b"StreamingQueryListener$QueryProgressEvent" => {
                parse(line).map(|ProgressEvent { progress }| Event::StreamProgress(progress))
            }
            b"StreamingQueryListener$QueryTerminatedEvent" => parse(line).map(Event::StreamTerminated),
            _ => return Line::Ignored,
        };
        event.map_or(Line::Unreadable, Line::Event)
    }

    /// A job repeats every ancestor of its stages, which makes up most of the line.
    fn job_start(&mut self, line: &[u8]) -> Option<Event> {
        let mut line = Trimmer::new(line, &mut self.trimmed);
        let first_id = |rdds: &[u8], kept: &mut Vec<u8>| {
            serde_json::to_writer(kept, &RDD_ID.number_in(rdds)).expect("a number can be written to memory");
        };
        let mut has_details = true;
        while line.replace(&RDD_INFO, first_id).is_some() {
            has_details = has_details && line.cut(&DETAILS).is_some();
        }
        parse(line.finish()).map(Event::JobStart)
    }

    /// A completion repeats the RDDs of the submission, so they are decoded only if that was lost.
    fn stage(&mut self, line: &[u8], is_completion: bool) -> Option<Box<event::StageInfo>> {
        let mut line = Trimmer::new(line, &mut self.trimmed);
        let rdds = if is_completion { line.replace(&RDD_INFO, |_, kept| kept.extend_from_slice(b"[]")) } else { None };
        line.cut(&PROPERTIES);
        let StageEvent { mut info } = parse(line.finish())?;
        info.encoded_rdds = rdds.map(Box::from);
        Some(info)
    }

    fn stage_peaks(&mut self, line: &[u8]) -> Option<Event> {
        let mut line = Trimmer::new(line, &mut self.trimmed);
        let peaks = self.peaks.read(line.cut(&EXECUTOR_METRICS)?)?;
        Some(Event::StageExecutorMetrics(Box::new(StageExecutorMetrics { peaks, ..parse(line.finish())? })))
    }

    fn query_start(&mut self, line: &[u8]) -> Option<Event> {
        let mut line = Trimmer::new(line, &mut self.trimmed);
        line.cut(&PLAN_TEXT);
        let plan = line.cut(&PLAN).map(EncodedPlan::new);
        Some(Event::QueryStart(parse(line.finish())?, plan))
    }
}

fn plan_update(line: &[u8]) -> Option<Event> {
    Some(Event::PlanUpdate(QueryId(EXECUTION_ID.number_in(line)?), EncodedPlan::new(PLAN.value_in(line)?)))
}

/// Spark writes the class first; a tool that rewrote the log may have put it anywhere.
fn event_class(line: &[u8]) -> Option<Cow<'_, [u8]>> {
    #[derive(Deserialize)]
    struct Header {
        #[serde(rename = "Event")]
        class: String,
    }
    match line.strip_prefix(br#"{"Event":""#) {
        Some(rest) => Some(Cow::Borrowed(&rest[..memchr(b'"', rest)?])),
        None if line.starts_with(b"{") => parse(line).map(|Header { class }| Cow::Owned(class.into_bytes())),
        None => None,
    }
}

/// Only Spark's own packages are dropped: a vendor's class of the same name may have other fields.
fn without_package(class: &[u8]) -> &[u8] {
    let packages: [&[u8]; 3] = [
        b"org.apache.spark.sql.execution.ui.SparkListener",
        b"org.apache.spark.scheduler.SparkListener",
        b"org.apache.spark.sql.streaming.",
    ];
    packages.iter().find_map(|package| class.strip_prefix(*package)).unwrap_or(class)
}

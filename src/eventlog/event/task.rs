//! Events about task attempts.

use std::ops::AddAssign;

use compact_str::CompactString;
use serde::Deserialize;

use super::{Peaks, or_default, parse, plausible};
use crate::units::{Bytes, Millis, Nanos, StageId, TaskId, Timestamp};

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

/// Which metrics a task has. Older Spark versions lack some, and lost tasks have none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measured {
    pub any: bool,
    pub cpu: bool,
    pub peak_memory: bool,
}

impl Measured {
    pub fn or(self, other: Self) -> Self {
        Self { any: self.any | other.any, cpu: self.cpu | other.cpu, peak_memory: self.peak_memory | other.peak_memory }
    }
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

/// What a task measured, or a sum of that over tasks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TaskMetrics {
    /// As logged: from Spark 4.0 it is multiplied by the task's CPUs.
    pub run: Millis,
    pub deserialize: Millis,
    pub gc: Millis,
    pub fetch_wait: Millis,
    pub cpu: Nanos,
    pub shuffle_write_time: Nanos,
    pub result_size: Bytes,
    pub peak_memory: Bytes,
    pub memory_spill: Bytes,
    pub disk_spill: Bytes,
    pub input: Bytes,
    pub output: Bytes,
    pub shuffle_read: Bytes,
    pub remote_read: Bytes,
    pub shuffle_write: Bytes,
    pub input_records: u64,
    pub output_records: u64,
    pub shuffle_read_records: u64,
    pub shuffle_write_records: u64,
    pub local_blocks: u32,
    pub remote_blocks: u32,
}

impl TaskMetrics {
    /// Input and shuffle data read.
    pub fn read(&self) -> Bytes {
        self.input + self.shuffle_read
    }

    pub fn records_read(&self) -> u64 {
        self.input_records.saturating_add(self.shuffle_read_records)
    }

    /// Output and shuffle data written.
    pub fn written(&self) -> Bytes {
        self.output + self.shuffle_write
    }

    /// Time spent waiting for shuffle data or writing it.
    pub fn shuffle_time(&self) -> Millis {
        self.fetch_wait + self.shuffle_write_time.millis()
    }
}

impl AddAssign<&Self> for TaskMetrics {
    fn add_assign(&mut self, other: &Self) {
        macro_rules! add {
            ($($quantity:ident)*; $($count:ident)*) => {
                $(self.$quantity += other.$quantity;)*
                $(self.$count = self.$count.saturating_add(other.$count);)*
            };
        }
        add!(run deserialize gc fetch_wait cpu shuffle_write_time result_size peak_memory
             memory_spill disk_spill input output shuffle_read remote_read shuffle_write;
             input_records output_records shuffle_read_records shuffle_write_records local_blocks remote_blocks);
    }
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
    metrics: Metrics,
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

/// Declares a group of metrics, of which Spark 1.x omits the unused ones.
macro_rules! group {
    ($name:ident { $($field:ident: $type:ty = $key:literal),* $(,)? }) => {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct $name {
            $(#[serde(rename = $key)] $field: $type,)*
        }
    };
}

group!(Metrics {
    deserialize: i64 = "Executor Deserialize Time",
    run: Option<i64> = "Executor Run Time",
    cpu: Option<i64> = "Executor CPU Time",
    peak_memory: Option<i64> = "Peak Execution Memory",
    result_size: i64 = "Result Size",
    gc: i64 = "JVM GC Time",
    memory_spill: i64 = "Memory Bytes Spilled",
    disk_spill: i64 = "Disk Bytes Spilled",
    shuffle_read: Option<ShuffleRead> = "Shuffle Read Metrics",
    shuffle_write: ShuffleWrite = "Shuffle Write Metrics",
    input: Input = "Input Metrics",
    output: Output = "Output Metrics",
});
group!(ShuffleRead {
    remote_blocks: i64 = "Remote Blocks Fetched",
    local_blocks: i64 = "Local Blocks Fetched",
    wait: i64 = "Fetch Wait Time",
    remote: i64 = "Remote Bytes Read",
    local: i64 = "Local Bytes Read",
    records: i64 = "Total Records Read",
});
group!(ShuffleWrite {
    bytes: i64 = "Shuffle Bytes Written",
    time: i64 = "Shuffle Write Time",
    records: i64 = "Shuffle Records Written",
});
group!(Input { bytes: i64 = "Bytes Read", records: i64 = "Records Read" });
group!(Output { bytes: i64 = "Bytes Written", records: i64 = "Records Written" });

/// Eight pebibytes, or a hundred days in nanoseconds: beyond what one task can do.
const MAX_PLAUSIBLE_METRIC: i64 = 1 << 53;

impl TaskAttempt {
    pub(in crate::eventlog) fn decode(json: &[u8]) -> Option<Self> {
        let Line { stage, stage_attempt, reason, info, sample, metrics: raw } = parse(json)?;
        let finish = plausible(info.finish);
        let mut implausible = false;
        let mut checked = |value: i64| {
            let fits = (0..MAX_PLAUSIBLE_METRIC).contains(&value);
            implausible |= !fits;
            if fits { value as u64 } else { 0 }
        };
        let fetched = raw.shuffle_read.unwrap_or_default();
        let remote_read = Bytes(checked(fetched.remote));
        let metrics = TaskMetrics {
            run: Millis(checked(raw.run.unwrap_or(0))),
            deserialize: Millis(checked(raw.deserialize)),
            gc: Millis(checked(raw.gc)),
            fetch_wait: Millis(checked(fetched.wait)),
            cpu: Nanos(checked(raw.cpu.unwrap_or(0))),
            shuffle_write_time: Nanos(checked(raw.shuffle_write.time)),
            result_size: Bytes(checked(raw.result_size)),
            peak_memory: Bytes(checked(raw.peak_memory.unwrap_or(0))),
            memory_spill: Bytes(checked(raw.memory_spill)),
            disk_spill: Bytes(checked(raw.disk_spill)),
            input: Bytes(checked(raw.input.bytes)),
            output: Bytes(checked(raw.output.bytes)),
            shuffle_read: remote_read + Bytes(checked(fetched.local)),
            remote_read,
            shuffle_write: Bytes(checked(raw.shuffle_write.bytes)),
            input_records: checked(raw.input.records),
            output_records: checked(raw.output.records),
            shuffle_read_records: checked(fetched.records),
            shuffle_write_records: checked(raw.shuffle_write.records),
            local_blocks: checked(fetched.local_blocks).try_into().unwrap_or(u32::MAX),
            remote_blocks: checked(fetched.remote_blocks).try_into().unwrap_or(u32::MAX),
        };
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
            measured: Measured {
                any: raw.run.is_some(),
                cpu: raw.cpu.is_some(),
                peak_memory: raw.peak_memory.is_some(),
            },
            implausible,
            sample,
        })
    }
}

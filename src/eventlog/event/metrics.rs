//! What a task measured.

use std::ops::AddAssign;

use serde::Deserialize;

use crate::units::{Bytes, Millis, Nanos};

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

/// Declares a group of metrics, of which Spark 1.x omits the unused ones.
macro_rules! group {
    ($name:ident { $($field:ident: $type:ty = $key:literal),* $(,)? }) => {
        #[derive(Clone, Copy, Default, Deserialize)]
        #[serde(default)]
        pub(super) struct $name {
            $(#[serde(rename = $key)] $field: $type,)*
        }
    };
}

group!(Logged {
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

impl Logged {
    pub(super) fn measured(&self) -> Measured {
        Measured { any: self.run.is_some(), cpu: self.cpu.is_some(), peak_memory: self.peak_memory.is_some() }
    }

    /// The metrics, and whether any was implausible and so taken as zero.
    pub(super) fn checked(&self) -> (TaskMetrics, bool) {
        let mut implausible = false;
        let mut checked = |value: i64| {
            let fits = (0..MAX_PLAUSIBLE_METRIC).contains(&value);
            implausible |= !fits;
            if fits { value as u64 } else { 0 }
        };
        let fetched = self.shuffle_read.unwrap_or_default();
        let remote_read = Bytes(checked(fetched.remote));
        let metrics = TaskMetrics {
            run: Millis(checked(self.run.unwrap_or(0))),
            deserialize: Millis(checked(self.deserialize)),
            gc: Millis(checked(self.gc)),
            fetch_wait: Millis(checked(fetched.wait)),
            cpu: Nanos(checked(self.cpu.unwrap_or(0))),
            shuffle_write_time: Nanos(checked(self.shuffle_write.time)),
            result_size: Bytes(checked(self.result_size)),
            peak_memory: Bytes(checked(self.peak_memory.unwrap_or(0))),
            memory_spill: Bytes(checked(self.memory_spill)),
            disk_spill: Bytes(checked(self.disk_spill)),
            input: Bytes(checked(self.input.bytes)),
            output: Bytes(checked(self.output.bytes)),
            shuffle_read: remote_read + Bytes(checked(fetched.local)),
            remote_read,
            shuffle_write: Bytes(checked(self.shuffle_write.bytes)),
            input_records: checked(self.input.records),
            output_records: checked(self.output.records),
            shuffle_read_records: checked(fetched.records),
            shuffle_write_records: checked(self.shuffle_write.records),
            local_blocks: checked(fetched.local_blocks).try_into().unwrap_or(u32::MAX),
            remote_blocks: checked(fetched.remote_blocks).try_into().unwrap_or(u32::MAX),
        };
        (metrics, implausible)
    }
}

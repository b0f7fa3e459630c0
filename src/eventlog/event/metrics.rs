//! What a task measured.

use std::ops::AddAssign;

use super::task_fields::Fields;
use crate::eventlog::layout::Value;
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

/// Eight pebibytes, or a hundred days in nanoseconds: beyond what one task can do.
const MAX_PLAUSIBLE_METRIC: u64 = 1 << 53;

impl Fields<'_> {
    pub(super) fn measured(&self) -> Measured {
        Measured { any: self.run.is_present(), cpu: self.cpu.is_present(), peak_memory: self.peak_memory.is_present() }
    }

    /// The metrics, and whether any was implausible and so taken as zero. Spark 1.x omits the unused ones.
    pub(super) fn metrics(&self) -> (TaskMetrics, bool) {
        let mut implausible = false;
        let mut checked = |value: Value| {
            let number = value.or_default(Value::integer).filter(|&number| number < MAX_PLAUSIBLE_METRIC);
            implausible |= number.is_none();
            number.unwrap_or(0)
        };
        let remote_read = Bytes(checked(self.remote_read));
        let metrics = TaskMetrics {
            run: Millis(checked(self.run)),
            deserialize: Millis(checked(self.deserialize)),
            gc: Millis(checked(self.gc)),
            fetch_wait: Millis(checked(self.fetch_wait)),
            cpu: Nanos(checked(self.cpu)),
            shuffle_write_time: Nanos(checked(self.shuffle_write_time)),
            result_size: Bytes(checked(self.result_size)),
            peak_memory: Bytes(checked(self.peak_memory)),
            memory_spill: Bytes(checked(self.memory_spill)),
            disk_spill: Bytes(checked(self.disk_spill)),
            input: Bytes(checked(self.input)),
            output: Bytes(checked(self.output)),
            shuffle_read: remote_read + Bytes(checked(self.local_read)),
            remote_read,
            shuffle_write: Bytes(checked(self.shuffle_write)),
            input_records: checked(self.input_records),
            output_records: checked(self.output_records),
            shuffle_read_records: checked(self.shuffle_read_records),
            shuffle_write_records: checked(self.shuffle_write_records),
            local_blocks: checked(self.local_blocks).try_into().unwrap_or(u32::MAX),
            remote_blocks: checked(self.remote_blocks).try_into().unwrap_or(u32::MAX),
        };
        (metrics, implausible)
    }
}

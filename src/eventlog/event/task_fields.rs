//! Where a task's start or end event holds each value.

use crate::eventlog::layout::{Layouts, Path, Value};

macro_rules! fields {
    ($($name:ident = $($key:literal)/+;)*) => {
        const PATHS: [Path; [$(stringify!($name)),*].len()] = [$(&[$($key),+]),*];

        pub(super) struct Fields<'line> {
            $(pub $name: Value<'line>,)*
        }

        impl FieldReader {
            #[inline]
            pub(super) fn read<'line>(&mut self, line: &'line [u8]) -> Option<Fields<'line>> {
                let [$($name),*] = self.0.read(line)?;
                Some(Fields { $($name),* })
            }
        }
    };
}

fields! {
    stage = "Stage ID";
    stage_attempt = "Stage Attempt ID";
    reason = "Task End Reason";
    id = "Task Info" / "Task ID";
    index = "Task Info" / "Index";
    attempt = "Task Info" / "Attempt";
    launch = "Task Info" / "Launch Time";
    executor = "Task Info" / "Executor ID";
    host = "Task Info" / "Host";
    locality = "Task Info" / "Locality";
    speculative = "Task Info" / "Speculative";
    finish = "Task Info" / "Finish Time";
    sample = "Task Executor Metrics";
    deserialize = "Task Metrics" / "Executor Deserialize Time";
    run = "Task Metrics" / "Executor Run Time";
    cpu = "Task Metrics" / "Executor CPU Time";
    peak_memory = "Task Metrics" / "Peak Execution Memory";
    result_size = "Task Metrics" / "Result Size";
    gc = "Task Metrics" / "JVM GC Time";
    memory_spill = "Task Metrics" / "Memory Bytes Spilled";
    disk_spill = "Task Metrics" / "Disk Bytes Spilled";
    remote_blocks = "Task Metrics" / "Shuffle Read Metrics" / "Remote Blocks Fetched";
    local_blocks = "Task Metrics" / "Shuffle Read Metrics" / "Local Blocks Fetched";
    fetch_wait = "Task Metrics" / "Shuffle Read Metrics" / "Fetch Wait Time";
    remote_read = "Task Metrics" / "Shuffle Read Metrics" / "Remote Bytes Read";
    local_read = "Task Metrics" / "Shuffle Read Metrics" / "Local Bytes Read";
    shuffle_read_records = "Task Metrics" / "Shuffle Read Metrics" / "Total Records Read";
    shuffle_write = "Task Metrics" / "Shuffle Write Metrics" / "Shuffle Bytes Written";
    shuffle_write_time = "Task Metrics" / "Shuffle Write Metrics" / "Shuffle Write Time";
    shuffle_write_records = "Task Metrics" / "Shuffle Write Metrics" / "Shuffle Records Written";
    input = "Task Metrics" / "Input Metrics" / "Bytes Read";
    input_records = "Task Metrics" / "Input Metrics" / "Records Read";
    output = "Task Metrics" / "Output Metrics" / "Bytes Written";
    output_records = "Task Metrics" / "Output Metrics" / "Records Written";
}

pub(super) struct FieldReader(Layouts<{ PATHS.len() }>);

impl Default for FieldReader {
    fn default() -> Self {
        Self(Layouts::new(&PATHS))
    }
}

//! Executors, their memory and what they cached.

use super::{ExecutorIndex, Peaks};
use crate::units::{Bytes, ProfileId, RddId, Span, Text, Timestamp};

#[derive(Clone, Debug, Default)]
pub struct Executor {
    pub id: Text,
    pub host: Text,
    pub cores: u32,
    pub profile: ProfileId,
    /// Clipped to the application.
    pub life: Span,
    /// When Spark asked for it; logged from Spark 3.4.
    pub requested: Option<Timestamp>,
    pub removal: Option<Removal>,
    /// Spark stopped using it after repeated failures.
    pub excluded: bool,
    /// Spark's managed pool, not the heap; and the part of that pool that is off the heap.
    pub storage_memory: Option<Bytes>,
    pub off_heap_storage_memory: Option<Bytes>,
    pub peaks: Peaks,
    pub samples: Vec<MemorySample>,
}

#[derive(Clone, Debug)]
pub struct Removal {
    pub time: Timestamp,
    pub reason: Text,
}

impl Removal {
    /// Whether Spark let the executor go, as opposed to losing it.
    pub fn is_planned(&self) -> bool {
        let reason = self.reason.to_lowercase();
        let planned =
            ["killed by driver", "explicit termination request", "kill request from", "autoscal", "scale down", "idle"];
        planned.iter().any(|mark| reason.contains(mark))
    }
}

/// An executor's peaks over a task or stage that ended at `time`.
#[derive(Clone, Copy, Debug)]
pub struct MemorySample {
    pub time: Timestamp,
    pub heap: Bytes,
}

/// A persisted RDD as it last stood.
#[derive(Clone, Debug, Default)]
pub struct CachedRdd {
    pub id: RddId,
    pub name: Text,
    pub partitions: u32,
    /// Its storage level asks for memory.
    pub wants_memory: bool,
    /// It was unpersisted; `blocks` are as they stood before.
    pub released: bool,
    /// By partition: the executor, and the bytes in memory and on disk. Both are zero once evicted.
    pub blocks: std::collections::BTreeMap<u32, (ExecutorIndex, Bytes, Bytes)>,
}

//! The memory that an executor was given, and how much of it was seen in use.

use crate::spark::settings::{DRIVER_MEMORY, EXECUTOR_MEMORY, MEMORY_FRACTION, OFF_HEAP, OFF_HEAP_SIZE, PYTHON_MEMORY};
use crate::spark::{Conf, Setting};
use crate::timeline::{ExecutorIndex, Peak, Run};
use crate::units::Bytes;

/// Spark keeps this much of the heap for itself.
const RESERVED: Bytes = Bytes::mib(300);
/// Samples miss short peaks, so a heap has room only if they stay well under half of it.
const MAX_ROOMY_SHARE: f64 = 0.4;

/// Of one executor. In local mode that is the driver.
#[derive(Clone, Copy, Debug, Default)]
pub struct Memory {
    pub heap: Bytes,
    pub overhead: Bytes,
    pub off_heap: Bytes,
    pub python: Bytes,
    /// The share of the heap that tasks and the cache can use.
    pub fraction: f64,
    /// The highest samples over all executors.
    pub peak_heap: Option<Bytes>,
    pub peak_off_heap: Option<Bytes>,
    pub peak_python: Option<Bytes>,
    pub peak_storage: Option<Bytes>,
    pub driver_heap: Bytes,
    pub peak_driver_heap: Option<Bytes>,
}

impl Memory {
    pub(super) fn new(run: &Run) -> Self {
        let conf = run.conf();
        let (heap, fraction) = (conf.get(Self::heap_setting(run)), conf.get(&MEMORY_FRACTION));
        let heap = if run.damage.is_summary { Bytes::ZERO } else { heap };
        let peak = |peak| run.workers().filter_map(|(_, executor)| executor.peaks.bytes(peak)).max();
        Self {
            heap,
            overhead: conf.memory_overhead(heap),
            off_heap: if conf.get(&OFF_HEAP) { conf.get(&OFF_HEAP_SIZE) } else { Bytes::ZERO },
            python: conf.get(&PYTHON_MEMORY),
            fraction: if (0.01..=1.0).contains(&fraction) { fraction } else { conf.default(&MEMORY_FRACTION) },
            peak_heap: peak(Peak::JVMHeapMemory),
            peak_off_heap: peak(Peak::JVMOffHeapMemory)
                .map(|jvm| jvm + peak(Peak::DirectPoolMemory).unwrap_or_default()),
            peak_python: peak(Peak::ProcessTreePythonRSSMemory),
            peak_storage: peak(Peak::OnHeapStorageMemory),
            driver_heap: conf.get(&DRIVER_MEMORY),
            // A driver that Python or a platform started has a heap that no setting shows.
            peak_driver_heap: conf
                .set(&DRIVER_MEMORY)
                .and(run.executors[ExecutorIndex::DRIVER].peaks.bytes(Peak::JVMHeapMemory)),
        }
    }

    /// The setting that sizes the heap which tasks run in.
    pub fn heap_setting(run: &Run) -> &'static Setting<Bytes> {
        if run.is_local() { &DRIVER_MEMORY } else { &EXECUTOR_MEMORY }
    }

    /// The same executor with another heap. Its overhead follows the heap unless `conf` sets it.
    pub fn with_heap(self, heap: Bytes, conf: &Conf) -> Self {
        Self { heap, overhead: conf.memory_overhead(heap), ..self }
    }

    /// What the cluster manager sets aside for one executor.
    pub fn container(&self) -> Bytes {
        self.heap + self.overhead + self.off_heap + self.python
    }

    /// Whether most of the heap was never used. `None` without samples.
    pub fn has_room(&self) -> Option<bool> {
        self.peak_heap.map(|peak| peak.share_of(self.heap) < MAX_ROOMY_SHARE)
    }

    /// What all tasks of an executor with this heap can hold before they spill.
    pub fn execution_pool(&self, heap: Bytes) -> Bytes {
        (heap - RESERVED).scaled(self.fraction) + self.off_heap
    }

    /// The heap whose execution pool is this large.
    pub fn heap_for_pool(&self, pool: Bytes) -> Bytes {
        (pool - self.off_heap).scaled(1.0 / self.fraction) + RESERVED
    }
}

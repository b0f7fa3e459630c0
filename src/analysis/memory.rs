//! The memory that an executor was given, and how much of it was seen in use.

use crate::timeline::{ExecutorIndex, Peak, Platform, Run};
use crate::units::Bytes;

/// Spark keeps this much of the heap for itself, and gives a container at least this much on top of it.
const RESERVED: Bytes = Bytes::mib(300);
const MIN_OVERHEAD: Bytes = Bytes::mib(384);
/// Spark's defaults.
const DEFAULT_OVERHEAD_FACTOR: f64 = 0.1;
const DEFAULT_MEMORY_FRACTION: f64 = 0.6;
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
        let settings = &run.settings;
        let size = |name: &str| settings.size(name, Bytes::mib(1));
        let driver_heap = size("spark.driver.memory").unwrap_or(Bytes::gib(1));
        let heap = if run.is_local() { driver_heap } else { size("spark.executor.memory").unwrap_or(Bytes::gib(1)) };
        let factors = [
            "spark.executor.memoryOverheadFactor",
            "spark.kubernetes.memoryOverheadFactor",
            "spark.yarn.executor.memoryOverheadFactor",
        ];
        let factor = factors.iter().find_map(|name| settings.number(name)).unwrap_or(DEFAULT_OVERHEAD_FACTOR);
        let set_overhead = size("spark.executor.memoryOverhead").or(size("spark.yarn.executor.memoryOverhead"));
        let has_containers = matches!(
            run.application.platform,
            Platform::Yarn | Platform::Kubernetes | Platform::Emr | Platform::Dataproc
        );
        let off_heap = settings
            .size("spark.memory.offHeap.size", Bytes(1))
            .filter(|_| settings.flag("spark.memory.offHeap.enabled") == Some(true));
        let peak = |peak| run.workers().filter_map(|(_, executor)| executor.peaks.bytes(peak)).max();
        Self {
            heap,
            overhead: if has_containers {
                set_overhead.unwrap_or(heap.scaled(factor).max(MIN_OVERHEAD))
            } else {
                Bytes::ZERO
            },
            off_heap: off_heap.unwrap_or_default(),
            python: size("spark.executor.pyspark.memory").unwrap_or_default(),
            fraction: settings
                .number("spark.memory.fraction")
                .filter(|share| (0.01..=1.0).contains(share))
                .unwrap_or(DEFAULT_MEMORY_FRACTION),
            peak_heap: peak(Peak::JVMHeapMemory),
            peak_off_heap: peak(Peak::JVMOffHeapMemory)
                .map(|jvm| jvm + peak(Peak::DirectPoolMemory).unwrap_or_default()),
            peak_python: peak(Peak::ProcessTreePythonRSSMemory),
            peak_storage: peak(Peak::OnHeapStorageMemory),
            driver_heap,
            // A driver that Python or a platform started has a heap that no setting shows.
            peak_driver_heap: settings
                .get("spark.driver.memory")
                .and(run.executors[ExecutorIndex::DRIVER].peaks.bytes(Peak::JVMHeapMemory)),
        }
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

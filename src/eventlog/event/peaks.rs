//! Sampled peaks of a whole executor.

use crate::eventlog::layout::{Layouts, Path};
use crate::units::Bytes;

macro_rules! peaks {
    ($($name:ident)*) => {
        /// Spark's executor metrics, by its own names. Sizes are bytes and times milliseconds.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Peak {
            $($name,)*
        }

        impl Peak {
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }

        const PATHS: [Path; Peak::ALL.len()] = [$(&[stringify!($name)]),*];
    };
}

peaks! {
    JVMHeapMemory JVMOffHeapMemory OnHeapExecutionMemory OffHeapExecutionMemory OnHeapStorageMemory
    OffHeapStorageMemory OnHeapUnifiedMemory OffHeapUnifiedMemory DirectPoolMemory MappedPoolMemory
    ProcessTreeJVMVMemory ProcessTreeJVMRSSMemory ProcessTreePythonVMemory ProcessTreePythonRSSMemory
    ProcessTreeOtherVMemory ProcessTreeOtherRSSMemory
    MinorGCCount MinorGCTime MajorGCCount MajorGCTime TotalGCTime ConcurrentGCCount ConcurrentGCTime
}

/// The highest value of each metric.
#[derive(Clone, Debug, Default)]
pub struct Peaks([u64; Peak::ALL.len()]);

impl Peaks {
    /// Spark writes zero for a metric that it did not sample.
    pub fn get(&self, peak: Peak) -> Option<u64> {
        Some(self.0[peak as usize]).filter(|&value| value > 0)
    }

    pub fn bytes(&self, peak: Peak) -> Option<Bytes> {
        self.get(peak).map(Bytes)
    }

    pub fn raise_to(&mut self, other: &Self) {
        for (peak, value) in self.0.iter_mut().zip(other.0) {
            *peak = value.max(*peak);
        }
    }
}

pub(in crate::eventlog) struct PeakReader(Layouts<{ PATHS.len() }>);

impl Default for PeakReader {
    fn default() -> Self {
        Self(Layouts::new(&PATHS))
    }
}

impl PeakReader {
    pub(in crate::eventlog) fn read(&mut self, json: &[u8]) -> Option<Peaks> {
        Some(Peaks(self.0.read(json)?.map(|value| value.integer().unwrap_or(0))))
    }
}

//! Sampled peaks of a whole executor.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::units::Bytes;

macro_rules! peaks {
    ($($name:ident)*) => {
        /// Spark's executor metrics, by its own names. Sizes are bytes and times milliseconds.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
        pub enum Peak {
            $($name,)*
            #[serde(other)]
            Unknown,
        }

        impl Peak {
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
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
        self.0.get(peak as usize).copied().filter(|&value| value > 0)
    }

    pub fn bytes(&self, peak: Peak) -> Option<Bytes> {
        self.get(peak).map(Bytes)
    }

    pub fn raise_to(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(peak, value)| *peak = value.max(*peak));
    }
}

impl<'de> Visitor<'de> for Peaks {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("executor metrics")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((peak, value)) = map.next_entry::<Peak, i64>()? {
            if let Some(slot) = self.0.get_mut(peak as usize) {
                *slot = value.max(0) as u64;
            }
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Peaks {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self::default())
    }
}

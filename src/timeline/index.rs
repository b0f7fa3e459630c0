//! Typed positions in the lists of a run, so that a stage's cannot be used to look up a job.
//!
//! An index is not Spark's id: ids have gaps, and the attempts of a stage share one.

use rayon::prelude::*;
use typed_index_collections::{TiSlice, TiVec};

/// Declares an index, and the list that it indexes.
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident, $list:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        #[doc = concat!("A list that is indexed by [`", stringify!($name), "`].")]
        pub type $list<T> = typed_index_collections::TiVec<$name, T>;

        impl From<usize> for $name {
            fn from(position: usize) -> Self {
                // Memory runs out long before a list has four billion items.
                Self(position as u32)
            }
        }

        impl From<$name> for usize {
            fn from(index: $name) -> Self {
                index.0 as usize
            }
        }
    };
}
pub(crate) use index_type;

index_type! {
    /// A position in [`Run::jobs`](super::Run::jobs).
    JobIndex, PerJob
}

index_type! {
    /// A position in [`Run::stages`](super::Run::stages).
    StageIndex, PerStage
}

index_type! {
    /// A position in [`Run::queries`](super::Run::queries).
    QueryIndex, PerQuery
}

index_type! {
    /// A position in [`Run::executors`](super::Run::executors).
    ExecutorIndex, PerExecutor
}

impl StageIndex {
    pub const FIRST: Self = Self(0);
}

impl ExecutorIndex {
    pub const DRIVER: Self = Self(0);
}

/// Maps a list on all cores to another with the same indices.
pub(crate) fn par_map<I: From<usize>, T: Sync, U: Send>(
    items: &TiSlice<I, T>,
    map: impl Fn(I, &T) -> U + Sync,
) -> TiVec<I, U> {
    let mapped = items.raw.par_iter().enumerate().map(|(position, item)| map(position.into(), item));
    mapped.collect::<Vec<_>>().into()
}

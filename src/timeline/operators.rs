//! What an operator's name says of it. Names are matched in part, because Photon, RAPIDS and Comet put their own
//! around Spark's.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Join {
    Broadcast,
    SortMerge,
    ShuffledHash,
    NestedLoop,
    Cross,
}

impl Join {
    pub fn of(operator: &str) -> Option<Self> {
        let has = |mark| operator.contains(mark);
        match () {
            () if has("Cartesian") => Some(Self::Cross),
            () if !has("Join") => None,
            () if has("NestedLoop") => Some(Self::NestedLoop),
            () if has("Broadcast") => Some(Self::Broadcast),
            () if has("SortMerge") => Some(Self::SortMerge),
            () => Some(Self::ShuffledHash),
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Broadcast => "broadcast join",
            Self::SortMerge => "sort-merge join",
            Self::ShuffledHash => "shuffled hash join",
            Self::NestedLoop => "nested-loop join",
            Self::Cross => "cross join",
        }
    }
}

/// Whether rows enter the plan here.
pub fn is_source(operator: &str) -> bool {
    operator.contains("Scan") || operator.ends_with("Range")
}

/// A scan of files or a database, and not of the cache or of the driver's own rows.
pub fn is_stored_scan(operator: &str) -> bool {
    let in_memory = ["InMemory", "LocalTable", "ExistingRDD", "OneRow"];
    operator.contains("Scan") && !in_memory.iter().any(|mark| operator.contains(mark))
}

pub fn runs_python(operator: &str) -> bool {
    ["Python", "Pandas", "InArrow"].iter().any(|mark| operator.contains(mark))
}

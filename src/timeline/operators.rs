//! What an operator's name says of it. Names are matched in part, because Photon, RAPIDS and Comet put their own
//! around Spark's.

/// What kind of work an operator is. Later ones say more about a stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    #[default]
    Other,
    Exchange,
    Range,
    /// A sort, or rows that come from memory or from other rows.
    Rows,
    Aggregate,
    Write,
    BroadcastJoin,
    Scan,
    Window,
    Python,
    ShuffledJoin,
    AllPairs,
}

impl Role {
    pub fn of(operator: &str) -> Self {
        let operator = kind(operator);
        let has = |marks: &[&str]| marks.iter().any(|mark| operator.contains(mark));
        match Join::of(operator) {
            Some(Join::Cross | Join::NestedLoop) => Self::AllPairs,
            Some(Join::SortMerge | Join::ShuffledHash) => Self::ShuffledJoin,
            Some(Join::Broadcast) => Self::BroadcastJoin,
            None if runs_python(operator) => Self::Python,
            None if has(&["Scan"]) => Self::Scan,
            None if has(&["Exchange"]) => Self::Exchange,
            None if has(&["InsertInto", "AppendData", "Overwrite", "SaveIntoDataSource", "AsSelect"]) => Self::Write,
            None if has(&["Window"]) => Self::Window,
            None if has(&["Aggregate"]) => Self::Aggregate,
            None if has(&["Generate", "Sort"]) => Self::Rows,
            None if has(&["Range"]) => Self::Range,
            None => Self::Other,
        }
    }
}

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
        let operator = kind(operator);
        let has = |mark| operator.contains(mark);
        if has("Cartesian") {
            Some(Self::Cross)
        } else if !has("Join") {
            None
        } else if has("NestedLoop") {
            Some(Self::NestedLoop)
        } else if has("Broadcast") {
            Some(Self::Broadcast)
        } else if has("SortMerge") {
            Some(Self::SortMerge)
        } else {
            Some(Self::ShuffledHash)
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

/// An operator without the table that a scan's name ends in.
pub fn kind(operator: &str) -> &str {
    if operator.contains("Scan") { operator.split(' ').next().unwrap_or(operator) } else { operator }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_engines_prefix_and_a_tables_name_change_no_role() {
        let names = [
            "PhotonShuffledHashJoin",
            "GpuColumnarExchange",
            "Scan parquet db.JoinKeys",
            "Scan JDBCRelation(Exchange)",
        ];
        assert_eq!(names.map(Role::of), [Role::ShuffledJoin, Role::Exchange, Role::Scan, Role::Scan]);
    }
}

//! Reads what an operator's one-line description says: its columns, its filters, why it shuffles, how it joins.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::patterns::constant;
use crate::timeline::operators::{self, Role};
use crate::timeline::{Operator, Query};
use crate::units::Bytes;

/// Who asked for a shuffle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShuffleOrigin {
    /// Spark, for a join, aggregation, window or sort.
    Planner,
    /// `repartition` with a number, which nothing changes.
    RepartitionByNumber,
    /// `repartition` by columns alone, or a `rebalance` hint. Adaptive execution may merge its partitions.
    RepartitionByColumn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    Hash,
    Range,
    RoundRobin,
    Single,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shuffle {
    pub origin: ShuffleOrigin,
    pub distribution: Distribution,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinType {
    Inner,
    /// A left outer, semi, anti or existence join, which must see each left row once.
    Left,
    Right,
    Full,
}

impl JoinType {
    /// Whether this input (0 is the left) can be divided among tasks while each gets all of the other.
    pub fn can_divide(self, input: usize) -> bool {
        matches!((self, input), (Self::Inner, _) | (Self::Left, 0) | (Self::Right, 1))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Parquet,
    Orc,
    Csv,
    Json,
    /// Any other format that is parsed row by row.
    OtherRows,
}

impl FileFormat {
    pub fn is_columnar(self) -> bool {
        matches!(self, Self::Parquet | Self::Orc)
    }
}

static COLUMN: LazyLock<Regex> = LazyLock::new(|| constant(r"([^ ()\[,#]+)#[0-9]+"));

/// The distinct column names in a piece of a plan, without those that Spark made up.
pub fn column_names(text: &str) -> Vec<&str> {
    let names = COLUMN.captures_iter(text).map(|column| column.extract::<1>().1[0]);
    names.filter(|name| !name.starts_with("_grouping")).unique().collect()
}

impl Operator {
    /// `None` for a broadcast or any other operator.
    pub fn shuffle(&self) -> Option<Shuffle> {
        if !self.is_exchange() || self.name.contains("Broadcast") || self.name.starts_with("Reused") {
            return None;
        }
        let has = |mark: &str| self.description.contains(mark);
        let marks = [
            ("RoundRobinPartitioning", Distribution::RoundRobin),
            ("rangepartitioning", Distribution::Range),
            ("SinglePartition", Distribution::Single),
        ];
        let distribution = marks.into_iter().find(|(mark, _)| has(mark)).map_or(Distribution::Hash, |(_, kind)| kind);
        // Spark 3.0 prints only whether the count may change, and 2.x not even that.
        let origin = if has("REPARTITION_BY_NUM") || has("REPARTITION_WITH_NUM") || has("), false, [") {
            ShuffleOrigin::RepartitionByNumber
        } else if has("REPARTITION") || has("REBALANCE") {
            ShuffleOrigin::RepartitionByColumn
        } else if distribution == Distribution::RoundRobin {
            ShuffleOrigin::RepartitionByNumber
        } else {
            ShuffleOrigin::Planner
        };
        Some(Shuffle { origin, distribution })
    }

    /// The columns that a shuffle partitions by.
    pub fn shuffle_keys(&self) -> Vec<&str> {
        self.description.split_once("partitioning(").map_or(Vec::new(), |(_, keys)| column_names(keys))
    }

    /// The size of a shuffle's or broadcast's rows in memory.
    pub fn data_size(&self) -> Option<Bytes> {
        self.metric("data size").map(Bytes)
    }

    pub fn join_type(&self) -> JoinType {
        let marks = [
            (", FullOuter", JoinType::Full),
            (", RightOuter", JoinType::Right),
            (", LeftOuter", JoinType::Left),
            (", LeftSemi", JoinType::Left),
            (", LeftAnti", JoinType::Left),
            (", ExistenceJoin", JoinType::Left),
        ];
        marks.into_iter().find(|(mark, _)| self.description.contains(mark)).map_or(JoinType::Inner, |(_, kind)| kind)
    }

    /// `None` unless it scans files.
    pub fn file_format(&self) -> Option<FileFormat> {
        let is_file_scan = self.location.is_some() || self.description.contains("FileScan ");
        if self.role != Role::Scan || !is_file_scan {
            return None;
        }
        Some(match self.name.split_whitespace().nth(1).unwrap_or_default().to_lowercase().as_str() {
            "parquet" => FileFormat::Parquet,
            "orc" => FileFormat::Orc,
            "csv" => FileFormat::Csv,
            "json" => FileFormat::Json,
            _ => FileFormat::OtherRows,
        })
    }

    /// How many files a scan opened, and their size.
    pub fn files_read(&self) -> Option<(u64, Bytes)> {
        Some((self.metric("number of files read")?, Bytes(self.metric("size of files read")?)))
    }

    pub fn is_cache_scan(&self) -> bool {
        self.role == Role::Scan && (self.name.contains("InMemoryTableScan") || self.name.contains("In-memory table"))
    }

    /// What stands between the first brackets: the columns of a scan or projection, or the keys of a join.
    pub fn first_list(&self) -> &str {
        let list = self.description.split_once('[').map_or("", |(_, list)| list);
        list.split(']').next().unwrap_or(list)
    }

    /// How many columns its first list has, with those that Spark left out as "... 12 more fields".
    pub fn column_count(&self) -> u64 {
        let list = self.first_list();
        let left_out = list.rsplit_once("... ").and_then(|(_, rest)| rest.split(' ').next()?.parse::<u32>().ok());
        column_names(list).len() as u64 + u64::from(left_out.unwrap_or(self.more_fields))
    }

    /// The columns in a scan's `PartitionFilters`. `None` if the description was cut before them.
    pub fn partition_filters(&self) -> Option<&str> {
        self.listed_after("PartitionFilters: [")
    }

    /// The filters that a scan handed to its source.
    pub fn pushed_filters(&self) -> Option<&str> {
        self.listed_after("PushedFilters: [")
    }

    /// Spark cuts a long list short, closing bracket and all.
    fn listed_after(&self, label: &str) -> Option<&str> {
        let rest = self.description.split_once(label)?.1;
        let ends = ["], ", ", PushedFilters: ", ", PushedGroupBy: ", ", ReadSchema: "];
        Some(&rest[..ends.iter().filter_map(|end| rest.find(end)).min().unwrap_or(rest.len())])
    }

    /// Its description without the ids that differ from query to query.
    pub fn signature(&self) -> String {
        let text = self.description.split("[plan_id=").next().unwrap_or_default();
        text.split('#').map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit())).join("")
    }

    /// Whether it hands on the rows of its one input as they are, in the same task.
    pub fn is_pass_through(&self) -> bool {
        ["ShuffleRead", "ColumnarToRow", "RowToColumnar", "WriteFiles"].iter().any(|mark| self.name.contains(mark))
    }

    /// Whether it needs all rows of a key in one task.
    pub fn needs_distribution(&self) -> bool {
        let is_partial = self.description.contains("partial_");
        matches!(self.role, Role::ShuffledJoin | Role::Window)
            || self.role == Role::Aggregate && !is_partial
            || self.name.contains("Group")
    }
}

impl Query {
    /// The operators under an input, down to the first that has several inputs or none.
    pub fn below<'a>(&'a self, operator: &Operator, input: usize) -> impl Iterator<Item = &'a Operator> + use<'a> {
        let first = operator.inputs.get(input).map(|&input| &self.plan[input]);
        std::iter::successors(first, |operator| self.only_input(operator))
    }

    /// Subqueries hang under an operator too, and are not inputs.
    fn only_input(&self, operator: &Operator) -> Option<&Operator> {
        let inputs = operator.inputs.iter().map(|&input| &self.plan[input]);
        inputs.filter(|input| !input.name.contains("Subquery")).exactly_one().ok()
    }

    /// The operators that take this one's output in turn, up to the top of the plan.
    pub fn above<'a>(&'a self, operator: &Operator) -> impl Iterator<Item = &'a Operator> + use<'a> {
        let parent = |operator: &Operator| operator.parent.map(|parent| &self.plan[parent]);
        std::iter::successors(parent(operator), move |operator| parent(operator))
    }

    /// The rows that an input delivered, by the nearest operator that counts them.
    pub fn rows_in(&self, operator: &Operator, input: usize) -> Option<u64> {
        self.below(operator, input).find_map(|below| below.rows().or_else(|| below.metric("shuffle records written")))
    }

    /// The shuffle that feeds an input, if nothing but a sort lies between.
    pub fn shuffle_into(&self, operator: &Operator, input: usize) -> Option<&Operator> {
        let mut below = self.below(operator, input);
        below.find(|below| &*below.name != "Sort" && !below.is_pass_through()).filter(|below| below.shuffle().is_some())
    }

    /// How many pairs of rows a nested loop or cartesian product of so many tasks looked at.
    pub fn pairs_compared(&self, join: &Operator, tasks: u32) -> Option<u64> {
        let (left, right) = (self.rows_in(join, 0)?, self.rows_in(join, 1)?);
        if join.name.contains("NestedLoop") {
            return Some(left.saturating_mul(right));
        }
        // A cartesian product has a task for each pair of partitions, and counts a side each time that it reads it.
        Some((left.saturating_mul(right) / u64::from(tasks.max(1))).max(join.rows()?))
    }

    /// About how many columns an operator's rows have.
    pub fn output_columns(&self, operator: &Operator) -> u64 {
        let (mut columns, mut open) = (0, vec![operator]);
        while let Some(operator) = open.pop() {
            if operator.role == Role::Aggregate {
                columns += column_names(&operator.description).len() as u64;
            } else if &*operator.name == "Project" || operator.role == Role::Scan {
                columns += operator.column_count();
            } else {
                open.extend(operator.inputs.iter().map(|&input| &self.plan[input]));
            }
        }
        columns.max(1)
    }

    /// The scan that an input's rows come from, if they come from one.
    pub fn source_of(&self, operator: &Operator, input: usize) -> Option<&Operator> {
        self.below(operator, input).find(|below| operators::is_source(&below.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn operator(name: &str, description: &str) -> Operator {
        Operator { name: name.into(), role: Role::of(name), description: description.into(), ..Operator::default() }
    }

    #[test]
    fn each_versions_repartition_is_told_from_sparks_own_shuffle() {
        let origin = |description| operator("Exchange", description).shuffle().unwrap().origin;
        assert_eq!(origin("Exchange RoundRobinPartitioning(8)"), ShuffleOrigin::RepartitionByNumber);
        assert_eq!(origin("Exchange hashpartitioning(a#1, 8), false, [id=#9]"), ShuffleOrigin::RepartitionByNumber);
        assert_eq!(origin("Exchange SinglePartition, REPARTITION_BY_NUM, [id=9]"), ShuffleOrigin::RepartitionByNumber);
        assert_eq!(
            origin("Exchange hashpartitioning(a#1, 8), REPARTITION, [id=9]"),
            ShuffleOrigin::RepartitionByColumn
        );
        assert_eq!(origin("Exchange hashpartitioning(a#1, 8), ENSURE_REQUIREMENTS"), ShuffleOrigin::Planner);
    }

    #[test]
    fn a_list_of_filters_that_spark_cut_ends_before_the_next_one() {
        let scan =
            operator("Scan", "PartitionFilters: [isnotnull(da..., PushedFilters: [IsNotNull(id)], ReadSchema: x");
        assert_eq!([scan.partition_filters(), scan.pushed_filters()], [Some("isnotnull(da..."), Some("IsNotNull(id)")]);
    }

    #[test]
    fn columns_that_spark_left_out_are_counted() {
        assert_eq!(operator("Project", "Project [a#1, b#2L, ... 598 more fields]").column_count(), 600);
    }
}

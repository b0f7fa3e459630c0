//! What an operator does, in its author's terms: a join on these keys, a scan of that table.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plan::column_names;
use crate::patterns::constant;
use crate::timeline::Operator;
use crate::timeline::operators::{Join, Role};
use crate::words::shorten;

const MAX_SUBJECT_CHARS: usize = 40;

/// What a piece of work does. Its text form is for people; programs compare the kind and the subject.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Operation {
    /// The kind of work.
    pub kind: OperationKind,
    /// The table, columns or function that it works on. For `other`, Spark's name of the operator or action.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
}

/// A kind of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OperationKind {
    /// A read of files, a table or a database.
    Scan,
    /// A read of cached data.
    CacheScan,
    /// A listing of files.
    Listing,
    /// A join on equal keys.
    Join,
    /// A cartesian product.
    CrossJoin,
    /// A join that tests its condition on every pair of rows.
    NestedLoopJoin,
    /// A `groupBy`, `distinct` or `agg`.
    Aggregation,
    /// A Python function that is called on columns.
    PythonUdf,
    /// A write to files or a table.
    Write,
    /// The building of a broadcast.
    Broadcast,
    /// An exchange between stages.
    Shuffle,
    /// A sort.
    Sort,
    /// A window function.
    Window,
    /// `spark.range`.
    Range,
    /// Any other operator or action.
    #[serde(other)]
    Other,
}

impl Operation {
    pub(crate) fn new(kind: OperationKind, subject: Option<&str>) -> Self {
        let subject = subject.filter(|subject| !subject.is_empty()).map(|subject| shorten(subject, MAX_SUBJECT_CHARS));
        Self { kind, subject }
    }

    pub(crate) fn of(operator: &Operator) -> Self {
        use OperationKind as Kind;
        let (name, text) = (&*operator.name, &*operator.description);
        let (kind, subject) = match (Join::of(name), operator.role) {
            (Some(Join::Cross), _) => (Kind::CrossJoin, None),
            (Some(Join::NestedLoop), _) => (Kind::NestedLoopJoin, None),
            (Some(_), _) => (Kind::Join, join_keys(operator)),
            (_, Role::Scan) if operator.is_cache_scan() => (Kind::CacheScan, None),
            (_, Role::Scan) => (Kind::Scan, table_of(operator)),
            _ if name.contains("Aggregate") => {
                (Kind::Aggregation, columns(text, "keys=[", ']').or_else(|| columns(text, "key=[", ']')))
            }
            _ if name.contains("EvalPython") => {
                let call = text.split_once('[').and_then(|(_, calls)| calls.split_once('('));
                (Kind::PythonUdf, call.map(|(function, _)| function.to_owned()))
            }
            _ if is_write(operator) => (Kind::Write, written_table(text)),
            (_, Role::Exchange) if name.contains("BroadcastExchange") => (Kind::Broadcast, None),
            (_, Role::Exchange) => (Kind::Shuffle, columns(text, "partitioning(", ')')),
            _ if name == "Sort" => (Kind::Sort, columns(text, "[", ']')),
            _ if name == "Window" => (Kind::Window, None),
            _ if name == "Range" => (Kind::Range, None),
            _ => (Kind::Other, Some(name.to_owned())),
        };
        Self::new(kind, subject.as_deref())
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (noun, link) = match self.kind {
            OperationKind::Scan => ("scan", " of "),
            OperationKind::CacheScan => ("scan of cached data", ""),
            OperationKind::Listing => ("listing of files", ""),
            OperationKind::Join => ("join", " on "),
            OperationKind::CrossJoin => ("cross join", ""),
            OperationKind::NestedLoopJoin => ("nested-loop join", ""),
            OperationKind::Aggregation => ("aggregation", " by "),
            OperationKind::PythonUdf => ("Python UDF", " "),
            OperationKind::Write => ("write", " to "),
            OperationKind::Broadcast => ("broadcast", ""),
            OperationKind::Shuffle => ("shuffle", " by "),
            OperationKind::Sort => ("sort", " by "),
            OperationKind::Window => ("window", ""),
            OperationKind::Range => ("range", ""),
            OperationKind::Other => ("", ""),
        };
        match &self.subject {
            Some(subject) => write!(f, "{noun}{link}{subject}"),
            None => f.write_str(noun),
        }
    }
}

pub(super) fn is_write(operator: &Operator) -> bool {
    operator.role == Role::Write && !operator.description.contains("Noop")
}

/// The columns on the left side of an equi-join.
pub fn join_keys(join: &Operator) -> Option<String> {
    columns(&join.description, "[", ']')
}

/// The table that a scan reads, or the last part of its path.
pub fn table_of(scan: &Operator) -> Option<String> {
    // A JDBC scan is named after its table, or after a whole query with its literals.
    static JDBC_TABLE: LazyLock<Regex> = LazyLock::new(|| constant(r"(?i)JDBCRelation\((?:\(.*?\bfrom\s+)?([\w.]+)"));
    if scan.name.contains("JDBCRelation(") {
        return JDBC_TABLE.captures(&scan.name).map(|found| found[1].to_owned());
    }
    let table = scan.name.split_whitespace().skip(1).last().filter(|word| word.contains('.'));
    let path = || scan.location.as_deref()?.split_once('[')?.1.split([',', ']']).next();
    table.map(|table| table.trim_start_matches("spark_catalog.").to_owned()).or_else(|| last_segment(path()?))
}

/// The last part of the path that a write names, or else its table in the catalog.
pub fn written_table(description: &str) -> Option<String> {
    let mut words = description.split([' ', ',']);
    let by_path = words.clone().find(|word| word.contains(":/")).and_then(last_segment);
    let in_catalog = words.find(|word| word.starts_with('`')).map(|name| name.replace('`', ""));
    by_path.or(in_catalog.map(|name| name.trim_start_matches("spark_catalog.").to_owned()))
}

/// The last part of a path that is not a partition folder or a pattern.
pub fn last_segment(path: &str) -> Option<String> {
    path.rsplit('/')
        .find(|part| !part.is_empty() && !part.contains(['=', '*']) && !part.starts_with("part-"))
        .map(str::to_owned)
}

/// The column names in a list such as `[customer_id#12L, day#3]`, given what opens and closes it.
fn columns(text: &str, opener: &str, closer: char) -> Option<String> {
    let list = text.split_once(opener)?.1.split(closer).next()?;
    Some(column_names(list).join(", ")).filter(|names| !names.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(name: &str, description: &str, location: Option<&str>) -> String {
        let location = location.map(Into::into);
        Operation::of(&Operator {
            name: name.into(),
            role: Role::of(name),
            description: description.into(),
            location,
            ..Operator::default()
        })
        .to_string()
    }

    #[test]
    fn operators_are_named_by_their_columns_and_tables() {
        assert_eq!(
            described("SortMergeJoin", "SortMergeJoin [id#1L, day#2], [id#7L, day#8], Inner", None),
            "join on id, day"
        );
        assert_eq!(
            described("Scan parquet", "", Some("InMemoryFileIndex(1 paths)[s3://b/orders/day=1]")),
            "scan of orders"
        );
        assert_eq!(described("Scan parquet spark_catalog.shop.orders", "", None), "scan of shop.orders");
    }
}

//! Everything that a run read and wrote.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::analysis::{Analysis, Operation, OperationKind, last_segment, table_of, written_table};
use crate::patterns::constant;
use crate::timeline::Operator;
use crate::timeline::operators::is_stored_scan;
use crate::units::{Bytes, QueryId};

/// A loop can scan a table with thousands of different filters.
const MAX_FILTERS: usize = 10;
const WRITE_FORMATS: [&str; 8] = ["parquet", "orc", "csv", "json", "avro", "text", "delta", "iceberg"];

/// Whether data was read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// It was scanned.
    Read,
    /// It was written.
    Write,
}

/// The reads, or the writes, of one table or folder. Figures are sums over all of them.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TableUse {
    /// The table, or the last part of its path.
    pub name: String,
    /// Whether it was read or written.
    pub access: Access,
    /// Its first path, as far as Spark logs it.
    pub location: Option<String>,
    /// Such as `parquet` or `jdbc`.
    pub format: Option<String>,
    /// How often it was scanned or written.
    pub times: u64,
    /// The files.
    pub files: Option<u64>,
    /// The size of those files. A scan of a few columns reads less.
    pub bytes: Option<Bytes>,
    /// The rows.
    pub rows: Option<u64>,
    /// The first few distinct filters that were handed to the source.
    pub pushed_filters: Vec<String>,
    /// The same for filters that chose partition folders.
    pub partition_filters: Vec<String>,
    /// The queries that did it.
    pub queries: Vec<QueryId>,
}

pub(crate) fn tables(analysis: &Analysis) -> Vec<TableUse> {
    let run = analysis.run;
    // The plan of a cached query recurs, with its metrics, in each query that reads the cache.
    let mut seen = FxHashSet::default();
    let operators = run.queries.iter().flat_map(|query| query.plan.iter().map(|operator| (query.id, operator)));
    let in_queries = operators.filter_map(|(query, operator)| {
        let one = TableUse::of_operator(operator, query)?;
        (!operator.stages.is_empty() && seen.insert((&operator.description, &operator.stages))).then_some(one)
    });
    let in_rdds = run.stages.iter().zip(&analysis.stages).filter(|(stage, _)| run.query_of(stage).is_none());
    let in_rdds = in_rdds.filter_map(|(stage, stats)| {
        // Spark names the RDD of a Hadoop file after its path.
        let path =
            stage.rdd_names.iter().filter(|name| name.contains('/') && !name.contains(' ')).exactly_one().ok()?;
        let name = last_segment(path)?;
        let read = TableUse::new(name, Access::Read, Some(path.to_string()));
        let is_from_files = stats.totals.input > Bytes::ZERO && stage.persisted.is_empty();
        is_from_files.then_some(TableUse {
            bytes: Some(stats.totals.input),
            rows: Some(stats.totals.input_records),
            ..read
        })
    });
    let mut all = BTreeMap::<_, TableUse>::new();
    for one in in_queries.chain(in_rdds) {
        all.entry((one.access, one.name.clone(), one.location.clone())).and_modify(|sum| sum.add(&one)).or_insert(one);
    }
    all.into_values().sorted_by_key(|table| (table.access, Reverse((table.bytes, table.rows)))).collect()
}

impl TableUse {
    fn new(name: String, access: Access, location: Option<String>) -> Self {
        Self {
            name,
            access,
            location,
            format: None,
            times: 1,
            files: None,
            bytes: None,
            rows: None,
            pushed_filters: Vec::new(),
            partition_filters: Vec::new(),
            queries: Vec::new(),
        }
    }

    fn of_operator(operator: &Operator, query: QueryId) -> Option<Self> {
        let own = match Operation::of(operator).kind {
            OperationKind::Scan if is_stored_scan(&operator.name) => Self::of_scan(operator),
            OperationKind::Write => Self::of_write(operator),
            _ => return None,
        };
        Some(Self { rows: operator.rows(), queries: vec![query], ..own })
    }

    fn of_scan(scan: &Operator) -> Self {
        let path = scan.location.as_deref().and_then(|paths| paths.split_once('[')?.1.split([',', ']']).next());
        let source = scan.name.split_whitespace().nth(1).filter(|_| scan.name.starts_with("Scan "));
        let filters = |list: Option<&str>| list.filter(|list| !list.is_empty()).map(without_ids).into_iter().collect();
        Self {
            format: source
                .map(|source| if source.starts_with("JDBC") { "jdbc".to_owned() } else { source.to_lowercase() }),
            files: scan.metric("number of files read"),
            bytes: scan.metric("size of files read").map(Bytes),
            pushed_filters: filters(scan.pushed_filters()),
            partition_filters: filters(scan.partition_filters()),
            ..Self::new(table_of(scan).unwrap_or_else(|| scan.name.to_string()), Access::Read, path.map(str::to_owned))
        }
    }

    fn of_write(write: &Operator) -> Self {
        let words = || write.description.split([' ', ',']);
        let name = written_table(&write.description).unwrap_or_else(|| write.name.to_string());
        Self {
            format: words().map(str::to_lowercase).find(|word| WRITE_FORMATS.contains(&word.as_str())),
            files: write.metric("number of written files"),
            bytes: write.metric("written output").map(Bytes),
            ..Self::new(name, Access::Write, words().find(|word| word.contains(":/")).map(str::to_owned))
        }
    }

    fn add(&mut self, other: &Self) {
        let sum = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
        self.times += other.times;
        (self.files, self.rows) = (sum(self.files, other.files), sum(self.rows, other.rows));
        self.bytes = self.bytes.into_iter().chain(other.bytes).reduce(|a, b| a + b);
        let lists = [
            (&mut self.pushed_filters, &other.pushed_filters),
            (&mut self.partition_filters, &other.partition_filters),
        ];
        for (known, new) in lists {
            if known.len() < MAX_FILTERS && new.iter().all(|filter| !known.contains(filter)) {
                known.extend(new.iter().cloned());
            }
        }
        if self.queries.last() != other.queries.last() {
            self.queries.extend(&other.queries);
        }
    }
}

/// `day#12 = 3` as `day = 3`.
fn without_ids(filters: &str) -> String {
    static ID: LazyLock<Regex> = LazyLock::new(|| constant("#[0-9]+L?"));
    ID.replace_all(filters, "").into_owned()
}

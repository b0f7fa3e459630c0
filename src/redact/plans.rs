//! Replaces the columns, tables, paths and literals in a plan, and keeps its shape.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::Rewriter;
use crate::patterns::constant;
use crate::timeline::Run;

/// Words that Spark writes around the user's own. A word that is missing here is merely replaced too.
const VOCABULARY: &str = "AND OR NOT IN INSET CASE WHEN THEN ELSE END AS as ASC DESC NULLS FIRST LAST LIKE true false null \
    None Some id plan_id keys key functions output List Map Array struct array map string int bigint smallint tinyint double \
    float decimal date timestamp boolean binary cast coalesce if isnull isnotnull might_contain xxhash64 hash pmod count sum avg \
    min max first last distinct partial_count partial_sum partial_avg partial_min partial_max partial_first merge_count \
    merge_sum collect_list collect_set partial_collect_list partial_collect_set explode posexplode row_number rank dense_rank \
    lag lead concat substring lower upper round abs windowspecdefinition specifiedwindowframe RowFrame RangeFrame \
    knownfloatingpointnormalized normalizenanandzero dynamicpruningexpression Subquery subquery input step splits limit orderBy \
    hashpartitioning rangepartitioning RoundRobinPartitioning SinglePartition ENSURE_REQUIREMENTS REPARTITION_BY_NUM \
    REPARTITION_BY_COL REBALANCE_PARTITIONS_BY_NONE REBALANCE_PARTITIONS_BY_COL HashedRelationBroadcastMode \
    IdentityBroadcastMode coalesced skewed local skew Inner Cross LeftOuter RightOuter FullOuter LeftSemi LeftAnti \
    ExistenceJoin BuildLeft BuildRight FileScan Batched DataFilters Format Location PartitionFilters PushedFilters ReadSchema \
    InMemoryFileIndex CatalogFileIndex PreparedDeltaFileIndex TahoeLogFileIndex TahoeBatchFileIndex paths path IsNotNull IsNull \
    EqualTo GreaterThan GreaterThanOrEqual LessThan LessThanOrEqual In Or And Not parquet Parquet orc ORC csv CSV json JSON \
    text avro hive spark_catalog JDBCRelation numPartitions ExistingRDD OneRowRelation Append Overwrite ErrorIfExists NoopWrite \
    MapPartitionsRDD FileScanRDD ShuffledRowRDD ShuffledRDD ParallelCollectionRDD ZippedPartitionsRDD2 UnionRDD CoalescedRDD \
    CoGroupedRDD CartesianRDD UnsafeCartesianRDD HadoopRDD NewHadoopRDD JDBCRDD DataSourceRDD PythonRDD PairwiseRDD \
    SQLExecutionRDD StateStoreRDD";

static WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| VOCABULARY.split(' ').collect());

/// A path, a figure of Spark's own, or a word, which is a column if it has an id. Only ASCII punctuation lies between.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    constant(concat!(
        r"[A-Za-z0-9_+.:-]*/[^\s,\])]+",
        r"|plan_id=[0-9]+|\([0-9]+ paths\)|(?:\)#[0-9]+L?)",
        r"|[0-9A-Za-z_[^\x00-\x7f]]+(?:#[0-9]+L?)?"
    ))
});

/// The last argument of a partitioning is the number of partitions, which is no literal of the user's.
static PARTITIONS: LazyLock<Regex> = LazyLock::new(|| constant(r"^Exchange .*[ (]([0-9]+)\), [A-Z_]+"));

/// An operator's name starts with its class, or with `Execute` and its class. A table may follow.
pub(super) fn operator_classes(run: &Run) -> FxHashSet<String> {
    let operators = run.queries.iter().flat_map(|query| &query.plan).map(|operator| &operator.name);
    let names = operators.chain(run.stages.iter().flat_map(|stage| &stage.operations));
    let classes = names.flat_map(|name| name.split(' ').take(if name.starts_with("Execute ") { 2 } else { 1 }));
    classes.collect::<FxHashSet<_>>().into_iter().map(str::to_owned).collect()
}

impl Rewriter<'_> {
    pub(super) fn plan(&mut self, text: &str) -> String {
        let partitions = PARTITIONS.captures(text).and_then(|found| found.get(1)).map(|count| count.start());
        let (mut kept, mut from) = (String::new(), 0);
        for found in TOKEN.find_iter(text) {
            let token = found.as_str();
            let is_sparks = token.starts_with(['(', ')']) || token.contains('=') || Some(found.start()) == partitions;
            kept += &text[from..found.start()];
            kept += &match token.find('#') {
                _ if token.contains('/') => self.path(token),
                _ if is_sparks => token.to_owned(),
                Some(id) => self.pseudonyms.of("column", &token[..id]) + &token[id..],
                None => self.word(token),
            };
            from = found.end();
        }
        kept + &text[from..]
    }

    fn word(&mut self, word: &str) -> String {
        if WORDS.contains(word) || self.operators.contains(word) {
            return word.to_owned();
        }
        self.pseudonyms.of(if word.starts_with(|first: char| first.is_ascii_digit()) { "number" } else { "name" }, word)
    }
}

#[cfg(test)]
mod tests {
    use crate::redact::tests::rewritten;
    use crate::timeline::TextKind::Plan;

    #[test]
    fn a_plan_keeps_only_sparks_own_words() {
        for (plan, redacted) in [
            (
                "Filter ((größe#12L > 1984) AND (sum#3 = Ann))",
                "Filter ((column_1#12L > number_1) AND (column_2#3 = name_1))",
            ),
            (
                "Exchange hashpartitioning(pay#1, 200), ENSURE_REQUIREMENTS, [plan_id=7]",
                "Exchange hashpartitioning(column_1#1, 200), ENSURE_REQUIREMENTS, [plan_id=7]",
            ),
            (
                "Scan parquet hr.staff InMemoryFileIndex(1 paths)[s3a://acme/pay]",
                "Scan parquet name_1.name_2 InMemoryFileIndex(1 paths)[redacted:/path_1]",
            ),
        ] {
            assert_eq!(rewritten(Plan, plan), redacted);
        }
    }
}

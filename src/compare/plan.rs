//! What operator names say about a plan, and how two plans differ.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::profile::{ScanProfile, WorkProfile};
use crate::timeline::operators::{Join, is_stored_scan};
use crate::words::{count, list};

/// Operators that come and go with others, or with adaptive execution's choices, and tell the reader nothing.
const INCIDENTAL: [&str; 10] = [
    "Project",
    "Filter",
    "Columnar",
    "ShuffleRead",
    "BroadcastExchange",
    "Subquery",
    "Reused",
    "WriteFiles",
    "InMemoryRelation",
    "LocalLimit",
];

/// From `FileScan parquet [id#1,day#2] ... PartitionFilters: [(day#2 = 3)], PushedFilters: [IsNotNull(id)]`.
pub(super) fn scan(label: &str, description: &str) -> ScanProfile {
    let items = |opener: &str| description.split_once(opener).map_or(Vec::new(), |(_, rest)| list_items(rest));
    let narrows = |filter: &String| {
        !filter.trim_start_matches('*').starts_with("isnotnull") && filter != "dynamicpruningexpression(true)"
    };
    let filters = ["PartitionFilters: [", "PushedFilters: [", "[filters="].into_iter().flat_map(items);
    ScanProfile {
        label: label.to_owned(),
        operation: None,
        columns: items("[").len() as u64,
        filters: filters.map(str::to_lowercase).filter(narrows).count() as u64,
    }
}

/// The items of a list whose opening bracket came just before `text`. Spark cuts a long list off with `...`.
fn list_items(text: &str) -> Vec<&str> {
    let text = text.split("...").next().unwrap_or_default();
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, character) in text.char_indices().chain([(text.len(), ',')]) {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' if depth > 0 => depth -= 1,
            ',' | ']' if depth == 0 || at == text.len() => {
                items.extend(Some(text[start..at].trim()).filter(|item| !item.is_empty()));
                start = at + 1;
                if character == ']' {
                    break;
                }
            }
            _ => {}
        }
    }
    items
}

impl WorkProfile {
    /// How many of its operators pass the test.
    pub fn count(&self, test: impl Fn(&str) -> bool) -> u64 {
        self.operators.iter().filter(|(name, _)| test(name)).fold(0, |sum, (_, &count)| sum.saturating_add(count))
    }

    /// Scans of stored data. Outside SQL, the stages that read input.
    pub fn stored_scans(&self) -> u64 {
        if self.operators.is_empty() {
            return self.stages.iter().filter(|stage| stage.reads_input()).count() as u64;
        }
        self.count(is_stored_scan)
    }

    /// Its scans beside those of a `later` run, if both plans are known and have as many.
    pub(super) fn scans_beside<'a>(
        &'a self,
        later: &'a Self,
    ) -> impl Iterator<Item = (&'a ScanProfile, &'a ScanProfile)> {
        let by_label = |work: &'a Self| {
            work.scans
                .iter()
                .sorted_by_key(|scan| (scan.operation.as_ref().map(|operation| &operation.subject), scan.filters))
        };
        by_label(self).zip(by_label(later)).filter(|_| self.scans.len() == later.scans.len())
    }
}

/// What changed from one plan to the other, in the words of its author.
pub(super) fn changes(before: &WorkProfile, after: &WorkProfile) -> Vec<String> {
    let (mut joins, mut others) = (BTreeMap::new(), BTreeMap::new());
    for (work, sign) in [(before, -1), (after, 1)] {
        for (name, &count) in &work.operators {
            let change = sign * i128::from(count);
            match Join::of(name) {
                Some(join) => *joins.entry(join).or_insert(0) += change,
                None => others.extend(noun(name).map(|noun| (noun, others.get(noun).unwrap_or(&0) + change))),
            }
        }
    }
    let joins = joins.iter().map(|(join, &change)| (join.noun(), change));
    let mut changes = Vec::new();
    let mut rest = others.into_iter().collect_vec();
    match gone_and_new(joins.clone()) {
        (Some(gone), Some(new)) => changes.push(format!("{gone} became {new}")),
        _ => rest.extend(joins),
    }
    let (gone, new) = gone_and_new(rest.into_iter());
    changes.extend(new.map(|new| format!("added {new}")));
    changes.extend(gone.map(|gone| format!("removed {gone}")));
    for (old, new) in before.scans_beside(after) {
        if new.filters != old.filters {
            changes.push(format!(
                "the {} pushes down {}, not {}",
                new.label,
                count(new.filters, "filter"),
                old.filters
            ));
        }
        if new.columns != old.columns {
            changes.push(format!("the {} reads {}, not {}", new.label, count(new.columns, "column"), old.columns));
        }
    }
    changes
}

fn noun(operator: &str) -> Option<&str> {
    let has = |mark: &str| operator.contains(mark);
    if INCIDENTAL.iter().any(|mark| has(mark)) {
        return None;
    }
    Some(if has("Exchange") {
        "shuffle"
    } else if has("InMemoryTableScan") {
        "cache read"
    } else if has("Scan") {
        "scan"
    } else if has("Aggregate") {
        "partial or final aggregation"
    } else if has("BatchEvalPython") {
        "row-at-a-time Python UDF"
    } else if has("ArrowEvalPython") {
        "vectorized Python UDF"
    } else if operator == "Sort" {
        "sort"
    } else if operator == "Window" {
        "window"
    } else {
        operator
    })
}

fn gone_and_new<'a>(changes: impl Iterator<Item = (&'a str, i128)> + Clone) -> (Option<String>, Option<String>) {
    let listed = |sign: i128| {
        let items = changes.clone().filter(|(_, change)| change.signum() == sign).map(|(noun, change)| {
            match change.unsigned_abs() as u64 {
                1 if !noun.starts_with(char::is_uppercase) => format!("a {noun}"),
                several => count(several, noun),
            }
        });
        Some(list(items, 6)).filter(|text| !text.is_empty())
    };
    (listed(-1), listed(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_counts_the_filters_that_narrow_it() {
        let text = "FileScan parquet [id#1L,day#2] Batched: true, PartitionFilters: [isnotnull(day#2), day#2 IN (3,4)], \
                    PushedFilters: [IsNotNull(id), In(id, [1,2]), GreaterThan(i..., ReadSchema: struct<id:bigint>";
        let scan = scan("scan of orders", text);
        assert_eq!((scan.columns, scan.filters), (2, 3));
    }

    #[test]
    fn another_engines_joins_are_known() {
        assert_eq!(Join::of("PhotonBroadcastHashJoin"), Some(Join::Broadcast));
        assert_eq!(Join::of("GpuBroadcastNestedLoopJoin"), Some(Join::NestedLoop));
        assert_eq!(Join::of("SortMergeJoin(skew=true)"), Some(Join::SortMerge));
        assert_eq!(Join::of("BroadcastExchange"), None);
    }
}

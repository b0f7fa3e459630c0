//! A query, with its plan as a tree.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Page;
use crate::analysis::root_cause;
use crate::render::cells::{optional, status};
use crate::render::table::Table;
use crate::report::{PlanLine, QueryDetail};
use crate::words::{list, number, shorten};

const OPERATORS: usize = 60;
const PIPELINES: usize = 5;
const MAX_DESCRIPTION_CHARS: usize = 240;
/// Deeper branches are drawn at this depth, so that their names stay on the screen.
const MAX_DEPTH: usize = 8;

impl Page {
    pub(super) fn query(&mut self, detail: &QueryDetail) {
        let query = &detail.summary;
        let time = format!("{} after {}, from {}", status(query.status), query.duration_ms, query.start_ms);
        self.lead(format!("Query {}: {}", query.id, query.label), format!("{time} | {} of core time", query.core_ms));
        let description = shorten(&query.description, self.limit(MAX_DESCRIPTION_CHARS));
        self.facts([
            ("Description", query.place.description.is_some().then_some(description)),
            ("Jobs", Some(list(&query.jobs, 10))),
            ("Inside query", (query.root != query.id).then(|| query.root.to_string())),
            ("Runs query", Some(list(&detail.inner_queries, 10))),
            ("Error", query.error.as_deref().map(root_cause)),
        ]);
        self.operators(&detail.operators, OPERATORS);
        let timed = detail.pipelines.iter().filter(|pipeline| pipeline.time_ms.is_some());
        let rows = timed.sorted_by_key(|pipeline| Reverse(pipeline.time_ms)).map(|pipeline| {
            let names = pipeline.operators.iter().rev().filter_map(|&at| detail.operators.get(at));
            [format!("*{}", pipeline.id), optional(pipeline.time_ms), names.map(|line| &line.name).join(", ")]
        });
        let heading = "Spark times a compiled pipeline as one. Those of one stage overlap.";
        self.table(Some(heading), Table::new(&["Pipeline", "Time", "<Operators"], rows), PIPELINES);
        self.stages(&detail.attempts);
    }

    /// An operator's only input stands straight under it. Where there are several, each starts a branch.
    pub(super) fn operators(&mut self, lines: &[PlanLine], usual_rows: usize) {
        let inputs = lines.iter().filter_map(|line| line.parent).counts();
        let mut depths = FxHashMap::default();
        let rows = lines.iter().map(|line| {
            let above = line.parent.and_then(|parent| depths.get(&parent).copied());
            let is_branch = above.is_some() && line.parent.is_some_and(|parent| inputs[&parent] > 1);
            let depth: usize = above.unwrap_or(0) + usize::from(is_branch);
            depths.insert(line.id, depth);
            let mut margin = "| ".repeat(depth.min(MAX_DEPTH));
            if is_branch {
                margin.replace_range(margin.len() - 2.., "+ ");
            }
            let subject = line.subject.as_ref().filter(|subject| !line.name.ends_with(subject.as_str()));
            let name = line.name.trim_start_matches("Execute ");
            [
                format!("{margin}{name}{}", optional(subject.map(|subject| format!(" {subject}")))),
                optional(line.rows.map(number)),
                optional(line.bytes),
                optional(line.time_ms),
                optional(line.pipeline.map(|pipeline| format!("*{pipeline}"))),
                line.stages.iter().take(3).join(","),
            ]
        });
        self.table(None, Table::new(&["<Operator", "Rows", "Bytes", "Own time", "In", "Stage"], rows), usual_rows);
    }
}

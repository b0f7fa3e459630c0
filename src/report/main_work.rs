//! Where most of the work goes, whether or not a rule finds fault with it.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::analysis::{Analysis, Operation, PartKind, StageTime, table_of};
use crate::timeline::StageIndex;
use crate::units::{Millis, StageId};
use crate::words::list;

/// The costliest stages that are looked into.
const STAGES: usize = 40;
/// With less in any one place, the work is spread too thin to point at.
const MIN_SHARE: f64 = 0.02;

/// The operator that takes the most task time.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MainWork {
    /// What it does, such as `join on customer_id`; outside SQL, the stage's call site.
    pub label: String,
    /// The tables that its rows come from.
    pub tables: Option<String>,
    /// The rows that it handles.
    pub rows: u64,
    /// The stage in which it takes longest.
    pub stage: StageId,
    /// Its share of all task time. Inside a stage that is an estimate, since Spark times few operators.
    pub share: f64,
}

impl MainWork {
    pub(super) fn of(analysis: &Analysis) -> Option<Self> {
        let all: Millis = analysis.stages.iter().map(|stats| stats.task_time).sum();
        let costliest = analysis.stages.keys().k_largest_by_key(STAGES, |&stage| analysis.stages[stage].task_time);
        let mut works: Vec<Self> = Vec::new();
        for work in costliest.flat_map(|stage| Self::in_stage(analysis, stage, all)) {
            match works.iter_mut().find(|other| (&other.label, &other.tables) == (&work.label, &work.tables)) {
                Some(other) => (other.share, other.rows) = (other.share + work.share, other.rows.max(work.rows)),
                None => works.push(work),
            }
        }
        works.into_iter().rev().max_by(|a, b| a.share.total_cmp(&b.share)).filter(|work| work.share >= MIN_SHARE)
    }

    fn in_stage(analysis: &Analysis, index: StageIndex, all: Millis) -> Vec<Self> {
        let (stage, stats, time) =
            (&analysis.run.stages[index], &analysis.stages[index], StageTime::of(analysis, index));
        let unexplained = time.sum(|part| part.kind == PartKind::Other && part.operator.is_none());
        let Some(query) = analysis.run.query_of(stage).filter(|_| unexplained * 2 < stats.task_time) else {
            let (label, rows) = (analysis.place(index).short_label(), stats.totals.records_read());
            return vec![Self { label, tables: None, rows, stage: stage.id, share: stats.task_time.share_of(all) }];
        };
        let work = |part: &crate::analysis::Part| {
            let operator = &query.plan[part.operator?];
            let sources = (0..operator.inputs.len()).filter_map(|input| table_of(query.source_of(operator, input)?));
            Some(Self {
                label: if part.kind == PartKind::CacheBuild {
                    "building of a cache".to_owned()
                } else {
                    Operation::of(operator).to_string()
                },
                tables: Some(list(sources.unique(), 2)).filter(|tables| !tables.is_empty()),
                rows: part.rows,
                stage: stage.id,
                share: part.time.share_of(all),
            })
        };
        time.0.iter().filter_map(work).collect()
    }
}

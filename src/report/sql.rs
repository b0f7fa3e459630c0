//! SQL queries with their plans, and streaming queries.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::analysis::{Analysis, Operation, Place, StreamHealth};
use crate::timeline::{self, Batch, MetricType, OperatorMetric, Status};
use crate::units::{JobId, Millis, Nanos, QueryId, StageId, Text};

/// Plans are included for the costliest queries, until they hold this many operators.
const MAX_OPERATORS: usize = 1000;
/// An operator is hot with this share of the time that its plan's operators measured.
const HOT_SHARE: f64 = 0.2;
const MAX_BATCHES: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Query")]
pub struct QuerySummary {
    pub id: QueryId,
    /// The outermost execution that it ran inside; its own id if there is none.
    pub root: QueryId,
    pub description: Text,
    pub label: String,
    pub place: Place,
    pub status: Status,
    pub start_ms: Millis,
    pub duration_ms: Millis,
    pub core_ms: Millis,
    pub jobs: Vec<JobId>,
    /// How often each kind of operator occurs in the final plan.
    pub operator_counts: BTreeMap<Text, u64>,
    /// The final plan, each operator before its inputs. Empty for the cheaper queries of a large run.
    pub plan: Vec<OperatorSummary>,
    pub error: Option<Text>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Operator")]
pub struct OperatorSummary {
    /// The position of the operator that takes its output.
    pub parent: Option<usize>,
    pub name: Text,
    pub label: String,
    pub operation: Option<Operation>,
    pub description: Text,
    pub rows: Option<u64>,
    /// Its longest timing, summed over tasks. The top of a code-generated pipeline has the whole pipeline's.
    pub time_ms: Option<Millis>,
    pub hot: bool,
    pub stages: Vec<StageId>,
    /// The metrics that are not zero.
    pub metrics: Vec<OperatorMetric>,
}

pub(super) fn queries(analysis: &Analysis) -> Vec<QuerySummary> {
    let run = analysis.run;
    let cost = |query: &timeline::Query| query.jobs.iter().map(|&job| analysis.job_core_time(job)).sum::<Millis>();
    let ranked = run.queries.iter().zip(&analysis.query_places).map(|(query, place)| (query, place, cost(query)));
    let mut operators = 0;
    let queries = ranked.sorted_by_key(|&(query, _, cost)| Reverse((cost, query.span.length()))).map(
        |(query, place, core_ms)| {
            let plan = if operators < MAX_OPERATORS { plan(analysis, query) } else { Vec::new() };
            operators += plan.len();
            let mut counts = FxHashMap::<_, u64>::default();
            for operator in &query.plan {
                *counts.entry(&operator.name).or_default() += 1;
            }
            QuerySummary {
                id: query.id,
                root: query.root,
                description: query.description.clone(),
                label: place.label(),
                place: place.clone(),
                status: query.status,
                start_ms: query.span.start - run.application.span.start,
                duration_ms: query.span.length(),
                core_ms,
                jobs: query.jobs.iter().filter_map(|&job| run.jobs[job].id).collect(),
                operator_counts: counts.into_iter().map(|(name, count)| (name.clone(), count)).collect(),
                plan,
                error: query.error.clone(),
            }
        },
    );
    queries.collect()
}

fn plan(analysis: &Analysis, query: &timeline::Query) -> Vec<OperatorSummary> {
    let time = |operator: &timeline::Operator| {
        let timings = operator.metrics.iter().filter_map(|metric| match metric.kind {
            MetricType::Timing => Some(Millis(metric.value)),
            MetricType::NsTiming => Some(Nanos(metric.value).millis()),
            _ => None,
        });
        timings.max()
    };
    let all: Millis = query.plan.iter().filter_map(time).sum();
    let operators = query.plan.iter().map(|operator| OperatorSummary {
        parent: operator.parent,
        name: operator.name.clone(),
        label: Operation::of(operator).to_string(),
        operation: Some(Operation::of(operator)),
        description: operator.description.clone(),
        rows: operator.rows(),
        time_ms: time(operator),
        hot: time(operator).is_some_and(|time| time.share_of(all) >= HOT_SHARE),
        stages: operator.stages.iter().map(|&stage| analysis.run.stages[stage].id).dedup().collect(),
        metrics: operator.metrics.iter().filter(|metric| metric.value > 0).cloned().collect(),
    });
    operators.collect()
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Stream")]
pub struct StreamSummary {
    pub id: Text,
    pub name: Option<Text>,
    pub batch_count: u64,
    pub health: StreamHealth,
    /// Every batch or, of more than a thousand, the slowest of each stretch.
    pub batches: Vec<Batch>,
    pub error: Option<Text>,
}

impl StreamSummary {
    pub(super) fn new(stream: &timeline::Stream) -> Self {
        let stretches = stream.batches.chunks(stream.batches.len().div_ceil(MAX_BATCHES).max(1));
        Self {
            id: stream.id.clone(),
            name: stream.name.clone(),
            batch_count: stream.batches.len() as u64,
            health: StreamHealth::new(stream),
            batches: stretches
                .filter_map(|stretch| stretch.iter().max_by_key(|batch| batch.duration_ms).cloned())
                .collect(),
            error: stream.error.clone(),
        }
    }
}

//! SQL queries with their plans, and streaming queries.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::analysis::{Analysis, Operation, Place, StreamHealth};
use crate::timeline::{self, Batch, OperatorMetric, QueryIndex, Status};
use crate::units::{JobId, Millis, QueryId, StageId, Text};

/// Plans are included for the costliest queries, until they hold this many operators.
const MAX_OPERATORS: usize = 1000;
/// An operator is hot with this share of the time that is counted in its plan.
const HOT_SHARE: f64 = 0.2;
const MAX_BATCHES: usize = 1000;

/// One SQL execution.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Query")]
pub struct QuerySummary {
    /// Spark's execution id.
    pub id: QueryId,
    /// The outermost execution that it ran inside; its own id if there is none.
    pub root: QueryId,
    /// Spark's own description; `label` says more.
    pub description: Text,
    /// What it does and where in the user's code, in words.
    pub label: String,
    /// Where in the user's program it is.
    pub place: Place,
    /// How it ended.
    pub status: Status,
    /// When it started.
    pub start_ms: Millis,
    /// How long it ran.
    pub duration_ms: Millis,
    /// The core time of its jobs.
    pub core_ms: Millis,
    /// The jobs that it ran.
    pub jobs: Vec<JobId>,
    /// How often each kind of operator occurs in the final plan.
    pub operator_counts: BTreeMap<Text, u64>,
    /// The final plan, each operator before its inputs. Empty for the cheaper queries of a large run.
    pub plan: Vec<OperatorSummary>,
    /// Why it failed.
    pub error: Option<Text>,
}

/// One operator of a query's final plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Operator")]
pub struct OperatorSummary {
    /// The position of the operator that takes its output.
    pub parent: Option<usize>,
    /// Spark's name of it.
    pub name: Text,
    /// What it does, in words.
    pub label: String,
    /// The same for programs.
    pub operation: Option<Operation>,
    /// Its line in Spark's plan.
    pub description: Text,
    /// The rows that it put out.
    pub rows: Option<u64>,
    /// Its longest timing, summed over tasks. The top of a code-generated pipeline has the whole pipeline's.
    pub time_ms: Option<Millis>,
    /// The same without the pipeline's.
    pub own_ms: Option<Millis>,
    /// The pipeline that it is part of, from 1.
    pub pipeline: Option<usize>,
    /// The timings within a stage overlap. The longest is counted once, on the operator that is likeliest to have taken it.
    pub counted_ms: Option<Millis>,
    /// It has a large share of the counted time.
    pub hot: bool,
    /// The stages that ran it.
    pub stages: Vec<StageId>,
    /// The metrics that are not zero.
    pub metrics: Vec<OperatorMetric>,
}

pub(crate) fn queries(analysis: &Analysis) -> Vec<QuerySummary> {
    let queries = &analysis.run.queries;
    let ranked = queries
        .keys()
        .sorted_by_cached_key(|&query| Reverse((core_time(analysis, query), queries[query].span.length())));
    let mut operators = 0;
    let summaries = ranked.map(|query| {
        let summary = QuerySummary::new(analysis, query, operators < MAX_OPERATORS);
        operators += summary.plan.len();
        summary
    });
    summaries.collect()
}

fn core_time(analysis: &Analysis, query: QueryIndex) -> Millis {
    analysis.run.queries[query].jobs.iter().map(|&job| analysis.job_core_time(job)).sum()
}

impl QuerySummary {
    pub(super) fn new(analysis: &Analysis, position: QueryIndex, with_plan: bool) -> Self {
        let run = analysis.run;
        let (query, place) = (&run.queries[position], &analysis.query_places[position]);
        let mut counts = FxHashMap::<_, u64>::default();
        for operator in &query.plan {
            *counts.entry(&operator.name).or_default() += 1;
        }
        Self {
            id: query.id,
            root: query.root,
            description: query.description.clone(),
            label: place.label(),
            place: place.clone(),
            status: query.status,
            start_ms: query.span.start - run.application.span.start,
            duration_ms: query.span.length(),
            core_ms: core_time(analysis, position),
            jobs: query.jobs.iter().filter_map(|&job| run.jobs[job].id).collect(),
            operator_counts: counts.into_iter().map(|(name, count)| (name.clone(), count)).collect(),
            plan: if with_plan { plan(analysis, query) } else { Vec::new() },
            error: query.error.clone(),
        }
    }
}

fn plan(analysis: &Analysis, query: &timeline::Query) -> Vec<OperatorSummary> {
    let lines = super::plan_lines(analysis.run, query);
    let counted = super::plan_time::counted(query, &lines);
    let all: Millis = counted.values().copied().sum();
    let operators = query.plan.iter().zip(&lines).map(|(operator, line)| OperatorSummary {
        parent: operator.parent,
        name: operator.name.clone(),
        label: Operation::of(operator).to_string(),
        operation: Some(Operation::of(operator)),
        description: operator.description.clone(),
        rows: operator.rows(),
        time_ms: operator.metrics.iter().filter_map(OperatorMetric::time).max(),
        own_ms: line.time_ms,
        pipeline: line.pipeline,
        counted_ms: counted.get(&line.id).copied(),
        hot: counted.get(&line.id).is_some_and(|time| time.share_of(all) >= HOT_SHARE),
        stages: operator.stages.iter().map(|&stage| analysis.run.stages[stage].id).dedup().collect(),
        metrics: operator.metrics.iter().filter(|metric| metric.value > 0).cloned().collect(),
    });
    operators.collect()
}

/// One streaming query.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Stream")]
pub struct StreamSummary {
    /// Spark's id of it.
    pub id: Text,
    /// The name that the user gave it.
    pub name: Option<Text>,
    /// How many batches it ran.
    pub batch_count: u64,
    /// Whether it keeps up.
    pub health: StreamHealth,
    /// Every batch or, of more than a thousand, the slowest of each stretch.
    pub batches: Vec<Batch>,
    /// Why it stopped, if it failed.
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

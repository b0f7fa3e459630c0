//! A query's plan as a tree, with rows, bytes and time.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::analysis::{Analysis, Operation, OperationKind};
use crate::report::{QuerySummary, StageSummary, stages};
use crate::timeline::operators::Role;
use crate::timeline::{Codegen, Operator, OperatorMetric, Query, Run};
use crate::units::{Bytes, Millis, QueryId, StageId, Text};

/// The metrics that say how much data an operator read, moved or wrote, the most telling first.
const SIZE_METRICS: [&str; 4] = ["size of files read", "shuffle bytes written", "written output", "data size"];

/// One SQL execution.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct QueryDetail {
    /// Its figures as in the report. `operators` takes the place of its `plan`.
    #[serde(flatten)]
    pub summary: QuerySummary,
    /// The final plan, each operator before its inputs.
    pub operators: Vec<PlanLine>,
    /// The groups of operators that Spark compiled into one function, and timed as one.
    pub pipelines: Vec<Pipeline>,
    /// The attempts of its stages.
    pub attempts: Vec<StageSummary>,
    /// The executions that ran inside it.
    pub inner_queries: Vec<QueryId>,
}

/// One operator of a plan.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanLine {
    /// Its position in the plan, from 0.
    pub id: usize,
    /// The operator that takes its output.
    pub parent: Option<usize>,
    /// Spark's name of it.
    pub name: Text,
    /// The table, columns or function that it works on.
    pub subject: Option<String>,
    /// Its line in Spark's plan.
    pub description: Text,
    /// The rows that it put out.
    pub rows: Option<u64>,
    /// What it read, shuffled, broadcast or wrote.
    pub bytes: Option<Bytes>,
    /// The longest timing of its own, summed over tasks. Spark times few operators.
    pub time_ms: Option<Millis>,
    /// The pipeline that it is part of, from 1.
    pub pipeline: Option<usize>,
    /// The stages that ran it.
    pub stages: Vec<StageId>,
    /// Its own metrics that are not zero.
    pub metrics: Vec<OperatorMetric>,
}

/// Operators that Spark compiled into one function.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pipeline {
    /// From 1.
    pub id: usize,
    /// How long tasks were in it. The pipelines of one stage run inside each other, so their times overlap.
    pub time_ms: Option<Millis>,
    /// Positions in the plan.
    pub operators: Vec<usize>,
}

pub(super) fn query(analysis: &Analysis, id: QueryId) -> Result<QueryDetail, Vec<String>> {
    let run = analysis.run;
    let Some((position, query)) = run.queries.iter_enumerated().find(|(_, query)| query.id == id) else {
        return Err(run.queries.iter().map(|query| query.id.to_string()).collect());
    };
    let operators = lines(run, query);
    let members = operators.iter().filter_map(|line| Some((line.pipeline?, line.id))).into_group_map();
    let pipelines = members.into_iter().sorted().map(|(id, operators)| Pipeline {
        id,
        time_ms: query.plan[operators[0]].metric(Operator::PIPELINE_TIME).map(Millis),
        operators,
    });
    let attempts = query.jobs.iter().flat_map(|&job| &run.jobs[job].stages).copied().sorted().dedup().collect_vec();
    Ok(QueryDetail {
        summary: QuerySummary::new(analysis, position, false),
        pipelines: pipelines.collect(),
        operators,
        attempts: stages::summaries(analysis, &attempts),
        inner_queries: run
            .queries
            .iter()
            .filter(|inner| inner.root == id && inner.id != id)
            .map(|inner| inner.id)
            .collect(),
    })
}

pub(crate) fn lines(run: &Run, query: &Query) -> Vec<PlanLine> {
    let (mut lines, mut numbers) = (Vec::<PlanLine>::new(), 1..);
    for (id, operator) in query.plan.iter().enumerate() {
        let own = operator.metrics.iter().filter(|metric| &*metric.name != Operator::PIPELINE_TIME);
        let operation = Operation::of(operator);
        lines.push(PlanLine {
            id,
            parent: operator.parent,
            name: operator.name.clone(),
            subject: operation.subject.filter(|_| operation.kind != OperationKind::Other),
            description: operator.description.clone(),
            rows: operator.rows().or_else(|| operator.metric("shuffle records written")),
            bytes: SIZE_METRICS.iter().find_map(|name| operator.metric(name)).map(Bytes),
            // An aggregation's timer runs while its inputs work, so it only repeats the pipeline's.
            time_ms: own.clone().filter_map(OperatorMetric::time).max().filter(|_| operator.role != Role::Aggregate),
            pipeline: match operator.codegen {
                Codegen::Outside => None,
                Codegen::Top => numbers.next(),
                Codegen::Inside => operator.parent.and_then(|parent| lines[parent].pipeline),
            },
            stages: operator.stages.iter().map(|&stage| run.stages[stage].id).unique().collect(),
            metrics: own.filter(|metric| metric.value > 0).cloned().collect(),
        });
    }
    lines
}

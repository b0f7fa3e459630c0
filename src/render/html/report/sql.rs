//! SQL queries, and the plan of each.

use std::cmp::Reverse;

use askama::Template;
use itertools::Itertools;
use serde::Serialize;

use super::{Detail, cut_note, id_ranges};
use crate::render::keyed::{badge, tally, text, time};
use crate::render::table::{Cell, Table};
use crate::report::{OperatorSummary, QuerySummary, Report};
use crate::timeline::{MetricType, Operator, OperatorMetric};
use crate::units::{Bytes, Millis, Nanos, QueryId, StageId};
use crate::words::{count, number, shorten};

const QUERIES: usize = 300;
const OPERATORS: usize = 4000;
const DESCRIPTION_CHARS: usize = 500;

#[derive(Template)]
#[template(path = "sql.html")]
pub(super) struct View<'a> {
    pub table: Table,
    cut: Option<String>,
    data: Vec<PlanView<'a>>,
    ids: String,
}

#[derive(Serialize)]
struct PlanView<'a> {
    id: QueryId,
    label: &'a str,
    description: String,
    error: Option<String>,
    operators: Vec<OperatorNode<'a>>,
    /// Positions in the plan, by counted time and then by rows.
    ranking: Vec<usize>,
}

#[derive(Serialize)]
struct OperatorNode<'a> {
    parent: Option<usize>,
    name: &'a str,
    label: &'a str,
    description: String,
    rows: Option<String>,
    /// Its own.
    time: Option<String>,
    pipeline: Option<usize>,
    counted: Option<String>,
    hot: bool,
    stages: &'a [StageId],
    metrics: Vec<(&'a str, String)>,
}

impl<'a> View<'a> {
    pub(super) fn new(report: &'a Report, detail: Detail) -> Self {
        let is_cited =
            |query: &QuerySummary| report.findings.iter().any(|finding| finding.place.query == Some(query.id));
        let shown = report.queries.iter().enumerate();
        let shown = shown.filter(|(rank, query)| *rank < detail.limit(QUERIES) || is_cited(query));
        let shown = shown.map(|(_, query)| query).collect_vec();
        let row = |query: &&QuerySummary| {
            [
                Cell::keyed(query.id, Some(query.id)).leading_to(format_args!("sql/{}", query.id)),
                text(&query.label).with_badge(badge(query.status)),
                time(query.start_ms),
                time(query.duration_ms),
                time(query.core_ms).with_bar(query.core_ms.over(report.queries[0].core_ms)),
                tally(query.jobs.len() as u64),
            ]
        };
        let (mut room, chars) = (detail.limit(OPERATORS), detail.limit(DESCRIPTION_CHARS).max(60));
        let plan = |query: &&'a QuerySummary| {
            let operators = if query.plan.len() <= room { &query.plan[..] } else { &[] };
            room -= operators.len();
            PlanView {
                id: query.id,
                label: &query.label,
                description: shorten(&query.description, chars),
                error: query.error.as_ref().map(|error| shorten(error, chars)),
                ranking: (0..operators.len())
                    .filter(|&at| operators[at].counted_ms.is_some() || operators[at].rows.is_some())
                    .sorted_by_key(|&at| Reverse((operators[at].counted_ms, operators[at].rows)))
                    .collect(),
                operators: operators.iter().map(|operator| OperatorNode::new(operator, chars)).collect(),
            }
        };
        Self {
            table: Table::new(&["Query", "<What", "Start", "Time", "Core time", "Jobs"], shown.iter().map(row)),
            cut: cut_note(shown.len(), report.queries.len(), "costliest", "--format json has them all."),
            ids: id_ranges(report.queries.iter().map(|query| query.id.0)),
            data: shown.iter().map(plan).collect(),
        }
    }
}

impl<'a> OperatorNode<'a> {
    fn new(operator: &'a OperatorSummary, chars: usize) -> Self {
        Self {
            parent: operator.parent,
            name: &operator.name,
            label: &operator.label,
            description: shorten(&operator.description, chars),
            rows: operator.rows.map(|rows| count(rows, "row")),
            time: operator.own_ms.map(|time| time.to_string()),
            pipeline: operator.pipeline,
            counted: operator.counted_ms.map(|time| time.to_string()),
            hot: operator.hot,
            stages: &operator.stages[..operator.stages.len().min(8)],
            metrics: operator
                .metrics
                .iter()
                .filter(|metric| &*metric.name != Operator::PIPELINE_TIME)
                .map(|metric| (&*metric.name, in_words(metric)))
                .collect(),
        }
    }
}

fn in_words(metric: &OperatorMetric) -> String {
    match metric.kind {
        MetricType::Size => Bytes(metric.value).to_string(),
        MetricType::Timing => Millis(metric.value).to_string(),
        MetricType::NsTiming => Nanos(metric.value).millis().to_string(),
        _ => number(metric.value),
    }
}

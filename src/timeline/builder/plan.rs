//! Turns Spark's plan into operators: without wrapper nodes, with metric values, and tied to stages.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Texts;
use crate::eventlog::event::PlanNode;
use crate::timeline::operators::Role;
use crate::timeline::{Codegen, MetricType, Operator, OperatorMetric, StageIndex};
use crate::units::{StageId, Text};

/// Enough for a join's keys and a scan's filters.
const MAX_DESCRIPTION_CHARS: usize = 1000;

/// A SQL metric's value, and the stage attempts that added to it.
#[derive(Clone, Default)]
pub(super) struct Accumulator {
    pub total: u64,
    pub stages: SmallVec<(StageId, u32), 2>,
}

#[derive(Clone, Default)]
pub(super) struct PlanDraft(Vec<OperatorDraft>);

#[derive(Clone)]
struct OperatorDraft {
    operator: Operator,
    metrics: Vec<(Text, MetricType, u64)>,
    /// The accumulator of the code-generated pipeline around it, which places operators that have no metric.
    pipeline: Option<u64>,
}

/// What a node passes on to its children.
#[derive(Clone, Copy, Default)]
struct Inherited {
    parent: Option<usize>,
    pipeline: Option<u64>,
    opens_pipeline: bool,
    /// Under a reused exchange or subquery, which repeats a subtree that stands elsewhere.
    is_repeat: bool,
}

impl PlanDraft {
    pub(super) fn new(nodes: Vec<PlanNode>, texts: &mut Texts) -> Self {
        let (mut operators, mut passed_on) = (Vec::<OperatorDraft>::new(), Vec::<Inherited>::new());
        let mut roles = FxHashMap::default();
        for node in nodes {
            let around = node.parent.map(|parent| passed_on[parent]).unwrap_or_default();
            passed_on.push(match node.name.as_str() {
                _ if around.is_repeat => around,
                name if name.starts_with("WholeStageCodegen") => Inherited {
                    pipeline: node.metrics.first().map(|time| time.accumulator_id),
                    opens_pipeline: true,
                    ..around
                },
                "InputAdapter" => Inherited { pipeline: None, opens_pipeline: false, ..around },
                name if name == "AdaptiveSparkPlan" || name.ends_with("QueryStage") => around,
                name => {
                    let position = operators.len();
                    if let Some(parent) = around.parent {
                        operators[parent].operator.inputs.push(position);
                    }
                    operators.push(OperatorDraft::new(&node, around, texts, &mut roles));
                    Inherited {
                        parent: Some(position),
                        opens_pipeline: false,
                        is_repeat: name.starts_with("Reused"),
                        ..around
                    }
                }
            });
        }
        Self(operators)
    }

    pub(super) fn finish(
        self,
        accumulators: &FxHashMap<u64, Accumulator>,
        stages: &FxHashMap<(StageId, u32), StageIndex>,
    ) -> Vec<Operator> {
        let resolve = |OperatorDraft { operator, metrics, pipeline }| {
            let touched = metrics.iter().map(|(.., id)| id).chain(&pipeline).filter_map(|id| accumulators.get(id));
            let stages = touched.flat_map(|metric| &metric.stages).filter_map(|key| stages.get(key).copied());
            let stages = stages.sorted().dedup().collect();
            let value = |(name, kind, id)| Some(OperatorMetric { name, kind, value: accumulators.get(&id)?.total });
            Operator { stages, metrics: metrics.into_iter().filter_map(value).collect(), ..operator }
        };
        let mut plan: Vec<Operator> = self.0.into_iter().map(resolve).collect();
        // An operator without metrics ran with its neighbour, unless an exchange lies between them.
        for position in (0..plan.len()).chain((0..plan.len()).rev()) {
            let operator = &plan[position];
            let mut neighbours = operator.parent.iter().chain(&operator.inputs).map(|&neighbour| &plan[neighbour]);
            if operator.stages.is_empty()
                && !operator.is_exchange()
                && let Some(neighbour) = neighbours.find(|other| !other.is_exchange() && !other.stages.is_empty())
            {
                plan[position].stages = neighbour.stages.clone();
            }
        }
        plan
    }
}

impl OperatorDraft {
    fn new(node: &PlanNode, around: Inherited, texts: &mut Texts, roles: &mut FxHashMap<Text, Role>) -> Self {
        let usable = node.metrics.iter().filter(|metric| metric.metric_type != MetricType::Other);
        let mut metrics =
            usable.map(|metric| (texts.keep(&metric.name), metric.metric_type, metric.accumulator_id)).collect_vec();
        if let Some(time) = around.pipeline.filter(|_| around.opens_pipeline) {
            metrics.push((texts.keep(Operator::PIPELINE_TIME), MetricType::Timing, time));
        }
        let name = texts.keep(node.name.trim());
        let operator = Operator {
            parent: around.parent,
            role: *roles.entry(name.clone()).or_insert_with(|| Role::of(&name)),
            codegen: match around.pipeline {
                None => Codegen::Outside,
                Some(_) if around.opens_pipeline => Codegen::Top,
                Some(_) => Codegen::Inside,
            },
            name,
            description: texts.keep_unique(&node.description, MAX_DESCRIPTION_CHARS),
            description_len: node.description.len(),
            more_fields: node
                .description
                .strip_suffix(" more fields]")
                .and_then(|text| text.rsplit(' ').next()?.parse().ok())
                .unwrap_or(0),
            location: texts.optional(node.location.as_deref()),
            ..Operator::default()
        };
        Self { operator, metrics, pipeline: around.pipeline }
    }
}

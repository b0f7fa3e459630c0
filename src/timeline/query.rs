//! SQL executions with their final plans, and Structured Streaming queries.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::operators::Role;
use super::{CallSite, JobIndex, MetricType, Settings, StageIndex, Status, Trace};
use crate::units::{Bytes, Millis, Nanos, QueryId, Span, Text, Timestamp};

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub id: QueryId,
    /// The outermost execution that this one ran inside; its own id if there is none.
    pub root: QueryId,
    pub description: Text,
    pub site: CallSite,
    pub span: Span,
    pub status: Status,
    pub error: Option<Text>,
    pub trace: Option<Arc<Trace>>,
    /// Adaptive execution planned it.
    pub is_adaptive: bool,
    /// Session settings that differed from the application's.
    pub settings: Arc<Settings>,
    /// The final plan, each operator before its inputs, without Spark's wrapper nodes.
    pub plan: Vec<Operator>,
    pub jobs: Vec<JobIndex>,
}

#[derive(Clone, Debug, Default)]
pub struct Operator {
    /// The operator that takes this one's output, and those that feed it: positions in the plan.
    pub parent: Option<usize>,
    pub inputs: Vec<usize>,
    pub name: Text,
    pub role: Role,
    pub codegen: Codegen,
    /// Spark's one-line form, cut if it is long; `description_len` is its length before.
    pub description: Text,
    pub description_len: usize,
    /// The columns that Spark left out at the end of it, as "... 12 more fields".
    pub more_fields: u32,
    /// Where a file scan reads.
    pub location: Option<Text>,
    /// The metrics that got a value.
    pub metrics: Vec<OperatorMetric>,
    /// The stage attempts that ran it. An exchange has both its writing and its reading stages.
    pub stages: Vec<StageIndex>,
}

/// An operator's place in a pipeline that Spark compiled into one function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Codegen {
    #[default]
    Outside,
    Top,
    Inside,
}

impl Operator {
    /// The name under which the top operator of a code-generated pipeline carries the time of the whole pipeline.
    pub const PIPELINE_TIME: &str = "pipeline duration";

    pub fn metric(&self, name: &str) -> Option<u64> {
        self.metrics.iter().find(|metric| &*metric.name == name).map(|metric| metric.value)
    }

    pub fn rows(&self) -> Option<u64> {
        self.metric("number of output rows")
    }

    pub fn is_exchange(&self) -> bool {
        self.role == Role::Exchange
    }
}

/// One SQL metric of an operator.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OperatorMetric {
    /// Spark's name of it.
    pub name: Text,
    /// What the value counts.
    pub kind: MetricType,
    /// The sum over tasks.
    pub value: u64,
}

impl OperatorMetric {
    /// `None` unless it is a timing.
    pub(crate) fn time(&self) -> Option<Millis> {
        match self.kind {
            MetricType::Timing => Some(Millis(self.value)),
            MetricType::NsTiming => Some(Nanos(self.value).millis()),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Stream {
    pub id: Text,
    pub name: Option<Text>,
    /// When it stopped, if it has.
    pub end: Option<Timestamp>,
    pub error: Option<Text>,
    pub trace: Option<Arc<Trace>>,
    pub batches: Vec<Batch>,
}

/// One micro-batch, with its sources and state operators summed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Batch {
    /// Spark's batch id.
    pub id: u64,
    /// When its trigger fired.
    pub start: Timestamp,
    /// How long it ran.
    pub duration_ms: Millis,
    /// The rows that it read.
    pub input_rows: u64,
    /// How fast they arrived.
    pub input_rows_per_second: Option<f64>,
    /// How fast it processed them.
    pub processed_rows_per_second: Option<f64>,
    /// `null` for a query without state.
    pub state_rows: Option<u64>,
    /// The memory that the state took.
    pub state_bytes: Option<Bytes>,
    /// The event-time watermark.
    pub watermark: Option<Timestamp>,
}

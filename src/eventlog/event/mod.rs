//! Typed events. Spark's field names, and how they differ between versions, stay in this module.

mod application;
mod metrics;
mod peaks;
mod plan;
mod sql;
mod stage;
mod streaming;
mod task;
mod task_fields;

pub use application::*;
pub use metrics::{Measured, TaskMetrics};
pub use peaks::*;
pub use plan::*;
use serde::{Deserialize, Deserializer};
pub use sql::*;
pub use stage::*;
pub use streaming::*;
pub use task::*;

use crate::units::Timestamp;

/// One line of a log. Rare, large events are boxed, so that a run of task events stays compact.
#[derive(Debug)]
pub enum Event {
    LogStart(LogStart),
    ApplicationStart(ApplicationStart),
    ApplicationEnd(ApplicationEnd),
    Environment(Environment),
    ProfileAdded(ProfileAdded),
    ExecutorAdded(ExecutorAdded),
    ExecutorRemoved(ExecutorRemoved),
    ExecutorExcluded(ExecutorExcluded),
    BlockManagerAdded(BlockManager),
    BlockManagerRemoved(BlockManager),
    BlockUpdated(BlockUpdated),
    Unpersist(Unpersist),
    JobStart(Box<JobStart>),
    JobEnd(JobEnd),
    StageSubmitted(Box<StageInfo>),
    StageCompleted(Box<StageInfo>),
    StageExecutorMetrics(Box<StageExecutorMetrics>),
    TaskStart(TaskStart),
    TaskEnd(TaskAttempt),
    QueryStart(QueryStart, Option<EncodedPlan>),
    PlanUpdate(crate::units::QueryId, EncodedPlan),
    DriverMetrics(DriverMetrics),
    QueryEnd(QueryEnd),
    StreamStarted(StreamStarted),
    StreamProgress(Box<StreamProgress>),
    StreamTerminated(StreamTerminated),
}

/// The year 2248. A later time is damage, and would overflow sums of core time.
const LAST_PLAUSIBLE_MS: i64 = 1 << 43;

/// Spark writes 0 or -1 for a time that it does not have.
fn plausible(epoch_ms: i64) -> Option<Timestamp> {
    (1..LAST_PLAUSIBLE_MS).contains(&epoch_ms).then_some(Timestamp(epoch_ms as u64))
}

fn time<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Timestamp>, D::Error> {
    Ok(Option::deserialize(field)?.and_then(plausible))
}

/// For fields that Spark or a vendor writes as `null`.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(field: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(field)?.unwrap_or_default())
}

//! One part of a run in depth. Nothing here needs a replay.

mod config;
mod plan;
mod tables;
mod work;

use std::fmt;

pub(crate) use config::settings;
pub use config::{QuerySetting, SettingDetail};
pub(crate) use plan::lines as plan_lines;
pub use plan::{Pipeline, PlanLine, QueryDetail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use tables::tables;
pub use tables::{Access, TableUse};
pub use work::{ErrorGroup, ExecutorDetail, ExecutorStage, JobDetail, StageDetail};

use super::{ApplicationSummary, SCHEMA_VERSION, warnings};
use crate::analysis::Analysis;
use crate::rules::{Finding, FindingKind};
use crate::units::{JobId, QueryId, StageId};

/// The part of a run to show.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// Every attempt of this stage.
    Stage(StageId),
    /// A job.
    Job(JobId),
    /// An executor, or `driver`.
    Executor(String),
    /// A SQL execution.
    Query(QueryId),
    /// Everything that was read and written.
    Tables,
    /// Every Spark setting.
    Config,
    /// Each group of errors, with its stack trace.
    Errors,
}

/// One part of a run in depth.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Detail {
    /// Rises when stored JSON could no longer be read as it is.
    pub schema_version: u32,
    /// Who ran, where, and how it ended.
    pub application: ApplicationSummary,
    /// What was asked for, under the subject's name.
    #[serde(flatten)]
    pub part: DetailPart,
    /// What is wrong with the log or special about how it was read.
    pub warnings: Vec<String>,
}

/// The answer for each [`Subject`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DetailPart {
    /// One entry for each attempt.
    Stage(Vec<StageDetail>),
    /// A job.
    Job(Box<JobDetail>),
    /// An executor.
    Executor(Box<ExecutorDetail>),
    /// A SQL execution.
    Query(Box<QueryDetail>),
    /// The largest first.
    Tables(Vec<TableUse>),
    /// By name.
    Config(Vec<SettingDetail>),
    /// In order of time.
    Errors(Vec<ErrorGroup>),
}

impl Detail {
    /// The error has the ids that there are. Redaction hides values, and the names of settings can be private too.
    pub(crate) fn new(analysis: &Analysis, subject: &Subject, is_redacted: bool) -> Result<Self, Vec<String>> {
        let run = analysis.run;
        let part = match subject {
            Subject::Stage(id) => DetailPart::Stage(work::stage(analysis, *id)?),
            Subject::Job(id) => DetailPart::Job(work::job(analysis, *id)?.into()),
            Subject::Executor(id) => DetailPart::Executor(work::executor(analysis, id)?.into()),
            Subject::Query(id) => DetailPart::Query(plan::query(analysis, *id)?.into()),
            Subject::Tables => DetailPart::Tables(tables(analysis)),
            Subject::Config => DetailPart::Config(settings(run, is_redacted)),
            Subject::Errors => DetailPart::Errors(work::errors(analysis)),
        };
        let (application, warnings) = (ApplicationSummary::new(run), warnings::warnings(run));
        Ok(Self { schema_version: SCHEMA_VERSION, application, part, warnings })
    }
}

impl Subject {
    /// Where the evidence for a finding is, if one part of the run has it.
    pub fn of(finding: &Finding) -> Option<Self> {
        let of_stage = finding.stage.map(Self::Stage);
        let of_query = finding.place.query.map(Self::Query);
        match finding.rule.as_str() {
            _ if finding.kind == FindingKind::Fatal => Some(Self::Errors),
            "out-of-memory" | "executor-loss" | "task-failures" => Some(Self::Errors),
            "risky-settings" | "executor-churn" | "cold-start" | "memory-oversized" => Some(Self::Config),
            "repeated-scan" | "small-files" | "unpruned-scan" => Some(Self::Tables),
            "missed-broadcast"
            | "cross-join"
            | "exploding-join"
            | "needless-shuffle"
            | "oversized-broadcast"
            | "plan-smells"
            | "python-udf"
            | "unused-cache" => of_query.or(of_stage),
            _ => of_stage.or(of_query),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stage(id) => write!(f, "stage {id}"),
            Self::Job(id) => write!(f, "job {id}"),
            Self::Executor(id) => write!(f, "executor {id}"),
            Self::Query(id) => write!(f, "query {id}"),
            Self::Tables => f.write_str("tables"),
            Self::Config => f.write_str("config"),
            Self::Errors => f.write_str("errors"),
        }
    }
}

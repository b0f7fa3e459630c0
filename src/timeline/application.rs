//! Who ran, where, and for how long.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Settings;
use crate::secrets::Unmasked;
use crate::units::{Span, Text};

#[derive(Clone, Debug, Default)]
pub struct Application {
    pub id: Option<Text>,
    pub attempt: Option<Text>,
    pub name: Option<Text>,
    pub unmasked_name: Option<Unmasked>,
    pub user: Option<Text>,
    pub spark_version: Option<Text>,
    pub platform: Platform,
    /// Without an end event, up to the last time in the log.
    pub span: Span,
    /// The log has an application end or, on Databricks, which writes none, every job and query has ended.
    pub complete: bool,
    pub exit_code: Option<i64>,
    /// Every attempt at the path that was read, if there were several.
    pub attempts_found: Vec<Text>,
    /// A later attempt exists.
    pub superseded: bool,
    /// The part of the log that the run was narrowed to.
    pub narrowed_to: Option<Text>,
}

impl Application {
    /// Logs that name no version are from early 1.x, or have lost their opening.
    pub fn is_at_least(&self, major: u32, minor: u32) -> bool {
        let mut numbers = self.spark_version.as_deref().unwrap_or_default().split(['.', '-']).map(str::parse::<u32>);
        matches!((numbers.next(), numbers.next()), (Some(Ok(x)), Some(Ok(y))) if (x, y) >= (major, minor))
    }
}

/// How the application ended, as far as its log tells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It exited with 0.
    Succeeded,
    /// It exited with another code, its last job failed, or a later attempt replaced it.
    Failed,
    /// The log has no exit code, and shows no failure.
    #[default]
    Unknown,
}

/// Where the application ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Platform {
    /// Databricks.
    Databricks,
    /// Amazon EMR.
    Emr,
    /// Google Dataproc.
    Dataproc,
    /// Any other Kubernetes cluster.
    Kubernetes,
    /// Any other YARN cluster.
    Yarn,
    /// Spark's own cluster manager.
    Standalone,
    /// The driver ran the tasks itself.
    Local,
    /// The log does not tell.
    #[default]
    Unknown,
}

impl Platform {
    pub(super) fn detect(settings: &Settings, version: &str, has_databricks_header: bool) -> Self {
        let master = settings.get("spark.master").unwrap_or_default();
        if has_databricks_header || settings.has_prefix(DATABRICKS_TAGS) {
            Self::Databricks
        } else if master == "local" || master.starts_with("local[") {
            Self::Local
        } else if version.contains("amzn") || settings.has_prefix("spark.emr") {
            Self::Emr
        } else if settings.has_prefix("spark.dataproc.") {
            Self::Dataproc
        } else if master.starts_with("k8s") {
            Self::Kubernetes
        } else if master.starts_with("yarn") {
            Self::Yarn
        } else if master.starts_with("spark:") || master.starts_with("local-cluster") {
            Self::Standalone
        } else {
            Self::Unknown
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Databricks => "Databricks",
            Self::Emr => "EMR",
            Self::Dataproc => "Dataproc",
            Self::Kubernetes => "Kubernetes",
            Self::Yarn => "YARN",
            Self::Standalone => "standalone",
            Self::Local => "local mode",
            Self::Unknown => "unknown platform",
        })
    }
}

/// What the names of the settings that describe a Databricks cluster start with.
pub const DATABRICKS_TAGS: &str = "spark.databricks.clusterUsageTags.";

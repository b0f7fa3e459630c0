//! The platforms that run Spark.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Settings;

/// Where the application ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Platform {
    /// Databricks.
    Databricks,
    /// Amazon EMR.
    Emr,
    /// AWS Glue.
    Glue,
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
    pub(crate) fn detect(settings: &Settings, version: &str, has_databricks_header: bool) -> Self {
        let master = settings.get("spark.master").unwrap_or_default();
        if has_databricks_header || settings.has_prefix(DATABRICKS_TAGS) {
            Self::Databricks
        } else if settings.has_prefix("spark.glue.") {
            Self::Glue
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

    /// Whether each executor has a container, whose memory limit is its heap plus an overhead.
    pub(crate) fn has_containers(self) -> bool {
        matches!(self, Self::Yarn | Self::Kubernetes | Self::Emr | Self::Dataproc)
    }

    /// Whether the cluster is sized by a worker type and count, and not by Spark's settings.
    pub(crate) fn has_workers(self) -> bool {
        matches!(self, Self::Databricks | Self::Glue)
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Databricks => "Databricks",
            Self::Emr => "EMR",
            Self::Glue => "Glue",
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

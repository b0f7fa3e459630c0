//! Who ran, where, and for how long.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::secrets::Unmasked;
use crate::spark::{Platform, Version};
use crate::units::{Millis, Span, Text};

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
    /// The last few attempts before this one.
    pub earlier_attempts: Vec<EarlierAttempt>,
    /// A later attempt exists.
    pub superseded: bool,
    /// The part of the log that the run was narrowed to.
    pub narrowed_to: Option<Text>,
}

#[derive(Clone, Debug)]
pub struct EarlierAttempt {
    pub id: Text,
    pub wall: Millis,
    pub error: Option<Text>,
}

impl Application {
    pub fn version(&self) -> Version {
        self.spark_version.as_deref().and_then(Version::parse).unwrap_or_default()
    }

    pub fn is_at_least(&self, major: u32, minor: u32) -> bool {
        self.version() >= Version(major, minor)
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

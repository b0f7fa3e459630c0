//! Events about jobs and stages.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use compact_str::CompactString;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use smallvec::SmallVec;

use super::{Peaks, StorageLevel, or_default, time};
use crate::secrets;
use crate::spark::settings;
use crate::units::{JobId, ProfileId, QueryId, RddId, StageId, Timestamp};

#[derive(Debug, Deserialize)]
pub struct JobStart {
    #[serde(rename = "Job ID")]
    pub id: JobId,
    #[serde(rename = "Submission Time", default, deserialize_with = "time")]
    pub time: Option<Timestamp>,
    #[serde(rename = "Stage IDs", default)]
    pub stage_ids: Vec<StageId>,
    #[serde(rename = "Stage Infos", default)]
    pub stages: Vec<PlannedStage>,
    #[serde(rename = "Properties", default, deserialize_with = "or_default")]
    pub properties: JobProperties,
}

/// A stage as its job announces it. It may never run.
#[derive(Debug, Deserialize)]
pub struct PlannedStage {
    #[serde(rename = "Stage ID")]
    pub id: StageId,
    #[serde(rename = "Stage Name", default)]
    pub name: String,
    #[serde(rename = "Number of Tasks", default)]
    pub tasks: u32,
    #[serde(rename = "Parent IDs", default)]
    pub parents: Vec<StageId>,
    /// The decoder leaves only the id of the first entry of `RDD Info`: the stage's final RDD.
    #[serde(rename = "RDD Info")]
    pub final_rdd: Option<RddId>,
}

/// The few of a job's properties that matter; the rest repeat the application's settings.
#[derive(Debug, Default)]
pub struct JobProperties {
    pub query: Option<QueryId>,
    pub description: Option<String>,
    pub group: Option<String>,
    pub pool: Option<String>,
    pub notebook: Option<String>,
    pub stream: Option<String>,
    pub batch: Option<u64>,
    /// The time of the DStream batch that the job belongs to.
    pub dstream_batch: Option<Timestamp>,
    pub secrets: Vec<(String, String)>,
    /// The session's SQL settings, which before Spark 3.3 are logged nowhere else.
    pub sql_settings: BTreeMap<String, Option<String>>,
}

#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for JobProperties {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("job properties")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(Borrowed(key)) = map.next_key()? {
            let mut text = || map.next_value::<Option<String>>();
            let number = |text: Option<String>| text?.parse::<u64>().ok();
            match &*key {
                "spark.sql.execution.id" => self.query = number(text()?).map(QueryId),
                "spark.job.description" => self.description = text()?,
                "spark.jobGroup.id" => self.group = text()?,
                "spark.scheduler.pool" => self.pool = text()?,
                "spark.databricks.notebook.path" => self.notebook = text()?,
                "sql.streaming.queryId" => self.stream = text()?,
                "streaming.sql.batchId" => self.batch = number(text()?),
                "spark.streaming.internal.batchTime" => self.dstream_batch = number(text()?).map(Timestamp),
                name if name.starts_with("spark.sql.") && settings::named(name).is_some() => {
                    self.sql_settings.insert(name.to_owned(), text()?);
                }
                name if secrets::is_secret_name(name) => self.secrets.extend(text()?.map(|value| (name.into(), value))),
                _ => {
                    map.next_value::<IgnoredAny>()?;
                }
            }
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for JobProperties {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self::default())
    }
}

#[derive(Debug, Deserialize)]
pub struct JobEnd {
    #[serde(rename = "Job ID")]
    pub id: JobId,
    #[serde(rename = "Completion Time", default, deserialize_with = "time")]
    pub time: Option<Timestamp>,
    #[serde(rename = "Job Result")]
    pub result: JobResult,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "Result")]
pub enum JobResult {
    JobSucceeded,
    JobFailed {
        #[serde(rename = "Exception", default, deserialize_with = "or_default")]
        exception: Exception,
    },
}

#[derive(Debug, Default, Deserialize)]
pub struct Exception {
    #[serde(rename = "Message", default, deserialize_with = "or_default")]
    pub message: String,
}

#[derive(Deserialize)]
pub(in crate::eventlog) struct StageEvent {
    #[serde(rename = "Stage Info")]
    pub info: Box<StageInfo>,
}

#[derive(Debug, Deserialize)]
pub struct StageInfo {
    #[serde(rename = "Stage ID")]
    pub id: StageId,
    #[serde(rename = "Stage Attempt ID", default)]
    pub attempt: u32,
    #[serde(rename = "Stage Name", default)]
    pub name: String,
    #[serde(rename = "Number of Tasks", default)]
    pub tasks: u32,
    #[serde(rename = "Parent IDs", default)]
    pub parents: Vec<StageId>,
    #[serde(rename = "RDD Info", default)]
    rdds: Vec<RddInfo>,
    #[serde(skip)]
    pub(in crate::eventlog) encoded_rdds: Option<Box<[u8]>>,
    #[serde(rename = "Details", default, deserialize_with = "or_default")]
    pub stack: String,
    #[serde(rename = "Submission Time", default, deserialize_with = "time")]
    pub submitted: Option<Timestamp>,
    #[serde(rename = "Completion Time", default, deserialize_with = "time")]
    pub completed: Option<Timestamp>,
    #[serde(rename = "Failure Reason")]
    pub failure: Option<String>,
    #[serde(rename = "Accumulables", default)]
    pub accumulables: Vec<Accumulable>,
    #[serde(rename = "Resource Profile Id", default)]
    pub profile: ProfileId,
}

impl StageInfo {
    pub fn rdds(&self) -> Cow<'_, [RddInfo]> {
        match &self.encoded_rdds {
            Some(json) => Cow::Owned(crate::eventlog::json::parse(json).unwrap_or_default()),
            None => Cow::Borrowed(&self.rdds),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct RddInfo {
    #[serde(rename = "RDD ID")]
    pub id: RddId,
    #[serde(rename = "Name", default, deserialize_with = "or_default")]
    pub name: CompactString,
    /// The operation that made the RDD, such as `Exchange` or `reduceByKey`.
    #[serde(rename = "Scope", default, deserialize_with = "scope_name")]
    pub scope: Option<CompactString>,
    #[serde(rename = "Parent IDs", default)]
    pub parents: SmallVec<RddId, 2>,
    #[serde(rename = "Storage Level", default)]
    pub level: StorageLevel,
    #[serde(rename = "Barrier", default)]
    pub barrier: bool,
    #[serde(rename = "Number of Partitions", default)]
    pub partitions: u32,
}

/// A scope is JSON inside a string.
fn scope_name<'de, D: Deserializer<'de>>(field: D) -> Result<Option<CompactString>, D::Error> {
    #[derive(Deserialize)]
    struct RddScope {
        name: CompactString,
    }
    let json = Option::<String>::deserialize(field)?;
    Ok(json.and_then(|json| serde_json::from_str::<RddScope>(&json).ok()).map(|scope| scope.name))
}

#[derive(Debug, Deserialize)]
pub struct Accumulable {
    #[serde(rename = "ID")]
    pub id: u64,
    /// The running total of a SQL metric. Other accumulators repeat task metrics or hold a user's text.
    #[serde(rename = "Value", default, deserialize_with = "sql_metric")]
    pub total: Option<u64>,
}

/// SQL metrics are numbers inside strings, and negative until a task sets them.
fn sql_metric<'de, D: Deserializer<'de>>(field: D) -> Result<Option<u64>, D::Error> {
    let value = serde_json::Value::deserialize(field)?;
    Ok(value.as_str().and_then(|text| text.parse::<i64>().ok()).map(|total| total.max(0) as u64))
}

#[derive(Debug, Deserialize)]
pub struct StageExecutorMetrics {
    #[serde(rename = "Executor ID")]
    pub executor: CompactString,
    #[serde(skip)]
    pub peaks: Peaks,
}

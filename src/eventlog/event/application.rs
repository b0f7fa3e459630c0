//! Events about the application, its executors and their storage.

use std::collections::{BTreeMap, HashMap};

use compact_str::CompactString;
use serde::Deserialize;

use super::{or_default, time};
use crate::units::{Bytes, ProfileId, RddId, Timestamp};

/// Spark's own header, or the one that opens each Databricks part.
#[derive(Debug, Deserialize)]
pub struct LogStart {
    #[serde(rename = "Spark Version")]
    pub spark_version: Option<String>,
    #[serde(rename = "Rollover Number")]
    pub databricks_part: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct ApplicationStart {
    #[serde(rename = "App Name")]
    pub name: Option<String>,
    #[serde(rename = "App ID")]
    pub id: Option<String>,
    #[serde(rename = "App Attempt ID")]
    pub attempt: Option<String>,
    #[serde(rename = "User")]
    pub user: Option<String>,
    #[serde(rename = "Timestamp", deserialize_with = "time")]
    pub time: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct ApplicationEnd {
    #[serde(rename = "Timestamp", default, deserialize_with = "time")]
    pub time: Option<Timestamp>,
    #[serde(rename = "ExitCode")]
    pub exit_code: Option<i64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Environment {
    #[serde(rename = "Spark Properties")]
    pub spark: BTreeMap<String, Option<String>>,
    #[serde(rename = "Hadoop Properties")]
    pub hadoop: HashMap<String, Option<String>>,
    #[serde(rename = "System Properties")]
    pub system: HashMap<String, Option<String>>,
}

#[derive(Debug, Deserialize)]
pub struct ProfileAdded {
    #[serde(rename = "Resource Profile Id")]
    pub id: ProfileId,
    #[serde(rename = "Executor Resource Requests", default)]
    pub executor: BTreeMap<String, Request>,
    #[serde(rename = "Task Resource Requests", default)]
    pub task: BTreeMap<String, Request>,
}

#[derive(Debug, Deserialize)]
pub struct Request {
    #[serde(rename = "Amount")]
    pub amount: f64,
}

#[derive(Debug, Deserialize)]
pub struct ExecutorAdded {
    #[serde(rename = "Timestamp", default, deserialize_with = "time")]
    pub time: Option<Timestamp>,
    #[serde(rename = "Executor ID")]
    pub id: CompactString,
    #[serde(rename = "Executor Info")]
    pub info: ExecutorInfo,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ExecutorInfo {
    #[serde(rename = "Host")]
    pub host: CompactString,
    #[serde(rename = "Total Cores")]
    pub cores: u16,
    #[serde(rename = "Resource Profile Id")]
    pub profile: ProfileId,
    #[serde(rename = "Request Time", deserialize_with = "time")]
    pub requested: Option<Timestamp>,
}

#[derive(Debug, Deserialize)]
pub struct ExecutorRemoved {
    #[serde(rename = "Timestamp", default, deserialize_with = "time")]
    pub time: Option<Timestamp>,
    #[serde(rename = "Executor ID")]
    pub id: CompactString,
    #[serde(rename = "Removed Reason", default, deserialize_with = "or_default")]
    pub reason: String,
}

#[derive(Debug, Deserialize)]
pub struct ExecutorExcluded {
    #[serde(rename = "executorId")]
    pub id: CompactString,
}

#[derive(Debug, Deserialize)]
pub struct BlockManager {
    #[serde(rename = "Block Manager ID")]
    pub id: BlockManagerId,
    #[serde(rename = "Maximum Memory")]
    pub memory: Option<Bytes>,
    #[serde(rename = "Maximum Offheap Memory")]
    pub off_heap_memory: Option<Bytes>,
    #[serde(rename = "Timestamp", default, deserialize_with = "time")]
    pub time: Option<Timestamp>,
}

#[derive(Debug, Deserialize)]
pub struct BlockManagerId {
    #[serde(rename = "Executor ID")]
    pub executor: CompactString,
    #[serde(rename = "Host", default)]
    pub host: CompactString,
}

#[derive(Debug, Deserialize)]
pub struct BlockUpdated {
    #[serde(rename = "Block Updated Info")]
    pub block: BlockInfo,
}

#[derive(Debug, Deserialize)]
pub struct BlockInfo {
    #[serde(rename = "Block Manager ID")]
    pub manager: BlockManagerId,
    #[serde(rename = "Block ID")]
    id: CompactString,
    #[serde(rename = "Storage Level")]
    pub level: StorageLevel,
    #[serde(rename = "Memory Size")]
    pub memory: Bytes,
    #[serde(rename = "Disk Size")]
    pub disk: Bytes,
}

impl BlockInfo {
    /// The RDD and partition that this block caches, if it is not a broadcast or the like.
    pub fn partition(&self) -> Option<(RddId, u32)> {
        let (rdd, partition) = self.id.strip_prefix("rdd_")?.split_once('_')?;
        Some((RddId(rdd.parse().ok()?), partition.parse().ok()?))
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct StorageLevel {
    #[serde(rename = "Use Memory")]
    pub memory: bool,
    #[serde(rename = "Use Disk")]
    pub disk: bool,
}

#[derive(Debug, Deserialize)]
pub struct Unpersist {
    #[serde(rename = "RDD ID")]
    pub rdd: RddId,
}

impl Environment {
    /// Every name and value that could hold a secret.
    pub fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.spark.iter().chain(&self.hadoop).chain(&self.system);
        all.filter_map(|(name, value)| Some((name.as_str(), value.as_deref()?)))
    }
}

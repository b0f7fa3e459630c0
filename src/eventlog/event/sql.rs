//! Events about SQL executions.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{or_default, time};
use crate::units::{QueryId, Timestamp};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QueryStart {
    pub execution_id: QueryId,
    /// Databricks writes -1 for a query that is its own root.
    pub root_execution_id: Option<i64>,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    #[serde(rename = "details", default, deserialize_with = "or_default")]
    pub stack: String,
    #[serde(default, deserialize_with = "time")]
    pub time: Option<Timestamp>,
    #[serde(default, deserialize_with = "or_default")]
    pub modified_configs: BTreeMap<String, Option<String>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QueryEnd {
    pub execution_id: QueryId,
    #[serde(default, deserialize_with = "time")]
    pub time: Option<Timestamp>,
    #[serde(default, deserialize_with = "or_default")]
    pub error_message: String,
}

/// Current values of SQL metrics measured on the driver, by accumulator id.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DriverMetrics {
    pub accum_updates: Vec<(u64, i64)>,
}

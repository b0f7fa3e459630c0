//! Events about Structured Streaming queries.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use super::{or_default, plausible};
use crate::units::{Bytes, Millis, Timestamp};

#[derive(Debug, Deserialize)]
pub struct StreamStarted {
    pub id: String,
    pub name: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct StreamTerminated {
    pub id: String,
    pub exception: Option<String>,
}

#[derive(Deserialize)]
pub(in crate::eventlog) struct ProgressEvent {
    pub progress: Box<StreamProgress>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StreamProgress {
    pub id: String,
    pub name: Option<String>,
    /// When the trigger fired.
    #[serde(deserialize_with = "iso_time")]
    pub timestamp: Option<Timestamp>,
    pub batch_id: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub duration_ms: BTreeMap<String, Millis>,
    #[serde(default, deserialize_with = "or_default")]
    pub event_time: EventTime,
    #[serde(default, deserialize_with = "or_default")]
    pub sources: Vec<SourceProgress>,
    #[serde(default, deserialize_with = "or_default")]
    pub state_operators: Vec<StateProgress>,
}

#[derive(Debug, Default, Deserialize)]
pub struct EventTime {
    #[serde(default, deserialize_with = "iso_time")]
    pub watermark: Option<Timestamp>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SourceProgress {
    pub num_input_rows: u64,
    #[serde(deserialize_with = "rate")]
    pub input_rows_per_second: Option<f64>,
    #[serde(deserialize_with = "rate")]
    pub processed_rows_per_second: Option<f64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StateProgress {
    pub num_rows_total: i64,
    pub memory_used_bytes: Bytes,
}

fn iso_time<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Timestamp>, D::Error> {
    Ok(Option::<jiff::Timestamp>::deserialize(field)?.and_then(|time| plausible(time.as_millisecond())))
}

/// A rate may be the string `NaN` or `Infinity`.
fn rate<'de, D: Deserializer<'de>>(field: D) -> Result<Option<f64>, D::Error> {
    Ok(serde_json::Value::deserialize(field)?.as_f64().filter(|rate| (0.0..1e18).contains(rate)))
}

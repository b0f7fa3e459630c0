//! Each streaming query's batches over time.

use askama::Template;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{Detail, cut_note};
use crate::render::summary::stream_health;
use crate::report::{Report, StreamSummary};
use crate::timeline::Batch;
use crate::units::Text;

const STREAMS: usize = 12;

#[derive(Template)]
#[template(path = "streaming.html")]
pub(super) struct View {
    /// Each one's health in words, and its error.
    pub streams: Vec<(String, Option<Text>)>,
    cut: Option<String>,
    data: Vec<Value>,
}

impl View {
    pub(super) fn new(report: &Report, detail: Detail) -> Self {
        let shown =
            report.streams.iter().k_largest_by_key(detail.limit(STREAMS), |stream| stream.batch_count).collect_vec();
        let origin = report.application.start.unwrap_or_default();
        let batch = |batch: &Batch| {
            let rates = [batch.input_rows_per_second, batch.processed_rows_per_second];
            let [input, processed] = rates.map(|rate| rate.map(|rate| (rate * 10.0).round() / 10.0));
            (batch.start - origin, batch.duration_ms, input, processed, batch.state_rows)
        };
        let data = |stream: &&StreamSummary| json!({ "trigger": stream.health.trigger_ms, "batches": stream.batches.iter().map(batch).collect_vec() });
        Self {
            streams: shown.iter().map(|stream| (stream_health(stream), stream.error.clone())).collect(),
            cut: cut_note(shown.len(), report.streams.len(), "with most batches", "--format json has them all."),
            data: shown.iter().map(data).collect(),
        }
    }
}

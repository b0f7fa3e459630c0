//! Structured Streaming queries and their batches.

use std::collections::BTreeMap;

use super::BuildContext;
use crate::eventlog::event::{SourceProgress, StreamProgress, StreamStarted, StreamTerminated};
use crate::timeline::{Batch, Stream};
use crate::units::{Text, Timestamp};

/// By query id, which survives restarts.
#[derive(Clone, Default)]
pub(super) struct Streams(BTreeMap<Text, Stream>);

impl Streams {
    fn stream(&mut self, id: &str, name: Option<&str>, context: &mut BuildContext) -> &mut Stream {
        let id = context.texts.keep(id);
        let stream = self.0.entry(id.clone()).or_insert_with(|| Stream { id, ..Stream::default() });
        stream.name = context.texts.optional(name).or(stream.name.take());
        stream
    }

    pub(super) fn started(&mut self, event: &StreamStarted, context: &mut BuildContext) {
        self.stream(&event.id, event.name.as_deref(), context).end = None;
    }

    pub(super) fn progressed(&mut self, event: &StreamProgress, context: &mut BuildContext) {
        let start = context.time_or_now(event.timestamp);
        let stream = self.stream(&event.id, event.name.as_deref(), context);
        // An idle query reports progress too, but runs no batch.
        if !event.duration_ms.contains_key("addBatch") {
            return;
        }
        let rate = |of: fn(&SourceProgress) -> Option<f64>| event.sources.iter().filter_map(of).reduce(|a, b| a + b);
        let states = || event.state_operators.iter();
        stream.batches.push(Batch {
            id: event.batch_id,
            start,
            duration_ms: event.duration_ms.get("triggerExecution").copied().unwrap_or_default(),
            input_rows: event.sources.iter().map(|source| source.num_input_rows).fold(0, u64::saturating_add),
            input_rows_per_second: rate(|source| source.input_rows_per_second),
            processed_rows_per_second: rate(|source| source.processed_rows_per_second),
            state_rows: states().map(|state| state.num_rows_total.max(0) as u64).reduce(u64::saturating_add),
            state_bytes: states().map(|state| state.memory_used_bytes).reduce(|a, b| a + b),
            watermark: event.event_time.watermark,
        });
    }

    pub(super) fn terminated(&mut self, event: &StreamTerminated, context: &mut BuildContext) {
        let error = event.exception.as_ref().map(|exception| context.texts.error(exception));
        let trace = event.exception.as_ref().and_then(|exception| context.texts.trace(exception));
        let end = context.time_or_now(None);
        let stream = self.stream(&event.id, None, context);
        (stream.end, stream.error, stream.trace) = (Some(end), error, trace);
    }

    /// Leaves each query its latest batch.
    pub(super) fn forget_finished(&mut self, is_long_past: impl Fn(Timestamp) -> bool) {
        self.0.retain(|_, stream| {
            stream.batches = stream.batches.pop().into_iter().collect();
            stream.end.is_none() || stream.batches.iter().any(|batch| !is_long_past(batch.start + batch.duration_ms))
        });
    }

    pub(super) fn finish(self) -> Vec<Stream> {
        self.0.into_values().collect()
    }
}

//! A streaming query cannot keep up with its input.

use super::{Advice, Candidate, Cause, Context, FindingKind, Rule};
use crate::analysis::StreamHealth;
use crate::words::count;

pub(super) static RULE: Rule = Rule {
    id: "stream-behind",
    summary: "A streaming query cannot keep up with its input.",
    meaning: "Its recent batches run back to back, and either take longer than the trigger or grow longer and \
        longer. The backlog, and the delay of every result, grows with them.",
    fix: "Make a batch cheaper by the other findings, or add cores. To keep batches bounded while it catches \
        up, cap them with `maxOffsetsPerTrigger` or `maxFilesPerTrigger`.",
    pricing: "Not priced. It is a risk, so it always shows.",
    tried: None,
    thresholds: &[],
    check,
};

fn check(context: &Context) -> Vec<Candidate> {
    let candidates = context.analysis.run.streams.iter().filter_map(|stream| {
        let health = StreamHealth::new(stream);
        let last = stream.batches.last().filter(|_| health.keeping_up == Some(false))?;
        let against = health
            .trigger_ms
            .map_or(format!("up from {}", health.batch_ms?.min), |trigger| format!("against a trigger of {trigger}"));
        Some(Candidate {
            kind: FindingKind::Risk,
            cause: Cause::Named(stream.id.to_string()),
            title: format!("A growing backlog in stream {}", stream.name.as_ref().unwrap_or(&stream.id)),
            evidence: format!(
                "Batches run back to back; the last took {} for {}, {against}.",
                last.duration_ms,
                count(last.input_rows, "row")
            ),
            advice: vec![Advice::other("make a batch cheaper, or add cores")],
            ..Candidate::default()
        })
    });
    candidates.collect()
}

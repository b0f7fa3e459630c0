//! A streaming query cannot keep up with its input.

use super::{Advice, Candidate, Cause, Context, FindingKind, Rule};
use crate::analysis::StreamHealth;
use crate::words::count;

pub(super) static RULE: Rule = Rule {
    id: "stream-behind",
    summary: "A streaming query cannot keep up with its input.",
    meaning: "Its recent batches run back to back, and take longer than the trigger, grow longer and longer, or \
        each reach the limit on their rows. The backlog, and the delay of every result, grows with them.",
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
        let against = match (health.trigger_ms, health.capped_rows) {
            (Some(trigger), _) => format!("against a trigger of {trigger}"),
            (None, Some(_)) => "which is the limit that every batch reaches".to_owned(),
            (None, None) => format!("up from {}", health.batch_ms?.min),
        };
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

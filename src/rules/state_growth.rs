//! A streaming query's state keeps growing.

use super::{Advice, Candidate, Cause, Context, FindingKind, Rule, Threshold};
use crate::analysis::StreamHealth;
use crate::words::{count, times};

pub(super) static RULE: Rule = Rule {
    id: "state-growth",
    summary: "A streaming query's state keeps growing.",
    meaning: "Nothing removes old keys, so every batch gets slower until memory runs out.",
    fix: "Add a watermark on the event time and group by a window of it, or set a state timeout.",
    pricing: "Not priced. It is a risk, so it always shows.",
    tried: None,
    thresholds: &[MIN_GROWTH, MIN_ROWS],
    check,
};

const MIN_GROWTH: Threshold = Threshold {
    name: "min-growth",
    default: 1.5,
    meaning: "The state must grow by this factor in the second half of the run.",
};
const MIN_ROWS: Threshold =
    Threshold { name: "min-rows", default: 10000.0, meaning: "A smaller state is harmless for now." };

/// A young query's state grows until its watermark first passes.
const MIN_BATCHES: usize = 10;

fn check(context: &Context) -> Vec<Candidate> {
    let candidates = context.analysis.run.streams.iter().filter_map(|stream| {
        let growth =
            StreamHealth::new(stream).state_growth.filter(|&growth| growth >= context.threshold(&MIN_GROWTH))?;
        let last = stream.batches.last().filter(|_| stream.batches.len() >= MIN_BATCHES)?;
        let rows = last.state_rows.filter(|&rows| rows as f64 >= context.threshold(&MIN_ROWS))?;
        let never_shrinks = stream.batches.windows(2).all(|pair| pair[1].state_rows >= pair[0].state_rows);
        let advice = match last.watermark {
            None => "add a watermark, or a state timeout, so that old keys are dropped",
            Some(_) => "shorten the watermark's delay, and group by a window of the event time",
        };
        never_shrinks.then(|| Candidate {
            kind: FindingKind::Risk,
            cause: Cause::Named(stream.id.to_string()),
            title: format!("Unbounded state in stream {}", stream.name.as_ref().unwrap_or(&stream.id)),
            evidence: format!(
                "It holds {}, {} as many as at half time, and has never shrunk.",
                count(rows, "row"),
                times(growth)
            ),
            advice: vec![Advice::edit(advice)],
            ..Candidate::default()
        })
    });
    candidates.collect()
}

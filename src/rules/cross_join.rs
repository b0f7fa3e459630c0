//! A join compares every row with every other.

use super::{Candidate, Context, Rule, Threshold};
use crate::timeline::operators::Join;
use crate::words::count;

pub(super) static RULE: Rule = Rule {
    id: "cross-join",
    summary: "A join compares every row with every other.",
    meaning: "It has no equality condition, so Spark runs a cartesian product or a nested loop.",
    fix: "Add an equality condition. For a range or distance condition, put the values into buckets and join \
        on the bucket first.",
    pricing: "Its stage takes a fifth of the time. The log cannot tell how selective a key would be.",
    thresholds: &[MIN_PAIRS],
    check,
};

const MIN_PAIRS: Threshold =
    Threshold { name: "min-pairs", default: 1e8, meaning: "It must compare this many pairs of rows." };

/// Joining a handful of rows to a table is a usual way to attach constants.
const MIN_SIDE_ROWS: u64 = 100;

fn check(context: &Context) -> Vec<Candidate> {
    let joins = context.operators(|name| matches!(Join::of(name), Some(Join::Cross | Join::NestedLoop)));
    let candidates = joins.into_iter().filter_map(|view| {
        let sides = view.rows_in(0).zip(view.rows_in(1));
        // A cartesian product reads each side many times, so its inputs' counts are too high to multiply.
        let pairs = sides
            .filter(|_| view.operator.name.contains("NestedLoop"))
            .map(|(left, right)| left.saturating_mul(right))
            .or(view.operator.rows())?;
        let is_large = pairs as f64 >= context.threshold(&MIN_PAIRS)
            && sides.is_none_or(|(left, right)| left.min(right) >= MIN_SIDE_ROWS);
        is_large.then(|| Candidate {
            evidence: format!("It compared {} of rows.", count(pairs, "pair")),
            advice: "add an equality condition, on a bucket of the values if the real one is a range.".to_owned(),
            ..view.shortened("A cross join", 0.8)
        })
    });
    candidates.collect()
}

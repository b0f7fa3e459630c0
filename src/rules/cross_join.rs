//! A join compares every row with every other.

use super::joins::ShuffledJoin;
use super::{Advice, Candidate, Context, OperatorView, Rule, Spread, Threshold};
use crate::analysis::{StageTime, column_names};
use crate::timeline::operators::Join;
use crate::words::count;

pub(super) static RULE: Rule = Rule {
    id: "cross-join",
    summary: "A join compares every row with every other.",
    meaning: "It has no equality condition, so Spark runs a cartesian product or a nested loop. That is so for a \
        range or distance condition, for `OR` between keys, and for `NOT IN` over several columns.",
    fix: "Give it an equality. For a range, put the values into buckets and join on the bucket too. For `OR`, \
        join on each key and take the union. For `NOT IN`, use `NOT EXISTS`.",
    pricing: "The comparing goes, and the pairs that matched stay. A join that keeps most of its pairs is not \
        reported.",
    tried: Some("With a join on a bucket first, a job took 9.4 s in place of 25.0 s."),
    thresholds: &[MIN_PAIRS],
    check,
};

const MIN_PAIRS: Threshold =
    Threshold { name: "min-pairs", default: 1e8, meaning: "It must compare this many pairs of rows." };
/// Joining a handful of rows to a table is a usual way to attach constants.
const MIN_SIDE_ROWS: u64 = 100;

fn check(context: &Context) -> Vec<Candidate> {
    let joins = context.operators(|name| matches!(Join::of(name), Some(Join::Cross | Join::NestedLoop)));
    joins.into_iter().filter_map(|view| candidate(context, view)).collect()
}

fn candidate(context: &Context, view: OperatorView) -> Option<Candidate> {
    let (left, right, rows) = (view.rows_in(0)?, view.rows_in(1)?, view.operator.rows()?);
    let pairs = view.query.pairs_compared(view.operator, view.stage.stage.planned_tasks)?;
    if (pairs as f64) < context.threshold(&MIN_PAIRS) || left.min(right) < MIN_SIDE_ROWS {
        return None;
    }
    let has_condition = !column_names(&view.operator.description).is_empty();
    // Without a condition of its own, a later step throws the pairs away.
    let kept = if has_condition {
        rows
    } else {
        view.above().filter_map(|above| above.rows()).find(|&later| later < rows / 10).unwrap_or(rows)
    };
    let comparing = if has_condition { view.time() } else { view.stage.time().variable() };
    let saved = comparing.scaled(1.0 - kept as f64 / pairs as f64) - StageTime::usual_join(left.max(right), kept);
    let is_kept = kept > pairs / 2;
    Some(Candidate {
        evidence: format!("It compared {} of rows, and kept {}.", count(pairs, "pair"), crate::words::number(rows)),
        advice: vec![advice(context, view)],
        saving: if is_kept && view.stage.dominates() {
            super::Saving::Unknown
        } else {
            context.replayed(vec![view.stage.cut(saved)], Spread(if has_condition { 0.75 } else { 0.0 }, 1.15))
        },
        ..view.candidate("A join of every row with every other")
    })
}

fn advice(context: &Context, view: OperatorView) -> Advice {
    let (language, text, ([left, right], _)) =
        (context.language, &view.operator.description, ShuffledJoin(view).in_code());
    let (columns, and) = (column_names(text), language.either("&", "&&"));
    if text.contains("LeftAnti") && text.contains("isnull(") {
        Advice::edit("use NOT EXISTS or a left_anti join in place of NOT IN; they differ only where a key is null")
    } else if text.contains(" OR ") && text.contains(" = ") {
        let or = language.either("|", "||");
        let not = language.either("~", "!");
        language.edit(
            "join on each key by itself, and take the union",
            format!("{left}.join({right}, a {or} b)"),
            format!("{left}.join({right}, a).union({left}.join({right}, b {and} {not}a))"),
        )
    } else if let ([value, bound, ..], true) = (&columns[..], text.contains(" <") || text.contains(" >")) {
        let bucket = |column| format!("{}({} / width)", language.function("floor"), language.column(column));
        language.edit(
            "join on a bucket of the values too; repeat a range for each bucket that it touches",
            format!("{left}.join({right}, in_range)"),
            format!("{left}.join({right}, in_range {and} ({} {} {}))", bucket(value), language.equals(), bucket(bound)),
        )
    } else {
        Advice::edit("add an equality between the two sides to the join's condition")
    }
}

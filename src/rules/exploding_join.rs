//! A join puts out many times the rows that it takes in.

use itertools::Itertools;

use super::{Candidate, Context, Rule, Threshold};
use crate::units::ratio;
use crate::words::{count, number, times};

pub(super) static RULE: Rule = Rule {
    id: "exploding-join",
    summary: "A join puts out many times the rows that it takes in.",
    meaning: "The key repeats on both sides, so each value yields every combination. Often a column is missing \
        from the condition, or a selective filter comes only after the join.",
    fix: "Check the keys. Deduplicate or aggregate one side first, or apply the selective joins and filters \
        before this one.",
    pricing: "Its stage takes half the time. The log cannot tell how many of the rows are needed.",
    thresholds: &[MIN_GROWTH, MIN_ROWS],
    check,
};

const MIN_GROWTH: Threshold =
    Threshold { name: "min-growth", default: 10.0, meaning: "The output must be this many times the larger input." };
const MIN_ROWS: Threshold = Threshold { name: "min-rows", default: 1e7, meaning: "Fewer rows cost little." };

fn check(context: &Context) -> Vec<Candidate> {
    let joins = context.operators(|name| name.contains("Join") && !name.contains("NestedLoop"));
    let candidates = joins.into_iter().filter_map(|view| {
        let (rows, input) = (view.operator.rows()?, view.rows_in(0)?.max(view.rows_in(1)?));
        let growth = ratio(rows, input).filter(|&growth| growth >= context.threshold(&MIN_GROWTH))?;
        (rows as f64 >= context.threshold(&MIN_ROWS)).then(|| Candidate {
            evidence: format!("It turned {} into {}, {} as many.", count(input, "row"), number(rows), times(growth)),
            advice: "check the keys for duplicates on both sides; aggregate or filter before this join.".to_owned(),
            ..view.shortened("An exploding join", 0.5)
        })
    });
    candidates.sorted_by_key(|candidate| candidate.stages[0]).dedup_by(|a, b| a.stages == b.stages).collect()
}

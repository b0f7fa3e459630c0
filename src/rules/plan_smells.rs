//! A costly stage has a very long filter, or joins on keys that it must cast.

use super::{Advice, Candidate, Context, Rule, Threshold};
use crate::timeline::Operator;
use crate::words::{count, shorten};

pub(super) static RULE: Rule = Rule {
    id: "plan-smells",
    summary: "A costly stage has a very long filter, or joins on keys that it must cast.",
    meaning: "A filter of thousands of characters is slow to plan, and too large for generated code. A cast on a \
        join key defeats bucketing and pruning, and a string compared as a number can match wrongly.",
    fix: "Put long lists of values into a table and join it. Store join keys with one type on both sides.",
    pricing: "Not priced: the log does not show how long the work would take without it. It is shown only in a \
        stage that takes a minute and a fifth of the run.",
    tried: None,
    thresholds: &[MIN_FILTER_CHARACTERS],
    check,
};

const MIN_FILTER_CHARACTERS: Threshold =
    Threshold { name: "min-filter-characters", default: 2000.0, meaning: "The filter must be this long." };

fn check(context: &Context) -> Vec<Candidate> {
    let operators = context.operators(|name| name == "Filter" || name == "SortMergeJoin").into_iter();
    let candidates = operators.filter(|view| view.stage.dominates()).filter_map(|view| {
        let Operator { name, description, description_len, .. } = view.operator;
        let (what, evidence, advice) = if &**name == "Filter" {
            if (*description_len as f64) < context.threshold(&MIN_FILTER_CHARACTERS) {
                return None;
            }
            (
                "A very long filter",
                format!("It has {}.", count(*description_len as u64, "character")),
                "put its values into a table and join that",
            )
        } else {
            let keys =
                description.split("], ").take(2).find(|keys| keys.contains("cast(") && keys.contains(" as double)"))?;
            (
                "A cast on a join key",
                format!("It compares {} as floating point.", shorten(keys.rsplit('[').next()?, 60)),
                "store the key with one type on both sides",
            )
        };
        Some(Candidate { evidence, advice: vec![Advice::edit(advice)], explains_stages: false, ..view.candidate(what) })
    });
    candidates.collect()
}

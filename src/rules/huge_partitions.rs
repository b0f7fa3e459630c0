//! Each task of a stage handles gigabytes, or runs for a very long time.

use super::{Advice, Candidate, Context, Rule, Threshold};
use crate::units::{Bytes, Millis};
use crate::words::number;

pub(super) static RULE: Rule = Rule {
    id: "huge-partitions",
    summary: "Each task of a stage handles gigabytes, or runs for a very long time.",
    meaning: "Such tasks are close to spilling, are costly to retry, and leave cores idle while the last ones \
        finish.",
    fix: "Use more partitions, of about 256 MiB each.",
    pricing: "Not priced: the log does not show how long the work would take without it. It is shown only in a \
        stage that takes a minute and a fifth of the run.",
    tried: None,
    thresholds: &[MIN_MEDIAN_GIB, MIN_MEDIAN_MINUTES],
    check,
};

const MIN_MEDIAN_GIB: Threshold =
    Threshold { name: "min-median-gib", default: 2.0, meaning: "The median task must read this much," };
const MIN_MEDIAN_MINUTES: Threshold =
    Threshold { name: "min-median-minutes", default: 15.0, meaning: "or run this long." };

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        let (read, time) = (view.stats.read?.median, view.stats.duration?.median);
        let is_huge = read.as_gib() >= context.threshold(&MIN_MEDIAN_GIB)
            || time.hours() * 60.0 >= context.threshold(&MIN_MEDIAN_MINUTES);
        if !is_huge || !view.dominates() || view.stage.barrier {
            return None;
        }
        let pieces = read.0.div_ceil(Bytes::mib(256).0).max(time.0.div_ceil(Millis::seconds(180).0));
        let partitions = pieces.saturating_mul(view.stage.planned_tasks.into());
        let advice = view
            .more_tasks(partitions)
            .unwrap_or_else(|| Advice::edit(format!("split its data into {} partitions", number(partitions))));
        Some(Candidate {
            evidence: format!("The median task read {read} and took {time}."),
            advice: vec![advice],
            ..view.candidate("Huge partitions")
        })
    })
}

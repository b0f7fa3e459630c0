//! Speculative copies of tasks keep losing to their originals.

use super::{Advice, Candidate, Context, Rule, Saving, Threshold};
use crate::spark::settings::SPECULATION_MULTIPLIER;
use crate::words::{count, number};

pub(super) static RULE: Rule = Rule {
    id: "speculation-waste",
    summary: "Speculative copies of tasks keep losing to their originals.",
    meaning: "The slow tasks are slow by their data, so a copy is no faster and only takes a slot.",
    fix: "Raise `spark.speculation.multiplier`, or turn speculation off and fix the skew.",
    pricing: "The core time of the copies that lost.",
    tried: None,
    thresholds: &[MIN_COPIES],
    check,
};

const MIN_COPIES: Threshold =
    Threshold { name: "min-copies", default: 5.0, meaning: "This many copies must have lost." };

fn check(context: &Context) -> Vec<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    let speculating = run.stages.iter().zip(&analysis.stages).filter(|(_, stats)| stats.speculative > 0);
    let copies = speculating
        .flat_map(|(stage, _)| stage.tasks.iter().filter(|task| task.speculative).map(move |task| (stage, task)));
    let (won, lost): (Vec<_>, Vec<_>) = copies.partition(|(_, task)| task.succeeded());
    if (lost.len() as f64) < context.threshold(&MIN_COPIES) || lost.len() < won.len() * 2 {
        return Vec::new();
    }
    let conf = context.conf();
    let raise = conf.change(&SPECULATION_MULTIPLIER, conf.get(&SPECULATION_MULTIPLIER) * 2.0);
    let Some(advice) = Advice::set_if([raise], "the slow tasks are slow by their data") else { return Vec::new() };
    vec![Candidate {
        title: "Speculation that does not pay".to_owned(),
        evidence: format!(
            "{} lost to the original, and {} won.",
            count(lost.len() as u64, "copy"),
            number(won.len() as u64)
        ),
        advice: vec![advice],
        saving: Saving::CoreTime(lost.iter().map(|(stage, task)| task.duration() * stage.task_cpus.into()).sum()),
        ..Candidate::default()
    }]
}

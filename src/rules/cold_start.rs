//! The first stage waits for the first executor.

use super::{Candidate, Context, Rule, Saving, Threshold};
use crate::simulation::Change;
use crate::timeline::StageIndex;
use crate::units::Millis;

pub(super) static RULE: Rule = Rule {
    id: "cold-start",
    summary: "The first stage waits for the first executor.",
    meaning: "Work was ready and no executor had started. Under dynamic allocation from zero, Spark asks for one \
        only once tasks are waiting.",
    fix: "Ask for executors at the start. If they are asked for and slow to come, look at the queue's \
        capacity, node start-up and the image's size.",
    pricing: "The first executors are there when the application starts.",
    thresholds: &[MIN_SECONDS],
    check,
};

const MIN_SECONDS: Threshold =
    Threshold { name: "min-seconds", default: 10.0, meaning: "Any executor takes a few seconds to start." };

fn check(context: &Context) -> Vec<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    let first_executor = run.workers().map(|(_, executor)| executor.life.start).min();
    let wait =
        first_executor.zip(run.stages.first()).map_or(Millis::ZERO, |(arrival, stage)| arrival - stage.span.start);
    if run.stages.is_empty() || wait.as_f64() < context.threshold(&MIN_SECONDS) * 1000.0 {
        return Vec::new();
    }
    let starts_empty = run.has_dynamic_allocation() && run.initial_executors() == 0;
    let conf = starts_empty
        .then(|| format!("spark.dynamicAllocation.initialExecutors={}", analysis.accounts.peak_executors.div_ceil(2)));
    vec![Candidate {
        place: analysis.place(StageIndex::FIRST),
        title: "Waiting for the first executor".to_owned(),
        evidence: format!("Stage {} was ready {wait} before any executor was.", run.stages[StageIndex::FIRST].id),
        advice: conf
            .as_ref()
            .map_or("keep nodes warm, or check the queue's capacity and the image's size.".to_owned(), |conf| {
                format!("set {conf}.")
            }),
        conf: conf.into_iter().collect(),
        saving: Saving::Replay(vec![Change::NoColdStart], wait),
        ..Candidate::default()
    }]
}

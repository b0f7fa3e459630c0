//! Dynamic allocation keeps releasing executors and asking for them again.

use itertools::Itertools;

use super::{Advice, Candidate, Context, Rule, Threshold};
use crate::spark::settings::IDLE_TIMEOUT;
use crate::units::Millis;
use crate::words::{count, number};

pub(super) static RULE: Rule = Rule {
    id: "executor-churn",
    summary: "Dynamic allocation keeps releasing executors and asking for them again.",
    meaning: "Each new executor takes time to start and to warm up, and has lost the cache of the one before.",
    fix: "Raise `spark.dynamicAllocation.executorIdleTimeout` past the usual gap between bursts of work.",
    pricing: "Not priced: a longer timeout saves time and costs idle cores. `simulate --idle-timeout` shows both.",
    tried: Some("With its timeout, a job with pauses took 53 s in place of 86 s."),
    thresholds: &[MIN_EXECUTORS, MIN_SHARE],
    check,
};

const MIN_EXECUTORS: Threshold = Threshold {
    name: "min-executors",
    default: 5.0,
    meaning: "This many must have been released and replaced within two minutes,",
};
const MIN_SHARE: Threshold =
    Threshold { name: "min-share", default: 0.3, meaning: "and be this share of all executors." };

const SOON: Millis = Millis::seconds(120);

fn check(context: &Context) -> Vec<Candidate> {
    let run = context.analysis.run;
    let released =
        run.workers().filter(|(_, executor)| executor.removal.as_ref().is_some_and(|removal| removal.is_planned()));
    let mut arrivals = run.workers().map(|(_, executor)| executor.life.start).sorted().peekable();
    let replaced = released.map(|(_, executor)| executor.life.end).sorted().filter(|&gone| {
        while arrivals.next_if(|&arrival| arrival < gone).is_some() {}
        arrivals.next_if(|&arrival| arrival - gone <= SOON).is_some()
    });
    let (replaced, all) = (replaced.count() as u64, run.workers().count() as u64);
    if !run.has_dynamic_allocation()
        || (replaced as f64) < context.threshold(&MIN_EXECUTORS).max(all as f64 * context.threshold(&MIN_SHARE))
    {
        return Vec::new();
    }
    let longer = context.conf().change(&IDLE_TIMEOUT, context.conf().get(&IDLE_TIMEOUT) + SOON);
    let Some(advice) = Advice::set_if([longer], "time matters more than the cost of idle cores") else {
        return Vec::new();
    };
    vec![Candidate {
        title: "Executor churn".to_owned(),
        evidence: format!(
            "{} of {} were released and replaced within two minutes.",
            number(replaced),
            count(all, "executor")
        ),
        advice: vec![advice],
        ..Candidate::default()
    }]
}

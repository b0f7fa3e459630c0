//! Slots stand empty while tasks wait for a host that has their data.

use super::{Advice, Candidate, Cause, Context, Rule, Spread, Threshold};
use crate::analysis::Wait;
use crate::simulation::TaskChange;
use crate::spark::settings::LOCALITY_WAIT;
use crate::units::Millis;
use crate::words::{count, number};

pub(super) static RULE: Rule = Rule {
    id: "locality",
    summary: "Slots stand empty while tasks wait for a host that has their data.",
    meaning: "Spark holds a task back for `spark.locality.wait` at each level of locality. On a fast network, or \
        with data in an object store, reading remotely is cheaper than that wait.",
    fix: "Set `spark.locality.wait` to 0.",
    pricing: "No slot waits before its next task.",
    tried: None,
    thresholds: &[MIN_WAIT_MS],
    check,
};

const MIN_WAIT_MS: Threshold = Threshold {
    name: "min-wait-ms",
    default: 1000.0,
    meaning: "A task must have waited this long for a slot that was free.",
};

fn check(context: &Context) -> Vec<Candidate> {
    let no_wait = context.conf().change(&LOCALITY_WAIT, Millis::ZERO);
    let Some(advice) = Advice::set([no_wait], "tasks take any free slot") else { return Vec::new() };
    context.each_stage(|view| {
        if view.stats.non_local == 0 {
            return None;
        }
        let tasks =
            view.stage.tasks.iter().zip(&view.analysis.slots[view.position]).filter(|(task, _)| task.attempt == 0);
        let waits = tasks.map(|(_, slot)| match slot.wait {
            Wait::SinceSubmission(wait) | Wait::SinceRelease(wait) => wait,
        });
        let waits: Vec<_> = waits.collect();
        // What even the first task waited is the driver preparing the stage.
        let lead = waits.iter().copied().min()?;
        let waited =
            waits.iter().filter(|&&wait| f64::from(wait - lead) >= context.threshold(&MIN_WAIT_MS)).count() as u64;
        (waited > 0).then(|| Candidate {
            cause: Cause::Shared,
            evidence: format!(
                "{} waited with a slot free, and {} ran away from their data anyway.",
                count(waited, "task"),
                number(view.stats.non_local)
            ),
            advice: vec![advice.clone()],
            explains_stages: false,
            ..view.priced("Waiting for locality", TaskChange::NoLaunchWaits, Spread::ROUGH)
        })
    })
}

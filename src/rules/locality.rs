//! Slots stand empty while tasks wait for a host that has their data.

use super::{Advice, Candidate, Cause, Context, Rule, Spread, StageView, Threshold};
use crate::analysis::Wait;
use crate::simulation::TaskChange;
use crate::spark::settings::LOCALITY_WAIT;
use crate::units::Millis;
use crate::words::{count, number};
use itertools::Itertools;

pub(super) static RULE: Rule = Rule {
    id: "locality",
    summary: "Slots stand empty while tasks wait for a host that has their data.",
    meaning: "Spark holds a task back for `spark.locality.wait` at each level of locality. On a fast network, or \
        with data in an object store, reading remotely is cheaper than that wait.",
    fix: "Set `spark.locality.wait` to 0.",
    pricing: "No slot waits before its next task.",
    tried: Some("Without the wait, a job took 34 s in place of 64 s; 58 s was predicted."),
    thresholds: &[MIN_WAIT_MS],
    check,
};

const MIN_WAIT_MS: Threshold = Threshold {
    name: "min-wait-ms",
    default: 1000.0,
    meaning: "A task must have waited this long for a slot that was free.",
};

impl StageView<'_> {
    pub(super) fn may_wait_for_locality(&self) -> bool {
        self.stats.non_local > 0 || self.crowded_executor().is_some()
    }

    /// If it reads a cache and one executor ran twice its share of the tasks: how many.
    fn crowded_executor(&self) -> Option<u64> {
        self.analysis.caches.reads.get(&self.position)?;
        let executors = u64::from(self.analysis.accounts.peak_executors);
        let most = self.stage.successes().map(|task| task.executor).counts().into_values().max()? as u64;
        (executors > 1 && most >= self.stats.succeeded.div_ceil(executors).max(self.slots() / executors) * 2)
            .then_some(most)
    }
}

fn check(context: &Context) -> Vec<Candidate> {
    let no_wait = context.conf().change(&LOCALITY_WAIT, Millis::ZERO);
    let Some(advice) = Advice::set([no_wait], "tasks take any free slot") else { return Vec::new() };
    context.each_stage(|view| {
        if !view.may_wait_for_locality() {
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
        let evidence = match view.crowded_executor() {
            Some(most) => format!(
                "One executor holds most of its cached data, and ran {} of its {}.",
                number(most),
                count(view.stats.succeeded, "task")
            ),
            None if waited == 0 => return None,
            None => format!(
                "{} waited with a slot free, and {} ran away from their data anyway.",
                count(waited, "task"),
                number(view.stats.non_local)
            ),
        };
        Some(Candidate {
            cause: Cause::Shared,
            evidence,
            advice: vec![advice.clone()],
            ..view.priced("Waiting for locality", TaskChange::NoLaunchWaits, Spread::ROUGH)
        })
    })
}

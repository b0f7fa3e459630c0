//! Tasks spend much of their time being scheduled and loaded.

use super::{Advice, Candidate, Cause, Context, Rule, Spread, Threshold};
use crate::analysis::Quantiles;
use crate::simulation::TaskChange;
use crate::timeline::Task;
use crate::units::Millis;
use crate::words::percent;

pub(super) static RULE: Rule = Rule {
    id: "task-overhead",
    summary: "Tasks spend much of their time being scheduled and loaded.",
    meaning: "Between launch and finish, a task is sent, deserialized and run, and its result is handled. A long \
        deserialization means that the closure drags a large object along. A long delay beyond that means a \
        busy driver.",
    fix: "Broadcast large objects instead of capturing them. For a busy driver, give it more cores and memory, \
        or run fewer tasks.",
    pricing: "Every task loses what the median task's overhead is above the usual 15 ms.",
    tried: None,
    thresholds: &[MIN_SHARE],
    check,
};

const MIN_SHARE: Threshold =
    Threshold { name: "min-share", default: 0.25, meaning: "Overhead must be this share of the median task." };

/// Below this, the overhead is Spark's usual one, and `tiny-tasks` is the rule that applies.
const MIN_OVERHEAD: Millis = Millis(100);
/// What launching a task takes with a small closure and an idle driver.
const USUAL_OVERHEAD: Millis = Millis(15);

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        let (stats, least) = (view.stats, context.threshold(&MIN_SHARE));
        let is_plausible = stats.measured.any && (stats.task_time - stats.run_time).share_of(stats.task_time) >= least;
        // The first wave on each executor also fetches the stage's code.
        if !is_plausible || stats.succeeded <= view.slots() * 2 || stats.duration?.median < MIN_OVERHEAD {
            return None;
        }
        let median = |of: &dyn Fn(&Task) -> Millis| {
            Quantiles::of(view.stage.successes().map(of).collect()).map(|time| time.median)
        };
        let overhead = median(&|task| task.duration() - view.stage.run_time(&task.metrics))
            .filter(|&time| time >= MIN_OVERHEAD)?;
        let share = overhead.over(stats.duration?.median).filter(|&share| share >= least)?.min(1.0);
        let (what, advice) = if median(&|task| task.metrics.deserialize)? * 2 > overhead {
            ("deserializing", Advice::edit("broadcast the large object that its closure captures"))
        } else {
            (
                "waiting on the driver",
                Advice::other("give the driver more cores and memory, or return less from each task"),
            )
        };
        Some(Candidate {
            cause: Cause::Named(what.to_owned()),
            evidence: format!("The median task spent {overhead} ({}) outside its work, mostly {what}.", percent(share)),
            advice: vec![advice],
            ..view.priced(
                "Task overhead",
                TaskChange::Cut((overhead - USUAL_OVERHEAD) * stats.succeeded),
                Spread::ROUGH,
            )
        })
    })
}

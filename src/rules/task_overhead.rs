//! Tasks spend much of their time being scheduled and loaded.

use super::{Candidate, Context, Rule, Threshold};
use crate::analysis::Quantiles;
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
    pricing: "The overhead of the median task is cut by four fifths, in every task.",
    thresholds: &[MIN_SHARE],
    check,
};

const MIN_SHARE: Threshold =
    Threshold { name: "min-share", default: 0.25, meaning: "Overhead must be this share of the median task." };

/// Below this, the overhead is Spark's usual one, and `tiny-tasks` is the rule that applies.
const MIN_OVERHEAD: Millis = Millis(100);

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        let (stats, least) = (view.stats, context.threshold(&MIN_SHARE));
        let is_plausible = stats.measured.any && (stats.task_time - stats.run_time).share_of(stats.task_time) >= least;
        // The first wave on each executor also fetches the stage's code.
        (is_plausible && stats.succeeded > view.slots() * 2 && stats.duration?.median >= MIN_OVERHEAD).then_some(())?;
        let median = |of: &dyn Fn(&Task) -> Millis| {
            Quantiles::of(view.stage.successes().map(of).collect()).map(|time| time.median)
        };
        let overhead = median(&|task| task.duration() - view.stage.run_time(&task.metrics))
            .filter(|&time| time >= MIN_OVERHEAD)?;
        let share = overhead.over(stats.duration?.median).filter(|&share| share >= least)?.min(1.0);
        let (what, advice) = match median(&|task| task.metrics.deserialize)? * 2 > overhead {
            true => ("deserializing", "broadcast the large object that its closure captures."),
            false => ("waiting on the driver", "give the driver more cores and memory, or return less from each task."),
        };
        Some(Candidate {
            cause: Some(what.to_owned()),
            evidence: format!("The median task spent {overhead} ({}) outside its work, mostly {what}.", percent(share)),
            advice: advice.to_owned(),
            ..view.shortened("Task overhead", share * 0.8)
        })
    })
}

//! A few tasks are far slower than their peers, with no more data.

use itertools::Itertools;

use super::{Advice, Candidate, Cause, Context, Rule, Spread};
use crate::simulation::TaskChange;
use crate::spark::settings::SPECULATION;
use crate::units::Millis;
use crate::words::{count, number};

pub(super) static RULE: Rule = Rule {
    id: "straggler",
    summary: "A few tasks are far slower than their peers, with no more data.",
    meaning: "The task took over three times the median, and neither its data, GC nor one slow host explains that. \
        The usual causes are a slow call to storage or another service, and rows that are unusually costly \
        to process.",
    fix: "If the cause comes and goes, speculation starts a copy on another host. Speculation runs a task \
        twice, so its side effects must be safe to repeat. If the same task is slow in every run, look at \
        what its rows make the code do.",
    pricing: "The slow tasks take the median time.",
    tried: None,
    thresholds: &[],
    check,
};

/// Fewer tasks have no usual time to compare with.
const MIN_PEERS: u64 = 4;

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        let mut outliers = view.outliers();
        outliers
            .first()
            .filter(|(task, outlier)| outlier.for_data == Millis::ZERO && task.metrics.gc < outlier.excess.per(2))?;
        let is_warm_up = view.has_slow_first_tasks();
        outliers.retain(|(task, outlier)| {
            !(view.is_warming_up(task, outlier.excess * 3) || is_warm_up && view.is_first_on_executor(task))
        });
        let (task, _) = outliers.first().filter(|_| view.stats.succeeded >= MIN_PEERS)?;
        let has_other_host = !view.analysis.run.workers().map(|(_, executor)| &executor.host).all_equal();
        let speculation = view.conf().change(&SPECULATION, true).filter(|_| has_other_host);
        let look = Advice::other(format!("see what task {} waited on (storage, a remote call, costly rows)", task.id));
        Some(Candidate {
            cause: Cause::Shared,
            evidence: format!(
                "{} of {} stood out: the slowest took {}, the median {}, and its data does not explain that.",
                number(outliers.len() as u64),
                count(view.stats.succeeded, "task"),
                task.duration(),
                view.stats.usual_duration()?
            ),
            advice: [look].into_iter().chain(Advice::set_if([speculation], "tasks are safe to repeat")).collect(),
            notable_off_path: true,
            ..view.priced("A straggler", TaskChange::Balance, Spread::UNSURE)
        })
    })
}

//! Tasks fail with an exception.

use super::{Advice, Candidate, Context, FindingKind, Rule};
use crate::analysis::{Failure, FailureKind};
use crate::words::count;

pub(super) static RULE: Rule = Rule {
    id: "task-failures",
    summary: "Tasks fail with an exception.",
    meaning: "Failed attempts are grouped by their root cause. Spark retries each, so a run can succeed and still \
        pay for them; too many failures of one task end the job.",
    fix: "Fix the first exception of the group. If it comes from another system, retry inside the task, which \
        is cheaper than running the task again.",
    pricing: "The failed attempts never run. Failures always show, whatever they cost.",
    tried: None,
    thresholds: &[],
    check,
};

/// Further causes are in the report's table of failures.
const MAX_CAUSES: usize = 3;

fn check(context: &Context) -> Vec<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    // Shuffle data that went with a lost executor is that loss's doing.
    let has_loss = run.lost_executors().next().is_some();
    let is_own = |failure: &&Failure| {
        failure.kind == FailureKind::Exception || failure.kind == FailureKind::FetchFailed && !has_loss
    };
    let candidates = analysis.failures.iter().filter(is_own).map(|failure| {
        let candidate = context.about_failure(failure);
        let is_on_one_executor = failure.executors.len() == 1
            && failure.count >= 4
            && run.workers().count() > 1
            && candidate.kind != FindingKind::Fatal;
        let advice = match failure.executors.first().map(|&executor| &run.executors[executor]) {
            _ if failure.kind == FailureKind::FetchFailed => {
                "look for long GC pauses or a full disk on the host that served the shuffle".to_owned()
            }
            Some(executor) if is_on_one_executor => {
                format!("look at {}: every one of them ran on its executor {}", executor.host, executor.id)
            }
            _ if candidate.kind == FindingKind::Fatal => {
                "fix that exception; the executor's log has its stack trace".to_owned()
            }
            _ => "fix that exception, or retry inside the task if it comes from another system".to_owned(),
        };
        Candidate {
            title: format!("Task failure {}", candidate.place.phrase()),
            evidence: format!(
                "{} failed with {}.",
                count(failure.count, "attempt"),
                failure.cause.trim_end_matches('.')
            ),
            advice: vec![Advice::other(advice)],
            ..candidate
        }
    });
    candidates
        .enumerate()
        .filter(|(rank, candidate)| *rank < MAX_CAUSES || candidate.kind == FindingKind::Fatal)
        .map(|(_, candidate)| candidate)
        .collect()
}

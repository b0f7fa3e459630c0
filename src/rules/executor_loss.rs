//! Executors were lost while work was under way.

use itertools::Itertools;

use super::{Advice, Candidate, Cause, Context, FindingKind, Rule};
use crate::analysis::{Failure, FailureKind, root_cause};
use crate::spark::settings::{
    DECOMMISSION, DECOMMISSION_CACHE, DECOMMISSION_SHUFFLE, SHUFFLE_SERVICE, STORAGE_DECOMMISSION,
};
use crate::timeline::{ExecutorIndex, Platform, Removal};
use crate::words::{count, shorten};

pub(super) static RULE: Rule = Rule {
    id: "executor-loss",
    summary: "Executors were lost while work was under way.",
    meaning: "Spark did not release them: a node was reclaimed or crashed, or stopped answering. Their running \
        tasks fail, and their shuffle output must be computed again. Losses to memory are under \
        `out-of-memory`.",
    fix: "On spot or preemptible nodes, turn on decommissioning (Spark 3.1 or later), so that shuffle data \
        moves in time. Otherwise read the executor's own log, and the node's.",
    pricing: "The attempts that the loss killed never run. Recomputed output and lost capacity are not in the \
        figure, so it is a low one. Losses always show.",
    tried: None,
    thresholds: &[],
    check,
};

fn check(context: &Context) -> Vec<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    let out_of_memory = analysis
        .failures
        .iter()
        .filter(|failure| failure.kind.is_memory())
        .flat_map(|failure| &failure.executors)
        .collect_vec();
    let is_other_loss = |&(executor, removal): &(ExecutorIndex, &Removal)| {
        FailureKind::of_memory(&removal.reason).is_none() && !out_of_memory.contains(&&executor)
    };
    let lost = run.lost_executors().filter(is_other_loss).collect_vec();
    let is_effect = |failure: &&Failure| match failure.kind {
        FailureKind::ExecutorLost => failure.executors.iter().any(|executor| !out_of_memory.contains(&executor)),
        kind => kind == FailureKind::FetchFailed && !lost.is_empty(),
    };
    let effects = analysis.failures.iter().filter(is_effect).collect_vec();
    let Some(reason) = lost
        .first()
        .map(|(_, removal)| root_cause(&removal.reason))
        .or(effects.first().map(|failure| failure.cause.clone()))
    else {
        return Vec::new();
    };
    let executors = (lost.len() as u64).max(1);
    let failed: u64 = effects.iter().map(|failure| failure.count).sum();
    let redone: u64 = run
        .stages
        .iter()
        .map(|stage| u64::from(stage.resubmitted) + if stage.attempt > 0 { stage.planned_tasks.into() } else { 0 })
        .sum();
    let is_reclaimed =
        ["preempt", "spot", "decommission", "node"].iter().any(|mark| reason.to_lowercase().contains(mark));
    let conf = context.conf();
    // YARN does not ask executors to decommission where its shuffle service keeps their files.
    let is_on_yarn = matches!(run.application.platform, Platform::Yarn | Platform::Emr | Platform::Dataproc);
    let can_decommission = is_reclaimed && !(is_on_yarn && conf.get(&SHUFFLE_SERVICE));
    let switches = [&DECOMMISSION, &STORAGE_DECOMMISSION, &DECOMMISSION_SHUFFLE, &DECOMMISSION_CACHE];
    let changes = switches.map(|switch| conf.change(switch, true).filter(|_| can_decommission));
    let advice = Advice::set(changes, "shuffle data moves before a node goes").unwrap_or_else(|| {
        Advice::other(match lost.first().map(|&(executor, _)| &run.executors[executor]) {
            _ if is_reclaimed => "run fewer of the executors on spot nodes".to_owned(),
            Some(executor) => {
                format!("read the log of executor {} on {}, and that node's own", executor.id, executor.host)
            }
            None => "read the lost executor's own log".to_owned(),
        })
    });
    let described = |candidate: Candidate| Candidate {
        cause: Cause::Shared,
        title: format!("Losing {}", count(executors, "executor")),
        evidence: format!(
            "The first went with: {}. {} failed and {} ran again.",
            shorten(reason.trim_end_matches('.'), 100),
            count(failed, "attempt"),
            count(redone, "task")
        ),
        advice: vec![advice.clone()],
        ..candidate
    };
    let priced = effects.iter().map(|failure| context.about_failure(failure)).min_by_key(|candidate| candidate.kind);
    vec![described(priced.unwrap_or(Candidate { kind: FindingKind::Risk, ..Candidate::default() }))]
}

//! Fewer executors would finish in the same time.

use super::{Advice, Candidate, Context, Rule, Saving};
use crate::simulation::Size;
use crate::sizing::size_settings;
use crate::words::{about, count, percent};

pub(super) static RULE: Rule = Rule {
    id: "idle-executors",
    summary: "Fewer executors would finish in the same time.",
    meaning: "The run cannot keep its cores busy, and the simulation finds a smaller cluster that takes at most 3% \
        longer. A failed, unfinished or damaged run gets no such advice.",
    fix: "Use the smaller cluster. If another finding adds parallelism, apply that first and look again.",
    pricing: "The allocated core time of the recorded cluster less that of the smaller one.",
    tried: Some("On two executors in place of four, a job was no slower, as predicted."),
    thresholds: &[],
    check,
};

fn check(context: &Context) -> Vec<Candidate> {
    let (analysis, accounts) = (context.analysis, &context.analysis.accounts);
    // In a notebook the wall time is mostly a person's, so keeping it says nothing of how fast commands answer.
    let is_batch = analysis.chain.split.idle_ms.share_of(analysis.wall()) < 0.2;
    let Some((executors, estimate)) =
        context.inputs.smaller.filter(|&(executors, _)| executors < accounts.peak_executors && is_batch)
    else {
        return Vec::new();
    };
    let settings = context.inputs.simulator.map_or(Vec::new(), |simulator| {
        size_settings(simulator, Size { executors, cores: None }, None, analysis.run.has_dynamic_allocation())
    });
    // `tune` chooses the size itself, together with its other settings.
    let by_setting = Advice::set_if(settings.into_iter().map(Some), "no other fix gives them work");
    vec![Candidate {
        title: "Idle executors".to_owned(),
        evidence: format!(
            "Cores were busy {} of the time. With {} instead of {}, the run takes about {}.{}",
            percent(accounts.utilization().unwrap_or(0.0)),
            count(executors.into(), "executor"),
            accounts.peak_executors,
            about(estimate.wall),
            analysis.nodes.frees_none(executors, accounts).map(|note| format!(" {note}")).unwrap_or_default()
        ),
        advice: vec![
            by_setting.unwrap_or_else(|| Advice::other(format!("run it on {}", count(executors.into(), "worker")))),
        ],
        saving: Saving::CoreTime(accounts.available - estimate.allocated),
        ..Candidate::default()
    }]
}

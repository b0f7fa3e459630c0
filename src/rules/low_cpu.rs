//! Tasks mostly wait, and not for a shuffle.

use super::{Advice, Candidate, Cause, Context, Rule, Threshold};
use crate::words::percent;

pub(super) static RULE: Rule = Rule {
    id: "low-cpu",
    summary: "Tasks mostly wait, and not for a shuffle.",
    meaning: "They hold a core and use little of it, so they are waiting on storage or on another service. Stages \
        that run Python are left out, since Spark does not count a worker's CPU time.",
    fix: "Batch the calls or make them side by side. If the other system has room, run more tasks than there \
        are real cores.",
    pricing: "Not priced: the log does not show how long the work would take without it. It is shown only in a \
        stage that takes a minute and a fifth of the run.",
    tried: None,
    thresholds: &[MAX_CPU_SHARE],
    check,
};

const MAX_CPU_SHARE: Threshold = Threshold {
    name: "max-cpu-share",
    default: 0.2,
    meaning: "CPU, GC and shuffle together may take at most this share of the run time.",
};

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        let (stats, totals) = (view.stats, &view.stats.totals);
        if !view.dominates()
            || !stats.measured.cpu
            || view.stage.task_cpus > 1
            || view.analysis.runs_python(view.position)
        {
            return None;
        }
        let is_waiting =
            stats.share(totals.cpu.millis() + totals.gc + totals.shuffle_time())? <= context.threshold(&MAX_CPU_SHARE);
        // Work on a GPU is not in the JVM's CPU time either.
        if !is_waiting || view.has_operator("Gpu") || view.stage.tasks_per_executor.is_some() {
            return None;
        }
        Some(Candidate {
            cause: Cause::Shared,
            evidence: format!(
                "They used the CPU for {} of their time, and moved {}.",
                percent(stats.share(totals.cpu.millis())?),
                totals.input + totals.output
            ),
            advice: vec![
                Advice::edit("batch the calls that they wait on"),
                Advice::other("run more tasks than there are real cores"),
            ],
            ..view.candidate("Tasks that mostly wait")
        })
    })
}

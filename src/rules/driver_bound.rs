//! The executors wait while the driver works alone.

use super::{Candidate, Context, Rule, Saving, Threshold};
use crate::analysis::driver::NodeKind;
use crate::analysis::{Pause, PauseKind};
use crate::simulation::Change;
use crate::units::Millis;
use crate::words::{count, percent};

pub(super) static RULE: Rule = Rule {
    id: "driver-bound",
    summary: "The executors wait while the driver works alone.",
    meaning: "No job runs for much of the time. The driver is running your own code, such as pandas on collected \
        rows, or is planning, listing files or committing output. A person's pauses in a notebook are not \
        counted: see `idle-session`.",
    fix: "Move the work into Spark, out of the job, or beside other jobs by submitting independent ones from \
        threads. Replace a loop of small queries with one query.",
    pricing: "The driver's work between jobs takes no time. That is the most that can be won.",
    thresholds: &[MIN_SHARE, MIN_SECONDS],
    check,
};

const MIN_SHARE: Threshold =
    Threshold { name: "min-share", default: 0.25, meaning: "The driver must work alone for this share of the run." };
const MIN_SECONDS: Threshold = Threshold {
    name: "min-seconds",
    default: 8.0,
    meaning: "Any application spends a few seconds planning and stopping.",
};

/// What starting Spark and planning a first query take, once an executor is there.
const USUAL_STARTUP: Millis = Millis::seconds(15);

fn check(context: &Context) -> Vec<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    // Missing jobs would look like driver time, and a stream's planning repeats with every batch.
    if run.is_streaming() || run.jobs.is_empty() || run.damage.missing_parts + run.damage.compacted_parts > 0 {
        return Vec::new();
    }
    let is_interactive = run.is_interactive();
    let avoidable = |pause: &Pause| match pause.kind {
        _ if is_interactive && analysis.driver.nodes[pause.node].between_actions => Millis::ZERO,
        PauseKind::Work => pause.span.length(),
        PauseKind::Startup => {
            let arrivals =
                run.workers().map(|(_, executor)| executor.life.start).filter(|&time| time <= pause.span.end);
            arrivals.max().map_or(Millis::ZERO, |arrival| pause.span.end - arrival - USUAL_STARTUP)
        }
        PauseKind::Idle | PauseKind::Trigger => Millis::ZERO,
    };
    let pauses: Vec<_> = analysis.chain.pauses.iter().map(|pause| (pause, avoidable(pause))).collect();
    let total: Millis = pauses.iter().map(|&(_, time)| time).sum();
    let share = total.share_of(analysis.wall());
    let is_enough =
        share >= context.threshold(&MIN_SHARE) && total.as_f64() >= context.threshold(&MIN_SECONDS) * 1000.0;
    let Some(&(longest, time)) = pauses.iter().max_by_key(|&&(_, time)| time).filter(|_| is_enough) else {
        return Vec::new();
    };

    let previous = run.jobs.rposition(|job| job.span.end <= longest.span.start);
    let place = longest.next_job.or(previous).map(|job| analysis.job_place(job)).unwrap_or_default();
    let is_in_spark = !analysis.driver.nodes[longest.node].between_actions;
    let when = match (previous.map(|job| analysis.job_place(job)), longest.next_job) {
        (Some(before), _) if is_in_spark && analysis.driver.nodes[longest.node].kind == NodeKind::Marker => {
            format!("finishing {}", before.label())
        }
        (_, Some(_)) if is_in_spark => format!("planning {}", place.label()),
        (Some(before), Some(_)) if before.label() != place.label() => {
            format!("between {} and {}", before.label(), place.label())
        }
        (_, Some(_)) => format!("before {}", place.label()),
        (_, None) => format!("after the last job, {}", place.label()),
    };
    let advice = match () {
        () if time.share_of(total) < 0.1 => format!(
            "combine the {} into fewer queries, or submit independent ones from threads.",
            count(run.jobs.len() as u64, "small job")
        ),
        () if when.starts_with("finishing") => {
            "write fewer files, or use a committer or table format that does not rename them.".to_owned()
        }
        () if is_in_spark => "shorten the plan with a checkpoint, or read fewer files and partitions.".to_owned(),
        () if longest.next_job.is_none() => {
            "call spark.stop() as soon as the last job ends, or move that work into Spark.".to_owned()
        }
        () => "move what the code does there into Spark, or out of this application.".to_owned(),
    };
    vec![Candidate {
        place,
        title: "Work on the driver alone".to_owned(),
        evidence: format!("No task ran for {total} ({}). The longest stretch, {time}, is {when}.", percent(share)),
        advice,
        saving: Saving::Replay(
            vec![Change::Driver(pauses.iter().map(|&(pause, time)| (pause.node, time)).collect())],
            total,
        ),
        ..Candidate::default()
    }]
}

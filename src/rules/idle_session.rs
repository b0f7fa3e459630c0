//! A notebook or shell holds its executors between commands.

use super::{Candidate, Context, Rule, Saving, Threshold};
use crate::analysis::{Intervals, PauseKind};
use crate::timeline::{Outcome, Platform};
use crate::units::{Millis, Span};
use crate::words::{list, percent};

pub(super) static RULE: Rule = Rule {
    id: "idle-session",
    summary: "A notebook or shell holds its executors between commands.",
    meaning: "A gap of ten seconds or more between two commands of an interactive application is a person, not the \
        driver. The executors cost the same meanwhile.",
    fix: "Release idle executors with dynamic allocation. On Databricks, use autoscaling and a short \
        auto-termination.",
    pricing: "The core time that was allocated during each pause, after the first seconds of it.",
    thresholds: &[GRACE_SECONDS],
    check,
};

const GRACE_SECONDS: Threshold = Threshold {
    name: "grace-seconds",
    default: 60.0,
    meaning: "How long an executor may idle before it could have been released: Spark's default idle timeout.",
};

/// Less than this is one look at a result.
const MIN_NEEDLESS: Millis = Millis::seconds(120);

fn check(context: &Context) -> Vec<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    let grace = Millis::seconds(1).scaled(context.threshold(&GRACE_SECONDS));
    let pauses = analysis.chain.pauses.iter().filter(|pause| pause.kind == PauseKind::Idle && !run.is_local());
    let needless = Intervals::union(pauses.map(|pause| Span::new(pause.span.start + grace, pause.span.end)));
    if needless.total() < MIN_NEEDLESS || run.outcome() == Outcome::Failed {
        return Vec::new();
    }
    let wasted = run.workers().map(|(_, executor)| needless.overlap(executor.life) * executor.cores.into()).sum();
    let mut conf = Vec::new();
    let advice = match run.application.platform {
        Platform::Databricks => {
            "shorten the cluster's auto-termination, and let it autoscale down to one worker.".to_owned()
        }
        _ if run.has_dynamic_allocation() => {
            "lower the minimum and the idle timeouts of dynamic allocation, and unpersist what is no longer needed."
                .to_owned()
        }
        _ => {
            let needs_tracking = run.application.is_at_least(3, 0)
                && !run.application.is_at_least(3, 4)
                && run.settings.flag("spark.shuffle.service.enabled") != Some(true);
            conf.push("spark.dynamicAllocation.enabled=true".to_owned());
            conf.extend(needs_tracking.then(|| "spark.dynamicAllocation.shuffleTracking.enabled=true".to_owned()));
            format!("set {}.", list(&conf, 2))
        }
    };
    let idle = analysis.chain.split.idle_ms;
    vec![Candidate {
        title: "Executors held between commands".to_owned(),
        evidence: format!("No command ran for {idle} ({}).", percent(idle.share_of(analysis.wall()))),
        advice,
        conf,
        saving: Saving::CoreTime(wasted),
        ..Candidate::default()
    }]
}

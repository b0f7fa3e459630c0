//! A notebook or shell holds its executors between commands.

use super::{Advice, Candidate, Context, Rule, Saving, Threshold};
use crate::analysis::{Intervals, PauseKind};
use crate::spark::settings::{
    DYNAMIC_ALLOCATION, MAX_EXECUTORS, SHUFFLE_SERVICE, SHUFFLE_TRACKING, SHUFFLE_TRACKING_TIMEOUT,
};
use crate::timeline::Outcome;
use crate::units::{Millis, Span};
use crate::words::percent;

pub(super) static RULE: Rule = Rule {
    id: "idle-session",
    summary: "A notebook or shell holds its executors between commands.",
    meaning: "A gap of ten seconds or more between two commands of an interactive application is a person, not the \
        driver. The executors cost the same meanwhile.",
    fix: "Release idle executors with dynamic allocation. On Databricks, use autoscaling and a short \
        auto-termination.",
    pricing: "The core time that was allocated during each pause, after the first seconds of it.",
    tried: Some("With its settings, a shell with a long pause cost 64% less, as predicted."),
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
    let idle = analysis.chain.split.idle_ms;
    vec![Candidate {
        title: "Executors held between commands".to_owned(),
        evidence: format!("No command ran for {idle} ({}).", percent(idle.share_of(analysis.wall()))),
        advice: vec![advice(context)],
        saving: Saving::CoreTime(wasted),
        ..Candidate::default()
    }]
}

/// Without a shuffle service, an executor that holds shuffle files is kept for this long.
const SHUFFLE_TIMEOUT: Millis = Millis::seconds(300);

fn advice(context: &Context) -> Advice {
    let (run, conf) = (context.analysis.run, context.conf());
    if run.application.platform.has_workers() {
        return Advice::other(
            "shorten the cluster's auto-termination or idle timeout, and let it autoscale down to one worker",
        );
    }
    let has_service = conf.get(&SHUFFLE_SERVICE);
    if !has_service && !conf.can_set(&SHUFFLE_TRACKING) {
        return Advice::other(
            "run Spark's external shuffle service, without which this version cannot release executors, and then turn on dynamic allocation",
        );
    }
    let timeout = conf
        .change(&SHUFFLE_TRACKING_TIMEOUT, SHUFFLE_TIMEOUT)
        .filter(|_| !has_service && !conf.is_set(&SHUFFLE_TRACKING_TIMEOUT));
    let cap = conf
        .change(&MAX_EXECUTORS, context.analysis.accounts.peak_executors.into())
        .filter(|_| !conf.is_set(&MAX_EXECUTORS));
    let changes = if run.has_dynamic_allocation() {
        vec![timeout]
    } else {
        vec![
            conf.change(&DYNAMIC_ALLOCATION, true),
            conf.change(&SHUFFLE_TRACKING, true).filter(|_| !has_service),
            timeout,
            cap,
        ]
    };
    Advice::set(changes, "idle executors are released; one that holds cached data still stays").unwrap_or_else(|| {
        Advice::other(
            "lower the minimum and the idle timeouts of dynamic allocation, and unpersist what is no longer needed",
        )
    })
}

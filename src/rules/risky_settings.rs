//! A setting turns an optimization off, or leaks a credential.

use itertools::Itertools;

use super::switches::{Cost, SWITCHES, Switch};
use super::{Advice, Candidate, Cause, Context, FindingKind, Rule, Spread, StageView, Threshold};
use crate::spark::settings::{ADAPTIVE, SERIALIZER};
use crate::units::{Bytes, Millis, Text};
use crate::words::{count, list};

pub(super) static RULE: Rule = Rule {
    id: "risky-settings",
    summary: "A setting turns an optimization off, or leaks a credential.",
    meaning: "Only settings that bear on this run count: vectorized readers, whole-stage code generation, filter \
        pushdown, column and partition pruning, the reuse of shuffles and of Python workers, adaptive \
        execution with large SQL shuffles, Java serialization with large RDD shuffles, and a cloud key among \
        the Spark settings. Sizes and counts are judged by the rules that measure their effect.",
    fix: "Remove or change the setting that the finding names. Give the job a role or a credential provider \
        instead of a key.",
    pricing: "The operators that an optimization serves lose the share of their time that it saved in trials. \
        Pruning, pushdown, adaptive execution and the serializer are not priced.",
    tried: Some("With code generation back on, a job took 7.9 s in place of 10.8 s; 8.4 s was predicted."),
    thresholds: &[MIN_SHUFFLE_GIB],
    check,
};

const MIN_SHUFFLE_GIB: Threshold = Threshold {
    name: "min-shuffle-gib",
    default: 10.0,
    meaning: "The shuffles that adaptive execution or the serializer bears on must be this large.",
};

fn check(context: &Context) -> Vec<Candidate> {
    let run = context.analysis.run;
    let is_set = |switch: &&Switch| {
        let sessions = run.queries.iter().map(|query| &*query.settings).dedup_by(|a, b| std::ptr::eq(*a, *b));
        sessions.chain([&run.settings]).any(|settings| settings.get(switch.setting.name).is_some())
    };
    let switches = SWITCHES.iter().filter(is_set).collect_vec();
    let unpriced = switches.iter().filter_map(|switch| of_unknown_cost(context, switch));
    unpriced
        .chain(
            [of_known_cost(context, &switches), static_plans(context), java_serialization(context), cloud_key(context)]
                .into_iter()
                .flatten(),
        )
        .collect()
}

/// One finding for all of them, since they are put right together.
fn of_known_cost(context: &Context, switches: &[&Switch]) -> Option<Candidate> {
    let (mut changes, mut settings, mut off) = (Vec::new(), Vec::new(), Vec::new());
    let mut stages = Vec::new();
    for switch in switches {
        let Cost::Known(cost) = switch.cost else { continue };
        let losses = context.stages().filter(|view| switch.is_off(*view)).map(|view| (view, cost(view)));
        let losses = losses.filter(|&(_, time)| time > Millis::ZERO).collect_vec();
        if let Some((view, _)) = losses.iter().max_by_key(|&&(_, time)| time) {
            settings.push(view.conf().change(switch.setting, true));
            off.push(switch);
        }
        changes.extend(losses.iter().map(|(view, time)| view.cut(*time)));
        stages.extend(losses.iter().map(|(view, _)| view.position));
    }
    let stages = stages
        .into_iter()
        .unique()
        .sorted_by_key(|&stage| std::cmp::Reverse(context.analysis.core_time(stage)))
        .collect_vec();
    Some(Candidate {
        cause: Cause::Shared,
        place: context.analysis.place(*stages.first()?),
        title: format!("Running without {}", list(off.iter().map(|switch| switch.name), 2)),
        evidence: format!("A setting turns that off, and slows {}.", count(stages.len() as u64, "stage")),
        advice: vec![Advice::set(settings, &list(off.iter().map(|switch| switch.effect), usize::MAX))?],
        stages,
        saving: context.replayed(changes, Spread(0.55, 1.4)),
        ..Candidate::default()
    })
}

fn unpriced(title: String, evidence: String, advice: Advice) -> Candidate {
    Candidate { cause: Cause::Named(title.clone()), title, evidence, advice: vec![advice], ..Candidate::default() }
}

fn of_unknown_cost(context: &Context, switch: &Switch) -> Option<Candidate> {
    let Cost::Unknown(bears_on) = switch.cost else { return None };
    let view = context
        .stages()
        .filter(|view| switch.is_off(*view) && bears_on(*view))
        .max_by_key(|view| view.stats.task_time)?;
    let place = context.analysis.place(view.position);
    let evidence = format!("It is switched off, and could speed up the work {}.", place.phrase());
    let advice = Advice::set([view.conf().change(switch.setting, true)], switch.effect)?;
    Some(Candidate { place, ..unpriced(format!("Running without {}", switch.name), evidence, advice) })
}

/// The bytes that these stages shuffle, if they are many; and the first of the stages.
fn shuffled<'a>(context: &Context<'a>, applies: impl Fn(&StageView) -> bool) -> Option<(Bytes, StageView<'a>)> {
    let stages =
        context.stages().filter(|view| view.stats.totals.shuffle_write > Bytes::ZERO).filter(applies).collect_vec();
    let bytes: Bytes = stages.iter().map(|view| view.stats.totals.shuffle_write).sum();
    (bytes.as_gib() >= context.threshold(&MIN_SHUFFLE_GIB)).then_some((bytes, *stages.first()?))
}

fn static_plans(context: &Context) -> Option<Candidate> {
    let is_static = |view: &StageView| {
        view.query().is_some_and(|query| !query.is_adaptive) && !view.is_streaming() && !view.conf().is_adaptive()
    };
    let (bytes, view) = shuffled(context, is_static)?;
    let advice = Advice::set([view.conf().change(&ADAPTIVE, true)], "Spark fits partitions and joins to the data")?;
    Some(unpriced(
        "Running without adaptive execution".to_owned(),
        format!("Queries shuffled {bytes} with plans fixed in advance."),
        advice,
    ))
}

/// SQL shuffles its own row format, and Python its pickles, whatever the serializer.
fn java_serialization(context: &Context) -> Option<Candidate> {
    let is_of_objects = |view: &StageView| {
        let is_sql = view.query().is_some() || view.stage.operations.iter().any(|name| name.contains("Exchange"));
        !is_sql && !view.analysis.runs_python(view.position) && !view.conf().is_set(&SERIALIZER)
    };
    let (bytes, view) = shuffled(context, is_of_objects)?;
    let kryo = view.conf().change(&SERIALIZER, "org.apache.spark.serializer.KryoSerializer".to_owned());
    let advice = Advice::set_if([kryo], "the job's classes work with Kryo")?;
    Some(unpriced("Java serialization".to_owned(), format!("RDD jobs shuffled {bytes} with it."), advice))
}

fn cloud_key(context: &Context) -> Option<Candidate> {
    let is_cloud_key = |name: &&Text| {
        ["fs.s3a.secret.key", "AWS_SECRET_ACCESS_KEY", "awsSecretAccessKey"].iter().any(|ending| name.ends_with(ending))
    };
    let name = context.analysis.run.settings.0.keys().find(is_cloud_key)?;
    let evidence = format!("{name} is set, so the key is on the command line or in a file that others may read.");
    let advice = Advice::other("give the job a role or a credential provider instead");
    Some(Candidate {
        kind: FindingKind::Risk,
        ..unpriced("A cloud key among the settings".to_owned(), evidence, advice)
    })
}

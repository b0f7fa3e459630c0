//! The executors wait while the driver works alone.

use super::{Advice, Candidate, Context, Rule, Spread, Threshold};
use crate::analysis::driver::NodeKind;
use crate::analysis::{Operation, Place};
use crate::analysis::{Pause, PauseKind};
use crate::simulation::Change;
use crate::spark::settings::ARROW_TO_PANDAS;
use crate::timeline::Query;
use crate::timeline::operators::Role;
use crate::units::Bytes;
use crate::units::Millis;
use crate::words::{count, percent};
use std::collections::BTreeSet;

pub(super) static RULE: Rule = Rule {
    id: "driver-bound",
    summary: "The executors wait while the driver works alone.",
    meaning: "No job runs for much of the time. The driver is running your own code, such as pandas on collected \
        rows, or is planning, listing files or committing output. A person's pauses in a notebook are not \
        counted: see `idle-session`.",
    fix: "Move the work into Spark, out of the job, or beside other jobs by submitting independent ones from \
        threads. Replace a loop of small queries with one query.",
    pricing: "The driver's work between jobs shrinks to the time of planning a query. The log cannot tell how much \
        of it is avoidable, so the range is wide.",
    tried: Some("With Arrow on, a job that calls `toPandas` took 8.8 s in place of 18.5 s."),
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

/// What is left of a pause at best.
const USUAL_PLANNING: Millis = Millis(700);
/// Rows of this size keep a Python loop busy for seconds.
const MANY_COLLECTED: Bytes = Bytes::mib(5);
const SMALL_FILE: Bytes = Bytes::mib(32);

fn check(context: &Context) -> Vec<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    // Missing jobs would look like driver time, and a stream's planning repeats with every batch.
    if run.is_streaming() || run.jobs.is_empty() || run.damage.missing_parts + run.damage.compacted_parts > 0 {
        return Vec::new();
    }
    let is_interactive = run.is_interactive();
    let planning = (super::slow_planning::RULE.check)(&Context { rule: &super::slow_planning::RULE, ..*context });
    let explained: BTreeSet<_> = planning.iter().flat_map(|candidate| &candidate.explained_pauses).collect();
    let avoidable = |pause: &Pause| match pause.kind {
        _ if is_interactive && analysis.driver.nodes[pause.node].between_actions => Millis::ZERO,
        _ if explained.contains(&pause.node) => Millis::ZERO,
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

    let (place, when, advice) = if time.share_of(total) < 0.1 {
        let jobs = count(run.jobs.len() as u64, "small job");
        let (place, when, _) = explain(context, longest);
        (
            place,
            when,
            vec![Advice::edit(format!(
                "combine the {jobs} into fewer queries, or submit independent ones from threads"
            ))],
        )
    } else {
        explain(context, longest)
    };
    // Whatever takes the place of that work, each query is still planned.
    let saved = |&(pause, time): &(&Pause, Millis)| (pause.node, time - USUAL_PLANNING.min(time.per(2)));
    vec![Candidate {
        place,
        title: "Work on the driver alone".to_owned(),
        evidence: format!("No task ran for {total} ({}). The longest stretch, {time}, is {when}.", percent(share)),
        advice,
        saving: context.replayed(vec![Change::Driver(pauses.iter().map(saved).collect())], Spread(0.4, 1.05)),
        ..Candidate::default()
    }]
}

/// Where a pause is, in words too, and what to do about it.
fn explain(context: &Context, pause: &Pause) -> (Place, String, Vec<Advice>) {
    let (analysis, run, node) = (context.analysis, context.analysis.run, &context.analysis.driver.nodes[pause.node]);
    let previous = run.jobs.rposition(|job| job.span.end <= pause.span.start);
    let (before, after) =
        (previous.map(|job| analysis.job_place(job)), pause.next_job.map(|job| analysis.job_place(job)));
    let last_query = previous.and_then(|job| run.jobs[job].query);
    let is_in_last_query = last_query.is_some_and(|query| run.queries[query].span.end >= pause.span.end);
    if let (Some(query), true) = (last_query, is_in_last_query && node.kind == NodeKind::Marker) {
        let (when, advice) = finishing(&run.queries[query], &analysis.query_places[query]);
        return (analysis.query_places[query].clone(), when, vec![advice]);
    }
    let collected: Bytes = previous
        .iter()
        .flat_map(|&job| &run.jobs[job].stages)
        .map(|&stage| analysis.stages[stage].totals.result_size)
        .sum();
    match (before, after) {
        (_, Some(after)) if !node.between_actions => {
            let when = format!("planning {}", after.label());
            (after, when, vec![Advice::edit("read fewer files and partitions, or shorten the plan with a checkpoint")])
        }
        (Some(before), _) if collected >= MANY_COLLECTED => {
            let when = format!("after {}, which brought {collected} to the driver", before.label());
            let in_spark = context.language.edit(
                "do that work in Spark, and collect only its result",
                context.language.for_each("row", "df.collect()", "..."),
                "df.groupBy(...).agg(...).collect()",
            );
            let is_to_pandas = previous.is_some_and(|job| run.jobs[job].name.starts_with("toPandas"));
            let arrow = context.conf().change(&ARROW_TO_PANDAS, true).filter(|_| is_to_pandas);
            (before, when, [in_spark].into_iter().chain(Advice::set_if([arrow], "pyarrow is installed")).collect())
        }
        (before, Some(after)) => {
            let when = match before.filter(|before| before.label() != after.label()) {
                Some(before) => format!("between {} and {}", before.label(), after.label()),
                None => format!("before {}", after.label()),
            };
            (after, when, vec![Advice::edit("move what the code does there into Spark, or out of this application")])
        }
        (before, None) => {
            let before = before.unwrap_or_default();
            let when = format!("after the last job, {}", before.label());
            (
                before,
                when,
                vec![Advice::edit("call spark.stop() as soon as the last job ends, or move that work into Spark")],
            )
        }
    }
}

/// A query that goes on after its last job is committing its output.
fn finishing(query: &Query, place: &Place) -> (String, Advice) {
    let Some(write) = query.plan.iter().find(|operator| operator.role == Role::Write) else {
        return (
            format!("finishing query {} ({})", query.id, place.short_label()),
            Advice::edit("return fewer rows to the driver"),
        );
    };
    let files = write.metric("number of written files").zip(write.metric("written output").map(Bytes));
    let of_files = files
        .map_or(String::new(), |(files, bytes)| format!(", {} of {} each", count(files, "file"), bytes.per(files)));
    let committer = "use a committer that does not rename files, such as the S3A magic committer, or a table format such as Delta or Iceberg";
    let advice = match files {
        Some((files, bytes)) if files >= 100 && bytes.per(files) < SMALL_FILE => {
            Advice::edit(format!("write fewer files, or {committer}"))
        }
        _ => Advice::other(committer),
    };
    (format!("committing the {} in query {}{of_files}", Operation::of(write), query.id), advice)
}

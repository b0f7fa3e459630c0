//! Says what is wrong with a log, and what that does to the figures.

use crate::eventlog::event::MAX_PLAN_DEPTH;
use crate::timeline::Run;
use crate::words::{count, list, number};

pub(crate) fn warnings(run: &Run) -> Vec<String> {
    let (application, damage) = (&run.application, &run.damage);
    let mut warnings = Vec::new();
    if let (Some(attempt), [_, ..]) = (&application.attempt, &application.attempts_found[..]) {
        warnings.push(format!(
            "This is attempt {attempt} of attempts {}; --attempt picks another.",
            list(&application.attempts_found, 10)
        ));
    }
    if let Some(scope) = &application.narrowed_to {
        warnings.push(format!("Narrowed to {scope}. Cores that other work kept busy count as idle."));
    }
    if !application.complete {
        let cause = if damage.cut_files > 0 { "it is cut off" } else { "the application still runs or was killed" };
        warnings.push(format!("The log is incomplete ({cause}). Figures cover only the time up to its last event."));
    }
    if damage.is_summary {
        warnings.push(
            "This is a Sparklens summary. It gives the times, the use of cores and estimates for other sizes. It has no \
             plans, settings, memory or errors, so only two rules are on. Figures for single tasks and executors are \
             made up from each stage's sums, except for run times."
                .to_owned(),
        );
    }
    if damage.missing_start {
        warnings.push("The application's start is missing. Time counts from the first event that is there.".to_owned());
    }
    if let Some(jump) = damage.clock_jump_ms {
        let days = count((jump.hours() / 24.0) as u64, "day");
        warnings
            .push(format!("The log's clock jumps by {days} between two events, so its time and cost cannot be true."));
    }
    let cut_parts = damage.cut_files.saturating_sub(u64::from(!application.complete));
    let too_low = "so totals are too low";
    let counted = [
        (damage.unreadable_lines, "unreadable line", "skipped", "so totals may be slightly low"),
        (damage.corrupt_blocks, "corrupt compressed block", "skipped", too_low),
        (cut_parts, "file", "cut off", "so events may be missing"),
        (damage.missing_parts, "part", "of the log missing", too_low),
        (
            damage.compacted_parts,
            "part",
            "compacted by the History Server",
            "so finished jobs are gone and count as driver time",
        ),
        (damage.missing_task_ends, "task end", "missing from finished stages", too_low),
        (damage.missing_stage_ends, "stage", "without an end", "so each is taken to end with its last task"),
        (damage.missing_job_ends, "job", "without an end", "so each is taken to end with its last stage"),
        (damage.stages_without_job, "stage", "without a job", "so the job count is too low"),
        (damage.unannounced_executors, "executor", "never announced", "so cores are inferred from the tasks"),
        (
            damage.implausible_values - damage.capped_values,
            "impossible time or metric value",
            "set to zero or clipped",
            "so figures may be off",
        ),
        (damage.capped_values, "task", "reported a time far longer than it ran", "so that time was cut back"),
        (damage.foreign_events, "event", "found from a second application in the same file", "and left out"),
        (damage.partial_queries, "SQL execution", "without a start or an end", "which leaves the totals as they are"),
        (damage.unreadable_plans, "SQL plan", "unreadable", "so findings about plans may be missing"),
        (damage.stray_events, "event", "found for a job or executor that never started", "and ignored"),
        (damage.repeated_events, "event", "repeated", "and counted once"),
    ];
    let counted = counted.into_iter().filter(|&(found, ..)| found > 0);
    warnings.extend(counted.map(|(found, noun, state, effect)| format!("{} {state}, {effect}.", count(found, noun))));
    if !damage.plans_too_deep.is_empty() {
        let (queries, limit) = (list(&damage.plans_too_deep, 5), number(MAX_PLAN_DEPTH as u64));
        warnings
            .push(format!("The plan of query {queries} is deeper than the limit of {limit} nodes and was not read."));
    }
    let dropped =
        damage.missing_task_ends + damage.missing_stage_ends + damage.missing_job_ends + damage.stages_without_job;
    if dropped > 0
        && damage.unreadable_lines + damage.corrupt_blocks + damage.missing_parts + damage.compacted_parts == 0
    {
        warnings.push(
            "Estimates are unreliable: Spark drops events when its queue is full. \
             Raise spark.scheduler.listenerbus.eventqueue.capacity."
                .to_owned(),
        );
    } else if dropped
        + damage.missing_parts
        + damage.compacted_parts
        + damage.corrupt_blocks
        + damage.unannounced_executors
        > 0
    {
        warnings.push("Estimates are unreliable with these events missing.".to_owned());
    }
    warnings
}

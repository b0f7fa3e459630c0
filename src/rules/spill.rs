//! Tasks run out of execution memory and write data to disk.

use super::needless_shuffle::repartition_call;
use super::{Advice, Candidate, Cause, Context, Rule, Spread, StageView, Threshold, example};
use crate::simulation::TaskChange;
use crate::units::{Bytes, Millis};
use crate::words::{count, number};

pub(super) static RULE: Rule = Rule {
    id: "spill",
    summary: "Tasks run out of execution memory and write data to disk.",
    meaning: "A sort, join or aggregation did not fit the memory of one task, so it was written out and read back. \
        Where only a few tasks spill, the cause is skew, and `data-skew` reports it.",
    fix: "Give each task less data with more partitions, which costs nothing. Failing that, give each more \
        memory.",
    pricing: "Spark does not time spills. Each task is shortened by what its spill takes at the speed below, and \
        by at most half.",
    tried: Some("On a fast local disk, a cure for spill gained nothing. It is untried on slower disks."),
    thresholds: &[MIB_PER_SECOND],
    check,
};

const MIB_PER_SECOND: Threshold = Threshold {
    name: "mib-per-second",
    default: 200.0,
    meaning: "How fast a task writes spilled data and reads it back.",
};

/// Spill files are compressed; serializing the data in memory is about this many times as fast.
const SERIALIZATION_SPEED: u64 = 4;

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        let totals = &view.stats.totals;
        if totals.disk_spill == Bytes::ZERO {
            return None;
        }
        let spilling = view.stage.successes().filter(|task| task.metrics.disk_spill > Bytes::ZERO).count() as u64;
        if spilling * 5 <= view.stats.succeeded {
            return None;
        }
        let moved = totals.disk_spill.max(totals.memory_spill.per(SERIALIZATION_SPEED));
        let time = Millis::seconds(1).scaled(moved.share_of(Bytes::mib(1)) / context.threshold(&MIB_PER_SECOND));
        // What a task held and what it spilled must fit half of its share of the pool, to leave room for growth.
        let (memory, accounts) = (view.analysis.memory, &view.analysis.accounts);
        let room = memory.execution_pool(memory.heap).per(view.slots() / u64::from(accounts.peak_executors.max(1)));
        let needed = (totals.memory_spill + totals.peak_memory).share_of(room.per(2).max(Bytes::mib(16))).ceil() as u64;
        let partitions = needed.max(u64::from(view.stage.planned_tasks) * 2).next_multiple_of(view.slots());
        let advice = view.more_tasks(partitions).unwrap_or_else(|| split_in_code(context, view, partitions));
        Some(Candidate {
            cause: Cause::Shared,
            evidence: format!(
                "{} of {} spilled {} to disk.",
                number(spilling),
                count(view.stats.succeeded, "task"),
                totals.disk_spill
            ),
            advice: vec![advice, context.raise_heap(memory.heap * 2, "tasks spill less")],
            ..view.priced("Spill", TaskChange::Cut(time.min(view.stats.task_time.per(2))), Spread(0.1, 2.0))
        })
    })
}

fn split_in_code(context: &Context, view: StageView, partitions: u64) -> Advice {
    let tasks = view.stage.planned_tasks;
    let Some(exchange) = view.numbered_repartition() else {
        return Advice::edit(format!("split its input into {} partitions instead of {tasks}", number(partitions)));
    };
    let df = example::variable(view.query().and_then(|query| query.source_of(exchange, 0)));
    let (now, more) = (repartition_call(exchange, tasks), repartition_call(exchange, partitions as u32));
    context.language.edit(format!("ask for more partitions in {now}"), format!("{df}.{now}"), format!("{df}.{more}"))
}

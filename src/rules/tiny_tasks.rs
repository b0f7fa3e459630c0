//! A stage has so many short tasks that launching them is much of its time.

use super::needless_shuffle::repartition_call;
use super::task_count::TASK_SIZE;
use super::{Advice, Candidate, Cause, Context, Rule, Spread, StageView, Threshold, example};
use crate::analysis::ShuffleOrigin;
use crate::simulation::TaskChange;
use crate::units::Millis;
use crate::words::{count, number};

pub(super) static RULE: Rule = Rule {
    id: "tiny-tasks",
    summary: "A stage has so many short tasks that launching them is much of its time.",
    meaning: "Every task costs the driver and the executor some milliseconds, however little it does.",
    fix: "For SQL shuffles, let adaptive execution merge the partitions: unlike a fixed count, that still fits \
        when the data grows. For a scan, restore the split size. Otherwise ask for fewer partitions in the \
        code.",
    pricing: "The same work runs in as many tasks as the setting gives, or in a few for each slot. The fixed cost \
        of the others is saved.",
    tried: Some(
        "With adaptive execution on, a job of 4,000 partitions took 10.3 s in place of 56.4 s; 10.9 s was predicted.",
    ),
    thresholds: &[MAX_MEDIAN_MS, MIN_TASKS_PER_SLOT],
    check,
};

const MAX_MEDIAN_MS: Threshold =
    Threshold { name: "max-median-ms", default: 200.0, meaning: "The median task must be at most this long." };
const MIN_TASKS_PER_SLOT: Threshold =
    Threshold { name: "min-tasks-per-slot", default: 8.0, meaning: "With fewer, merging tasks gains little." };
const MIN_TASKS: f64 = 100.0;

impl Context<'_> {
    pub(super) fn has_tiny_tasks(&self, view: StageView) -> bool {
        let threshold = |threshold| self.settings.threshold(&RULE, threshold);
        let many = (view.slots() as f64 * threshold(&MIN_TASKS_PER_SLOT)).max(MIN_TASKS);
        view.stats.duration.is_some_and(|time| time.median.as_f64() <= threshold(&MAX_MEDIAN_MS))
            && view.stats.succeeded as f64 >= many
            && !view.analysis.run.jobs[view.stage.job].is_file_listing()
    }
}

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        let (tasks, slots, time) = (view.stats.succeeded, view.slots(), view.stats.duration?);
        if !context.has_tiny_tasks(view) {
            return None;
        }
        let partitions =
            (view.stats.totals.read().0.div_ceil(TASK_SIZE.0).div_ceil(slots).max(2) * slots).min(tasks / 2);
        let by_setting = view.fewer_tasks();
        Some(Candidate {
            cause: if by_setting.is_some() { Cause::Shared } else { Cause::Place },
            evidence: format!(
                "It ran {} with a median of {} on {}.",
                count(tasks, "task"),
                time.median.max(Millis(1)),
                count(slots, "slot")
            ),
            advice: vec![by_setting.unwrap_or_else(|| in_code(context, view, partitions))],
            ..view.priced("Launching tiny tasks", TaskChange::Partitions(partitions as usize), Spread(0.75, 1.2))
        })
    })
}

fn in_code(context: &Context, view: StageView, partitions: u64) -> Advice {
    let (language, tasks) = (context.language, view.stage.planned_tasks);
    let is_by_number = |exchange: &&crate::timeline::Operator| {
        exchange.shuffle().is_some_and(|shuffle| shuffle.origin == ShuffleOrigin::RepartitionByNumber)
    };
    if let (Some(exchange), Some(query)) = (view.shuffles_read().find(is_by_number), view.query()) {
        let (df, call) = (example::variable(query.source_of(exchange, 0)), repartition_call(exchange, tasks));
        let fewer = repartition_call(exchange, partitions as u32);
        return language.edit(
            format!("your code calls {call}: ask for fewer partitions"),
            format!("{df}.{call}"),
            format!("{df}.{fewer}"),
        );
    }
    if view.stage.has_rdd("ParallelCollectionRDD") {
        let call = |slices: u64| {
            if view.has_operator("Range") {
                format!("spark.range(start, end, 1, {slices})")
            } else {
                format!("sc.parallelize(rows, {slices})")
            }
        };
        return language.edit("ask for fewer slices", call(tasks.into()), call(partitions));
    }
    Advice::edit(format!("use about {} partitions where the data is created or repartitioned", number(partitions)))
}

//! A stage waits on a few tasks that handle far more data than their peers.

use super::joins::ShuffledJoin;
use super::needless_shuffle::repartition_call;
use super::{Advice, Candidate, Context, OperatorView, Rule, Spread, StageView, Threshold, example};
use crate::analysis::{PartKind, ShuffleOrigin, join_keys};
use crate::simulation::TaskChange;
use crate::timeline::Task;
use crate::timeline::operators::Role;
use crate::units::Millis;
use crate::words::{count, list, times};

pub(super) static RULE: Rule = Rule {
    id: "data-skew",
    summary: "A stage waits on a few tasks that handle far more data than their peers.",
    meaning: "One key, file or partition holds much more than the others. More executors and more partitions do \
        not help, since one key always goes to one task. A task stands out at three times the median, and \
        its data must explain its time; otherwise see `straggler`.",
    fix: "For a SQL join, let adaptive execution split the partition. It can do so only for an inner join or \
        the kept side of an outer one, and only if both inputs come straight from its own shuffles. \
        Otherwise broadcast the small side, repartition after the join, or salt the hot key. For a scan, \
        rewrite the largest files.",
    pricing: "With settings: the hot partition becomes as many tasks as Spark would make of it. With a change in \
        code: its extra work is spread over all slots.",
    tried: Some("With its settings, a skewed join took 12.6 s in place of 33.4 s; 12.1 s was predicted."),
    thresholds: &[MIN_DATA_RATIO],
    check,
};

const MIN_DATA_RATIO: Threshold = Threshold {
    name: "min-data-ratio",
    default: 2.0,
    meaning: "The slowest task must handle this many times the median task's data. Less is ordinary variation.",
};

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        let outliers = view.outliers();
        let is_skewed = |ratio: f64, for_data| {
            for_data > Millis::ZERO && (ratio >= context.threshold(&MIN_DATA_RATIO) || view.stats.is_merged)
        };
        let (task, outlier) =
            outliers.first().filter(|(_, outlier)| is_skewed(outlier.data_ratio, outlier.for_data))?;
        let mut changes = vec![view.change(TaskChange::Balance)];
        // Spark merges the small partitions around a hot one, so even ones would be more.
        if view.stage.is_coalesced() && view.stats.succeeded < view.slots() {
            changes.push(view.change(TaskChange::Partitions(view.slots() as usize)));
        }
        Some(Candidate {
            evidence: format!(
                "The slowest task took {}, the median {}; it handled {} ({}, {}).",
                task.duration(),
                view.stats.usual_duration()?,
                if outlier.data_ratio < 1000.0 {
                    times(outlier.data_ratio) + " the data"
                } else {
                    "far more data".to_owned()
                },
                task.metrics.read().max(task.metrics.written()),
                count(task.metrics.records_read(), "row")
            ),
            advice: advice(context, view, task),
            notable_off_path: true,
            saving: context.replayed(changes, Spread(0.78, 1.1)),
            ..view.candidate("Skew")
        })
    })
}

fn advice(context: &Context, view: StageView, task: &Task) -> Vec<Advice> {
    if task.metrics.input > task.metrics.shuffle_read || task.metrics.shuffle_read_records == 0 {
        return vec![Advice::edit(
            "rewrite the largest input files in even, splittable pieces, or repartition right after reading",
        )];
    }
    let Some(query) = view.query() else { return vec![salt("key")] };
    // The join that reads the shuffles is the last in the plan.
    if let Some(operator) = view.operators().filter(|operator| ShuffledJoin::is_one(&operator.name)).last() {
        return for_join(context, ShuffledJoin(OperatorView { query, operator, stage: view }), task);
    }
    let Some(exchange) = view.shuffles_read().next() else { return vec![salt("key")] };
    let (keys, df) = (exchange.shuffle_keys(), example::variable(query.source_of(exchange, 0)));
    if exchange.shuffle().is_some_and(|shuffle| shuffle.origin != ShuffleOrigin::Planner) {
        let call = repartition_call(exchange, view.stage.planned_tasks);
        let even = format!("{df}.repartition({})", u64::from(view.stage.planned_tasks).max(view.slots()));
        return vec![context.language.edit(
            format!("your code calls {call}: repartition by an even column, or by none"),
            format!("{df}.{call}"),
            even,
        )];
    }
    let key = if keys.is_empty() { "key".to_owned() } else { format!("value of {}", list(&keys, 3)) };
    if view.operators().any(|operator| operator.role == Role::Window) {
        return vec![Advice::edit(format!(
            "handle the hot {key} apart (it is often null), or add a column to the window's partitionBy"
        ))];
    }
    vec![salt(&key)]
}

fn salt(key: &str) -> Advice {
    Advice::edit(format!(
        "salt the hot {key}, or handle it apart (it is often null); more partitions will not split it"
    ))
}

fn for_join(context: &Context, join: ShuffledJoin, task: &Task) -> Vec<Advice> {
    let (view, stage) = (join.0, join.0.stage);
    let key = join_keys(view.operator).map_or("key".to_owned(), |keys| format!("value of {keys}"));
    let small = join.small_side().filter(|&side| join.size(side) <= Some(context.broadcast_limit()));
    let settings = [
        join.split_settings(task).filter(|_| !stage.is_streaming()),
        small.and_then(|side| join.broadcast_setting(side)),
    ];
    let after_join = stage
        .time()
        .sum(|part| part.kind != PartKind::Aggregate && view.above().any(|above| view.is_part_of(part, above)));
    let in_code = match small {
        Some(side) => join.broadcast_hint(side, context.language),
        None if after_join * 2 > stage.stats.task_time => {
            let ([left, right], on) = join.in_code();
            let joined = format!("{left}.join({right}, {on})");
            let action = "no setting splits this join, so repartition its result before the costly step";
            context.language.edit(action, &joined, format!("{joined}.repartition({})", stage.slots() * 2))
        }
        None => salt(&key),
    };
    settings.into_iter().flatten().chain([in_code]).collect()
}

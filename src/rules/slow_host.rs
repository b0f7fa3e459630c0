//! One host runs its tasks much more slowly than the others.

use std::collections::BTreeMap;

use itertools::Itertools;
use typed_index_collections::ti_vec;

use super::{Advice, Candidate, Cause, Context, Rule, Saving, Spread, StageView, Threshold};
use crate::simulation::{Change, TaskChange};
use crate::spark::settings::SPECULATION;
use crate::timeline::{Executor, ExecutorIndex, PerExecutor, StageIndex};
use crate::units::Millis;
use crate::words::{count, times};

pub(super) static RULE: Rule = Rule {
    id: "slow-host",
    summary: "One host runs its tasks much more slowly than the others.",
    meaning: "Nearly all of its tasks are slow against their own stage and their own data. That points to the \
        machine: a failing disk, a noisy neighbour or an older instance type. Where all executors share one \
        host, executors are compared instead.",
    fix: "Replace the node. Until then, speculation runs copies of its tasks elsewhere.",
    pricing: "Its tasks run at the speed of the others.",
    tried: None,
    thresholds: &[MIN_SLOWDOWN, MIN_TASKS],
    check,
};

const MIN_SLOWDOWN: Threshold =
    Threshold { name: "min-slowdown", default: 1.75, meaning: "Its tasks must take this many times as long as usual." };
const MIN_TASKS: Threshold = Threshold { name: "min-tasks", default: 5.0, meaning: "Fewer slow tasks can be chance." };

/// Shorter tasks vary too much to judge a machine by.
const MIN_USUAL_TIME: Millis = Millis(200);

/// A host or a lone executor: its name, and its executors with their positions.
type Machine<'a> = (String, Vec<(ExecutorIndex, &'a Executor)>);

#[derive(Default)]
struct Record {
    tasks: u64,
    slow_tasks: u64,
    took: Millis,
    usual: Millis,
    lost_by_stage: BTreeMap<StageIndex, Millis>,
}

fn check(context: &Context) -> Vec<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    let by_host = !run.workers().map(|(_, executor)| &executor.host).all_equal();
    let machine_of = |executor: &Executor| {
        if by_host { format!("host {}", executor.host) } else { format!("executor {}", executor.id) }
    };
    let machines = run
        .workers()
        .into_group_map_by(|(_, executor)| machine_of(executor))
        .into_iter()
        .sorted_by(|a, b| a.0.cmp(&b.0))
        .collect_vec();
    if machines.len() < 2 {
        return Vec::new();
    }
    let mut positions: PerExecutor<_> = ti_vec![0; run.executors.len()];
    machines.iter().zip(0..).for_each(|((_, executors), machine)| {
        executors.iter().for_each(|&(executor, _)| positions[executor] = machine)
    });
    let mut records: Vec<_> = machines.iter().map(|_| Record::default()).collect();
    run.stages.keys().for_each(|stage| record(context.stage(stage), &positions, &mut records));

    let slow = machines.into_iter().zip(records).filter(|(_, record)| {
        record.slow_tasks as f64 >= context.threshold(&MIN_TASKS)
            && record.slow_tasks * 4 >= record.tasks * 3
            && record.took.share_of(record.usual) >= context.threshold(&MIN_SLOWDOWN)
    });
    let candidate = |((machine, executors), record): (Machine, Record)| {
        let slowdown = record.took.share_of(record.usual);
        let stages = record
            .lost_by_stage
            .keys()
            .copied()
            .sorted_by_key(|stage| std::cmp::Reverse(record.lost_by_stage[stage]))
            .collect_vec();
        let speculation = context.conf().change(&SPECULATION, true).filter(|_| by_host);
        let change = TaskChange::SpeedUp(executors.iter().map(|&(executor, _)| executor).collect(), slowdown);
        Candidate {
            place: analysis.place(stages[0]),
            cause: Cause::Shared,
            title: format!("Slow {machine}"),
            evidence: format!(
                "Its {} took {} as long as their peers with the same data.",
                count(record.tasks, "task"),
                times(slowdown)
            ),
            advice: [Advice::other("replace that node")]
                .into_iter()
                .chain(Advice::set_if([speculation], "tasks are safe to repeat"))
                .collect(),
            saving: Saving::Replay {
                changes: vec![Change::Tasks(stages.clone(), change)],
                bound: record.took - record.usual,
                spread: Spread::MODELLED,
            },
            stages,
            explains_stages: true,
            ..Candidate::default()
        }
    };
    slow.map(candidate).collect()
}

fn record(view: StageView, machines: &PerExecutor<usize>, records: &mut [Record]) {
    let (Some(time), Some(read)) = (view.stats.duration, view.stats.read) else { return };
    // With two machines, the slow one may have run half of the tasks.
    let usual = if records.len() == 2 { (time.p25 + time.median).per(2) } else { time.median };
    if view.stats.succeeded < 4 || usual < MIN_USUAL_TIME {
        return;
    }
    for task in view.stage.successes() {
        let usual = usual.scaled(task.metrics.read().as_f64().max(1e5) / read.median.as_f64().max(1e5)).max(usual);
        if !view.is_warming_up(task, task.duration() - usual) {
            let record = &mut records[machines[task.executor]];
            (record.tasks, record.took, record.usual) =
                (record.tasks + 1, record.took + task.duration(), record.usual + usual);
            if task.duration() > usual.scaled(1.3) {
                record.slow_tasks += 1;
                *record.lost_by_stage.entry(view.position).or_default() += task.duration() - usual;
            }
        }
    }
}

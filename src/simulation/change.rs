//! What-if changes to a workload. `--fix` and the findings price their advice with these.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::driver::DriverModel;
use super::workload::{StageWork, TaskWork, Workload};
use crate::analysis::driver::{Node, NodeIndex, PerNode};
use crate::analysis::{Analysis, PauseKind, StageStats};
use crate::stats::lower_median;
use crate::timeline::{ExecutorIndex, Stage, StageIndex, Task};
use crate::units::Millis;

/// What running any task costs beyond its logged overhead: opening readers, writers and shuffle files.
const FIXED_RUN_TIME_MS: u32 = 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Changes the tasks of these stages.
    Tasks(Vec<StageIndex>, TaskChange),
    /// Shortens the delays before these nodes of the driver's graph.
    Driver(Vec<(NodeIndex, Millis)>),
    /// Streaming batches run back to back, so that the wall time shows how long they take.
    NoTriggers,
    /// Executors are there when the application starts.
    NoColdStart,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TaskChange {
    /// Outliers become usual tasks. The work that their extra data explains is spread over the stage.
    Balance,
    /// GC takes no more than this share of any task.
    LimitGc(f64),
    /// Attempts that failed or were killed never run.
    NoFailures,
    /// No slot stands empty between two tasks, as it does in a wait for locality.
    NoLaunchWaits,
    /// Each task is shorter by this share of its time.
    Shorten(f64),
    /// Tasks on these executors run this many times as fast.
    SpeedUp(Vec<ExecutorIndex>, f64),
    /// The same work in this many tasks.
    Partitions(usize),
}

impl Change {
    /// The driver does no work between its jobs. Start-up, triggers and a person's pauses stay.
    pub fn no_driver_work(analysis: &Analysis) -> Self {
        let pauses = analysis.chain.pauses.iter().filter(|pause| pause.kind != PauseKind::Work);
        let kept: BTreeSet<_> = pauses.map(|pause| pause.node).collect();
        let work = analysis
            .driver
            .nodes
            .iter_enumerated()
            .filter(|(at, node)| !kept.contains(at) && node.after != [NodeIndex::START]);
        Self::Driver(work.map(|(at, node)| (at, node.delay)).collect())
    }
}

impl Workload {
    pub(super) fn changed(&self, changes: &[Change], analysis: &Analysis) -> Self {
        let mut workload = self.clone();
        // Repartitioned tasks no longer match recorded ones, which the other changes look at.
        let mut changes: Vec<_> = changes.iter().collect();
        changes.sort_by_key(|change| matches!(change, Change::Tasks(_, TaskChange::Partitions(_))));
        for change in changes {
            match change {
                Change::Tasks(stages, change) => {
                    for &at in stages {
                        workload.stages[at].apply(change, &analysis.run.stages[at], &analysis.stages[at]);
                    }
                }
                Change::Driver(savings) => workload.change_driver(analysis, |nodes| {
                    for &(node, time) in savings {
                        nodes[node].delay = nodes[node].delay - time;
                    }
                }),
                Change::NoTriggers => {
                    workload.change_driver(analysis, |nodes| {
                        for node in nodes {
                            node.is_timed = false;
                        }
                    });
                }
                Change::NoColdStart => {}
            }
        }
        workload
    }

    fn change_driver(&mut self, analysis: &Analysis, change: impl FnOnce(&mut PerNode<Node>)) {
        let mut graph = self.driver.graph.clone();
        change(&mut graph.nodes);
        self.driver = DriverModel::new(graph, analysis.run);
    }

    /// The workload on `growth` times the cores, where that changes any stage's task count.
    pub(super) fn rescaled(&self, growth: f64, analysis: &Analysis) -> Option<Self> {
        let mut rescaled = None;
        for (at, stage) in self.stages.iter_enumerated() {
            let tasks = stage.elasticity.map_or(stage.first_attempts, |rule| rule.tasks(stage.first_attempts, growth));
            if tasks != stage.first_attempts {
                rescaled.get_or_insert_with(|| self.clone()).stages[at].repartition(
                    tasks,
                    &analysis.run.stages[at],
                    &analysis.stages[at],
                );
            }
        }
        rescaled
    }
}

impl TaskWork {
    fn shortened(self, by: Millis) -> Self {
        Self { hold: self.hold.saturating_sub(by.compact()), done: self.done.saturating_sub(by.compact()), ..self }
    }
}

impl StageWork {
    fn apply(&mut self, change: &TaskChange, stage: &Stage, stats: &StageStats) {
        match change {
            TaskChange::Balance => self.balance(stage, stats),
            TaskChange::LimitGc(share) => self.shorten(stage, |task| task.metrics.gc - task.duration().scaled(*share)),
            TaskChange::Shorten(share) => self.shorten(stage, |task| task.duration().scaled(*share)),
            TaskChange::SpeedUp(executors, factor) => self.shorten(stage, |task| {
                task.duration().scaled(if executors.contains(&task.executor) { 1.0 - 1.0 / factor } else { 0.0 })
            }),
            TaskChange::NoLaunchWaits => self.map(stage, |work, task| {
                let not_before = if task.attempt > 0 { work.not_before } else { 0 };
                TaskWork { not_before, ..work.shortened(Millis(work.done.into()) - task.duration()) }
            }),
            TaskChange::NoFailures => {
                let is_lost = |task: &Task| task.end.is_some() && !task.succeeded();
                self.shorten(stage, |task| if is_lost(task) { Millis(u64::MAX) } else { Millis::ZERO });
            }
            TaskChange::Partitions(count) => {
                self.repartition(*count, stage, stats);
                self.elasticity = None;
            }
        }
    }

    fn map(&mut self, stage: &Stage, mut change: impl FnMut(TaskWork, &Task) -> TaskWork) {
        let mut tasks: Vec<_> =
            self.tasks.iter().map(|&work| change(work, &stage.tasks[work.source as usize])).collect();
        // A retry comes no later than the end of the attempt before it.
        for at in 0..tasks.len() {
            if let TaskWork { next_attempt: next_attempt @ 1.., done, .. } = tasks[at] {
                tasks[next_attempt as usize].not_before = tasks[next_attempt as usize].not_before.min(done);
            }
        }
        self.tasks = tasks.into();
    }

    fn shorten(&mut self, stage: &Stage, by: impl Fn(&Task) -> Millis) {
        self.map(stage, |work, task| work.shortened(by(task)));
    }

    fn balance(&mut self, stage: &Stage, stats: &StageStats) {
        // The loser of a speculative race was as slow as the task that called for it.
        let excess = |task: &Task| match stats.usual_duration().filter(|_| task.killed()) {
            Some(usual) => task.duration() - if task.speculative { Millis::ZERO } else { usual },
            None => stats.outlier(task).map_or(Millis::ZERO, |outlier| outlier.excess),
        };
        let outliers = stage.tasks.iter().filter_map(|task| stats.outlier(task));
        let share = outliers.map(|outlier| outlier.for_data).sum::<Millis>().per(stats.succeeded).compact();
        self.map(stage, |work, task| {
            let TaskWork { hold, done, .. } = work.shortened(excess(task));
            let share = if task.succeeded() { share } else { 0 };
            TaskWork { hold: hold.saturating_add(share), done: done.saturating_add(share), ..work }
        });
    }

    /// Each new task takes an equal stretch of the old ones, so uneven work stays uneven.
    fn repartition(&mut self, count: usize, stage: &Stage, stats: &StageStats) {
        let (old, Some(duration)) = (&self.tasks[..self.first_attempts], stats.duration) else { return };
        let overhead = (stats.task_time - stats.run_time).per(self.tasks.len() as u64).compact();
        let fixed = f64::from(overhead.saturating_add(FIXED_RUN_TIME_MS).min(duration.p25.compact()));
        let with_retries = |work: &TaskWork| {
            let attempts = std::iter::successors(Some(work), |work| {
                self.tasks.get(work.next_attempt as usize).filter(|_| work.next_attempt > 0)
            });
            attempts.map(|work| f64::from(work.hold)).sum::<f64>()
        };
        // A file can be split anywhere, but all rows of a hot key go to one task, however many there are.
        let has_hot_keys = stats.totals.shuffle_read > stats.totals.input && stats.has_outliers();
        let usual = has_hot_keys.then(|| lower_median(old.iter().map(|work| work.hold).collect())).flatten();
        let hot = |work: &TaskWork| {
            let excess = work.hold.saturating_sub(usual?);
            Some(stats.outlier(&stage.tasks[work.source as usize])?.for_data.compact().min(excess))
        };
        let (mut work_before, mut hot_keys) = (vec![0.0], FxHashMap::<usize, f64>::default());
        for (at, work) in old.iter().enumerate() {
            let hot = hot(work).map(f64::from);
            if let Some(time) = hot {
                *hot_keys.entry(at * count / old.len()).or_default() += time;
            }
            work_before.push(work_before[at] + (with_retries(work) - fixed - hot.unwrap_or(0.0)).max(0.0));
        }
        let work_until = |task: usize| {
            let position = task as f64 * old.len() as f64 / count as f64;
            let whole = (position as usize).min(old.len() - 1);
            work_before[whole] + (position - whole as f64) * (work_before[whole + 1] - work_before[whole])
        };
        let task = |at: usize| {
            let time = (fixed + work_until(at + 1) - work_until(at) + hot_keys.get(&at).unwrap_or(&0.0)).round() as u32;
            TaskWork { hold: time, done: time, not_before: old[0].not_before, ..TaskWork::default() }
        };
        (self.tasks, self.first_attempts) = ((0..count).map(task).collect::<Arc<[_]>>(), count);
    }
}

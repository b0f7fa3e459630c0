//! What-if changes to a workload. `--fix` and the findings price their advice with these.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::driver::DriverModel;
use super::workload::{StageWork, TaskWork, Workload};
use crate::analysis::driver::{Node, NodeIndex, PerNode};
use crate::analysis::{Analysis, PauseKind, StageStats};
use crate::timeline::{ExecutorIndex, Stage, StageIndex, Task};
use crate::units::Millis;

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Changes the tasks of these stages.
    Tasks(Vec<StageIndex>, TaskChange),
    /// The shuffle between two stages goes, and the later one's work is done in the tasks of the earlier.
    Merge { from: StageIndex, into: StageIndex },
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
    /// The tasks together take this much less time, or more, each in proportion to its own.
    Cut(Millis),
    Add(Millis),
    /// Tasks on these executors run this many times as fast.
    SpeedUp(Vec<ExecutorIndex>, f64),
    /// Each task that is slow for its data becomes this many.
    SplitOutliers(usize),
    /// The same work in this many tasks.
    Partitions(usize),
    /// The stage does not run.
    Skip,
}

impl Change {
    pub fn of_stage(stage: StageIndex, change: TaskChange) -> Self {
        Self::Tasks(vec![stage], change)
    }

    /// The driver does no work between its jobs. Start-up, triggers and a person's pauses stay.
    pub fn no_driver_work(analysis: &Analysis) -> Self {
        let pauses = analysis.chain.pauses.iter().filter(|pause| pause.kind != PauseKind::Work);
        let kept: BTreeSet<_> = pauses.map(|pause| pause.node).collect();
        let is_work = |&(at, node): &(NodeIndex, &Node)| !kept.contains(&at) && node.after != [NodeIndex::START];
        Self::Driver(
            analysis.driver.nodes.iter_enumerated().filter(is_work).map(|(at, node)| (at, node.delay)).collect(),
        )
    }

    /// Changes that look at recorded tasks go before those that make new ones. Merges go from the last stage back, so
    /// that a chain of them ends in its first.
    fn order(&self) -> (u8, std::cmp::Reverse<StageIndex>) {
        let (step, stage) = match self {
            Self::Tasks(_, TaskChange::Skip) => (1, StageIndex::FIRST),
            Self::Merge { from, .. } => (2, *from),
            Self::Tasks(_, TaskChange::SplitOutliers(_)) => (3, StageIndex::FIRST),
            Self::Tasks(_, TaskChange::Partitions(_)) => (4, StageIndex::FIRST),
            _ => (0, StageIndex::FIRST),
        };
        (step, std::cmp::Reverse(stage))
    }
}

impl Workload {
    pub(super) fn changed(&self, changes: &[Change], analysis: &Analysis) -> Self {
        let mut workload = self.clone();
        let mut nodes = None::<PerNode<Node>>;
        let recorded_nodes = || self.driver.graph.nodes.clone();
        let mut merged_into = FxHashMap::default();
        for change in changes.iter().sorted_by_key(|change| change.order()) {
            match change {
                Change::Tasks(stages, change) => {
                    for &at in stages {
                        workload.stages[at].apply(change, &analysis.run.stages[at], &analysis.stages[at]);
                    }
                }
                &Change::Merge { from, into } if merged_into.insert(from, into).is_none() => {
                    let work = workload.stages[from].variable_time(&analysis.run.stages[from], &analysis.stages[from]);
                    // Its code must still be compiled, though not for a stage of its own.
                    let work = work + workload.stages[from].warming().per(2);
                    workload.stages[from].skip();
                    workload.stages[into].stretch_to(|total| total + work);
                }
                Change::Driver(savings) => {
                    let nodes = nodes.get_or_insert_with(recorded_nodes);
                    for &(node, time) in savings {
                        nodes[node].delay = nodes[node].delay - time;
                    }
                }
                Change::NoTriggers => {
                    for node in nodes.get_or_insert_with(recorded_nodes) {
                        node.is_timed = false;
                    }
                }
                Change::Merge { .. } | Change::NoColdStart => {}
            }
        }
        if let Some(nodes) = nodes {
            let graph = crate::analysis::driver::Graph { nodes, queues: self.driver.graph.queues.clone() };
            workload.driver = DriverModel::new(graph, analysis.run);
        }
        workload
    }
}

impl TaskWork {
    pub(super) fn shortened(self, by: Millis) -> Self {
        Self { hold: self.hold.saturating_sub(by.compact()), done: self.done.saturating_sub(by.compact()), ..self }
    }

    pub(super) fn lengthened(self, by: Millis) -> Self {
        Self { hold: self.hold.saturating_add(by.compact()), done: self.done.saturating_add(by.compact()), ..self }
    }
}

impl StageWork {
    fn apply(&mut self, change: &TaskChange, stage: &Stage, stats: &StageStats) {
        match change {
            TaskChange::Balance => self.balance(stage, stats),
            TaskChange::LimitGc(share) => self.shorten(stage, |task| task.metrics.gc - task.duration().scaled(*share)),
            TaskChange::Cut(time) => self.cut(*time),
            TaskChange::Add(time) => self.stretch_to(|total| total + *time),
            TaskChange::SpeedUp(executors, factor) => self.shorten(stage, |task| {
                task.duration().scaled(if executors.contains(&task.executor) { 1.0 - 1.0 / factor } else { 0.0 })
            }),
            TaskChange::NoLaunchWaits => {
                self.tied_to = None;
                self.map(|work| {
                    let task = &stage.tasks[work.source as usize];
                    let not_before = if task.attempt > 0 { work.not_before } else { 0 };
                    TaskWork { not_before, ..work.shortened(Millis(work.done.into()) - task.duration()) }
                });
            }
            TaskChange::NoFailures => {
                let is_lost = |task: &Task| task.end.is_some() && !task.succeeded();
                self.shorten(stage, |task| if is_lost(task) { Millis(u64::MAX) } else { Millis::ZERO });
            }
            TaskChange::SplitOutliers(pieces) => {
                self.split_outliers(*pieces, stage, stats);
                self.partitioning = None;
            }
            TaskChange::Partitions(count) => {
                self.repartition(*count, stage, stats);
                self.partitioning = None;
            }
            TaskChange::Skip => self.skip(),
        }
    }

    /// Warming up is the same work done slowly, so it shrinks with the rest.
    fn cut(&mut self, time: Millis) {
        let all = self.total() + self.warming();
        let left = (all - time).share_of(all);
        let scaled = |time: u32| Millis(time.into()).scaled(left).compact();
        self.warm_up = scaled(self.warm_up);
        self.map(|work| TaskWork {
            hold: scaled(work.hold),
            done: scaled(work.done),
            warm_up: scaled(work.warm_up),
            ..work
        });
    }

    fn skip(&mut self) {
        *self = Self::new(Vec::new(), 0);
    }

    pub(super) fn map(&mut self, change: impl FnMut(TaskWork) -> TaskWork) {
        let mut tasks = self.tasks.iter().copied().map(change).collect_vec();
        // A retry comes no later than the end of the attempt before it.
        for at in 0..tasks.len() {
            if let TaskWork { next_attempt: next @ 1.., done, .. } = tasks[at] {
                tasks[next as usize].not_before = tasks[next as usize].not_before.min(done);
            }
        }
        self.tasks = tasks.into();
    }

    /// Gives the tasks another total, each in proportion to its own time.
    pub(super) fn stretch_to(&mut self, total: impl Fn(Millis) -> Millis) {
        let (before, count) = (self.total(), self.tasks.len() as u64);
        match total(before).over(before) {
            Some(factor) => {
                let scaled = |time: u32| Millis(time.into()).scaled(factor).compact();
                self.map(|work| TaskWork { hold: scaled(work.hold), done: scaled(work.done), ..work });
            }
            None => self.map(|work| work.lengthened(total(before).per(count))),
        }
    }

    fn shorten(&mut self, stage: &Stage, by: impl Fn(&Task) -> Millis) {
        self.map(|work| work.shortened(by(&stage.tasks[work.source as usize])));
    }

    fn balance(&mut self, stage: &Stage, stats: &StageStats) {
        // The loser of a speculative race was as slow as the task that called for it.
        let excess = |task: &Task| match stats.usual_duration().filter(|_| task.killed()) {
            Some(usual) => task.duration() - if task.speculative { Millis::ZERO } else { usual },
            None => stats.outlier(task).map_or(Millis::ZERO, |outlier| outlier.excess),
        };
        let outliers = stage.tasks.iter().filter_map(|task| stats.outlier(task));
        let share = outliers.map(|outlier| outlier.for_data).sum::<Millis>().per(stats.succeeded);
        self.map(|work| {
            let task = &stage.tasks[work.source as usize];
            work.shortened(excess(task)).lengthened(if task.succeeded() { share } else { Millis::ZERO })
        });
    }
}

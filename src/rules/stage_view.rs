//! A stage as the rules look at it.

use super::{Candidate, Saving, Spread};
use crate::analysis::{Analysis, Outlier, Shuffle, ShuffleOrigin, StageStats, StageTime, Wait};
use crate::simulation::{Change, TaskChange};
use crate::spark::Conf;
use crate::stats::lower_median;
use crate::timeline::{Operator, Query, Stage, StageIndex, Task};
use crate::units::Millis;

/// A JVM or Python worker that is warming up adds no more than this to a task.
const MAX_WARM_UP: Millis = Millis::seconds(10);
/// A stage can have a finding without a price if it takes this long, and this share of the run.
const DOMINANT_TIME: Millis = Millis::seconds(60);
const DOMINANT_SHARE: f64 = 0.2;

/// One stage attempt, with what is known of it.
#[derive(Clone, Copy)]
pub(super) struct StageView<'a> {
    pub analysis: &'a Analysis<'a>,
    pub position: StageIndex,
    pub stage: &'a Stage,
    pub stats: &'a StageStats,
}

impl<'a> StageView<'a> {
    pub fn new(analysis: &'a Analysis<'a>, position: StageIndex) -> Self {
        Self { analysis, position, stage: &analysis.run.stages[position], stats: &analysis.stages[position] }
    }

    /// The stages in which a task succeeded.
    pub fn all(analysis: &'a Analysis<'a>) -> impl Iterator<Item = Self> + Clone {
        analysis.stages.keys().map(|position| Self::new(analysis, position)).filter(|view| view.stats.succeeded > 0)
    }

    pub fn slots(&self) -> u64 {
        self.analysis.slots_for(self.stage).max(1)
    }

    pub fn conf(&self) -> Conf<'a> {
        self.analysis.run.conf_for(self.stage)
    }

    pub fn query(&self) -> Option<&'a Query> {
        self.analysis.run.query_of(self.stage)
    }

    pub fn is_streaming(&self) -> bool {
        self.analysis.run.jobs[self.stage.job].batch.is_some()
    }

    pub fn operators(&self) -> impl Iterator<Item = &'a Operator> + Clone + use<'a> {
        self.analysis.operators(self.position)
    }

    pub fn has_operator(&self, mark: &str) -> bool {
        self.operators().any(|operator| operator.name.contains(mark))
    }

    /// The shuffles that its tasks read.
    pub fn shuffles_read(&self) -> impl Iterator<Item = &'a Operator> + use<'a> {
        let (stages, own) = (&self.analysis.run.stages, self.stage.id);
        let is_read =
            move |exchange: &&Operator| exchange.stages.first().is_some_and(|&writer| stages[writer].id != own);
        self.operators().filter(|operator| operator.shuffle().is_some()).filter(is_read)
    }

    /// The shuffle of a `repartition` call that sets its task count.
    pub fn numbered_repartition(&self) -> Option<&'a Operator> {
        let is_numbered = |shuffle: Shuffle| shuffle.origin == ShuffleOrigin::RepartitionByNumber;
        self.shuffles_read().next().filter(|exchange| exchange.shuffle().is_some_and(is_numbered))
    }

    /// Its task time, by operator.
    pub fn time(&self) -> StageTime {
        StageTime::of(self.analysis, self.position)
    }

    /// A task that is slow only because its executor has just started.
    pub fn is_warming_up(&self, task: &Task, excess: Millis) -> bool {
        let is_loading = (task.duration() - self.stage.run_time(&task.metrics)) * 2 > task.duration();
        self.is_first_on_executor(task) && (excess < MAX_WARM_UP || is_loading)
    }

    pub fn is_first_on_executor(&self, task: &Task) -> bool {
        task.span.start < self.analysis.accounts.warm_since[task.executor]
    }

    /// Most of the tasks that opened an executor are slow, so that is why they are.
    pub fn has_slow_first_tasks(&self) -> bool {
        let (first, later): (Vec<_>, Vec<_>) = self.stage.successes().partition(|task| self.is_first_on_executor(task));
        let median = |tasks: &[&Task]| lower_median(tasks.iter().map(|task| task.duration()).collect());
        first.len() >= 2 && median(&first).zip(median(&later)).is_some_and(|(first, later)| first > later * 2)
    }

    /// The tasks that stand out, the slowest first. A whole first wave that is a little slow is warming up.
    pub fn outliers(&self) -> Vec<(&'a Task, Outlier)> {
        if !self.stats.has_outliers() {
            return Vec::new();
        }
        let tasks = self.stage.tasks.iter().zip(&self.analysis.slots[self.position]);
        let mut outliers: Vec<_> =
            tasks.filter_map(|(task, slot)| Some((task, self.stats.outlier(task)?, slot.wait))).collect();
        let is_opening = |&(_, outlier, wait): &(&Task, Outlier, Wait)| {
            matches!(wait, Wait::SinceSubmission(_)) && outlier.excess < MAX_WARM_UP && outlier.for_data == Millis::ZERO
        };
        if outliers.iter().filter(|outlier| is_opening(outlier)).count() as u64 >= (self.slots() / 2).max(2) {
            outliers.retain(|outlier| !is_opening(outlier));
        }
        outliers.sort_by_key(|(_, outlier, _)| std::cmp::Reverse(outlier.excess));
        outliers.into_iter().map(|(task, outlier, _)| (task, outlier)).collect()
    }

    pub fn change(&self, change: TaskChange) -> Change {
        Change::of_stage(self.position, change)
    }

    /// Its tasks together take this much less.
    pub fn cut(&self, time: Millis) -> Change {
        self.change(TaskChange::Cut(time))
    }

    /// A candidate in this stage, called `what`, without a price.
    pub fn candidate(&self, what: &str) -> Candidate {
        let place = self.analysis.place(self.position);
        Candidate {
            title: format!("{what} {}", place.phrase()),
            place,
            stages: vec![self.position],
            explains_stages: true,
            ..Candidate::default()
        }
    }

    /// The same, priced by replaying this change.
    pub fn priced(&self, what: &str, change: TaskChange, spread: Spread) -> Candidate {
        let share = match change {
            TaskChange::Cut(time) => time.share_of(self.stats.task_time).min(1.0),
            _ => 1.0,
        };
        let bound = self.stage.span.length().scaled(share);
        Candidate {
            saving: Saving::Replay { changes: vec![self.change(change)], bound, spread },
            ..self.candidate(what)
        }
    }

    /// Whether it is a large enough part of the run for a finding that has no price.
    pub fn dominates(&self) -> bool {
        let time = self.stage.span.length();
        time >= DOMINANT_TIME && time.share_of(self.analysis.wall()) >= DOMINANT_SHARE
    }
}

//! Deals a stage's work out to another number of tasks.

use itertools::Itertools;

use super::workload::{StageWork, TaskWork};
use crate::analysis::StageStats;
use crate::stats::lower_median;
use crate::timeline::Stage;
use crate::units::Millis;

/// What running any task costs beyond its logged overhead: opening readers, writers and shuffle files.
const FIXED_RUN_TIME: Millis = Millis(10);
/// The same with a Python worker, which is sent the function and its files for every task.
const FIXED_PYTHON_TIME: Millis = Millis(70);
/// However short its tasks, a stage's data costs this much: nanoseconds for each row and each byte that it reads.
const MIN_ROW_NANOS: f64 = 300.0;
const MIN_BYTE_NANOS: f64 = 5.0;

impl StageWork {
    /// The part of the tasks' time that is not the cost of having a task.
    pub(super) fn variable_time(&self, stage: &Stage, stats: &StageStats) -> Millis {
        let (total, count) = (self.total(), self.first_attempts as u64);
        let overhead = (stats.task_time - stats.run_time).per(stats.succeeded);
        let quickest = stats.duration.map_or(Millis::ZERO, |time| time.p75);
        let (rows, bytes) = (stats.totals.records_read() as f64, stats.totals.read().as_f64());
        let for_data = Millis::from_f64((rows * MIN_ROW_NANOS + bytes * MIN_BYTE_NANOS) / 1e6);
        let fixed = if stage.has_rdd("PythonRDD") { FIXED_PYTHON_TIME } else { FIXED_RUN_TIME };
        (total - (overhead + fixed).min(quickest * 2) * count).max(for_data).min(total)
    }

    /// A first attempt's time with that of its retries.
    fn with_retries(&self, work: &TaskWork) -> f64 {
        let next = |work: &&TaskWork| self.tasks.get(work.next_attempt as usize).filter(|_| work.next_attempt > 0);
        std::iter::successors(Some(work), next).map(|work| f64::from(work.hold)).sum()
    }

    fn replace_tasks(&mut self, times: impl Iterator<Item = f64>) {
        let (not_before, warm_up) = (self.tasks[0].not_before, self.warm_up);
        let task = |(time, partition): (f64, u32)| {
            let time = time.round() as u32;
            TaskWork { hold: time, done: time, not_before, partition, warm_up, ..TaskWork::default() }
        };
        self.tasks = times.zip(0..).map(task).collect();
        (self.first_attempts, self.is_recorded) = (self.tasks.len(), false);
    }

    pub(super) fn split_outliers(&mut self, pieces: usize, stage: &Stage, stats: &StageStats) {
        if !self.is_recorded || self.first_attempts == 0 {
            return;
        }
        let split = |work: &TaskWork| {
            let outlier = stats.outlier(&stage.tasks[work.source as usize]);
            let pieces = if outlier.is_some_and(|outlier| outlier.for_data > Millis::ZERO) { pieces } else { 1 };
            std::iter::repeat_n(self.with_retries(work) / pieces as f64, pieces)
        };
        let times = self.tasks[..self.first_attempts].iter().flat_map(split).collect_vec();
        self.replace_tasks(times.into_iter());
    }

    pub(super) fn repartition(&mut self, count: usize, stage: &Stage, stats: &StageStats) {
        self.deal_out(count, self.variable_time(stage, stats), stage, stats);
    }

    /// Each new task takes an equal stretch of the old ones, so uneven work stays uneven. What is not `variable` of
    /// their time is the same for every task.
    pub(super) fn deal_out(&mut self, count: usize, variable: Millis, stage: &Stage, stats: &StageStats) {
        let old = &self.tasks[..self.first_attempts];
        if old.is_empty() || stats.duration.is_none() {
            return;
        }
        let fixed = (self.total() - variable).as_f64() / old.len() as f64;
        // A file can be split anywhere, but all rows of a hot key go to one task, however many there are.
        let has_hot_keys = self.is_recorded && stats.totals.shuffle_read > stats.totals.input && stats.has_outliers();
        let usual = lower_median(old.iter().map(|work| work.hold).collect()).unwrap_or(0);
        let hot = |work: &TaskWork| {
            let outlier = has_hot_keys.then(|| stats.outlier(&stage.tasks[work.source as usize])).flatten();
            f64::from(outlier.map_or(0, |outlier| outlier.for_data.compact().min(work.hold.saturating_sub(usual))))
        };
        let (mut work_before, mut hot_keys) = (vec![0.0], vec![0.0; count]);
        for (at, work) in old.iter().enumerate() {
            hot_keys[at * count / old.len()] += hot(work);
            work_before.push(work_before[at] + (self.with_retries(work) - fixed - hot(work)).max(f64::EPSILON));
        }
        // Tasks that were quicker than the fixed cost make up for the others.
        let scale = (variable.as_f64() - hot_keys.iter().sum::<f64>()).max(0.0) / work_before[old.len()];
        let old_count = old.len();
        let work_until = |task: usize| {
            let position = task as f64 * old_count as f64 / count as f64;
            let whole = (position as usize).min(old_count - 1);
            work_before[whole] + (position - whole as f64) * (work_before[whole + 1] - work_before[whole])
        };
        self.replace_tasks((0..count).map(|at| fixed + (work_until(at + 1) - work_until(at)) * scale + hot_keys[at]));
    }
}

//! The settings that really decide a stage's task count.

use super::{Advice, StageView};
use crate::analysis::TaskSource;
use crate::spark::SettingChange;
use crate::spark::settings::{
    ADAPTIVE, ADVISORY_SIZE, COALESCE, FILE_OPEN_COST, MAX_SPLIT_SIZE, MIN_PARTITION_SIZE, PARALLELISM_FIRST,
};
use crate::units::{Bytes, Millis};
use crate::words::count;

/// A setting must still be sound when the data is this many times larger.
pub(super) const DATA_GROWTH: u64 = 3;
/// What one task handles well.
pub(super) const TASK_SIZE: Bytes = Bytes::mib(128);
/// What a task with next to no data takes.
pub(super) const TASK_LAUNCH: Millis = Millis(8);
/// A file is not split finer: a columnar one splits only between its row groups, which are large.
const MIN_SPLIT: Bytes = Bytes::mib(16);
/// A count within this share of the wanted one will do.
const CLOSE_ENOUGH: f64 = 0.75;

/// The largest power of two that is no larger, and at least 1 KiB.
pub(super) fn round_down(size: Bytes) -> Bytes {
    Bytes(1 << size.0.max(1 << 10).ilog2())
}

impl StageView<'_> {
    /// Its task count with these changes. `None` if no setting decides it.
    fn tasks_with(&self, changes: &[SettingChange]) -> Option<u64> {
        let conf = self.conf().with(changes);
        let rule =
            self.analysis.partitioning[self.position]?.under(&conf, self.analysis.run.is_adaptive(self.stage, &conf));
        Some(rule.tasks(self.stage.planned_tasks as usize, 1.0, 1.0) as u64)
    }

    fn advise(&self, changes: Vec<SettingChange>) -> Option<Advice> {
        let tasks = self.tasks_with(&changes).filter(|&tasks| tasks != u64::from(self.stage.planned_tasks))?;
        let changes = changes.into_iter().map(Some);
        // A stream keeps the partition count of its checkpoint.
        if self.is_streaming() {
            return Advice::set_if(changes, "the stream has no state or can start from a new checkpoint");
        }
        Advice::set(changes, &format!("stage {} runs in about {}", self.stage.id, count(tasks, "task")))
    }

    /// Settings that give it at least about so many tasks, if any do.
    pub fn more_tasks(&self, wanted: u64) -> Option<Advice> {
        let (conf, mut changes) = (self.conf(), Vec::new());
        let is_short = |changes: &[SettingChange], wanted: u64| {
            self.tasks_with(changes).is_some_and(|tasks| (tasks as f64) < wanted as f64 * CLOSE_ENOUGH)
        };
        match self.analysis.partitioning[self.position]?.source {
            TaskSource::Shuffle { bytes, partitions, coalescing, .. } => {
                let setting = conf.shuffle_partitions_setting();
                if partitions < wanted.min(self.slots().max(u64::from(self.stage.planned_tasks) * 2))
                    || partitions * 2 < wanted
                {
                    // Where Spark merges partitions, spare ones cost little.
                    let spare =
                        if coalescing.is_some() { (wanted * DATA_GROWTH).max(conf.default(setting)) } else { wanted };
                    changes.extend(conf.change(setting, spare.max((bytes * DATA_GROWTH).0 / TASK_SIZE.0)));
                }
                let size = round_down(bytes.per(wanted));
                // Spark aims at a task for each core unless that is switched off.
                let by_cores = wanted.min(self.slots());
                if is_short(&changes, by_cores) && !conf.get(&PARALLELISM_FIRST) {
                    changes.extend(conf.change(&PARALLELISM_FIRST, true));
                }
                if is_short(&changes, by_cores) && size < conf.get(&MIN_PARTITION_SIZE) {
                    changes.extend(conf.change(&MIN_PARTITION_SIZE, size));
                }
                let needs_smaller =
                    is_short(&changes, by_cores) || wanted > self.slots() * 2 && is_short(&changes, wanted);
                if needs_smaller && coalescing.is_some() && size < conf.get(&ADVISORY_SIZE) {
                    changes.extend(conf.change(&ADVISORY_SIZE, size));
                }
            }
            TaskSource::Files { bytes, .. } if bytes.per(wanted) >= MIN_SPLIT => {
                changes
                    .extend(conf.change(&MAX_SPLIT_SIZE, round_down(bytes.per(wanted)).min(conf.get(&MAX_SPLIT_SIZE))));
            }
            _ => return None,
        }
        self.advise(changes)
    }

    /// Settings that give it far fewer tasks, if any do. Letting Spark size partitions goes before a fixed count.
    pub fn fewer_tasks(&self) -> Option<Advice> {
        let conf = self.conf();
        let restore =
            |setting| conf.change(setting, conf.default(setting)).filter(|_| conf.get(setting) < conf.default(setting));
        let (choices, tasks) = (self.analysis.partitioning[self.position]?.source, u64::from(self.stage.planned_tasks));
        let choices = match choices {
            TaskSource::Shuffle { bytes, .. } => {
                let by_size = (bytes * DATA_GROWTH).0.div_ceil(TASK_SIZE.0).max(self.slots() * DATA_GROWTH);
                let fixed = conf.change(conf.shuffle_partitions_setting(), by_size.next_multiple_of(self.slots()));
                let merging = [
                    conf.change(&ADAPTIVE, true),
                    conf.change(&COALESCE, true),
                    restore(&ADVISORY_SIZE),
                    restore(&MIN_PARTITION_SIZE),
                ];
                vec![merging.to_vec(), vec![fixed]]
            }
            TaskSource::Files { .. } => {
                let open_cost = conf.default(&FILE_OPEN_COST);
                let cheaper = conf.change(&FILE_OPEN_COST, open_cost).filter(|_| conf.get(&FILE_OPEN_COST) > open_cost);
                vec![vec![restore(&MAX_SPLIT_SIZE), cheaper]]
            }
            _ => Vec::new(),
        };
        let mut choices = choices.into_iter().map(|changes| changes.into_iter().flatten().collect::<Vec<_>>());
        self.advise(choices.find(|changes| self.tasks_with(changes).is_some_and(|fewer| fewer <= tasks / 2))?)
    }
}

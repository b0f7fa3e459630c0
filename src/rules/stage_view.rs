//! A stage as the rules look at it.

use super::context::spark_size;
use super::{Candidate, Saving};
use crate::analysis::{Analysis, Outlier, StageStats, Wait};
use crate::parse::parse_size;
use crate::simulation::{Change, TaskChange};
use crate::timeline::{EffectiveSettings, Stage, StageIndex, Task};
use crate::units::{Bytes, Millis};

/// A JVM or Python worker that is warming up adds no more than this to a task.
const MAX_WARM_UP: Millis = Millis::seconds(10);

/// One stage attempt, with what is known of it.
#[derive(Clone, Copy)]
pub(super) struct StageView<'a> {
    pub analysis: &'a Analysis<'a>,
    pub position: StageIndex,
    pub stage: &'a Stage,
    pub stats: &'a StageStats,
}

impl<'a> StageView<'a> {
    pub fn slots(&self) -> u64 {
        self.analysis.slots_for(self.stage).max(1)
    }

    pub fn settings(&self) -> EffectiveSettings<'a> {
        self.analysis.run.settings_for(self.stage)
    }

    pub fn is_sql(&self) -> bool {
        self.analysis.run.query_of(self.stage).is_some()
    }

    pub fn has_operator(&self, mark: &str) -> bool {
        self.analysis.operators(self.position).any(|operator| operator.name.contains(mark))
    }

    pub fn is_adaptive(&self) -> bool {
        let run = self.analysis.run;
        let is_batch = run.jobs[self.stage.job].batch.is_none();
        is_batch
            && self
                .settings()
                .flag("spark.sql.adaptive.enabled")
                .unwrap_or(run.application.is_at_least(3, 2) || self.stage.is_coalesced())
    }

    /// Whether `spark.sql.shuffle.partitions` set its task count.
    pub fn follows_shuffle_partitions(&self) -> bool {
        let reads_shuffle = self.stats.totals.shuffle_read > Bytes::ZERO;
        self.is_sql() && reads_shuffle && u64::from(self.stage.planned_tasks) == self.settings().shuffle_partitions()
    }

    /// `name=value`, unless that is in force already.
    pub fn setting(&self, name: &str, value: impl ToString) -> Option<String> {
        let value = value.to_string();
        let is_same = |set: &str| {
            set.eq_ignore_ascii_case(&value)
                || parse_size(set, Bytes(1)).is_some_and(|size| Some(size) == parse_size(&value, Bytes(1)))
        };
        (!self.settings().get(name).is_some_and(is_same)).then(|| format!("{name}={value}"))
    }

    /// Advice that turns this stage into about `count` tasks by a setting, if one decides its task count.
    pub fn partition_setting(&self, count: u64) -> Option<(String, Vec<String>)> {
        let (totals, settings, now) = (&self.stats.totals, self.settings(), u64::from(self.stage.planned_tasks));
        let resize = |name: &str, bytes: Bytes, default: Bytes| {
            let (size, old) = (Bytes(1 << bytes.per(count).0.max(64 << 10).ilog2()), settings.size(name, default));
            (size < old && count > now).then(|| {
                (
                    format!("lower {name} from {} to {}", spark_size(old), spark_size(size)),
                    vec![format!("{name}={}", spark_size(size))],
                )
            })
        };
        let recount = || {
            let (name, old) = ("spark.sql.shuffle.partitions", settings.shuffle_partitions());
            // A stream keeps the partition count of its checkpoint.
            let note =
                if self.analysis.run.jobs[self.stage.job].batch.is_some() { ", with a new checkpoint" } else { "" };
            let verb = if count > old { "raise" } else { "lower" };
            Some((format!("{verb} {name} from {old} to {count}{note}"), vec![self.setting(name, count)?]))
        };
        let is_columnar =
            |operator: &&crate::timeline::Operator| operator.name.contains("parquet") || operator.name.contains("orc");
        let scan = self.analysis.operators(self.position).find(|operator| operator.location.is_some());
        match scan {
            _ if self.has_operator("Coalesce") => None,
            _ if self.follows_shuffle_partitions()
                || self.stage.is_coalesced() && count > settings.shuffle_partitions() =>
            {
                recount()
            }
            _ if self.stage.is_coalesced() && totals.shuffle_read.per(count) < Bytes::mib(1) => {
                resize("spark.sql.adaptive.coalescePartitions.minPartitionSize", totals.shuffle_read, Bytes::mib(1))
            }
            _ if self.stage.is_coalesced() => {
                resize("spark.sql.adaptive.advisoryPartitionSizeInBytes", totals.shuffle_read, Bytes::mib(64))
            }
            // A columnar file splits only between its row groups, which are large.
            Some(scan) if !is_columnar(&scan) && now <= scan.metric("number of files read").unwrap_or(0) => None,
            Some(scan) => {
                let bytes = Bytes(scan.metric("size of files read")?);
                resize("spark.sql.files.maxPartitionBytes", bytes, Bytes::mib(128))
                    .filter(|_| bytes.per(count) >= Bytes::mib(16))
            }
            None => None,
        }
    }

    /// A task that is slow only because its executor has just started.
    pub fn is_warming_up(&self, task: &Task, excess: Millis) -> bool {
        let is_loading = (task.duration() - self.stage.run_time(&task.metrics)) * 2 > task.duration();
        task.span.start < self.analysis.accounts.warm_since[task.executor] && (excess < MAX_WARM_UP || is_loading)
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

    /// The same, priced by replaying this change, which can save no more than `share` of the stage's time.
    pub fn priced(&self, what: &str, change: TaskChange, share: f64) -> Candidate {
        let saving = Saving::Replay(
            vec![Change::Tasks(vec![self.position], change)],
            self.stage.span.length().scaled(share.min(1.0)),
        );
        Candidate { saving, ..self.candidate(what) }
    }

    /// The same, priced with each task shorter by `share`.
    pub fn shortened(&self, what: &str, share: f64) -> Candidate {
        self.priced(what, TaskChange::Shorten(share), share)
    }

    /// Whether it is a large enough part of the run for a finding that has no price.
    pub fn dominates(&self) -> bool {
        let time = self.stage.span.length();
        time >= Millis::seconds(60) && time.share_of(self.analysis.wall()) >= 0.2
    }
}

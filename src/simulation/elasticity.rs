//! Task counts that follow the cluster's size.
//!
//! A stage follows it only if its recorded count is what Spark's formula gives for the recorded cluster.

use std::ops::RangeInclusive;

use crate::analysis::Analysis;
use crate::stats::levels;
use crate::timeline::{EffectiveSettings, Operator, PerStage, Run, Stage, StageIndex};
use crate::units::{Bytes, Timestamp};

/// Packing whole files or partitions into tasks moves the count off the formula, at worst by leaving each half full.
const EXPLAINED_RATIOS: RangeInclusive<f64> = 0.6..=2.1;
/// One large row group or key stays in one task, however many there are. It shows as a read this far above the
/// median, and large enough to matter.
const SKEWED_READ_RATIO: u64 = 4;
const MIN_SKEWED_READ: Bytes = Bytes::mib(1);
/// Spark's default parallelism on a cluster is never below this.
const MIN_PARALLELISM: f64 = 2.0;

/// Spark aims at `bytes / parallelism` a task, within bounds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Elasticity {
    /// The default parallelism when the stage was planned.
    parallelism: f64,
    bytes: f64,
    min_size: f64,
    max_size: f64,
    max_tasks: usize,
}

impl Elasticity {
    /// How many tasks `recorded` become on `growth` times the cores.
    pub(super) fn tasks(&self, recorded: usize, growth: f64) -> usize {
        let change = self.size(self.parallelism)
            / self.size((self.parallelism * growth).round().max(self.parallelism.min(MIN_PARALLELISM)).max(1.0));
        ((recorded as f64 * change).round() as usize).clamp(1, self.max_tasks.max(recorded).max(1))
    }

    fn size(&self, parallelism: f64) -> f64 {
        (self.bytes / parallelism).max(self.min_size).min(self.max_size)
    }

    fn explains(&self, tasks: u32) -> bool {
        EXPLAINED_RATIOS.contains(&(f64::from(tasks) / (self.bytes / self.size(self.parallelism)).max(1.0)))
    }

    pub(super) fn detect(analysis: &Analysis) -> PerStage<Option<Self>> {
        let run = analysis.run;
        let cores = CoresOverTime::new(run);
        let mut found: PerStage<Option<Self>> = PerStage::with_capacity(run.stages.len());
        for (stage, stats) in run.stages.iter().zip(&analysis.stages) {
            let query = run.query_of(stage);
            let settings = run.settings_for(stage);
            let registered = cores.at(run.jobs[stage.job].span.start) as f64;
            let parallelism = if run.is_local() { registered } else { registered.max(MIN_PARALLELISM) };
            let is_skewed =
                stats.read.is_some_and(|read| read.max > (read.median * SKEWED_READ_RATIO).max(MIN_SKEWED_READ));
            let is_fixed =
                is_skewed || stage.attempt > 0 || stage.barrier || stats.succeeded != u64::from(stage.planned_tasks);
            let scan = query.and_then(|query| {
                stats.operators.iter().map(|&at| &query.plan[at]).find(|operator| operator.location.is_some())
            });
            let inherits = |&parent: &StageIndex| {
                query.is_none() && found[parent].is_some() && run.stages[parent].planned_tasks == stage.planned_tasks
            };
            found.push(match scan {
                _ if is_fixed || parallelism < 1.0 || settings.has("spark.default.parallelism") => None,
                _ if stage.is_coalesced() => Self::coalesced(stage, stats.totals.shuffle_read, parallelism, &settings),
                _ if query.is_some() && settings.has("spark.sql.leafNodeDefaultParallelism") => None,
                Some(scan) => Self::file_splits(stage, scan, parallelism, &settings),
                None if stage.has_rdd("ParallelCollectionRDD") || stage.parents.iter().any(inherits) => {
                    let one_each = Self { parallelism, bytes: 1.0, min_size: 0.0, max_size: 1.0, max_tasks: MAX_TASKS };
                    (f64::from(stage.planned_tasks) == parallelism).then_some(one_each)
                }
                None => None,
            });
        }
        found
    }

    fn file_splits(stage: &Stage, scan: &Operator, parallelism: f64, settings: &EffectiveSettings) -> Option<Self> {
        let (files, bytes) = (scan.metric("number of files read")?, scan.metric("size of files read")?);
        let open_cost = settings.size("spark.sql.files.openCostInBytes", Bytes::mib(4)).as_f64().max(1.0);
        // Files that were not split here may be unsplittable.
        let max_tasks = if u64::from(stage.planned_tasks) > files { MAX_TASKS } else { files as usize };
        let max_size = settings.size("spark.sql.files.maxPartitionBytes", Bytes::mib(128)).as_f64().max(1.0);
        let rule = Self {
            parallelism,
            bytes: bytes as f64 + files as f64 * open_cost,
            min_size: open_cost,
            max_size,
            max_tasks,
        };
        (!settings.has("spark.sql.files.minPartitionNum") && rule.explains(stage.planned_tasks)).then_some(rule)
    }

    fn coalesced(stage: &Stage, bytes: Bytes, parallelism: f64, settings: &EffectiveSettings) -> Option<Self> {
        let rule = Self {
            parallelism,
            bytes: bytes.as_f64(),
            min_size: settings
                .size("spark.sql.adaptive.coalescePartitions.minPartitionSize", Bytes::mib(1))
                .as_f64()
                .max(1.0),
            max_size: settings
                .size("spark.sql.adaptive.advisoryPartitionSizeInBytes", Bytes::mib(64))
                .as_f64()
                .max(1.0),
            max_tasks: settings.shuffle_partitions().min(MAX_TASKS as u64) as usize,
        };
        let is_off = settings.flag("spark.sql.adaptive.coalescePartitions.parallelismFirst") == Some(false)
            || settings.has("spark.sql.adaptive.coalescePartitions.minPartitionNum");
        (!is_off && rule.explains(stage.planned_tasks)).then_some(rule)
    }
}

/// Past this, more tasks change no estimate, and only cost time to replay.
const MAX_TASKS: usize = 20_000;

struct CoresOverTime(Vec<(Timestamp, i64)>);

impl CoresOverTime {
    fn new(run: &Run) -> Self {
        let changes = run.workers().flat_map(|(_, executor)| {
            [(executor.life.start, i64::from(executor.cores)), (executor.life.end, -i64::from(executor.cores))]
        });
        Self(levels(changes).collect())
    }

    fn at(&self, time: Timestamp) -> i64 {
        self.0[..self.0.partition_point(|&(since, _)| since <= time)].last().map_or(0, |&(_, cores)| cores)
    }
}

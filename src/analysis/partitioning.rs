//! What decided each stage's task count, and so what the count would be with other cores, settings or data.
//!
//! A formula of Spark's holds for a stage only if it gives about the recorded count for the recorded run.

use std::sync::Arc;

use super::plan::ShuffleOrigin;
use super::{Accounts, StageStats};
use crate::spark::settings::{DEFAULT_PARALLELISM, LEAF_PARALLELISM};
use crate::spark::{Coalescing, Conf, FileSplitting, Settings};
use crate::stats::levels;
use crate::timeline::{PerStage, Query, Run, Stage};
use crate::units::{Bytes, Timestamp};

/// Packing whole files or partitions into tasks moves the count this far off the formula.
const PACKING: std::ops::RangeInclusive<f64> = 0.6..=2.1;
/// A task that reads this many times the median holds one large row group or key, which no count divides.
const LUMP_RATIO: u64 = 4;
/// HDFS's block size, at which the RDD API splits files.
const BLOCK_SIZE: Bytes = Bytes::mib(128);
/// Code that sizes a shuffle by the cluster asks for up to this many tasks a core, or cores a task.
const MAX_TASKS_PER_CORE: u64 = 4;

#[derive(Clone, Copy, Debug)]
pub struct Partitioning {
    pub source: TaskSource,
    /// The default parallelism when the stage was planned.
    cores: f64,
    /// What the formula gives for the recorded run.
    by_formula: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskSource {
    /// A SQL shuffle. `can_merge` is false where Spark left its partitions alone though merging was on.
    Shuffle {
        bytes: Bytes,
        partitions: u64,
        coalescing: Option<Coalescing>,
        can_merge: bool,
    },
    Files {
        bytes: Bytes,
        files: u64,
        splitting: FileSplitting,
        is_splittable: bool,
    },
    /// Files that the RDD API reads.
    Blocks {
        bytes: Bytes,
        tasks: u32,
    },
    /// One task for each core.
    Cores,
    /// A count in proportion to `spark.default.parallelism`, which the job's owner sets to the cluster's cores.
    Parallelism,
}

/// The settings that bear on task counts, read once for all the queries that share them.
#[derive(Clone, Copy)]
struct Rules {
    partitions: u64,
    coalescing: Option<Coalescing>,
    splitting: FileSplitting,
    parallelism: Option<u64>,
    has_leaf_parallelism: bool,
}

impl Rules {
    fn of(conf: &Conf) -> Self {
        Self {
            partitions: conf.shuffle_partitions(),
            coalescing: Coalescing::of(conf),
            splitting: FileSplitting::of(conf),
            parallelism: conf.set(&DEFAULT_PARALLELISM),
            has_leaf_parallelism: conf.is_set(&LEAF_PARALLELISM),
        }
    }
}

impl Partitioning {
    fn new(source: TaskSource, cores: f64) -> Self {
        Self { source, cores, by_formula: source.tasks(cores, 1.0) }
    }

    /// How many tasks the `recorded` ones become on `growth` times the cores, with `data` times the data.
    pub fn tasks(&self, recorded: usize, growth: f64, data: f64) -> usize {
        let cores = (self.cores * growth).round().max(self.cores.min(2.0)).max(1.0);
        let by_formula = self.source.tasks(cores, data);
        let tasks = (recorded as f64 * by_formula / self.by_formula).round().max(1.0) as usize;
        match self.source {
            TaskSource::Shuffle { partitions, .. } if by_formula != self.by_formula => {
                if by_formula >= partitions as f64 { partitions as usize } else { tasks.min(partitions as usize) }
            }
            _ => tasks,
        }
    }

    /// The same stage under other settings.
    pub fn under(self, conf: &Conf, is_adaptive: bool) -> Self {
        let rules = Rules::of(conf);
        let source = match self.source {
            TaskSource::Shuffle { bytes, can_merge, .. } => {
                let coalescing = rules.coalescing.filter(|_| is_adaptive && can_merge);
                TaskSource::Shuffle { bytes, partitions: rules.partitions, coalescing, can_merge }
            }
            TaskSource::Files { bytes, files, is_splittable, .. } => {
                TaskSource::Files { bytes, files, splitting: rules.splitting, is_splittable }
            }
            other => other,
        };
        Self { source, ..self }
    }

    fn explains(&self, tasks: u32) -> bool {
        PACKING.contains(&(f64::from(tasks) / self.by_formula))
    }

    /// `None` for a stage whose count nothing but the code changes.
    pub(super) fn detect(run: &Run, accounts: &Accounts, stats: &PerStage<StageStats>) -> PerStage<Option<Self>> {
        let (timeline, no_session) = (CoresOverTime::new(run), Arc::new(Settings::default()));
        let mut known = (&no_session, Rules::of(&run.conf()));
        let mut found = PerStage::<Option<Self>>::with_capacity(run.stages.len());
        for (stage, stats) in run.stages.iter().zip(stats) {
            let query = run.query_of(stage);
            let session = query.map_or(&no_session, |query| &query.settings);
            if !Arc::ptr_eq(session, known.0) {
                known = (session, Rules::of(&run.conf_for(stage)));
            }
            let registered = timeline.at(run.jobs[stage.job].span.start);
            let cores = if run.is_local() { registered } else { registered.max(2) } as f64;
            let is_whole = stage.attempt == 0 && !stage.barrier && stats.succeeded == u64::from(stage.planned_tasks);
            let inherits = stage.parents.iter().any(|&parent| {
                let has_same_count = run.stages[parent].planned_tasks == stage.planned_tasks;
                has_same_count && found[parent].is_some_and(|parent| parent.source == TaskSource::Cores)
            });
            found.push(match query {
                _ if !is_whole || cores < 1.0 => None,
                Some(query) => Self::in_query(query, stage, stats, cores, known.1),
                None => Self::in_rdd_job(stage, stats, cores, known.1, inherits, accounts),
            });
        }
        found
    }

    fn in_query(query: &Query, stage: &Stage, stats: &StageStats, cores: f64, rules: Rules) -> Option<Self> {
        let tasks = u64::from(stage.planned_tasks);
        let operators = || stats.operators.iter().map(|&at| &query.plan[at]);
        let is_lumpy = stats.read.is_some_and(|read| read.max > (read.median * LUMP_RATIO).max(Bytes::mib(1)));
        if stage.has_operation("Coalesce") {
            return None;
        }
        if stage.has_rdd("ShuffledRowRDD") || stats.totals.shuffle_read > Bytes::ZERO {
            // The first stage of an exchange writes it.
            let read = operators().filter(|operator| operator.stages.iter().any(|other| stage.parents.contains(other)));
            if read.filter_map(|operator| operator.shuffle()).any(|s| s.origin == ShuffleOrigin::RepartitionByNumber) {
                return None;
            }
            let (bytes, partitions) = (stats.totals.shuffle_read, rules.partitions);
            let shuffle = |coalescing, can_merge| {
                Self::new(TaskSource::Shuffle { bytes, partitions, coalescing, can_merge }, cores)
            };
            let coalescing = rules.coalescing.filter(|_| query.is_adaptive || stage.is_coalesced());
            let merged = shuffle(coalescing, true);
            let is_merged = stage.is_coalesced() && !is_lumpy || tasks == partitions;
            return if coalescing.is_some() && is_merged && merged.explains(stage.planned_tasks) {
                Some(merged)
            } else {
                (tasks == partitions).then(|| shuffle(None, coalescing.is_none()))
            };
        }
        if let Some(scan) = operators().find(|operator| operator.location.is_some()) {
            let (files, bytes) = scan.files_read()?;
            // Files that were not split here may be unsplittable, or hold one row group each.
            let source = TaskSource::Files { bytes, files, splitting: rules.splitting, is_splittable: tasks > files };
            let is_oversplit = tasks > files.saturating_mul(LUMP_RATIO);
            let partitioning = Self::new(source, cores);
            return ((!is_lumpy || is_oversplit) && partitioning.explains(stage.planned_tasks)).then_some(partitioning);
        }
        let follows_cores = rules.parallelism.is_none() && !rules.has_leaf_parallelism && tasks as f64 == cores;
        (follows_cores && stage.has_rdd("ParallelCollectionRDD")).then(|| Self::new(TaskSource::Cores, cores))
    }

    fn in_rdd_job(
        stage: &Stage,
        stats: &StageStats,
        cores: f64,
        rules: Rules,
        inherits: bool,
        accounts: &Accounts,
    ) -> Option<Self> {
        let (tasks, totals) = (u64::from(stage.planned_tasks).max(1), &stats.totals);
        let is_parallelized = stage.has_rdd("ParallelCollectionRDD");
        if rules.parallelism.is_none() && (is_parallelized || inherits) && tasks as f64 == cores {
            return Some(Self::new(TaskSource::Cores, cores));
        }
        let (few, many) = (tasks.min(accounts.peak_cores), tasks.max(accounts.peak_cores));
        let is_in_proportion = few > 0 && many % few == 0 && many / few <= MAX_TASKS_PER_CORE;
        if rules.parallelism == Some(accounts.peak_cores) && is_in_proportion && totals.shuffle_read > Bytes::ZERO {
            return Some(Self::new(TaskSource::Parallelism, accounts.peak_cores as f64));
        }
        let source = TaskSource::Blocks { bytes: totals.input, tasks: stage.planned_tasks };
        (totals.input > Bytes::ZERO).then(|| Self::new(source, cores))
    }
}

impl TaskSource {
    fn tasks(&self, cores: f64, data: f64) -> f64 {
        match *self {
            Self::Shuffle { partitions, coalescing: None, .. } => partitions as f64,
            Self::Shuffle { bytes, partitions, coalescing: Some(rule), .. } => {
                rule.tasks(bytes.as_f64() * data, partitions, cores)
            }
            Self::Files { bytes, files, splitting, is_splittable } => {
                let files = (files as f64 * data).max(1.0);
                let tasks = splitting.tasks(bytes.as_f64() * data, files, cores);
                if is_splittable { tasks } else { tasks.min(files) }
            }
            Self::Blocks { bytes, tasks } => (bytes.share_of(BLOCK_SIZE) * data).max(tasks.max(1).into()),
            Self::Cores | Self::Parallelism => cores,
        }
    }
}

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

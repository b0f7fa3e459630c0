//! What was cached, how large it was, and which tasks found their partition gone.
//!
//! Most logs have no block events. But a task counts a cached block that it reads as input, and a task that computes
//! the block again reads what the first computation read, and takes as long.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::StageStats;
use crate::stats::lower_median;
use crate::timeline::{PerStage, Rdd, Run, Stage, StageIndex, Task};
use crate::units::{Bytes, Millis, RddId};

/// A task that computes a partition again is slower than its peers by at least this share of the first computation.
const MIN_RECOMPUTE_SHARE: f64 = 0.4;
/// The blocks of one RDD stand in the same ratio to their source, within this much; and a second reading of a file
/// counts the same bytes as the first, within that much.
const BLOCK_SIZE_SPREAD: f64 = 0.05;
const SAME_BYTES: f64 = 0.005;

#[derive(Clone, Debug, Default)]
pub struct Caches {
    pub rdds: BTreeMap<RddId, CachedData>,
    pub reads: BTreeMap<StageIndex, CacheRead>,
}

/// A persisted RDD or DataFrame.
#[derive(Clone, Debug)]
pub struct CachedData {
    /// The stage that first computed it, and the later ones that wanted it.
    pub filler: StageIndex,
    pub readers: Vec<StageIndex>,
    pub size: Option<Bytes>,
    pub in_memory: bool,
    pub on_disk: bool,
}

/// A stage that has a task for each partition of some cached data.
#[derive(Clone, Debug)]
pub struct CacheRead {
    /// The oldest RDD that it reads, and the stage whose tasks left its blocks on their executors.
    pub rdd: RddId,
    pub filler: StageIndex,
    /// All that should be in memory while it runs. `None` if no size is known.
    pub wanted: Option<Bytes>,
    /// The stages whose work a task repeats if its blocks are gone, and how often. Empty if they go to disk.
    pub recomputes: Vec<(StageIndex, u32)>,
    /// The tasks that did so: positions in the stage.
    pub missed: Vec<u32>,
    /// The median time of the others.
    pub hit_time: Option<Millis>,
}

impl Caches {
    pub(super) fn new(run: &Run, stats: &PerStage<StageStats>) -> Self {
        let mut caches = Self::default();
        for (index, stage) in run.stages.iter_enumerated().filter(|(_, stage)| !stage.lineage.is_empty()) {
            let is_filled = |rdd: &Rdd| {
                caches.rdds.get(&rdd.id).is_some_and(|data| run.stages[data.filler].span.end <= stage.span.start)
            };
            let (read, computed): (Vec<_>, Vec<_>) =
                persisted_paths(stage, is_filled).into_iter().partition(|(rdd, _)| is_filled(rdd));
            if stats[index].succeeded == 0 {
                continue;
            }
            caches.note_reads(run, index, &read, stats);
            // A `take` computes only some partitions.
            for (rdd, _) in computed.iter().filter(|(rdd, _)| stage.planned_tasks > rdd.partitions / 2) {
                let (in_memory, on_disk) = (rdd.in_memory, rdd.on_disk);
                let data = CachedData { filler: index, readers: Vec::new(), size: None, in_memory, on_disk };
                caches.rdds.entry(rdd.id).or_insert(data);
            }
        }
        for logged in &run.cached {
            let sizes = logged.blocks.values().map(|&(_, memory, _)| memory).filter(|&size| size > Bytes::ZERO);
            if let (Some(data), Some(size)) = (caches.rdds.get_mut(&logged.id), lower_median(sizes.collect())) {
                data.size = data.size.or(Some(size * logged.partitions.into()));
            }
        }
        caches.sum_wanted();
        caches
    }

    fn note_reads(&mut self, run: &Run, index: StageIndex, read: &[(&Rdd, u32)], stats: &PerStage<StageStats>) {
        let stage = &run.stages[index];
        for (rdd, _) in read {
            self.rdds.entry(rdd.id).and_modify(|data| data.readers.push(index));
        }
        let (Some(&(newest, times)), Some(&(oldest, _))) = (read.first(), read.last()) else { return };
        if oldest.partitions != stage.planned_tasks {
            return;
        }
        let filler = self.rdds[&oldest.id].filler;
        let lost = persisted_paths(stage, |rdd| rdd.on_disk).into_iter().filter(|(rdd, _)| !rdd.on_disk);
        let recomputes = lost.filter_map(|(rdd, times)| Some((self.rdds.get(&rdd.id)?.filler, times))).collect_vec();
        let missed = if oldest.on_disk { Vec::new() } else { misses(stage, &run.stages[filler], &stats[filler]) };

        let tasks =
            stage.tasks.iter().zip(0..).filter(|(task, at)| task.succeeded() && missed.binary_search(at).is_err());
        let hits = tasks.map(|(task, _)| task).collect_vec();
        if !hits.is_empty() {
            let all = hits.iter().map(|task| task.metrics.input).sum::<Bytes>().per(hits.len() as u64);
            let older = read[1..].iter().filter_map(|(rdd, times)| Some(self.rdds[&rdd.id].size? * (*times).into()));
            let own = (all * stage.planned_tasks.into() - older.sum()).per(times.into());
            // A stage may read other input too, so the smallest figure is the best.
            self.rdds.entry(newest.id).and_modify(|data| {
                data.size = data.size.into_iter().chain([own]).filter(|&size| size > Bytes::ZERO).min();
            });
        }
        let hit_time = lower_median(hits.iter().map(|task| task.duration()).collect());
        self.reads.insert(index, CacheRead { rdd: oldest.id, filler, wanted: None, recomputes, missed, hit_time });
    }

    /// Data counts from its first computation to its last use. Spark evicts what is no longer read first.
    fn sum_wanted(&mut self) {
        let lives = self.rdds.values().filter(|data| data.in_memory);
        let lives = lives.filter_map(|data| Some((data.filler, *data.readers.last()?, data.size?))).collect_vec();
        let mut starts = lives.iter().map(|&(first, _, size)| (first, size)).sorted().peekable();
        let mut ends = lives.iter().map(|&(_, last, size)| (last, size)).sorted().peekable();
        let mut wanted = Bytes::ZERO;
        for (&stage, read) in &mut self.reads {
            wanted += starts.peeking_take_while(|&(first, _)| first <= stage).map(|(_, size)| size).sum();
            wanted = wanted - ends.peeking_take_while(|&(last, _)| last < stage).map(|(_, size)| size).sum();
            read.wanted = Some(wanted).filter(|&size| size > Bytes::ZERO);
        }
    }

    /// The most that should be in memory at once.
    pub fn peak(&self) -> Option<Bytes> {
        self.reads.values().filter_map(|read| read.wanted).max()
    }
}

/// The persisted RDDs that a stage's tasks reach, newest first, each with how often. They look no further than one
/// that `stops`.
fn persisted_paths(stage: &Stage, stops: impl Fn(&Rdd) -> bool) -> Vec<(&Rdd, u32)> {
    let mut paths: FxHashMap<RddId, u32> = stage.lineage.first().map(|last| (last.id, 1)).into_iter().collect();
    let mut reached = Vec::new();
    for rdd in &stage.lineage {
        let Some(&times) = paths.get(&rdd.id) else { continue };
        if rdd.in_memory || rdd.on_disk {
            reached.push((rdd, times));
            if stops(rdd) {
                continue;
            }
        }
        for &parent in &rdd.parents {
            let count = paths.entry(parent).or_default();
            *count = count.saturating_add(times);
        }
    }
    reached
}

/// The positions of the tasks that computed their partition again.
fn misses(stage: &Stage, filler: &Stage, filler_stats: &StageStats) -> Vec<u32> {
    let first: FxHashMap<u32, &Task> = filler.successes().map(|task| (task.index, task)).collect();
    let pairs = stage.tasks.iter().zip(0..).filter(|(task, _)| task.succeeded());
    let pairs = pairs.filter_map(|(task, at)| Some((task, *first.get(&task.index)?, at))).collect_vec();
    let Some(&(fastest, its_first, _)) = pairs.iter().min_by_key(|(task, ..)| task.duration()) else {
        return Vec::new();
    };
    let ratio = |task: &Task, first: &Task| task.metrics.input.share_of(first.metrics.input);
    let is_table = stage.operations.iter().any(|name| name.contains("InMemoryTableScan") || name.contains("In-memory"));
    // A cached table counts batches of thousands of rows as its records.
    let reads_source = |task: &Task, first: &Task| {
        if first.metrics.input == Bytes::ZERO {
            first.metrics.shuffle_read > Bytes::ZERO && task.metrics.shuffle_read >= first.metrics.shuffle_read
        } else if is_table {
            task.metrics.input_records > first.metrics.input_records / 2
        } else {
            (ratio(task, first) - 1.0).abs() <= SAME_BYTES
        }
    };
    let hit_time = if reads_source(fastest, its_first) { Millis::ZERO } else { fastest.duration() };
    let least = hit_time + filler_stats.duration.map_or(Millis::ZERO, |time| time.p25.scaled(MIN_RECOMPUTE_SHARE));
    let reads_unlike_a_hit = |task: &Task, first: &Task| {
        let hit_ratio = ratio(fastest, its_first);
        !is_table && (ratio(task, first) - hit_ratio).abs() > hit_ratio * BLOCK_SIZE_SPREAD
    };
    let missed = pairs.iter().filter(|&&(task, first, _)| {
        task.duration() > least && (reads_source(task, first) || reads_unlike_a_hit(task, first))
    });
    missed.map(|&(.., at)| at).collect()
}

//! A cache that stops fitting, or starts to.

use itertools::Itertools;

use super::workload::{StageWork, TaskWork, UNTIED, Workload};
use crate::analysis::{Analysis, CacheRead};
use crate::stats::{lower_median, median};
use crate::timeline::StageIndex;
use crate::units::{Bytes, Millis};

/// Blocks are large, fall unevenly on executors and need room to be unrolled, so they fill only this much of the pool.
const USABLE_SHARE: f64 = 0.78;
/// Computing a block again takes this many times as long as at first: the heap is full, and the source is remote.
const FULL_HEAP_SLOWDOWN: f64 = 1.25;
/// A block that went to disk is read back and decoded at this speed.
const DISK_BYTES_PER_MS: u64 = 100_000;
/// If no task of a stage found its block, one that did would take this share of the time.
const HIT_TIME_SHARE: f64 = 0.1;

/// How much storage memory the run had, and how much of it could be used.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Storage {
    /// Of one executor.
    pub pool: Bytes,
    usable: f64,
}

impl Storage {
    pub(super) fn of(analysis: &Analysis) -> Self {
        let (run, memory) = (analysis.run, analysis.memory);
        let logged = lower_median(run.workers().filter_map(|(_, executor)| executor.storage_memory).collect());
        let pool = logged.unwrap_or(memory.execution_pool(memory.heap));
        let capacity = pool * analysis.accounts.peak_executors.into();
        let held = |(&stage, read): (&StageIndex, &CacheRead)| {
            let found = 1.0 - read.missed.len() as f64 / f64::from(run.stages[stage].planned_tasks.max(1));
            read.wanted?.scaled(found).over(capacity)
        };
        let reads = || analysis.caches.reads.iter().filter(|(_, read)| !read.recomputes.is_empty());
        let when_full = median(reads().filter(|(_, read)| !read.missed.is_empty()).filter_map(held));
        let usable = match when_full {
            Some(share) => f64::midpoint(share.min(1.0), USABLE_SHARE),
            None => reads().filter_map(held).fold(USABLE_SHARE, f64::max),
        };
        Self { pool, usable }
    }

    /// The share of its blocks that a stage does not find, if so many bytes want this much storage memory.
    pub(super) fn miss_share(&self, wanted: Bytes, capacity: Bytes) -> f64 {
        (1.0 - capacity.scaled(self.usable).over(wanted).unwrap_or(1.0)).max(0.0)
    }

    /// The storage memory that holds so many bytes.
    pub(super) fn needed_for(&self, bytes: Bytes) -> Bytes {
        bytes.scaled(1.0 / self.usable.min(USABLE_SHARE))
    }
}

impl Workload {
    /// What it takes a task of this stage to get its partition back.
    pub(super) fn miss_time(&self, analysis: &Analysis, stage: StageIndex, read: &CacheRead) -> Millis {
        let tasks = &analysis.run.stages[stage].tasks;
        if let (Some(hit_time), [_, ..]) = (read.hit_time, &read.missed[..]) {
            let missed = read.missed.iter().map(|&at| tasks[at as usize].duration() - hit_time);
            return missed.sum::<Millis>().per(read.missed.len() as u64);
        }
        if read.recomputes.is_empty() {
            return Millis(analysis.stages[stage].totals.input.per(tasks.len() as u64).0 / DISK_BYTES_PER_MS);
        }
        let first_time = |filler: StageIndex| self.stages[filler].total().per(self.stages[filler].tasks.len() as u64);
        read.recomputes
            .iter()
            .map(|&(filler, times)| first_time(filler) * times.into())
            .sum::<Millis>()
            .scaled(FULL_HEAP_SLOWDOWN)
    }
}

impl StageWork {
    /// Makes every task find its block.
    pub(super) fn without_misses(&mut self, read: &CacheRead) {
        if read.missed.is_empty() || !self.is_recorded || self.first_attempts == 0 {
            return;
        }
        let is_miss = |work: &TaskWork| read.missed.binary_search(&work.source).is_ok();
        let hits = self.tasks.iter().filter(|work| !is_miss(work)).map(|work| work.hold).collect_vec();
        let guess = self.total().per(self.tasks.len() as u64).scaled(HIT_TIME_SHARE).compact();
        let (time, not_before) = (lower_median(hits).unwrap_or(guess), self.tasks[0].not_before);
        // The others were held up by the misses, in garbage collection and in waits for locality.
        self.map(|work| TaskWork { hold: time, done: time, not_before, ..work });
        self.tied_to = Some(read.filler);
    }

    /// Makes this share of the tasks get their block back. No executor has it, so they go last.
    pub(super) fn with_misses(&mut self, share: f64, miss_time: Millis) {
        let misses = share * self.first_attempts as f64;
        let (count, mut position) = (self.first_attempts, 0);
        self.map(|work| {
            let later = count.checked_sub(position + 1);
            position += 1;
            match later.map(|later| (misses - later as f64).min(1.0)) {
                Some(part) if part > 0.0 => TaskWork { partition: UNTIED, ..work.lengthened(miss_time.scaled(part)) },
                _ => work,
            }
        });
    }
}

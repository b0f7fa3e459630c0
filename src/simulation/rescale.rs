//! The workload on another cluster, or with more data: task counts and task times both change.

use super::Simulator;
use super::history::Correction;
use super::workload::{StageWork, Workload};
use crate::analysis::StageStats;
use crate::timeline::{Stage, StageIndex};
use crate::units::{Bytes, Millis};

/// Past this, more tasks change no estimate, and only cost time to replay.
const MAX_TASKS: usize = 20_000;
/// A task's wait for shuffle data grows nearly as fast as the tasks that fetch at once, and its time writing output
/// far more slowly. Both are exponents, fitted on real clusters, and hold up to so many times the tasks.
const FETCH_SHARING: f64 = 0.85;
const OUTPUT_SHARING: f64 = 0.17;
const MAX_SHARING_GROWTH: f64 = 8.0;
/// In local mode all tasks share one machine's caches and memory bus, and its cores with the compiler and collector.
/// With very many, each needs this much more CPU time than it would alone; with two, half of that. Fitted on
/// `testdata/cores`. A cluster's hosts stay as busy at any size, since other jobs take the room that is left.
const HOST_SHARING: f64 = 0.7;
/// Writing is not timed. No disk or store is slower than this for one task.
const SLOWEST_WRITE_BYTES_PER_MS: u64 = 10_000;
/// What a task takes to spill data and read it back, by its size in memory.
const SPILL_BYTES_PER_MS: f64 = 800_000.0;
/// A task's rows take at most this many times their compressed size. The rest of its peak is pages it never filled.
const MAX_EXPANSION: u64 = 4;
/// A task of this length spends half of it on its data. Shorter ones are mostly set-up and code not yet compiled.
const HALF_FOR_DATA: f64 = 400.0;

/// The conditions to replay under.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub executors: u32,
    pub cores: u32,
    /// All cores against the recorded peak, and the data against the recorded.
    pub growth: f64,
    pub data: f64,
    pub heap: Bytes,
    pub task_counts_follow: bool,
}

/// How far the workload moved from the recorded one.
#[derive(Clone, Debug, Default)]
pub struct Shifts {
    /// Some stage's task count differs.
    pub is_recounted: bool,
    /// The task time that sharing and spill add or take away, summed without its sign.
    pub contention: Millis,
    /// The task time of getting blocks back, as recorded and now.
    pub recomputing: (Millis, Millis),
    /// The largest share of its blocks that a stage would compute again.
    pub miss_share: f64,
    /// The stages that did not spill and now would.
    pub spilling: Vec<StageIndex>,
}

impl Simulator<'_> {
    pub(super) fn rescaled(&self, base: &Workload, target: Target, learned: Option<&Correction>) -> (Workload, Shifts) {
        let (analysis, recorded) = (self.analysis, self.recorded_target());
        let (mut workload, mut shifts) = (base.clone(), Shifts::default());
        let has_other_memory = (target.executors, target.heap, target.data) != (recorded.executors, recorded.heap, 1.0);
        for (index, stage) in analysis.run.stages.iter_enumerated() {
            let (stats, read) = (&analysis.stages[index], analysis.caches.reads.get(&index));
            let old_count = workload.stages[index].first_attempts;
            if old_count == 0 {
                continue;
            }
            let count = match (read, workload.stages[index].partitioning) {
                (Some(read), _) if base.stages[read.filler].first_attempts == old_count => {
                    workload.stages[read.filler].first_attempts
                }
                (_, Some(rule)) => {
                    let growth = if target.task_counts_follow { target.growth } else { 1.0 };
                    rule.tasks(old_count, growth, target.data)
                }
                _ => old_count,
            };
            let count = learned.map_or(count, |learned| learned.tasks(index, count));
            let count = count.clamp(1, old_count.max((MAX_TASKS as f64 * target.data) as usize));
            shifts.is_recounted |= count != old_count;

            let work = &mut workload.stages[index];
            let read = read.filter(|read| has_other_memory && read.wanted.is_some());
            if let Some(read) = read {
                work.without_misses(read);
            }
            work.resize(count, target.data, stage, stats);
            if let Some(read) = read {
                let miss_time = self.workload.miss_time(analysis, index, read);
                let wanted = read.wanted.unwrap_or_default();
                let mut share = self.storage.miss_share(wanted.scaled(target.data), self.storage_memory(target));
                if read.recomputes.is_empty() {
                    // What went to disk in the recorded run is in the tasks' time already.
                    share = (share - self.storage.miss_share(wanted, self.storage_memory(recorded))).max(0.0);
                } else {
                    shifts.miss_share = shifts.miss_share.max(share);
                }
                if share > 0.0 {
                    work.with_misses(share, miss_time.scaled(target.data * old_count as f64 / count as f64));
                }
                shifts.recomputing.0 += miss_time * read.missed.len() as u64;
                shifts.recomputing.1 += miss_time.scaled(share * target.data * old_count as f64);
            }

            let before = Crowding::new(self, index, stats.succeeded as usize, recorded);
            let now = Crowding::new(self, index, count, target);
            let extra = now.extra_time(&before, stats);
            work.pace = (1.0 + extra / stats.task_time.as_f64().max(1.0)).max(0.1);
            work.pace *= learned.map_or(1.0, |learned| learned.pace(index));
            shifts.contention += Millis::from_f64(extra.abs() * target.data);
            if now.spill > 0.0 && before.spill == 0.0 {
                shifts.spilling.push(index);
            }
        }
        (workload, shifts)
    }

    /// The storage memory of all executors.
    pub(super) fn storage_memory(&self, target: Target) -> Bytes {
        let memory = self.analysis.memory;
        let per_heap = memory.execution_pool(target.heap).over(memory.execution_pool(memory.heap)).unwrap_or(1.0);
        self.storage.pool.scaled(per_heap) * target.executors.into()
    }
}

impl StageWork {
    fn resize(&mut self, count: usize, data: f64, stage: &Stage, stats: &StageStats) {
        if data == 1.0 {
            if count != self.first_attempts {
                self.repartition(count, stage, stats);
            }
            return;
        }
        let total = self.total();
        let task_time = total.as_f64() / self.first_attempts as f64;
        let has_data = stats.totals.records_read() > 0 || stats.totals.read() > Bytes::ZERO;
        let variable = total.scaled(if has_data { task_time / (task_time + HALF_FOR_DATA) } else { 0.0 });
        self.stretch_to(|total| total - variable + variable.scaled(data));
        if count != self.first_attempts {
            self.deal_out(count, variable.scaled(data), stage, stats);
        }
    }
}

/// What the tasks of one stage share.
struct Crowding {
    /// The tasks that run at once, and by what factor they stretch each other's CPU time.
    running: f64,
    cpu_slowdown: f64,
    /// The bytes that do not fit, for the recorded amount of data.
    spill: f64,
}

impl Crowding {
    fn new(simulator: &Simulator, index: StageIndex, tasks: usize, target: Target) -> Self {
        let (analysis, tasks) = (simulator.analysis, tasks.max(1) as f64);
        let (totals, executors) = (&analysis.stages[index].totals, f64::from(target.executors.max(1)));
        let slots = f64::from(simulator.workload.shape.stages[index].slots_on(target.cores));
        let running = tasks.min(slots * executors);
        let per_executor = (running / executors).max(1.0);
        let held = if totals.memory_spill > Bytes::ZERO {
            totals.peak_memory + totals.memory_spill
        } else {
            totals.peak_memory.min(totals.read() * MAX_EXPANSION)
        };
        let room = analysis.memory.execution_pool(target.heap).as_f64() / per_executor * tasks;
        let cpu_slowdown = if analysis.run.is_local() { 1.0 + HOST_SHARING * (1.0 - 1.0 / per_executor) } else { 1.0 };
        Self { running, cpu_slowdown, spill: (held.as_f64() - room / target.data).max(0.0) }
    }

    /// How much longer the recorded tasks would take like this than they did like that, in milliseconds.
    fn extra_time(&self, before: &Self, stats: &StageStats) -> f64 {
        let totals = &stats.totals;
        let growth = (self.running / before.running).clamp(1.0 / MAX_SHARING_GROWTH, MAX_SHARING_GROWTH);
        let cpu = totals.cpu.millis().min(stats.run_time);
        let writing =
            (stats.run_time - cpu - totals.shuffle_time()).min(Millis(totals.output.0 / SLOWEST_WRITE_BYTES_PER_MS));

        let for_spill = ((self.spill - before.spill).max(-totals.memory_spill.as_f64()) / SPILL_BYTES_PER_MS)
            .clamp(-stats.run_time.as_f64() / 2.0, stats.run_time.as_f64());
        totals.fetch_wait.as_f64() * (growth.powf(FETCH_SHARING) - 1.0)
            + writing.as_f64() * (growth.powf(OUTPUT_SHARING) - 1.0)
            + cpu.as_f64() * (self.cpu_slowdown / before.cpu_slowdown - 1.0)
            + for_spill
    }
}

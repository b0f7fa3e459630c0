//! Executors, resource profiles and cached blocks.

use std::collections::BTreeMap;

use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};
use typed_index_collections::ti_vec;

use super::BuildContext;
use crate::eventlog::event::{
    BlockInfo, BlockManager, ExecutorAdded, ExecutorRemoved, ProfileAdded, RddInfo, StageExecutorMetrics,
};
use crate::spark::settings::{EXECUTOR_CORES, TASK_CPUS};
use crate::stats::levels;
use crate::timeline::{
    CachedRdd, Executor, ExecutorIndex, MemorySample, Peak, Peaks, PerExecutor, Platform, Removal, Run,
};
use crate::units::{Millis, ProfileId, RddId, Span, Timestamp};

const DRIVER: &str = "driver";

#[derive(Clone)]
pub(super) struct ClusterBuilder {
    executors: PerExecutor<ExecutorDraft>,
    positions: FxHashMap<CompactString, ExecutorIndex>,
    profiles: FxHashMap<ProfileId, TaskNeeds>,
    cached: BTreeMap<RddId, CachedRdd>,
}

#[derive(Clone, Default)]
struct ExecutorDraft {
    executor: Executor,
    announced: Option<Timestamp>,
    /// The life of its block manager, which stands in where executor events are missing.
    registered: Option<Timestamp>,
    unregistered: Option<Timestamp>,
}

/// What one task of a resource profile takes.
#[derive(Clone, Copy, Default)]
pub(super) struct TaskNeeds {
    pub cpus: Option<u32>,
    pub per_executor: Option<u32>,
}

impl Default for ClusterBuilder {
    fn default() -> Self {
        let driver = ExecutorDraft {
            executor: Executor { id: DRIVER.into(), ..Executor::default() },
            ..ExecutorDraft::default()
        };
        let positions = [DRIVER, "<driver>"].map(|id| (id.into(), ExecutorIndex::DRIVER)).into_iter().collect();
        Self { executors: ti_vec![driver], positions, profiles: FxHashMap::default(), cached: BTreeMap::new() }
    }
}

impl ClusterBuilder {
    /// The position of an executor, which is created if this is the first word of it.
    pub(super) fn position(&mut self, id: &str, host: &str, context: &mut BuildContext) -> ExecutorIndex {
        let position = self.positions.get(id).copied().unwrap_or_else(|| {
            let executor = Executor { id: context.texts.keep(id), ..Executor::default() };
            let position = self.executors.push_and_get_key(ExecutorDraft { executor, ..ExecutorDraft::default() });
            self.positions.insert(id.into(), position);
            position
        });
        let executor = &mut self.executors[position].executor;
        if executor.host.is_empty() && !host.is_empty() {
            executor.host = context.texts.keep(host);
        }
        position
    }

    fn known(&mut self, id: &str) -> Option<&mut ExecutorDraft> {
        self.positions.get(id).map(|&position| &mut self.executors[position])
    }

    pub(super) fn added(&mut self, event: &ExecutorAdded, context: &mut BuildContext) {
        let position = self.position(&event.id, &event.info.host, context);
        let ExecutorDraft { executor, announced, .. } = &mut self.executors[position];
        if announced.is_some() {
            context.damage.repeated_events += 1;
        } else if event.info.cores > 0 {
            *announced = Some(context.time_or_now(event.time));
            (executor.cores, executor.profile, executor.requested) =
                (event.info.cores.into(), event.info.profile, event.info.requested);
        }
    }

    pub(super) fn removed(&mut self, event: &ExecutorRemoved, context: &mut BuildContext) {
        let removal = Removal { time: context.time_or_now(event.time), reason: context.texts.error(&event.reason) };
        match self.known(&event.id) {
            Some(draft) => {
                draft.executor.removal.get_or_insert(removal);
            }
            None => context.damage.stray_events += 1,
        }
    }

    pub(super) fn excluded(&mut self, id: &str) {
        if let Some(draft) = self.known(id) {
            draft.executor.excluded = true;
        }
    }

    pub(super) fn block_manager_added(&mut self, event: &BlockManager, context: &mut BuildContext) {
        let position = self.position(&event.id.executor, &event.id.host, context);
        let draft = &mut self.executors[position];
        (draft.registered, draft.unregistered) = (draft.registered.or(context.saw(event.time)), None);
        draft.executor.storage_memory = event.memory;
        draft.executor.off_heap_storage_memory = event.off_heap_memory;
    }

    pub(super) fn block_manager_removed(&mut self, event: &BlockManager, context: &mut BuildContext) {
        if let Some(draft) = self.known(&event.id.executor) {
            draft.unregistered = context.saw(event.time);
        }
    }

    pub(super) fn stage_peaks(&mut self, event: &StageExecutorMetrics, context: &mut BuildContext) {
        if let Some(&position) = self.positions.get(&event.executor) {
            self.sampled(position, &event.peaks, context.time_or_now(None));
        }
    }

    pub(super) fn sampled(&mut self, position: ExecutorIndex, peaks: &Peaks, time: Timestamp) {
        let executor = &mut self.executors[position].executor;
        executor.peaks.raise_to(peaks);
        let is_new = |heap: &_| executor.samples.last().is_none_or(|last| last.heap != *heap);
        if let Some(heap) = peaks.bytes(Peak::JVMHeapMemory).filter(is_new) {
            executor.samples.push(MemorySample { time, heap });
        }
    }

    pub(super) fn profile_added(&mut self, event: &ProfileAdded) {
        let custom = event.task.iter().filter(|(name, _)| *name != "cpus");
        let fits = custom.filter_map(|(name, task)| tasks_that_fit(event.executor.get(name)?.amount, task.amount));
        let cpus = event.task.get("cpus").map(|cpus| cpus.amount as u32);
        self.profiles.insert(event.id, TaskNeeds { cpus, per_executor: fits.min() });
    }

    pub(super) fn task_needs(&self, profile: ProfileId, run: &Run) -> TaskNeeds {
        let needs = self.profiles.get(&profile).copied().unwrap_or_default();
        let gpus = |owner| run.settings.get(&format!("spark.{owner}.resource.gpu.amount"))?.parse().ok();
        let by_settings = || tasks_that_fit(gpus("executor")?, gpus("task")?).filter(|_| profile == ProfileId(0));
        TaskNeeds {
            cpus: needs.cpus.or_else(|| run.conf().set(&TASK_CPUS)?.try_into().ok()),
            per_executor: needs.per_executor.or_else(by_settings),
        }
    }

    pub(super) fn persisted(&mut self, rdd: &RddInfo, context: &mut BuildContext) {
        let cached = self.cached.entry(rdd.id).or_default();
        (cached.id, cached.partitions, cached.wants_memory) = (rdd.id, rdd.partitions, rdd.level.memory);
        cached.name = context.texts.keep(&rdd.name);
    }

    pub(super) fn block_updated(&mut self, block: &BlockInfo) {
        if let (Some((rdd, partition)), Some(&executor)) =
            (block.partition(), self.positions.get(&block.manager.executor))
            && let Some(cached) = self.cached.get_mut(&rdd).filter(|cached| !cached.released)
        {
            // An evicted block still reports the size that it had.
            let sizes = (block.memory * block.level.memory.into(), block.disk * block.level.disk.into());
            cached.blocks.insert(partition, (executor, sizes.0, sizes.1));
        }
    }

    pub(super) fn unpersisted(&mut self, rdd: RddId) {
        self.cached.entry(rdd).and_modify(|cached| cached.released = true);
    }

    pub(super) fn removal_time(&self, position: ExecutorIndex) -> Option<Timestamp> {
        self.executors[position].executor.removal.as_ref().map(|removal| removal.time)
    }

    /// Drops released RDDs, all but the latest memory samples, and executors that are long gone and not `in_use`.
    /// Returns the new position of each executor that stays.
    pub(super) fn forget_removed(
        &mut self,
        in_use: &FxHashSet<ExecutorIndex>,
        is_long_past: impl Fn(Timestamp) -> bool,
    ) -> PerExecutor<ExecutorIndex> {
        let is_gone = |at| {
            at != ExecutorIndex::DRIVER && !in_use.contains(&at) && self.removal_time(at).is_some_and(&is_long_past)
        };
        let gone: PerExecutor<_> = self.executors.keys().map(is_gone).collect();
        let mut new_positions = PerExecutor::new();
        for (mut draft, &is_gone) in std::mem::take(&mut self.executors).into_iter().zip(&gone) {
            new_positions.push(self.executors.next_key());
            draft.executor.samples = draft.executor.samples.pop().into_iter().collect();
            if !is_gone {
                self.executors.push(draft);
            }
        }
        let renumber = |position: &mut ExecutorIndex| !gone[std::mem::replace(position, new_positions[*position])];
        self.positions.retain(|_, position| renumber(position));
        self.cached.retain(|_, rdd| !rdd.released);
        for rdd in self.cached.values_mut() {
            rdd.blocks.retain(|_, (executor, ..)| renumber(executor));
        }
        new_positions
    }

    pub(super) fn finish(mut self, run: &mut Run, context: &mut BuildContext) {
        self.infer_unannounced(run, context);
        let whole = run.application.span;
        let settle = |ExecutorDraft { executor, announced, registered, unregistered }| {
            let end =
                executor.removal.as_ref().map(|removal| removal.time).or(unregistered.filter(|_| announced.is_none()));
            let life = Span::new(announced.or(registered).unwrap_or(whole.start), end.unwrap_or(whole.end));
            Executor { life: life.within(whole), ..executor }
        };
        run.executors = self.executors.into_iter().map(settle).collect();
        run.cached = self.cached.into_values().filter(|rdd| !rdd.blocks.is_empty()).collect();
        if run.application.platform == Platform::Unknown && run.executors[ExecutorIndex::DRIVER].cores > 0 {
            run.application.platform = Platform::Local;
        }
    }

    /// Gives cores to executors that ran tasks without an `ExecutorAdded`, which Spark before 1.3 never wrote.
    fn infer_unannounced(&mut self, run: &Run, context: &mut BuildContext) {
        let mut changes: BTreeMap<ExecutorIndex, Vec<(Timestamp, i64)>> = BTreeMap::new();
        let is_all_announced = self.executors.iter().all(|draft| draft.announced.is_some());
        if is_all_announced {
            return;
        }
        for stage in &run.stages {
            for task in stage.tasks.iter().filter(|task| self.executors[task.executor].announced.is_none()) {
                // Run time, unlike the finish, cannot overlap the slot's next task.
                let end = task.span.start + stage.run_time(&task.metrics).max(Millis(1));
                let cpus = i64::from(stage.task_cpus);
                changes.entry(task.executor).or_default().extend([(task.span.start, cpus), (end, -cpus)]);
            }
        }
        let configured = run.conf().set(&EXECUTOR_CORES).filter(|_| run.application.platform != Platform::Local);
        let configured = configured.and_then(|cores| u16::try_from(cores).ok());
        for (position, changes) in changes {
            let busy = levels(changes).map(|(_, busy)| busy);
            let observed = u16::try_from(busy.max().unwrap_or(1)).unwrap_or(u16::MAX);
            self.executors[position].executor.cores = observed.max(configured.unwrap_or(1)).into();
            context.damage.unannounced_executors += 1;
        }
    }
}

fn tasks_that_fit(executor_amount: f64, task_amount: f64) -> Option<u32> {
    (task_amount > 0.0 && executor_amount >= task_amount).then(|| (executor_amount / task_amount) as u32)
}

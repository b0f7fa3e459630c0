//! What a reader of the estimates should know.

use super::SizeSweep;
use crate::analysis::Analysis;
use crate::simulation::{Doubt, Limit};
use crate::units::Bytes;
use crate::words::{count, percent};

impl SizeSweep<'_> {
    pub(super) fn notes(&self, limit: Limit) -> Vec<String> {
        let (simulator, run) = (self.scenario.simulator, self.analysis().run);
        let mut notes = Vec::from_iter(self.memory_warning());
        match simulator.doubt() {
            Some(Doubt::ModelError) => {
                let error = percent(simulator.model_error().abs());
                notes.push(format!("This log cannot support an estimate: its own replay is {error} off."));
            }
            Some(Doubt::NoStageParents) => {
                notes.push(
                    "This log cannot support an estimate: Spark before 1.4 does not log which stage waits for which."
                        .to_owned(),
                );
            }
            _ => {}
        }
        if !run.is_whole_success() {
            notes.push(
                "The run failed or did not finish, so only the work that it got through is simulated.".to_owned(),
            );
        }
        let by_limit = match limit {
            Limit::Fixed => None,
            Limit::Demand => Some("Demand limited the executors: a higher cap changes little."),
            Limit::MaxExecutors => Some("spark.dynamicAllocation.maxExecutors limited the executors."),
            Limit::Capacity => Some("The cluster's capacity limited the executors: more of them means more nodes."),
        };
        notes.extend(by_limit.map(str::to_owned));
        notes.extend(self.cache_note());
        if run.is_streaming() {
            notes.push(
                "Streaming batches keep their trigger times, so more executors do not end the run sooner.".to_owned(),
            );
        }
        if simulator.follows_parallelism() {
            notes.push("spark.default.parallelism equals the cluster's cores. The estimates take it to stay so, and shuffles to follow it.".to_owned());
        } else if let elastic @ 1.. = simulator.elastic_stages() {
            notes.push(format!("The task count of {} follows the cluster's size.", count(elastic as u64, "stage")));
        }
        let Analysis { nodes, accounts, .. } = self.analysis();
        if let Some(2..) = nodes.count.filter(|_| nodes.executors_per_node > 1) {
            let most = nodes.executors_per_node;
            notes.push(format!(
                "A node holds up to {most} executors. A smaller cluster saves money only if it frees a node."
            ));
        } else {
            notes.extend(nodes.frees_none(1, accounts));
        }
        notes
    }

    /// How many executors the cached data needs, if that is near the sizes in question.
    fn cache_note(&self) -> Option<String> {
        let (analysis, peak) = (self.analysis(), self.analysis().accounts.peak_executors);
        let (storage, needed) = self.scenario.storage(self.size(peak));
        let executors = (needed.over(storage)? * f64::from(peak)).ceil() as u64;
        let is_recomputed = analysis.caches.reads.values().any(|read| !read.recomputes.is_empty());
        (is_recomputed && executors > 1).then(|| {
            let size = analysis.caches.peak().unwrap_or(Bytes::ZERO).scaled(self.scenario.data);
            format!(
                "The cached data ({size}) needs at least {}. On fewer, tasks compute it again and again.",
                count(executors, "executor")
            )
        })
    }

    /// Which second run would narrow the ranges most: the one, at half or double the size, that is least certain.
    pub fn second_run(&self) -> Option<u32> {
        let (simulator, peak) = (self.scenario.simulator, self.analysis().accounts.peak_executors);
        if simulator.past_runs().0 > 0 || simulator.doubt().is_some() || self.analysis().run.is_local() {
            return None;
        }
        let width = |executors: u32| {
            let row = self.row(self.size(executors));
            (row.high_ms - row.low_ms).share_of(row.wall_ms)
        };
        [peak / 2, peak.saturating_mul(2)]
            .into_iter()
            .filter(|&executors| executors > 0)
            .max_by(|&a, &b| width(a).total_cmp(&width(b)))
    }

    pub(super) fn memory_warning(&self) -> Option<String> {
        let (analysis, memory) = (self.analysis(), self.analysis().memory);
        let (cores, heap) = (self.cores.unwrap_or(self.recorded_cores()), self.scenario.memory().heap);
        let need = |cores: u32| {
            let stages = analysis.run.stages.iter().zip(&analysis.stages);
            let at_once = |stage: &crate::timeline::Stage| (cores / stage.task_cpus).min(stage.planned_tasks);
            stages.map(|(stage, stats)| (stats.peak_task_memory * at_once(stage).into(), stage.id)).max()
        };
        let ((needed, stage), (needed_before, _)) = (need(cores)?, need(self.recorded_cores())?);
        let (pool, pool_before) = (memory.execution_pool(heap), memory.execution_pool(memory.heap));
        (needed > pool && needed.share_of(pool) > needed_before.share_of(pool_before)).then(|| {
            format!(
                "Memory would no longer fit: on {cores} cores the tasks of stage {stage} need up to {needed} an executor, and a \
                 {heap} heap leaves them {pool}. They would spill, or run out of memory. It takes a heap of {}.",
                memory.heap_for_pool(needed)
            )
        })
    }
}

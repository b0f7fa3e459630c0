//! The table of simulated cluster sizes, and the sizes to recommend.

use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cost, Prices};
use crate::analysis::{Analysis, Memory};
use crate::simulation::{Limit, MAX_EXECUTORS, SAME_TIME_FACTOR, Scenario, Simulator, Size, size_conf};
use crate::units::{Bytes, Millis};
use crate::words::{about, count, percent};

pub(super) const USUAL_PERCENTS: [u32; 12] = [10, 20, 50, 80, 100, 110, 120, 150, 200, 300, 400, 500];
/// With one executor, the steps of the table by cores.
const CORE_PERCENTS: [u32; 7] = [25, 50, 100, 110, 120, 150, 200];
/// A replay that is further off than this has missed something about the run.
const MAX_MODEL_ERROR: f64 = 0.15;

/// One simulated cluster.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Row {
    /// At the peak; under dynamic allocation, the cap.
    pub executors: u32,
    /// Of the recorded peak executors or, in a table by cores, of the recorded cores.
    pub percent: u32,
    /// The cores of each executor.
    pub cores_per_executor: u32,
    /// The estimated wall time.
    pub wall_ms: Millis,
    /// The low end of its range.
    pub low_ms: Millis,
    /// The high end of its range.
    pub high_ms: Millis,
    /// The used share of the allocated core time.
    pub utilization: f64,
    /// The estimated cost.
    #[serde(flatten)]
    pub cost: Cost,
    /// This is the cluster that the run had.
    pub recorded: bool,
}

/// The sizes worth choosing, and how far to trust the estimates.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Scaling {
    /// False if the log is too damaged, or the replay too far off, for its estimates to be trusted.
    pub reliable: bool,
    /// Why the run had no more executors.
    pub limited_by: Option<Limit>,
    /// In local mode or with one executor: that executor with other numbers of cores.
    pub by_cores: Vec<Row>,
    /// The same sizes with the top findings fixed. Only the HTML report fills it in.
    pub with_fixes: Vec<Row>,
    /// The cheapest size that keeps the time. `null` for a failed, unfinished or damaged run.
    pub keeps_time: Option<Choice>,
    /// The size past which a percent less time costs more than a percent more.
    pub knee: Option<Choice>,
    /// The answer for a deadline, if one was given.
    pub deadline: Option<Deadline>,
    /// What a reader of the estimates should know.
    pub notes: Vec<String>,
}

/// A recommended size.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    /// At the peak; under dynamic allocation, the cap.
    pub executors: u32,
    /// The cores of each executor.
    pub cores_per_executor: u32,
    /// The estimated wall time.
    pub wall_ms: Millis,
    /// The estimated cost.
    #[serde(flatten)]
    pub cost: Cost,
    /// The settings that give this size, as `name=value`. Empty if it is the recorded one.
    pub conf: Vec<String>,
}

/// Which cluster meets a deadline.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Deadline {
    /// The wall time that was asked for.
    pub deadline_ms: Millis,
    /// The cheapest size that meets it; if none does, `reason` says why.
    pub cheapest: Option<Choice>,
    /// Why no size meets it.
    pub reason: Option<String>,
}

impl Scaling {
    pub(super) fn unsupported(analysis: &Analysis) -> Self {
        let lack = if analysis.run.jobs.is_empty() { "no job ran" } else { "no task ran for a measurable time" };
        Self { notes: vec![format!("There is nothing to simulate: {lack}.")], ..Self::default() }
    }
}

/// Simulates one scenario at many sizes.
pub(super) struct SizeSweep<'a> {
    pub analysis: &'a Analysis<'a>,
    pub simulator: &'a Simulator<'a>,
    pub scenario: &'a Scenario<'a>,
    pub prices: Prices,
    /// Each executor's cores and heap, where they differ from the recorded ones.
    pub cores: Option<u32>,
    pub heap: Option<Bytes>,
}

/// `floor(count x percent / 100)`, with zero left out.
pub(super) fn at_percents(count: u32, percents: &[u32]) -> Vec<(u32, u32)> {
    let scaled = percents
        .iter()
        .map(|&percent| ((u64::from(count) * u64::from(percent) / 100).min(u32::MAX.into()) as u32, percent));
    scaled.filter(|&(count, _)| count > 0).collect()
}

impl SizeSweep<'_> {
    pub(super) fn size(&self, executors: u32) -> Size {
        Size { executors, cores: self.cores }
    }

    fn recorded_cores(&self) -> u32 {
        self.analysis.accounts.cores_per_executor.unwrap_or(1)
    }

    fn cost(&self, size: Size) -> Cost {
        let (estimate, memory) = (self.scenario.estimate(size), self.analysis.memory);
        let container = Memory { heap: self.heap.unwrap_or(memory.heap), ..memory }.container();
        Cost::new(estimate.allocated, estimate.executor_time, container, self.prices)
    }

    fn row(&self, size: Size, percent: u32) -> Row {
        let (estimate, (low_ms, high_ms)) = (self.scenario.estimate(size), self.scenario.range(size));
        let cores_per_executor = size.cores.unwrap_or(self.recorded_cores());
        Row {
            executors: size.executors,
            percent,
            cores_per_executor,
            wall_ms: estimate.wall,
            low_ms,
            high_ms,
            utilization: estimate.used.share_of(estimate.allocated),
            cost: self.cost(size),
            recorded: size.executors == self.analysis.accounts.peak_executors
                && cores_per_executor == self.recorded_cores(),
        }
    }

    /// A row for each size and its percentage. Equal sizes are replayed once.
    pub(super) fn rows(&self, sizes: &[(Size, u32)]) -> Vec<Row> {
        let distinct = sizes.iter().map(|&(size, _)| size).unique().collect_vec();
        let rows: rustc_hash::FxHashMap<_, _> =
            distinct.into_par_iter().map(|size| (size, self.row(size, 0))).collect();
        sizes.iter().map(|&(size, percent)| Row { percent, ..rows[&size] }).collect()
    }

    pub(super) fn usual_sizes(&self) -> Vec<(Size, u32)> {
        let counts = at_percents(self.analysis.accounts.peak_executors, &USUAL_PERCENTS);
        counts.into_iter().map(|(executors, percent)| (self.size(executors), percent)).collect()
    }

    /// The usual twelve sizes, and the advice that follows from them.
    pub(super) fn usual(&self, deadline: Option<Millis>) -> (Vec<Row>, Scaling) {
        rayon::join(|| self.rows(&self.usual_sizes()), || self.scaling(deadline))
    }

    pub(super) fn scaling(&self, deadline: Option<Millis>) -> Scaling {
        let (analysis, simulator) = (self.analysis, self.simulator);
        let (run, peak) = (analysis.run, analysis.accounts.peak_executors);
        let least_cores = run.stages.iter().map(|stage| stage.task_cpus).max().unwrap_or(1);
        let core_steps =
            at_percents(self.recorded_cores(), &CORE_PERCENTS).into_iter().filter(|&(cores, _)| cores >= least_cores);
        let core_steps = core_steps.filter(|_| peak == 1 && self.cores.is_none());
        let by_cores = self.rows(
            &core_steps.map(|(cores, percent)| (Size { executors: 1, cores: Some(cores) }, percent)).collect_vec(),
        );

        // One machine grows by cores, a cluster by executors.
        let by_cores_alone = run.is_local() && self.cores.is_none();
        let sizes = |count: u32| {
            if by_cores_alone { Size { executors: 1, cores: Some(count.max(least_cores)) } } else { self.size(count) }
        };
        let known = if by_cores_alone {
            by_cores.iter().map(|row| row.cores_per_executor).collect_vec()
        } else {
            self.usual_sizes().iter().map(|(size, _)| size.executors).collect()
        };
        let known = known.into_iter().dedup().collect_vec();
        // The scenario remembers its replays, so the searches below find these done.
        known.par_iter().for_each(|&count| {
            self.scenario.estimate(sizes(count));
        });
        let most = if by_cores_alone { u16::MAX.into() } else { MAX_EXECUTORS };
        let cheapest_within = |time: Millis| {
            let smallest = self.scenario.smallest_within(time, &known, most, sizes)?;
            let fitting = known
                .iter()
                .copied()
                .chain([smallest])
                .filter(|&count| self.scenario.estimate(sizes(count)).wall <= time);
            fitting
                .min_by_key(|&count| (self.scenario.estimate(sizes(count)).allocated, count))
                .map(|count| self.choice(sizes(count)))
        };

        let reliable = !run.damage.weakens_figures() && simulator.model_error().abs() <= MAX_MODEL_ERROR;
        let fits = self.memory_warning().is_none();
        let can_advise = reliable && fits && run.is_whole_success() && !(run.is_local() && self.cores.is_some());
        let limit = simulator.limit();
        Scaling {
            reliable,
            limited_by: Some(limit),
            keeps_time: can_advise.then(|| cheapest_within(analysis.wall().scaled(SAME_TIME_FACTOR))).flatten(),
            knee: can_advise
                .then(|| self.scenario.knee(&known, sizes))
                .flatten()
                .map(|count| self.choice(sizes(count))),
            deadline: deadline.map(|deadline_ms| {
                let cheapest = cheapest_within(deadline_ms);
                Deadline { deadline_ms, reason: cheapest.is_none().then(|| self.why_not_faster(sizes(most))), cheapest }
            }),
            notes: self.notes(limit),
            by_cores,
            with_fixes: Vec::new(),
        }
    }

    fn choice(&self, size: Size) -> Choice {
        let cores_per_executor = size.cores.unwrap_or(self.recorded_cores());
        let conf = size_conf(self.analysis, size.executors, cores_per_executor, self.scenario.is_dynamic());
        Choice {
            executors: size.executors,
            cores_per_executor,
            wall_ms: self.scenario.estimate(size).wall,
            cost: self.cost(size),
            conf,
        }
    }

    fn why_not_faster(&self, largest: Size) -> String {
        let (least, split) = (self.scenario.estimate(largest).wall, self.analysis.chain.split);
        let fixed =
            (split.startup_ms + split.driver_ms + split.idle_ms + split.trigger_wait_ms + split.executor_wait_ms)
                .min(least);
        format!(
            "Even unlimited executors need about {}: up to {} with no task running, and the slowest task of each stage in turn. \
             Try --fix skew, --fix driver or, for a stage of few even tasks, --partitions.",
            about(least),
            about(fixed)
        )
    }

    fn notes(&self, limit: Limit) -> Vec<String> {
        let (run, error) = (self.analysis.run, self.simulator.model_error());
        let elastic = self.simulator.elastic_stages() as u64;
        let notes = [
            (
                error.abs() > MAX_MODEL_ERROR,
                format!("This log cannot support an estimate: its own replay is {} off.", percent(error.abs())),
            ),
            (
                !run.is_whole_success(),
                "The run failed or did not finish, so only the work that it got through is simulated.".to_owned(),
            ),
            (limit == Limit::Demand, "Demand limited the executors: a higher cap changes little.".to_owned()),
            (limit == Limit::MaxExecutors, "spark.dynamicAllocation.maxExecutors limited the executors.".to_owned()),
            (
                limit == Limit::Capacity,
                "The cluster's capacity limited the executors: more of them means more nodes.".to_owned(),
            ),
            (
                run.is_streaming(),
                "Streaming batches keep their trigger times, so more executors do not end the run sooner.".to_owned(),
            ),
            (elastic > 0, format!("The task count of {} follows the cluster's size.", count(elastic, "stage"))),
        ];
        self.memory_warning()
            .into_iter()
            .chain(notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note))
            .collect()
    }

    fn memory_warning(&self) -> Option<String> {
        let (analysis, memory) = (self.analysis, self.analysis.memory);
        let (cores, heap) = (self.cores.unwrap_or(self.recorded_cores()), self.heap.unwrap_or(memory.heap));
        let need = |cores: u32| {
            let stages = analysis.run.stages.iter().zip(&analysis.stages);
            stages
                .map(move |(stage, stats)| {
                    (stats.peak_task_memory * (cores / stage.task_cpus).min(stage.planned_tasks).into(), stage.id)
                })
                .max()
        };
        let ((needed, stage), (needed_before, _)) = (need(cores)?, need(self.recorded_cores())?);
        let (pool, pool_before) = (memory.execution_pool(heap), memory.execution_pool(memory.heap));
        (needed > pool && needed.share_of(pool) > needed_before.share_of(pool_before)).then(|| {
            format!(
                "Memory would no longer fit: on {cores} cores the tasks of stage {stage} need up to {needed} an executor, and a \
                 {heap} heap leaves them {pool}. They would spill, which is not simulated. It takes a heap of {}.",
                memory.heap_for_pool(needed)
            )
        })
    }
}

//! What bounds the job, and the one set of settings that sizes it right.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::analysis::Analysis;
use crate::sizing::Cost;
use crate::spark::settings::LOG_MEMORY_SAMPLES;
use crate::tuning::Tuned;
use crate::units::{Bytes, Millis};
use crate::words::percent;

/// For each second of task time: at a disk's usual speed, a tenth of that second.
const HEAVY_SPILL_PER_SECOND: Bytes = Bytes::mib(10);

/// What a run mostly waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Bottleneck {
    /// The executors' processors.
    Cpu,
    /// The executors' memory.
    Memory,
    /// Storage, the network or calls to other systems.
    Io,
    /// Work on the driver.
    Driver,
    /// Python workers, whose CPU time Spark does not measure.
    Python,
    /// The log does not tell.
    Unknown,
}

/// The executors to ask for.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RightSizing {
    /// What the run mostly waits for.
    pub bound_by: Bottleneck,
    /// The figures behind `bound_by`, as a sentence.
    pub reason: String,
    /// How many to ask for.
    pub executors: u32,
    /// The cores of each.
    pub cores_per_executor: u32,
    /// The heap of each.
    pub executor_heap_bytes: Bytes,
    /// The memory to buy with each core. `null` without memory samples.
    pub gb_per_core: Option<f64>,
    /// The kind of instance that has it.
    pub instance_kind: Option<String>,
    /// What to change, as `name=value`. It is the answer of `tune`.
    pub conf: Vec<String>,
    /// The wall time with these settings.
    pub wall_ms: Option<Millis>,
    /// The cost with these settings.
    pub cost: Cost,
    /// What that saves; a negative saving is an extra cost.
    pub saving: Cost,
    /// What a reader of this advice should know.
    pub notes: Vec<String>,
}

impl RightSizing {
    pub(super) fn new(analysis: &Analysis, tuned: &Tuned) -> Self {
        let ((bound_by, reason), memory) = (bottleneck(analysis), analysis.memory);
        let (today, cost, cores) = (tuned.before.cost, tuned.after.cost, tuned.after.cores_per_executor);
        // Only a heap that was sized from its samples says what to buy.
        let is_measured = tuned.heap != memory.heap && memory.peak_heap.is_some() && !analysis.run.is_local();
        let gb_per_core = is_measured.then(|| tuned.container.as_gib() / f64::from(cores));
        let is_short_of_memory = bound_by == Bottleneck::Memory || tuned.heap > memory.heap;
        let gb_per_core = gb_per_core.filter(|&gb| gb > COMPUTE_OPTIMIZED_GB || !is_short_of_memory);
        Self {
            bound_by,
            reason,
            executors: tuned.size.executors,
            cores_per_executor: cores,
            executor_heap_bytes: tuned.heap,
            gb_per_core,
            instance_kind: gb_per_core.map(|gb| instance_kind(gb).to_owned()),
            conf: tuned.settings.iter().map(|(change, _)| change.to_string()).collect(),
            wall_ms: (analysis.run.is_whole_success() && tuned.after.reliable).then_some(tuned.after.wall_ms),
            cost,
            saving: today.minus(cost),
            notes: analysis
                .nodes
                .frees_none(tuned.size.executors, &analysis.accounts)
                .into_iter()
                .chain(notes(analysis))
                .collect(),
        }
    }
}

/// Clouds sell about 2, 4 and 8 GiB a core, of which the system keeps some.
const COMPUTE_OPTIMIZED_GB: f64 = 1.8;
const GENERAL_PURPOSE_GB: f64 = 3.6;

fn instance_kind(gb_per_core: f64) -> &'static str {
    match gb_per_core {
        ..=COMPUTE_OPTIMIZED_GB => "compute-optimized",
        ..=GENERAL_PURPOSE_GB => "general-purpose",
        _ => "memory-optimized",
    }
}

fn bottleneck(analysis: &Analysis) -> (Bottleneck, String) {
    let (totals, split) = (&analysis.totals, analysis.chain.split);
    let driver = (split.driver_ms + split.startup_ms).share_of(analysis.wall() - split.idle_ms - split.trigger_wait_ms);
    let gc = totals.gc.share_of(totals.run);
    let in_python = analysis
        .stages
        .keys()
        .filter(|&stage| analysis.runs_python(stage))
        .map(|stage| analysis.stages[stage].run_time);
    let python = in_python.sum::<Millis>().share_of(totals.run);
    let ran_out = analysis.failures.iter().any(|failure| failure.cause().is_memory());
    match analysis.cpu_share() {
        _ if ran_out => (Bottleneck::Memory, "Bound by memory: executors ran out of it.".to_owned()),
        _ if driver > 0.5 => {
            let has_pauses = (split.idle_ms + split.trigger_wait_ms).share_of(analysis.wall()) >= 0.02;
            let time =
                if has_pauses { "the time that is not spent waiting for a command or trigger" } else { "the time" };
            (Bottleneck::Driver, format!("Bound by the driver: it works alone for {} of {time}.", percent(driver)))
        }
        _ if gc > 0.15 && analysis.memory.has_room() != Some(true) && totals.run >= Millis::seconds(10) => {
            (Bottleneck::Memory, format!("Bound by memory: GC takes {} of task time.", percent(gc.min(1.0))))
        }
        _ if totals.disk_spill > HEAVY_SPILL_PER_SECOND * (totals.run.0 / 1000).max(10) => {
            (Bottleneck::Memory, format!("Bound by memory: tasks spilled {} to disk.", totals.disk_spill))
        }
        Some(cpu) if cpu >= 0.5 => (Bottleneck::Cpu, format!("Bound by CPU: it takes {} of task time.", percent(cpu))),
        _ if python > 0.5 => {
            (Bottleneck::Python, format!("Bound by Python: {} of task time is in stages that run it.", percent(python)))
        }
        Some(cpu) => {
            (Bottleneck::Io, format!("Bound by I/O or other waits: CPU takes only {} of task time.", percent(cpu)))
        }
        None => (Bottleneck::Unknown, "The log has no CPU times, so what bounds the tasks is unknown.".to_owned()),
    }
}

fn notes(analysis: &Analysis) -> Vec<String> {
    let (run, memory) = (analysis.run, analysis.memory);
    let runs_python = || run.stages.keys().any(|stage| analysis.runs_python(stage));
    let heap = match memory.peak_heap {
        Some(peak) => {
            let others = [("off-heap", memory.peak_off_heap), ("Python", memory.peak_python)];
            let others: String =
                others.into_iter().filter_map(|(name, peak)| Some(format!(", {name} {}", peak?))).collect();
            format!("Peak heap {peak} of {}{others}.", memory.heap)
        }
        None if run.damage.is_summary => "A summary has no memory samples.".to_owned(),
        None if !run.application.is_at_least(3, 0) => "Spark before 3.0 logs no memory samples.".to_owned(),
        None if run.conf().get(&LOG_MEMORY_SAMPLES) => {
            "No memory samples: set spark.executor.metrics.pollingInterval=1s to record them.".to_owned()
        }
        None => "No memory samples: set spark.eventLog.logStageExecutorMetrics=true to record them.".to_owned(),
    };
    let is_unrecorded = memory.peak_heap.is_some() && memory.peak_python.is_none() && runs_python();
    let python = is_unrecorded
        .then(|| "Python's memory is not recorded: set spark.executor.processTreeMetrics.enabled=true.".to_owned());
    [heap].into_iter().chain(python).collect()
}

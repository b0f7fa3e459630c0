//! What bounds the job, and the one set of settings that sizes it right.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cost, Prices, Report};
use crate::analysis::{Analysis, Memory};
use crate::parse::parse_size;
use crate::rules::Finding;
use crate::simulation::{SAME_TIME_FACTOR, size_conf};
use crate::timeline::Platform;
use crate::units::{Bytes, Millis};
use crate::words::percent;

/// For each second of task time: at a disk's usual speed, a tenth of that second.
const HEAVY_SPILL_PER_SECOND: Bytes = Bytes::mib(10);

/// The settings that size a job. Their values come from the findings, so the two cannot disagree.
const SIZING_SETTINGS: [&str; 6] = [
    "spark.executor.memory",
    "spark.executor.memoryOverhead",
    "spark.driver.memory",
    "spark.sql.shuffle.partitions",
    "spark.sql.files.maxPartitionBytes",
    "spark.sql.adaptive.advisoryPartitionSizeInBytes",
];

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
    /// What to change, as `name=value`. Empty if the run is sized right.
    pub conf: Vec<String>,
    /// The cost with these settings.
    pub cost: Cost,
    /// What that saves; a negative saving is an extra cost.
    pub saving: Cost,
    /// What a reader of this advice should know.
    pub notes: Vec<String>,
}

impl RightSizing {
    pub(super) fn new(analysis: &Analysis, report: &Report, prices: Prices) -> Option<Self> {
        let (run, memory) = (analysis.run, analysis.memory);
        let recorded_cores = analysis.accounts.cores_per_executor.filter(|_| report.model_error.is_some())?;
        let cores = needed_cores(analysis, report, recorded_cores);
        let (bound_by, reason) = bottleneck(analysis);

        // The most valuable finding decides each setting.
        let settings = |finding: &'_ Finding| {
            finding
                .conf
                .iter()
                .filter_map(|conf| conf.split_once('='))
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect()
        };
        let is_sizing = |settings: &Vec<(String, String)>| {
            settings.iter().all(|(name, _)| SIZING_SETTINGS.contains(&name.as_str()))
        };
        let advised: BTreeMap<_, _> = report.findings.iter().rev().map(settings).filter(is_sizing).flatten().collect();
        let size_of = |name: &str| advised.get(name).and_then(|size| parse_size(size, Bytes::mib(1)));
        let heap = size_of(if run.is_local() { "spark.driver.memory" } else { "spark.executor.memory" })
            .unwrap_or(memory.heap);
        let sized =
            Memory { heap, overhead: size_of("spark.executor.memoryOverhead").unwrap_or(memory.overhead), ..memory };

        // Where more partitions are the better cure for idle cores, the cores must stay.
        let cure = report
            .findings
            .iter()
            .find(|finding| ["idle-executors", "low-parallelism"].contains(&finding.rule.as_str()));
        let is_oversized = cure.is_some_and(|finding| finding.rule == "idle-executors");
        let smaller = report
            .scaling
            .keeps_time
            .as_ref()
            .filter(|choice| is_oversized && choice.executors < report.cluster.peak_executors);
        let (executors, on_cluster) =
            smaller.map_or((report.cluster.peak_executors, report.cost), |choice| (choice.executors, choice.cost));
        let core_hours = on_cluster.core_hours * f64::from(cores) / f64::from(recorded_cores);
        let gb_hours = on_cluster.gb_hours * sized.container().share_of(memory.container());
        let priced = |core_hours, gb_hours| Cost { core_hours, gb_hours, money: prices.of(core_hours, gb_hours) };

        let mut conf = size_conf(analysis, executors, cores, run.has_dynamic_allocation());
        conf.extend(advised.iter().map(|(name, value)| format!("{name}={value}")));
        // A heap that was barely used, in a run too short to judge, says nothing of what to buy.
        let is_known = (heap != memory.heap || memory.has_room() == Some(false)) && !run.is_local();
        let gb_per_core = is_known.then(|| sized.container().as_gib() / f64::from(cores));
        Some(Self {
            bound_by,
            reason,
            executors,
            cores_per_executor: cores,
            executor_heap_bytes: heap,
            gb_per_core,
            instance_kind: gb_per_core.map(|gb| instance_kind(gb).to_owned()),
            conf,
            cost: priced(core_hours, gb_hours),
            saving: priced(report.cost.core_hours - core_hours, report.cost.gb_hours - gb_hours),
            notes: notes(analysis),
        })
    }
}

/// The fewest cores for each executor that keep the time: without those that no task can use and, for a lone
/// executor, those that the simulation shows to be idle.
fn needed_cores(analysis: &Analysis, report: &Report, recorded: u32) -> u32 {
    let run = analysis.run;
    let is_uniform = run.workers().all(|(_, executor)| executor.cores == recorded);
    let can_advise = report.scaling.keeps_time.is_some() && is_uniform && !report.application.interactive;
    if !can_advise || run.is_local() || run.application.platform == Platform::Databricks {
        return recorded;
    }
    let usable = run.stages.iter().map(|stage| recorded - recorded % stage.task_cpus).filter(|&cores| cores > 0).max();
    let enough =
        report.scaling.by_cores.iter().filter(|row| row.wall_ms <= report.time.wall_ms.scaled(SAME_TIME_FACTOR));
    enough.map(|row| row.cores_per_executor).chain(usable).min().unwrap_or(recorded).min(recorded)
}

/// Clouds sell about 2, 4 and 8 GiB a core, of which the system keeps some.
fn instance_kind(gb_per_core: f64) -> &'static str {
    match gb_per_core {
        ..=1.8 => "compute-optimized",
        ..=3.6 => "general-purpose",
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
    let ran_out = analysis.failures.iter().any(|failure| failure.kind.is_memory());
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
        None if !run.application.is_at_least(3, 0) => "Spark before 3.0 logs no memory samples.".to_owned(),
        None if run.settings.flag("spark.eventLog.logStageExecutorMetrics") == Some(true) => {
            "No memory samples: set spark.executor.metrics.pollingInterval=1s to record them.".to_owned()
        }
        None => "No memory samples: set spark.eventLog.logStageExecutorMetrics=true to record them.".to_owned(),
    };
    let is_unrecorded = memory.peak_heap.is_some() && memory.peak_python.is_none() && runs_python();
    let python = is_unrecorded
        .then(|| "Python's memory is not recorded: set spark.executor.processTreeMetrics.enabled=true.".to_owned());
    [heap].into_iter().chain(python).collect()
}

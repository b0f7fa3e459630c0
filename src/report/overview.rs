//! The figures of the run as a whole.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::analysis::{Analysis, Nodes, StageStats};
use crate::simulation::Simulator;
use crate::timeline::{Outcome, Platform, Run, Status};
use crate::units::{Bytes, Millis, Text, Timestamp};

/// Who ran, where, and how it ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Application")]
pub struct ApplicationSummary {
    /// Spark's application id.
    pub id: Option<Text>,
    /// The attempt's id, where the cluster manager numbers them.
    pub attempt: Option<Text>,
    /// The value of `spark.app.name`.
    pub name: Option<Text>,
    /// As the log gives it.
    pub spark_version: Option<Text>,
    /// The log has an application end. On Databricks, which writes none: every job and query has ended.
    pub complete: bool,
    /// How it ended.
    pub outcome: Outcome,
    /// Who ran it.
    pub user: Option<Text>,
    /// Where it ran.
    pub platform: Platform,
    /// When it started.
    pub start: Option<Timestamp>,
    /// Only newer Spark versions log it.
    pub exit_code: Option<i64>,
    /// A notebook, shell or SQL server.
    pub interactive: bool,
    /// It ran a streaming query.
    pub streaming: bool,
    /// The part of the log that the report covers, if not all.
    pub narrowed_to: Option<Text>,
}

impl ApplicationSummary {
    pub(super) fn new(run: &Run) -> Self {
        let application = run.application.clone();
        Self {
            id: application.id,
            attempt: application.attempt,
            name: application.name,
            spark_version: application.spark_version,
            complete: application.complete,
            outcome: run.outcome(),
            user: application.user,
            platform: application.platform,
            start: Some(application.span.start).filter(|start| start.0 > 0),
            exit_code: application.exit_code,
            interactive: run.is_interactive(),
            streaming: run.is_streaming(),
            narrowed_to: application.narrowed_to,
        }
    }
}

/// The executors that a run had.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Cluster")]
pub struct ClusterSummary {
    /// The most that were alive at once.
    pub peak_executors: u32,
    /// The most common size.
    pub cores_per_executor: Option<u32>,
    /// The most that were allocated at once.
    pub peak_cores: u64,
    /// The driver ran the tasks itself.
    pub local: bool,
    /// Dynamic allocation was on.
    pub dynamic_allocation: bool,
    /// The heap of each executor.
    pub executor_heap_bytes: Bytes,
    /// With overhead, off-heap and Python memory.
    pub executor_memory_bytes: Bytes,
    /// The most heap that any executor was seen to use.
    pub peak_heap_bytes: Option<Bytes>,
    /// The machines under them, and the driver.
    #[serde(default)]
    pub nodes: Nodes,
}

impl ClusterSummary {
    pub(super) fn new(Analysis { run, accounts, memory, nodes, .. }: &Analysis) -> Self {
        Self {
            peak_executors: accounts.peak_executors,
            cores_per_executor: accounts.cores_per_executor,
            peak_cores: accounts.peak_cores,
            local: run.is_local(),
            dynamic_allocation: run.has_dynamic_allocation(),
            executor_heap_bytes: memory.heap,
            executor_memory_bytes: memory.container(),
            peak_heap_bytes: memory.peak_heap,
            nodes: nodes.clone(),
        }
    }
}

/// How much work a run did.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    /// Submitted jobs.
    pub jobs: u64,
    /// Submitted stage attempts.
    pub stages: u64,
    /// Task attempts that ended, as the History Server counts them.
    pub tasks: u64,
    /// Without those that adaptive execution cancelled to plan again.
    pub failed_jobs: u64,
    /// Without the stages of such cancelled jobs.
    pub failed_stages: u64,
    /// Stage attempts after the first.
    pub retried_stages: u64,
    /// Those whose output was already there.
    pub skipped_stages: u64,
    /// With the resubmitted ones.
    pub failed_tasks: u64,
    /// Attempts that Spark stopped.
    pub killed_tasks: u64,
    /// Copies of slow tasks.
    pub speculative_tasks: u64,
    /// Finished tasks that had to run again, since their executor was lost.
    pub resubmitted_tasks: u64,
    /// Started, with no end in the log.
    pub unfinished_tasks: u64,
    /// SQL executions.
    pub queries: u64,
}

impl Counts {
    pub(super) fn new(Analysis { run, stages, .. }: &Analysis) -> Self {
        let tasks = |count: fn(&StageStats) -> u64| stages.iter().map(count).sum();
        Self {
            jobs: run.jobs.iter().filter(|job| job.id.is_some()).count() as u64,
            stages: run.stages.len() as u64,
            tasks: tasks(|stats| stats.succeeded + stats.failed + stats.killed),
            failed_jobs: run.jobs.iter().filter(|job| job.status == Status::Failed && !job.replanned).count() as u64,
            failed_stages: run
                .stages
                .iter()
                .filter(|stage| stage.status == Status::Failed && !run.jobs[stage.job].replanned)
                .count() as u64,
            retried_stages: run.stages.iter().filter(|stage| stage.attempt > 0).count() as u64,
            skipped_stages: run
                .jobs
                .iter()
                .filter(|job| job.status != Status::Unfinished)
                .map(|job| u64::from(job.skipped_stages))
                .sum(),
            failed_tasks: tasks(|stats| stats.failed),
            killed_tasks: tasks(|stats| stats.killed),
            speculative_tasks: tasks(|stats| stats.speculative),
            resubmitted_tasks: run.stages.iter().map(|stage| u64::from(stage.resubmitted)).sum(),
            unfinished_tasks: tasks(|stats| stats.unfinished),
            queries: run.queries.len() as u64,
        }
    }
}

/// The wall time and its bounds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Time {
    /// From the application's start to its end.
    pub wall_ms: Millis,
    /// While no job ran.
    pub driver_ms: Millis,
    /// While a job ran.
    pub executor_ms: Millis,
    /// With unlimited executors and the recorded partitions.
    pub critical_path_ms: Option<Millis>,
    /// Without skew or barriers, on the peak cores: a bound that few jobs can reach.
    pub ideal_ms: Option<Millis>,
    /// With all tasks on one core.
    pub single_core_ms: Option<Millis>,
}

impl Time {
    pub(super) fn new(analysis: &Analysis, simulator: Option<&Simulator>) -> Self {
        let accounts = &analysis.accounts;
        let without_work = (accounts.jobs.total() == Millis::ZERO).then(|| analysis.wall());
        let on_cores = |cores| simulator.map(|_| accounts.driver_time + accounts.used.per(cores)).or(without_work);
        Self {
            wall_ms: analysis.wall(),
            driver_ms: accounts.driver_time,
            executor_ms: accounts.jobs.total(),
            critical_path_ms: simulator.map(Simulator::critical_path).or(without_work),
            ideal_ms: on_cores(accounts.peak_cores),
            single_core_ms: on_cores(1),
        }
    }
}

/// Used and wasted core time add up to the available.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CoreTime {
    /// Each executor's cores times its life.
    pub available_ms: Millis,
    /// What tasks took.
    pub used_ms: Millis,
    /// Idle while no job ran.
    pub wasted_driver_ms: Millis,
    /// Idle while a job ran.
    pub wasted_executor_ms: Millis,
    /// Used over available.
    pub utilization: Option<f64>,
}

impl CoreTime {
    pub(super) fn new(Analysis { accounts, .. }: &Analysis) -> Self {
        Self {
            available_ms: accounts.available,
            used_ms: accounts.used,
            wasted_driver_ms: accounts.wasted_by_driver,
            wasted_executor_ms: accounts.wasted_by_executors,
            utilization: accounts.utilization(),
        }
    }

    /// The idle core time.
    pub fn wasted(&self) -> Millis {
        self.wasted_driver_ms + self.wasted_executor_ms
    }
}

/// Only known kinds of setting are shown, since any other may hold a secret under an innocent name.
pub(super) fn matters_for_tuning(name: &str) -> bool {
    const PREFIXES: [&str; 30] = [
        "executor.cores",
        "executor.instances",
        "executor.memory",
        "executor.pyspark.",
        "executor.resource.",
        "driver.cores",
        "driver.memory",
        "driver.maxResultSize",
        "cores.max",
        "default.parallelism",
        "dynamicAllocation.",
        "memory.",
        "task.",
        "speculation",
        "locality.",
        "scheduler.mode",
        "serializer",
        "shuffle.service.enabled",
        "shuffle.compress",
        "decommission.",
        "io.compression.",
        "sql.adaptive.",
        "sql.shuffle.",
        "sql.files.",
        "sql.autoBroadcastJoinThreshold",
        "sql.join.",
        "sql.execution.",
        "sql.cbo.",
        "sql.optimizer.",
        "yarn.queue",
    ];
    name.strip_prefix("spark.").is_some_and(|name| PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
}

pub(super) fn changed_settings(run: &Run) -> BTreeMap<Text, Vec<Text>> {
    let changed = super::detail::settings(run, true).into_iter().filter(|setting| !setting.by_query.is_empty());
    let values = |setting: super::SettingDetail| {
        let queries: usize = setting.by_query.iter().map(|change| change.queries.len()).sum();
        let at_start = setting.value.or(setting.default).filter(|_| queries < run.queries.len());
        (setting.key, at_start.into_iter().chain(setting.by_query.into_iter().map(|change| change.value)).collect())
    };
    changed.map(values).filter(|(_, values): &(_, Vec<_>)| values.len() > 1).collect()
}

pub(super) fn tuning_settings(run: &Run) -> BTreeMap<Text, Text> {
    // What the session set later overrides what the application started with.
    let session = run.queries.last().into_iter().flat_map(|query| &query.settings.0);
    run.settings
        .0
        .iter()
        .chain(session)
        .filter(|(name, _)| matters_for_tuning(name))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

//! What a comparison needs to know of a run. Its serialized form is the stored baseline, so fields are only ever added.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::analysis::Operation;
use crate::identity::{Recording, RunId};
use crate::report::{Cost, Nodes};
use crate::secrets::Unmasked;
use crate::timeline::Damage;
use crate::units::{Bytes, Millis, StageId, Text, Timestamp};
use crate::words::count;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A run, reduced to its work and what that took.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    pub name: Text,
    #[serde(default)]
    pub spark_version: Option<Text>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub streaming: bool,
    pub cluster: ClusterProfile,
    pub wall_ms: Millis,
    pub driver_ms: Millis,
    /// While a stage was ready and no executor was alive.
    #[serde(default, skip_serializing_if = "is_default")]
    pub executor_wait_ms: Millis,
    pub allocated_core_ms: Millis,
    /// The time that tasks spent on a CPU.
    #[serde(default)]
    pub cpu_ms: Option<Millis>,
    #[serde(default)]
    pub settings: BTreeMap<Text, Text>,
    #[serde(default)]
    pub findings: Vec<FindingProfile>,
    /// In order of their start.
    pub work: Vec<WorkProfile>,
    /// Where it was read from.
    #[serde(skip)]
    pub source: String,
    #[serde(skip)]
    pub unmasked_name: Option<Unmasked>,
    /// `None` for a stored baseline, which is only ever made of a sound run.
    #[serde(skip)]
    pub record: Option<RunRecord>,
    /// The run on other clusters, as far as that is known and can be trusted.
    #[serde(skip)]
    pub replays: Vec<ReplayProfile>,
}

/// What a log or a report says beyond the work: how the run ended, and how well it was recorded.
#[derive(Clone, Debug, Default)]
pub struct RunRecord {
    pub id: Option<Text>,
    pub attempt: Option<Text>,
    pub start: Option<Timestamp>,
    pub is_narrowed: bool,
    pub rules_off: Vec<String>,
    pub failed: bool,
    pub complete: bool,
    pub damage: Damage,
    pub warnings: Vec<String>,
    pub wasted_share: Option<f64>,
    pub gc_share: Option<f64>,
    pub disk_spill: Option<Bytes>,
    pub failed_tasks: u64,
    pub cost: Cost,
    pub nodes: Nodes,
}

/// The size of a run's cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ClusterProfile {
    /// At the peak.
    pub executors: u32,
    /// The most common size.
    pub cores_per_executor: u32,
    /// At the peak, over all executors.
    pub cores: u64,
    /// The driver ran the tasks itself.
    pub local: bool,
    /// Dynamic allocation was on.
    pub dynamic_allocation: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ReplayProfile {
    pub executors: u32,
    pub cores_per_executor: u32,
    pub wall: Millis,
    /// The lowest and highest wall time that is plausible.
    pub range: (Millis, Millis),
    /// The core time that is allocated, and that tasks use.
    pub allocated: Millis,
    pub used: Millis,
}

/// A finding, as comparisons and baselines keep it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FindingProfile {
    /// The rule's id.
    pub rule: String,
    /// The finding in a line.
    pub title: String,
    /// The stages that it occurs in.
    #[serde(skip_serializing_if = "is_default")]
    pub stages: Vec<StageId>,
    /// What to try. It is not in JSON.
    #[serde(skip)]
    pub advice: String,
    /// Other rules that it explains. They are not in JSON.
    #[serde(skip)]
    pub symptoms: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkKind {
    Query,
    #[default]
    Job,
}

/// What a label says, in the parts that work is matched by. Labels are only shown, so their wording may change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    #[serde(skip_serializing_if = "is_default")]
    pub operation: Option<Operation>,
    #[serde(skip_serializing_if = "is_default")]
    pub call_site: Option<String>,
    /// A stage has none: it is its query's or job's.
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<String>,
}

/// A query with all its jobs, or a job outside any query. How a query falls into jobs is up to adaptive execution.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkProfile {
    pub kind: WorkKind,
    pub id: u64,
    pub label: String,
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    pub duration_ms: Millis,
    /// How often each operator occurs in the final plan.
    #[serde(skip_serializing_if = "is_default")]
    pub operators: BTreeMap<Text, u64>,
    /// Empty for the cheaper queries of a large run, whose plans a report leaves out.
    #[serde(skip_serializing_if = "is_default")]
    pub scans: Vec<ScanProfile>,
    pub stages: Vec<StageProfile>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScanProfile {
    pub label: String,
    #[serde(skip_serializing_if = "is_default")]
    pub operation: Option<Operation>,
    pub columns: u64,
    /// The conditions that the source applies itself, so that less is read.
    pub filters: u64,
}

/// A stage with all its attempts. Amounts of data count each partition once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StageProfile {
    pub id: StageId,
    pub label: String,
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    #[serde(skip_serializing_if = "is_default")]
    pub parents: Vec<StageId>,
    /// No attempt succeeded, most often because adaptive execution no longer needed it.
    #[serde(skip_serializing_if = "is_default")]
    pub abandoned: bool,
    pub tasks: u64,
    pub duration_ms: Millis,
    pub critical_ms: Millis,
    pub core_ms: Millis,
    pub median_task_ms: Millis,
    pub longest_task_ms: Millis,
    /// The rows that its scans gave, which the plan knows also for data from the driver or the cache.
    #[serde(skip_serializing_if = "is_default")]
    pub scanned_rows: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub input_records: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub input_bytes: Bytes,
    /// Written.
    #[serde(skip_serializing_if = "is_default")]
    pub shuffle_records: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub shuffle_bytes: Bytes,
    #[serde(skip_serializing_if = "is_default")]
    pub disk_spill_bytes: Bytes,
    #[serde(skip)]
    pub gc_ms: Millis,
    #[serde(skip)]
    pub failed_tasks: u64,
}

impl Recording for Profile {
    fn run_id(&self) -> RunId {
        let of = |record: &RunRecord| RunId {
            application: record.id.clone(),
            attempt: record.attempt.clone(),
            start: record.start,
            name: Some(self.name.clone()),
        };
        self.record.as_ref().map(of).unwrap_or_default()
    }

    fn final_length(&self) -> Option<Millis> {
        self.record.as_ref().is_none_or(|record| record.complete).then_some(self.wall_ms)
    }

    fn fullness(&self) -> impl Ord + use<> {
        self.wall_ms
    }
}

impl Profile {
    /// The name to match patterns against, and never to show.
    pub fn name_to_match(&self) -> &str {
        self.unmasked_name.as_ref().map_or(&self.name, Unmasked::expose)
    }

    /// Figures that no two real runs share. They tell a run in a baseline file, which has no ids.
    pub fn fingerprint(&self) -> [u64; 6] {
        let sum = |of: fn(&StageProfile) -> u64| self.stages().map(of).fold(0, u64::saturating_add);
        let amounts = sum(|stage| stage.shuffle_bytes.0 ^ stage.disk_spill_bytes.0.rotate_left(1));
        let times = [self.wall_ms, self.driver_ms, self.allocated_core_ms].map(|time| time.0);
        [times[0], times[1], times[2], sum(|stage| stage.core_ms.0), sum(|stage| stage.input_records), amounts]
    }

    /// What budgets and rules look at, besides the fingerprint.
    pub fn measures(&self) -> impl PartialEq {
        let rules: Vec<_> = self.findings.iter().map(|finding| &finding.rule).collect();
        let longest: Vec<_> = self.stages().map(|stage| stage.longest_task_ms).collect();
        (self.record.as_ref().map(|record| (record.failed_tasks, record.gc_share)), self.flaw(), rules, longest)
    }

    /// Whether both are one run, in whatever form or place each was found.
    pub fn is_same_run(&self, other: &Self) -> bool {
        let has_ids = self.record.is_some() && other.record.is_some();
        (!has_ids || self.run_id() == other.run_id()) && self.fingerprint() == other.fingerprint()
    }

    pub fn stages(&self) -> impl Iterator<Item = &StageProfile> + Clone {
        self.work.iter().flat_map(|work| &work.stages)
    }

    pub fn task_core_time(&self) -> Millis {
        self.stages().map(|stage| stage.core_ms).sum()
    }

    /// Why its figures do not stand for a whole, successful run, if they do not. Completes "the run ...".
    pub fn flaw(&self) -> Option<&'static str> {
        match self.record.as_ref()? {
            record if record.failed => Some("failed"),
            record if !record.complete => Some("is unfinished or has an incomplete log"),
            record if record.lacks_events() => Some("has a damaged log"),
            record if record.damage.foreign_events > 0 => Some("shares its file with a second application"),
            _ => None,
        }
    }
}

impl RunRecord {
    /// Whether work is missing. A bad line in a log whose every task, stage and job is accounted for hides none.
    pub fn lacks_events(&self) -> bool {
        Damage { unreadable_lines: 0, implausible_values: 0, ..self.damage.clone() }.weakens_figures()
    }

    pub fn lacks_plans(&self) -> bool {
        self.damage.is_summary
            || self.damage.partial_queries + self.damage.unreadable_plans > 0
            || !self.damage.plans_too_deep.is_empty()
    }
}

impl ClusterProfile {
    pub(crate) fn has_size_of(&self, other: &Self) -> bool {
        (self.executors, self.cores_per_executor) == (other.executors, other.cores_per_executor)
    }
}

impl fmt::Display for ClusterProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cores = count(self.cores_per_executor.into(), "core");
        match self {
            Self { local: true, .. } => write!(f, "local, {cores}"),
            Self { dynamic_allocation: true, executors, .. } => write!(f, "up to {executors} x {cores}"),
            Self { executors, .. } => write!(f, "{executors} x {cores}"),
        }
    }
}

impl StageProfile {
    /// The most that its tasks can take on this many cores if nothing else runs (Graham's bound).
    pub fn time_on(&self, cores: u64) -> Millis {
        (self.core_ms - self.longest_task_ms).per(cores) + self.longest_task_ms
    }

    /// Its duration without the wait behind other stages.
    pub fn own_time(&self, cluster: &ClusterProfile) -> Millis {
        self.duration_ms.min(self.time_on(cluster.cores))
    }

    pub fn reads_input(&self) -> bool {
        self.input_records > 0 || self.input_bytes > Bytes::ZERO
    }

    pub fn shuffles(&self) -> bool {
        self.shuffle_bytes > Bytes::ZERO
    }
}

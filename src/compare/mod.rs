//! What changed between two runs, and whether code, data or cluster did it.

// A log, a saved report and a stored baseline each become a `Profile`. A `Pairing` matches the work of two profiles,
// an `Attribution` splits the change, and a `Comparison` lists it.

mod attribution;
mod changes;
mod common_cluster;
mod matching;
mod migration;
mod of_run;
mod pairing;
mod plan;
pub(crate) mod profile;
mod saved_report;
pub(crate) mod stored;

pub(crate) use attribution::Attribution;
pub use attribution::{Cause, Split};
pub use changes::{SettingChange, Trend, WorkChange};
pub(crate) use matching::similarity;
pub(crate) use pairing::{Pairing, StagePair};
pub(crate) use profile::Profile;
use profile::WorkKind;
pub use profile::{ClusterProfile, FindingProfile};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::report::SCHEMA_VERSION;
use crate::units::{Bytes, Millis, Text};
use crate::words::{about, percent};

/// Two runs of one job on an idle cluster differ by less.
const NOISE: f64 = 0.05;
const MIN_CHANGE: Millis = Millis(500);
/// The share of task time in matched work, below which two runs look unrelated.
const MIN_IN_COMMON: f64 = 0.1;

/// What changed between two runs.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    /// Rises when stored JSON could no longer be read as it is.
    pub schema_version: u32,
    /// The conclusion, in a sentence or two.
    pub summary: String,
    /// What moved the wall time most. `null` if it hardly moved, or if that is unknown.
    pub cause: Option<Cause>,
    /// The earlier run.
    pub before: Side,
    /// The later run.
    pub after: Side,
    /// The later run's data against the earlier one's.
    pub input_growth: Option<f64>,
    /// Wall time.
    pub wall: Split,
    /// Allocated core time.
    pub core_time: Split,
    /// The largest change comes first, here and in `jobs` and `stages`.
    pub queries: Vec<WorkChange>,
    /// Those outside any query.
    pub jobs: Vec<WorkChange>,
    /// The stages of all queries and jobs.
    pub stages: Vec<WorkChange>,
    /// The settings that differ, and the Spark version if it does.
    pub settings: Vec<SettingChange>,
    /// Those that only the later run has.
    pub new_findings: Vec<FindingProfile>,
    /// Those that only the earlier run has.
    pub resolved_findings: Vec<FindingProfile>,
    /// What limits the comparison.
    pub warnings: Vec<String>,
}

/// One of the two runs.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Side {
    /// Where its log is.
    pub source: String,
    /// The application's name.
    pub name: Text,
    /// The cluster that it ran on.
    pub cluster: ClusterProfile,
    /// The time while no job ran.
    pub driver_ms: Millis,
    /// The core time of all tasks.
    pub task_core_ms: Millis,
    /// The number of stages.
    pub stages: u64,
    /// The number of tasks.
    pub tasks: u64,
    /// The records that it read.
    pub input_records: u64,
    /// The size of its shuffles.
    pub shuffle_bytes: Bytes,
    /// What it spilled to disk.
    pub disk_spill_bytes: Bytes,
}

impl Side {
    fn new(run: &Profile) -> Self {
        let sum = |of: fn(&profile::StageProfile) -> u64| run.stages().map(of).fold(0, u64::saturating_add);
        Self {
            source: run.source.clone(),
            name: run.name.clone(),
            cluster: run.cluster,
            driver_ms: run.driver_ms,
            task_core_ms: run.task_core_time(),
            stages: sum(|_| 1),
            tasks: sum(|stage| stage.tasks),
            input_records: sum(|stage| stage.input_records),
            shuffle_bytes: Bytes(sum(|stage| stage.shuffle_bytes.0)),
            disk_spill_bytes: Bytes(sum(|stage| stage.disk_spill_bytes.0)),
        }
    }
}

impl Comparison {
    pub(crate) fn new(pairing: &Pairing) -> Self {
        let (Pairing { before, after, .. }, Attribution { wall, core_time, .. }) = (pairing, Attribution::new(pairing));
        let (new_findings, resolved_findings) = changes::findings(pairing);
        let flaw =
            [("later", after), ("earlier", before)].into_iter().find_map(|(which, run)| Some((which, run.flaw()?)));
        let is_related = before.is_related_to(after);
        let cause = main_cause(&wall).filter(|_| flaw.is_none() && is_related);
        let times = format!("({} -> {})", wall.before_ms, wall.after_ms);
        Self {
            schema_version: SCHEMA_VERSION,
            summary: match flaw {
                Some((which, flaw)) => format!("The {which} run {flaw}, so the times say little {times}."),
                None if !is_related => format!("The runs do different work, so the times say little {times}."),
                None => summary(&wall, &core_time, cause, &times),
            },
            cause,
            before: Side::new(before),
            after: Side::new(after),
            input_growth: pairing.input_growth,
            wall,
            core_time,
            queries: changes::work(pairing, WorkKind::Query),
            jobs: changes::work(pairing, WorkKind::Job),
            stages: changes::stages(pairing),
            settings: changes::settings(before, after),
            new_findings,
            resolved_findings,
            warnings: warnings(pairing, &wall),
        }
    }
}

fn is_notable(split: &Split, change: i64) -> bool {
    Millis(change.unsigned_abs()) > split.before_ms.scaled(NOISE).max(MIN_CHANGE)
}

/// The largest share that points the way the whole went.
fn main_cause(wall: &Split) -> Option<Cause> {
    let (cause, share) = wall.shares().max_by_key(|&(_, share)| share.saturating_mul(wall.change_ms.signum()))?;
    let is_majority = share.unsigned_abs() > wall.change_ms.unsigned_abs() / 2;
    let is_known = wall.code_ms.is_some() || is_majority;
    (is_known && is_notable(wall, wall.change_ms)).then_some(cause)
}

fn summary(wall: &Split, core_time: &Split, cause: Option<Cause>, times: &str) -> String {
    let size = |split: &Split| {
        let share = Millis(split.change_ms.unsigned_abs()).over(split.before_ms);
        share.map_or("far".to_owned(), percent)
    };
    let time = if is_notable(wall, wall.change_ms) {
        let way = if wall.change_ms > 0 { "slower" } else { "faster" };
        format!("The run is {} {way} {times}", about(Millis(wall.change_ms.unsigned_abs())))
    } else {
        format!("The run takes about the same time {times}")
    };
    let cost = if is_notable(core_time, core_time.change_ms) {
        format!(" and uses {} {} core-hours", size(core_time), if core_time.change_ms > 0 { "more" } else { "fewer" })
    } else {
        String::new()
    };
    let why = match cause {
        Some(Cause::Code) => " The main cause is the code or its settings.",
        Some(Cause::Data) => " The main cause is the amount of data.",
        Some(Cause::Cluster) => " The main cause is the cluster.",
        None if wall.shares().any(|(_, share)| is_notable(wall, share)) => {
            " Changes in both directions offset each other."
        }
        None => "",
    };
    format!("{time}{cost}.{why}")
}

fn warnings(Pairing { before, after, work, .. }: &Pairing, wall: &Split) -> Vec<String> {
    let flaws = [("earlier", before), ("later", after)].into_iter().filter_map(|(which, run)| {
        Some(format!("The {which} run {}, so its figures do not cover all of its work.", run.flaw()?))
    });
    let matched = work.iter().filter_map(|pair| pair.before.and(pair.after)).flat_map(|work| &work.stages);
    let in_common = matched.map(|stage| stage.core_ms).sum::<Millis>().over(after.task_core_time());
    let notes = [
        (
            wall.cluster_ms.is_none(),
            "The clusters differ and neither run can be replayed on the other's, so the shares of cluster and code are \
             unknown. A replay needs an undamaged event log.",
        ),
        (
            in_common.is_some_and(|share| share < MIN_IN_COMMON),
            "The runs have little work in common. Are they of the same application?",
        ),
        (
            before.cluster.local || after.cluster.local,
            "In local mode, times follow whatever else the machine was doing.",
        ),
        (before.streaming || after.streaming, "A stream's wall time is how long it was left running."),
    ];
    flaws.chain(notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned())).collect()
}

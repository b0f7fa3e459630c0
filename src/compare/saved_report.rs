//! The part of a JSON report that a comparison reads.
//!
//! Users keep these reports, so the structs here do not follow the report's: they take the few keys that they need,
//! and do without those that an older release did not write.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::plan;
use super::profile::{self, Origin, Profile, ReplayProfile, RunRecord, WorkKind, WorkProfile};
use crate::analysis::Operation;
use crate::report::{Cost, Nodes, Report};
use crate::timeline::Damage;
use crate::timeline::operators::{is_source, is_stored_scan};
use crate::units::{Bytes, Millis, Nanos, StageId, Text, Timestamp, ratio};

macro_rules! lenient {
    ($($name:ident { $($field:ident: $kind:ty),* $(,)? })*) => {
        $(#[derive(Default, Deserialize)] #[serde(default)] struct $name { $($field: $kind),* })*
    };
}

#[derive(Deserialize)]
pub(super) struct SavedReport {
    pub schema_version: u64,
    application: Application,
    cluster: Cluster,
    time: Time,
    core_time: CoreTime,
    stages: Vec<Stage>,
    #[serde(default)]
    cost: Option<Cost>,
    #[serde(default)]
    wall_split: WallSplit,
    #[serde(default)]
    totals: Totals,
    #[serde(default)]
    jobs: Vec<Job>,
    #[serde(default)]
    queries: Vec<Query>,
    #[serde(default)]
    findings: Vec<Finding>,
    #[serde(default)]
    rules_off: Vec<String>,
    #[serde(default)]
    simulation: Vec<Row>,
    #[serde(default)]
    scaling: Scaling,
    #[serde(default)]
    settings: BTreeMap<Text, Text>,
    #[serde(default)]
    damage: Damage,
    #[serde(default)]
    warnings: Vec<String>,
}

lenient! {
    Application {
        id: Option<Text>, attempt: Option<Text>, name: Option<Text>, spark_version: Option<Text>,
        complete: bool, outcome: String, streaming: bool, start: Option<Timestamp>, narrowed_to: Option<Text>,
    }
    Cluster { peak_executors: u32, cores_per_executor: Option<u32>, peak_cores: u64, local: bool, dynamic_allocation: bool, nodes: Nodes }
    Time { wall_ms: Millis, driver_ms: Millis }
    CoreTime { available_ms: Millis, used_ms: Millis }
    WallSplit { executor_wait_ms: Millis }
    Totals {
        run_ms: Option<Millis>, cpu_ns: Option<Nanos>, gc_ms: Option<Millis>,
        input_bytes: Option<u64>, input_records: Option<u64>,
        shuffle_write_bytes: Option<u64>, shuffle_write_records: Option<u64>, disk_spill_bytes: Option<u64>,
    }
    Stage {
        id: StageId, label: String, place: Place, status: String, job: Option<u64>, parents: Vec<StageId>,
        duration_ms: Millis, critical_ms: Millis, core_ms: Millis, tasks: Tasks, totals: Totals, task_ms: Option<TaskTimes>,
    }
    Tasks { succeeded: u64, failed: u64, planned: u64 }
    TaskTimes { median: Millis, max: Millis }
    Job { id: u64, label: String, duration_ms: Millis, query: Option<u64> }
    Place { operator: Option<IgnoredAny>, operation: Option<Operation>, call_site: Option<String>, description: Option<String> }
    Query { id: u64, label: String, place: Place, duration_ms: Millis, operator_counts: BTreeMap<Text, u64>, plan: Vec<Operator> }
    Operator { name: String, label: String, operation: Option<Operation>, description: String, rows: Option<u64>, stages: Vec<StageId> }
    Finding { rule: String, title: String, advice: String, stage: Option<StageId>, stages: Vec<StageId>, symptoms: Vec<String> }
    Row { executors: u32, cores_per_executor: u32, wall_ms: Millis, low_ms: Millis, high_ms: Millis, core_hours: f64, utilization: f64 }
    Scaling { reliable: bool, by_cores: Vec<Row> }
}

impl From<Report> for SavedReport {
    /// By way of JSON, so that a log and its saved report cannot compare differently.
    fn from(mut report: Report) -> Self {
        // Most of a large report's bytes, and of no use here.
        for query in &mut report.queries {
            query.plan.retain(|operator| is_source(&operator.name));
            for operator in &mut query.plan {
                operator.metrics.clear();
            }
        }
        let json = serde_json::to_string(&report).expect("a report has only string keys");
        serde_json::from_str(&json).expect("a report of this release can be read")
    }
}

impl SavedReport {
    pub(super) fn into_profile(self) -> Profile {
        let (work, replays, record) = (self.work(), self.replays(), self.record());
        let findings = self.findings.into_iter().map(|Finding { rule, title, advice, stage, stages, symptoms }| {
            profile::FindingProfile {
                rule,
                title,
                advice,
                symptoms,
                stages: stage.into_iter().chain(stages).unique().collect(),
            }
        });
        super::migration::upgrade(Profile {
            unmasked_name: None,
            name: self.application.name.unwrap_or_else(|| "unnamed application".into()),
            spark_version: self.application.spark_version,
            streaming: self.application.streaming,
            cluster: profile::ClusterProfile {
                executors: self.cluster.peak_executors,
                cores_per_executor: self.cluster.cores_per_executor.unwrap_or(0),
                cores: self.cluster.peak_cores,
                local: self.cluster.local,
                dynamic_allocation: self.cluster.dynamic_allocation,
            },
            wall_ms: self.time.wall_ms,
            driver_ms: self.time.driver_ms,
            executor_wait_ms: self.wall_split.executor_wait_ms,
            allocated_core_ms: self.core_time.available_ms,
            cpu_ms: self.totals.cpu_ns.map(Nanos::millis),
            settings: self.settings,
            findings: findings.collect(),
            work,
            source: String::new(),
            record: Some(record),
            replays,
        })
    }

    fn record(&self) -> RunRecord {
        let (totals, CoreTime { available_ms, used_ms }) = (&self.totals, &self.core_time);
        RunRecord {
            id: self.application.id.clone(),
            attempt: self.application.attempt.clone(),
            start: self.application.start,
            is_narrowed: self.application.narrowed_to.is_some(),
            rules_off: self.rules_off.clone(),
            failed: self.application.outcome == "failed",
            complete: self.application.complete,
            damage: self.damage.clone(),
            warnings: self.warnings.clone(),
            wasted_share: (*available_ms - *used_ms).over(*available_ms),
            gc_share: totals.gc_ms.zip(totals.run_ms).map(|(gc, run)| gc.share_of(run).min(1.0)),
            disk_spill: totals.disk_spill_bytes.map(Bytes),
            failed_tasks: total(self.stages.iter().map(|stage| stage.tasks.failed)),
            cost: self.cost.unwrap_or_default(),
            nodes: self.cluster.nodes.clone(),
        }
    }

    fn replays(&self) -> Vec<ReplayProfile> {
        let rows = self.simulation.iter().chain(&self.scaling.by_cores).filter(|_| self.scaling.reliable);
        let replay = |row: &Row| ReplayProfile {
            executors: row.executors,
            cores_per_executor: row.cores_per_executor,
            wall: row.wall_ms,
            range: (row.low_ms, row.high_ms),
            allocated: Millis::seconds(3600).scaled(row.core_hours),
            used: Millis::seconds(3600).scaled(row.core_hours * row.utilization),
        };
        rows.map(replay).collect()
    }

    fn work(&self) -> Vec<WorkProfile> {
        let jobs: FxHashMap<_, _> = self.jobs.iter().map(|job| (job.id, job)).collect();
        let queries: FxHashMap<_, _> = self.queries.iter().map(|query| (query.id, query)).collect();
        let attempts = self.stages.iter().into_group_map_by(|stage| stage.id);
        let (mut work, mut positions) = (Vec::new(), FxHashMap::default());
        for first in self.stages.iter().unique_by(|stage| stage.id) {
            let job = first.job.and_then(|job| jobs.get(&job).copied());
            let query = job.and_then(|job| queries.get(&job.query?).copied());
            let key = query.map_or((WorkKind::Job, first.job), |query| (WorkKind::Query, Some(query.id)));
            let position = *positions.entry(key).or_insert_with(|| {
                work.push(query.map_or_else(|| Job::work(job), Query::work));
                work.len() - 1
            });
            let scanned_rows = query.map_or(0, |query| query.rows_scanned_by(first.id));
            if query.is_none() {
                // A job is where its last stage is.
                work[position].origin = first.place.origin();
            }
            work[position].stages.push(profile::StageProfile { scanned_rows, ..merged(&attempts[&first.id]) });
        }
        work
    }
}

impl Place {
    /// Empty for a report of release 0.1, whose label is migrated instead. It holds what the label shows.
    fn origin(&self) -> Origin {
        if self.operator.is_some() && self.operation.is_none() {
            return Origin::default();
        }
        let file_and_line = |site: &String| site.rsplit(" at ").next().map(str::to_owned);
        Origin {
            operation: self.operation.clone(),
            call_site: if self.operation.is_some() {
                self.call_site.as_ref().and_then(file_and_line)
            } else {
                self.call_site.clone()
            },
            description: self.description.clone().filter(|_| self.call_site.is_none()),
        }
    }
}

impl Job {
    fn work(job: Option<&Self>) -> WorkProfile {
        let known = |job: &Self| WorkProfile {
            id: job.id,
            label: job.label.clone(),
            duration_ms: job.duration_ms,
            ..WorkProfile::default()
        };
        job.map_or_else(|| WorkProfile { label: "stages without a job".to_owned(), ..WorkProfile::default() }, known)
    }
}

impl Query {
    fn work(&self) -> WorkProfile {
        let scans = self.plan.iter().filter(|operator| is_stored_scan(&operator.name));
        WorkProfile {
            kind: WorkKind::Query,
            id: self.id,
            label: self.label.clone(),
            origin: self.place.origin(),
            duration_ms: self.duration_ms,
            operators: self.operator_counts.clone(),
            scans: scans
                .map(|scan| profile::ScanProfile {
                    operation: scan.operation.clone(),
                    ..plan::scan(&scan.label, &scan.description)
                })
                .collect(),
            stages: Vec::new(),
        }
    }

    fn rows_scanned_by(&self, stage: StageId) -> u64 {
        let own = self.plan.iter().filter(|operator| operator.stages == [stage] && is_source(&operator.name));
        total(own.filter_map(|scan| scan.rows))
    }
}

fn total(values: impl Iterator<Item = u64>) -> u64 {
    values.fold(0, u64::saturating_add)
}

fn merged(attempts: &[&Stage]) -> profile::StageProfile {
    let first = attempts[0];
    let time = |of: fn(&Stage) -> Millis| attempts.iter().map(|attempt| of(attempt)).sum();
    let sum = |of: &dyn Fn(&Stage) -> u64| total(attempts.iter().map(|attempt| of(attempt)));
    // A partition that ran again after an executor was lost is not more data.
    let once = ratio(first.tasks.planned, sum(&|stage| stage.tasks.succeeded)).unwrap_or(1.0).min(1.0);
    let amount = |of: fn(&Totals) -> Option<u64>| (sum(&|stage| of(&stage.totals).unwrap_or(0)) as f64 * once) as u64;
    let task_times = attempts.iter().filter_map(|attempt| attempt.task_ms.as_ref()).max_by_key(|times| times.max);
    profile::StageProfile {
        id: first.id,
        label: first.label.clone(),
        origin: first.place.origin(),
        parents: first.parents.clone(),
        abandoned: attempts.iter().all(|attempt| attempt.status != "succeeded"),
        tasks: first.tasks.planned,
        duration_ms: time(|stage| stage.duration_ms),
        critical_ms: time(|stage| stage.critical_ms),
        core_ms: time(|stage| stage.core_ms),
        median_task_ms: task_times.map_or(Millis::ZERO, |times| times.median),
        longest_task_ms: task_times.map_or(Millis::ZERO, |times| times.max),
        scanned_rows: 0,
        input_records: amount(|totals| totals.input_records),
        input_bytes: Bytes(amount(|totals| totals.input_bytes)),
        shuffle_records: amount(|totals| totals.shuffle_write_records),
        shuffle_bytes: Bytes(amount(|totals| totals.shuffle_write_bytes)),
        disk_spill_bytes: Bytes(amount(|totals| totals.disk_spill_bytes)),
        gc_ms: time(|stage| stage.totals.gc_ms.unwrap_or_default()),
        failed_tasks: sum(&|stage| stage.tasks.failed),
    }
}

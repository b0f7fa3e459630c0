//! Sparklens' own JSON, as the event log that it could have come from.
//!
//! It has each task's run time, and only sums of all else. So tasks are laid out on the executors in order, and share
//! each sum evenly, except that the longest task gets the stage's maximum.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::io::{self, Write};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::Regex;
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

/// No executor has more, and a damaged count must not claim memory.
const MAX_CORES: u16 = 1024;
/// The whole log is made in memory, at about 600 bytes a task.
const MAX_TASKS: usize = 2_000_000;

/// Sparklens' name of each metric, and where a task's end has it.
const METRICS: [(&str, &[&str]); 14] = [
    ("resultSize", &["Result Size"]),
    ("jvmGCTime", &["JVM GC Time"]),
    ("memoryBytesSpilled", &["Memory Bytes Spilled"]),
    ("diskBytesSpilled", &["Disk Bytes Spilled"]),
    ("peakExecutionMemory", &["Peak Execution Memory"]),
    ("inputBytesRead", &["Input Metrics", "Bytes Read"]),
    ("outputBytesWritten", &["Output Metrics", "Bytes Written"]),
    ("shuffleReadBytesRead", &["Shuffle Read Metrics", "Local Bytes Read"]),
    ("shuffleReadRecordsRead", &["Shuffle Read Metrics", "Total Records Read"]),
    ("shuffleReadFetchWaitTime", &["Shuffle Read Metrics", "Fetch Wait Time"]),
    ("shuffleReadRemoteBlocks", &["Shuffle Read Metrics", "Remote Blocks Fetched"]),
    ("shuffleWriteBytesWritten", &["Shuffle Write Metrics", "Shuffle Bytes Written"]),
    ("shuffleWriteRecordsWritten", &["Shuffle Write Metrics", "Shuffle Records Written"]),
    ("shuffleWriteTime", &["Shuffle Write Metrics", "Shuffle Write Time"]),
];

/// Whether a file that opens with these bytes is a summary. Its keys come in any order.
pub fn is_summary(opening: &[u8]) -> bool {
    static FIRST_KEY: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?-u)^(?:\xEF\xBB\xBF)?\s*\{\s*"(?:stageIDToJobID|app(?:Info|Metrics)|(?:host|executor|stage|job|jobSQLExecId)Map)""#;
        Regex::new(pattern).expect("the pattern is a constant")
    });
    !opening.starts_with(b"{\"Event\"") && opening.iter().take(16).contains(&b'{') && FIRST_KEY.is_match(opening)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    app_info: Application,
    executor_map: BTreeMap<String, Executor>,
    job_map: BTreeMap<u32, Job>,
    stage_map: BTreeMap<u32, Stage>,
}

/// A time that it lacks is zero, or the largest number.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Application {
    #[serde(rename = "applicationID")]
    id: String,
    start_time: u64,
    end_time: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Executor {
    #[serde(rename = "hostID")]
    host: String,
    cores: u16,
    start_time: u64,
    end_time: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Job {
    start_time: u64,
    end_time: u64,
    #[serde(default)]
    stage_map: BTreeMap<u32, IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stage {
    start_time: u64,
    end_time: u64,
    #[serde(rename = "parentStageIDs", deserialize_with = "list_in_text")]
    parents: Vec<u32>,
    #[serde(rename = "taskExecutionTimes", deserialize_with = "list_in_text")]
    run_times: Vec<u32>,
    stage_metrics: Metrics,
}

#[derive(Deserialize)]
struct Metrics {
    map: BTreeMap<String, Aggregate>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Aggregate {
    value: i64,
    max: i64,
}

fn list_in_text<'de, D: Deserializer<'de>>(field: D) -> Result<Vec<u32>, D::Error> {
    serde_json::from_str(&String::deserialize(field)?).map_err(D::Error::custom)
}

/// The lines of an event log.
pub fn to_event_log(summary: &[u8]) -> io::Result<Vec<u8>> {
    let summary: Summary =
        serde_json::from_slice(summary.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(summary)).map_err(|error| {
            io::Error::new(
                io::ErrorKind::InvalidData,
                format!("this Sparklens summary is damaged at line {}", error.line()),
            )
        })?;
    if summary.stage_map.values().map(|stage| stage.run_times.len()).sum::<usize>() > MAX_TASKS {
        let problem = format!("this Sparklens summary has more than the limit of {MAX_TASKS} tasks");
        return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
    }
    let mut log = Vec::new();
    let mut emit = |name: &str, mut event: Value| {
        event["Event"] = format!("SparkListener{name}").into();
        writeln!(log, "{event}")
    };
    let Summary { app_info: application, executor_map: executors, job_map: jobs, stage_map: stages } = &summary;
    if let Some(driver) = executors.get("driver").filter(|_| executors.len() == 1) {
        emit("EnvironmentUpdate", json!({"Spark Properties": {"spark.master": format!("local[{}]", driver.cores)}}))?;
    }
    emit("ApplicationStart", json!({"App ID": application.id, "Timestamp": application.start_time}))?;
    for (id, executor) in executors {
        let info = json!({"Host": executor.host, "Total Cores": executor.cores});
        emit("ExecutorAdded", json!({"Executor ID": id, "Timestamp": executor.start_time, "Executor Info": info}))?;
    }
    for (id, job) in jobs {
        let stages = job.stage_map.keys().collect_vec();
        emit("JobStart", json!({"Job ID": id, "Submission Time": job.start_time, "Stage IDs": stages}))?;
    }
    let (mut slots, mut task_ids) = (Slots::new(executors), 0u64..);
    for (id, stage) in
        stages.iter().filter(|(_, stage)| !stage.run_times.is_empty()).sorted_by_key(|(_, stage)| stage.start_time)
    {
        for (index, (duration, metrics)) in stage.tasks().enumerate() {
            let Some((executor, launch)) = slots.take(stage, duration) else { break };
            let info = json!({"Task ID": task_ids.next(), "Index": index, "Executor ID": executor,
                              "Launch Time": launch, "Finish Time": launch.saturating_add(duration)});
            let reason = json!({"Reason": "Success"});
            emit(
                "TaskEnd",
                json!({"Stage ID": id, "Task End Reason": reason, "Task Info": info, "Task Metrics": metrics}),
            )?;
        }
        let info = json!({"Stage ID": id, "Stage Name": format!("stage {id}"), "Number of Tasks": stage.run_times.len(),
                          "Parent IDs": stage.parents, "Submission Time": stage.start_time, "Completion Time": stage.end_time});
        emit("StageCompleted", json!({"Stage Info": info}))?;
    }
    for (id, job) in jobs.iter().filter(|(_, job)| job.end_time > 0) {
        emit(
            "JobEnd",
            json!({"Job ID": id, "Completion Time": job.end_time, "Job Result": {"Result": "JobSucceeded"}}),
        )?;
    }
    for (id, executor) in executors.iter().filter(|(_, executor)| executor.end_time > 0) {
        // It keeps no reason, so no removal can be called a loss.
        let reason = "not recorded; taken as killed by driver";
        emit("ExecutorRemoved", json!({"Executor ID": id, "Timestamp": executor.end_time, "Removed Reason": reason}))?;
    }
    if application.end_time > 0 {
        emit("ApplicationEnd", json!({"Timestamp": application.end_time}))?;
    }
    Ok(log)
}

impl Stage {
    fn aggregate(&self, name: &str) -> (u64, u64) {
        let Aggregate { value, max } = self.stage_metrics.map.get(name).copied().unwrap_or_default();
        (value.max(0) as u64, max.clamp(0, value.max(0)) as u64)
    }

    /// Each task's time from launch to finish, and its metrics.
    fn tasks(&self) -> impl Iterator<Item = (u64, Value)> {
        let (tasks, longest) = (self.run_times.len() as u64, self.run_times.iter().position_max().unwrap_or(0));
        let running: u64 = self.run_times.iter().copied().map(u64::from).sum();
        let overhead = self.aggregate("taskDuration").0.saturating_sub(running);
        let share = |sum: u64, parts: u64, at: usize| sum / parts + u64::from((at as u64) < sum % parts);
        self.run_times.iter().enumerate().map(move |(at, &run_time)| {
            let mut metrics = json!({"Executor Run Time": run_time});
            for (name, path) in METRICS {
                let (sum, max) = self.aggregate(name);
                let value =
                    if at == longest { max } else { share(sum - max, tasks - 1, at - usize::from(at > longest)) };
                *path.iter().fold(&mut metrics, |parent, key| &mut parent[key]) = value.into();
            }
            (u64::from(run_time) + share(overhead, tasks, at), metrics)
        })
    }
}

/// When each core is next free, with its executor's id and end.
struct Slots<'a>(BinaryHeap<Reverse<(u64, u16, &'a str, u64)>>);

impl<'a> Slots<'a> {
    fn new(executors: &'a BTreeMap<String, Executor>) -> Self {
        let slots = executors.iter().flat_map(|(id, executor)| {
            let end = if executor.end_time > 0 { executor.end_time } else { u64::MAX };
            (0..executor.cores.min(MAX_CORES)).map(move |core| Reverse((executor.start_time, core, id.as_str(), end)))
        });
        Self(slots.collect())
    }

    /// The executor and launch time of a task, which stays within its stage.
    fn take(&mut self, stage: &Stage, duration: u64) -> Option<(&'a str, u64)> {
        loop {
            let Reverse((free, core, executor, end)) = self.0.pop()?;
            let launch = free.min(stage.end_time.saturating_sub(duration)).max(stage.start_time);
            let finish = launch.saturating_add(duration);
            if launch < end || self.0.is_empty() {
                self.0.push(Reverse((finish.max(free), core, executor, end)));
                return Some((executor, launch));
            }
        }
    }
}

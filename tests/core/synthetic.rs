//! Writes the log of a made-up application, whose right answers can be worked out by hand.

use emberlens::EventLog;
use emberlens::internals::Builder;
use emberlens::load::Run;
use emberlens::report::{Report, Tuning};
use serde_json::{Value, json};

pub const START: u64 = 1_700_000_000_000;
pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;

#[derive(Clone)]
pub struct Task {
    ms: u64,
    metrics: Value,
    event: Value,
}

pub fn task(ms: u64) -> Task {
    Task { ms, metrics: json!({"Executor CPU Time": ms * 900_000}), event: json!({}) }
}

pub fn tasks(count: usize, task: Task) -> Vec<Task> {
    vec![task; count]
}

impl Task {
    pub fn metric(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.metrics[name] = value.into();
        self
    }

    pub fn reads(self, bytes: u64) -> Self {
        self.metric("Shuffle Read Metrics", json!({"Local Bytes Read": bytes, "Total Records Read": bytes / 100}))
    }

    pub fn field(mut self, name: &str, value: Value) -> Self {
        self.event[name] = value;
        self
    }
}

#[derive(Debug)]
pub struct App {
    pub events: Vec<Value>,
    pub now: u64,
    /// Each slot's executor.
    slots: Vec<usize>,
    /// An executor that takes this many times as long.
    pub slow: Option<(usize, u64)>,
    /// For the next jobs, and the next stages' `Stage Info`.
    pub properties: Value,
    pub stage_info: Value,
    stages: u64,
    tasks: u64,
}

impl App {
    pub fn new(executors: usize, cores: usize) -> Self {
        Self::with(executors, cores, json!({}))
    }

    pub fn with(executors: usize, cores: usize, mut settings: Value) -> Self {
        settings["spark.master"] = "yarn".into();
        let name = settings.get("spark.app.name").cloned().unwrap_or("synthetic".into());
        let mut events = vec![
            json!({"Event": "SparkListenerLogStart", "Spark Version": "3.5.7"}),
            json!({"Event": "SparkListenerEnvironmentUpdate", "Spark Properties": settings}),
            json!({"Event": "SparkListenerApplicationStart", "App Name": name, "App ID": "app-1", "Timestamp": START}),
        ];
        events.extend((0..executors).map(|executor| {
            json!({"Event": "SparkListenerExecutorAdded", "Timestamp": START, "Executor ID": executor.to_string(),
                   "Executor Info": {"Host": format!("node-{executor}"), "Total Cores": cores}})
        }));
        let slots = (0..executors * cores).map(|slot| slot % executors).collect();
        Self {
            events,
            now: START,
            slots,
            slow: None,
            properties: json!({}),
            stage_info: json!({}),
            stages: 0,
            tasks: 0,
        }
    }

    pub fn think(&mut self, ms: u64) -> &mut Self {
        self.now += ms;
        self
    }

    pub fn stage(&mut self, tasks: Vec<Task>) -> &mut Self {
        self.job(vec![tasks])
    }

    /// A job whose stages run one after another, each task on the slot that is free first.
    pub fn job(&mut self, stages: Vec<Vec<Task>>) -> &mut Self {
        let first = self.stages;
        self.stages += stages.len() as u64;
        let ids: Vec<_> = (first..self.stages).collect();
        self.events.push(json!({"Event": "SparkListenerJobStart", "Job ID": first, "Submission Time": self.now,
                                "Stage IDs": ids, "Properties": self.properties}));
        for (id, tasks) in (first..).zip(stages) {
            let mut info = json!({"Stage ID": id, "Stage Name": "count at Job.scala:7", "Number of Tasks": tasks.len(),
                                  "Parent IDs": Vec::from_iter((id > first).then(|| id - 1)), "Submission Time": self.now,
                                  "Details": "etl.Job$.main(Job.scala:7)"});
            merge(&mut info, &self.stage_info);
            self.events.push(json!({"Event": "SparkListenerStageSubmitted", "Stage Info": info}));
            let mut free = vec![self.now; self.slots.len()];
            for (index, task) in tasks.into_iter().enumerate() {
                let slot = (0..free.len()).min_by_key(|&slot| free[slot]).unwrap();
                free[slot] = self.task(id, index, task, self.slots[slot], free[slot]);
            }
            self.now = free.into_iter().max().unwrap();
            info["Completion Time"] = self.now.into();
            self.events.push(json!({"Event": "SparkListenerStageCompleted", "Stage Info": info}));
        }
        self.events.push(json!({"Event": "SparkListenerJobEnd", "Job ID": first, "Completion Time": self.now,
                                "Job Result": {"Result": "JobSucceeded"}}));
        self
    }

    /// Logs one attempt, and returns when it finished.
    pub fn task(&mut self, stage: u64, index: usize, task: Task, executor: usize, launch: u64) -> u64 {
        let ms = task.ms * self.slow.filter(|&(slow, _)| slow == executor).map_or(1, |(_, factor)| factor);
        let mut event = json!({
            "Event": "SparkListenerTaskEnd", "Stage ID": stage, "Task End Reason": {"Reason": "Success"},
            "Task Info": {"Task ID": self.tasks, "Index": index, "Launch Time": launch, "Finish Time": launch + ms,
                          "Executor ID": executor.to_string()},
            "Task Metrics": {"Executor Run Time": ms}});
        merge(&mut event["Task Metrics"], &task.metrics);
        merge(&mut event, &task.event);
        self.events.push(event);
        self.tasks += 1;
        launch + ms
    }

    /// A SQL execution of one stage, which gives every operator of `plan` the values in its `metrics` object.
    pub fn query(&mut self, mut plan: Value, tasks: Vec<Task>) -> &mut Self {
        let (id, mut values) = (self.stages, Vec::new());
        number_metrics(&mut plan, id * 1000, &mut values);
        let class = |name| format!("org.apache.spark.sql.execution.ui.SparkListenerSQLExecution{name}");
        self.events.push(json!({"Event": class("Start"), "executionId": id, "time": self.now, "sparkPlanInfo": plan}));
        (self.properties["spark.sql.execution.id"], self.stage_info["Accumulables"]) =
            (id.to_string().into(), values.into());
        self.stage(tasks);
        self.events.push(json!({"Event": class("End"), "executionId": id, "time": self.now}));
        self
    }

    pub fn lines(&self) -> Vec<String> {
        let end = json!({"Event": "SparkListenerApplicationEnd", "Timestamp": self.now});
        self.events.iter().chain([&end]).map(Value::to_string).collect()
    }

    pub fn run(&self) -> Run {
        run_of(self.lines().join("\n").as_bytes())
    }

    pub fn log(&self) -> EventLog {
        let text = std::io::Cursor::new(self.lines().join("\n"));
        EventLog::from_reader(text, &Default::default(), &Default::default(), &()).unwrap()
    }

    pub fn tune(&self) -> Tuning {
        self.log().tune(&Default::default(), &()).unwrap()
    }

    pub fn report(&self) -> Report {
        Report::new(&self.run(), &Default::default())
    }
}

/// The run of a log in memory, through the library.
pub fn run_of(mut log: &[u8]) -> Run {
    let (mut reader, mut builder) = (emberlens::internals::Reader::default(), Builder::default());
    let mut sink = |event| {
        builder.push(event);
        std::ops::ControlFlow::Continue(())
    };
    reader.read(&mut log, 1, &mut sink).unwrap();
    let tally = reader.finish(&mut sink);
    builder.count_reading(tally, 0, 0);
    builder.finish(&Default::default()).unwrap()
}

pub fn node(description: &str, metrics: Value, children: Vec<Value>) -> Value {
    let name = description.split(" [").next().unwrap();
    let metadata =
        if name.starts_with("Scan") { json!({"Location": "InMemoryFileIndex[s3://lake/orders]"}) } else { json!({}) };
    json!({"nodeName": name, "simpleString": description, "metrics": metrics, "children": children, "metadata": metadata})
}

fn number_metrics(node: &mut Value, base: u64, values: &mut Vec<Value>) {
    let mut metrics = Vec::new();
    for (name, value) in node["metrics"].as_object().unwrap() {
        let id = base + values.len() as u64;
        let kind = if name.ends_with("time") { "timing" } else { "sum" };
        metrics.push(json!({"name": name, "accumulatorId": id, "metricType": kind}));
        values.push(json!({"ID": id, "Value": value.to_string()}));
    }
    node["metrics"] = metrics.into();
    node["children"].as_array_mut().unwrap().iter_mut().for_each(|child| number_metrics(child, base, values));
}

fn merge(into: &mut Value, from: &Value) {
    for (key, value) in from.as_object().unwrap() {
        match &mut into[key] {
            nested @ Value::Object(_) => merge(nested, value),
            other => *other = value.clone(),
        }
    }
}

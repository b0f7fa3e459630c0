//! Small fleets made of our own logs, and ways to run `batch` on them.

use std::ffi::OsStr;
use std::io::{Cursor, Write};

use assert_cmd::Command;
use serde_json::{Value, json};

use crate::common::{Output, Scratch, edit, emberlens, is_event, lines, testdata};

pub const DAY: u64 = 86_400_000;
/// 2027-01-01T12:00 UTC.
pub const NEW_YEAR: u64 = 1_798_804_800_000;

/// An application whose one executor of two cores waits, so that all of its cost is waste that can be worked out by hand.
#[derive(Clone)]
pub struct Idle {
    pub id: String,
    pub name: String,
    pub user: &'static str,
    pub attempt: Option<&'static str>,
    pub start: u64,
    pub hours: u64,
    pub settings: Value,
}

pub fn idle(id: &str, name: &str, hours: u64) -> Idle {
    let settings =
        json!({"spark.master": "yarn", "spark.executor.memory": "10g", "spark.executor.memoryOverhead": "2g"});
    Idle { id: id.into(), name: name.into(), user: "ana", attempt: None, start: NEW_YEAR, hours, settings }
}

impl Idle {
    pub fn lines(&self) -> Vec<String> {
        let Self { id, name, user, attempt, start, hours, settings } = self;
        let executor = json!({"Host": "h", "Total Cores": 2});
        let events = [
            ("LogStart", json!({"Spark Version": "3.5.1"})),
            ("EnvironmentUpdate", json!({"Spark Properties": settings})),
            (
                "ApplicationStart",
                json!({"App Name": name, "App ID": id, "App Attempt ID": attempt, "Timestamp": start, "User": user}),
            ),
            ("ExecutorAdded", json!({"Timestamp": start, "Executor ID": "1", "Executor Info": executor})),
            ("ApplicationEnd", json!({"Timestamp": start + hours * 3_600_000})),
        ];
        events.map(|(event, fields)| format!(r#"{{"Event":"SparkListener{event}",{}"#, &fields.to_string()[1..])).into()
    }

    pub fn text(&self) -> String {
        self.lines().join("\n") + "\n"
    }

    pub fn save(&self, folder: &Scratch) {
        folder.file(
            &format!("{}{}", self.id, self.attempt.map(|attempt| format!("_{attempt}")).unwrap_or_default()),
            self.text(),
        );
    }
}

/// A real log as one attempt of `application_1_1`.
pub fn attempt_of(log: &str, attempt: &str) -> Vec<String> {
    let mut lines = lines(log);
    let start = lines.iter().position(|line| is_event(line, "ApplicationStart")).unwrap();
    edit(&mut lines, "ApplicationStart", |event| {
        (event["App ID"], event["App Attempt ID"]) = ("application_1_1".into(), attempt.into());
        event.as_object_mut().unwrap().remove("Event");
    });
    // Spark's own reader does not mind where the event's name stands, but a log always has it first.
    lines[start].replace_range(..1, r#"{"Event":"SparkListenerApplicationStart","#);
    lines
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn bytes(log: &str) -> Vec<u8> {
    std::fs::read(testdata(log)).unwrap()
}

/// Under `fleet/`: eight applications in every layout, a copy, a corrupt log and two other files.
pub fn mixed_fleet() -> Scratch {
    let folder = Scratch::new();
    let file = |name: &str, content: &[u8]| drop(folder.file(&format!("fleet/{name}"), content));
    let text = |lines: &[String]| (lines.join("\n") + "\n").into_bytes();
    file("team a/orders + more %20.zstd", &bytes("jobs/demo.zstd"));
    file("backup/orders", &text(&lines("jobs/demo.zstd")));
    file("application_1_1_1", &text(&attempt_of("ci/run-01.zstd", "1")));
    file("deep/er/application_1_1_2", &text(&attempt_of("ci/run-02.zstd", "2")));
    let rolled = lines("ci/run-03.zstd");
    file("eventlog_v2_a/events_1_a", &text(&rolled[..20]));
    file("eventlog_v2_a/events_2_a", &text(&rolled[20..]));
    file("eventlog_v2_a/appstatus_a", b"");
    let databricks = lines("ci/run-04.zstd");
    file("cluster/eventlog/c_1/7/eventlog-2027-01-02--10-00.gz", &text(&databricks[..20]));
    file("cluster/eventlog/c_1/7/eventlog", &text(&databricks[20..]));
    file("cluster/eventlog/c_1/7/stdout", b"27/01/02 INFO SparkContext: Running\n");
    file(
        "download",
        &zip(&[("a.zstd", &bytes("ci/run-05.zstd")), ("b.zstd", &bytes("ci/run-06.zstd")), ("README", b"logs\n")]),
    );
    file("app.lz4.inprogress", &bytes("codecs/app.lz4.inprogress"));
    file("notebook.zstd", &bytes("jobs/notebook.zstd"));
    file("corrupt.zstd", &bytes("jobs/demo.zstd")[..40]);
    folder
}

/// `batch` without a cache.
pub fn batch(place: impl AsRef<OsStr>) -> Command {
    let mut command = emberlens();
    command.args(["batch", "--no-cache"]).arg(place);
    command
}

pub fn json_of(command: &mut Command) -> Value {
    Output::of(command.args(["--format", "json"])).json()
}

/// The report with its sources written from their common root, to compare one store with another.
pub fn rooted(report: &Value, root: impl AsRef<OsStr>) -> Value {
    serde_json::from_str(&report.to_string().replace(root.as_ref().to_str().unwrap().trim_end_matches('/'), ""))
        .unwrap()
}

/// One field of each item of a list, such as `/application/id`.
pub fn each(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

pub fn entry<'a>(report: &'a Value, source_end: &str) -> &'a Value {
    let mut entries = report["applications"].as_array().unwrap().iter();
    entries.find(|entry| entry["source"].as_str().unwrap().ends_with(source_end)).expect(source_end)
}

/// The command exits with 2 and a message that holds these words.
#[track_caller]
pub fn refused(command: &mut Command, words: &str) -> String {
    let output = Output::of(command);
    assert!(
        output.code == 2 && output.stderr.contains(words),
        "exit {}: {}{}",
        output.code,
        output.stderr,
        output.stdout
    );
    output.stderr
}

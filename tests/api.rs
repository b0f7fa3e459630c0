//! The library's front, as a program uses it.

mod common;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use common::{Scratch, gzip, run, tar, testdata};
use emberlens::render::{self, TableName};
use emberlens::report::Question;
use emberlens::{
    BatchRequest, CacheLocation, CancelToken, CheckRequest, CompareRequest, Config, Error, EventLog, Progress,
    ReadOptions,
};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const DEMO: &str = "testdata/jobs/demo.zstd";
const OTHER: &str = "testdata/ci/run-01.zstd";

fn open(config: &Config) -> EventLog {
    EventLog::open(DEMO, &ReadOptions::default(), config, &()).unwrap()
}

fn request<T: DeserializeOwned + JsonSchema>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

/// The result's JSON is what the command prints, and can be read back.
#[track_caller]
fn assert_printed<T: Serialize + DeserializeOwned + JsonSchema>(result: &T, command: &[&str]) {
    let mut text = Vec::new();
    render::json(result, &mut text).unwrap();
    serde_json::from_slice::<T>(&text).unwrap();
    assert_eq!(String::from_utf8(text).unwrap(), run(&[command, &["--format", "json"]].concat()).stdout);
}

#[test]
fn one_open_log_answers_as_the_commands_do() {
    let log = open(&Config::parse("prices.core-hour = 2", "emberlens.toml".as_ref()).unwrap());
    assert_printed(log.report(&()).unwrap(), &[DEMO, "--price-core-hour=2"]);
    assert_eq!(log.html(&()).unwrap(), run(&[DEMO, "--price-core-hour=2", "--format=html"]).stdout);

    let question =
        request(json!({ "executors": [[{ "count": 2 }, { "count": 8 }, 3]], "fixes": [{ "kind": "skew" }] }));
    let flags = ["simulate", DEMO, "--price-core-hour=2", "--executors=2..8:3", "--fix=skew"];
    assert_printed(&log.simulate(&question, &()).unwrap(), &flags);

    let mut tasks = Vec::new();
    log.table(TableName::Tasks, &()).unwrap().write_csv(&mut tasks).unwrap();
    assert_eq!(tasks, run(&["export", DEMO, "--to=csv", "--table=tasks"]).stdout.into_bytes());
}

#[test]
fn requests_in_json_are_answered_as_the_commands_do() {
    let config = Config::default();
    let comparison = emberlens::compare(&request(json!({ "before": OTHER, "after": DEMO })), &config, &());
    assert_printed(&comparison.unwrap(), &["compare", OTHER, DEMO]);
    let outcome =
        emberlens::check(&request(json!({ "logs": [DEMO], "limits": { "deny": ["data-skew"] } })), &config, &());
    assert_printed(&outcome.unwrap(), &["check", DEMO, "--deny=data-skew"]);
    let batch = request(json!({ "locations": [DEMO, OTHER], "filter": { "names": ["REVENUE"] } }));
    let fleet = emberlens::batch(&batch, &config, &()).unwrap().report;
    assert_eq!((fleet.totals.applications, fleet.totals.skipped.filtered_out), (1, 1));
    assert_printed(&fleet, &["batch", DEMO, OTHER, "--name=REVENUE", "--no-cache"]);
}

#[test]
fn a_reader_may_hold_a_log_or_an_archive() {
    let read = |bytes| EventLog::from_reader(std::io::Cursor::new(bytes), &Default::default(), &Config::default(), &());
    let bytes = std::fs::read(DEMO).unwrap();
    for bytes in [gzip(&tar(&[("logs/app.zstd", &bytes)])), bytes] {
        assert_printed(read(bytes).unwrap().report(&()).unwrap(), &[DEMO]);
    }
    assert!(read(b"hello".to_vec()).err().unwrap().message().starts_with("the input is not a Spark event log"));
}

#[test]
fn threads_share_one_report() {
    fn shared<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    let log = shared(open(&Config::default()));
    let reports: Vec<_> = (0..8).into_par_iter().map(|_| log.report(&()).unwrap()).collect();
    assert!(reports.iter().all(|&report| std::ptr::eq(report, reports[0])));
}

#[test]
fn a_cancelled_call_gives_no_result_and_spoils_nothing() {
    let (token, config, scratch) = (CancelToken::default(), Config::default(), Scratch::new());
    token.cancel();
    let (log, baseline) = (open(&config), scratch.path().join("baseline.json"));
    let check = CheckRequest { logs: vec![DEMO.into()], save_baseline: Some(baseline.clone()), ..Default::default() };
    let compare = CompareRequest { before: DEMO.into(), after: OTHER.into(), ..Default::default() };
    let errors = [
        EventLog::open(DEMO, &ReadOptions::default(), &config, &token).err(),
        log.report(&token).err(),
        log.simulate(&Question::default(), &token).err(),
        log.table(TableName::Jobs, &token).err(),
        log.html(&token).err(),
        emberlens::check(&check, &config, &token).err(),
        emberlens::compare(&compare, &config, &token).err(),
    ];
    assert!(errors.iter().all(|error| error.as_ref().is_some_and(Error::is_cancelled)), "{errors:?}");
    assert!(log.report(&()).is_ok() && !baseline.exists());
}

#[test]
fn a_batch_that_is_cancelled_midway_caches_no_half_read_log() {
    /// Cancels once some bytes have been read.
    struct Budget(AtomicU64);
    impl Progress for Budget {
        fn advance(&self, bytes: u64) {
            self.0.fetch_add(bytes, Relaxed);
        }

        fn is_cancelled(&self) -> bool {
            self.0.load(Relaxed) > 50_000
        }
    }
    let (cache, config) = (Scratch::new(), Config::default());
    let cache = CacheLocation::Folder(cache.path().to_owned());
    let request = BatchRequest { locations: vec![testdata("ci")], cache, ..Default::default() };
    assert!(emberlens::batch(&request, &config, &Budget(AtomicU64::new(0))).unwrap_err().is_cancelled());
    let fleet = emberlens::batch(&request, &config, &()).unwrap().report;
    assert_printed(&fleet, &["batch", testdata("ci").to_str().unwrap(), "--no-cache"]);
}

#[test]
fn a_wrong_request_is_refused_without_naming_a_flag() {
    let log = open(&Config::default());
    let questions = [
        json!({ "cores": 0 }),
        json!({ "cores": u32::MAX }),
        json!({ "heap": 1 }),
        json!({ "deadline": 0 }),
        json!({ "allocation": { "min_executors": u32::MAX } }),
        json!({ "executors": [[{ "count": 0 }, { "count": 2 }, null]] }),
        json!({ "executors": [[{ "count": 8 }, { "count": 2 }, null]] }),
        json!({ "executors": [[{ "percent": 1 }, { "percent": 1 }, null]] }),
        json!({ "fixes": [{ "kind": { "partitions": 0 } }] }),
        json!({ "fixes": [{ "kind": { "partitions": 5_000_000 } }] }),
    ];
    let batches = [
        json!({}),
        json!({ "locations": [DEMO], "read": { "attempt": "1" } }),
        json!({ "locations": [DEMO], "read": { "redact": true }, "partial": true }),
        json!({ "locations": [DEMO], "filter": { "since": 2, "until": 1 } }),
        json!({ "locations": ["Cargo.toml"], "merge": true }),
        json!({ "location_list": "biome.json" }),
    ];
    let questions = questions.map(|question| log.simulate(&request(question), &()).unwrap_err());
    let batches = batches.map(|batch| emberlens::batch(&request(batch), &Config::default(), &()).unwrap_err());
    for error in questions.iter().chain(&batches) {
        assert!(!error.message().contains("--"), "{}", error.message());
    }
    assert!(run(&["simulate", DEMO, "--executors=1%"]).stderr.contains("--executors"));
    assert!(run(&["batch", "--sources", "biome.json"]).stderr.contains("--list"));
}

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use serde_json::Value;

use crate::common::{Output, Scratch, edit, emberlens, lines, report, testdata};

fn export(log: &Path, args: &[&str]) -> Output {
    Output::of(emberlens().arg("export").arg(log).args(args))
}

fn table(log: &Path, name: &str) -> Vec<HashMap<String, String>> {
    let text = export(log, &["--to", "csv", "--table", name]).stdout;
    csv::Reader::from_reader(text.as_bytes()).deserialize().try_collect().unwrap()
}

#[test]
fn each_table_agrees_with_the_report() {
    let log = testdata("jobs/demo.zstd");
    let report = report(&log);
    for name in ["stages", "executors", "jobs"] {
        let (rows, listed) = (table(&log, name), report[name].as_array().unwrap());
        let times = listed.iter().map(|item| item["duration_ms"].to_string()).collect_vec();
        assert_eq!(rows.iter().map(|row| row["duration_ms"].clone()).collect_vec(), times);
    }
    let tasks = table(&log, "tasks");
    assert_eq!(report["counts"]["tasks"], tasks.len());
    let written: u64 = tasks.iter().map(|task| task["shuffle_write_bytes"].parse::<u64>().unwrap()).sum();
    assert_eq!(report["totals"]["shuffle_write_bytes"], written);
}

#[test]
fn a_lost_tasks_metrics_are_empty_and_not_zero() {
    let tasks = table(&testdata("jobs/executor-loss.zstd"), "tasks");
    let lost = tasks.iter().find(|task| task["status"] == "failed").unwrap();
    assert_eq!((&*lost["run_ms"], &*lost["input_bytes"]), ("", ""));
}

#[test]
fn a_name_never_becomes_a_formula() {
    for name in ["=1+1", "+1", "-1", "@SUM(A1)", " =HYPERLINK(\"x\",\"y\")"] {
        let mut log = lines("jobs/demo.zstd");
        edit(&mut log, "StageSubmitted", |stage| stage["Stage Info"]["Stage Name"] = name.into());
        let stages = table(&Scratch::new().log("app", &log), "stages");
        assert_eq!(stages[0]["name"], format!("'{name}"));
    }
}

#[test]
fn a_trace_has_every_task_and_no_slices_that_overlap_in_a_lane() {
    for name in ["jobs/demo.zstd", "jobs/executor-loss.zstd", "truth-held-out/driver-threads-7/n4.zstd"] {
        let (log, number) = (testdata(name), |value: &Value| value.as_u64().unwrap());
        let (trace, report) = (export(&log, &["--to", "trace"]).json(), report(&log));
        let events = trace["traceEvents"].as_array().unwrap();
        let slices = events.iter().filter(|event| event["ph"] == "X").collect_vec();
        let tasks = slices.iter().filter(|slice| slice["args"]["task"].is_u64()).count();
        assert_eq!(number(&report["counts"]["tasks"]) - number(&report["counts"]["resubmitted_tasks"]), tasks as u64);

        let first_job = slices.iter().find(|slice| slice["name"].as_str().unwrap().starts_with("Job")).unwrap();
        assert_eq!(first_job["ts"], number(&report["jobs"][0]["start_ms"]) * 1000);
        for (lane, slices) in slices.iter().into_group_map_by(|slice| number(&slice["tid"])) {
            assert!(events.iter().any(|event| event["name"] == "thread_name" && event["tid"] == lane));
            let spans = slices.iter().map(|slice| (number(&slice["ts"]), number(&slice["dur"]))).sorted();
            assert!(spans.tuple_windows().all(|((start, length), (next, _))| start + length <= next), "{name}");
        }
    }
}

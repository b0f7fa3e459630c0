//! Sparklens' saved summaries are read as logs.

use serde_json::{Value, json};

use crate::common::*;

const START: u64 = 1_700_000_000_000;

/// Two executors of two cores run eight tasks of 10 s, then four of 5 s, with 10 s of driver time around them.
fn summary() -> String {
    let stage = |start, end, times: &str, parents: &str, duration: u64| {
        let metrics =
            json!({"taskDuration": {"value": duration, "max": 0}, "inputBytesRead": {"value": 1001, "max": 400}});
        json!({"startTime": START + start, "endTime": START + end, "taskExecutionTimes": times, "parentStageIDs": parents,
               "stageMetrics": {"map": metrics}})
    };
    let executor = json!({"hostID": "node", "cores": 2, "startTime": START, "endTime": 0});
    let summary = json!({
        "appInfo": {"applicationID": "app-7", "startTime": START, "endTime": START + 35_000},
        "executorMap": {"1": executor, "2": executor},
        "jobMap": {"0": {"startTime": START + 5000, "endTime": START + 30_000, "stageMap": {"0": {}, "1": {}}}},
        "stageMap": {
            "0": stage(5000, 25_000, "[9900,9900,9900,9900,9900,9900,9900,9900]", "[]", 80_000),
            "1": stage(25_000, 30_000, "[5000,5000,5000,5000]", "[0]", 20_000),
        },
    });
    format!("{summary:#}")
}

#[test]
fn a_summary_gives_the_times_and_a_replay() {
    let scratch = Scratch::new();
    for (name, text) in
        [("a.sparklens.json", summary()), ("renamed", format!("\u{feff}{}", summary().replace('\n', "\r\n")))]
    {
        let report = report(scratch.file(name, text));
        assert_eq!([&report["time"]["driver_ms"], &report["core_time"]["used_ms"]], [10_000, 100_000]);
        assert_eq!(report["totals"]["input_bytes"], 2002);
        let half = report["simulation"].as_array().unwrap().iter().find(|row| row["executors"] == 1).unwrap();
        assert_eq!(half["wall_ms"], 60_000);
        assert!(report["warnings"][0].as_str().unwrap().starts_with("This is a Sparklens summary"));
    }
}

#[test]
fn a_fleet_counts_a_summary_the_gate_does_not_pass_it_and_a_damaged_one_is_refused() {
    let scratch = Scratch::new();
    scratch.file("a.sparklens.json", summary());
    assert!(
        run(&["batch", &scratch.path().display().to_string(), "--no-cache", "--format=ndjson"])
            .stdout
            .contains("app-7")
    );
    assert_eq!(run(&["check", &scratch.path().display().to_string(), "--deny", "data-skew"]).code, 3);
    let cut = run(&[&scratch.file("cut", &summary()[..300]).display().to_string()]);
    assert_eq!((cut.code, cut.stderr.contains("Sparklens summary is damaged")), (2, true), "{}", cut.stderr);
}

#[test]
#[ignore = "needs ../shared/logs"]
fn a_real_summary_agrees_with_the_log_of_its_run() {
    let Some(logs) = shared_logs("") else { return };
    let [summary, log] =
        ["summaries/sparklens-sample.sparklens.json", "public/sparklens-sample"].map(|name| report(logs.join(name)));
    for figure in ["/time/wall_ms", "/time/driver_ms", "/core_time/available_ms", "/counts/tasks", "/totals/run_ms"] {
        assert_eq!(
            summary.pointer(figure).and_then(Value::as_u64).unwrap(),
            log.pointer(figure).unwrap().as_u64().unwrap(),
            "{figure}"
        );
    }
}

//! `tune`: one set of settings for a goal, in the form that each platform takes.

use serde_json::{Value, json};

use crate::common::*;
use crate::synthetic::{App, GIB, task, tasks};

const DEMO: &str = "testdata/jobs/demo.zstd";

fn tune(log: &str, flags: &[&str]) -> Value {
    run(&[&["tune", log, "--format=json"], flags].concat()).json()
}

fn settings(tuning: &Value) -> Vec<String> {
    let pair = |setting: &Value| format!("{}={}", setting["key"].as_str().unwrap(), setting["value"].as_str().unwrap());
    tuning["settings"].as_array().unwrap().iter().map(pair).collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_reports_settings_are_the_same_answer() {
    for log in [DEMO, "testdata/trials/broadcast-off/before.zstd", "testdata/faults/slow-commit.zstd"] {
        let tuned = settings(&tune(log, &[]));
        assert!(!tuned.is_empty());
        assert_eq!(report(log)["right_sizing"]["conf"], json!(tuned), "{log}");
    }
}

#[test]
fn predictions_hold_the_run_with_the_engineers_settings() {
    for name in ["broadcast-off", "merged-too-far", "skew-then-group"] {
        let facts = std::fs::read(testdata(&format!("trials/{name}/trial.json"))).unwrap();
        let real = number(&serde_json::from_slice::<Value>(&facts).unwrap()["after_ms"]);
        let predicted = &tune(&format!("testdata/trials/{name}/before.zstd"), &[])["predicted"];
        assert!((number(&predicted["low_ms"])..=number(&predicted["high_ms"])).contains(&real), "{name}: {predicted}");
    }
}

#[test]
fn what_needs_code_stands_apart_and_is_not_in_the_prediction() {
    let tuning = tune("testdata/trials/row-udf/before.zstd", &[]);
    assert_eq!((settings(&tuning).len(), &tuning["code_changes"][0]["rule"]), (0, &json!("python-udf")));
    assert_eq!(tuning["predicted"]["wall_ms"], tuning["recorded_ms"]);
}

#[test]
fn each_goal_is_reached_or_said_to_be_out_of_reach() {
    let cost = |tuning: &Value, run: &str| number(&tuning[run]["core_hours"]);
    let (fast, cheap) = (tune(DEMO, &[]), tune(DEMO, &["--goal=cost"]));
    assert!(cost(&cheap, "predicted") < cost(&fast, "predicted") && cost(&fast, "predicted") <= cost(&fast, "today"));
    let half = tune(DEMO, &["--save=55%"]);
    assert!(half["reaches_target"] == true && cost(&half, "predicted") <= cost(&half, "today") * 0.45);
    let in_time = tune(DEMO, &["--deadline=45s"]);
    assert!(in_time["reaches_target"] == true && number(&in_time["predicted"]["wall_ms"]) <= 45_000.0);
    for target in ["--deadline=5s", "--save=99%"] {
        let closest = tune(DEMO, &[target]);
        assert!(closest["reaches_target"] == false && !settings(&closest).is_empty(), "{target}");
    }
}

#[test]
fn bad_targets_are_refused() {
    for flags in
        [&["--save=100%"][..], &["--save=x"], &["--data=0x"], &["--deadline=0s"], &["--goal=cost", "--deadline=1m"]]
    {
        assert_eq!(run(&[&["tune", DEMO], flags].concat()).code, 2, "{flags:?}");
    }
}

#[test]
fn each_platform_gets_its_own_form() {
    let scratch = Scratch::new();
    let log = scratch.log("app", &App::new(10, 1).stage(tasks(6, task(60_000))).lines());
    let form = |name| Output::of(emberlens().arg("tune").arg(&log).args(["--format", name]));
    assert_eq!(form("spark-submit").stdout, "--conf spark.executor.instances=6\n");
    assert_eq!(form("spark-defaults").stdout, "spark.executor.instances 6\n");
    assert_eq!(form("spark-operator").stdout, "spec:\n  executor:\n    instances: 6\n");
    assert_eq!(
        form("emr").json(),
        json!([{"Classification": "spark-defaults", "Properties": {"spark.executor.instances": "6"}}])
    );
    assert_eq!(form("databricks").json(), json!({"num_workers": 6, "spark_conf": {}}));
}

#[test]
fn memory_stays_above_the_peak_of_every_run() {
    let sampled = |id: &str, peak: u64| {
        let mut app = App::with(2, 4, json!({"spark.executor.memory": "32g"}));
        app.events[2]["App ID"] = id.into();
        let sample = |at| task(30_000).field("Task Executor Metrics", json!({"JVMHeapMemory": peak - at}));
        app.stage((0..8).map(sample).collect()).lines()
    };
    let scratch = Scratch::new();
    let [today, month_end] = [("today", 2), ("month-end", 8)]
        .map(|(id, gib)| scratch.log(id, &sampled(id, gib * GIB)).display().to_string());
    assert_eq!(settings(&tune(&today, &[])), ["spark.executor.memory=3g"]);
    assert_eq!(settings(&tune(&today, &["--history", &month_end])), ["spark.executor.memory=12g"]);
}

#[test]
fn memory_is_not_cut_to_todays_peak_when_planning_for_more_data() {
    let mut app = App::with(2, 4, json!({"spark.executor.memory": "32g"}));
    let sample = |at| task(30_000).field("Task Executor Metrics", json!({"JVMHeapMemory": 4 * GIB - at}));
    let scratch = Scratch::new();
    let log = scratch.log("app", &app.stage((0..8).map(sample).collect()).lines()).display().to_string();
    assert_eq!(settings(&tune(&log, &[])), ["spark.executor.memory=6g"]);
    assert!(!settings(&tune(&log, &["--data=5x"])).contains(&"spark.executor.memory=6g".to_owned()));
}

#[test]
fn a_standalone_cluster_that_is_taken_whole_has_no_more_cores_to_give() {
    let executors = |settings| {
        let mut app = App::with(2, 1, settings);
        app.events[1]["Spark Properties"]["spark.master"] = "spark://master:7077".into();
        app.stage(tasks(16, task(10_000)));
        let request = emberlens::TuneRequest {
            goal: emberlens::report::Goal::Deadline(emberlens::units::Millis(50_000)),
            ..Default::default()
        };
        app.log().tune(&request, &()).unwrap().predicted.executors
    };
    assert_eq!([executors(json!({})), executors(json!({"spark.cores.max": "2"}))], [2, 8]);
}

//! How task times follow the cluster and the data, what earlier runs teach, and when an estimate is not to be trusted.

use serde_json::{Value, json};

use crate::common::*;
use crate::synthetic::{App, GIB, MIB, Task, task, tasks};

fn simulate(app: &App, flags: &[&str]) -> Value {
    let scratch = Scratch::new();
    Output::of(emberlens().arg("simulate").arg(scratch.log("app", &app.lines())).args(flags).arg("--format=json"))
        .json()
}

fn row(log: &str, flags: &[&str]) -> Value {
    run(&[&["simulate", &format!("testdata/{log}"), "--format=json"], flags].concat()).json()["simulation"][0].clone()
}

fn wall(row: &Value) -> f64 {
    row["wall_ms"].as_f64().unwrap()
}

fn reading(ms: u64, bytes: u64) -> Task {
    task(ms).metric("Input Metrics", json!({"Bytes Read": bytes, "Records Read": 1000}))
}

/// Caches 8 GiB, which takes 20 s a partition, and passes over it five times. Only `kept` of the 32 blocks stay.
fn cached(executors: usize, kept: usize) -> App {
    let mut app = App::with(executors, 2, json!({"spark.executor.memory": "4g"}));
    app.events[2]["App ID"] = format!("app-{executors}").into();
    app.stage_info =
        json!({"RDD Info": [{"RDD ID": 5, "Number of Partitions": 32, "Storage Level": {"Use Memory": true}}]});
    app.stage(tasks(32, reading(20_000, 100 * MIB)));
    for _ in 0..5 {
        app.stage([tasks(kept, reading(1000, 256 * MIB)), tasks(32 - kept, reading(21_000, 100 * MIB))].concat());
    }
    app
}

#[test]
fn no_size_is_recommended_on_which_the_cache_overflows() {
    let answer = simulate(&cached(8, 32), &["--executors=2,8", "--deadline=8m"]);
    let [small, recorded] = [0, 1].map(|at| &answer["simulation"][at]);
    assert!(recorded["reliable"] == true && small["reliable"] == false && small["doubt"] == "cache_overflow");
    let (low, high) = (small["low_ms"].as_f64().unwrap(), small["high_ms"].as_f64().unwrap());
    assert!(wall(small) > wall(recorded) * 8.0 && high - wall(small) > wall(small) - low);
    assert!(answer["scaling"]["deadline"]["cheapest"]["executors"].as_u64().unwrap() >= 5);
}

#[test]
fn a_cache_that_overflowed_is_the_finding_and_fits_a_larger_cluster() {
    let (small, large) = (cached(2, 14), cached(8, 32));
    assert_eq!(small.report().findings[0].rule, "cache-misfit");
    let predicted = wall(&simulate(&small, &["--executors=8"])["simulation"][0]);
    assert!((predicted / large.report().time.wall_ms.0 as f64 - 1.0).abs() < 0.05, "{predicted}");

    let scratch = Scratch::new();
    let logs = [scratch.log("small", &small.lines()), scratch.log("large", &large.lines())];
    assert_eq!(Output::of(emberlens().arg("compare").args(logs).arg("--format=json")).json()["cause"], "cluster");
}

#[test]
fn every_further_executor_warms_up() {
    let cold = task(5000).metric("Executor Deserialize Time", 1000).metric("Executor Run Time", 4000);
    let mut app = App::new(2, 1);
    app.stage([tasks(2, cold), tasks(14, task(1000))].concat());
    assert_eq!(wall(&simulate(&app, &["--executors=16"])["simulation"][0]), 5000.0);
    assert_eq!(wall(&simulate(&app, &["--executors=8"])["simulation"][0]), 6000.0);
}

#[test]
fn tasks_that_share_a_machine_slow_each_other() {
    for workload in ["join", "scan-aggregate", "sort-window"] {
        for (from, to) in [(1, 2), (2, 1)] {
            let real = wall(&report(testdata(&format!("cores/{workload}/local{to}.zstd")))["time"]);
            let row = row(&format!("cores/{workload}/local{from}.zstd"), &["--executors=1", &format!("--cores={to}")]);
            assert!((wall(&row) / real - 1.0).abs() < 0.13, "{workload} on {to}: {row}");
        }
    }
}

#[test]
fn another_run_corrects_what_one_run_cannot_show() {
    // Each task waits on a database, which answers more slowly the more tasks ask.
    let on = |executors: usize, name: &str| {
        let mut app = App::new(executors, 1);
        (app.events[2]["App ID"], app.stage_info) = (format!("{name}-{executors}").into(), json!({"Stage Name": name}));
        app.stage(tasks(192, task((1000.0 * (executors as f64).sqrt()) as u64)));
        app
    };
    let scratch = Scratch::new();
    scratch.log("small", &on(4, "save").lines());
    scratch.log("other", &on(6, "collect").lines());
    let real = on(8, "save").report().time.wall_ms.0 as f64;
    let alone = simulate(&on(16, "save"), &["--executors=8"]);
    let taught = simulate(&on(16, "save"), &["--executors=8", "--history", scratch.path().to_str().unwrap()]);
    let error = |answer: &Value| (wall(&answer["simulation"][0]) / real - 1.0).abs();
    assert!(error(&alone) > 0.3 && error(&taught) < 0.04, "{} and {}", error(&alone), error(&taught));
    assert!(taught["history"]["left_out"][0]["log"].as_str().unwrap().ends_with("other"));
    assert!(alone["second_run"].is_number() && taught["second_run"].is_null());
}

#[test]
fn more_data_takes_longer_and_names_what_stops_fitting() {
    let mut sort = App::with(2, 2, json!({"spark.executor.memory": "4g"}));
    sort.stage(tasks(8, task(60_000).reads(500 * MIB).metric("Peak Execution Memory", GIB)));
    let grown = simulate(&sort, &["--executors=2", "--data=3x"]);
    assert!((2.9..3.2).contains(&(wall(&grown["simulation"][0]) / 120_000.0)));
    assert_eq!(grown["scaling"]["limitations"][0]["kind"], "spill");
    assert_eq!(simulate(&cached(8, 32), &["--data=3x"])["scaling"]["limitations"][0]["kind"], "cache");
}

#[test]
fn slots_are_rounded_down_on_each_executor_of_dynamic_allocation() {
    let flags = ["--executors=10", "--min-executors=1", "--initial-executors=1"];
    assert!((103_000.0..105_000.0).contains(&wall(&row("faults/three-cores-two-cpus.zstd", &flags))));
}

#[test]
fn the_overhead_follows_the_heap() {
    let cost = row("faults/heap-4g.zstd", &["--executors=2", "--memory=64g"])["gb_hours"].as_f64().unwrap();
    assert!((cost - 140.8).abs() < 0.1, "{cost}");
}

#[test]
fn a_log_without_stage_parents_is_unreliable() {
    let mut app = App::new(2, 2);
    app.job(vec![tasks(4, task(1000)), tasks(4, task(1000).reads(MIB))]);
    app.events[0]["Spark Version"] = "1.3.1".into();
    for stage in app.events.iter_mut().filter_map(|event| event.get_mut("Stage Info")) {
        stage.as_object_mut().unwrap().remove("Parent IDs");
    }
    assert_eq!(simulate(&app, &["--executors=4"])["simulation"][0]["reliable"], false);
}

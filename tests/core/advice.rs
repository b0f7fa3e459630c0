//! Advice names the cause, is true of this Spark and platform, and saves what it says.

use serde_json::{Value, json};

use crate::common::*;
use crate::findings::assert_whole;
use crate::synthetic::{App, GIB, MIB, START, task, tasks};

fn trial(name: &str) -> Vec<String> {
    lines(&format!("trials/{name}/before.zstd"))
}

fn first(lines: &[String]) -> Value {
    report_of(lines)["findings"][0].clone()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn with_settings(mut log: Vec<String>, settings: &[(&str, &str)]) -> Vec<String> {
    edit(&mut log, "EnvironmentUpdate", |event| {
        settings.iter().for_each(|&(name, value)| event["Spark Properties"][name] = value.into());
    });
    log
}

fn on_version(mut log: Vec<String>, version: &str) -> Vec<String> {
    edit(&mut log, "LogStart", |event| event["Spark Version"] = version.into());
    log
}

fn replaced(log: Vec<String>, old: &str, new: &str) -> Vec<String> {
    assert!(log.iter().any(|line| line.contains(old)), "{old}");
    log.into_iter().map(|line| line.replace(old, new)).collect()
}

#[test]
fn the_first_finding_is_the_cause_and_its_range_holds_what_the_cure_saved() {
    let mut checked = 0;
    for folder in std::fs::read_dir(testdata("trials")).unwrap().map(|entry| entry.unwrap().path()) {
        let facts: Value = serde_json::from_slice(&std::fs::read(folder.join("trial.json")).unwrap()).unwrap();
        let finding = &report(folder.join("before.zstd"))["findings"][0];
        let Some(cause) = facts["rules"].get(0) else {
            assert!(finding.is_null(), "{folder:?}");
            continue;
        };
        assert_eq!(&finding["rule"], cause, "{folder:?}");
        let [before, after, low, high] =
            [&facts["before_ms"], &facts["after_ms"], &finding["saves_low_ms"], &finding["saves_high_ms"]]
                .map(|time| time.as_u64().unwrap());
        assert!((low..=high).contains(&(before - after)), "{folder:?}: {low} to {high}");
        checked += 1;
    }
    assert!(checked >= 16);
}

#[test]
fn whole_findings() {
    for name in [
        "broadcast-off",
        "cache-once",
        "coalesce-one",
        "duplicate-keys",
        "infer-schema",
        "loop-of-queries",
        "missed-partition-filter",
        "range-join",
        "repartition-first",
        "six-reports",
        "with-column-loop",
    ] {
        assert_whole(&serde_json::from_value(first(&trial(name))).unwrap());
    }
}

#[test]
fn a_healthy_run_is_told_where_its_work_goes() {
    let found = report_of(&trial("healthy-report"));
    assert!(text(&found["verdict"]).starts_with("No known fault was found"));
    assert_eq!((&found["main_work"]["tables"], &found["main_work"]["rows"]), (&json!("lineitem"), &json!(6_001_215)));
}

#[test]
fn a_skewed_join_gets_settings_only_where_spark_would_split_it() {
    const FORCED: &str = "spark.sql.adaptive.forceOptimizeSkewedJoin=true";
    let conf = |log: &[String]| first(log)["conf"].to_string();
    assert_eq!(conf(&trial("skew-on-outer-side")), "[]");
    assert!(
        conf(&replaced(trial("skew-on-outer-side"), "LeftOuter", "RightOuter")).contains("skewedPartitionThreshold")
    );
    assert!(conf(&trial("skew-then-group")).contains(FORCED));
    assert!(!conf(&on_version(trial("skew-then-group"), "3.2.4")).contains("kew"));
    assert!(!conf(&replaced(trial("skew-then-group"), "ENSURE_REQUIREMENTS", "REPARTITION_BY_NUM")).contains("kew"));
}

#[test]
fn a_merged_stage_gets_the_setting_that_decides_its_count() {
    let names = |log: &[String]| {
        let conf: Vec<String> = serde_json::from_value(first(log)["conf"].clone()).unwrap();
        conf.iter()
            .map(|setting| setting.split('=').next().unwrap().rsplit('.').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let merged = || trial("merged-too-far");
    assert_eq!(names(&merged()), ["minPartitionSize"]);
    let by_size = with_settings(merged(), &[("spark.sql.adaptive.coalescePartitions.parallelismFirst", "false")]);
    assert_eq!(names(&by_size), ["parallelismFirst", "minPartitionSize"]);
    let initial = with_settings(merged(), &[("spark.sql.adaptive.coalescePartitions.initialPartitionNum", "2")]);
    assert_eq!(names(&initial), ["initialPartitionNum", "minPartitionSize"]);
    assert!(!names(&on_version(merged(), "3.1.3")).contains(&"minPartitionSize".to_owned()));
}

#[test]
fn before_spark_3_3_a_sessions_settings_come_from_its_jobs() {
    let log = lines("faults/session-settings-spark-3.2.zstd");
    let finding = first(&replaced(log, r#"shuffle.partitions":"8""#, r#"shuffle.partitions":"1""#));
    assert!(text(&finding["advice"]).contains("spark.conf.set to spark.sql.shuffle.partitions="), "{finding}");
}

#[test]
fn adaptive_execution_is_judged_by_the_plans() {
    let log = on_version(trial("healthy-report"), "3.1.2");
    assert!(!report_of(&log)["findings"].to_string().contains("adaptive.enabled"));
}

#[test]
fn the_call_that_narrows_a_stage_is_named() {
    assert!(text(&first(&trial("coalesce-one"))["evidence"]).contains("Your code calls coalesce(1)"));
}

#[test]
fn a_slow_commit_names_its_write_and_a_committer() {
    let finding = first(&lines("faults/slow-commit.zstd"));
    assert!(text(&finding["evidence"]).contains("committing the write to daily_revenue in query 0"));
    assert!(text(&finding["advice"]).starts_with("use a committer"));
}

#[test]
fn skew_in_a_scan_is_about_files() {
    let reading =
        |ms, bytes: u64| task(ms).metric("Input Metrics", json!({"Bytes Read": bytes, "Records Read": bytes / 100}));
    let stage = [tasks(16, reading(2000, 10 * MIB)), vec![reading(40_000, 300 * MIB)]].concat();
    let finding = App::new(1, 4).stage(stage).report().findings.remove(0);
    assert!(finding.rule == "data-skew" && finding.advice.contains("input files") && !finding.advice.contains("salt"));
}

#[test]
fn the_slow_first_tasks_of_new_executors_are_no_stragglers() {
    let mut app = App::new(2, 2);
    app.stage([tasks(4, task(25_000)), tasks(40, task(2000))].concat());
    app.events[3..5].iter_mut().for_each(|executor| executor["Timestamp"] = START.into());
    let findings = app.report().findings;
    assert!(findings.iter().all(|finding| finding.rule != "straggler" && finding.conf.is_empty()), "{findings:?}");
}

#[test]
fn a_finding_that_saves_nothing_is_left_to_the_full_report() {
    let mut app = App::new(1, 8);
    app.stage([vec![task(40_000).reads(300 * MIB)], tasks(4, task(2000).reads(10 * MIB))].concat());
    app.now = START;
    app.stage_info = json!({"Details": "etl.Export$.run(Export.scala:3)\njava.lang.Thread.run(Thread.java:1)"});
    let scratch = Scratch::new();
    let log = scratch.log("app", &app.stage(tasks(3, task(60_000).reads(100))).lines());
    let shows_skew = |flags: &[&str]| Output::of(emberlens().arg(&log).args(flags)).stdout.contains("[data-skew]");
    assert!(!shows_skew(&[]) && shows_skew(&["--full"]));
}

fn sampled(settings: Value, python: u64) -> App {
    let sample = |at| json!({"JVMHeapMemory": GIB - at, "ProcessTreePythonRSSMemory": python});
    let mut app = App::with(2, 4, settings);
    app.stage((0..8).map(|at| task(30_000).field("Task Executor Metrics", sample(at))).collect());
    app
}

#[test]
fn a_smaller_container_still_holds_pythons_peak() {
    let settings = json!({"spark.executor.memory": "64g"});
    let finding = sampled(settings, 5 * GIB).report().findings.remove(0);
    assert_eq!(finding.conf, ["spark.executor.memory=1536m", "spark.executor.memoryOverhead=8g"]);
    assert_whole(&finding);
}

#[test]
fn memory_to_buy_comes_from_samples_or_not_at_all() {
    let settings = json!({"spark.executor.memory": "64g"});
    let per_core = |app: &App| app.report().right_sizing.unwrap().gb_per_core;
    assert!(per_core(&sampled(settings.clone(), 0)).is_some_and(|gb| gb < 1.0));
    assert_eq!(per_core(App::with(2, 4, settings).stage(tasks(8, task(30_000)))), None);
}

#[test]
fn managed_platforms_get_a_worker_type_and_count() {
    for mark in ["spark.glue.JOB_NAME", "spark.databricks.clusterUsageTags.clusterId"] {
        let finding = sampled(json!({mark: "x", "spark.executor.memory": "64g"}), 0).report().findings.remove(0);
        assert!(finding.conf.is_empty() && finding.advice.contains("worker type"), "{finding:?}");
        let tuning = App::with(10, 1, json!({mark: "x"})).stage(tasks(6, task(60_000))).tune();
        assert!(tuning.settings.is_empty() && tuning.workers == Some(6), "{tuning:?}");
    }
}

#[test]
fn dynamic_allocation_is_advised_so_that_it_starts_frees_and_has_a_cap() {
    let old = first(&lines("faults/notebook-spark-2.4.zstd"));
    assert!(old["conf"] == json!([]) && text(&old["advice"]).contains("shuffle service"));
    let new = first(&lines("faults/notebook-spark-4.1.zstd"))["conf"].to_string();
    assert!(["enabled=true", "shuffleTracking.timeout=", "maxExecutors=1"].iter().all(|part| new.contains(part)));
}

#[test]
fn a_simulated_clusters_settings_give_its_memory_too() {
    let flags = ["simulate", "testdata/jobs/demo.zstd", "--cores=4", "--memory=4g", "--format=json"];
    let conf = run(&flags).json()["scaling"]["keeps_time"]["conf"].to_string();
    assert!(conf.contains("spark.executor.cores=4") && conf.contains("spark.executor.memory=4g"));
}

#[test]
fn a_replay_that_is_rejected_prices_nothing() {
    let mut log = lines("jobs/demo.zstd");
    let mut position = 0;
    log.retain(|line| {
        position += 1;
        !is_event(line, "TaskEnd") || position % 3 == 0 || line.contains("542618")
    });
    let findings = report_of(&log)["findings"].clone();
    assert!(findings.as_array().unwrap().iter().all(|finding| finding["saves_ms"].is_null()), "{findings}");
}

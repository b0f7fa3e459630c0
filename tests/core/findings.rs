//! Each rule fires on its fault, names the right cause, and stays quiet otherwise.

use emberlens::Finding;
use emberlens::units::Millis;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::*;
use crate::synthetic::{App, GIB, MIB, START, Task, node, task, tasks};

/// The ids of its findings. Each finding is also held whole against the snapshot that is named after its rule.
fn rules(app: &App) -> Vec<String> {
    let findings = app.report().findings;
    findings.iter().for_each(assert_whole);
    findings.into_iter().map(|finding| finding.rule).collect()
}

pub fn assert_whole(finding: &Finding) {
    let mut json = serde_json::to_value(finding).unwrap();
    json.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    let test = std::thread::current().name().unwrap().rsplit("::").next().unwrap().to_owned();
    let text = json.as_object().unwrap().iter().map(|(key, value)| format!("{key}: {value}")).join("\n");
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true, snapshot_path => "snapshots/findings"}, {
        insta::assert_snapshot!(format!("{}.{test}", finding.rule), text);
    });
}

/// Sixteen even tasks, and one that stands out.
fn with_outlier(outlier: Task) -> Vec<Task> {
    [tasks(16, task(2000).reads(10 * MIB)), vec![outlier]].concat()
}

fn rows(count: u64) -> Value {
    json!({"number of output rows": count})
}

fn leaf(count: u64) -> Value {
    node("Range", rows(count), vec![])
}

/// Four cores kept busy for a minute.
fn busy() -> Vec<Task> {
    tasks(8, task(30_000))
}

#[test]
fn real_runs_have_their_fault_as_the_only_finding() {
    let planted = ["data-skew", "driver-bound", "low-parallelism", "small-files", "spill"]
        .map(|rule| (format!("planted/{rule}"), rule));
    let recorded = ["gc", "python-udf", "out-of-memory", "executor-loss"].map(|rule| (format!("jobs/{rule}"), rule));
    for (log, rule) in planted
        .into_iter()
        .chain(recorded)
        .chain([("jobs/demo".into(), "data-skew"), ("jobs/failed".into(), "task-failures")])
    {
        let found = report(testdata(&format!("{log}.zstd")))["findings"].clone();
        if log != "jobs/demo" {
            assert_whole(&serde_json::from_value(found[0].clone()).unwrap());
        }
        // The planted small files are both written and read.
        let rules = found.as_array().unwrap().iter().map(|finding| finding["rule"].as_str().unwrap());
        assert_eq!(rules.dedup().collect_vec(), [rule], "{log}");
        assert!(!found.to_string().contains(".java:"), "{log} is placed by a frame of the JVM");
    }
    for log in ["planted/healthy.zstd", "jobs/pandas-udf.zstd", "streaming.zstd", "codecs/app"] {
        assert_eq!(report(testdata(log))["findings"], json!([]), "{log}");
    }
}

#[test]
fn one_slow_task_is_told_apart_by_its_cause() {
    let first = |outlier| App::new(1, 4).stage(with_outlier(outlier)).report().findings.remove(0);
    assert_eq!(first(task(40_000).reads(300 * MIB)).rule, "data-skew");
    assert_eq!(first(task(40_000).reads(10 * MIB).metric("JVM GC Time", 37_000)).rule, "gc");
    let straggler = first(task(40_000).reads(10 * MIB));
    assert_whole(&straggler);
    assert_eq!(
        (straggler.rule.as_str(), straggler.saves_ms, straggler.saves_core_ms),
        ("straggler", Some(Millis(38_000)), Some(Millis(152_000)))
    );
}

#[test]
fn a_slow_host_is_not_also_a_straggler() {
    let mut app = App::new(4, 2);
    app.slow = Some((2, 4));
    let findings = app.stage(tasks(100, task(2000))).report().findings;
    assert_eq!(findings.iter().map(|finding| finding.title.as_str()).collect::<Vec<_>>(), ["Slow host node-2"]);
    assert_whole(&findings[0]);
}

#[test]
fn skew_off_the_critical_path_saves_nothing_and_says_so() {
    let mut app = App::new(1, 8);
    app.stage([vec![task(40_000).reads(300 * MIB)], tasks(4, task(2000).reads(10 * MIB))].concat());
    app.now = START;
    app.stage_info = json!({"Details": "etl.Export$.run(Export.scala:3)\njava.lang.Thread.run(Thread.java:1)"});
    app.stage(tasks(3, task(60_000).reads(100)));
    let skew = app.report().findings.into_iter().find(|finding| finding.rule == "data-skew").unwrap();
    assert!(skew.saves_ms == Some(Millis::ZERO) && skew.evidence.contains("off the critical path"));
}

#[test]
fn a_fault_in_every_round_or_batch_is_one_finding() {
    for is_stream in [false, true] {
        let mut app = App::new(1, 4);
        for batch in 0..50 {
            if is_stream {
                app.properties = json!({"sql.streaming.queryId": "q", "streaming.sql.batchId": batch.to_string()});
                app.think(10_000);
            }
            app.stage(with_outlier(task(20_000).reads(300 * MIB)));
        }
        let findings = app.report().findings;
        assert_eq!((findings.len(), findings[0].count), (1, 50));
        assert!(findings[0].saves_ms > Some(Millis::seconds(500)));
    }
}

#[test]
fn a_short_run_with_much_gc_gets_no_finding() {
    assert_eq!(rules(App::new(1, 2).stage(tasks(4, task(1500).metric("JVM GC Time", 900)))), [""; 0]);
}

#[test]
fn only_a_whole_run_is_told_to_shrink() {
    let mut app = App::new(10, 1);
    app.stage(tasks(6, task(60_000)));
    assert_eq!(app.report().right_sizing.unwrap().conf, ["spark.executor.instances=6"]);
    assert_eq!(rules(&app), ["idle-executors"]);
    let lines = app.lines();
    assert_eq!(report_of(&lines[..lines.len() - 1])["findings"], json!([]));
    app.events.last_mut().unwrap()["Job Result"] = json!({"Result": "JobFailed"});
    assert_eq!(rules(&app), [""; 0]);
}

#[test]
fn cores_that_stay_idle_are_not_bought() {
    let conf = |app: &App| app.report().right_sizing.unwrap().conf;
    assert_eq!(conf(App::new(1, 8).stage(tasks(4, task(2000)))), ["spark.executor.cores=4"]);
    assert_eq!(conf(App::new(1, 8).stage(tasks(8, task(2000)))), [""; 0]);

    let mut odd = App::with(2, 1, json!({"spark.task.cpus": "2"}));
    odd.events[3..5].iter_mut().for_each(|executor| executor["Executor Info"]["Total Cores"] = 3.into());
    assert_eq!(conf(odd.stage(tasks(4, task(2000)))), ["spark.executor.instances=4", "spark.executor.cores=2"]);
}

#[test]
fn less_memory_is_advised_only_on_samples() {
    let sized = |heap: fn(u64) -> u64| {
        let sampled = (0..8).map(|at| task(30_000).field("Task Executor Metrics", json!({"JVMHeapMemory": heap(at)})));
        App::with(1, 4, json!({"spark.executor.memory": "32g"})).stage(sampled.collect()).report().right_sizing.unwrap()
    };
    assert_eq!(sized(|at| 4 * GIB - at).conf[0], "spark.executor.memory=6g");
    let unsampled = sized(|_| 0);
    assert!(!unsampled.conf.concat().contains("memory") && unsampled.notes[0].contains("logStageExecutorMetrics"));
}

#[test]
fn a_killed_python_container_points_to_overhead() {
    let mut app = App::with(1, 1, json!({"spark.executor.memory": "10g"}));
    app.stage_info = json!({"RDD Info": [{"RDD ID": 0, "Name": "PythonRDD"}]});
    let killed = json!({"Reason": "ExecutorLostFailure", "Loss Reason": "Container killed by YARN for exceeding memory limits."});
    let findings = app.stage(vec![task(100).field("Task End Reason", killed), task(100)]).report().findings;
    assert_eq!((findings.len(), findings[0].conf.concat().as_str()), (1, "spark.executor.memoryOverhead=4g"));
}

#[test]
fn advice_never_names_a_value_in_force() {
    let conf = |settings| App::with(2, 2, settings).stage(with_outlier(task(40_000))).report().findings.remove(0).conf;
    assert_eq!(conf(json!({})), ["spark.speculation=true"]);
    assert_eq!(conf(json!({"spark.speculation": "TRUE"})), [""; 0]);
}

#[test]
fn rules_about_tasks() {
    let fetching = json!({"Remote Bytes Read": 100 * MIB, "Fetch Wait Time": 15_000});
    let shuffling = json!({"Shuffle Bytes Written": 2 * GIB});
    for (rule, stage) in [
        ("tiny-tasks", tasks(20_000, task(8))),
        (
            "task-overhead",
            tasks(40, task(1000).metric("Executor Run Time", 400).metric("Executor Deserialize Time", 590)),
        ),
        ("heavy-shuffle", tasks(8, task(30_000).metric("Shuffle Read Metrics", fetching))),
        ("huge-partitions", tasks(8, task(30_000).reads(4 * GIB))),
        ("low-cpu", tasks(8, task(30_000).metric("Executor CPU Time", 1))),
        ("large-results", tasks(8, task(30_000).metric("Result Size", 100 * MIB))),
        ("risky-settings", tasks(8, task(30_000).metric("Shuffle Write Metrics", shuffling))),
    ] {
        assert_eq!(rules(App::new(1, 4).stage(stage)), [rule]);
    }
    assert_eq!(rules(App::new(1, 4).stage(busy())), [""; 0]);
}

#[test]
fn rules_about_plans() {
    let scan = || {
        node(
            "Scan parquet",
            json!({"number of files read": 400, "size of files read": 50 * GIB, "number of output rows": 1_000_000, "scan time": 200_000}),
            vec![],
        )
    };
    for (rule, plan) in [
        (Some("cross-join"), node("BroadcastNestedLoopJoin", rows(5), vec![leaf(100_000), leaf(100_000)])),
        (None, node("BroadcastNestedLoopJoin", rows(5), vec![leaf(1_000_000_000), leaf(1)])),
        (Some("exploding-join"), node("SortMergeJoin [id#1]", rows(900_000_000), vec![leaf(100_000), leaf(100_000)])),
        (Some("oversized-broadcast"), node("BroadcastExchange", json!({"data size": 2 * GIB}), vec![])),
        (Some("unpruned-scan"), node("Filter [id#1]", rows(10), vec![scan()])),
        (None, node("Filter [id#1]", rows(500_000), vec![scan()])),
        (Some("plan-smells"), node(&format!("Filter [{}]", "a OR ".repeat(900)), rows(10), vec![])),
    ] {
        assert_eq!(rules(App::new(1, 4).query(plan, busy())), Vec::from_iter(rule));
    }
    assert_eq!(rules(App::new(1, 4).query(scan(), busy()).query(scan(), busy())), ["repeated-scan"]);
}

#[test]
fn rules_about_the_cluster() {
    let mut shell = App::with(1, 4, json!({"spark.app.name": "Spark shell"}));
    assert_eq!(rules(shell.stage(busy()).think(600_000).stage(busy())), ["idle-session"]);
    assert_eq!(rules(App::new(1, 4).stage(busy()).think(600_000).stage(busy())), ["driver-bound"]);

    let mut cold = App::new(1, 4);
    cold.think(40_000).stage(busy());
    cold.events[3]["Timestamp"] = (START + 40_000).into();
    cold.events[4]["Submission Time"] = START.into();
    cold.events
        .iter_mut()
        .filter_map(|event| event.get_mut("Stage Info"))
        .for_each(|stage| stage["Submission Time"] = START.into());
    assert_eq!(rules(&cold), ["cold-start"]);

    let mut waiting = App::new(1, 1);
    waiting.stage(vec![
        task(1000),
        task(4000)
            .field("Task Info", json!({"Launch Time": START + 4000, "Locality": "ANY"}))
            .metric("Executor Run Time", 1000),
    ]);
    assert_eq!(rules(&waiting), ["locality"]);

    let mut full = App::with(1, 4, json!({"spark.driver.memory": "2g"}));
    full.stage(busy()).events.push(json!({"Event": "SparkListenerStageExecutorMetrics", "Executor ID": "driver", "Executor Metrics": {"JVMHeapMemory": 2 * GIB - MIB}}));
    assert_eq!(rules(&full), ["memory-pressure"]);
}

#[test]
fn speculation_that_loses_and_executors_that_churn() {
    let mut app = App::new(1, 16);
    let copy = |index| {
        task(29_000)
            .field("Task Info", json!({"Index": index, "Speculative": true}))
            .field("Task End Reason", json!({"Reason": "TaskKilled"}))
    };
    app.stage_info = json!({"Number of Tasks": 10});
    assert_eq!(rules(app.stage([tasks(10, task(30_000)), (0..6).map(copy).collect()].concat())), ["speculation-waste"]);

    let mut app = App::with(1, 4, json!({"spark.dynamicAllocation.enabled": "true"}));
    app.stage(busy());
    for executor in 1..8 {
        let (id, time) = (executor.to_string(), START + executor * 5000);
        app.events.push(json!({"Event": "SparkListenerExecutorAdded", "Timestamp": time, "Executor ID": id, "Executor Info": {"Total Cores": 4}}));
        app.events.push(json!({"Event": "SparkListenerExecutorRemoved", "Timestamp": time + 4000, "Executor ID": id, "Removed Reason": "Executor killed by driver."}));
    }
    assert!(rules(&app).contains(&"executor-churn".to_owned()));
}

#[test]
fn a_cache_that_went_to_disk() {
    let mut app = App::new(1, 4);
    app.stage_info = json!({"RDD Info": [{"RDD ID": 5, "Number of Partitions": 8, "Storage Level": {"Use Memory": true, "Use Disk": true}}]});
    app.stage(busy()).events.extend((0..8).map(|partition| {
        json!({"Event": "SparkListenerBlockUpdated", "Block Updated Info": {"Block Manager ID": {"Executor ID": "0"}, "Block ID": format!("rdd_5_{partition}"),
               "Storage Level": {"Use Memory": partition < 4, "Use Disk": partition >= 4}, "Memory Size": MIB, "Disk Size": MIB}})
    }));
    assert_eq!(rules(app.stage(busy())), ["cache-misfit"]);
}

#[test]
fn a_stream_that_falls_behind_with_growing_state() {
    let mut app = App::new(1, 4);
    for batch in 1..=12 {
        app.events.push(
            json!({"Event": "org.apache.spark.sql.streaming.StreamingQueryListener$QueryProgressEvent", "progress": {
            "id": "q", "batchId": batch, "timestamp": jiff::Timestamp::from_millisecond(app.now as i64).unwrap(),
            "durationMs": {"addBatch": 1, "triggerExecution": batch * 1000}, "sources": [{"inputRowsPerSecond": "NaN"}],
            "stateOperators": [{"numRowsTotal": batch * 10_000}]}}),
        );
        app.think(batch * 1000);
    }
    assert_eq!(rules(&app), ["stream-behind", "state-growth"]);
}

//! A run that failed or hung leads with the right cause and cure.

use serde_json::{Value, json};

use crate::common::*;
use crate::synthetic::{App, MIB, task, tasks};

fn first_ten_lines(log: &str) -> String {
    let text = run(&[&testdata(&format!("{log}.zstd")).display().to_string()]).stdout;
    text.lines().take(10).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[test]
fn real_failures_are_named_with_their_cure() {
    let cases = [
        ("failures/bad-cast", "bad_value", "try_cast"),
        ("failures/divide-by-zero", "bad_value", "try_divide"),
        ("failures/parquet-type-changed", "schema_mismatch", "with the type that they were written with"),
        ("failures/malformed-json", "corrupt_input", "repair or remove"),
        ("failures/corrupt-parquet", "corrupt_input", "repair or remove"),
        ("failures/file-vanished", "file_vanished", "overwriting"),
        ("failures/missing-module", "missing_module", "--py-files"),
        ("failures/python-crash", "python_crash", "faulthandler"),
        ("failures/python-memory", "python_memory", "spark.executor.pyspark.memory=1g"),
        ("failures/result-size", "result_size", "before collecting"),
        ("failures/broadcast-timeout", "broadcast_timeout", "spark.sql.broadcastTimeout=300s"),
        ("failures/stream-crash", "exception", "failures.py:"),
        ("failures/stuck", "stuck_tasks", "thread dump"),
        ("failures/heap", "heap", "spark.executor.memory=1g"),
        ("failures/metaspace", "metaspace", "MaxMetaspaceSize"),
        ("failures/heartbeat", "heartbeat_timeout", "spark.network.timeout=120s"),
        ("failures/shuffle-files-gone", "fetch_failed", "served the shuffle"),
        ("jobs/failed", "exception", "jobs.py:94"),
        ("jobs/out-of-memory", "heap", "collect_list"),
        ("faults/disk-full", "local_disk", "spark.local.dir"),
        ("faults/off-heap-oom", "off_heap", "spark.memory.offHeap.size"),
        ("faults/python-memory-limit", "python_memory", "spark.executor.pyspark.memory"),
        ("faults/scan-oom", "heap", "spark.sql.files.maxPartitionBytes"),
        ("faults/max-result-size-map-stage", "result_size", "nothing is collected"),
    ];
    for (log, cause, cure) in cases {
        let (report, opening) = (report(testdata(&format!("{log}.zstd"))), first_ten_lines(log));
        assert_eq!(report["diagnosis"]["failure"]["known"], cause, "{log}: {opening}");
        assert!(opening.contains(cure), "{log}: {opening}");
    }
}

#[test]
fn losses_that_a_run_survived_are_told_apart() {
    let cases = [
        ("emr-exit-137", "Running out of heap", "spark.executor.memory=2g"),
        ("yarn-exit-143", "Running out of heap", "spark.executor.memory=2g"),
        ("yarn-exit-134", "A crash of the JVM", "hs_err_pid"),
        ("pod-evicted-137", "A full local disk", "ephemeral-storage"),
        ("pod-evicted-for-disk", "A full local disk", "ephemeral-storage"),
        ("native-thread-oom", "Running out of threads", "ulimit -u"),
    ];
    for (log, title, cure) in cases {
        let findings = report(testdata(&format!("faults/{log}.zstd")))["findings"].clone();
        assert_eq!(findings.as_array().unwrap().len(), 1, "{log}: {findings}");
        assert!(findings[0]["title"].as_str().unwrap().starts_with(title), "{log}: {findings}");
        assert!(findings[0]["advice"].as_str().unwrap().contains(cure), "{log}: {findings}");
    }
    let unsure = report(testdata("faults/emr-exit-137.zstd"))["findings"][0]["advice"].to_string();
    assert!(unsure.contains("Or set spark.executor.memoryOverhead=1g, if "), "{unsure}");
}

#[test]
fn a_failed_run_has_its_own_layout() {
    for log in ["jobs/failed", "jobs/out-of-memory", "failures/heartbeat"] {
        let text = run(&[&testdata(&format!("{log}.zstd")).display().to_string()]).stdout;
        insta::assert_snapshot!(log.replace('/', "-"), text);
    }
}

#[test]
fn redaction_keeps_the_cause_and_hides_the_code() {
    for log in ["failures/missing-module", "failures/metaspace", "faults/disk-full", "failures/broadcast-timeout"] {
        let path = testdata(&format!("{log}.zstd"));
        let redacted = run(&[&path.display().to_string(), "--redact", "--format=json"]);
        assert_eq!(redacted.json()["diagnosis"]["failure"]["known"], report(&path)["diagnosis"]["failure"]["known"]);
        let errors = run(&["show", &path.display().to_string(), "errors", "--redact", "--full"]).stdout;
        assert!(
            !["failures.py", "geocoder"].iter().any(|word| (redacted.stdout.clone() + &errors).contains(word)),
            "{errors}"
        );
    }
}

#[test]
fn merged_messages_show_their_variants_and_changed_settings_each_value() {
    let log = testdata("faults/four-errors-two-settings.zstd");
    let text = run(&[&log.display().to_string(), "--full"]).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for message in ["KeyError: 'price' (2x)", "KeyError: 'customer_id' (2x)", "HTTP 403 (2x)", "HTTP 503 (2x)"] {
        assert!(text.contains(message), "{message}: {text}");
    }
    assert!(report(log)["changed_settings"]["spark.sql.shuffle.partitions"].as_array().unwrap().len() > 1);
}

#[test]
fn a_stream_that_crashed_or_is_capped_does_not_keep_up() {
    let report = report(testdata("faults/three-streams.zstd"));
    let stream = |name| report["streams"].as_array().unwrap().iter().find(|stream| stream["name"] == name).unwrap();
    assert_eq!(stream("capped")["health"]["keeping_up"], false);
    assert_eq!(stream("dies")["health"]["keeping_up"], Value::Null);
    let titles = report["findings"].as_array().unwrap().iter().map(|finding| finding["title"].as_str().unwrap());
    assert!(titles.clone().any(|title| title.contains("stopped stream dies")), "{:?}", titles.collect::<Vec<_>>());
}

fn removal(app: &App, executor: &str, reason: &str) -> Value {
    json!({"Event": "SparkListenerExecutorRemoved", "Timestamp": app.now, "Executor ID": executor, "Removed Reason": reason})
}

#[test]
fn a_scale_down_is_no_loss_and_a_reclaim_gets_every_setting_that_its_version_needs() {
    let advice = |version: &str, settings, reason| {
        let mut app = App::with(2, 2, settings);
        app.events[0]["Spark Version"] = version.into();
        app.stage(tasks(4, task(1000)));
        app.events.push(removal(&app, "1", reason));
        let findings = app.stage(tasks(1, task(1000))).report().findings;
        findings.into_iter().find(|finding| finding.rule == "executor-loss").map(|finding| finding.conf.len())
    };
    assert_eq!(advice("3.5.7", json!({}), "Executor decommission: spark scale down"), None);
    assert_eq!(advice("3.5.7", json!({}), "Container preempted by scheduler"), Some(2));
    assert_eq!(advice("3.2.1", json!({}), "Container preempted by scheduler"), Some(4));
    assert_eq!(advice("3.5.7", json!({"spark.shuffle.service.enabled": "true"}), "Container preempted"), Some(0));
}

/// Its one job is still running when the log ends, with task 0 on executor 1.
fn with_open_job() -> App {
    let mut app = App::new(2, 2);
    app.stage(tasks(8, task(1000)));
    app.events.truncate(app.events.len() - 2);
    app
}

#[test]
fn losses_at_a_shutdown_only_follow_from_it() {
    let mut app = with_open_job();
    app.events.push(removal(&app, "1", "Executor Process Lost"));
    let result =
        json!({"Result": "JobFailed", "Exception": {"Message": "Job 0 cancelled because SparkContext was shut down"}});
    app.events.push(
        json!({"Event": "SparkListenerJobEnd", "Job ID": 0, "Completion Time": app.now + 300, "Job Result": result}),
    );
    let report = app.think(300).report();
    assert_eq!(report.diagnosis.unwrap().failure.known, Some(emberlens::FailureCause::Shutdown));
    assert!(report.findings.iter().all(|finding| finding.rule != "executor-loss"));
}

#[test]
fn a_killed_run_names_the_executor_of_its_stuck_tasks() {
    let verdict = |wait| {
        let mut app = with_open_job();
        let info = json!({"Task ID": 99, "Index": 8, "Launch Time": app.now, "Executor ID": "1"});
        app.events.push(json!({"Event": "SparkListenerTaskStart", "Stage ID": 0, "Task Info": info}));
        app.events
            .iter_mut()
            .filter_map(|event| event.get_mut("Stage Info"))
            .for_each(|info| info["Number of Tasks"] = 9.into());
        app.think(wait);
        app.events.push(removal(&app, "0", "Executor killed by driver"));
        let lines: Vec<_> = app.events.iter().map(Value::to_string).collect();
        report_of(&lines)["verdict"].as_str().unwrap().to_owned()
    };
    assert!(verdict(600_000).contains("Tasks that never ended in stage 0"), "{}", verdict(600_000));
    assert!(verdict(600_000).ends_with("Executor: 1."));
    assert!(!verdict(20_000).contains("never ended"));
}

#[test]
fn earlier_attempts_lead() {
    let scratch = Scratch::new();
    for (attempt, log) in [("1", "jobs/failed.zstd"), ("2", "jobs/failed.zstd"), ("3", "jobs/demo.zstd")] {
        let mut log = lines(log);
        edit(&mut log, "ApplicationStart", |start| {
            (start["App ID"], start["App Attempt ID"]) = ("app-1".into(), attempt.into())
        });
        scratch.log(&format!("app-1_{attempt}"), &log);
    }
    let verdict = report(scratch.path())["verdict"].as_str().unwrap().to_owned();
    assert!(verdict.starts_with("2 attempts failed before this one. Attempt 2 ended with ValueError"), "{verdict}");
}

#[test]
fn the_results_of_map_tasks_count_only_before_spark_3_1() {
    let warns = |version: &str| {
        let mut app = App::new(1, 2);
        app.events[0]["Spark Version"] = version.into();
        let map = task(1000)
            .metric("Result Size", 100 * MIB)
            .metric("Shuffle Write Metrics", json!({"Shuffle Bytes Written": 9}));
        app.stage(tasks(8, map)).report().findings.iter().any(|finding| finding.rule == "large-results")
    };
    assert_eq!([warns("3.0.3"), warns("3.1.1")], [true, false]);
}

#[test]
fn messages_of_stores_and_libraries_get_their_cause() {
    let cases = [
        ("org.apache.hadoop.fs.s3a.AWSServiceThrottledException", "PUT: Please reduce your request rate", "throttled"),
        (
            "java.io.InterruptedIOException",
            "Unable to execute HTTP request: Timeout waiting for connection from pool",
            "connection_pool",
        ),
        ("java.nio.file.AccessDeniedException", "s3a://lake/a: getFileStatus: Forbidden", "permission"),
        ("java.io.FileNotFoundException", "/mnt/blockmgr-1/temp_shuffle (No space left on device)", "local_disk"),
        ("java.lang.NoSuchMethodError", "scala.Predef$.refArrayOps", "missing_class"),
        ("org.apache.spark.SparkException", "Kryo serialization failed: Buffer overflow. Available: 0", "kryo_buffer"),
        ("java.io.NotSerializableException", "shop.Client", "not_serializable"),
        ("java.lang.OutOfMemoryError", "Cannot reserve 4194304 bytes of direct buffer memory", "direct_memory"),
        ("java.io.IOException", "the script exited with code 137", "exception"),
    ];
    for (class, message, cause) in cases {
        let reason = json!({"Reason": "ExceptionFailure", "Class Name": class, "Description": message});
        let report = App::new(1, 2).stage(vec![task(10).field("Task End Reason", reason), task(10)]).report();
        assert_eq!(json!(report.failures[0].known), cause, "{message}");
    }
}

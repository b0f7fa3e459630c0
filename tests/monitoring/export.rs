//! `export` to Prometheus, OpenMetrics and Ganglia.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_URL_SAFE, Engine};
use emberlens::internals::Metric;
use itertools::Itertools;
use serde_json::json;

use crate::common::{Scratch, edit, is_event, lines, report, testdata};
use crate::receivers::{Http, Udp};
use crate::support::{AWKWARD_LABEL, Metrics, awkward_log, export};

#[test]
fn the_figures_are_those_of_analyze() {
    let figures = [
        ("wall_seconds", "/time/wall_ms", 1000.0),
        ("driver_seconds", "/time/driver_ms", 1000.0),
        ("critical_path_seconds", "/time/critical_path_ms", 1000.0),
        ("core_used_seconds", "/core_time/used_ms", 1000.0),
        ("core_wasted_seconds=driver", "/core_time/wasted_driver_ms", 1000.0),
        ("core_wasted_seconds=executors", "/core_time/wasted_executor_ms", 1000.0),
        ("utilization_ratio", "/core_time/utilization", 1.0),
        ("jobs_started_total", "/counts/jobs", 1.0),
        ("jobs=failed", "/counts/failed_jobs", 1.0),
        ("stages=skipped", "/counts/skipped_stages", 1.0),
        ("tasks_total", "/counts/tasks", 1.0),
        ("tasks_total=failed", "/counts/failed_tasks", 1.0),
        ("task_gc_seconds_total", "/totals/gc_ms", 1000.0),
        ("disk_spill_bytes_total", "/totals/disk_spill_bytes", 1.0),
        ("executor_shuffle_write_bytes_total", "/totals/shuffle_write_bytes", 1.0),
        ("recommended_executors", "/scaling/keeps_time/executors", 1.0),
    ];
    for log in ["jobs/demo", "jobs/executor-loss", "jobs/failed", "jobs/no-jobs", "planted/spill"] {
        let path = testdata(&format!("{log}.zstd"));
        let (metrics, report) = (Metrics::of(&path, &[]), report(&path));
        for (name, pointer, scale) in figures {
            let expected = report.pointer(pointer).and_then(|value| value.as_f64()).map(|value| value / scale);
            let found = metrics.sum(&format!("emberlens_{name}"));
            let is_idle_executor = name.starts_with("executor_") && (found, expected) == (Some(0.0), None);
            let is_close = found.zip(expected).map_or(found == expected, |(a, b)| (a - b).abs() < 1e-9);
            assert!(is_close || is_idle_executor, "{name} of {log}: {found:?}, not {expected:?}");
        }
    }
}

#[test]
fn savings_are_by_rule_and_a_failure_shows() {
    let demo = testdata("jobs/demo.zstd");
    let (metrics, first) = (Metrics::of(&demo, &[]), report(&demo)["findings"][0].clone());
    let saving = metrics.sum(&format!("emberlens_saving_seconds={}", first["rule"].as_str().unwrap()));
    assert_eq!(saving.unwrap(), first["saves_ms"].as_f64().unwrap() / 1000.0);
    assert!(metrics.sum("emberlens_task_skew_ratio") > Some(5.0));
    assert_eq!(metrics.sum("emberlens_application_failed"), Some(0.0));
    assert_eq!(Metrics::of(&testdata("jobs/failed.zstd"), &[]).sum("emberlens_application_failed"), Some(1.0));
}

#[test]
fn what_the_log_lacks_is_left_out() {
    let metrics = Metrics::of(&testdata("jobs/no-jobs.zstd"), &[]);
    for name in
        ["gc_ratio", "task_skew_ratio", "cached_memory_bytes", "stream_latency_seconds", "cost", "input_bytes_total"]
    {
        assert_eq!(metrics.sum(&format!("emberlens_{name}")), None, "{name}");
    }
}

#[test]
fn spark_names_are_opt_in_and_have_sparks_units() {
    let demo = testdata("jobs/demo.zstd");
    let (ours, sparks) = (Metrics::of(&demo, &[]), Metrics::of(&demo, &["--spark-names"]));
    assert!(ours.0.iter().all(|sample| sample.name.starts_with("emberlens_")));
    assert_eq!(sparks.sum("spark_dagscheduler_job_alljobs"), ours.sum("emberlens_jobs_started_total"));
    assert_eq!(sparks.sum("spark_dagscheduler_job_activejobs"), Some(0.0));
    let mebibytes = (ours.sum("emberlens_storage_max_bytes").unwrap() / 1_048_576.0).floor();
    assert_eq!(sparks.sum("spark_blockmanager_memory_maxmem_mb"), Some(mebibytes));
    let cores = sparks.named("metrics_executor_totalCores").exactly_one().ok().unwrap();
    assert_eq!(
        (cores.value, &*cores.labels["application_name"], &*cores.labels["app_name"]),
        (8.0, "orders-daily", "orders-daily")
    );
}

#[test]
fn executors_are_summed_unless_asked_for() {
    let ids = |args: &[&str]| {
        let metrics = Metrics::of(&testdata("jobs/demo.zstd"), args);
        let ids: BTreeSet<_> = metrics.0.iter().filter_map(|sample| sample.labels.get("executor_id")).collect();
        (ids.iter().join(" "), metrics.sum("emberlens_executor_tasks_succeeded_total").unwrap())
    };
    let (summed, each) = (ids(&[]), ids(&["--per-executor"]));
    assert_eq!((&*summed.0, &*each.0, summed.1), ("all driver", "0 1 2 3 driver", each.1));
}

#[test]
fn cached_blocks_count_while_they_are_held() {
    let mut log = lines("codecs/app");
    let submitted = log.iter().position(|line| is_event(line, "StageSubmitted")).unwrap();
    let mut rdd = 0;
    edit(&mut log[submitted..=submitted], "StageSubmitted", |stage| {
        let info = &mut stage["Stage Info"]["RDD Info"][0];
        (info["Storage Level"]["Use Memory"], rdd) = (true.into(), info["RDD ID"].as_u64().unwrap());
    });
    for (partition, in_memory) in [(0, true), (1, true), (1, false)] {
        let info = json!({
            "Block Manager ID": {"Executor ID": "driver"}, "Block ID": format!("rdd_{rdd}_{partition}"),
            "Storage Level": {"Use Memory": in_memory}, "Memory Size": 3 << 20, "Disk Size": 0,
        });
        log.insert(
            log.len() - 1,
            json!({"Event": "SparkListenerBlockUpdated", "Block Updated Info": info}).to_string(),
        );
    }
    let metrics = Metrics::of(&Scratch::new().log("app", &log), &["--spark-names"]);
    let names = ["spark_blockmanager_memory_memused_mb", "metrics_executor_rddBlocks", "emberlens_cached_rdds"];
    assert_eq!(names.map(|name| metrics.sum(name)), [3.0, 1.0, 1.0].map(Some));
}

#[test]
fn dstream_batches_are_told_by_their_jobs() {
    let (mut log, mut jobs, mut batch) = (lines("jobs/demo.zstd"), 0.0, 0);
    edit(&mut log, "JobStart", |job| {
        (batch, jobs) = (job["Submission Time"].as_u64().unwrap() - 7, jobs + 1.0);
        job["Properties"]["spark.streaming.internal.batchTime"] = batch.to_string().into();
    });
    let metrics = Metrics::of(&Scratch::new().log("app", &log), &["--spark-names"]);
    let names = [
        "totalcompletedbatches",
        "runningbatches",
        "lastcompletedbatch_submissiontime",
        "lastcompletedbatch_schedulingdelay",
    ];
    assert_eq!(
        names.map(|name| metrics.sum(&format!("spark_streaming_{name}"))),
        [jobs, 0.0, batch as f64, 7.0].map(Some)
    );
}

#[test]
fn an_awkward_name_stays_one_label() {
    let metrics = Metrics::of(&awkward_log(&Scratch::new()), &["--label", "team=a\nb"]);
    assert!(metrics.0.iter().all(|one| one.labels["app_name"] == AWKWARD_LABEL && one.labels["team"] == "a\nb"));
}

#[test]
fn redaction_reaches_the_labels() {
    let metrics = Metrics::of(&testdata("jobs/demo.zstd"), &["--redact"]);
    assert_ne!(metrics.0[0].labels["app_name"], "orders-daily");
}

#[test]
fn history_rises_in_time_and_ends_on_the_totals() {
    let log = testdata("streaming.zstd");
    let text = export(&log, &["--to", "openmetrics"]).stdout;
    assert!(text.ends_with("\n# EOF\n") && text.contains("# TYPE emberlens_tasks counter\n"));
    let (history, totals) = (Metrics::parse(&text), Metrics::of(&log, &[]));
    let series = history.0.chunk_by(|a, b| (&a.name, &a.labels) == (&b.name, &b.labels)).collect_vec();
    assert_eq!(series.len(), totals.0.len());
    for (points, total) in series.iter().zip(&totals.0) {
        assert_eq!(points.last().unwrap().value, total.value, "{}", total.name);
        assert!(points.is_sorted_by(|a, b| a.time < b.time));
        assert!(!total.name.ends_with("_total") || points.is_sorted_by_key(|point| point.value), "{}", total.name);
    }
    assert!(history.named("emberlens_stream_latency_seconds").count() > 5);
    assert!(history.named("emberlens_tasks_active").any(|point| point.value > 0.0));
}

#[test]
fn a_push_replaces_the_group_of_its_name_after_passing_failures() {
    let gateway = Http::start(|earlier| [503, 429, 200][earlier]);
    let output = export(&awkward_log(&Scratch::new()), &["--to", "prometheus", "--send", &gateway.url]);
    assert_eq!((output.code, &*output.stdout, gateway.requests().len()), (0, "", 3));
    let push = &gateway.requests()[2];
    let path = format!("/metrics/job/emberlens/app_name@base64/{}", BASE64_URL_SAFE.encode(AWKWARD_LABEL));
    assert_eq!((&*push.method, &push.path), ("PUT", &path));
    assert!(Metrics::parse(&push.body).0.iter().all(|sample| sample.time.is_none()));
}

#[test]
fn a_refusal_is_not_retried_and_shows_no_password() {
    let gateway = Http::start(|_| 400);
    let url = gateway.url.replace("://", "://me:hunter2@");
    let output = export(&testdata("codecs/app"), &["--to", "prometheus", "--send", &url]);
    let (requests, login) = (gateway.requests(), BASE64_URL_SAFE.encode("me:hunter2"));
    assert_eq!((output.code, requests.len()), (2, 1));
    assert!(requests[0].headers.contains(&format!("authorization: Basic {login}")));
    assert!(output.stderr.contains("400 Bad Request"), "{}", output.stderr);
    assert!(!output.stderr.contains("hunter2") && !output.stderr.contains(&login), "{}", output.stderr);
}

#[test]
fn ganglia_gets_a_description_and_a_value_under_our_names() {
    let (gmond, scratch) = (Udp::start(), Scratch::new());
    let shown = export(&awkward_log(&scratch), &["--to", "ganglia"]).stdout;
    assert_eq!(export(&awkward_log(&scratch), &["--to", "ganglia", "--send", &gmond.address]).code, 0);
    let packets = gmond.take();
    assert_eq!(packets.len(), 2 * shown.lines().count());
    assert!(packets.iter().all(|packet| packet.len() % 4 == 0 && packet.len() <= 1464));
    assert!(packets.iter().tuples().all(|(first, second)| (first[3], second[3]) == (128, 133)));
    assert!(shown.is_ascii() && shown.lines().all(|line| line.split(' ').nth(1).unwrap().starts_with("emberlens_")));
    for name in ["cpu_cores", "heap_bytes", "load", "network_in_bytes_per_second"] {
        assert!(shown.contains(&format!(" emberlens_host_{name} ")), "{name}");
    }
}

#[test]
fn traces_and_tables_are_written() {
    let log = testdata("codecs/app");
    assert!(export(&log, &["--to", "trace"]).json()["traceEvents"].as_array().unwrap().len() > 10);
    let rows = export(&log, &["--to", "csv", "--table", "tasks"]).stdout.lines().count();
    assert_eq!(report(&log)["counts"]["tasks"], rows - 1);
}

#[test]
fn flags_that_do_not_fit_are_named() {
    for (args, complaint) in [
        ("--to csv --send 127.0.0.1:1", "--send goes with"),
        ("--to trace --table tasks", "--table goes with"),
        ("--to prometheus --label app_id=x", "sets a label of this name"),
        ("--to prometheus --label 1a=x", "a letter followed by"),
        ("--to prometheus --label a=x --label a=y", "given twice"),
        ("--to ganglia --spark-names", "Ganglia has no labels"),
        ("--to prometheus --send ftp://127.0.0.1 --dry-run", "expected a URL"),
    ] {
        let output = export(&testdata("codecs/app"), &args.split(' ').collect_vec());
        assert!(output.code == 2 && output.stderr.contains(complaint), "{args}: {}", output.stderr);
    }
}

#[test]
fn the_manual_lists_every_metric() {
    let manual = include_str!("../../docs/monitoring.md");
    for metric in Metric::ALL {
        let name = metric.definition().name.trim_start_matches("emberlens_").trim_start_matches("executor_peak_");
        assert!(manual.contains(&format!("`{name}`")), "{name}");
    }
}

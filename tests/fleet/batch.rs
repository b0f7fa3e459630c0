//! What `batch` finds, and what it makes of it.

use serde_json::{Value, json};

use crate::common::{Output, Scratch, emberlens, report, testdata};
use crate::logs::{DAY, Idle, NEW_YEAR, batch, bytes, each, entry, idle, json_of, mixed_fleet, refused};

#[test]
fn every_layout_is_found_and_one_bad_log_stops_nothing() {
    let folder = mixed_fleet();
    let output = Output::of(batch(folder.path()).args(["--format", "json"]));
    let fleet = output.json();
    let counts = ["applications", "partial", "unreadable", "copies", "superseded_attempts", "other_files"];
    assert_eq!(counts.map(|count| fleet["totals"][count].as_u64().unwrap()), [8, 1, 1, 1, 1, 2]);
    assert_eq!(output.code, 3);
    assert!(entry(&fleet, "corrupt.zstd")["reason"].as_str().unwrap().contains("damaged"));
    assert_eq!(entry(&fleet, "corrupt.zstd")["core_time"], Value::Null);
    assert_eq!(entry(&fleet, ".inprogress")["status"], "partial");
    for (source, log) in [
        ("backup/orders", "jobs/demo"),
        ("_v2_a", "ci/run-03"),
        ("c_1/7", "ci/run-04"),
        ("download/b.zstd", "ci/run-06"),
    ] {
        let alone = report(testdata(&format!("{log}.zstd")));
        for part in ["application", "time", "core_time"] {
            assert_eq!(entry(&fleet, source)[part], alone[part], "{part} of {source}");
        }
    }
    let wasted =
        |entry: &Value| Some(entry["core_time"]["available_ms"].as_u64()? - entry["core_time"]["used_ms"].as_u64()?);
    assert!(fleet["applications"].as_array().unwrap().iter().map(wasted).rev().is_sorted());
}

#[test]
fn attempts_add_up_and_the_superseded_one_is_waste() {
    let fleet = json_of(&mut batch(mixed_fleet().path()));
    let (sum, [first, last]) =
        (entry(&fleet, "application_1_1_2"), ["01", "02"].map(|run| report(testdata(&format!("ci/run-{run}.zstd")))));
    let cores = |of: &Value, part: &str| of["core_time"][part].as_u64().unwrap();
    assert_eq!(cores(sum, "available_ms"), cores(&first, "available_ms") + cores(&last, "available_ms"));
    assert_eq!(cores(sum, "used_ms"), cores(&last, "used_ms"));
    assert_eq!(
        cores(sum, "available_ms"),
        cores(sum, "used_ms") + cores(sum, "wasted_driver_ms") + cores(sum, "wasted_executor_ms")
    );
    assert_eq!(sum["superseded_core_ms"], cores(&first, "available_ms"));
    assert_eq!(sum["attempts"][0]["application"]["outcome"], "failed");
}

#[test]
fn the_finished_copy_counts_and_a_shared_id_alone_makes_no_copy() {
    let folder = Scratch::new();
    folder.file("a.inprogress", bytes("codecs/app.zstd.inprogress"));
    folder.file("b", bytes("codecs/app.snappy"));
    folder.file("east/app-1", idle("app-1", "etl", 1).text());
    folder.file("west/app-1", Idle { start: NEW_YEAR + 1, ..idle("app-1", "etl", 1) }.text());
    let fleet = json_of(batch(folder.path()).arg(folder.path().join("east")));
    assert_eq!(each(&fleet["applications"], "/status"), json!(["ok", "ok", "ok"]));
    assert_eq!((&fleet["totals"]["copies"], entry(&fleet, "/b")["copies"].as_array().unwrap().len()), (&json!(1), 1));
}

/// Six nightly runs that double on the fifth, and one other job.
pub fn week() -> Scratch {
    let folder = Scratch::new();
    for (day, hours) in [1, 1, 1, 1, 2, 2].into_iter().enumerate() {
        let run = idle(&format!("application_9_{day}"), &format!("orders-2027-01-0{}", day + 1), hours);
        Idle { start: NEW_YEAR + day as u64 * DAY, ..run }.save(&folder);
    }
    let mut other = Idle { user: "bo", ..idle("application_8_1", "Billing", 3) };
    other.settings["spark.yarn.queue"] = "finance".into();
    other.save(&folder);
    folder
}

#[test]
fn jobs_owners_and_money_are_summed() {
    let fleet = json_of(batch(week().path()).args(["--price-core-hour", "0.5", "--price-gb-hour", "0.25"]));
    assert_eq!(
        fleet["totals"]["wasted"],
        json!({"core_hours": 22.0, "gb_hours": 132.0, "node_hours": 11.0, "money": 44.0})
    );
    assert_eq!(each(&fleet["jobs"], "/name"), json!(["orders", "Billing"]));
    assert_eq!(each(&fleet["users"], "/wasted/core_hours"), json!([16.0, 6.0]));
    assert_eq!(each(&fleet["queues"], "/name"), json!(["default", "finance"]));
    let (orders, step) = (&fleet["jobs"][0], &fleet["jobs"][0]["regression"]);
    assert_eq!(
        json!([orders["runs"], orders["trend"], step["id"], step["ratio"]]),
        json!([6, 2.0, "application_9_4", 2.0])
    );
}

#[test]
fn a_change_sums_its_savings_over_the_runs_of_its_job() {
    let folder = Scratch::new();
    for id in ["app-1", "app-2"] {
        let mut lines = crate::common::lines("jobs/demo.zstd");
        crate::common::edit(&mut lines, "ApplicationStart", |event| event["App ID"] = id.into());
        folder.log(id, &lines);
    }
    let (change, finding) =
        (&json_of(&mut batch(folder.path()))["changes"][0], &report(testdata("jobs/demo.zstd"))["findings"][0]);
    assert_eq!(json!([change["job"], change["rule"], change["runs"]]), json!(["orders-daily", "data-skew", 2]));
    let saved_ms = change["saves"]["core_hours"].as_f64().unwrap() * 3.6e6;
    assert_eq!(saved_ms.round(), 2.0 * finding["saves_core_ms"].as_f64().unwrap());
}

#[test]
fn databricks_runs_group_by_their_job_and_notebooks_stand_apart() {
    let folder = Scratch::new();
    for (id, cluster, source, job) in [
        ("a", "job-7-run-1", "JOB", "7"),
        ("b", "job-7-run-2", "JOB", "7"),
        ("c", "job-8-run-3", "JOB", "8"),
        ("d", "shared", "UI", ""),
    ] {
        let tags = [("Creator", "cy@example.com"), ("JobId", job), ("RunName", "load")];
        let tags: Value = tags
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| json!({"key": key, "value": value}))
            .collect();
        let settings = json!({
            "spark.databricks.clusterUsageTags.clusterAllTags": tags.to_string(),
            "spark.databricks.clusterUsageTags.clusterName": cluster,
            "spark.databricks.clusterSource": source,
        });
        Idle { settings, user: "root", ..idle(id, "Databricks Shell", if job.is_empty() { 9 } else { 1 }) }
            .save(&folder);
    }
    let fleet = json_of(&mut batch(folder.path()));
    assert_eq!(each(&fleet["jobs"], "/name"), json!(["shared", "load", "load"]));
    assert_eq!(each(&fleet["jobs"], "/runs"), json!([1, 2, 1]));
    assert_eq!(each(&fleet["jobs"], "/kind"), json!(["interactive", "batch", "batch"]));
    assert_eq!(
        json_of(batch(folder.path()).args(["--name", "load", "--user", "cy@example.com"]))["totals"]["applications"],
        3
    );
}

#[test]
fn filters_choose_applications() {
    let folder = week();
    // A file's time says when its application can have started at the latest.
    for file in std::fs::read_dir(folder.path()).unwrap() {
        let written = std::time::UNIX_EPOCH + std::time::Duration::from_millis(NEW_YEAR + 9 * DAY);
        std::fs::File::open(file.unwrap().path()).unwrap().set_modified(written).unwrap();
    }
    for (flags, kept) in [
        ("--since 2027-01-05", 2),
        ("--since 2027-01-02 --until 2027-01-03", 2),
        ("--until 2027-01-02T12:00", 2),
        ("--since 36500d", 7),
        ("--name bill", 1),
        ("--name orders*01 --name BILLING", 2),
        ("--user bo,nobody", 1),
        ("--max-size 1k", 7),
        ("--min-size 1k", 0),
        ("--job-group none", 0),
    ] {
        let totals = &json_of(batch(folder.path()).args(flags.split(' ')))["totals"];
        assert_eq!(json!([totals["applications"], totals["filtered_out"]]), json!([kept, 7 - kept]), "{flags}");
    }
    refused(batch(folder.path()).args(["--since", "2027"]), "expected a date");
    refused(batch(folder.path()).args(["--since", "1d", "--until", "2d"]), "earlier than");
}

#[test]
fn a_place_without_logs_is_an_error_unless_another_has_some() {
    let folder = Scratch::new();
    refused(&mut batch(folder.path()), "it is empty");
    folder.file("containers/stderr.gz", "text\n");
    refused(&mut batch(folder.path()), "hdfs:///var/log/spark/apps/");
    refused(&mut batch("nowhere"), "nowhere does not exist");
    refused(emberlens().arg("ftp://host/log"), "`ftp://` is not read");
    let output = Output::of(batch("nowhere").arg(testdata("ci/run-01.zstd")));
    assert!(output.code == 3 && output.stdout.contains("Cannot read nowhere"), "{}", output.stdout);
}

#[test]
fn a_log_is_not_overwritten_but_an_earlier_report_is() {
    let folder = week();
    refused(batch(folder.path()).arg("-o").arg(folder.path().join("application_8_1")), "was not overwritten");
    for _ in 0..2 {
        assert_eq!(Output::of(batch(folder.path()).arg("-o").arg(folder.path().join("fleet.json"))).code, 0);
    }
}

#[test]
fn a_file_without_events_is_unreadable_only_if_it_was_meant_as_a_log() {
    for (name, content, status) in [
        ("renamed.json", r#"{"Event":"SparkListenerLog"#, json!("unreadable")),
        ("application_1_1", "<html>Not found</html>", json!("unreadable")),
        ("download.zip", "PK\x03\x04 and no more", json!("unreadable")),
        ("app-2.zstd.inprogress", "", json!("partial")),
        ("application_1_1.txt", "some notes", Value::Null),
        ("part-0.snappy.parquet", "PAR1 and rows", Value::Null),
    ] {
        let folder = Scratch::new();
        idle("app-1", "etl", 1).save(&folder);
        folder.file(name, content);
        assert_eq!(json_of(&mut batch(folder.path()))["applications"][1]["status"], status, "{name}");
    }
}

#[test]
fn the_summary_says_how_much_rests_on_partial_logs() {
    let logs = Scratch::new();
    idle("app-1", "whole", 1).save(&logs);
    logs.file("app-2", idle("app-2", "damaged", 3).text() + "not an event\n");
    let text = crate::common::Output::of(&mut batch(logs.path())).stdout.replace('\n', " ");
    assert!(text.contains("75% of that rests on unfinished or damaged logs") && text.contains("1*"), "{text}");
}

#[test]
fn a_log_whose_clock_jumps_is_listed_apart_and_counts_nowhere() {
    let folder = Scratch::new();
    idle("sound", "etl", 3).save(&folder);
    idle("jumps", "edited", 20_000).save(&folder);
    let fleet = json_of(&mut batch(folder.path()));
    assert_eq!(
        (&fleet["totals"]["wasted"]["core_hours"], each(&fleet["jobs"], "/name")),
        (&json!(6.0), json!(["etl"]))
    );
    assert!(Output::of(&mut batch(folder.path())).stdout.contains("Not counted"));
}

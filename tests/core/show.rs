//! `emberlens show`, and the tables of `export --to csv` that share its figures.

use serde_json::{Value, json};

use crate::common::*;
use crate::synthetic::{App, task, tasks};

fn show(log: &str, arguments: &str) -> Output {
    let log = testdata(&format!("{log}.zstd")).display().to_string();
    run(&["show", &log].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>())
}

#[test]
fn each_part_reads_well() {
    for part in ["stage 8", "job 4", "executor 1", "query 0", "tables"] {
        insta::assert_snapshot!(part.replace(' ', "-"), show("jobs/demo", part).stdout);
    }
}

#[test]
fn a_stage_agrees_with_the_report() {
    let stage = &show("jobs/demo", "stage 8 --format json").json()["stage"][0];
    let report = report(testdata("jobs/demo.zstd"));
    let whole = report["stages"].as_array().unwrap().iter().find(|stage| stage["id"] == 8).unwrap();
    assert_eq!([&stage["totals"], &stage["critical_ms"]], [&whole["totals"], &whole["critical_ms"]]);
    assert_eq!(stage["metrics"][0]["tasks"], whole["task_ms"]);
}

#[test]
fn a_pipelines_time_is_counted_once() {
    let query = &show("jobs/demo", "query 0 --format json").json()["query"];
    let pipelines = query["pipelines"].as_array().unwrap();
    let longest = pipelines.iter().filter_map(|pipeline| pipeline["time_ms"].as_u64()).max().unwrap();
    assert!(longest > 20_000);
    assert!(query["operators"].as_array().unwrap().iter().all(|operator| operator["time_ms"] != longest));
}

#[test]
fn a_table_that_is_scanned_again_is_listed_once() {
    let tables = show("trials/six-reports/before", "tables --format json").json()["tables"].clone();
    assert!(tables[0]["times"].as_u64().unwrap() >= 6, "{tables}");
    assert_eq!(tables.as_array().unwrap().iter().filter(|table| table["name"] == tables[0]["name"]).count(), 1);
}

#[test]
fn settings_are_told_apart_by_where_they_come_from() {
    let settings = show("faults/four-errors-two-settings", "config --format json").json()["config"].clone();
    let named = |key| settings.as_array().unwrap().iter().find(|setting| setting["key"] == key).unwrap();
    assert!(named("spark.sql.shuffle.partitions")["by_query"].as_array().unwrap().len() > 1);
    assert_eq!(named("spark.master")["value"], "local[2,2]");
    let unset = named("spark.sql.files.maxPartitionBytes");
    assert_eq!(
        [&unset["value"], &unset["default"], &unset["is_default"]],
        [&Value::Null, &json!("128m"), &json!(true)]
    );
}

#[test]
fn errors_have_their_whole_trace() {
    let text = show("jobs/failed", "errors").stdout;
    assert!(text.contains("line 94, in parse_amount") && text.contains("at java.base/java.lang.Thread.run"), "{text}");
}

#[test]
fn no_part_or_table_has_a_secret_or_an_escape() {
    let log = testdata("jobs/secrets.zstd").display().to_string();
    let parts = ["stage 4", "job 0", "executor driver", "query 0", "tables", "config", "errors"];
    let shown = parts
        .iter()
        .flat_map(|part| ["--full", "--format=json"].map(|flag| show("jobs/secrets", &format!("{part} {flag}"))));
    let tables = ["queries", "operators", "tables", "findings", "settings"];
    for output in shown.chain(tables.map(|table| run(&["export", &log, "--to=csv", "--table", table]))) {
        assert_eq!(output.code, 0, "{}", output.stderr);
        assert!(!output.stdout.contains("hunter2") && !output.stdout.contains('\x1b'), "{}", output.stdout);
    }
}

#[test]
fn redaction_reaches_every_part() {
    for part in ["stage 8", "query 0", "tables", "config"] {
        let text = show("jobs/demo", &format!("{part} --redact --format json")).stdout;
        assert!(text.len() > 500 && !["customer", "orders", "/data"].iter().any(|name| text.contains(name)), "{text}");
    }
}

#[test]
fn a_wrong_id_names_the_right_ones() {
    let refused = show("jobs/demo", "executor 9");
    assert_eq!(
        (refused.code, refused.stderr.contains("no executor 9; it has driver, ")),
        (2, true),
        "{}",
        refused.stderr
    );
    assert!(show("jobs/demo", "stage").stderr.contains("give its id"));
}

#[test]
fn every_table_ends_with_the_application() {
    let log = testdata("jobs/demo.zstd");
    let id = report(&log)["application"]["id"].as_str().unwrap().to_owned();
    for table in ["stages", "tasks", "executors", "jobs", "queries", "operators", "tables", "findings", "settings"] {
        let text = run(&["export", &log.display().to_string(), "--to=csv", "--table", table]).stdout;
        let (header, rows) = text.split_once('\n').unwrap();
        assert!(
            header.ends_with(",application") && !rows.is_empty() && rows.lines().all(|row| row.ends_with(&id)),
            "{table}"
        );
    }
}

#[test]
fn the_full_report_of_a_large_run_stays_readable() {
    let (mut app, scratch) = (App::new(200, 1), Scratch::new());
    for _ in 0..500 {
        app.stage(tasks(2, task(100)));
    }
    let text = run(&[&scratch.log("app", &app.lines()).display().to_string(), "--full"]).stdout;
    assert!(text.lines().count() < 500 && text.contains("the 25 largest of 500 stages"), "{text}");
}

//! A made-up fleet whose savings can be worked out by hand.

use serde_json::{Value, json};

use crate::common::{Output, Scratch, emberlens, lines, run, testdata};
use crate::synthetic::{App, START, task, tasks};

const HOUR: u64 = 3_600_000;

/// An hour on so many nodes of one core, of which `busy` have work.
fn add_run(folder: &Scratch, job: &str, (executors, busy): (usize, usize), hour: u64) {
    let mut app =
        App::with(executors, 1, json!({"spark.app.name": job, "spark.executor.instances": executors.to_string()}));
    for _ in 0..12 {
        app.stage(tasks(busy, task(HOUR / 12)));
    }
    folder.log(&format!("{job}-{hour}"), &later(&app.lines(), hour));
}

fn later(log: &[String], hours: u64) -> Vec<String> {
    let shifted = |line: &String| {
        let mut event: Value = line.parse().unwrap();
        shift(&mut event, hours * HOUR);
        event.to_string()
    };
    log.iter().map(shifted).collect()
}

fn shift(value: &mut Value, ms: u64) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| shift(field, ms)),
        Value::Number(time) if time.as_u64() >= Some(START) => *value = (time.as_u64().unwrap() + ms).into(),
        _ => {}
    }
}

fn review(folder: &Scratch, flags: &[&str]) -> Value {
    ask(&[&["batch", folder.path().to_str().unwrap(), "--no-cache"], flags].concat())
}

/// The few tasks are taken as given, so the cure is a smaller cluster and no change in code.
fn ask(words: &[&str]) -> Value {
    let home = Scratch::new();
    home.file("emberlens.toml", "[rules]\noff = ['low-parallelism']");
    Output::of(emberlens().current_dir(home.path()).args(words).arg("--format=json")).json()
}

fn ranking(fleet: &Value, list: &str) -> Vec<(String, f64)> {
    let savings = fleet["savings"][list].as_array().unwrap().iter();
    savings.map(|job| (job["job"].as_str().unwrap().to_owned(), whole(&job["saves"]["money"]))).collect()
}

fn whole(figure: &Value) -> f64 {
    figure.as_f64().unwrap().round()
}

fn week() -> Scratch {
    let folder = Scratch::new();
    for day in 0..7 {
        add_run(&folder, "daily", (20, 4), 24 * day);
        add_run(&folder, "lean", (2, 2), 24 * day + 1);
        // It was cured two days ago.
        add_run(&folder, "cured", (if day < 5 { 40 } else { 2 }, 2), 24 * day + 2);
    }
    for hour in (0..168).step_by(4) {
        add_run(&folder, "often", (8, 2), hour);
    }
    folder
}

#[test]
fn jobs_are_ranked_by_what_they_save_in_a_month() {
    let fleet = review(&week(), &["--price-node-hour=1"]);
    let expected = [("often".to_owned(), 6.0 * 180.0), ("daily".to_owned(), 16.0 * 30.0)];
    assert_eq!(ranking(&fleet, "by_settings"), expected);
    assert_eq!(whole(&fleet["savings"]["settings_total"]["money"]), 1560.0);
    assert_eq!(whole(&fleet["savings"]["cost"]["money"]), 8.0 * 180.0 + (20.0 + 2.0 + 2.0) * 30.0);
}

#[test]
fn the_settings_are_those_of_tune() {
    let folder = week();
    let daily = &review(&folder, &["--name=daily"])["savings"]["by_settings"][0];
    let tuning = ask(&["tune", daily["source"].as_str().unwrap()]);
    let setting = |set: &Value| format!("{}={}", set["key"].as_str().unwrap(), set["value"].as_str().unwrap());
    assert_eq!(daily["conf"], tuning["settings"].as_array().unwrap().iter().map(setting).collect::<Value>());
    assert_eq!(daily["conf"], json!(["spark.executor.instances=4"]));
}

#[test]
fn the_settings_hold_for_the_heaviest_recent_run() {
    let folder = Scratch::new();
    for (day, busy) in (0..).zip([2, 10, 2]) {
        add_run(&folder, "uneven", (20, busy), 24 * day);
    }
    let saving = &review(&folder, &["--price-node-hour=1"])["savings"]["by_settings"][0];
    assert_eq!((&saving["conf"], whole(&saving["saves"]["money"])), (&json!(["spark.executor.instances=10"]), 300.0));
}

#[test]
fn runs_close_together_are_not_taken_for_a_month() {
    let folder = Scratch::new();
    (0..3).for_each(|hour| add_run(&folder, "trial", (8, 2), hour));
    let fleet = review(&folder, &["--price-node-hour=1"]);
    assert_eq!(
        (&fleet["savings"]["month"], ranking(&fleet, "by_settings")),
        (&json!(false), vec![("trial".into(), 18.0)])
    );
}

#[test]
fn nor_are_single_runs_from_several_years() {
    let folder = Scratch::new();
    add_run(&folder, "old", (8, 2), 0);
    add_run(&folder, "new", (8, 2), 20_000);
    let savings = &review(&folder, &["--price-node-hour=1"])["savings"];
    assert_eq!((&savings["month"], whole(&savings["settings_total"]["money"])), (&json!(false), 12.0));
}

#[test]
fn parts_without_nodes_are_counted_as_unpriced() {
    let part = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fleet/stored/entries-v1.ndjson");
    assert_eq!(ask(&["batch", "--merge", part, "--price-node-hour=1"])["totals"]["unpriced"], 1);
}

#[test]
fn on_real_logs_no_job_saves_more_than_it_costs() {
    let fleet =
        run(&["batch", testdata("jobs").to_str().unwrap(), "--no-cache", "--format=json", "--price-core-hour=1"])
            .json();
    let savings = &fleet["savings"];
    let lists = ["by_settings", "by_code"].map(|list| savings[list].as_array().unwrap());
    let money = |cost: &Value| cost["money"].as_f64().unwrap();
    assert!(lists.iter().all(|list| !list.is_empty()));
    for job in lists.iter().copied().flatten() {
        let own = lists.iter().copied().flatten().filter(|other| other["job_index"] == job["job_index"]);
        assert!(own.map(|saving| money(&saving["saves"])).sum::<f64>() <= money(&job["cost"]));
    }
    assert!(money(&savings["settings_total"]) + money(&savings["code_total"]) < money(&savings["cost"]));
}

#[test]
fn failed_runs_are_grouped_by_cause_and_a_status_leaves_out_partial_logs() {
    let (folder, failed) = (Scratch::new(), lines("jobs/failed.zstd"));
    for day in 0..2 {
        folder.log(&format!("failed-{day}"), &later(&failed, 24 * day));
    }
    folder.log("running", &lines("jobs/demo.zstd")[..60]);
    let fleet = review(&folder, &["--status=ok"]);
    assert_eq!((&fleet["totals"]["partial"], &fleet["totals"]["filtered_out"]), (&json!(0), &json!(1)));
    let [group] = &fleet["failures"].as_array().unwrap()[..] else { panic!("{}", fleet["failures"]) };
    assert_eq!((&group["runs"], &group["cost"]), (&json!(2), &fleet["totals"]["allocated"]));
    assert_eq!(group["cause"], crate::common::report_of(&failed)["diagnosis"]["failure"]["known"]);
}

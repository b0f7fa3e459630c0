//! The figures, on runs that can be worked out by hand and on real ones.

use emberlens::units::Millis;
use serde_json::{Value, json};

use crate::common::*;
use crate::synthetic::{App, START, task, tasks};

#[test]
fn the_accounts_of_a_small_run() {
    // 1 s of start-up; three 2 s tasks on two cores; 3 s on the driver; one task of 1 s.
    let report =
        App::new(2, 1).think(1000).stage(tasks(3, task(2000))).think(3000).stage(tasks(1, task(1000))).report();
    let (time, cores, split) = (report.time, report.core_time, report.wall_split);
    assert_eq!([time.wall_ms, time.driver_ms, time.executor_ms], [9000, 4000, 5000].map(Millis));
    assert_eq!(
        [time.critical_path_ms, time.ideal_ms, time.single_core_ms],
        [7000, 7500, 11_000].map(|ms| Some(Millis(ms)))
    );
    assert_eq!(
        [cores.available_ms, cores.used_ms, cores.wasted_driver_ms, cores.wasted_executor_ms],
        [18_000, 7000, 8000, 3000].map(Millis)
    );
    assert_eq!(
        [split.startup_ms, split.queued_ms, split.compute_ms, split.driver_ms],
        [1000, 2000, 3000, 3000].map(Millis)
    );
}

#[test]
fn a_resubmitted_task_counts_as_failed_and_takes_no_time() {
    let mut app = App::new(1, 1);
    app.stage(tasks(1, task(1000)));
    app.task(0, 0, task(1000).field("Task End Reason", json!({"Reason": "Resubmitted"})), 0, START);
    let report = app.report();
    assert_eq!((report.stages[0].tasks.failed, report.stages[0].totals.run_ms), (1, Some(Millis(1000))));
}

#[test]
fn an_adaptive_stage_depends_on_the_stages_that_really_ran() {
    let found = report(testdata("jobs/demo.zstd"));
    let join = found["stages"].as_array().unwrap().iter().find(|stage| stage["id"] == 8).unwrap();
    assert_eq!(join["parents"], json!([3, 4]));
    assert_eq!(join["place"]["operator"], "join on customer_id");
}

#[test]
fn concurrent_jobs_do_not_make_driver_time_negative() {
    let found = report(testdata("truth/fork-join-1/n4.zstd"));
    let sum: u64 = found["jobs"].as_array().unwrap().iter().map(|job| job["duration_ms"].as_u64().unwrap()).sum();
    assert!(Some(sum) > found["time"]["wall_ms"].as_u64());
    assert!(
        (2500..3200).contains(&found["time"]["driver_ms"].as_u64().unwrap()),
        "four pauses of 600 ms, and the start"
    );
}

#[test]
fn a_failed_last_job_outranks_an_exit_code_of_zero() {
    let found = report(testdata("jobs/failed.zstd"));
    assert_eq!((&found["application"]["exit_code"], &found["application"]["outcome"]), (&0.into(), &"failed".into()));
    assert!(found["verdict"].as_str().unwrap().contains("ValueError"), "{}", found["verdict"]);
}

#[test]
fn a_notebooks_pauses_are_their_own_account() {
    let found = report(testdata("jobs/notebook.zstd"));
    assert!((75_000..77_000).contains(&found["wall_split"]["idle_ms"].as_u64().unwrap()));
    assert_eq!(found["findings"], json!([]));
}

#[test]
fn narrowing_keeps_one_part_of_a_log() {
    let log = "testdata/jobs/notebook.zstd";
    let whole = report(log);
    let group = whole["job_groups"][0].clone();
    let part = run(&[log, "--format", "json", "--job-group", group["name"].as_str().unwrap()]).json();
    assert_eq!((&part["counts"]["jobs"], &part["wall_split"]["idle_ms"]), (&group["jobs"], &0.into()));

    let jobs = |flags: [&str; 2]| {
        run(&[&[log, "--format", "json"], &flags[..]].concat()).json()["counts"]["jobs"].as_u64().unwrap()
    };
    assert_eq!(Value::from(jobs(["--window", "..30s"]) + jobs(["--window", "30s.."])), whole["counts"]["jobs"]);
    let query = &whole["queries"][0];
    assert_eq!(jobs(["--query", &query["id"].to_string()]), query["jobs"].as_array().unwrap().len() as u64);

    let refused = run(&[log, "--job-group", "typo"]);
    assert!(refused.code == 2 && refused.stderr.contains(group["name"].as_str().unwrap()));
}

#[test]
fn a_streams_trigger_is_inferred() {
    let health = report(testdata("streaming.zstd"))["streams"][0]["health"].clone();
    assert_eq!((&health["trigger_ms"], &health["keeping_up"]), (&2000.into(), &true.into()));
}

//! Inputs that have broken other tools. Damage is counted and shown, and what is harmless changes nothing.

use serde_json::{Value, json};

use crate::common::*;

const LOG: &str = "jobs/demo.zstd";

fn without(name: &str) -> Value {
    report_of(&lines(LOG).into_iter().filter(|line| !is_event(line, name)).collect::<Vec<_>>())
}

fn with_line(line: &str) -> Value {
    let mut log = lines(LOG);
    log.insert(1, line.to_owned());
    report_of(&log)
}

fn warns(report: &Value, text: &str) -> bool {
    report["warnings"].to_string().contains(text)
}

#[test]
fn a_vendors_event_changes_nothing() {
    assert_eq!(with_line(r#"{"Event":"com.example.SparkListenerJobStart","Job ID":"seven"}"#), report(testdata(LOG)));
}

#[test]
fn oddities_are_counted() {
    let removal = json!({"Event": "SparkListenerExecutorRemoved", "Executor ID": "99"});
    assert_eq!(with_line(&removal.to_string())["damage"]["stray_events"], 1);
    let found = with_line("42");
    assert!(found["damage"]["unreadable_lines"] == 1 && warns(&found, "1 unreadable line"));
}

#[test]
fn repeated_lines_count_once() {
    let log = lines(LOG);
    let (doubled, expected) =
        (report_of(&log.iter().flat_map(|line| [line.clone(), line.clone()]).collect::<Vec<_>>()), report_of(&log));
    assert_eq!((&doubled["stages"], &doubled["time"]), (&expected["stages"], &expected["time"]));
    assert!(warns(&doubled, "repeated"));
}

#[test]
fn a_second_application_in_the_file_is_left_out() {
    let found = report_of(&[lines(LOG), lines("jobs/gc.zstd")].concat());
    assert_eq!(found["stages"], report(testdata(LOG))["stages"]);
    assert!(warns(&found, "second application"));
}

#[test]
fn missing_metrics_are_unknown_and_not_zero() {
    let mut log = lines(LOG);
    log.retain(|line| !is_event(line, "StageExecutorMetrics"));
    edit(&mut log, "TaskEnd", |event| event.as_object_mut().unwrap().retain(|key, _| !key.ends_with("Metrics")));
    let found = report_of(&log);
    assert_eq!(
        (&found["stages"][0]["totals"]["run_ms"], &found["cluster"]["peak_heap_bytes"]),
        (&Value::Null, &Value::Null)
    );
    assert_eq!(found["core_time"], report(testdata(LOG))["core_time"]);
}

#[test]
fn dropped_events_make_the_estimates_unreliable() {
    let mut ends = 0..;
    let thinned: Vec<_> =
        lines(LOG).into_iter().filter(|line| !is_event(line, "TaskEnd") || ends.next().unwrap() % 3 > 0).collect();
    let cases = [
        (report_of(&thinned), "missing_task_ends", 20),
        (without("StageCompleted"), "missing_stage_ends", 11),
        (without("JobEnd"), "missing_job_ends", 11),
        (without("JobStart"), "stages_without_job", 11),
        (without("ExecutorAdded"), "unannounced_executors", 4),
    ];
    for (found, counter, count) in cases {
        assert_eq!(found["damage"][counter], count, "{counter}");
        assert!(
            found["scaling"]["reliable"] == false
                && found["scaling"]["keeps_time"].is_null()
                && warns(&found, "unreliable"),
            "{counter}"
        );
    }
}

#[test]
fn a_query_without_its_start_or_end_leaves_the_totals() {
    let expected = report(testdata(LOG));
    for found in [without("SQLExecutionStart"), without("SQLExecutionEnd")] {
        assert_eq!(found["core_time"], expected["core_time"]);
        assert!(warns(&found, "without a start or an end"));
    }
}

#[test]
fn a_stage_without_a_submission_time_starts_with_its_first_task() {
    let mut log = lines(LOG);
    for name in ["StageSubmitted", "StageCompleted"] {
        edit(&mut log, name, |event| _ = event["Stage Info"].as_object_mut().unwrap().remove("Submission Time"));
    }
    assert_eq!(report_of(&log)["counts"], report(testdata(LOG))["counts"]);
}

#[test]
fn start_up_events_alone_give_a_short_incomplete_report() {
    let log: Vec<_> = lines(LOG).into_iter().take_while(|line| !is_event(line, "JobStart")).collect();
    let text = Output::of(emberlens().arg(Scratch::new().log("app", &log))).stdout;
    assert!(text.starts_with("No job ran") && text.contains("incomplete") && text.lines().count() < 10, "{text}");
}

#[test]
fn a_cut_last_line_gives_the_report_of_the_lines_before_it() {
    let (log, scratch) = (lines(LOG), Scratch::new());
    let last = log.iter().rposition(|line| is_event(line, "TaskEnd")).unwrap();
    let expected = report_of(&log[..last]);
    let after_braces = log[last].match_indices("},\"").map(|(at, _)| at + 1);
    for cut in after_braces.chain([1, 20, log[last].len() - 1]) {
        let found = report(scratch.file("app", log[..last].join("\n") + "\n" + &log[last][..cut]));
        assert_eq!(
            (&found["stages"], &found["damage"]["unreadable_lines"]),
            (&expected["stages"], &0.into()),
            "cut at {cut}"
        );
    }
}

#[test]
fn reading_goes_on_after_a_corrupt_block() {
    let mut log = std::fs::read(testdata("codecs/app.lz4")).unwrap();
    let middle = log.len() * 2 / 3;
    log[middle..middle + 8].fill(0xFF);
    let found = report(Scratch::new().file("app", log));
    assert_eq!((&found["damage"]["corrupt_blocks"], &found["application"]["complete"]), (&1.into(), &true.into()));
}

#[test]
fn a_plan_past_the_depth_limit_is_named_and_the_rest_stands() {
    let start = |depth| {
        let plan = r#"{"nodeName":"Project","children":["#.repeat(depth) + &"]}".repeat(depth);
        format!(
            r#"{{"Event":"org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart","executionId":77,"sparkPlanInfo":{plan}}}"#
        )
    };
    assert_eq!(with_line(&start(2000))["damage"]["plans_too_deep"], json!([]));
    let found = with_line(&start(2001));
    assert!(warns(&found, "The plan of query 77 is deeper than the limit of 2,000 nodes"));
    assert_eq!(found["stages"], report(testdata(LOG))["stages"]);
}

#[test]
fn a_log_whose_jobs_are_unreadable_is_not_said_to_have_none() {
    let mut log = lines(LOG);
    log.iter_mut().skip(1).for_each(|line| line.truncate(20));
    assert_eq!(report_of(&log)["verdict"], "No job could be read from this damaged log.");
}

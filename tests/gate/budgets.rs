use crate::common::{self, Scratch, is_event};
use crate::{BASE, check, named, refusal, text, verdict};

const DEMO: &str = "testdata/jobs/demo.zstd";

#[test]
fn each_budget_passes_within_its_limit_and_past_it_names_a_stage() {
    let cases = [
        (DEMO, "max-wall", "2 min", "30s"),
        (DEMO, "max-core-hours", "1", "0.01"),
        (DEMO, "max-wasted", "99%", "0.2"),
        ("testdata/jobs/gc.zstd", "max-gc", "95", "20%"),
        (DEMO, "max-skew", "100x", "5"),
        ("testdata/planted/spill.zstd", "max-spill", "1 TiB", "1MB"),
        ("testdata/jobs/executor-loss.zstd", "max-failed-tasks", "1000", "0"),
    ];
    for (log, name, roomy, tight) in cases {
        let flag = format!("--{name}");
        assert_eq!(verdict(&check(&[log, &flag, roomy])), "pass", "{name}");
        let outcome = check(&[log, &flag, tight]);
        let broken = &outcome["checks"][0];
        assert_eq!(named(&outcome, "fail"), [name]);
        assert!(broken["actual"].as_f64() > broken["limit"].as_f64() && broken["stages"][0]["id"].is_u64(), "{broken}");
    }
}

#[test]
fn a_denied_rule_fails_with_its_finding() {
    let outcome = check(&[DEMO, "--deny", "Data_Skew,gc"]);
    assert_eq!(named(&outcome, "fail"), ["deny data-skew"]);
    assert_eq!(outcome["checks"][0]["findings"][0]["stages"][0], outcome["checks"][0]["stages"][0]["id"]);
}

#[test]
fn flags_override_an_applications_limits_which_override_the_general_ones() {
    let scratch = Scratch::new();
    let toml = "\u{feff}[check]\r\nmax_wall = '1s'\r\nmax-wasted = 0.01\r\n\
                [check.applications.'orders-*']\r\nmax-wall = '2s'\r\nmax-wasted = 'off'\r\n\
                [check.applications.orders-daily]\r\nmax-wall = 3600\r\n";
    let config = scratch.file("emberlens.toml", toml);
    assert_eq!(named(&check(&[BASE, "--config", text(&config)]), "fail"), ["max-wall", "max-wasted"]);
    assert_eq!(verdict(&check(&[DEMO, "--config", text(&config)])), "pass");
    assert_eq!(named(&check(&[DEMO, "--config", text(&config), "--max-wall", "5s"]), "fail"), ["max-wall"]);
}

#[test]
fn a_baseline_in_the_settings_counts_from_their_folder() {
    let scratch = Scratch::new();
    scratch.log("ci/main", &common::lines("gate/base.zstd"));
    let config = scratch.file("emberlens.toml", "[check]\nbaseline = 'ci/main'");
    assert_eq!(verdict(&check(&["testdata/gate/added-shuffle.zstd", "--config", text(&config)])), "fail code");
}

#[test]
fn a_mistyped_key_or_value_is_named() {
    let cases = [
        ("max-wal = '1m'", "`max-wal`"),
        ("max-wall = 'soon'", "max-wall = \"soon\""),
        ("max-spill = 10", "max-spill = 10"),
        ("deny = ['data-skwe']", "`data-skwe`"),
        ("allow = 'everything'", "`everything`"),
        ("[check.applications.other]\nmax-gcc = 3", "`max-gcc`"),
        ("deny = 'gc'\n[rules]\noff = ['gc']", "turned off"),
    ];
    for (content, expected) in cases {
        let scratch = Scratch::new();
        let config = scratch.file("emberlens.toml", format!("[check]\n{content}"));
        let message = refusal(&["check", BASE, "--config", text(&config)]);
        assert!(message.contains(expected), "{message}");
    }
    assert!(refusal(&["check", BASE, "--max-wasted", "lots"]).contains("--max-wasted"));
}

#[test]
fn nothing_to_check_is_no_pass() {
    assert!(refusal(&["check", BASE]).contains("nothing to check"));
    assert!(refusal(&["check", BASE, "--max-wall", "off"]).contains("nothing to check"));
    assert!(refusal(&["check", BASE, "--max-regression", "5%"]).contains("needs a --baseline"));
    assert!(refusal(&["check", BASE, "--baseline", text(Scratch::new().path())]).contains("it is empty"));
}

#[test]
fn a_failed_application_fails_and_an_unknown_outcome_does_not() {
    assert_eq!(named(&check(&["testdata/jobs/failed.zstd", "--max-wall", "1h"]), "fail"), ["outcome"]);
    let unknown = "testdata/truth/prefetch-1/n2.zstd";
    assert_eq!(common::report(unknown)["application"]["outcome"], "unknown");
    assert_eq!(verdict(&check(&[unknown, "--max-wall", "1h"])), "pass");
}

fn verdict_of(lines: &[String], flags: &[&str]) -> String {
    verdict(&check(&[&[text(&Scratch::new().log("app", lines))], flags].concat()))
}

#[test]
fn an_incomplete_log_is_inconclusive_unless_it_already_breaks_a_budget() {
    let lines = common::lines("gate/base.zstd");
    let cut = &lines[..lines.len() * 2 / 3];
    assert_eq!(verdict_of(cut, &["--max-wall", "1h"]), "inconclusive");
    assert_eq!(verdict_of(cut, &["--baseline", BASE]), "inconclusive");
    assert_eq!(verdict_of(cut, &["--max-wall", "2s"]), "fail");
}

#[test]
fn lost_events_are_inconclusive_and_a_stray_line_is_not() {
    let (mut lines, mut tasks) = (common::lines("gate/base.zstd"), 0..);
    lines.insert(10, "not an event".to_owned());
    assert_eq!(verdict_of(&lines, &["--baseline", BASE]), "pass");
    lines.retain(|line| !is_event(line, "TaskEnd") || tasks.next().unwrap() % 3 > 0);
    assert_eq!(verdict_of(&lines, &["--baseline", BASE]), "inconclusive");
    assert_eq!(verdict_of(&lines, &["--max-wasted", "2%"]), "inconclusive");
    assert_eq!(verdict_of(&lines, &["--max-wall", "2s"]), "fail");
}

#[test]
fn a_metric_that_the_log_lacks_is_inconclusive() {
    let mut lines = common::lines("gate/base.zstd");
    common::edit(&mut lines, "TaskEnd", |task| {
        task.as_object_mut().unwrap().remove("Task Metrics");
        task["Task Info"]["Accumulables"] = serde_json::json!([]);
    });
    assert_eq!(verdict_of(&lines, &["--max-gc", "10%"]), "inconclusive");
    assert_eq!(verdict_of(&lines, &["--max-spill", "0"]), "inconclusive");
    assert_eq!(verdict_of(&lines, &["--max-wall", "1h"]), "pass");
}

use std::fs;

use crate::common::{self, Scratch};
use crate::{BASE, text};

const LOST_BROADCAST: &str = "testdata/gate/lost-broadcast.zstd";
const SECRETS: &str = "testdata/jobs/secrets.zstd";

#[test]
fn a_failure_says_what_broke_by_how_much_and_where() {
    let page = common::run(&["check", LOST_BROADCAST, "--baseline", BASE]).stdout;
    let expected = ["Cause: code", "27.8s against 24.9s, 11% more", "stage 6  join on user_id", "[missed-broadcast]"];
    assert!(expected.iter().all(|piece| page.contains(piece)), "{page}");
    assert!(page.lines().all(|line| line.chars().count() <= 80));
}

#[test]
fn one_run_writes_every_format() {
    let scratch = Scratch::new();
    let files = ["r.xml", "r.MD", "r.json"].map(|name| scratch.path().join(name));
    let also = files.iter().flat_map(|file| ["--also", text(file)]);
    let output =
        common::run(&["check", LOST_BROADCAST, "--baseline", BASE].into_iter().chain(also).collect::<Vec<_>>());
    let [junit, markdown, json] = files.map(|file| fs::read_to_string(file).unwrap());
    assert!(output.stdout.starts_with("The gate failed") && markdown.starts_with("**The gate failed"));
    assert_eq!(junit.matches("<failure ").count(), json.matches(r#""status": "fail""#).count());
    assert!(
        junit.contains(r#"<testcase name="joins" classname="revenue""#) && junit.contains("stage 6: join on user_id")
    );
}

#[test]
fn an_inconclusive_check_is_a_junit_error() {
    let output = common::run(&["check", "testdata/jobs/no-jobs.zstd", "--max-gc", "5%", "--format", "junit"]);
    assert_eq!((output.code, output.stdout.matches("<error ").count()), (3, 1));
}

#[test]
fn text_from_a_log_stays_text_and_keeps_no_secret() {
    let name = common::report(SECRETS)["application"]["name"].as_str().unwrap().to_owned();
    let tag = &name[name.find('<').unwrap()..][..5];
    let checks = ["text", "json", "markdown", "junit"]
        .map(|format| (format, vec!["check", SECRETS, "--max-wall", "1ms", "--baseline", BASE]));
    let comparisons = ["text", "json", "markdown", "html"].map(|format| (format, vec!["compare", BASE, SECRETS]));
    for (format, args) in checks.into_iter().chain(comparisons) {
        let page = common::run(&[&args[..], &["--format", format]].concat()).stdout;
        assert!(page.contains("load ") && !page.contains("hunter2") && !page.contains('\u{1b}'), "{format}");
        assert_eq!(page.contains(&format!("load {tag}")), ["text", "json"].contains(&format), "{format}");
    }
}

#[test]
fn redaction_hides_names_and_keeps_the_verdict() {
    for args in [&["check", LOST_BROADCAST, "--baseline", BASE][..], &["compare", BASE, LOST_BROADCAST]] {
        let page = common::run(&[args, &["--redact", "--format", "json"]].concat());
        assert_eq!(page.json()["cause"], "code");
        assert!(
            ["revenue", "user_id", "sales", "testdata"].iter().all(|name| !page.stdout.to_lowercase().contains(name))
        );
    }
    let stored = "testdata/baselines/report-v1.json";
    assert!(crate::refusal(&["compare", stored, BASE, "--redact"]).contains("needs event logs"));
}

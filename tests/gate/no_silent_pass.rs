//! The gate passes only if every application was read, identified and held against every limit.

use std::fs;

use proptest::prelude::*;
use serde_json::Value;

use crate::common::{self, Output, Scratch, bzip2, edit, emberlens, gzip, seeded, tar, xz};
use crate::{BASE, against, check, named, refusal, saved_report, slowed, text, verdict};

const BAD: &str = "testdata/gate/added-shuffle.zstd";

type Form = fn(&[u8]) -> Vec<u8>;

fn events(log: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(log).into_iter().map(Result::unwrap).collect()
}

/// Every way in which a log may arrive, whether it can be read or not.
const FORMS: [Form; 17] = [
    |log| log.to_vec(),
    gzip,
    bzip2,
    xz,
    |log| zstd::encode_all(log, 1).unwrap(),
    |log| tar(&[("inner/app", log)]),
    |log| gzip(&tar(&[("a.xz", &xz(log)), ("notes", b"hello")])),
    |log| gzip(&gzip(&gzip(&gzip(&gzip(&gzip(log)))))),
    |log| serde_json::to_vec(&events(log)).unwrap(),
    |log| serde_json::to_vec_pretty(&events(log)).unwrap(),
    |log| events(log).iter().flat_map(|event| serde_json::to_vec_pretty(event).unwrap()).collect(),
    |log| [b"7z\xBC\xAF\x27\x1C", &gzip(log)[10..]].concat(),
    |log| [b"\x04\x22\x4D\x18", &gzip(log)[10..]].concat(),
    |log| log[..log.len() / 2].to_vec(),
    |log| xz(log)[..200].to_vec(),
    |log| gzip(log)[..30].to_vec(),
    |log| common::report(Scratch::new().file("app", log)).to_string().into_bytes(),
];

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn adding_a_failing_run_in_any_form_never_passes(
        form in 0..FORMS.len(),
        host in 0..5usize,
        place in 0..5,
        name in prop::sample::select(vec!["app-2", "old.json", "copy.zstd", "deep/er/x.bin", "eventlog"]),
        keeps_id in any::<bool>(),
    ) {
        let (scratch, good) = (Scratch::new(), common::lines("faults/tenant-1001.zstd").join("\n") + "\n");
        let mut slow = slowed("faults/tenant-1001.zstd", 100.0);
        if !keeps_id {
            edit(&mut slow, "ApplicationStart", |start| start["App ID"] = "another".into());
        }
        let (good, bad) = (FORMS[host](good.as_bytes()), FORMS[form]((slow.join("\n") + "\n").as_bytes()));
        let (folder, own) = (scratch.path().join("logs"), scratch.file("logs/good", &good));
        let code = |inputs: &[&std::path::Path]| Output::of(emberlens().arg("check").args(inputs).arg("--max-wall=5m")).code;
        prop_assert_eq!(code(&[&folder]), 0);
        let code = match place {
            0 => code(&[&own, &scratch.file(name, bad)]),
            1 => code(&[&scratch.file("both", [good, bad].concat())]),
            2 => code(&[&scratch.file("both", [bad, good].concat())]),
            3 => code(&[&scratch.file("both", tar(&[("good", &good), (name, &bad)]))]),
            _ => {
                scratch.file(&format!("logs/{name}"), bad);
                code(&[&folder])
            }
        };
        prop_assert_ne!(code, 0);
    }
}

#[test]
fn no_finding_is_dropped_for_want_of_a_price() {
    assert_eq!(verdict(&check(&["testdata/faults/skew-among-22-findings.zstd", "--deny", "data-skew"])), "fail");
}

#[test]
fn a_copy_of_the_run_in_any_form_does_not_vouch_for_it() {
    let scratch = Scratch::new();
    let saved = scratch.path().join("saved.json");
    check(&[BAD, "--save-baseline", text(&saved)]);
    let copy = scratch.file("copy", fs::read(BAD).unwrap());
    for itself in [text(&copy), text(&saved), &saved_report(&scratch, "report", BAD)] {
        assert_eq!(verdict(&check(&[BAD, "--baseline", BASE, "--baseline", itself])), "fail code");
    }
    assert_eq!(verdict(&against(BAD, text(&saved))), "pass");
}

#[test]
fn one_bad_baseline_does_not_widen_the_limit() {
    let scratch = Scratch::new();
    scratch.log("bad", &slowed("gate/added-shuffle.zstd", 1.01));
    for good in 1..9 {
        scratch.log(&good.to_string(), &slowed("gate/base.zstd", 1.0 + f64::from(good) / 500.0));
        assert_eq!(verdict(&against(BAD, text(scratch.path()))), "fail code", "{good} good baselines");
    }
}

#[test]
fn budgets_count_every_attempt_and_the_retries_are_named() {
    let (scratch, mut log) = (Scratch::new(), common::lines("gate/base.zstd"));
    for attempt in ["1", "2", "3"] {
        edit(&mut log, "ApplicationStart", |start| start["App Attempt ID"] = attempt.into());
        scratch.log(attempt, &log);
    }
    let outcome = check(&[text(scratch.path()), "--max-core-hours=0.02"]);
    assert_eq!((named(&outcome, "fail"), named(&outcome, "warn")), (vec!["max-core-hours"], vec!["attempts"]));
    assert!((outcome["checks"][0]["actual"].as_f64().unwrap() - 3.0 * 0.012).abs() < 0.001);
    assert_eq!(named(&check(&[text(&scratch.path().join("3")), "--max-core-hours=0.02"]), "warn"), ["attempts"]);
}

#[test]
fn a_share_reads_the_same_in_a_rule_as_in_a_budget() {
    let scratch = Scratch::new();
    let code = |share: &str| {
        let settings = scratch.file("settings.toml", format!("[rules.gc]\nmin-share = {share}"));
        common::run(&["check", "testdata/jobs/gc.zstd", "--deny=gc", "--config", text(&settings)]).code
    };
    assert_eq!(["20", "0.2", "'20%'", "1", "200"].map(code), [1, 1, 1, 2, 2]);
}

#[test]
fn an_unrelated_baseline_is_inconclusive_and_gives_no_cause() {
    for other in ["testdata/jobs/demo.zstd", "testdata/planted/spill.zstd", "testdata/truth/prefetch-1/n4.zstd"] {
        assert_eq!([against(BASE, other), against(other, BASE)].each_ref().map(verdict), ["inconclusive"; 2]);
        assert_eq!(common::run(&["compare", BASE, other, "--format=json"]).json()["cause"], Value::Null);
    }
}

#[test]
fn a_report_cannot_be_narrowed_nor_vouch_for_a_rule_that_was_off() {
    let scratch = Scratch::new();
    let report = saved_report(&scratch, "report.json", BASE);
    assert!(refusal(&["check", &report, "--max-wall=1h", "--window", "0..12s"]).contains("--window"));
    assert!(refusal(&["compare", &report, &report, "--query", "0"]).contains("narrowing"));
    let settings = scratch.file("settings.toml", "[rules]\noff = ['gc']");
    let without = common::run(&["testdata/jobs/gc.zstd", "--format=json", "--config", text(&settings)]).stdout;
    assert_eq!(verdict(&check(&[text(&scratch.file("without.json", without)), "--deny=gc"])), "inconclusive");
}

#[test]
fn a_file_without_a_run_is_named() {
    let scratch = Scratch::new();
    scratch.file("app", fs::read(BASE).unwrap());
    scratch.file("notes.txt", "mine");
    assert!(check(&[text(scratch.path()), "--max-wall=1h"])["notes"][0].as_str().unwrap().contains("notes.txt"));
    scratch.file("eventlog_v2_gone/appstatus_gone", "");
    assert_eq!(verdict(&check(&[text(scratch.path()), "--max-wall=1h"])), "inconclusive");
}

#[test]
fn more_partitions_are_code_and_an_unfinished_run_has_no_cause() {
    let compared = |before: &str, after: &str| common::run(&["compare", before, after, "--format=json"]).json();
    assert_eq!(
        compared("testdata/gate/local/added-action.zstd", "testdata/gate/local/more-partitions.zstd")["cause"],
        "code"
    );
    let (scratch, twin) = (Scratch::new(), common::lines("gate/base-again.zstd"));
    let half = compared(BASE, text(&scratch.log("half", &twin[..twin.len() / 2])));
    assert!(half["cause"].is_null() && half["summary"].as_str().unwrap().contains("unfinished"));
}

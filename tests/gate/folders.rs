//! Folders of logs and baselines: nothing in them is passed over in silence, and no run vouches for itself.

use std::fs;

use crate::common::{Scratch, edit, lines, testdata};
use crate::{BASE, against, check, refusal, text, verdict};

fn copy(scratch: &Scratch, log: &str, to: &str) -> String {
    text(&scratch.file(to, fs::read(testdata(log)).unwrap())).to_owned()
}

#[test]
fn a_destroyed_log_among_sound_ones_makes_the_gate_inconclusive() {
    let scratch = Scratch::new();
    copy(&scratch, "gate/base.zstd", "app-1.zstd");
    scratch.file("notes.txt", "not a log");
    let judged = || check(&[text(scratch.path()), "--max-wall=1h"]);
    assert_eq!(verdict(&judged()), "pass");
    scratch.file("app-2.zstd", &fs::read(BASE).unwrap()[..60]);
    assert_eq!(verdict(&judged()), "inconclusive");
    assert!(judged()["summary"].as_str().unwrap().contains("app-2.zstd cannot be read"));
}

#[test]
fn a_run_is_never_its_own_baseline_nor_held_against_a_neighbour() {
    let scratch = Scratch::new();
    let (log, folder) = (copy(&scratch, "gate/base.zstd", "base"), text(scratch.path()));
    assert_eq!(verdict(&against(&log, folder)), "inconclusive");
    copy(&scratch, "ci/run-01.zstd", "other");
    assert_eq!([&log, folder].map(|checked| verdict(&against(checked, folder))), ["inconclusive"; 2]);
    copy(&scratch, "gate/base-again.zstd", "again");
    assert_eq!(against(&log, folder)["applications"][0]["baselines"], 1);
}

#[test]
fn saving_one_application_keeps_the_baselines_of_the_others() {
    let scratch = Scratch::new();
    let file = scratch.path().join("baseline.json");
    let save = |logs: &[&str]| {
        check(&[logs, &["--save-baseline", text(&file)]].concat());
        fs::read(&file).unwrap()
    };
    let both = save(&[BASE, "testdata/ci/run-01.zstd"]);
    assert_ne!(save(&["testdata/gate/base-again.zstd"]), both);
    assert_eq!(save(&[BASE]), both);
    assert!(refusal(&["check", BASE, "--save-baseline", text(&file), "-o", text(&file)]).contains("two outputs"));

    let (head, runs) = str::from_utf8(&both).unwrap().split_once(',').unwrap();
    let reordered = scratch.file("reordered", format!("{{{},{}}}", runs.trim_end().trim_end_matches('}'), &head[1..]));
    assert_eq!(verdict(&against(BASE, text(&reordered))), "pass");
    let foreign = scratch.file("settings.json", r#"{"application": "billing", // a comment"#);
    assert!(refusal(&["check", BASE, "--save-baseline", text(&foreign)]).contains("not overwritten"));
    assert!(refusal(&["check", BASE, "--baseline", "missing.json"]).contains("--save-baseline"));
}

#[test]
fn an_attempt_that_another_replaced_has_failed() {
    let scratch = Scratch::new();
    for attempt in ["1", "2"] {
        let mut log = lines("gate/base.zstd");
        edit(&mut log, "ApplicationStart", |start| start["App Attempt ID"] = attempt.into());
        scratch.log(attempt, &log);
    }
    let of = |attempt| verdict(&check(&[text(scratch.path()), "--max-wall=1h", "--attempt", attempt]));
    assert_eq!([of("1"), of("2")], ["fail", "pass"]);
    assert!(refusal(&["check", BASE, "--max-wall=1h", "--attempt=7"]).contains("no attempt 7"));
}

#[test]
fn limits_find_their_application_in_any_letter_case_and_a_miss_is_told() {
    let scratch = Scratch::new();
    let with = |name: &str| {
        let settings = scratch.file("settings.toml", format!("[check.applications.{name}]\nmax-wall = '1s'"));
        check(&[BASE, "--max-gc=50%", "--config", text(&settings)])
    };
    assert_eq!(verdict(&with("Revenue")), "fail");
    assert!(with("revenu")["notes"][0].as_str().unwrap().contains("limits for revenu"));
}

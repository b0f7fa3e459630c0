//! No save loses a baseline.

use std::fs;

use serde_json::Value;

use crate::common::{self, Output, Scratch, emberlens};
use crate::{BASE, check, list, refusal, saved_report, text};

fn names(file: &std::path::Path) -> Vec<String> {
    let saved: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    list(&saved["runs"]).iter().map(|run| run["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn saving_never_removes_a_run_of_another_name() {
    let scratch = Scratch::new();
    let file = scratch.path().join("baseline.json");
    for tenant in ["1001", "1002", "1001"] {
        check(&[&format!("testdata/faults/tenant-{tenant}.zstd"), "--save-baseline", text(&file)]);
    }
    assert_eq!(names(&file).len(), 2);
}

#[test]
fn saves_at_the_same_time_all_land_and_leave_no_other_file() {
    let (scratch, logs) = (Scratch::new(), Scratch::new());
    let (file, mut lines) = (scratch.path().join("baseline.json"), common::lines("faults/tenant-1001.zstd"));
    let wanted: Vec<_> = ('a'..='l').map(String::from).collect();
    let logs = wanted.iter().map(|name| {
        common::edit(&mut lines, "ApplicationStart", |start| start["App Name"] = name.as_str().into());
        logs.log(name, &lines)
    });
    std::thread::scope(|scope| {
        for log in logs.collect::<Vec<_>>() {
            let file = &file;
            scope.spawn(move || {
                assert_eq!(Output::of(emberlens().args(["check", text(&log), "--save-baseline", text(file)])).code, 0)
            });
        }
    });
    assert_eq!(names(&file), wanted);
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 1);
}

#[test]
fn a_file_that_cannot_be_read_as_a_baseline_is_never_replaced() {
    let (scratch, whole) = (Scratch::new(), fs::read_to_string("testdata/baselines/baseline-v1.json").unwrap());
    let report = fs::read_to_string(saved_report(&scratch, "report.json", BASE)).unwrap();
    for (content, reason) in [
        (whole.replacen("      \"wall_ms\"", "<<<<<<< HEAD\n      \"wall_ms\"", 1), "line 14"),
        (format!("<<<<<<< HEAD\n{whole}"), "line 1 "),
        (whole[..whole.len() / 2].to_owned(), "damaged"),
        (report, "not a baseline"),
    ] {
        let file = scratch.file("baseline.json", &content);
        let message = refusal(&["check", "testdata/ci/run-01.zstd", "--save-baseline", text(&file)]);
        assert!(message.contains(reason), "{message}");
        assert_eq!(fs::read_to_string(file).unwrap(), content);
    }
}

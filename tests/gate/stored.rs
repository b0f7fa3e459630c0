use std::fs;

use serde_json::Value;

use crate::common::{self, Output, Scratch, emberlens, testdata};
use crate::{BASE, against, check, refusal, saved_report, text, verdict};

const BASELINE_V1: &str = "testdata/baselines/baseline-v1.json";
const REPORT_V1: &str = "testdata/baselines/report-v1.json";

#[test]
fn the_committed_copy_of_each_format_still_gates() {
    for stored in [BASELINE_V1, REPORT_V1] {
        assert_eq!(verdict(&against("testdata/gate/base-again.zstd", stored)), "pass");
        assert_eq!(verdict(&against("testdata/gate/lost-broadcast.zstd", stored)), "fail code");
        assert_eq!(verdict(&against("testdata/gate/doubled-input.zstd", stored)), "pass data");
    }
}

#[test]
fn every_baseline_version_has_a_committed_copy() {
    let versions = 1..=emberlens::internals::BASELINE_VERSION;
    assert!(versions.into_iter().all(|version| testdata(&format!("baselines/baseline-v{version}.json")).exists()));
}

#[test]
fn a_log_its_report_and_its_baseline_give_the_same_checks() {
    let (scratch, log) = (Scratch::new(), "testdata/gate/added-shuffle.zstd");
    let baseline = scratch.path().join("baseline.json");
    assert_eq!(verdict(&check(&[BASE, "--save-baseline", text(&baseline)])), "pass");
    let expected = &against(log, BASE)["checks"];
    assert_eq!(&against(log, text(&baseline))["checks"], expected);
    assert_eq!(&against(log, &saved_report(&scratch, "old", BASE))["checks"], expected);
    assert_eq!(&against(&saved_report(&scratch, "new", log), BASE)["checks"], expected);
}

#[test]
fn a_baseline_is_small_stable_and_without_secrets() {
    let scratch = Scratch::new();
    // Its last job fails, and a failed run is not saved.
    let mut lines = common::lines("jobs/secrets.zstd");
    common::edit(&mut lines, "JobEnd", |end| end["Job Result"] = serde_json::json!({"Result": "JobSucceeded"}));
    for line in lines.iter_mut().filter(|line| line.contains("SQLExecutionEnd")) {
        *line = line.replace("errorMessage", "ignored");
    }
    let saved = ["a", "b"].map(|name| {
        let (log, file) = (scratch.log(name, &lines), scratch.path().join(name).with_extension("json"));
        check(&[text(&log), "--save-baseline", text(&file)]);
        fs::read_to_string(file).unwrap()
    });
    assert_eq!(saved[0], saved[1]);
    assert!(saved[0].len() < 10_000 && !saved[0].contains("hunter2"));
}

#[test]
fn a_newer_or_damaged_file_is_refused_by_name() {
    let scratch = Scratch::new();
    let whole = fs::read_to_string(BASELINE_V1).unwrap();
    let cases = [
        (r#"{"emberlens_baseline_version": 99, "runs": "otherwise"}"#, "version 99"),
        (r#"{"emberlens_baseline_version": 99, "runs": []}"#, "version 99"),
        (r#"{"schema_version": 2}"#, "version 2"),
        (r#"{"schema_version": 1, "verdict": "pass"}"#, "neither a baseline nor a report"),
        (&whole[..whole.len() / 2], "damaged"),
    ];
    for (content, expected) in cases {
        let message = refusal(&["check", BASE, "--baseline", text(&scratch.file("kept.json", content))]);
        assert!(message.contains("kept.json") && message.contains(expected), "{message}");
    }
}

#[test]
fn a_file_is_read_however_it_was_saved_or_piped() {
    let (scratch, whole) = (Scratch::new(), fs::read_to_string(BASELINE_V1).unwrap());
    let windows = format!("\u{feff}{}", whole.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let log = "testdata/gate/lost-broadcast.zstd";
    for content in [windows.into_bytes(), utf16] {
        assert_eq!(verdict(&against(log, text(&scratch.file("BASELINE.TXT", content)))), "fail code");
    }
    for piped in [whole.into_bytes(), fs::read(BASE).unwrap()] {
        assert_eq!(Output::of(emberlens().args(["check", log, "--baseline", "-"]).write_stdin(piped)).code, 1);
    }
}

#[test]
fn saving_spares_logs_other_files_and_a_baseline_that_was_not_met() {
    let scratch = Scratch::new();
    let kept = fs::read(BASELINE_V1).unwrap();
    let (file, notes) = (scratch.file("baseline.json", &kept), scratch.file("notes.txt", "mine"));
    let regressed = ["testdata/gate/added-shuffle.zstd", "--baseline", text(&file), "--save-baseline", text(&file)];
    assert_eq!(check(&regressed)["verdict"], "fail");
    assert_eq!(check(&["testdata/jobs/failed.zstd", "--save-baseline", text(&file)])["verdict"], "fail");
    assert!(refusal(&["check", BASE, "--baseline", text(&file), "-o", text(&file)]).contains("not overwritten"));
    assert_eq!(fs::read(&file).unwrap(), kept);
    assert!(refusal(&["check", BASE, "--save-baseline", text(&notes)]).contains("not a baseline"));
}

#[test]
fn absurd_figures_in_a_baseline_cause_no_panic() {
    fn set_numbers(value: &mut Value, number: u64) {
        match value {
            Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| {
                let is_narrow = ["id", "parents", "executors", "cores_per_executor"].contains(&key.as_str());
                set_numbers(field, if is_narrow { number.min(u32::MAX.into()) } else { number });
            }),
            Value::Array(items) => items.iter_mut().for_each(|item| set_numbers(item, number)),
            Value::Number(_) => *value = number.into(),
            _ => {}
        }
    }
    for number in [0, u64::MAX] {
        let (scratch, mut baseline): (_, Value) =
            (Scratch::new(), serde_json::from_slice(&fs::read(BASELINE_V1).unwrap()).unwrap());
        set_numbers(&mut baseline["runs"], number);
        let file = scratch.file("baseline.json", baseline.to_string());
        assert!(against(BASE, text(&file))["verdict"].is_string());
        assert_eq!(common::run(&["compare", BASE, text(&file)]).code, 0);
        assert_eq!(common::run(&["compare", text(&file), BASE]).code, 0);
    }
}

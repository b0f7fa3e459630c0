//! A batch in three steps gives the report of a batch in one.

use serde_json::json;

use crate::common::{Output, Scratch, emberlens};
use crate::logs::{batch, json_of, mixed_fleet, refused};

#[test]
fn parts_merge_into_the_report_of_one_machine_however_they_are_cut() {
    let logs = mixed_fleet();
    let expected = json_of(batch(logs.path()).arg("--price-gb-hour=0.3"));
    let list = Output::of(batch(logs.path()).arg("--list")).stdout;
    for parts in [1, 2, list.lines().count()] {
        let results = Scratch::new();
        for part in 0..parts {
            let share: Vec<_> = list.lines().skip(part).step_by(parts).collect();
            let output = Output::of(batch("--sources=-").arg("--partial").write_stdin(share.join("\r\n")));
            results.file(&format!("part-{part}"), format!("\u{feff}{}", output.stdout));
        }
        assert_eq!(
            json_of(batch(results.path()).args(["--merge", "--price-gb-hour=0.3"])),
            expected,
            "in {parts} parts"
        );
    }
}

#[test]
fn a_list_can_be_written_by_hand() {
    let list = Scratch::new();
    let list = list.file("list.txt", "\u{feff}testdata/cores/join\r\n\r\ntestdata/ci/run-01.zstd\r\ngone\r\n");
    let totals = &json_of(batch("--sources").arg(list))["totals"];
    assert_eq!(json!([totals["applications"], totals["unreadable"]]), json!([3, 1]));
}

#[test]
fn stored_files_of_version_1_are_read_and_others_are_refused() {
    let entries = include_str!("stored/entries-v1.ndjson");
    let totals = &json_of(batch("-").arg("--merge").write_stdin(entries))["totals"];
    assert_eq!(json!([totals["applications"], totals["unreadable"], totals["other_files"]]), json!([1, 1, 1]));
    assert_eq!(json_of(batch("--sources").arg("tests/fleet/stored/sources-v1.ndjson"))["totals"]["applications"], 2);

    let newer = entries.replace("\"schema_version\":1", "\"schema_version\":2");
    refused(batch("-").arg("--merge").write_stdin(newer), "line 1 has schema version 2");
    refused(batch("-").arg("--merge").write_stdin(&entries[..100]), "line 1 is not from");
    refused(emberlens().args(["batch", "--merge", "tests/fleet/stored/sources-v1.ndjson"]), "missing field `status`");
}

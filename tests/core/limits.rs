//! Each stated limit from both sides, under a cap on memory and processor time; and outputs that cannot be finished.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::{Command, Stdio};

use crate::common::{Output, Scratch, lines, report, testdata};

const MIB: usize = 1 << 20;
const DEMO: &str = "testdata/jobs/demo.zstd";

/// The binary, after these shell commands.
fn after(setup: &str, args: &[&str]) -> Command {
    let mut command = Command::new("/bin/sh");
    command.env_clear().arg("-c").arg(format!(r#"{setup}; exec "$0" "$@" --threads 2"#));
    command.arg(env!("CARGO_BIN_EXE_emberlens")).args(args);
    command
}

fn capped(mebibytes: usize, args: &[&str]) -> Output {
    Output::of(&mut assert_cmd::Command::from_std(after(&format!("ulimit -t 60; ulimit -d {}", mebibytes << 10), args)))
}

fn packed(text: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(text.as_ref(), 1).unwrap()
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// The demo log, with a vendor's event of this length as its second line.
fn with_line_of(scratch: &Scratch, bytes: usize) -> std::path::PathBuf {
    let (log, (open, close)) = (lines("jobs/demo.zstd"), (r#"{"Event":"Vendor","text":""#, r#""}"#));
    let filling = bytes - open.len() - close.len();
    let start = packed(format!("{}\n{open}{}", log[0], "x".repeat(filling % MIB)));
    let end = packed(format!("{close}\n{}", log[1..].join("\n")));
    scratch.file("long", [start, packed("x".repeat(MIB)).repeat(filling / MIB), end].concat())
}

#[test]
fn a_line_is_read_up_to_its_limit_and_refused_past_it() {
    let scratch = Scratch::new();
    // The cap is on address space, of which a growing line takes several times what it fills.
    let read = |bytes| capped(3072, &[text(&with_line_of(&scratch, bytes)), "--format=json"]);
    assert_eq!(read(512 * MIB).json(), report(DEMO));
    for refused in [read(512 * MIB + 1), read(100_000 * MIB)] {
        assert_eq!(refused.code, 2);
        assert!(refused.stderr.contains("long: line 2 is longer than the limit of 512 MiB"), "{}", refused.stderr);
    }
    let starved = capped(400, &[text(&with_line_of(&scratch, 512 * MIB))]);
    assert!(starved.code == 2 && starved.stderr.contains("out of memory"), "{}", starved.stderr);
}

#[test]
fn a_small_frame_of_countless_events_is_not_held_in_memory() {
    // Each line decodes to a copy of its kilobytes, which nothing keeps.
    let update = r#"{"Event":"SparkListenerSQLAdaptiveExecutionUpdate","executionId":99,"sparkPlanInfo":{"x":"PAD"}}"#;
    let (mut frame, line) =
        (zstd::Encoder::new(Vec::new(), 1).unwrap(), update.replace("PAD", &"x".repeat(60_000)) + "\n");
    (0..20_000).for_each(|_| std::io::Write::write_all(&mut frame, line.as_bytes()).unwrap());
    let frame = frame.finish().unwrap();
    assert!(frame.len() < MIB);
    let scratch = Scratch::new();
    let bomb = scratch.file("bomb", [std::fs::read(testdata("jobs/demo.zstd")).unwrap(), frame].concat());
    assert_eq!(capped(400, &[text(&bomb), "--format=json"]).json(), report(DEMO));
}

#[test]
fn executors_and_partitions_are_simulated_up_to_their_limits() {
    let simulate = |flag: &str| capped(400, &["simulate", DEMO, "--format=json", flag]);
    assert_eq!(simulate("--executors=1000000").json()["simulation"][0]["executors"], 1_000_000);
    for (flag, limit) in [
        ("--executors=1000001", "1,000,000"),
        ("--executors=25000100%", "1,000,000"),
        ("--partitions=all=5000000", "10,000,000"),
    ] {
        let refused = simulate(flag);
        assert!(refused.code == 2 && refused.stderr.contains(limit), "{}", refused.stderr);
    }
}

#[test]
fn a_disk_that_fills_up_leaves_the_old_file_and_no_other() {
    let scratch = Scratch::new();
    let file = scratch.file("report.html", "old");
    let ended = after("trap '' XFSZ; ulimit -f 100", &[DEMO, "-o", text(&file)]).output().unwrap();
    assert_eq!(ended.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("cannot write"));
    assert_eq!((std::fs::read(&file).unwrap(), scratch.path().read_dir().unwrap().count()), (b"old".to_vec(), 1));
}

/// The signal for a file that grows too large ends the process as Ctrl-C does, and at a known moment.
fn interrupt_writing(file: &Path) {
    use std::os::unix::process::ExitStatusExt;
    let ended = after("ulimit -c 0; ulimit -f 100", &[DEMO, "-o", text(file)]).stderr(Stdio::null()).status().unwrap();
    assert!(ended.signal().is_some());
}

#[test]
fn an_interrupt_in_the_middle_of_writing_leaves_the_old_file() {
    let scratch = Scratch::new();
    let file = scratch.file("report.html", "old");
    interrupt_writing(&file);
    assert_eq!(std::fs::read(&file).unwrap(), b"old");
}

#[test]
#[ignore = "needs a file system with O_TMPFILE, which older overlays lack"]
fn an_interrupt_leaves_no_temporary_file() {
    let scratch = Scratch::new();
    interrupt_writing(&scratch.path().join("report.html"));
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}

//! A second run reads only what is new.

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;

use crate::batch::week;
use crate::common::{Output, Scratch, emberlens};
use crate::logs::{batch, entry, idle, json_of, mixed_fleet};

fn cached(logs: &Scratch, cache: &Path) -> Command {
    let mut command = emberlens();
    command.arg("batch").arg(logs.path()).arg("--cache-dir").arg(cache);
    command
}

fn files(cache: &Scratch) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(cache.path()).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

/// Renames the job in a log and keeps the file's size and time, so that a report shows whether the log was read again.
fn swap_unseen(logs: &Scratch) {
    let path = logs.path().join("application_8_1");
    let time = fs::metadata(&path).unwrap().modified().unwrap();
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("Billing", "Swapped")).unwrap();
    fs::File::open(path).unwrap().set_modified(time).unwrap();
}

fn name(report: &Value) -> &Value {
    &entry(report, "application_8_1")["job"]
}

#[test]
fn only_new_and_changed_logs_are_read_and_prices_apply_afterwards() {
    let (logs, cache) = (week(), Scratch::new());
    let first = json_of(&mut cached(&logs, cache.path()));
    swap_unseen(&logs);
    assert_eq!(json_of(&mut cached(&logs, cache.path())), first);
    assert_eq!(name(&json_of(&mut batch(logs.path()))), "Swapped");

    idle("application_7_1", "new", 10).save(&logs);
    idle("application_9_0", "changed", 100).save(&logs);
    let second = json_of(cached(&logs, cache.path()).args(["--price-core-hour", "2"]));
    assert_eq!((name(&second), &second["totals"]["allocated"]["money"]), (&"Billing".into(), &480.0.into()));

    let rules = Scratch::new();
    let with_other_rules =
        json_of(cached(&logs, cache.path()).arg("--config").arg(rules.file("a.toml", "[rules]\nmin-saving = 9")));
    assert_eq!(name(&with_other_rules), "Swapped");
}

#[test]
fn a_log_that_a_filter_passed_over_is_read_once_it_is_wanted() {
    let (logs, cache) = (week(), Scratch::new());
    for (flags, kept) in [("--user=bo", 1), ("--user=bo", 1), ("--user=ana", 6), ("--full", 7), ("--user=bo", 1)] {
        assert_eq!(json_of(cached(&logs, cache.path()).arg(flags))["totals"]["applications"], kept);
    }
}

#[test]
fn damage_and_runs_at_once_change_no_figure() {
    let (logs, cache) = (mixed_fleet(), Scratch::new());
    let expected = json_of(&mut batch(logs.path()));
    let check = || assert_eq!(json_of(&mut cached(&logs, cache.path())), expected);
    std::thread::scope(|scope| drop([scope.spawn(check), scope.spawn(check)]));
    assert_eq!(files(&cache).len(), 11);
    for (at, file) in files(&cache).iter().enumerate() {
        let mut bytes = fs::read(file).unwrap();
        match at % 3 {
            0 => bytes.truncate(bytes.len() / 2),
            1 => bytes.clear(),
            // Still JSON, with other figures.
            _ => bytes.iter_mut().skip(16).filter(|byte| **byte == b'2').for_each(|byte| *byte = b'3'),
        }
        fs::write(file, bytes).unwrap();
    }
    check();
}

#[cfg(unix)]
#[test]
fn a_killed_run_keeps_what_it_had_read() {
    let (logs, cache) = (week(), Scratch::new());
    // A server that lists a small log, which is thus read last, and never sends it.
    let server = crate::mocks::Server::start(|url, _| match url.contains("LISTSTATUS") {
        true => crate::mocks::listing([("app-1", "FILE", 9)]),
        false => loop {
            std::thread::park();
        },
    });
    let mut run = std::process::Command::new(env!("CARGO_BIN_EXE_emberlens"));
    run.env_clear().arg("batch").arg(logs.path()).arg(format!("webhdfs://127.0.0.1:{}/logs", server.port));
    let mut run = run.arg("--cache-dir").arg(cache.path()).spawn().unwrap();
    crate::servers::wait_for("seven entries", || {
        let folders = fs::read_dir(cache.path()).unwrap().flatten();
        let names = folders.flat_map(|folder| fs::read_dir(folder.path()).unwrap().flatten());
        names.filter(|file| file.file_name().len() == 32).count() == 7
    });
    run.kill().unwrap();
    assert!(!run.wait().unwrap().success());
    swap_unseen(&logs);
    assert_eq!(name(&json_of(&mut cached(&logs, cache.path()))), "Billing");
}

#[test]
fn a_cache_that_cannot_be_written_is_only_a_warning() {
    let (logs, other) = (week(), Scratch::new());
    let output = Output::of(&mut cached(&logs, &other.file("a file", "")));
    assert!(output.code == 0 && output.stderr.contains("this run is not cached"), "{}", output.stderr);
}

#[test]
fn pages_are_written_for_cached_logs_that_lack_them() {
    let (logs, cache, site) = (week(), Scratch::new(), Scratch::new());
    json_of(&mut cached(&logs, cache.path()));
    for _ in 0..2 {
        let fleet = json_of(cached(&logs, cache.path()).arg("--reports").arg(site.path()));
        assert_eq!(files(&site).len(), 7 + ["index.html", "the script"].len());
        fs::remove_file(site.path().join(fleet["applications"][0]["report"].as_str().unwrap())).unwrap();
    }
}

#[test]
fn pages_follow_the_dashboard_whatever_ran_in_between() {
    let (cache, site) = (Scratch::new(), Scratch::new());
    let page = |flags: &[&str]| {
        let mut command = crate::common::emberlens();
        command.args(["batch", "testdata/jobs/notebook.zstd", "--cache-dir"]).arg(cache.path());
        let fleet = json_of(command.arg("--reports").arg(site.path()).args(flags));
        std::fs::read(site.path().join(fleet["applications"][0]["report"].as_str().unwrap())).unwrap()
    };
    let whole = page(&[]);
    assert!(page(&["--query", "1"]) != whole && page(&[]) == whole);
    crate::logs::refused(
        crate::logs::batch("testdata/jobs/notebook.zstd").arg("--reports").arg(site.path()).arg("--redact"),
        "not redacted",
    );
}

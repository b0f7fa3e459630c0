//! Logs as people archive and reshape them, and values in them that cannot be true.

use crate::common::*;

const LOG: &str = "testdata/codecs/app";

#[test]
fn a_tar_in_any_compression_reads_as_the_folder_in_it() {
    let (text, scratch, expected) = (std::fs::read(LOG).unwrap(), Scratch::new(), report(LOG));
    let cut = text.iter().skip(text.len() / 2).position(|&byte| byte == b'\n').unwrap() + text.len() / 2 + 1;
    let (first, second) = (zstd::encode_all(&text[..cut], 1).unwrap(), xz(&text[cut..]));
    let rolling =
        tar(&[("./v2_a/events_2_a.xz", &second), ("./v2_a/appstatus_a", b""), ("./v2_a/events_1_a.zstd", &first)]);
    let packings =
        [rolling.clone(), gzip(&rolling), bzip2(&rolling), xz(&rolling), zstd::encode_all(&rolling[..], 1).unwrap()];
    for packed in packings.into_iter().chain([bzip2(&text), xz(&text), gzip(&zstd::encode_all(&text[..], 1).unwrap())])
    {
        assert_eq!(report(scratch.file("renamed", packed)), expected);
    }
    for piped in [gzip(&rolling), xz(&text)] {
        assert_eq!(Output::of(emberlens().args(["-", "--format", "json"]).write_stdin(piped)).json(), expected);
    }
}

#[test]
fn an_archive_that_is_cut_off_is_refused() {
    let (text, scratch) = (std::fs::read(LOG).unwrap(), Scratch::new());
    let archive = tar(&[("app", &text)]);
    for packed in [archive.clone(), gzip(&archive), bzip2(&text), xz(&text)] {
        let refused = Output::of(emberlens().arg(scratch.file("cut", &packed[..packed.len() / 2])));
        assert!(refused.code == 2 && refused.stderr.contains("cannot read"), "{}", refused.stderr);
    }
}

#[test]
fn a_json_array_is_refused_with_the_command_that_unpacks_it() {
    let (events, scratch) = (lines("codecs/app"), Scratch::new());
    for separator in [",", ",\n", "\n,"] {
        let refused =
            Output::of(emberlens().arg(scratch.file("app.json", format!("[\n{}\n]", events.join(separator)))));
        assert!(refused.code == 2 && refused.stderr.contains("jq -c '.[]'"), "{}", refused.stderr);
    }
}

#[test]
fn a_killed_copy_that_reports_months_of_run_time_changes_no_conclusion() {
    let mut events = lines("faults/killed-task-run-time.zstd");
    let damaged = report_of(&events);
    edit(&mut events, "TaskEnd", |task| {
        let duration =
            task["Task Info"]["Finish Time"].as_u64().unwrap() - task["Task Info"]["Launch Time"].as_u64().unwrap();
        let run = &mut task["Task Metrics"]["Executor Run Time"];
        *run = run.as_u64().unwrap().min(duration).into();
    });
    let sound = report_of(&events);
    assert_eq!(
        (&damaged["damage"]["implausible_values"], &sound["damage"]["implausible_values"]),
        (&1.into(), &0.into())
    );
    for key in ["verdict", "totals", "right_sizing", "findings", "simulation", "scaling"] {
        assert_eq!(damaged[key], sound[key], "{key}");
    }
}

#[test]
fn values_that_can_mean_nothing_are_usage_errors() {
    for args in [
        "--threads 100000",
        "--window 25m..10m",
        "--query=",
        "--job-group=",
        "simulate --min-executors 50 --executors 4",
        "simulate --initial-executors 5 --executors 4,8",
        "simulate --deadline 0",
        "batch --name=",
    ] {
        let refused = Output::of(emberlens().args(args.split(' ')).arg("testdata/jobs/demo.zstd"));
        assert_eq!((refused.code, refused.stdout.as_str()), (2, ""), "{args}");
        assert!(!refused.stderr.contains("no job is in"), "{args}");
    }
}

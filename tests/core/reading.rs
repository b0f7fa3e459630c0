//! Every form in which users have a log gives the same report.

use std::io::Write;
use std::ops::ControlFlow;

use emberlens::internals::Reader;
use serde_json::Value;

use crate::common::*;

const PLAIN: &str = "codecs/app";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in entries {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(testdata(name)).unwrap()
}

#[test]
fn content_decides_the_format() {
    let (expected, scratch, plain) = (report(testdata(PLAIN)), Scratch::new(), bytes(PLAIN));
    let text = String::from_utf8(plain.clone()).unwrap();
    let (front, back) = plain.split_at(plain.len() / 2);
    let sorted_keys =
        text.lines().map(|line| format!("{:#}", serde_json::from_str::<Value>(line).unwrap()).replace('\n', " "));
    let forms = [
        ("lz4", bytes("codecs/app.lz4")),
        ("lzf", bytes("codecs/app.lzf")),
        ("snappy", bytes("codecs/app.snappy")),
        ("zstd", bytes("codecs/app.zstd")),
        ("gzip in two members", [gzip(front), gzip(back)].concat()),
        (
            "zip",
            zip(&[("__MACOSX/._app", b"junk"), ("notes.json", b"{}"), ("../odd/app.lz4", &bytes("codecs/app.lz4"))]),
        ),
        ("CRLF, mark and blank lines", format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")).into_bytes()),
        ("CR", text.replace('\n', "\r").into_bytes()),
        ("no last line break", text.trim_end().into()),
        ("UTF-16", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("rewritten by another tool", sorted_keys.collect::<Vec<_>>().join("\n").into_bytes()),
    ];
    for (form, content) in forms {
        assert!(report(scratch.file("My.App.v2.LOG", &content)) == expected, "{form} from a file");
        let piped = Output::of(emberlens().args(["-", "--format", "json"]).write_stdin(content));
        assert!(piped.json() == expected, "{form} from standard input");
    }
}

#[test]
fn an_unclosed_log_is_incomplete_in_every_codec() {
    for codec in ["lz4", "lzf", "snappy", "zstd"] {
        let found = report(testdata(&format!("codecs/app.{codec}.inprogress")));
        assert_eq!(found["application"]["complete"], false, "{codec}");
        assert_eq!(found["damage"]["unreadable_lines"], 0, "{codec}");
        assert!(found["counts"]["tasks"].as_u64() > Some(0), "{codec}");
    }
}

#[test]
fn the_reader_resumes_wherever_a_growing_file_stops() {
    let files = ["app", "app.lz4", "app.lzf", "app.snappy", "app.zstd"].map(|name| bytes(&format!("codecs/{name}")));
    let events_in_steps = |log: &[u8], step: usize, threads: usize| {
        let (mut reader, mut events) = (Reader::default(), Vec::new());
        let mut sink = |event| {
            events.push(std::mem::discriminant(&event));
            ControlFlow::Continue(())
        };
        log.chunks(step).for_each(|mut piece| reader.read(&mut piece, threads, &mut sink).unwrap());
        let tally = reader.finish(&mut sink);
        (events, tally)
    };
    let expected = events_in_steps(&files[0], usize::MAX, 1);
    for log in files.iter().chain([&gzip(&files[0])]) {
        assert_eq!(events_in_steps(log, 997, 1), expected);
    }
    let (many, _) = events_in_steps(&files[0].repeat(12), usize::MAX, 4);
    assert_eq!(many, expected.0.repeat(12), "threads keep the order");
}

fn rolling(scratch: &Scratch, lines: &[String], left_out: Option<usize>) -> std::path::PathBuf {
    for (part, number) in
        lines.chunks(lines.len().div_ceil(12)).zip(1..).filter(|&(_, number)| Some(number) != left_out)
    {
        let text = part.join("\n") + "\n";
        scratch.file(&format!("eventlog_v2_a/events_{number}_a.zstd"), zstd::encode_all(text.as_bytes(), 1).unwrap());
    }
    scratch.file("eventlog_v2_a/appstatus_a", "").parent().unwrap().to_owned()
}

#[test]
fn rolling_parts_are_read_in_numeric_order_and_gaps_are_reported() {
    let log = lines("jobs/executor-loss.zstd");
    assert_eq!(report(rolling(&Scratch::new(), &log, None)), report_of(&log));
    for left_out in [1, 6] {
        let found = report(rolling(&Scratch::new(), &log, Some(left_out)));
        assert_eq!(found["damage"]["missing_parts"], 1);
        assert_eq!(found["scaling"]["reliable"], false);
    }
    assert_eq!(report(rolling(&Scratch::new(), &log[..log.len() / 2], None))["application"]["complete"], false);
}

#[test]
fn databricks_parts_need_neither_a_log_start_nor_an_end() {
    let (scratch, log) = (Scratch::new(), lines(PLAIN));
    let (front, back) = log[1..log.len() - 1].split_at(log.len() / 2);
    let part = |number, lines: &[String]| {
        format!(r#"{{"Event":"DBCEventLoggingListenerMetadata","Spark Version":"3.3.0","Rollover Number":{number}}}"#)
            + "\n"
            + &lines.join("\n")
    };
    scratch.file("eventlog-2027-01-02--09-00.gz", gzip(part(0, front).as_bytes()));
    scratch.file("eventlog", part(1, back));
    let found = report(scratch.path());
    assert_eq!(
        (&found["application"]["spark_version"], &found["application"]["complete"]),
        (&"3.3.0".into(), &true.into())
    );
    assert_eq!(found["counts"], report_of(&log)["counts"]);

    scratch.file("eventlog", part(2, back));
    assert_eq!(report(scratch.path())["damage"]["missing_parts"], 1);
}

#[test]
fn the_last_attempt_is_taken_and_earlier_ones_failed() {
    let (scratch, mut log) = (Scratch::new(), lines(PLAIN));
    for attempt in ["2", "10"] {
        edit(&mut log, "ApplicationStart", |event| event["App Attempt ID"] = attempt.into());
        scratch.log(&format!("app_{attempt}"), &log);
    }
    let with = |flags: &[&str]| Output::of(emberlens().arg(scratch.path()).args(flags));
    assert!(with(&[]).stdout.contains("This is attempt 10 of attempts 2 and 10"));
    assert_eq!(with(&["--attempt", "2", "--format", "json"]).json()["application"]["outcome"], "failed");
    assert!(with(&["--attempt", "3"]).stderr.contains("has no attempt 3; it has 2 and 10"));
}

#[test]
fn a_folder_of_applications_points_to_batch() {
    let refused = run(&["testdata/planted"]);
    assert_eq!(refused.code, 2);
    assert!(refused.stderr.contains("testdata/planted/spill.zstd") && refused.stderr.contains("emberlens batch"));
}

#[test]
fn what_is_no_log_is_named_for_what_it_is() {
    let scratch = Scratch::new();
    let stdout = "27/01/02 09:00:00 INFO SparkContext: Running Spark version 3.5.7\n";
    scratch.file("emr/containers/application_1/stderr.gz", gzip(stdout.as_bytes()));
    std::fs::create_dir(scratch.path().join("nothing")).unwrap();
    for (path, looks_like) in [
        (scratch.file("empty", ""), "an empty file"),
        (scratch.file("stdout", stdout.repeat(5000)), "stdout or stderr of a driver"),
        (scratch.file("a.sparklens.json.gz", gzip(br#"{"appInfo": {}, "hostMap": {}}"#)), "a Sparklens summary"),
        (scratch.path().join("emr"), "stdout or stderr of a driver"),
        (scratch.path().join("nothing"), "it is empty"),
        (scratch.path().join("missing"), "does not exist"),
    ] {
        let refused = Output::of(emberlens().arg(path));
        assert_eq!((refused.code, refused.stdout.as_str()), (2, ""));
        assert!(
            refused.stderr.contains(looks_like) && refused.stderr.contains("spark.eventLog.dir"),
            "{}",
            refused.stderr
        );
    }
}

#[test]
fn logs_that_somebody_named_eventlog_dot_something_are_not_parts_of_one() {
    let scratch = Scratch::new();
    scratch.file("eventlog.monday", bytes("jobs/demo.zstd"));
    scratch.file("eventlog.tuesday", bytes("codecs/app"));
    assert!(Output::of(emberlens().arg(scratch.path())).stderr.contains("several applications"));
}

#[test]
fn odd_paths_in_a_zip_are_only_names() {
    let (scratch, log) = (Scratch::new(), bytes("jobs/demo.zstd"));
    for name in ["../../escaped", "/etc/escaped", "C:\\logs\\app", "a//b/./\x1b[31m\n", &("long/".repeat(2000) + "x")] {
        assert_eq!(report(scratch.file("in/side/logs.zip", zip(&[(name, &log)]))), report(testdata("jobs/demo.zstd")));
    }
    assert_eq!(walkdir::WalkDir::new(scratch.path()).into_iter().count(), 4, "nothing is unpacked");
    let empty = Output::of(emberlens().arg(scratch.file("empty", zip(&[]))));
    assert!(empty.code == 2 && empty.stderr.contains("the zip is empty"), "{}", empty.stderr);
}

//! `watch` on logs that grow, roll, end and fall silent.

use std::fs;

use crate::common::{Output, Scratch, edit, emberlens, is_event, lines, testdata};
use crate::support::{Metrics, Watch, append, backdate, eventually, renamed};

const TASKS: &str = "emberlens_tasks_total";
const RUNNING: &str = "emberlens_application_running";

pub fn text(lines: &[String]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

pub fn task_ends(lines: &[String]) -> Option<f64> {
    Some(lines.iter().filter(|line| is_event(line, "TaskEnd")).count() as f64)
}

/// Every series that `watch` has must be what `export` makes of the same bytes read whole.
#[track_caller]
fn assert_same(live: &Metrics, whole: &Metrics, context: &str) {
    let replayed = ["critical_path", "ideal", "findings", "saving", "peak_executors", "recommended"];
    let is_live = |name: &str| !replayed.iter().any(|part| name.starts_with(&format!("emberlens_{part}")));
    let own = live.0.iter().filter(|sample| !sample.name.starts_with("emberlens_watch_") && is_live(&sample.name));
    let expected: Vec<_> = whole.0.iter().filter(|sample| is_live(&sample.name)).collect();
    for (found, expected) in own.clone().zip(&expected) {
        assert_eq!((&found.name, &found.labels), (&expected.name, &expected.labels), "{context}");
        // Spark's times overlap by milliseconds where one slot passes from a folded task to the next.
        let is_core_time = found.name.starts_with("emberlens_core_") || found.name == "emberlens_utilization_ratio";
        let slack = if is_core_time { 0.05 + 0.01 * expected.value } else { 1e-6 };
        assert!((found.value - expected.value).abs() <= slack, "{context}: {found:?}, not {}", expected.value);
    }
    assert_eq!(own.count(), expected.len(), "{context}");
}

fn follow_in_pieces(log: &[String], pieces: usize) {
    let scratch = Scratch::new();
    let (path, watch) = (scratch.path().join("app.inprogress"), Watch::start(scratch.path(), &["--per-executor"]));
    let end = log.iter().position(|line| is_event(line, "ApplicationEnd")).unwrap();
    let first_job = log.iter().position(|line| is_event(line, "JobStart")).unwrap();
    append(&path, text(&log[..first_job]));
    for (piece, number) in log[first_job..end].chunks(end.div_ceil(pieces)).zip(1..) {
        append(&path, text(piece));
        assert_same(&watch.settled(), &Metrics::of(&path, &["--per-executor"]), &format!("piece {number}"));
    }
}

#[test]
fn folded_totals_equal_those_of_the_whole_log() {
    for log in ["jobs/demo", "jobs/executor-loss", "jobs/out-of-memory", "truth/sql-pool-1/n4", "streaming"] {
        println!("{log}");
        follow_in_pieces(&lines(&format!("{log}.zstd")), if log == "streaming" { 3 } else { 9 });
    }
}

#[test]
fn folding_survives_executors_long_gone_and_dstream_batches() {
    let mut log = lines("jobs/executor-loss.zstd");
    edit(&mut log, "JobStart", |job| {
        job["Properties"]["spark.streaming.internal.batchTime"] = job["Submission Time"].to_string().into();
    });
    // A hundred times slower, the removal lies further back than the builder waits for late events.
    let (times, mut first) = (regex::Regex::new(r#"(Time|Timestamp|time)":(\d{13})"#).unwrap(), None);
    for line in &mut log {
        let slower = times.replace_all(line, |found: &regex::Captures| {
            let time: i64 = found[2].parse().unwrap();
            format!("{}\":{}", &found[1], time + (time - *first.get_or_insert(time)) * 99)
        });
        *line = slower.into_owned();
    }
    follow_in_pieces(&log, 12);
}

#[test]
fn each_codec_is_read_once_across_cut_frames_and_the_rename() {
    for name in ["app", "app.lz4", "app.lzf", "app.snappy", "app.zstd"] {
        let (source, scratch) = (testdata(&format!("codecs/{name}")), Scratch::new());
        let (bytes, path) = (fs::read(&source).unwrap(), scratch.path().join(format!("{name}.inprogress")));
        let watch = Watch::start(scratch.path(), &[]);
        let (body, tail) = bytes.split_at(bytes.len() * 9 / 10);
        for piece in body.chunks(body.len() / 3 + 1) {
            append(&path, piece);
            watch.settled();
        }
        let live = watch.settled();
        assert_eq!(
            (live.sum(RUNNING), live.sum("emberlens_watch_read_bytes_total")),
            (Some(1.0), Some(body.len() as f64))
        );
        assert_eq!(live.sum(TASKS), Metrics::of(&path, &[]).sum(TASKS), "{name}");
        append(&path, tail);
        fs::rename(&path, scratch.path().join(name)).unwrap();
        let (ended, whole) = (watch.until(RUNNING, Some(0.0)), Metrics::of(&source, &[]));
        assert_same(&ended, &whole, name);
        assert!(ended.sum("emberlens_critical_path_seconds").is_some());
        assert_eq!(ended.sum("emberlens_watch_errors_total"), Some(0.0));
    }
}

#[test]
fn rolled_parts_are_followed_even_when_earlier_ones_are_compacted() {
    let (log, scratch) = (lines("jobs/demo.zstd"), Scratch::new());
    let (status, watch) = (scratch.file("eventlog_v2_a/appstatus_a.inprogress", ""), Watch::start(scratch.path(), &[]));
    let (mut written, size) = (0, log.len() / 4);
    for number in 1..=3 {
        let frame = zstd::encode_all(text(&log[(number - 1) * size..number * size]).as_bytes(), 1).unwrap();
        written += frame.len();
        scratch.file(&format!("eventlog_v2_a/events_{number}_a.zstd"), frame);
        watch.until(TASKS, task_ends(&log[..number * size]));
    }
    let first = status.with_file_name("events_1_a.zstd");
    fs::rename(&first, first.with_extension("zstd.compact")).unwrap();
    assert_eq!(watch.settled().sum("emberlens_watch_read_bytes_total"), Some(written as f64));
    scratch.file("eventlog_v2_a/events_4_a.zstd", zstd::encode_all(text(&log[3 * size..]).as_bytes(), 1).unwrap());
    assert_eq!(watch.until(RUNNING, Some(0.0)).sum(TASKS), task_ends(&log));
}

#[test]
fn a_databricks_roll_and_a_cut_file_count_nothing_twice() {
    let (log, scratch) = (lines("jobs/demo.zstd"), Scratch::new());
    let (half, watch) = (log.len() / 2, Watch::start(scratch.path(), &[]));
    for length in [half, half / 2, half] {
        scratch.log("cluster/eventlog", &log[..length]);
        watch.until(TASKS, task_ends(&log[..length]));
    }
    fs::rename(scratch.path().join("cluster/eventlog"), scratch.path().join("cluster/eventlog-2027-01-02--10-00"))
        .unwrap();
    scratch.log("cluster/eventlog", &log[half..log.len() - 1]);
    assert_eq!(watch.until(TASKS, task_ends(&log)).sum(RUNNING), Some(1.0));
}

#[test]
fn a_silent_driver_is_lost_then_leaves_and_can_come_back() {
    let (log, scratch) = (lines("jobs/demo.zstd"), Scratch::new());
    let watch = Watch::start(scratch.path(), &["--stale-after", "2s", "--keep", "2s"]);
    let path = scratch.log("app.inprogress", &log[..log.len() / 2]);
    assert_eq!(watch.until("emberlens_application_lost", Some(1.0)).sum(RUNNING), Some(0.0));
    assert_eq!(watch.until(RUNNING, None).sum("emberlens_watch_applications"), Some(0.0));
    append(&path, text(&log[log.len() / 2..]));
    assert_eq!(watch.until("emberlens_application_lost", Some(0.0)).sum(TASKS), task_ends(&log));
}

#[test]
fn copies_old_logs_and_other_files_add_no_series() {
    let scratch = Scratch::new();
    for name in ["a", "copy/a"] {
        scratch.log(name, &renamed("codecs/app", "new", "etl"));
    }
    backdate(&scratch.log("old", &renamed("codecs/app", "old", "etl")), 48);
    scratch.file("notes.txt", "not a log\n");
    scratch.file("starting.inprogress", "");
    let watch = Watch::start(scratch.path(), &[]);
    let metrics = watch.settled();
    assert_eq!(metrics.named(RUNNING).map(|sample| &sample.labels["app_id"]).collect::<Vec<_>>(), ["new"]);
    assert!(watch.messages.lock().unwrap().contains("passed over 1 file"));

    let once = Output::of(emberlens().arg("watch").arg(scratch.path()).args(["--once", "--since", "3d"]));
    assert_eq!(Metrics::parse(&once.stdout).named(RUNNING).count(), 2);
}

#[test]
fn a_deleted_log_leaves_and_a_lost_directory_is_unhealthy_until_it_returns() {
    let scratch = Scratch::new();
    let path = scratch.log("logs/app.inprogress", &lines("codecs/app")[..20]);
    let watch = Watch::start(path.parent().unwrap(), &[]);
    assert!(watch.address.starts_with("127.0.0.1:"));
    watch.until(RUNNING, Some(1.0));
    assert_eq!([watch.get("/healthz").0, watch.get("/other").0], [200, 404]);
    fs::remove_dir_all(path.parent().unwrap()).unwrap();
    eventually("a failing health check", || (watch.get("/healthz").0 == 503).then_some(()));
    assert!(watch.scrape().sum("emberlens_watch_errors_total=list") > Some(0.0));
    fs::create_dir(path.parent().unwrap()).unwrap();
    watch.until(RUNNING, None);
    assert_eq!(watch.get("/healthz").0, 200);
}

#[test]
fn a_wrong_directory_is_an_error_at_once() {
    let output = Output::of(emberlens().args(["watch", "no-such-folder", "--listen", "0"]));
    assert!(output.code == 2 && output.stderr.contains("no-such-folder does not exist"), "{}", output.stderr);
}

#[test]
fn the_builder_keeps_only_what_is_active() {
    let mut builder = emberlens::internals::Builder::default();
    let (mut input, mut most) = (fs::File::open(testdata("streaming.zstd")).unwrap(), [0; 4]);
    let read = emberlens::internals::Reader::default().read(&mut input, 1, &mut |event| {
        let ends_job = matches!(event, emberlens::internals::Event::JobEnd(_));
        builder.push(event);
        if ends_job {
            builder.forget_finished();
            let run = builder.so_far();
            let batches = run.streams.iter().map(|stream| stream.batches.len()).sum();
            let tasks = run.stages.iter().map(|stage| stage.tasks.len()).sum();
            let held = [run.stages.len() + run.jobs.len(), run.queries.len(), batches, tasks];
            most = std::array::from_fn(|kind| held[kind].max(most[kind]));
        }
        std::ops::ControlFlow::Continue(())
    });
    assert!(read.is_ok());
    assert_eq!(most, [2, 2, 1, 0]);
}

//! What `watch` sends, across outages and restarts.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use itertools::Itertools;

use crate::common::{Output, Scratch, emberlens};
use crate::datadog::parse;
use crate::receivers::{Http, Udp};
use crate::support::{Watch, backdate, eventually, renamed};

fn finish(scratch: &Scratch, id: &str) -> std::path::PathBuf {
    scratch.log(&format!("logs/{id}"), &renamed("codecs/app", id, "etl"))
}

/// The applications whose final figures are among the datagrams.
fn ended(agent: &Udp) -> Vec<String> {
    let lines = parse(&agent.take()).into_iter().filter(|line| line.name == "emberlens.application_failed");
    lines.map(|line| line.tags[0].trim_start_matches("app_id:").to_owned()).sorted().collect()
}

#[test]
fn a_restart_neither_loses_nor_doubles_an_application() {
    let (scratch, agent) = (Scratch::new(), Udp::start());
    let state = scratch.path().join("state.json");
    let args = ["--to", "datadog", "--send", &agent.address, "--state", state.to_str().unwrap()];
    backdate(&finish(&scratch, "before-our-time"), 48);
    finish(&scratch, "first");
    let watch = Watch::start(&scratch.path().join("logs"), &args);
    watch.until("emberlens_watch_applications=finished", Some(1.0));
    watch.settled();
    assert_eq!(watch.terminate(), Some(0));
    assert_eq!(ended(&agent), ["first"]);

    backdate(&finish(&scratch, "while-down"), 24);
    scratch.log("logs/copy-of-first", &renamed("codecs/app", "first", "etl"));
    let watch = Watch::start(&scratch.path().join("logs/"), &args);
    assert_eq!(watch.settled().named("emberlens_application_running").count(), 2);
    assert_eq!(watch.terminate(), Some(0));
    assert_eq!(ended(&agent), ["while-down"]);
}

#[test]
fn the_state_is_kept_in_the_home_folder_and_a_preview_leaves_it_alone() {
    let (scratch, agent) = (Scratch::new(), Udp::start());
    finish(&scratch, "a");
    let once = |extra: &[&str]| {
        let mut command = emberlens();
        command.env("HOME", scratch.path()).arg("watch").arg(scratch.path().join("logs"));
        let output = Output::of(command.args(["--once", "--to", "datadog", "--send", &agent.address]).args(extra));
        (output.code, ended(&agent).len())
    };
    assert_eq!([once(&["--dry-run"]), once(&[]), once(&[])], [(0, 0), (0, 1), (0, 0)]);
}

#[test]
fn a_saved_state_is_read_and_a_newer_one_is_refused() {
    let (scratch, agent) = (Scratch::new(), Udp::start());
    ["sent", "unsent"].iter().for_each(|id| backdate(&finish(&scratch, id), 48));
    let once = |state: &str| {
        let mut command = emberlens();
        command.arg("watch").arg(scratch.path().join("logs")).arg("--state").arg(scratch.file("state.json", state));
        Output::of(command.args(["--once", "--to", "datadog", "--send", &agent.address]))
    };
    let saved = include_str!("state-v1.json");
    assert_eq!((once(saved).code, ended(&agent)), (0, vec!["unsent".to_owned()]));
    let newer = once(&saved.replace("\"version\": 1", "\"version\": 2"));
    assert!(newer.code == 2 && newer.stderr.contains("it has version 2"), "{}", newer.stderr);
}

#[test]
fn an_outage_delays_a_push_and_the_group_is_deleted_in_the_end() {
    let status = Arc::new(AtomicU16::new(400));
    let answer = Arc::clone(&status);
    let (scratch, gateway) = (Scratch::new(), Http::start(move |_| answer.load(Relaxed)));
    finish(&scratch, "a");
    let watch = Watch::start(
        &scratch.path().join("logs"),
        &["--to", "prometheus", "--send", &gateway.url, "--keep", "1s", "--since", "1h"],
    );
    watch.until("emberlens_watch_undelivered", Some(1.0));
    assert!(watch.settled().sum("emberlens_watch_errors_total=deliver") > Some(0.0));
    status.store(200, Relaxed);
    let methods = eventually("the deletion", || {
        let of_run = gateway
            .requests()
            .into_iter()
            .filter(|one| one.status == 200 && one.path.ends_with("/app_id/a/app_name/etl"));
        Some(of_run.map(|request| request.method).collect_vec()).filter(|methods| methods.len() >= 2)
    });
    assert_eq!(methods, ["PUT", "DELETE"]);
    watch.until("emberlens_watch_applications", Some(0.0));
}

#[test]
fn an_application_that_the_gateway_refuses_holds_up_no_other() {
    let (scratch, gateway) = (Scratch::new(), Http::start(|earlier| if earlier == 0 { 400 } else { 200 }));
    ["a", "b"].iter().for_each(|id| drop(finish(&scratch, id)));
    let mut command = emberlens();
    command.arg("watch").arg(scratch.path().join("logs")).args([
        "--once",
        "--to",
        "prometheus",
        "--send",
        &gateway.url,
    ]);
    assert!(Output::of(&mut command).stderr.contains("400"));
    let taken = gateway.requests().into_iter().filter(|request| request.status == 200).collect_vec();
    assert!(
        taken[0].path.contains("/app_id/b/") && taken[1].body.contains("emberlens_watch_undelivered 1"),
        "{taken:?}"
    );
}

#[test]
fn a_hard_kill_repeats_one_delivery_at_most() {
    let (reached, reaching) = std::sync::mpsc::channel();
    let gateway = Http::start(move |earlier| {
        if earlier == 15 {
            reached.send(()).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(500));
        }
        200
    });
    let scratch = Scratch::new();
    for id in 0..20 {
        finish(&scratch, &format!("app-{id}"));
    }
    let command = || {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_emberlens"));
        command
            .env_clear()
            .arg("watch")
            .arg(scratch.path().join("logs"))
            .arg("--state")
            .arg(scratch.path().join("state"));
        command.args(["--once", "--to", "prometheus", "--send", &gateway.url]);
        command
    };
    let killed = crate::support::Process(command().spawn().unwrap());
    reaching.recv().unwrap();
    drop(killed);
    assert!(command().status().unwrap().success());
    let pushed =
        gateway.requests().into_iter().map(|request| request.path).filter(|path| path.contains("app_id")).collect_vec();
    assert!(pushed.iter().unique().count() == 20 && pushed.len() <= 21, "{pushed:?}");
}

#[test]
fn redacted_metrics_name_no_application() {
    let scratch = Scratch::new();
    scratch.log("logs/ended", &renamed("codecs/app", "ended", "payroll"));
    let running = renamed("codecs/app", "running", "payroll");
    scratch.log("logs/running.inprogress", &running[..running.len() / 2]);
    let metrics =
        Output::of(emberlens().arg("watch").arg(scratch.path().join("logs")).args(["--once", "--redact"])).stdout;
    assert!(
        metrics.contains(r#"app_id="running""#) && metrics.contains("application_1") && !metrics.contains("payroll")
    );
}

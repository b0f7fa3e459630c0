//! Datadog, against strict readers written from its protocol documentation.

use std::net::UdpSocket;
use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

use crate::common::{Output, Scratch, emberlens, is_event, lines, report, testdata};
use crate::receivers::{Http, Udp};
use crate::support::{awkward_log, export};

const KEY: &str = "0123456789abcdef0123456789abcdef";

#[derive(Debug)]
pub struct Line {
    pub name: String,
    pub value: f64,
    /// `g`, `c`, or `check`.
    pub kind: String,
    pub tags: Vec<String>,
}

fn check_tag(tag: &str) {
    static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^[a-z][a-z_]*:[\pL\pN_:./-]*[\pL\pN_./-]$").unwrap());
    assert!(TAG.is_match(tag) && tag.chars().count() <= 200 && tag == tag.to_lowercase(), "{tag}");
    assert!(!["host:", "device:", "source:"].iter().any(|reserved| tag.starts_with(reserved)), "{tag}");
}

pub fn parse(datagrams: &[Vec<u8>]) -> Vec<Line> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^[a-z][a-z0-9_.]{0,199}$").unwrap());
    assert!(datagrams.iter().all(|datagram| datagram.len() <= 1432));
    let line = |text: &str| {
        let (name, value, kind, rest) = match &text.split('|').collect_vec()[..] {
            ["_sc", name, status @ ("0" | "1" | "2" | "3"), rest @ .., message] if message.starts_with("m:") => {
                (*name, *status, "check", rest.to_vec())
            }
            [pair, kind @ ("g" | "c"), rest @ ..] => {
                pair.split_once(':').map(|(a, b)| (a, b, *kind, rest.to_vec())).unwrap()
            }
            _ => panic!("neither a metric nor a service check: {text}"),
        };
        let tags =
            rest.iter().flat_map(|tags| tags.strip_prefix('#').unwrap().split(',')).map(str::to_owned).collect_vec();
        let value: f64 = value.parse().unwrap();
        assert!(NAME.is_match(name) && value.is_finite() && rest.len() <= 1, "{text}");
        tags.iter().for_each(|tag| check_tag(tag));
        Line { name: name.to_owned(), value, kind: kind.to_owned(), tags }
    };
    datagrams.iter().flat_map(|datagram| str::from_utf8(datagram).unwrap().split('\n')).map(line).collect()
}

fn dogstatsd(log: &Path, args: &[&str]) -> Vec<Line> {
    let agent = Udp::start();
    let output = export(log, &[&["--to", "datadog", "--send", &agent.address], args].concat());
    assert_eq!(output.code, 0, "{}", output.stderr);
    parse(&agent.take())
}

fn find<'a>(lines: &'a [Line], name: &str) -> &'a Line {
    lines.iter().find(|line| line.name == name).unwrap_or_else(|| panic!("no {name}"))
}

fn api(log: &Path, url: &str, args: &[&str]) -> Output {
    let mut command = emberlens();
    Output::of(
        command
            .env("DD_API_KEY", format!("{KEY}\n"))
            .arg("export")
            .arg(log)
            .args(["--to", "datadog", "--send", url])
            .args(args),
    )
}

#[test]
fn what_is_printed_is_what_is_sent_and_a_name_stays_one_tag() {
    let scratch = Scratch::new();
    let (sent, printed) =
        (dogstatsd(&awkward_log(&scratch), &[]), export(&awkward_log(&scratch), &["--to", "datadog"]));
    assert_eq!(sent.len(), printed.stdout.lines().count());
    assert!(sent.iter().all(|line| line.name.starts_with("emberlens.") && line.kind != "c"));
    let tags = ["app_id:app/1", "app_name:a_b_c_d_e_f:größe_売上_", "cluster_name:standalone"];
    assert_eq!(find(&sent, "emberlens.wall_seconds").tags, tags);
}

#[test]
fn spark_names_follow_datadogs_own_check() {
    let log = testdata("jobs/demo.zstd");
    let (sent, report) =
        (dogstatsd(&log, &["--spark-names", "--per-executor", "--cluster-name", "Prod"]), report(&log));
    let tasks = report["counts"]["tasks"].as_f64().unwrap();
    for name in ["spark.job.num_completed_tasks", "spark.stage.num_complete_tasks", "spark.executor.completed_tasks"] {
        assert_eq!((find(&sent, name).value, &*find(&sent, name).kind), (tasks, "g"), "{name}");
    }
    assert_eq!(find(&sent, "spark.stage.executor_run_time").value, report["totals"]["run_ms"].as_f64().unwrap());
    assert_eq!(find(&sent, "spark.executor.count").value, 5.0);
    assert!(
        find(&sent, "spark.driver.max_memory")
            .tags
            .ends_with(&["cluster_name:prod".into(), "spark_cluster:prod".into()])
    );
    assert_eq!(sent.iter().filter(|line| line.name == "spark.executor.id.completed_tasks").count(), 4);
    assert!(sent.iter().map(|line| (&line.name, &line.tags)).all_unique());

    let streaming = dogstatsd(&testdata("streaming.zstd"), &["--spark-names"]);
    let latency = find(&streaming, "spark.structured_streaming.latency");
    assert!(latency.kind == "g" && latency.value > 10.0 && latency.tags.last().unwrap().starts_with("query_name:"));
}

#[test]
fn the_service_check_tells_a_failure() {
    let status = |log| find(&dogstatsd(&testdata(log), &[]), "emberlens.application").value;
    assert_eq!([status("codecs/app"), status("jobs/failed.zstd")], [0.0, 2.0]);
}

#[test]
fn a_closed_port_fails_the_delivery() {
    // Connected to itself, the socket keeps the port from others and refuses their datagrams.
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(socket.local_addr().unwrap()).unwrap();
    let output =
        export(&testdata("codecs/app"), &["--to", "datadog", "--send", &socket.local_addr().unwrap().to_string()]);
    assert!(output.code == 2 && output.stderr.contains("cannot deliver to udp://127.0.0.1"), "{}", output.stderr);
}

#[test]
fn the_api_gets_fresh_points_in_bodies_within_its_limit() {
    let mut log = lines("jobs/demo.zstd");
    let added = log.iter().position(|line| is_event(line, "ExecutorAdded")).unwrap();
    for id in 100..500 {
        let mut executor: Value = serde_json::from_str(&log[added]).unwrap();
        executor["Executor ID"] = id.to_string().into();
        log.insert(added, executor.to_string());
    }
    let (intake, scratch) = (Http::start(|_| 202), Scratch::new());
    assert_eq!(api(&scratch.log("app", &log), &intake.url, &["--per-executor", "--spark-names"]).code, 0);
    let (requests, now) = (intake.requests(), jiff::Timestamp::now().as_second());
    let (check, series) = requests.split_last().unwrap();
    assert!(series.len() > 1);
    for request in series {
        assert_eq!((&*request.method, &*request.path), ("POST", "/api/v2/series"));
        assert!(request.body.len() <= 512_000 && request.headers.contains(&format!("dd-api-key: {KEY}")));
        assert!(request.headers.contains(&"content-type: application/json".to_owned()));
        for series in serde_json::from_str::<Value>(&request.body).unwrap()["series"].as_array().unwrap() {
            assert!(series["type"] == 3 || series["type"] == 1 && series["interval"].is_u64(), "{series}");
            assert!((now - series["points"][0]["timestamp"].as_i64().unwrap()).abs() < 600);
            assert!(series["metric"].is_string() && series["points"][0]["value"].is_number());
            series["tags"].as_array().unwrap().iter().for_each(|tag| check_tag(tag.as_str().unwrap()));
        }
    }
    let body: Value = serde_json::from_str(&check.body).unwrap();
    assert_eq!(
        (&*check.path, &body[0]["status"], body[0]["host_name"].is_string()),
        ("/api/v1/check_run", &0.into(), true)
    );
}

#[test]
fn the_key_is_never_shown_nor_taken_along_a_redirect() {
    for status in [403, 307] {
        let intake = Http::start(move |_| status);
        let output = api(&testdata("codecs/app"), &intake.url, &[]);
        assert_eq!((output.code, intake.requests().len()), (2, 1));
        assert!(output.stderr.contains(&status.to_string()) && !output.stderr.contains(KEY), "{}", output.stderr);
    }
    let intake = Http::start(|_| 202);
    let preview = api(&testdata("codecs/app"), &intake.url, &["--dry-run"]);
    assert!(preview.stdout.starts_with(r#"{"series":["#) && !preview.stdout.contains(KEY));
    let keyless = export(&testdata("codecs/app"), &["--to", "datadog", "--send", &intake.url]);
    assert!(keyless.code == 2 && keyless.stderr.contains("DD_API_KEY") && intake.requests().is_empty());
}

//! Against real servers on loopback. `.ci/checks/monitoring.sh` installs them.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};

use itertools::Itertools;
use serde_json::Value;

use crate::common::{Scratch, lines, report, testdata};
use crate::support::{
    AWKWARD_LABEL, AWKWARD_NAME, Metrics, Process, Watch, awkward_log, eventually, export, get, renamed,
};

const ALERTS: &str = "integrations/prometheus/alerts.yml";

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn start(command: &mut Command) -> Process {
    Process(
        command
            .env_clear()
            .env("PATH", "/usr/bin:/usr/sbin")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    )
}

/// A server of the Prometheus family, once `ready` answers.
fn serve(command: &mut Command, ready: &str) -> (Process, String) {
    let address = format!("127.0.0.1:{}", free_port());
    let process = start(command.arg(format!("--web.listen-address={address}")));
    eventually("the server", || get(&format!("http://{address}{ready}")).filter(|(status, _)| *status == 200));
    (process, format!("http://{address}"))
}

fn promtool(args: &[&str], input: &str) -> (Option<i32>, String) {
    let mut command = assert_cmd::Command::new("promtool");
    let output = command.args(args).write_stdin(input).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

struct Prometheus(#[expect(dead_code, reason = "it keeps the server alive")] Process, String);

impl Prometheus {
    fn start(home: &Scratch, target: Option<&str>) -> Self {
        let targets = target.unwrap_or_default();
        let config = format!(
            "global: {{scrape_interval: 1s}}\nscrape_configs: [{{job_name: emberlens, static_configs: [{{targets: [{targets}]}}]}}]\n"
        );
        let mut command = Command::new("prometheus");
        command.arg("--config.file").arg(home.file("prometheus.yml", config)).arg("--storage.tsdb.retention.time=100y");
        let (process, url) = serve(command.arg("--storage.tsdb.path").arg(home.path().join("data")), "/-/ready");
        Self(process, url)
    }

    fn query(&self, query: &str, time: Option<f64>) -> Vec<Value> {
        let pairs = [("query", query.to_owned())].into_iter().chain(time.map(|time| ("time", time.to_string())));
        let url = url::Url::parse_with_params(&format!("{}/api/v1/query", self.1), pairs).unwrap();
        let (status, body) = get(url.as_str()).unwrap();
        assert_eq!(status, 200, "{query}: {body}");
        serde_json::from_str::<Value>(&body).unwrap()["data"]["result"].as_array().unwrap().clone()
    }

    fn value(&self, query: &str, time: Option<f64>) -> Option<f64> {
        self.query(query, time).first()?["value"][1].as_str()?.parse().ok()
    }
}

#[test]
#[ignore = "needs Prometheus and PySpark"]
fn prometheus_scrapes_a_real_application_while_it_runs() {
    let (logs, home) = (Scratch::new(), Scratch::new());
    let watch = Watch::start(logs.path(), &[]);
    let prometheus = Prometheus::start(&home, Some(&watch.address));
    let mut command = Command::new(std::env::var_os("PYSPARK_PYTHON").unwrap_or("python3".into()));
    command.arg("tests/monitoring/spark_job.py").args([logs.path(), home.path()]).env("SPARK_LOCAL_IP", "127.0.0.1");
    let mut spark = Process(command.stdin(Stdio::piped()).spawn().unwrap());
    let tasks_while = |running: u8| {
        let query = format!("sum(emberlens_tasks_total and on (app_id) emberlens_application_running == {running})");
        prometheus.value(&query, None)
    };
    eventually("the first job's tasks", || tasks_while(1).filter(|&tasks| tasks == 7.0));
    spark.0.stdin.take().unwrap().write_all(b"\n").unwrap();
    assert!(spark.0.wait().unwrap().success());
    let tasks = eventually("the end", || tasks_while(0));
    assert!(tasks > 7.0);
    assert_eq!(Some(tasks), report(logs.path())["counts"]["tasks"].as_f64());
}

#[test]
#[ignore = "needs Prometheus"]
fn every_dashboard_query_returns_data() {
    let (logs, home) = (Scratch::new(), Scratch::new());
    let streaming = lines("streaming.zstd");
    logs.log("stream.inprogress", &streaming[..streaming.len() / 2]);
    logs.log("demo", &renamed("jobs/demo.zstd", "demo", AWKWARD_NAME));
    logs.log("failed", &lines("jobs/failed.zstd"));
    let watch = Watch::start(logs.path(), &[]);
    let prometheus = Prometheus::start(&home, Some(&watch.address));
    let dashboard: Value = serde_json::from_str(include_str!("../../integrations/grafana/dashboard.json")).unwrap();
    let targets =
        dashboard["panels"].as_array().unwrap().iter().filter_map(|panel| panel["targets"].as_array()).flatten();
    let queries = targets.map(|target| target["expr"].as_str().unwrap()).collect_vec();
    assert!(queries.len() > 15);
    for query in queries {
        let query = query.replace("$app", ".*").replace("$__rate_interval", "1m").replace("$__range", "1h");
        eventually(&query, || prometheus.query(&query, None).pop());
    }
    assert_eq!(prometheus.query("emberlens_wall_seconds{app_id='demo'}", None)[0]["metric"]["app_name"], AWKWARD_LABEL);
    let (scraped, alerts) = (watch.get("/metrics").1, std::fs::read_to_string(ALERTS).unwrap());
    for name in regex::Regex::new(r"emberlens_\w+").unwrap().find_iter(&alerts) {
        assert!(scraped.contains(&format!("# TYPE {} ", name.as_str())), "an alert needs {}", name.as_str());
    }
    assert_eq!(promtool(&["check", "metrics"], &scraped), (Some(0), String::new()));
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_rules_and_the_metrics() {
    for args in [
        ["check", "config", "integrations/prometheus/prometheus.yml"],
        ["check", "rules", ALERTS],
        ["test", "rules", "tests/monitoring/alerts_test.yml"],
    ] {
        let (code, text) = promtool(&args, "");
        assert_eq!(code, Some(0), "{text}");
    }
    let check = |args: &[&str]| promtool(&["check", "metrics"], &export(&awkward_log(&Scratch::new()), args).stdout);
    assert_eq!(check(&["--to", "prometheus", "--per-executor", "--price-core-hour", "1"]), (Some(0), String::new()));
    // Spark's own names parse, and earn remarks on their style.
    let (code, remarks) = check(&["--to", "prometheus", "--spark-names"]);
    assert!(
        code == Some(3)
            && remarks.lines().all(|line| line.starts_with("metrics_executor_") || line.starts_with("spark_")),
        "{remarks}"
    );
}

#[test]
#[ignore = "needs Prometheus"]
fn a_backfilled_run_can_be_queried_at_its_own_time() {
    let home = Scratch::new();
    let (log, file, data) = (awkward_log(&home), home.path().join("run.om"), home.path().join("data"));
    assert_eq!(export(&log, &["--to", "openmetrics", "--per-executor", "-o", file.to_str().unwrap()]).code, 0);
    let (code, text) =
        promtool(&["tsdb", "create-blocks-from", "openmetrics", file.to_str().unwrap(), data.to_str().unwrap()], "");
    assert_eq!(code, Some(0), "{text}");
    let (prometheus, report) = (Prometheus::start(&home, None), report(&log));
    let [start, wall] =
        [&report["application"]["start"], &report["time"]["wall_ms"]].map(|ms| ms.as_f64().unwrap() / 1000.0);
    let tasks = |share: f64| prometheus.value("sum(emberlens_tasks_total)", Some(start + wall * share));
    assert_eq!((tasks(-0.1), tasks(1.1)), (None, report["counts"]["tasks"].as_f64()));
    assert!(Some(0.0) < tasks(0.6) && tasks(0.6) < tasks(1.1));
}

fn assert_shows_the_awkward_run(url: &str, log: &Path) {
    let shown = Metrics::parse(&get(&format!("{url}/metrics")).unwrap().1);
    assert_eq!(shown.sum(&format!("emberlens_tasks_total={AWKWARD_LABEL}")), report(log)["counts"]["tasks"].as_f64());
}

#[test]
#[ignore = "needs a Pushgateway"]
fn a_pushgateway_takes_pushes_and_deletions() {
    let (_gateway, url) = serve(Command::new("prometheus-pushgateway").arg("--persistence.file="), "/-/ready");
    let scratch = Scratch::new();
    let log = awkward_log(&scratch);
    let watch = Watch::start(scratch.path(), &["--to", "prometheus", "--send", &url, "--keep", "2s", "--since", "1h"]);
    let is_shown = || get(&format!("{url}/metrics")).unwrap().1.contains("emberlens_tasks_total");
    eventually("the push", || is_shown().then_some(()));
    eventually("the deletion", || (!is_shown()).then_some(()));
    assert_eq!(watch.scrape().sum("emberlens_watch_errors_total"), Some(0.0));
    for _ in 0..2 {
        let output = export(&log, &["--to", "prometheus", "--spark-names", "--label", "job=a/b", "--send", &url]);
        assert_eq!(output.code, 0, "{}", output.stderr);
    }
    assert_shows_the_awkward_run(&url, &log);
}

#[test]
#[ignore = "needs the node exporter"]
fn the_textfile_collector_reads_our_file() {
    let scratch = Scratch::new();
    let (log, file) = (awkward_log(&scratch), scratch.path().join("run.prom"));
    assert_eq!(export(&log, &["--to", "prometheus", "-o", file.to_str().unwrap()]).code, 0);
    let mut command = Command::new("prometheus-node-exporter");
    command.args(["--collector.disable-defaults", "--collector.textfile", "--collector.textfile.directory"]);
    let (_exporter, url) = serve(command.arg(scratch.path()), "/metrics");
    assert_shows_the_awkward_run(&url, &log);
}

/// gmond's stock configuration multicasts; this one is mute and listens on loopback alone.
fn gmond(scratch: &Scratch) -> (Process, String) {
    let port = free_port();
    let config = format!(
        "globals {{\n daemonize = no\n setuid = no\n mute = yes\n deaf = no\n allow_extra_data = yes\n}}\n\
         cluster {{\n name = \"test\"\n}}\n\
         udp_recv_channel {{\n bind = 127.0.0.1\n port = {port}\n}}\n\
         tcp_accept_channel {{\n bind = 127.0.0.1\n port = {port}\n}}\n"
    );
    let process = start(Command::new("gmond").args(["-f", "-c"]).arg(scratch.file("gmond.conf", config)));
    let address = format!("127.0.0.1:{port}");
    eventually("gmond", || xml(&address));
    (process, address)
}

fn xml(address: &str) -> Option<String> {
    let mut text = String::new();
    TcpStream::connect(address).ok()?.read_to_string(&mut text).ok().map(|_| text)
}

#[test]
#[ignore = "needs gmond"]
fn gmond_shows_what_was_sent() {
    let (scratch, logs) = (Scratch::new(), Scratch::new());
    let ((_gmond, address), log) = (gmond(&scratch), awkward_log(&scratch));
    assert_eq!(export(&log, &["--to", "ganglia", "--send", &address]).code, 0);
    let sent = export(&log, &["--to", "ganglia"]).stdout;
    for (host, name, value) in sent.lines().filter_map(|line| line.split(' ').next_tuple()) {
        let metric = format!(r#"<METRIC NAME="{name}" VAL="{value}" TYPE="double""#);
        eventually(&metric, || {
            let xml = xml(&address)?;
            xml.split_once(&format!(r#"<HOST NAME="{host}""#))?
                .1
                .split("</HOST>")
                .next()?
                .contains(&metric)
                .then_some(())
        });
    }
    assert!(sent.lines().count() > 40);

    std::fs::copy(testdata("codecs/app.zstd.inprogress"), logs.path().join("app.zstd.inprogress")).unwrap();
    let _watch = Watch::start(logs.path(), &["--to", "ganglia", "--send", &address]);
    let running = r#"NAME="emberlens_application_running" VAL="1""#;
    eventually("a running application", || xml(&address).filter(|xml| xml.contains(running)));
}

//! The History Server and WebHDFS, against small servers that answer as their manuals say.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::common::{Output, Scratch, emberlens, report, testdata};
use crate::logs::{NEW_YEAR, attempt_of, batch, bytes, each, entry, idle, json_of, mixed_fleet, refused, rooted, zip};
use crate::proxy::{ALL_FAULTS, Proxy, TIMEOUT};

pub type Answer = tiny_http::Response<std::io::Cursor<Vec<u8>>>;

pub fn answer(status: u16, body: impl Into<Vec<u8>>) -> Answer {
    Answer::from_data(body).with_status_code(status)
}

pub fn with_header(answer: Answer, name: &str, value: &str) -> Answer {
    answer.with_header(tiny_http::Header::from_bytes(name, value).unwrap())
}

pub struct Server {
    pub port: u16,
}

impl Server {
    /// `respond` is given the URL and the `Authorization` header.
    pub fn start(respond: impl Fn(&str, &str) -> Answer + Send + 'static) -> Self {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let port = server.server_addr().to_ip().unwrap().port();
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let login = request.headers().iter().find(|header| header.field.equiv("Authorization"));
                let answer = respond(request.url(), login.map_or("", |header| header.value.as_str()));
                _ = request.respond(answer.with_chunked_threshold(usize::MAX));
            }
        });
        // Through a proxy, each request has a connection of its own, which this server handles best.
        Self { port: Proxy::start(port, &[]).port }
    }
}

const PASSWORD: &str = "s3cr3t/p@ss";

/// Behind the prefix `/spark`, it has `app-1`, and two attempts of `application_1_1`.
fn history_server() -> Server {
    let attempt = |id: Option<&str>, user| json!({"attemptId": id, "sparkUser": user, "completed": true, "startTimeEpoch": NEW_YEAR, "lastUpdatedEpoch": NEW_YEAR});
    let listed = json!([
        {"id": "app-1", "name": "orders-daily", "attempts": [attempt(None, "spark")]},
        {"id": "application_1_1", "name": "test-revenue", "attempts": [attempt(Some("2"), "spark"), attempt(Some("1"), "spark")]},
    ]);
    let log = |run, attempt| zip(&[("log", attempt_of(run, attempt).join("\n").as_bytes())]);
    Server::start(move |url, login| match url.strip_prefix("/spark/api/v1/applications") {
        _ if !["Bearer s3cr3t-token", "Basic YW5hOnMzY3IzdC9wQHNz"].contains(&login) => answer(401, login),
        Some("") => answer(200, listed.to_string()),
        Some("/application_1_1") => answer(200, listed[1].to_string()),
        Some("/app-1/logs") => answer(200, zip(&[("app-1.zstd", &bytes("jobs/demo.zstd"))])),
        Some("/application_1_1/1/logs") => answer(200, log("ci/run-01.zstd", "1")),
        Some("/application_1_1/2/logs") => answer(200, log("ci/run-02.zstd", "2")),
        None if url.starts_with("/login") => answer(200, "<html>"),
        _ => answer(404, ""),
    })
}

const TOKEN: (&str, &str) = ("EMBERLENS_HISTORY_TOKEN", "s3cr3t-token");

#[test]
fn an_application_is_read_from_its_page_with_any_kind_of_login() {
    let port = history_server().port;
    let page = |login: &str, rest: &str| format!("http://{login}127.0.0.1:{port}/spark/history/application_1_1{rest}");
    let time = |run: &str| report(testdata(run))["time"].clone();
    assert_eq!(json_of(emberlens().arg(page("", "/")).envs([TOKEN]))["time"], time("ci/run-02.zstd"));
    assert_eq!(json_of(emberlens().arg(page("ana:s3cr3t%2Fp%40ss@", "/1/jobs/")))["time"], time("ci/run-01.zstd"));
    let basic = [("EMBERLENS_HISTORY_USER", "ana"), ("EMBERLENS_HISTORY_PASSWORD", PASSWORD)];
    assert_eq!(json_of(emberlens().arg(page("", "")).arg("--attempt=1").envs(basic))["time"], time("ci/run-01.zstd"));

    assert!(
        !refused(emberlens().arg(page("ana:s3cr3t@", "?key=s3cr3t")), "EMBERLENS_HISTORY_TOKEN").contains("s3cr3t")
    );
    assert!(
        !refused(emberlens().arg(page("", "")).env(TOKEN.0, "s3cr3t\nx"), "HTTP does not allow").contains("s3cr3t")
    );
    refused(emberlens().arg(page("", "9")).envs([TOKEN]), "lists no application application_1_19");
    refused(batch(format!("http://127.0.0.1:{port}")).envs([TOKEN]), "no Spark API");
    refused(batch(format!("http://127.0.0.1:{port}/login")).envs([TOKEN]), "login page");
}

#[test]
fn a_history_server_is_asked_only_for_wanted_logs_and_only_once() {
    let (proxy, cache) = (Proxy::start(history_server().port, &[]), Scratch::new());
    let downloads = |flag: &str| {
        let mut command = emberlens();
        command.args(["batch", flag, &format!("http://ana:s3cr3t%2Fp%40ss@127.0.0.1:{}/spark/", proxy.port)]);
        let fleet = json_of(command.env("EMBERLENS_CACHE_DIR", cache.path()));
        assert!(!fleet.to_string().contains("s3cr3t"));
        let downloads = proxy.take_requests().iter().filter(|request| request.contains("/logs ")).count();
        json!([fleet["totals"]["applications"], downloads])
    };
    assert_eq!(downloads("--since=2027-01-02"), json!([0, 0]));
    assert_eq!(downloads("--name=orders"), json!([1, 1]));
    assert_eq!(downloads("--full"), json!([2, 2]));
    assert_eq!(downloads("--full"), json!([2, 0]));
}

#[test]
fn faults_on_the_way_from_a_history_server_change_no_figure() {
    let server = history_server();
    let figures = |port| {
        let fleet =
            json_of(batch(format!("http://127.0.0.1:{port}/spark")).envs([TOKEN]).env("EMBERLENS_TIMEOUT", TIMEOUT));
        assert_eq!(each(&fleet["applications"], "/status"), json!(["ok", "ok"]));
        fleet["totals"].clone()
    };
    assert_eq!(figures(Proxy::start(server.port, ALL_FAULTS).port), figures(server.port));
}

pub fn listing<'a>(files: impl IntoIterator<Item = (&'a str, &'a str, u64)>) -> Answer {
    let status = |(name, kind, length)| json!({"pathSuffix": name, "type": kind, "length": length, "modificationTime": NEW_YEAR});
    answer(200, json!({"FileStatuses": {"FileStatus": files.into_iter().map(status).collect::<Value>()}}).to_string())
}

pub fn unescape(path: &str) -> String {
    url::form_urlencoded::parse(path.replace('+', "%2B").as_bytes()).map(|(text, _)| text).collect()
}

/// Serves a folder to the user `ana`, who may not enter `private`.
fn name_node(root: PathBuf) -> Server {
    Server::start(move |url, _| {
        let (path, query) = url.strip_prefix("/webhdfs/v1/").unwrap().split_once('?').unwrap();
        let parameters: std::collections::HashMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).collect();
        let path = root.join(unescape(path));
        match &*parameters["op"] {
            _ if !query.contains("user.name=ana") || path.ends_with("private") => answer(403, url),
            _ if !path.exists() => answer(404, ""),
            "OPEN" if !parameters.contains_key("datanode") => {
                with_header(answer(307, ""), "Location", &format!("{url}&datanode=1"))
            }
            "OPEN" => answer(200, &std::fs::read(path).unwrap()[parameters["offset"].parse().unwrap()..]),
            _ if path.is_file() => listing([("", "FILE", path.metadata().unwrap().len())]),
            _ => {
                let found = path.read_dir().unwrap().flatten().map(|file| (file.file_name(), file.metadata().unwrap()));
                let found: Vec<_> = found.collect();
                listing(found.iter().map(|(name, file)| {
                    (name.to_str().unwrap(), if file.is_dir() { "DIRECTORY" } else { "FILE" }, file.len())
                }))
            }
        }
    })
}

#[test]
fn hdfs_gives_the_report_of_the_same_folder_on_disk() {
    let logs = mixed_fleet();
    let port = name_node(logs.path().to_owned()).port;
    let (address, user) = (format!("http://127.0.0.1:{port}"), ("HADOOP_USER_NAME", "ana"));
    let fleet = json_of(batch("hdfs:///fleet/").envs([user, ("EMBERLENS_WEBHDFS_URL", &address)]));
    assert_eq!(rooted(&fleet, "hdfs:///fleet"), rooted(&json_of(&mut batch(logs.path())), logs.path().join("fleet")));

    logs.file("fleet/private/app-1", "");
    let url = |path: &str| format!("webhdfs://127.0.0.1:{port}/fleet/{path}");
    let fleet = json_of(batch(url("")).envs([user]));
    assert!(
        fleet["totals"]["applications"] == 8 && entry(&fleet, "private")["reason"].as_str().unwrap().contains("denied")
    );
    assert!(
        !refused(emberlens().arg(url("")).env("EMBERLENS_WEBHDFS_TOKEN", "s3cr3t"), "HADOOP_USER_NAME")
            .contains("s3cr3t")
    );
    refused(emberlens().arg(url("gone")).envs([user]), "does not exist");
    refused(emberlens().arg("hdfs:///fleet"), "EMBERLENS_WEBHDFS_URL");
}

#[test]
fn a_broken_download_resumes_where_it_stopped() {
    use crate::proxy::Fault::Drop;
    let proxy = Proxy::start(name_node(testdata("")).port, &[Drop; 5]);
    let url = format!("webhdfs://127.0.0.1:{}/jobs/demo.zstd", proxy.port);
    let output = Output::of(emberlens().args([&url, "--format=json"]).env("HADOOP_USER_NAME", "ana"));
    assert_eq!(output.json(), report(testdata("jobs/demo.zstd")));
    let half = format!("offset={}", bytes("jobs/demo.zstd").len() / 2);
    assert!(proxy.take_requests().iter().any(|request| request.contains(&half)));
}

#[test]
fn the_gate_reads_every_application_of_a_history_server() {
    let listed =
        (0..40).map(|id| json!({"id": format!("app-{id}"), "attempts": [{"completed": true}]})).collect::<Value>();
    let server = Server::start(move |url, _| match url.strip_suffix("/logs").and_then(|url| url.rsplit('/').next()) {
        Some(id) => answer(200, zip(&[(id, idle(id, id, 1).text().as_bytes())])),
        None => answer(200, listed.to_string()),
    });
    let outcome = json_of(emberlens().args(["check", &format!("http://127.0.0.1:{}", server.port), "--max-wall=2h"]));
    assert_eq!(outcome["applications"].as_array().unwrap().len(), 40);
}

#[test]
fn a_rolling_log_on_hdfs_is_read_anew_while_it_runs() {
    // The name node lists an open file with the same length and time, however it grows.
    let hours = std::sync::atomic::AtomicU64::new(1);
    let server = Server::start(move |url, _| match url.contains("LISTSTATUS") {
        true => listing([("appstatus_app-1.inprogress", "FILE", 0), ("events_1_app-1", "FILE", 9)]),
        false => answer(200, idle("app-1", "etl", hours.fetch_add(1, std::sync::atomic::Ordering::Relaxed)).text()),
    });
    let cache = Scratch::new();
    let wall = || {
        let mut command = emberlens();
        command.args(["batch", &format!("webhdfs://127.0.0.1:{}/logs", server.port)]);
        json_of(command.env("EMBERLENS_CACHE_DIR", cache.path()))["applications"][0]["time"]["wall_ms"].as_u64()
    };
    assert!(wall().unwrap() < wall().unwrap());
}

#[test]
fn a_proxy_is_used_as_curl_would_use_it() {
    let proxy = Proxy::start(history_server().port, &[]);
    let address = format!("http://127.0.0.1:{}", proxy.port);
    let local = format!("http://127.0.0.1:{}/spark", history_server().port);
    json_of(batch(&local).envs([TOKEN, ("HTTPS_PROXY", &address), ("ALL_PROXY", &address)]));
    assert_eq!(proxy.take_requests(), [""; 0]);
    Output::of(batch("http://history.invalid/spark").env("http_proxy", &address).env("EMBERLENS_TIMEOUT", TIMEOUT));
    assert!(proxy.take_requests()[0].contains("history.invalid"));
}

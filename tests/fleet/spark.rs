//! Spark's own History Server, and a batch spread over a Spark cluster.

use serde_json::{Value, json};

use crate::common::{Scratch, emberlens, lines, report, testdata};
use crate::logs::{attempt_of, batch, bytes, each, json_of, mixed_fleet};
use crate::proxy::{ALL_FAULTS, Proxy, TIMEOUT};
use crate::servers::{Service, address, get, program, wait_for};

#[test]
#[ignore = "needs pyspark"]
fn a_history_server_gives_the_figures_of_its_folder_even_through_faults() {
    let logs = Scratch::new();
    logs.file("app-1.zstd", bytes("jobs/demo.zstd"));
    logs.file("app-2.lz4.inprogress", bytes("codecs/app.lz4.inprogress"));
    logs.log("application_1_1_1", &attempt_of("ci/run-01.zstd", "1"));
    logs.log("application_1_1_2", &attempt_of("ci/run-02.zstd", "2"));
    let rolled = lines("ci/run-03.zstd");
    logs.log("eventlog_v2_app-3/events_1_app-3", &rolled[..20]);
    logs.log("eventlog_v2_app-3/events_2_app-3", &rolled[20..]);
    logs.file("eventlog_v2_app-3/appstatus_app-3", "");
    let server = Service::start("spark-class", |command, port| {
        let options =
            format!("-Dspark.history.fs.logDirectory=file:{} -Dspark.history.ui.port={port}", logs.path().display());
        command.arg("org.apache.spark.deploy.history.HistoryServer").env("SPARK_HISTORY_OPTS", options);
    });
    let url = address(server.port);
    wait_for("five attempts", || {
        get(&format!("{url}/api/v1/applications")).is_some_and(|list| list.matches("sparkUser").count() == 5)
    });

    let figures = |fleet: Value| {
        json!([fleet["totals"], each(&fleet["applications"], "/time"), each(&fleet["applications"], "/status")])
    };
    let expected = figures(json_of(&mut batch(logs.path())));
    assert_eq!(figures(json_of(&mut batch(&url))), expected);
    let faulty = address(Proxy::start(server.port, ALL_FAULTS).port);
    assert_eq!(figures(json_of(batch(faulty).env("EMBERLENS_TIMEOUT", TIMEOUT))), expected);
    let first_attempt = json_of(emberlens().arg(format!("{url}/history/application_1_1/1/jobs/")));
    assert_eq!(first_attempt["stages"], report(testdata("ci/run-01.zstd"))["stages"]);
}

#[test]
#[ignore = "needs pyspark"]
fn the_spark_job_gives_the_report_of_one_machine() {
    let (logs, home) = (mixed_fleet(), Scratch::new());
    let config = home.file("settings.toml", "[rules]\noff = ['data-skew']\n[prices]\ncore-hour = 0.05");
    let flags = ["--config", config.to_str().unwrap(), "--name", "e", "--price-gb-hour", "0.01"];
    let mut submit = program("spark-submit", &home);
    submit.args(["--master", "local-cluster[2,1,1024]", "--conf", "spark.ui.enabled=false"]);
    submit.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/integrations/spark/fleet.py")).arg(logs.path());
    submit.args(["--binary", env!("CARGO_BIN_EXE_emberlens"), "-o", "fleet.json"]).args(flags);
    let output = submit.output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(3), "{log}{}", String::from_utf8_lossy(&output.stdout));
    let merged: Value = std::fs::read_to_string(home.path().join("fleet.json")).unwrap().parse().unwrap();
    assert_eq!(merged, json_of(batch(logs.path()).args(flags)));
    assert!(merged["totals"]["superseded_attempts"] == 1 && merged["totals"]["copies"] == 1);
}

//! Nodes, and what they cost.

use serde_json::{Value, json};

use crate::common::{Output, Scratch, edit, emberlens};
use crate::synthetic::{App, task, tasks};

const MINUTE: u64 = 60_000;

/// An hour on eight executors, of which two would do.
fn idle_hour(hosts: u64, settings: Value) -> Vec<String> {
    let mut app = App::with(8, 1, settings);
    for _ in 0..60 {
        app.stage(tasks(2, task(MINUTE)));
    }
    let mut lines = app.lines();
    edit(&mut lines, "ExecutorAdded", |added| {
        let id: u64 = added["Executor ID"].as_str().unwrap().parse().unwrap();
        added["Executor Info"]["Host"] = format!("node-{}", id % hosts).into();
    });
    lines
}

fn ask(command: &str, log: &[String], settings: &str, flags: &[&str]) -> Output {
    let folder = Scratch::new();
    folder.file("emberlens.toml", settings);
    let log = folder.log("app", log);
    Output::of(emberlens().current_dir(folder.path()).arg(command).arg(log).args(flags).arg("--format=json"))
}

fn cents(money: &Value) -> f64 {
    (money.as_f64().unwrap() * 100.0).round()
}

fn on_databricks() -> Vec<String> {
    let settings = json!({
        "spark.databricks.workerNodeTypeId": "m5.xlarge", "spark.databricks.driverNodeTypeId": "m5.large",
        "spark.databricks.clusterUsageTags.clusterAvailability": "SPOT_WITH_FALLBACK",
    });
    idle_hour(8, settings)
}

#[test]
fn a_smaller_cluster_saves_only_the_nodes_that_it_frees() {
    for (hosts, freed) in [(1, 0.0), (2, 1.0), (8, 6.0)] {
        let report = ask("analyze", &idle_hour(hosts, json!({})), "", &["--price-node-hour=2"]).json();
        assert_eq!(cents(&report["cost"]["money"]), 200.0 * hosts as f64);
        assert_eq!(report["cluster"]["nodes"]["count"], hosts);
        let idle =
            report["findings"].as_array().unwrap().iter().find(|found| found["rule"] == "idle-executors").unwrap();
        assert_eq!(cents(&idle["saves_cost"]["money"]), 200.0 * freed);
        assert_eq!(idle["evidence"].as_str().unwrap().contains("frees no node"), hosts == 1);
    }
}

#[test]
fn nodes_are_priced_by_type_with_the_driver_and_a_surcharge() {
    let prices = "[prices]\ncurrency = 'eur'\n[prices.nodes]\nM5.xlarge = 0.2\n'm5.large' = 0.1\n";
    for (flags, cost) in [
        (&[][..], 170.0),
        (&["--redact"], 170.0),
        (&["--price-surcharge=100%"], 340.0),
        (&["--price-surcharge=0.1"], 260.0),
        (&["--price-node-hour=1"], 900.0),
    ] {
        let report = ask("analyze", &on_databricks(), prices, flags).json();
        assert_eq!((cents(&report["cost"]["money"]), &report["cost"]["currency"]), (cost, &json!("EUR")), "{flags:?}");
        assert_eq!(report["cluster"]["nodes"]["spot"], true);
    }
}

#[test]
fn a_run_that_no_price_fits_has_no_money_and_says_why() {
    let in_pods = idle_hour(8, json!({"spark.kubernetes.driver.pod.name": "driver"}));
    for (log, prices, reason) in [
        (on_databricks(), "[prices.nodes]\nother = 1", "m5.xlarge has no price"),
        (in_pods, "[prices]\nnode-hour = 1", "pods"),
    ] {
        let report = ask("analyze", &log, prices, &[]).json();
        assert!(report["cost"]["money"].is_null() && report["warnings"].to_string().contains(reason), "{reason}");
    }
}

#[test]
fn the_gate_holds_a_run_to_its_cost_and_never_passes_without_a_price() {
    let log = idle_hour(2, json!({}));
    let saved = [ask("analyze", &log, "", &["--price-node-hour=100"]).stdout];
    for input in [&log[..], &saved] {
        for (budget, verdict) in [("--max-cost=4.5", "pass"), ("--max-cost=$3.5", "fail")] {
            assert_eq!(ask("check", input, "", &[budget, "--price-node-hour=2"]).json()["verdict"], verdict);
        }
    }
    assert_eq!(ask("check", &log, "[check]\nmax-cost = 4.5", &[]).json()["verdict"], "inconclusive");
}

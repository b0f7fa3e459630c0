//! Checks on logs that are not bundled.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::common::*;

fn each(folder: &Path) -> Vec<PathBuf> {
    let found: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(found.len() > 5);
    found
}

#[test]
#[ignore = "needs ../shared/logs"]
fn each_planted_fault_is_the_first_finding() {
    let Some(planted) = shared_logs("planted") else { return };
    for log in each(&planted) {
        let fault = log.file_stem().and_then(|name| name.to_str()).filter(|&name| name != "healthy");
        assert_eq!(report(&log)["findings"][0]["rule"].as_str(), fault);
    }
}

#[test]
#[ignore = "needs ../shared/logs"]
fn the_saving_for_two_slow_tasks_matches_the_run_without_them() {
    let Some(truth) = shared_logs("truth") else { return };
    for size in ["n2", "n4", "n5", "n6", "n8"] {
        let [slow, even] =
            ["etl-chain-skewed-1", "etl-chain-1"].map(|twin| report(truth.join(format!("{twin}/{size}.zstd"))));
        let wall = |report: &Value| report["time"]["wall_ms"].as_f64().unwrap();
        let error = slow["findings"][0]["saves_ms"].as_f64().unwrap() / (wall(&slow) - wall(&even)) - 1.0;
        assert!(error.abs() < 0.2, "{size}: {error}");
    }
}

#[test]
#[ignore = "needs ../shared/logs"]
fn logs_of_real_clusters_replay_closely_and_fit_a_screen() {
    let Some(public) = shared_logs("public") else { return };
    let mut errors = Vec::new();
    for log in each(&public) {
        let found = report(&log);
        let is_whole_cluster_run = found["application"]["complete"] == true && found["cluster"]["local"] == false;
        errors.extend(found["model_error"].as_f64().filter(|_| is_whole_cluster_run).map(f64::abs));
        assert!((2..=52).contains(&Output::of(emberlens().arg(&log)).stdout.lines().count()), "{log:?}");
    }
    errors.sort_by(f64::total_cmp);
    assert!(errors[errors.len() / 2] <= 0.02 && errors[errors.len() - 1] <= 0.1, "{errors:?}");
}

#[test]
#[ignore = "needs ../shared/logs"]
fn advice_on_real_clusters_is_what_their_plans_show() {
    let Some(logs) = shared_logs("") else { return };
    for (log, said, unsaid) in [
        ("public/databricks-rollover.zip", "Your code calls repartition(1)", "adaptive.enabled"),
        ("public/databricks-rollover.zip", "committing the write to default.dec_tbl_a", "Kryo"),
        (
            "public/eventlog_v2_spark-cc4d115f011443d787f03a71a476a745",
            "Your code calls repartition(2)",
            "shuffle.partitions",
        ),
        ("public/emr.zip", "(once to infer its schema), which take 98% of all task time", "It occurs"),
        ("public/dataproc-nds-q72.zstd", "5 further joins", "data-skew"),
        ("public/yarn-spark-1.6", "That raises the cost", "spark.executor.memory"),
        ("clusters/kmeans-large/n4.zstd", "tasks read the source again", "locality.wait"),
        ("clusters/tpcds-q26/n5.zstd", "heavy-shuffle", "Kryo"),
    ] {
        let findings = report(logs.join(log))["findings"].to_string();
        assert!(findings.contains(said) && !findings.contains(unsaid), "{log}: {findings}");
    }
}

#[test]
#[ignore = "needs ../shared/logs"]
fn a_real_cache_bounds_the_cluster() {
    let Some(runs) = shared_logs("clusters/kmeans-large") else { return };
    let [small, large] = ["n4.zstd", "n8.zstd"].map(|name| runs.join(name).display().to_string());
    let answer = run(&["simulate", &large, "--deadline=3m", "--format=json"]).json();
    assert!(answer["scaling"]["deadline"]["cheapest"]["executors"].as_u64().unwrap() > 4);
    assert_eq!(run(&["compare", &small, &large, "--format=json"]).json()["cause"], "cluster");
}

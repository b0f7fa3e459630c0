use serde_json::{Value, json};

use crate::common::{self, Scratch};
use crate::{BASE, list, refusal, saved_report, text};

/// The JSON of a comparison, whose shares must add up.
fn compare(before: &str, after: &str) -> Value {
    let comparison = common::run(&["compare", before, after, "--format", "json"]).json();
    for split in [&comparison["wall"], &comparison["core_time"]] {
        let sum: Option<i64> = ["data_ms", "cluster_ms", "code_ms"].iter().map(|share| split[share].as_i64()).sum();
        assert!(sum.is_none_or(|sum| split["change_ms"] == sum), "{split}");
    }
    comparison
}

fn share(comparison: &Value, of: &str) -> f64 {
    comparison["wall"][of].as_f64().unwrap() / comparison["wall"]["change_ms"].as_f64().unwrap()
}

#[test]
fn an_added_stage_shifts_no_other() {
    let comparison = compare(BASE, "testdata/gate/added-shuffle.zstd");
    let stages = list(&comparison["stages"]);
    let mut pairs: Vec<_> =
        stages.iter().map(|stage| (stage["after_id"].as_u64().unwrap(), stage["before_id"].as_u64())).collect();
    pairs.sort_unstable();
    // The two scans also swapped their ids.
    assert_eq!(pairs, [(0, Some(0)), (1, Some(1)), (2, Some(3)), (3, Some(2)), (5, None), (8, Some(5))]);
    assert_eq!([&stages[0]["trend"], &stages[1]["trend"], &comparison["cause"]], ["appeared", "faster", "code"]);
}

#[test]
fn another_date_changes_nothing() {
    let comparison = compare("testdata/gate/local/base.zstd", "testdata/gate/local/next-day.zstd");
    let all = ["queries", "jobs", "stages"].into_iter().flat_map(|kind| list(&comparison[kind]));
    assert!(
        all.clone().count() > 10
            && all.into_iter().all(|change| change["before_id"].is_u64() && change["after_id"].is_u64())
    );
    assert!(list(&comparison["stages"]).iter().all(|stage| stage["before_id"] == stage["after_id"]));
}

#[test]
fn a_lost_broadcast_shows_in_plan_settings_and_findings() {
    let lost = "testdata/gate/lost-broadcast.zstd";
    let comparison = compare(BASE, lost);
    assert_eq!(comparison["queries"][0]["details"][0], "a broadcast join became a sort-merge join");
    assert_eq!(
        comparison["settings"],
        json!([{"name": "spark.sql.autoBroadcastJoinThreshold", "before": null, "after": "-1"}])
    );
    assert_eq!(comparison["new_findings"][0]["rule"], "missed-broadcast");
    assert_eq!(compare(lost, BASE)["resolved_findings"], comparison["new_findings"]);
}

#[test]
fn a_lost_filter_is_a_change_of_plan_and_not_of_data() {
    let comparison = compare("testdata/gate/local/base.zstd", "testdata/gate/local/lost-filter.zstd");
    assert!(comparison["queries"].to_string().contains("the scan of orders pushes down 0 filters, not 1"));
    assert!(comparison["input_growth"].as_f64() < Some(1.05));
}

#[test]
fn data_and_cluster_get_their_share() {
    let doubled = "testdata/gate/doubled-input.zstd";
    for comparison in [compare(BASE, doubled), compare(doubled, BASE)] {
        assert!((0.9..1.1).contains(&share(&comparison, "data_ms")) && comparison["cause"] == "data");
    }
    let resized = compare("testdata/truth/prefetch-1/n2.zstd", "testdata/truth/prefetch-1/n6.zstd");
    assert!((0.9..1.1).contains(&share(&resized, "cluster_ms")) && resized["cause"] == "cluster");
    assert_eq!(compare(BASE, "testdata/gate/base-again.zstd")["cause"], Value::Null);
}

#[test]
fn the_clusters_share_needs_one_log_or_a_saved_replay() {
    let scratch = Scratch::new();
    let [two, six, eight] = [2, 6, 8].map(|size| format!("testdata/truth/prefetch-1/n{size}.zstd"));
    let saved = |log: &String| saved_report(&scratch, log, log);
    assert_eq!(compare(&two, &saved(&six))["cause"], "cluster");
    assert_eq!(compare(&saved(&two), &saved(&eight))["cause"], "cluster");
    let stored = [(&two, "two"), (&six, "six")].map(|(log, name)| {
        let file = scratch.path().join(name);
        common::run(&["check", log, "--save-baseline", text(&file)]);
        file
    });
    let unknown = compare(text(&stored[0]), text(&stored[1]));
    assert_eq!([&unknown["wall"]["cluster_ms"], &unknown["wall"]["code_ms"], &unknown["cause"]], [&Value::Null; 3]);
}

#[test]
fn of_several_runs_the_name_picks_one() {
    assert_eq!(compare("testdata/baselines/baseline-v1.json", BASE)["before"]["name"], "revenue");
    assert!(refusal(&["compare", "testdata/cores/join", BASE]).contains("holds 2 runs"));
}

#[test]
fn tasks_that_crowd_each_other_on_more_cores_are_no_change_of_code() {
    for workload in ["join", "scan-aggregate", "sort-window"] {
        let [one, two] = [1, 2].map(|cores| format!("testdata/cores/{workload}/local{cores}.zstd"));
        for comparison in [compare(&one, &two), compare(&two, &one)] {
            let [code, wall] = ["code_ms", "before_ms"].map(|key| comparison["wall"][key].as_f64().unwrap());
            assert!(comparison["cause"] == "cluster" && code.abs() < wall * 0.1, "{workload}: {code} of {wall}");
        }
    }
}

#[test]
fn a_run_that_crashed_is_not_called_faster() {
    let found =
        crate::common::run(&["compare", "testdata/jobs/python-udf.zstd", "testdata/jobs/failed.zstd", "--format=json"])
            .json();
    assert!(found["summary"].as_str().unwrap().starts_with("The later run failed") && found["cause"].is_null());
}

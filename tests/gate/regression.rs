use crate::common::{self, Scratch, testdata};
use crate::{BASE, against, check, list, named, saved_report, slowed, text, verdict};

fn on_cluster(log: &str, baseline: &str) -> String {
    verdict(&against(&format!("testdata/gate/{log}.zstd"), &format!("testdata/gate/{baseline}.zstd")))
}

#[test]
fn each_change_on_a_cluster_gets_its_verdict_and_cause() {
    let cases = [
        ("base-again", "pass", "pass"),
        ("lost-broadcast", "fail code", "pass"),
        ("added-shuffle", "fail code", "pass"),
        ("doubled-input", "pass data", "pass data"),
    ];
    for (log, forward, reverse) in cases {
        assert_eq!([on_cluster(log, "base"), on_cluster("base", log)], [forward, reverse], "{log}");
    }
}

#[test]
fn less_input_does_not_excuse_an_added_shuffle() {
    assert_eq!(on_cluster("added-shuffle", "doubled-input"), "fail code");
}

#[test]
fn in_local_mode_the_shape_decides() {
    let cases: [(_, _, &[&str]); 11] = [
        ("next-day", "pass", &[]),
        ("doubled-input", "pass data", &[]),
        ("halved-input", "pass data", &[]),
        ("four-cores", "pass cluster", &[]),
        ("doubled-and-shuffled", "fail code", &["exchanges", "shuffle"]),
        ("lost-broadcast", "fail code", &["joins", "exchanges", "shuffle"]),
        ("added-action", "fail code", &["exchanges", "scans", "reads"]),
        ("lost-filter", "fail code", &["reads"]),
        ("lost-cache", "fail code", &["reads"]),
        ("lost-combine", "fail code", &["shuffle"]),
        ("more-partitions", "fail code", &["tasks"]),
    ];
    for (name, expected, failed) in cases {
        let (log, base) = (format!("testdata/gate/local/{name}.zstd"), "testdata/gate/local/base.zstd");
        let outcome = against(&log, base);
        assert_eq!((verdict(&outcome).as_str(), &named(&outcome, "fail")[..]), (expected, failed), "{name}");
        assert_eq!(against(base, &log)["verdict"], "pass", "undoing {name}");
    }
}

#[test]
fn twenty_noisy_runs_pass_and_an_added_shuffle_fails() {
    for baseline in ["testdata/ci/run-01.zstd", "testdata/ci/run-03.zstd"] {
        let outcome = against("testdata/ci", baseline);
        let (failed, others) = list(&outcome["applications"]).split_first().unwrap();
        assert_eq!(
            (verdict(failed).as_str(), &failed["source"]),
            ("fail code", &"testdata/ci/added-shuffle.zstd".into())
        );
        assert_eq!(others.iter().map(verdict).collect::<Vec<_>>(), ["pass"; 20]);
    }
    assert_eq!(named(&against("testdata/ci/run-03.zstd", "testdata/ci/run-01.zstd"), "warn"), ["wall", "core-hours"]);
}

#[test]
fn new_spill_fails_in_local_mode() {
    let (scratch, mut lines) = (Scratch::new(), common::lines("ci/run-02.zstd"));
    common::edit(&mut lines, "TaskEnd", |task| task["Task Metrics"]["Disk Bytes Spilled"] = 4_000_000.into());
    assert_eq!(named(&against(text(&scratch.log("app", &lines)), "testdata/ci/run-01.zstd"), "fail"), ["spill"]);
}

#[test]
fn a_smaller_cluster_passes_and_one_that_only_wastes_more_fails() {
    for workload in ["prefetch-1", "sql-pool-1", "fork-join-staggered-1"] {
        let [small, large] = [2, 8].map(|size| format!("testdata/truth/{workload}/n{size}.zstd"));
        let cheaper = against(&small, &large);
        assert_eq!(
            [verdict(&cheaper), verdict(&against(&large, &small))],
            ["pass cluster", "fail cluster"],
            "{workload}"
        );
        assert!(cheaper["applications"][0]["notes"].to_string().contains("fewer core-hours"));
    }
}

#[test]
fn a_smaller_cluster_does_not_hide_slower_code() {
    let scratch = Scratch::new();
    let log = scratch.log("app", &slowed("truth/prefetch-1/n2.zstd", 1.3));
    assert_eq!(verdict(&against(text(&log), "testdata/truth/prefetch-1/n8.zstd")), "fail code");
}

#[test]
fn growth_must_pass_the_limit_two_seconds_and_the_spread() {
    let scratch = Scratch::new();
    let at = |name, factor| text(&scratch.log(name, &slowed("gate/base.zstd", factor))).to_owned();
    let (little, much) = (at("little", 1.05), at("much", 1.2));
    assert_eq!(verdict(&against(&much, BASE)), "fail code");
    assert_eq!(verdict(&check(&[&much, "--baseline", BASE, "--max-regression", "25%"])), "pass");
    let brief = check(&[&little, "--baseline", BASE, "--max-regression", "2%"]);
    assert_eq!((verdict(&brief).as_str(), named(&brief, "warn")), ("pass", vec!["wall", "core-hours"]));
    let _ = [at("noisy/a", 0.85), at("noisy/b", 1.0), at("noisy/c", 1.15)];
    assert_eq!(verdict(&against(&much, text(&scratch.path().join("noisy")))), "pass");
}

#[test]
fn a_run_is_not_its_own_baseline_in_a_folder_of_all_runs() {
    let scratch = Scratch::new();
    scratch.log("monday", &slowed("gate/base.zstd", 1.0));
    let today = scratch.log("tuesday", &slowed("gate/base.zstd", 1.5));
    assert_eq!(verdict(&against(text(&today), text(scratch.path()))), "fail code");
}

#[test]
fn an_allowed_check_only_warns() {
    let [log, base] = ["more-partitions", "base"].map(|name| format!("testdata/gate/local/{name}.zstd"));
    let outcome = check(&[&log, "--baseline", &base, "--allow", "tasks"]);
    assert!(verdict(&outcome) == "pass" && named(&outcome, "warn").contains(&"tasks"));
}

fn renamed(log: &str, name: &str) -> Vec<String> {
    let mut lines = common::lines(log);
    common::edit(&mut lines, "ApplicationStart", |start| start["App Name"] = name.into());
    lines
}

#[test]
fn a_folder_of_tests_is_matched_to_its_baselines_by_name() {
    let scratch = Scratch::new();
    scratch.log("old/1", &renamed("ci/run-01.zstd", "plain 2027-01-01"));
    scratch.log("old/2", &renamed("ci/added-shuffle.zstd", "shuffled"));
    scratch.log("old/3", &renamed("ci/run-04.zstd", "retired"));
    scratch.file("old/README.md", "Runs of main");
    scratch.log("new/1", &renamed("ci/run-03.zstd", "shuffled"));
    scratch.log("new/2", &renamed("ci/run-02.zstd", "plain 2027-01-02"));
    let [old, new] = ["old", "new"].map(|name| scratch.path().join(name));
    let outcome = against(text(&new), text(&old));
    assert_eq!(verdict(&outcome), "pass");
    assert!(outcome["notes"][0].as_str().unwrap().contains("no log for retired"));

    scratch.log("new/3", &renamed("ci/run-05.zstd", "brand new"));
    assert_eq!(named(&against(text(&new), text(&old)), "inconclusive"), ["baseline"]);
    scratch.log("new/2", &renamed("ci/added-shuffle.zstd", "plain 2027-01-02"));
    assert_eq!(verdict(&against(text(&new), text(&old))), "fail code");
}

#[test]
fn tests_that_share_a_name_are_told_apart_by_their_work() {
    let scratch = Scratch::new();
    scratch.log("old/1", &renamed("ci/run-01.zstd", "pytest"));
    scratch.log("old/2", &renamed("gate/local/base.zstd", "pytest"));
    scratch.log("new/1", &renamed("gate/local/next-day.zstd", "pytest"));
    scratch.log("new/2", &renamed("ci/added-shuffle.zstd", "pytest"));
    let outcome = against(text(&scratch.path().join("new")), text(&scratch.path().join("old")));
    assert_eq!(list(&outcome["applications"]).iter().map(verdict).collect::<Vec<_>>(), ["fail code", "pass"]);
}

#[test]
fn a_failed_baseline_is_left_out() {
    let (scratch, failed) = (Scratch::new(), testdata("jobs/failed.zstd"));
    assert_eq!(named(&against(BASE, text(&failed)), "inconclusive"), ["baseline"]);
    let outcome = check(&[
        BASE,
        "--baseline",
        text(&failed),
        "--baseline",
        &saved_report(&scratch, "r.json", "testdata/gate/base-again.zstd"),
    ]);
    assert_eq!((verdict(&outcome).as_str(), &outcome["applications"][0]["baselines"]), ("pass", &1.into()));
}

#[test]
fn on_a_cluster_a_new_shape_alone_fails_only_a_short_run() {
    let scratch = Scratch::new();
    // Both runs shortened or lengthened to the same task time.
    let outcome = |factor: f64| {
        let baseline = scratch.log("old", &slowed("gate/base.zstd", factor));
        against(text(&scratch.log("new", &slowed("gate/lost-broadcast.zstd", factor * 0.82))), text(&baseline))
    };
    assert_eq!(named(&outcome(0.5), "fail"), ["joins", "exchanges", "shuffle"]);
    assert_eq!(named(&outcome(4.0), "warn"), ["joins", "exchanges", "shuffle"]);
}

#[test]
fn less_data_does_not_excuse_a_lost_broadcast() {
    assert_eq!(verdict(&against("testdata/gate/lost-broadcast.zstd", "testdata/gate/doubled-input.zstd")), "fail code");
}

//! The larger set of recorded runs, which is not in the repository.

use std::path::{Path, PathBuf};

use crate::common::shared_logs;
use crate::{against, list, text, verdict};

fn root() -> Option<PathBuf> {
    std::env::var_os("EMBERLENS_TRUTH").map(PathBuf::from).or_else(|| shared_logs("truth"))
}

fn log(root: &Path, name: &str) -> String {
    text(&root.join(format!("{name}.zstd"))).to_owned()
}

#[test]
#[ignore = "needs ../shared/logs, or EMBERLENS_TRUTH"]
fn a_second_run_raises_no_alarm() {
    let Some(root) = root() else { return };
    let folders = root.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let repeated: Vec<_> = folders.filter(|folder| folder.join("n4b.zstd").exists()).collect();
    assert!(!repeated.is_empty());
    for folder in repeated {
        let [first, second] = ["n4.zstd", "n4b.zstd"].map(|name| folder.join(name));
        for (log, baseline) in [(&first, &second), (&second, &first)] {
            assert_eq!(verdict(&against(text(log), text(baseline))), "pass", "{}", log.display());
        }
    }
}

#[test]
#[ignore = "needs ../shared/logs, or EMBERLENS_TRUTH"]
fn skew_fails_as_code_and_its_two_stages_are_named() {
    let Some(root) = root() else { return };
    for size in [4, 5, 6, 8] {
        let skewed = log(&root, &format!("etl-chain-skewed-1/n{size}"));
        let stages = crate::common::report(&skewed)["stages"].clone();
        for baseline in [4, size].map(|size| log(&root, &format!("etl-chain-1/n{size}"))) {
            let outcome = against(&skewed, &baseline);
            let named: Vec<_> = list(&outcome["checks"][0]["stages"]).iter().map(|stage| &stage["id"]).collect();
            assert_eq!((verdict(&outcome).as_str(), named), ("fail code", vec![&stages[4]["id"], &stages[1]["id"]]));
            assert_eq!(against(&baseline, &skewed)["verdict"], "pass");
        }
    }
}

#[test]
#[ignore = "needs ../shared/logs, or EMBERLENS_TRUTH"]
fn a_smaller_cluster_passes_and_a_wasteful_one_fails() {
    let Some(root) = root() else { return };
    let [two, four, eight] = [2, 4, 8].map(|size| log(&root, &format!("etl-chain-1/n{size}")));
    assert_eq!([verdict(&against(&two, &four)), verdict(&against(&eight, &two))], ["pass cluster", "fail cluster"]);
}

//! The fleet report in each of its forms.

use std::fs;

use serde_json::Value;

use crate::batch::week;
use crate::common::{Output, Scratch, testdata};
use crate::logs::{batch, idle, json_of};

fn text(command: &mut assert_cmd::Command, format: &str) -> String {
    Output::of(command.args(["--format", format])).stdout
}

#[test]
fn the_text_names_the_worst_job_and_the_run_that_got_worse() {
    let text = text(batch(week().path()).args(["--price-core-hour", "0.5"]), "text");
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.starts_with("7 applications wasted 22.0 of 22.0 core-hours (100%), 11.0 at your prices."), "{text}");
    assert!(
        words.contains("16.0 100% 8.00 6") && words.contains("2.0x cost 2027-01-05 application_9_4 orders"),
        "{text}"
    );
}

#[test]
fn a_thousand_logs_fit_a_screen() {
    let folder = Scratch::new();
    for run in 0..1000 {
        idle(
            &format!("app-{run}"),
            &format!("a job with a name that is far too long for any column, q{}", run % 90),
            1,
        )
        .save(&folder);
        folder.file(&format!("bad-{}.zstd", run % 20), "x");
    }
    let text = text(&mut batch(folder.path()), "text");
    assert!(text.lines().count() <= 45 && text.lines().all(|line| line.chars().count() <= 80), "{text}");
    assert!(text.contains("(10 of 90)") && text.contains("17 more cannot be read"), "{text}");
}

#[test]
fn ndjson_and_csv_have_a_line_for_each_entry_of_the_json() {
    let folder = week();
    let entries = json_of(&mut batch(folder.path()))["applications"].clone();
    let lines: Value =
        text(&mut batch(folder.path()), "ndjson").lines().map(|line| line.parse::<Value>().unwrap()).collect();
    assert_eq!(lines, entries);
    let table = text(&mut batch(folder.path()), "csv");
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect();
    let first = ["id", "start", "wasted_core_ms", "money"].map(|column| rows[0][column].as_str());
    assert_eq!((rows.len(), first), (7, ["application_8_1", "2027-01-01T12:00:00Z", "21600000", ""]));
}

#[test]
fn the_dashboard_links_to_pages_that_exist() {
    let (logs, out) = (week(), Scratch::new());
    let (dashboard, pages) = (out.file("a/fleet.html", ""), out.path().join("b/pages"));
    assert_eq!(Output::of(batch(logs.path()).arg("-o").arg(&dashboard).arg("--reports").arg(&pages)).code, 0);
    for page in [dashboard, pages.join("index.html")] {
        let html = fs::read_to_string(&page).unwrap();
        let links = html
            .split("<a href=\"")
            .skip(1)
            .map(|rest| rest.split('"').next().unwrap())
            .filter(|link| link.starts_with("./"));
        let linked: std::collections::HashSet<_> =
            links.map(|link| page.with_file_name(link).canonicalize().unwrap()).collect();
        assert!(linked.len() == 7 && html.contains("<svg"), "{html}");
    }
}

#[test]
fn text_from_a_log_stays_text_and_secrets_stay_out() {
    let (folder, cache) = (Scratch::new(), Scratch::new());
    folder.file("app\x1b[31m", idle("../app-1", "=cmd|<script>alert(1)</script>\x1b[31m", 1).text());
    for format in ["text", "json", "ndjson", "csv", "markdown", "html"] {
        let mut command = crate::common::emberlens();
        command.args(["batch", "--full"]).arg(folder.path()).arg(testdata("jobs/secrets.zstd"));
        let text = text(command.env("EMBERLENS_CACHE_DIR", cache.path()), format);
        assert!(text.contains("cmd") && !text.contains('\x1b') && !text.contains("hunter2"), "{text}");
        assert!(
            !["markdown", "html"].contains(&format) || !text.replace("\\<", "").contains("<script>alert"),
            "{text}"
        );
        assert!(format != "csv" || !text.contains(",=cmd"), "{text}");
    }
}

#[test]
fn redaction_hides_names_and_paths_and_keeps_the_groups() {
    let (logs, site) = (week(), Scratch::new());
    logs.file("orders/bad.zstd", "x");
    let flags = ["--user=ana,bo", "--name=orders", "--name=billing"];
    let plain = json_of(batch(logs.path()).args(flags));
    let redacted = json_of(batch(logs.path()).args(flags).arg("--redact").arg("--reports").arg(site.path()));
    assert_eq!(redacted["totals"], plain["totals"]);
    assert_eq!(crate::logs::each(&redacted["jobs"], "/runs"), serde_json::json!([6, 1]));
    let pages = fs::read_dir(site.path()).unwrap().map(|page| fs::read_to_string(page.unwrap().path()).unwrap());
    for text in pages.chain([redacted.to_string()]) {
        for private in ["orders", "Billing", "\"ana\"", ">ana<", "finance", logs.path().to_str().unwrap()] {
            assert!(!text.contains(private), "{private}");
        }
    }
}

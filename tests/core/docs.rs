//! The docs say what the program does. `UPDATE_DOCS=1 cargo test` rewrites their generated parts.

use std::path::Path;

use crate::common::run;

/// Holds the text between two marks of a file, or all of it, against what the program gives.
fn assert_current(file: &str, marks: Option<(&str, &str)>, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    let stored = std::fs::read_to_string(&path).unwrap_or_default().replace("\r\n", "\n");
    let expected = marks.map_or(generated.to_owned(), |(open, close)| {
        let (before, rest) = stored.split_once(open).unwrap();
        format!("{before}{open}{generated}{close}{}", rest.split_once(close).unwrap().1)
    });
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, expected).unwrap();
    } else {
        assert!(stored == expected, "{file} is out of date: run UPDATE_DOCS=1 cargo test");
    }
}

#[test]
fn the_readme_shows_real_output() {
    assert_current("README.md", Some(("```text\n", "```")), &run(&["testdata/jobs/demo.zstd"]).stdout);
}

#[test]
fn the_rule_pages_are_those_of_explain() {
    assert_current(
        "docs/rules.md",
        Some(("## The rules\n\n", "\n## Not covered")),
        &emberlens::internals::rule_manual(),
    );
}

#[test]
fn the_known_failures_are_those_of_the_table() {
    let marks = ("## Known failures\n\n", "\n## Limits");
    assert_current("docs/failures.md", Some(marks), &emberlens::internals::failure_manual());
}

#[test]
fn the_json_schema_comes_from_the_types() {
    let schema = schemars::schema_for!(emberlens::report::Report);
    assert_current("docs/report.schema.json", None, &format!("{:#}\n", schema.as_value()));
}

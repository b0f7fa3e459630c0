//! `compare` and `check` on runs that real Spark recorded.

#[path = "../common/mod.rs"]
mod common;

mod budgets;
mod compare;
mod folders;
mod formats;
mod no_silent_pass;
mod regression;
mod saving;
mod stored;
mod truth;

use std::path::Path;

use common::{Output, Scratch, emberlens, testdata};
use serde_json::Value;

const BASE: &str = "testdata/gate/base.zstd";

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// The JSON of a check, whose verdict must agree with the exit code.
fn check(args: &[&str]) -> Value {
    let output = Output::of(emberlens().arg("check").args(args).args(["--format", "json"]));
    let outcome = output.json();
    let code =
        [("pass", 0), ("fail", 1), ("inconclusive", 3)].into_iter().find(|(name, _)| outcome["verdict"] == *name);
    assert_eq!(Some(output.code), code.map(|(_, code)| code));
    outcome
}

fn against(log: &str, baseline: &str) -> Value {
    check(&[log, "--baseline", baseline])
}

/// `pass`, or `fail code`.
fn verdict(outcome: &Value) -> String {
    [&outcome["verdict"], &outcome["cause"]].iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" ")
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// The names of the checks with this status.
fn named<'a>(outcome: &'a Value, status: &str) -> Vec<&'a str> {
    let found = list(&outcome["checks"]).iter().filter(|check| check["status"] == status);
    found.map(|check| check["name"].as_str().unwrap()).collect()
}

/// What a command that must be refused says.
fn refusal(args: &[&str]) -> String {
    let output = common::run(args);
    assert_eq!((output.code, output.stdout.as_str()), (2, ""), "{args:?}");
    output.stderr
}

/// A real log with every instant this many times as far from the start.
fn slowed(name: &str, factor: f64) -> Vec<String> {
    fn stretch(value: &mut Value, start: f64, factor: f64) {
        match value {
            Value::Object(fields) => fields.values_mut().for_each(|field| stretch(field, start, factor)),
            Value::Number(number) => {
                if let Some(since) = number.as_f64().map(|time| time - start).filter(|since| (0.0..1e7).contains(since))
                {
                    *value = ((start + since * factor) as u64).into();
                }
            }
            _ => {}
        }
    }
    let (mut lines, start) =
        (common::lines(name), common::report(testdata(name))["application"]["start"].as_f64().unwrap());
    common::edit(&mut lines, "", |event| stretch(event, start, factor));
    lines
}

fn saved_report(scratch: &Scratch, name: &str, log: &str) -> String {
    text(&scratch.file(name, common::report(log).to_string())).to_owned()
}

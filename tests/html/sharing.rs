use std::path::Path;

use emberlens::internals::Redactor;
use emberlens::report::Report;
use serde_json::{Value, json};

use crate::common::{Output, Scratch, edit, emberlens, lines, testdata};
use crate::load;

/// Everything that each command and format prints.
fn outputs(log: &Path, flags: &[&str]) -> Vec<(&'static str, String)> {
    let commands = [
        "analyze LOG --full",
        "analyze LOG --full --format markdown",
        "analyze LOG --format json",
        "analyze LOG --format html",
        "simulate LOG",
        "export LOG --to trace",
        "export LOG --to csv --table stages",
        "export LOG --to csv --table tasks",
        "export LOG --to csv --table executors",
        "export LOG --to csv --table jobs",
        "export LOG --to prometheus",
        "export LOG --to openmetrics",
        "compare LOG LOG --format json",
        "check LOG --baseline LOG --format json",
        "batch LOG --format json",
    ];
    let output = |command: &'static str| {
        let args = command.split(' ').map(|arg| if arg == "LOG" { log.as_os_str() } else { arg.as_ref() });
        let Output { code, stdout, stderr } = Output::of(emberlens().args(args).args(flags));
        assert!(code != 2 && !stdout.is_empty(), "{command}: {stderr}");
        (command, stdout + &stderr)
    };
    commands.map(output).into()
}

#[test]
fn a_password_is_in_no_output() {
    assert!(lines("jobs/secrets.zstd").iter().any(|line| line.contains("hunter2-")));
    for (command, output) in outputs(&testdata("jobs/secrets.zstd"), &[]) {
        assert!(!output.contains("hunter2-") && !output.contains("S3cr3t-"), "{command}");
    }
}

#[test]
fn no_name_is_in_any_redacted_output() {
    let names = r#""(App Name|User|Host|Stage Name|Description|Message|description|simpleString|Location|spark.job.description)":""#;
    let (names, mut log) = (regex::Regex::new(names).unwrap(), lines("jobs/failed.zstd"));
    log.iter_mut().for_each(|line| *line = names.replace_all(line, "${0}acme_corp ").replace("id#", "acme_corp#"));
    edit(&mut log, "JobStart", |job| job["Properties"]["spark.jobGroup.id"] = "acme_corp".into());
    edit(&mut log, "EnvironmentUpdate", |all| all["Spark Properties"]["spark.yarn.queue"] = "acme_corp".into());
    let scratch = Scratch::new();
    let log = scratch.log("app", &log);
    let plain = outputs(&log, &[]);
    for ((command, redacted), (_, plain)) in outputs(&log, &["--redact"]).into_iter().zip(plain) {
        assert!(plain.contains("acme"), "{command} shows no name even without --redact");
        assert!(!redacted.contains("acme_") && !redacted.contains(r"acme\_"), "{command}");
    }
}

#[test]
fn tables_columns_and_paths_are_replaced() {
    let json = |flags: &[&str]| {
        Output::of(emberlens().args(["testdata/jobs/demo.zstd", "--format", "json"]).args(flags)).stdout
    };
    let (plain, redacted) = (json(&[]), json(&["--redact"]));
    for name in ["customer_id", "orders", "lake/", "amount"] {
        assert!(plain.contains(name) && !redacted.contains(name), "{name}");
    }
    assert!(redacted.contains("join on column_"));
}

#[test]
fn redaction_changes_no_figure_and_no_finding() {
    let figures = |report: Report| -> Value {
        let findings: Vec<_> = report
            .findings
            .iter()
            .map(|finding| json!([finding.rule, finding.stage, finding.saves_ms, finding.conf]))
            .collect();
        json!([report.time, report.wall_split, report.simulation, report.application.interactive, findings])
    };
    let logs = ["jobs", "planted"].into_iter().flat_map(|folder| std::fs::read_dir(testdata(folder)).unwrap());
    for log in logs.map(|entry| entry.unwrap().path()).chain([testdata("streaming.zstd")]) {
        let mut run = load(&log);
        let plain = figures(Report::new(&run, &Default::default()));
        Redactor::default().redact(&mut run);
        assert_eq!(figures(Report::new(&run, &Default::default())), plain, "{}", log.display());
    }
}

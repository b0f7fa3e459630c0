//! Nothing secret, and nothing that a terminal acts on, reaches any output.

use serde_json::json;

use crate::common::*;
use crate::synthetic::{App, task, tasks};

#[test]
fn a_password_and_escapes_from_a_real_log_reach_no_output() {
    let log = "testdata/jobs/secrets.zstd";
    assert!(lines("jobs/secrets.zstd").concat().matches("hunter2").count() > 5);
    for args in [
        &[log, "--full"][..],
        &[log, "--format", "json"],
        &[log, "--full", "--format", "markdown"],
        &["simulate", log],
        &[log, "--job-group", "none"],
    ] {
        let Output { stdout, stderr, .. } = run(args);
        let all = stdout + &stderr;
        assert!(
            all.len() > 20 && !all.contains("hunter2") && !all.contains('\x1b') && !all.contains("\\u001b"),
            "{args:?}"
        );
    }
    assert!(!run(&[log, "--full", "--format", "markdown"]).stdout.contains("<img"));
}

#[test]
fn a_secret_that_a_later_job_names_is_taken_out_of_earlier_text() {
    let mut app = App::new(1, 1);
    app.properties = json!({"spark.jobGroup.id": "login with correct-horse"});
    app.stage(tasks(1, task(10)));
    app.properties = json!({"db.password": "correct-horse"});
    app.stage(tasks(1, task(10)));
    assert_eq!(app.report().jobs[0].group.as_deref(), Some("login with [redacted]"));
}

#[test]
fn a_secret_in_any_text_reaches_no_report_baseline_or_comment() {
    let texts = [
        "CREATE USER a IDENTIFIED BY 'zebra'",
        "select aes_decrypt(ssn, 'zebra')",
        "OPTIONS (`password` 'zebra', 'fs.azure.account.key.a' 'zebra')",
        "-----BEGIN PRIVATE KEY-----\nzebra\n-----END PRIVATE KEY-----",
        "dapizebra0123456789abcdef0123456789a <Token-0>zebra</Token-0>",
        "Map(basic.auth.user.info -> id:zebra, Masterkey -> zebra)",
        "pass=zebra sig=zebra&sv=1 https://a?key=zebra https://a?code=zebra",
        "curl -u bob:zebra -H 'Ocp-Apim-Subscription-Key: zebra' password=ab&zebra",
        "refused: open-zebra, zebras-auth",
    ];
    let mut app =
        App::with(1, 1, json!({"spark.executorEnv.OPENAI_KEY": "open-zebra", "spark.redis.auth": "zebras-auth"}));
    app.stage_info = json!({"Details": ""});
    for text in texts {
        app.properties = json!({"spark.job.description": text});
        let reason = json!({"Reason": "ExceptionFailure", "Class Name": "E", "Description": text});
        app.stage(vec![task(10).field("Task End Reason", reason)]);
    }
    let report = serde_json::to_string(&app.report()).unwrap();
    assert!(report.contains("CREATE USER a") && !report.contains("zebra"), "{report}");
}

#[test]
fn a_baseline_and_a_comment_hold_no_literal_of_sql_text() {
    let scratch = Scratch::new();
    let [before, after] = [1000, 9000].map(|ms| {
        let mut app = App::new(1, 1);
        app.stage_info = json!({"Details": ""});
        app.properties =
            json!({"spark.job.description": "SELECT pay FROM staff WHERE name = 'Ann' AND ssn = 78051120"});
        scratch.log(&ms.to_string(), &app.stage(tasks(2, task(ms))).lines())
    });
    let file = scratch.path().join("baseline.json");
    assert_eq!(Output::of(emberlens().arg("check").arg(before).arg("--save-baseline").arg(&file)).code, 0);
    let comment = Output::of(emberlens().arg("check").arg(after).arg("--baseline").arg(&file).arg("--format=markdown"));
    for text in [std::fs::read_to_string(file).unwrap(), comment.stdout] {
        assert!(text.contains("FROM staff") && !text.contains("Ann") && !text.contains("78051120"), "{text}");
    }
}

#[test]
fn a_masked_name_is_still_matched() {
    let scratch = Scratch::new();
    let mut app = App::with(1, 1, json!({"spark.app.name": "postgres-load", "spark.db.pwd": "postgres"}));
    app.properties = json!({"spark.jobGroup.id": "postgres-nightly"});
    let log = scratch.log("logs/app", &app.stage(tasks(1, task(5000))).lines());
    let settings =
        scratch.file("limits.toml", "[check]\nmax-wall = '1h'\n[check.applications.'postgres-*']\nmax-wall = '1s'");
    let check =
        |input: &std::path::Path| Output::of(emberlens().arg("check").arg(input).arg("--config").arg(&settings));
    assert_eq!(check(&log).code, 1);
    assert!(!check(&log).stdout.contains("postgres-load"));
    assert_eq!(check(&scratch.file("report.json", report(&log).to_string())).code, 3);
    assert_eq!(Output::of(emberlens().arg(&log).arg("--job-group=postgres-nightly")).code, 0);
    for _ in 0..2 {
        let flags = ["--name=postgres", "--format=json", "--cache-dir"];
        let fleet = Output::of(emberlens().arg("batch").arg(&log).args(flags).arg(scratch.path().join("cache"))).json();
        assert_eq!(fleet["totals"]["applications"], 1);
    }
}

#[test]
fn redaction_covers_standard_error() {
    for args in [
        &["testdata/jobs/notebook.zstd", "--job-group", "none"][..],
        &["testdata/jobs"],
        &["testdata/jobs/missing"],
        &["testdata/jobs/demo.zstd", "-o", "testdata/jobs/missing/out.txt"],
        &["compare", "testdata/jobs", "testdata/gate/base.zstd"],
        &["check", "testdata/jobs/demo.zstd", "--baseline", "testdata/README.md"],
        &["watch", "testdata/jobs/missing", "--once"],
    ] {
        let (plain, redacted) = (run(args).stderr, run(&[args, &["--redact"]].concat()));
        let has_names = |text: &str| text.contains("testdata") || text.contains("job groups");
        assert!(redacted.code == 2 && has_names(&plain) && !has_names(&redacted.stderr), "{}", redacted.stderr);
    }
}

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

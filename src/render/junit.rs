//! A gate's outcome as JUnit XML: a suite for each application, and a case for each check.

use std::io::{self, Write};

use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::gate::evidence;
use crate::gate::{Check, CheckStatus, GateOutcome};

/// Writes the outcome of a gate as JUnit XML.
pub fn junit(outcome: &GateOutcome, out: &mut dyn Write) -> io::Result<()> {
    let mut report = Report::new("emberlens");
    let names = outcome.applications.iter().counts_by(|application| &application.name);
    for application in &outcome.applications {
        // GitLab drops a case whose class and name it has seen before.
        let name = match names[&application.name] {
            1 => application.name.to_string(),
            _ => format!("{} ({})", application.name, application.source),
        };
        let mut suite = TestSuite::new(name.as_str());
        suite.add_test_cases(application.checks.iter().map(|check| case(check, &name)));
        if !application.notes.is_empty() {
            suite.set_system_out(application.notes.join("\n"));
        }
        report.add_test_suite(suite);
    }
    report.serialize(out).map_err(io::Error::other)
}

fn case(check: &Check, class: &str) -> TestCase {
    let checks = [check];
    let lines = evidence(&checks).map(|(label, text)| format!("{label}: {text}"));
    let text = [check.message.clone()].into_iter().chain(lines).join("\n");
    let mut status = match check.status {
        CheckStatus::Pass | CheckStatus::Warn => TestCaseStatus::success(),
        CheckStatus::Inconclusive => TestCaseStatus::non_success(NonSuccessKind::Error),
        CheckStatus::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    status.set_message(check.message.as_str()).set_description(text.as_str());
    let mut case = TestCase::new(check.name.as_str(), status);
    case.set_classname(class);
    if check.status <= CheckStatus::Warn {
        case.set_system_out(text);
    }
    case
}

//! A gate's outcome as a page, for a terminal or a pull request.

use itertools::Itertools;

use super::cells::optional;
use super::comparison::{settings, shares};
use super::document::{Block, Document};
use super::table::Table;
use crate::compare::Comparison;
use crate::gate::{ApplicationOutcome, Check, CheckStatus, GateOutcome, Verdict};
use crate::words::{count, list, shorten};

/// These keep the page within the 65,536 characters of a GitHub comment.
const APPLICATIONS_LISTED: usize = 50;
const APPLICATIONS_EXPLAINED: usize = 5;
const ROWS: usize = 5;

/// The outcome of a gate, short enough for a comment on a pull request.
pub fn gate(outcome: &GateOutcome) -> Document {
    let mut page = Document::default();
    let lead = |subject| Block::Lead { verdict: outcome.summary.clone(), subject };
    if let [only] = &outcome.applications[..] {
        page.push(lead(subject(only)));
        explain(&mut page, only);
    } else {
        let verdicts = outcome.applications.iter().map(|application| word(application.verdict)).dedup_with_count();
        page.push(lead(verdicts.map(|(times, verdict)| format!("{times} {verdict}")).join(" | ")));
        several(&mut page, &outcome.applications);
    }
    for note in &outcome.notes {
        page.warning(note);
    }
    page
}

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "passed",
        Verdict::Inconclusive => "inconclusive",
        Verdict::Fail => "failed",
    }
}

fn subject(ApplicationOutcome { name, source, baselines, .. }: &ApplicationOutcome) -> String {
    let against = (*baselines > 0).then(|| format!(" | against {}", count(*baselines as u64, "baseline")));
    format!("{} | {source}{}", shorten(name, 60), optional(against))
}

fn several(page: &mut Document, applications: &[ApplicationOutcome]) {
    let names = applications.iter().counts_by(|application| &application.name);
    let row = |application: &ApplicationOutcome| {
        let file = application.source.rsplit('/').next().filter(|_| names[&application.name] > 1);
        let name = format!("{}{}", application.name, optional(file.map(|file| format!(" ({file})"))));
        let worst = application.checks[0].status;
        let named = application.checks.iter().filter(|check| check.status == worst && worst != CheckStatus::Pass);
        [worst.to_string(), shorten(&name, 80), list(named.map(|check| &check.name), 3), optional(application.cause)]
    };
    page.table(
        None,
        Table::new(
            &["<Result", "<Application", "<Checks", "<Cause"],
            applications.iter().take(APPLICATIONS_LISTED).map(row),
        ),
    );
    let unpassed = applications.iter().take_while(|application| application.verdict != Verdict::Pass);
    for application in unpassed.clone().take(APPLICATIONS_EXPLAINED) {
        page.push(Block::Heading(subject(application)));
        explain(page, application);
    }
    if applications.len() > APPLICATIONS_LISTED || unpassed.count() > APPLICATIONS_EXPLAINED {
        page.warning("This page is cut short. JSON and JUnit output have every application.");
    }
}

fn explain(page: &mut Document, application: &ApplicationOutcome) {
    let (passed, others): (Vec<_>, Vec<_>) =
        application.checks.iter().partition(|check| check.status == CheckStatus::Pass);
    let lines =
        others.iter().map(|check| (format!("{} {}", check.status, check.name), check.message.clone())).collect_vec();
    if !lines.is_empty() {
        page.push(Block::Facts(lines));
    }
    // One fault breaks several limits, and is told once.
    let decisive = others.iter().copied().filter(|check| check.status == application.checks[0].status).collect_vec();
    let behind = evidence(&decisive).chain(application.comparison.iter().flat_map(plan_changes)).collect_vec();
    if !behind.is_empty() {
        page.push(Block::Heading("Behind it".to_owned()));
        page.push(Block::Facts(behind));
    }
    if let Some(comparison) = &application.comparison {
        settings(page, comparison, ROWS);
        if application.verdict == Verdict::Fail && !comparison.after.cluster.local {
            page.table(None, shares(comparison));
        }
    }
    page.table(None, passed_table(&passed));
    for note in &application.notes {
        page.warning(note);
    }
}

/// The stages and findings behind some checks, each once, with a label.
pub(super) fn evidence<'a>(checks: &'a [&'a Check]) -> impl Iterator<Item = (String, String)> + 'a {
    let stages = checks.iter().flat_map(|check| &check.stages).unique_by(|stage| stage.id).take(ROWS);
    let findings = checks.iter().flat_map(|check| &check.findings).unique_by(|finding| &finding.title).take(ROWS);
    stages.map(|stage| (format!("stage {}", stage.id), format!("{}: {}", stage.label, stage.detail))).chain(
        findings.map(|finding| {
            let advice = (!finding.advice.is_empty()).then(|| format!(" Try: {}", finding.advice));
            ("finding".to_owned(), format!("{} [{}].{}", finding.title, finding.rule, optional(advice)))
        }),
    )
}

fn plan_changes(comparison: &Comparison) -> impl Iterator<Item = (String, String)> {
    let changed = comparison.queries.iter().filter(|query| !query.details.is_empty()).take(ROWS);
    changed.map(|query| {
        (format!("query {}", optional(query.after_id)), format!("{}: {}", query.label, query.details.join("; ")))
    })
}

fn passed_table(checks: &[&Check]) -> Table {
    let is_telling = |check: &&&Check| {
        check.is_denied_rule || check.actual > Some(0.0) || check.unit.is_some() && check.baseline != Some(0.0)
    };
    let row = |check: &&Check| {
        let figures = [check.actual, check.baseline, check.limit];
        [check.name.clone()]
            .into_iter()
            .chain(figures.map(|figure| optional(figure.zip(check.unit).map(|(figure, unit)| unit.show(figure)))))
    };
    Table::new(&["<Passed", "This run", "Expected", "Limit"], checks.iter().filter(is_telling).map(row))
}

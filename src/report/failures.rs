//! Failed task attempts by cause, and the diagnosis of a run that failed or hung.

use std::cmp::Reverse;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::analysis::{Analysis, Failure, FailureKind, FailureSource, Place, root_cause};
use crate::rules::{Finding, FindingKind};
use crate::spark::failures::FailureCause;
use crate::timeline::{CodeLine, Run};
use crate::units::{Millis, StageId, Text};

/// A diagnosis lists the last of these many groups of errors.
const MAX_EVENTS: usize = 50;

/// The errors that have one source and one cause.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Failure")]
pub struct FailureSummary {
    /// How a task attempt ended. `exception` for any other source.
    pub kind: FailureKind,
    /// The first exception of its kind.
    pub cause: String,
    /// What failed.
    pub source: Option<FailureSource>,
    /// The known failure that it is.
    pub known: Option<FailureCause>,
    /// The other one that its signs allow.
    pub alternative: Option<FailureCause>,
    /// The first distinct messages, if there are several.
    #[serde(default)]
    pub variants: Vec<MessageVariant>,
    /// It only follows from another failure, as a fetch failure follows from a lost executor.
    #[serde(default)]
    pub is_echo: bool,
    /// The user's own line in its stack trace.
    pub code: Option<CodeLine>,
    /// How many attempts, executors, jobs or queries failed.
    pub count: u64,
    /// When the first one did.
    pub start_ms: Millis,
    /// The time that the failed attempts ran for.
    pub lost_ms: Millis,
    /// The stages that they belong to.
    pub stages: Vec<StageId>,
    /// The executors that they ran on.
    pub executors: Vec<Text>,
}

/// One of the messages of a group of errors.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MessageVariant {
    /// The innermost exception.
    pub message: String,
    /// How often it occurred.
    pub count: u64,
}

impl FailureSummary {
    pub(super) fn new(run: &Run, failure: &Failure) -> Self {
        let variants = failure.messages.iter().filter(|_| failure.messages.len() > 1).cloned();
        Self {
            kind: failure.kind,
            cause: failure.message().to_owned(),
            source: Some(failure.source),
            known: Some(failure.cause()),
            alternative: failure.reading.alternative,
            variants: variants.map(|(message, count)| MessageVariant { message, count }).collect(),
            is_echo: failure.echo_of.is_some(),
            code: failure.trace.as_ref().and_then(|trace| trace.code.clone()),
            count: failure.count,
            start_ms: failure.seen.start - run.application.span.start,
            lost_ms: failure.lost_time,
            stages: failure.stages.iter().map(|&stage| run.stages[stage].id).unique().collect(),
            executors: failure.executors.iter().map(|&executor| run.executors[executor].id.clone()).collect(),
        }
    }
}

/// Most frequent first.
pub(super) fn of_tasks(Analysis { run, failures, .. }: &Analysis) -> Vec<FailureSummary> {
    let of_tasks = failures.iter().filter(|failure| failure.source == FailureSource::Tasks);
    of_tasks.sorted_by_key(|failure| Reverse(failure.count)).map(|failure| FailureSummary::new(run, failure)).collect()
}

/// Why a run failed or hung, and what to do.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Diagnosis {
    /// The first cause.
    pub failure: FailureSummary,
    /// That in a line.
    pub title: String,
    /// What the log shows of it.
    pub evidence: String,
    /// What was running.
    pub place: Option<Place>,
    /// What to try.
    pub cure: String,
    /// Settings that carry out the cure, as `name=value`.
    pub conf: Vec<String>,
    /// Where the signs allow two causes: the other one, and how to tell them apart.
    pub doubt: Option<String>,
    /// The run's last groups of errors, in order of time.
    pub events: Vec<FailureSummary>,
}

impl Diagnosis {
    pub(super) fn of(analysis: &Analysis, findings: &[Finding]) -> Option<Self> {
        let (run, failures) = (analysis.run, &analysis.failures);
        let is_hang = |failure: &&Failure| failure.source == FailureSource::StuckTasks && !run.application.complete;
        let failure = failures.iter().find(|failure| failure.is_fatal).or_else(|| failures.iter().rfind(is_hang))?;
        let place = analysis.failure_place(failure);
        let is_own = |finding: &&Finding| {
            if failure.is_fatal {
                finding.kind == FindingKind::Fatal
            } else {
                finding.rule == "stuck-tasks" && Some(&finding.place) == place.as_ref()
            }
        };
        // There is no finding for what no rule covers, such as a shutdown.
        let finding = findings.iter().find(is_own).cloned().unwrap_or_else(|| Finding {
            title: failure.cause().known().title.to_owned(),
            evidence: format!("{}.", failure.message().trim_end_matches('.')),
            advice: format!("{}.", failure.cause().cure(run.application.platform)),
            ..Finding::default()
        });
        let events = &failures[failures.len().saturating_sub(MAX_EVENTS)..];
        Some(Self {
            failure: FailureSummary::new(run, failure),
            title: finding.title,
            evidence: finding.evidence,
            place,
            cure: finding.advice,
            conf: if finding.needs_code { Vec::new() } else { finding.conf },
            doubt: failure.reading.doubt(),
            events: events.iter().map(|failure| FailureSummary::new(run, failure)).collect(),
        })
    }
}

/// An attempt that failed before the one in the report.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AttemptSummary {
    /// The attempt's id.
    pub id: Text,
    /// How long it ran.
    pub wall_ms: Millis,
    /// The error that it ended with. `null` if its log has none, as when the driver fails.
    pub error: Option<String>,
}

pub(super) fn earlier_attempts(run: &Run) -> Vec<AttemptSummary> {
    let attempts = run.application.earlier_attempts.iter().map(|attempt| AttemptSummary {
        id: attempt.id.clone(),
        wall_ms: attempt.wall,
        error: attempt.error.as_deref().map(root_cause),
    });
    attempts.collect()
}

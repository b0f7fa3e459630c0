//! Turns a first cause of failure into a finding. Which rule has it depends on the cause.

use itertools::Itertools;

use super::{Candidate, Cause, Context, FindingKind, Saving, Spread};
use crate::analysis::{Failure, FailureKind, FailureSource};
use crate::simulation::{Change, TaskChange};
use crate::spark::failures::FailureCause;
use crate::timeline::Outcome;
use crate::words::{count, list, shorten};

/// Of one rule. `show errors` has the others.
const MAX_CAUSES: usize = 3;
const MAX_MESSAGE_CHARS: usize = 160;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Memory,
    Loss,
    ResultSize,
    Stuck,
    Error,
}

/// `None` for what is no finding: an echo, an interruption, or an error that the driver caught.
fn family(failure: &Failure) -> Option<Family> {
    let is_loss = failure.source == FailureSource::Executors || failure.kind == FailureKind::ExecutorLost;
    let is_of_driver = matches!(failure.source, FailureSource::Job | FailureSource::Query);
    match failure.cause() {
        cause if failure.echo_of.is_some() || cause.is_interruption() || cause == FailureCause::Driver => None,
        cause if cause.is_memory() => Some(Family::Memory),
        FailureCause::ResultSize => Some(Family::ResultSize),
        FailureCause::StuckTasks => Some(Family::Stuck),
        _ if is_loss => Some(Family::Loss),
        _ => (failure.is_fatal || !is_of_driver).then_some(Family::Error),
    }
}

impl Context<'_> {
    pub(super) fn failures(&self, wanted: Family) -> Vec<Candidate> {
        let failures = &self.analysis.failures;
        let own = failures.iter().positions(|failure| family(failure) == Some(wanted));
        let worst =
            own.k_largest_by_key(MAX_CAUSES, |&at| (failures[at].is_fatal, failures[at].count, std::cmp::Reverse(at)));
        worst.map(|at| self.about_failure(at)).collect()
    }

    fn about_failure(&self, position: usize) -> Candidate {
        let (analysis, failure) = (self.analysis, &self.analysis.failures[position]);
        let of_tasks = analysis.with_echoes(position).filter(|failure| failure.source == FailureSource::Tasks);
        let stages =
            of_tasks.clone().flat_map(|failure| &failure.stages).chain(&failure.stages).copied().unique().collect_vec();
        let place = analysis.failure_place(failure).or_else(|| Some(analysis.place(*stages.first()?)));
        let what = failure.cause().known().title;
        let title = match (failure.stream.map(|stream| &analysis.run.streams[stream]), &place) {
            (Some(stream), _) => format!("{what} that stopped stream {}", stream.name.as_ref().unwrap_or(&stream.id)),
            (None, Some(place)) => format!("{what} {}", place.phrase()),
            (None, None) => what.to_owned(),
        };
        let saving = if analysis.run.outcome() == Outcome::Failed || of_tasks.clone().next().is_none() {
            Saving::Unknown
        } else {
            let changes = vec![Change::Tasks(stages.clone(), TaskChange::NoFailures)];
            Saving::Replay { changes, bound: of_tasks.map(|failure| failure.lost_time).sum(), spread: Spread::MEASURED }
        };
        Candidate {
            kind: if failure.is_fatal { FindingKind::Fatal } else { FindingKind::Risk },
            place: place.unwrap_or_default(),
            cause: Cause::Named(position.to_string()),
            title,
            evidence: self.evidence(position),
            advice: self.cures(failure, &stages),
            stages,
            saving,
            ..Candidate::default()
        }
    }

    fn evidence(&self, position: usize) -> String {
        let (analysis, run, failure) = (self.analysis, self.analysis.run, &self.analysis.failures[position]);
        let message = shorten(failure.message(), MAX_MESSAGE_CHARS);
        let (attempts, executors) = (count(failure.count, "task attempt"), failure.executors.iter());
        let executors = list(executors.map(|&executor| &run.executors[executor].id), 3);
        let mut sentences = vec![match (failure.source, &failure.messages[..]) {
            (FailureSource::Tasks, [(first, times), (second, others)])
                if first.len() + second.len() <= MAX_MESSAGE_CHARS =>
            {
                format!("{attempts} failed, {times} with {first} and {others} with {second}")
            }
            (FailureSource::Tasks, [_, _, ..]) => format!("{attempts} failed, the first with {message}"),
            (FailureSource::Tasks, _) => format!("{attempts} failed with {message}"),
            (FailureSource::Executors, _) if failure.count == 1 => format!("Executor {executors} went with: {message}"),
            (FailureSource::Executors, _) => format!("Executors {executors} went with: {message}"),
            (FailureSource::StuckTasks, _) => format!("{message}. Executor: {executors}"),
            _ => message,
        }];
        let code = failure.trace.as_ref().and_then(|trace| trace.code.as_ref());
        sentences.extend(code.map(|code| format!("It came from {}", code.place)));
        if failure.source == FailureSource::Executors {
            let of_tasks = analysis.with_echoes(position).filter(|failure| failure.source == FailureSource::Tasks);
            let failed = count(of_tasks.map(|failure| failure.count).sum(), "task attempt");
            let redone: u64 = run.stages.iter().map(|stage| u64::from(stage.resubmitted)).sum();
            let redone = (redone > 0).then(|| format!(", and the run repeated {}", count(redone, "finished task")));
            sentences.push(format!("{failed} failed{}", redone.unwrap_or_default()));
        }
        if failure.reading.alternative.is_some() {
            sentences.push("The cause is likely, but not certain".to_owned());
        }
        sentences.into_iter().map(|sentence| if sentence.ends_with('.') { sentence } else { sentence + "." }).join(" ")
    }
}

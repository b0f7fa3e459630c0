//! Tells first causes from their echoes, and finds the one that ended the application.

use itertools::Itertools;

use super::{Failure, FailureKind, FailureSource};
use crate::spark::failures::{FailureCause, Reading};
use crate::timeline::{Outcome, Run};
use crate::units::{Millis, Timestamp};

/// The driver can take a heartbeat timeout to notice that an executor has gone.
const NOTICE_TIME: Millis = Millis::seconds(120);
/// A driver that stops takes its executors with it, and logs its own end a moment later.
const SHUTDOWN_TIME: Millis = Millis::seconds(5);
/// Each group is held against these many others. Only a run that has lost all order has more.
const MAX_LINKED: usize = 500;

pub(super) fn link_echoes(run: &Run, failures: &mut [Failure]) {
    let linked = failures.len().min(MAX_LINKED);
    for at in 0..linked {
        let causes = (0..linked).filter(|&other| other != at && follows_from(run, &failures[at], &failures[other]));
        // Of two that could each follow from the other, the earlier is the cause.
        let causes = causes.filter(|&other| root(failures, other) != at);
        let began = failures[at].seen.start;
        failures[at].echo_of =
            causes.min_by_key(|&other| (failures[other].seen.start - began).max(began - failures[other].seen.end));
    }
    for at in 0..linked {
        failures[at].echo_of = failures[at].echo_of.map(|cause| root(failures, cause));
    }
}

fn root(failures: &[Failure], at: usize) -> usize {
    std::iter::successors(Some(at), |&at| failures[at].echo_of).last().unwrap_or(at)
}

fn follows_from(run: &Run, echo: &Failure, cause: &Failure) -> bool {
    use FailureSource::*;
    let shares_executor = || !echo.executors.is_disjoint(&cause.executors);
    let is_near = |time: Timestamp, margin| cause.seen.start <= time + margin && time <= cause.seen.end + margin;
    // A loss and its tasks have the same reason, and a task that lost its executor has no trace.
    let has_lost_executor = echo.source == Tasks && echo.kind != FailureKind::Exception && echo.trace.is_none();
    match (echo.source, cause.source) {
        (Executors, Tasks) => {
            let is_vague = echo.cause().is_memory() || echo.cause() == FailureCause::ExecutorLost;
            let is_deadly = cause.cause().is_memory() && cause.trace.is_some();
            is_vague && is_deadly && shares_executor() && is_near(echo.seen.start, NOTICE_TIME)
        }
        (Executors | Tasks, Job) if cause.cause() == FailureCause::Shutdown => {
            let is_loss = echo.source == Executors || echo.kind != FailureKind::Exception;
            let is_vague = matches!(
                echo.cause(),
                FailureCause::ExecutorLost | FailureCause::FetchFailed | FailureCause::Reclaimed
            );
            is_loss && is_vague && is_near(echo.seen.start, SHUTDOWN_TIME)
        }
        (Tasks, Executors) if echo.cause() == FailureCause::FetchFailed => {
            cause.seen.start <= echo.seen.end + NOTICE_TIME
        }
        (Tasks, Executors) => (has_lost_executor || echo.kind == FailureKind::ExecutorLost) && shares_executor(),
        (Tasks, Tasks) => echo.kind == FailureKind::ExecutorLost && cause.cause().is_memory() && shares_executor(),
        (Job, StuckTasks) => echo.cause().is_interruption() && !echo.stages.is_disjoint(&cause.stages),
        (Job, Tasks | Job | Query | Stream) => {
            let is_of_same_work = echo.query.is_some() && echo.query == cause.query || cause.source == Stream;
            echo.cause() == FailureCause::Cancelled && is_of_same_work && is_near(echo.seen.start, SHUTDOWN_TIME)
        }
        (Stream, Tasks) => {
            let stream = echo.stream.map(|stream| &run.streams[stream].id);
            let mut batches = cause.stages.iter().filter_map(|&stage| run.jobs[run.stages[stage].job].batch.as_ref());
            echo.cause() == cause.cause()
                && is_near(echo.seen.start, SHUTDOWN_TIME)
                && batches.any(|(id, _)| Some(id) == stream)
        }
        _ => false,
    }
}

pub(super) fn mark_fatal(run: &Run, failures: &mut Vec<Failure>) {
    if run.outcome() != Outcome::Failed {
        return;
    }
    if let Some(last) = last_failure(run, failures) {
        let first = root(failures, last);
        failures[first].is_fatal = true;
        return;
    }
    let message = match (run.last_error(), run.application.exit_code) {
        (Some(error), _) if error.is_empty() => "Its last job failed without a message".to_owned(),
        (Some(error), _) => super::root_cause(error),
        (None, Some(code)) if code != 0 => format!("It exited with code {code} outside any job"),
        (None, _) => "A later attempt replaced it".to_owned(),
    };
    let (reading, end) = (Reading::certain(FailureCause::Driver), run.application.span.end);
    failures.push(Failure { is_fatal: true, ..Failure::new(FailureSource::Application, reading, message, end) });
}

/// The failure that the application's last error belongs to.
fn last_failure(run: &Run, failures: &[Failure]) -> Option<usize> {
    let latest = |is_wanted: &dyn Fn(&Failure) -> bool| {
        let wanted = failures.iter().positions(is_wanted);
        wanted.max_by_key(|&at| (failures[at].seen.end, failures[at].source))
    };
    let of_stream = || {
        let id = &run.fatal_stream()?.id;
        latest(&|failure| failure.stream.is_some_and(|stream| run.streams[stream].id == *id))
    };
    let of_job = || {
        let job = run.fatal_job()?;
        let own = latest(&|failure| failure.source == FailureSource::Job && failure.seen.end >= job.span.end);
        let stage = job.stages.iter().rfind(|&&stage| run.stages[stage].error.is_some());
        own.or_else(|| latest(&|failure| stage.is_some_and(|stage| failure.stages.contains(stage))))
    };
    let of_query = || {
        let end = run.fatal_query()?.span.end;
        latest(&|failure| failure.seen.end + SHUTDOWN_TIME >= end)
    };
    let hang = || latest(&|failure| failure.source == FailureSource::StuckTasks);
    of_stream().or_else(of_job).or_else(of_query).or_else(hang)
}

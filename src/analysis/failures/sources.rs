//! Gathers the errors of tasks, executors, streams, jobs and queries, and groups those of one cause.

use std::collections::hash_map::Entry;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::message::{pattern, root_cause};
use super::{Failure, FailureKind, FailureSource, stuck};
use crate::spark::failures::{FailureCause, Reading};
use crate::timeline::{EndReason, Run, StageIndex, TaskError};
use crate::units::Timestamp;

/// Messages that hold an id are all distinct.
const MAX_MESSAGES: usize = 20;

pub(super) fn grouped(run: &Run) -> Vec<Failure> {
    let mut groups = Groups::default();
    let errors = run.stages.iter_enumerated().flat_map(|(at, stage)| stage.errors.iter().map(move |error| (at, error)));
    // Reading a message is the costly part, and most recur.
    let mut read = FxHashMap::default();
    for (stage, error) in errors.sorted_by_key(|(_, error)| error.span.end) {
        let known = read.entry((error.reason, &error.class, &error.message)).or_insert_with(|| read_task(run, error));
        groups.add(of_task(run, stage, error, known.clone()));
    }
    for (executor, removal) in run.lost_executors().sorted_by_key(|(_, removal)| removal.time) {
        let (reading, message) = (Reading::of_loss(&removal.reason, &run.conf()), root_cause(&removal.reason));
        let failure = Failure::new(FailureSource::Executors, reading, message, removal.time);
        groups.add(Failure { executors: [executor].into(), ..failure });
    }
    groups.all.extend(stuck::find(run));

    // Each level repeats the error of the one below it, which says more.
    let mut told: FxHashSet<_> = groups.all.iter().map(|failure| pattern(failure.message())).collect();
    for (position, stream) in run.streams.iter().enumerate() {
        let Some((error, end)) = stream.error.as_ref().zip(stream.end) else { continue };
        let failure = of_driver(FailureSource::Stream, error, end);
        told.insert(pattern(failure.message()));
        groups.all.push(Failure { stream: Some(position), trace: stream.trace.clone(), ..failure });
    }
    let mut told_queries = FxHashSet::default();
    for job in run.jobs.iter().filter(|job| !job.replanned) {
        let Some(error) = job.error.as_ref().filter(|error| !error.is_empty()) else { continue };
        let failure = of_driver(FailureSource::Job, error, job.span.end);
        let stage = job.stages.iter().copied().rfind(|&stage| run.stages[stage].error.is_some());
        let has_task_errors = stage.is_some_and(|stage| !run.stages[stage].errors.is_empty());
        let is_own = failure.cause().is_interruption() || failure.cause() == FailureCause::ResultSize;
        if failure.cause() != FailureCause::Cancelled {
            told_queries.extend(job.query);
        }
        if is_own || !has_task_errors {
            let stages = stage.or(job.stages.last().copied()).into_iter().collect();
            groups.add(Failure { stages, query: job.query, trace: job.trace.clone(), ..failure });
        }
    }
    // An outer query fails with the error of the one inside it.
    let told_roots: FxHashSet<_> = told_queries.into_iter().map(|query| run.queries[query].root).collect();
    for (position, query) in run.queries.iter_enumerated().filter(|(_, query)| !told_roots.contains(&query.root)) {
        let Some(error) = &query.error else { continue };
        let failure = of_driver(FailureSource::Query, error, query.span.end);
        if !told.contains(&pattern(failure.message())) && !failure.cause().is_interruption() {
            groups.add(Failure { query: Some(position), trace: query.trace.clone(), ..failure });
        }
    }
    groups.all.sort_by_key(|failure| (failure.seen.start, failure.source));
    groups.all
}

#[derive(Default)]
struct Groups {
    all: Vec<Failure>,
    positions: FxHashMap<(FailureSource, FailureKind, Reading, String), usize>,
}

impl Groups {
    fn add(&mut self, one: Failure) {
        // The message of a fetch failure is whatever broke the connection.
        let pattern = if one.kind == FailureKind::FetchFailed { String::new() } else { pattern(one.message()) };
        let group = match self.positions.entry((one.source, one.kind, one.reading, pattern)) {
            Entry::Occupied(position) => &mut self.all[*position.get()],
            Entry::Vacant(position) => {
                position.insert(self.all.len());
                return self.all.push(one);
            }
        };
        match group.messages.iter().position(|(message, _)| message == one.message()) {
            Some(known) => group.messages[known].1 += 1,
            None if group.messages.len() < MAX_MESSAGES => group.messages.extend(one.messages),
            None => {}
        }
        group.count += 1;
        group.seen = group.seen.cover(one.seen);
        group.lost_time += one.lost_time;
        group.stages.extend(one.stages);
        group.executors.extend(one.executors);
        group.trace = group.trace.take().or(one.trace);
    }
}

fn read_task(run: &Run, error: &TaskError) -> (FailureKind, Reading, String) {
    let whole = match (&error.class, &*error.message) {
        (Some(class), "") => class.to_string(),
        (Some(class), message) => format!("{class}: {message}"),
        (None, "") => format!("{:?}", error.reason),
        (None, message) => message.to_owned(),
    };
    let message = root_cause(&whole);
    let by_message = || Reading::of_message(&message).or_else(|| Reading::of_message(&whole));
    // An executor that is going down turns its next tasks away.
    let is_rejected = message.starts_with("RejectedExecutionException") && message.contains("TaskRunner");
    let (kind, reading) = match error.reason {
        EndReason::FetchFailed => {
            let own = by_message().filter(|own| own.cause.is_memory() || own.cause == FailureCause::LocalDisk);
            return (FailureKind::FetchFailed, own.unwrap_or(Reading::certain(FailureCause::FetchFailed)), message);
        }
        EndReason::ExecutorLostFailure | EndReason::TaskResultLost => {
            (FailureKind::ExecutorLost, Reading::of_loss(&whole, &run.conf()))
        }
        _ if is_rejected => (FailureKind::ExecutorLost, Reading::certain(FailureCause::ExecutorLost)),
        _ => (FailureKind::Exception, by_message().unwrap_or(Reading::certain(FailureCause::Exception))),
    };
    let kind = match reading.cause {
        FailureCause::Heap => FailureKind::OutOfHeap,
        FailureCause::ContainerMemory | FailureCause::PythonMemory => FailureKind::ContainerKilled,
        _ => kind,
    };
    (kind, reading, message)
}

fn of_task(run: &Run, stage: StageIndex, error: &TaskError, known: (FailureKind, Reading, String)) -> Failure {
    let (kind, reading, message) = known;
    Failure {
        kind,
        lost_time: error.span.length(),
        stages: [stage].into(),
        executors: [error.executor].into(),
        query: run.jobs[run.stages[stage].job].query,
        trace: error.trace.clone(),
        ..Failure::new(FailureSource::Tasks, reading, message, error.span.end)
    }
}

fn of_driver(source: FailureSource, error: &str, time: Timestamp) -> Failure {
    let message = root_cause(error);
    let is_cancelled = message.contains("cancelled") || message.starts_with("InterruptedException");
    let reading = match Reading::of_message(&message).or_else(|| Reading::of_message(error)) {
        // A stream also reports the errors of its tasks.
        Some(Reading { cause: FailureCause::Heap, .. }) if source != FailureSource::Stream => {
            Reading::certain(FailureCause::DriverHeap)
        }
        Some(reading) => reading,
        None if is_cancelled => Reading::certain(FailureCause::Cancelled),
        None => Reading::certain(FailureCause::Exception),
    };
    Failure::new(source, reading, message, time)
}

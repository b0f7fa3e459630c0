//! Tasks that ran on long after the others of their stage, and never ended.

use itertools::Itertools;

use super::{Failure, FailureSource};
use crate::spark::failures::{FailureCause, Reading};
use crate::timeline::{Job, Run, Status, Task};
use crate::units::Millis;
use crate::words::count;

/// A task counts once it has run for this long, and for this many times as long as any that finished.
const MIN_TIME: Millis = Millis::seconds(60);
const MIN_RATIO: u64 = 5;

pub(super) fn find(run: &Run) -> impl Iterator<Item = Failure> {
    // In a job that succeeded, a missing end is a dropped event.
    let is_open = |job: &Job| job.status != Status::Succeeded && !job.replanned;
    let open = run
        .stages
        .iter_enumerated()
        .filter(move |(_, stage)| stage.status != Status::Succeeded && is_open(&run.jobs[stage.job]));
    open.filter_map(|(position, stage)| {
        let longest = stage.successes().map(Task::duration).max()?;
        let is_stuck = |task: &&Task| {
            (task.end.is_none() || task.killed()) && task.duration() >= MIN_TIME.max(longest * MIN_RATIO)
        };
        let (stuck, finished) = (stage.tasks.iter().filter(is_stuck).collect_vec(), stage.successes().count());
        let first = stuck.iter().max_by_key(|task| task.duration())?;
        // A stage that an error ended had not hung, and a few quick tasks say nothing of the others.
        let has_failed = stage.errors.iter().any(|error| error.span.end > first.span.start + MIN_TIME);
        if has_failed || stuck.len() > finished {
            return None;
        }
        let message = format!(
            "{} ran for up to {}, while {} took at most {longest}",
            count(stuck.len() as u64, "task"),
            first.duration(),
            count(finished as u64, "other")
        );
        Some(Failure {
            count: stuck.len() as u64,
            lost_time: stuck.iter().map(|task| task.duration()).sum(),
            stages: [position].into(),
            executors: stuck.iter().map(|task| task.executor).collect(),
            query: run.jobs[stage.job].query,
            ..Failure::new(
                FailureSource::StuckTasks,
                Reading::certain(FailureCause::StuckTasks),
                message,
                first.span.start,
            )
        })
    })
}

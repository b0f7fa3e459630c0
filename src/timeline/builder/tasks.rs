//! Settles the tasks of one stage attempt.

use crate::timeline::{ExecutorIndex, Stage, Status, Task};
use crate::units::{Millis, Nanos, Span, Timestamp};

/// Spark keeps logging for a moment after the application's end. Anything further out is a wrong clock.
const SHUTDOWN_GRACE: Millis = Millis::seconds(120);

/// Works out the launch order and drops repeated tasks. Returns how many ends were repeated.
pub(super) fn order(stage: &mut Stage) -> u64 {
    // Tasks are large and stay where they are; ids rise with each launch.
    let mut order: Vec<_> = stage.tasks.iter().map(|task| task.id).zip(0u32..).collect();
    order.sort_unstable();
    let repeats: Vec<_> =
        order.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| pair[1].1 as usize).collect();
    if repeats.is_empty() {
        stage.launch_order = order.iter().map(|&(_, position)| position).collect();
        return 0;
    }
    let repeated_ends = repeats.iter().filter(|&&position| stage.tasks[position].end.is_some()).count();
    let mut keep = vec![true; stage.tasks.len()];
    for position in repeats {
        keep[position] = false;
    }
    let mut keep = keep.into_iter();
    stage.tasks.retain(|_| keep.next() == Some(true));
    repeated_ends as u64 + self::order(stage)
}

/// How many of the planned tasks have no successful end in the log.
pub(super) fn missing_successes(stage: &Stage) -> u64 {
    u64::from(stage.planned_tasks).saturating_sub(stage.successes().count() as u64)
}

/// Gives a finish to tasks without an end event.
pub(super) fn infer_finishes(stage: &mut Stage, removal_of: impl Fn(ExecutorIndex) -> Option<Timestamp>) {
    if stage.tasks.last().is_none_or(|task| task.end.is_some()) {
        return;
    }
    // In a stage that succeeded the event was dropped, and the task is best taken for a usual one.
    let mut durations: Vec<_> = stage.successes().map(Task::duration).collect();
    durations.sort_unstable();
    let usual = durations.get(durations.len() / 2).filter(|_| stage.status == Status::Succeeded);
    for task in stage.tasks.iter_mut().filter(|task| task.end.is_none()) {
        let limits = [usual.map(|&usual| task.span.start + usual), removal_of(task.executor)];
        task.span = Span::new(task.span.start, limits.into_iter().flatten().fold(stage.span.end, Timestamp::min));
    }
}

/// Keeps the stage and its tasks inside the application. Returns how many lay far outside.
pub(super) fn clip(stage: &mut Stage, application: Span) -> u64 {
    let spans = stage.tasks.iter_mut().map(|task| &mut task.span).chain([&mut stage.span]);
    let mut far_outside = 0;
    for span in spans {
        let outside = (application.start - span.start).max(span.end - application.end);
        *span = span.within(application);
        if outside > SHUTDOWN_GRACE {
            far_outside += 1;
        }
    }
    far_outside
}

/// Clocks differ, and a task that is killed runs on for a moment. More than twice its duration and this is wrong.
const METRIC_GRACE: Millis = Millis::seconds(5);

/// Cuts times that cannot lie within their task to its duration. Returns how many tasks had such a time.
///
/// A task that is killed before it has noted its start reports the JVM's whole clock as its run time.
pub(super) fn cap_metrics(stage: &mut Stage) -> u64 {
    let (factor, mut capped) = (u64::from(stage.run_time_factor), 0);
    for task in &mut stage.tasks {
        let (duration, metrics) = (task.duration(), &mut task.metrics);
        let limit = duration * 2 + METRIC_GRACE;
        let longest = [metrics.gc, metrics.deserialize, metrics.fetch_wait, metrics.cpu.millis()].into_iter().max();
        if metrics.run <= limit * factor && longest.max(Some(metrics.shuffle_write_time.millis())) <= Some(limit) {
            continue;
        }
        capped += 1;
        metrics.run = metrics.run.min(duration * factor);
        // Which part of the task these really took is unknown.
        for time in [&mut metrics.gc, &mut metrics.deserialize, &mut metrics.fetch_wait] {
            *time = if *time > limit { Millis::ZERO } else { *time };
        }
        for time in [&mut metrics.cpu, &mut metrics.shuffle_write_time] {
            *time = if time.millis() > limit { Nanos::ZERO } else { *time };
        }
    }
    capped
}

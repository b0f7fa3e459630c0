//! Splits wall time into driver and executor time, and core time into used and wasted.

use itertools::Itertools;

use super::slots::TaskSpan;
use crate::stats::levels;
use crate::timeline::{Executor, PerExecutor, Run, par_map};
use crate::units::{Millis, Span, Timestamp};

#[derive(Clone, Debug, Default)]
pub struct Accounts {
    /// When at least one job ran. Its length is the executor time.
    pub jobs: Intervals,
    /// When at least one executor was alive.
    pub with_executors: Intervals,
    /// The rest of the wall time.
    pub driver_time: Millis,
    /// The sum of the executors' lifetimes.
    pub executor_time: Millis,
    pub available: Millis,
    pub used: Millis,
    /// Idle core time while no job ran, and while one did.
    pub wasted_by_driver: Millis,
    pub wasted_by_executors: Millis,
    pub used_by_executor: PerExecutor<Millis>,
    pub tasks_by_executor: PerExecutor<u64>,
    /// When each executor's first task finished. Tasks launched before that met a cold JVM.
    pub warm_since: PerExecutor<Timestamp>,
    pub peak_executors: u32,
    pub peak_cores: u64,
    /// The most common size.
    pub cores_per_executor: Option<u32>,
}

impl Accounts {
    /// For callers that need no other part of the analysis.
    pub fn of(run: &Run) -> Self {
        Self::new(run, &super::slots::task_spans(run))
    }

    pub(super) fn new(run: &Run, task_spans: &PerExecutor<Vec<TaskSpan>>) -> Self {
        let jobs = Intervals::union(run.jobs.iter().map(|job| job.span));
        let workers = || run.workers().map(|(_, executor)| executor);
        let busy = par_map(&run.executors, |index, executor| busy(executor, &task_spans[index], &jobs));
        let available: Millis = workers().map(|executor| executor.life.length() * executor.cores.into()).sum();
        let offered_to_jobs: Millis =
            workers().map(|executor| jobs.overlap(executor.life) * executor.cores.into()).sum();
        let used: Millis = busy.iter().map(|&(used, _)| used).sum();
        let wasted_by_executors = offered_to_jobs - busy.iter().map(|&(_, in_jobs)| in_jobs).sum();
        let sizes = workers().counts_by(|executor| executor.cores);
        Self {
            driver_time: run.application.span.length() - jobs.total(),
            with_executors: Intervals::union(workers().map(|executor| executor.life)),
            executor_time: workers().map(|executor| executor.life.length()).sum(),
            available,
            used,
            wasted_by_driver: available - used - wasted_by_executors,
            wasted_by_executors,
            used_by_executor: busy.into_iter().map(|(used, _)| used).collect(),
            warm_since: task_spans
                .iter()
                .map(|task_spans| task_spans.first().map(|first| first.span.end).unwrap_or_default())
                .collect(),
            tasks_by_executor: task_spans.iter().map(|task_spans| task_spans.len() as u64).collect(),
            peak_executors: peak(workers().map(|executor| (executor.life, 1))) as u32,
            peak_cores: peak(workers().map(|executor| (executor.life, executor.cores))),
            cores_per_executor: sizes.into_iter().max_by_key(|&(cores, count)| (count, cores)).map(|(cores, _)| cores),
            jobs,
        }
    }

    pub fn utilization(&self) -> Option<f64> {
        self.used.over(self.available)
    }
}

/// The highest sum of weights at one time. A replacement that arrives as another leaves adds nothing.
pub(super) fn peak(lives: impl Iterator<Item = (Span, u32)>) -> u64 {
    let changes = lives.flat_map(|(life, weight)| {
        let end = life.end.max(life.start + Millis(1));
        [(life.start, i64::from(weight)), (end, -i64::from(weight))]
    });
    levels(changes).map(|(_, level)| level).max().unwrap_or(0) as u64
}

/// An executor's busy core time, in all and while a job ran.
///
/// Spark reuses a slot before it stamps the last task's finish, so tasks can seem to need more cores than there are.
fn busy(executor: &Executor, task_spans: &[TaskSpan], jobs: &Intervals) -> (Millis, Millis) {
    let mut ends: Vec<_> = task_spans.iter().map(|task_span| (task_span.span.end, task_span.cpus)).collect();
    ends.sort_unstable_by_key(|&(end, _)| end);
    let starts = task_spans.iter().map(|task_span| (task_span.span.start, i64::from(task_span.cpus)));
    let changes =
        starts.merge_by(ends.into_iter().map(|(end, cpus)| (end, -i64::from(cpus))), |start, end| start.0 <= end.0);
    let (mut used, mut in_jobs) = (Millis::ZERO, Millis::ZERO);
    let (mut wanted, mut level, mut since) = (0, 0, executor.life.start);
    for (time, change) in changes {
        wanted += change;
        let next_level = wanted.clamp(0, executor.cores.into()) as u64;
        if next_level != level {
            let span = Span::new(since, time).within(executor.life);
            used += span.length() * level;
            in_jobs += jobs.overlap(span) * level;
            (level, since) = (next_level, time);
        }
    }
    (used, in_jobs)
}

/// Spans that do not touch, in order, each with the total length of those before it.
#[derive(Clone, Debug, Default)]
pub struct Intervals(Vec<(Span, Millis)>);

impl Intervals {
    pub fn union(spans: impl Iterator<Item = Span>) -> Self {
        let merged = spans.sorted().coalesce(|a, b| if b.start <= a.end { Ok(a.cover(b)) } else { Err((a, b)) });
        let running =
            merged.scan(Millis::ZERO, |total, span| Some((span, std::mem::replace(total, *total + span.length()))));
        Self(running.collect())
    }

    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.0.iter().map(|&(span, _)| span)
    }

    pub fn total(&self) -> Millis {
        self.0.last().map_or(Millis::ZERO, |&(span, before)| before + span.length())
    }

    /// How much of `span` the intervals cover.
    pub fn overlap(&self, span: Span) -> Millis {
        self.before(span.end) - self.before(span.start)
    }

    fn before(&self, time: Timestamp) -> Millis {
        let begun = &self.0[..self.0.partition_point(|(span, _)| span.start < time)];
        begun.last().map_or(Millis::ZERO, |&(span, before)| before + (time.min(span.end) - span.start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(start: u64, end: u64) -> Span {
        Span::new(Timestamp(start), Timestamp(end))
    }

    #[test]
    fn overlapping_jobs_count_once() {
        let jobs = Intervals::union([span(20, 30), span(0, 10), span(5, 12)].into_iter());
        assert_eq!((jobs.total(), jobs.overlap(span(11, 25))), (Millis(22), Millis(6)));
    }

    #[test]
    fn an_executor_is_never_more_than_full() {
        let executor = Executor { cores: 1, life: span(0, 100), ..Executor::default() };
        let task_spans = [span(0, 12), span(10, 30)].map(|span| TaskSpan { span, cpus: 1, stage: 0.into(), task: 0 });
        let jobs = Intervals::union([span(0, 20)].into_iter());
        assert_eq!(busy(&executor, &task_spans, &jobs), (Millis(30), Millis(20)));
    }
}

//! A run's metrics over time, as if it had been watched.

use std::collections::BTreeMap;

use super::Metric::*;
use super::totals::{add_shares, add_task_metrics};
use super::{Key, Readings, Snapshot, Subject, hosts, levels};
use crate::analysis::Analysis;
use crate::analysis::series::{Grid, Series};
use crate::timeline::TaskMetrics;
use crate::units::{Millis, Timestamp};

/// A query looks back five minutes for a sample, so a long run still gets one each minute.
const LONGEST_STEP_SECONDS: u64 = 60;
const USUAL_STEPS: u64 = 200;
/// A week of minutes. A longer run gets longer steps, unless the user asks for up to ten times as many.
const MOST_USUAL_STEPS: u64 = 10_080;
const MAX_STEPS: u64 = 10 * MOST_USUAL_STEPS;

pub struct MetricHistory {
    pub subject: Option<Subject>,
    /// Each in order of time.
    pub series: BTreeMap<Key, Vec<(Timestamp, f64)>>,
}

/// The tasks that ended in one step.
#[derive(Clone, Default)]
struct Ended {
    succeeded: u64,
    failed: u64,
    killed: u64,
    metrics: TaskMetrics,
}

impl MetricHistory {
    /// `last` is how the run stood at its end. It adds the figures that have no history.
    pub fn new(analysis: &Analysis, last: &Snapshot, step: Option<Millis>, with_hosts: bool) -> Self {
        let (run, wall) = (analysis.run, analysis.wall());
        let usual = Millis::seconds(wall.per(USUAL_STEPS).0.div_ceil(1000).clamp(1, LONGEST_STEP_SECONDS));
        let usual = usual.max(wall.per(MOST_USUAL_STEPS));
        let grid = Grid::with_step(run.application.span, step.unwrap_or(usual).max(wall.per(MAX_STEPS)));
        let series = Series::on(analysis, grid);
        let mut history = Self { subject: last.subject.clone(), series: BTreeMap::new() };
        history.add_cluster(analysis, &series);
        for host in with_hosts.then(|| series.hosts()).into_iter().flatten() {
            for (point, step) in host.points.iter().zip(host.first_step..) {
                history.record(grid.span(step).end, |readings| hosts::add_point(&host.name, point, readings));
            }
        }
        for (name, stream) in levels::streams(run) {
            for batch in &stream.batches {
                let end = (batch.start + batch.duration_ms).min(run.application.span.end);
                history.record(end, |readings| levels::stream_batch(name, batch, readings));
            }
        }
        history.record(run.application.span.end, |readings| readings.merge(&last.readings, 1.0));
        history
    }

    fn add_cluster(&mut self, analysis: &Analysis, series: &Series) {
        let (grid, cluster) = (series.grid, series.cluster());
        let (mut so_far, measured) = (Readings::default(), analysis.measured());
        for ((point, ended), step) in cluster.iter().zip(ended_by_step(analysis, grid)).zip(0..) {
            let span = grid.span(step);
            so_far.add(Wall, span.length());
            so_far.add(Driver, span.length() - analysis.accounts.jobs.overlap(span));
            so_far.add(CoreAvailable, span.length().scaled(point.cores_allocated));
            so_far.add(CoreUsed, span.length().scaled(point.cores_busy));
            for (status, count) in [("succeeded", ended.succeeded), ("failed", ended.failed), ("killed", ended.killed)]
            {
                so_far.add_to(Tasks, status, count);
            }
            add_task_metrics(&mut so_far, &ended.metrics, measured);
            self.record(span.end, |readings| {
                readings.merge(&so_far, 1.0);
                add_shares(readings);
                readings.add(Running, true);
                readings.add(Executors, point.executors);
                readings.add(Cores, point.cores_allocated);
                readings.add(ActiveTasks, point.running_tasks);
            });
        }
    }

    /// A series takes one value at a time, so a later word on the same moment replaces the earlier.
    fn record(&mut self, time: Timestamp, measure: impl FnOnce(&mut Readings)) {
        let mut readings = Readings::default();
        measure(&mut readings);
        for (key, value) in readings.0 {
            let points = self.series.entry(key).or_default();
            points.truncate(points.partition_point(|&(earlier, _)| earlier < time));
            points.push((time, value));
        }
    }
}

fn ended_by_step(analysis: &Analysis, grid: Grid) -> Vec<Ended> {
    let (run, mut steps) = (analysis.run, vec![Ended::default(); grid.steps()]);
    for stage in &run.stages {
        for task in &stage.tasks {
            let step = (task.span.end - run.application.span.start - Millis(1)).0 / grid.step().0;
            let ended = &mut steps[(step as usize).min(grid.steps() - 1)];
            ended.succeeded += u64::from(task.succeeded());
            ended.failed += u64::from(task.failed());
            ended.killed += u64::from(task.killed());
            ended.metrics += &TaskMetrics { run: stage.run_time(&task.metrics), ..task.metrics };
        }
    }
    steps
}

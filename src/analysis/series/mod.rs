//! The cluster's activity over time, as a monitor would have sampled it.
//!
//! A log has totals for each task and no readings in between, so a task's CPU time and bytes are spread evenly from
//! its launch to its finish.

mod grid;
mod lanes;
mod marks;
mod spread;
mod sums;

pub use grid::Grid;
use itertools::Itertools;
pub use lanes::{held, lanes};
pub use marks::{Mark, TaskMarks};
pub use spread::Spread;
use sums::{ExecutorSums, StepSums, Sums};

use super::Analysis;
use crate::timeline::{ExecutorIndex, Measured};
use crate::units::{Bytes, Text};

/// Sorts executors' ids as the numbers that they are.
pub fn by_number(id: &str) -> (usize, &str) {
    (id.len(), id)
}

/// The whole cluster, its hosts and its executors on one grid. Each is worked out when it is asked for.
pub struct Series<'a> {
    pub grid: Grid,
    analysis: &'a Analysis<'a>,
    measured: Measured,
    sums: ExecutorSums<'a>,
}

/// One host or executor, from its arrival to its end.
#[derive(Clone, Debug)]
pub struct Track {
    /// The executor's id or the host's name.
    pub name: Text,
    pub host: Text,
    /// The step of the grid that the first point belongs to.
    pub first_step: usize,
    pub points: Vec<Point>,
}

/// Means over one step. What the log cannot tell is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub executors: f64,
    pub cores_allocated: f64,
    pub cores_busy: f64,
    pub running_tasks: f64,
    /// Running, or waiting for a slot. A waiting task has no executor yet, so it counts only for the cluster.
    pub runnable_tasks: f64,
    /// The cores' worth of CPU that task threads used. Python workers and the collector are not in it.
    pub cpu_cores: Option<f64>,
    /// The share of task time that was spent paused for garbage collection.
    pub gc_share: Option<f64>,
    /// Each executor's latest sample, or its highest within the step: their sum, and the largest.
    pub heap: Option<Bytes>,
    pub fullest_heap: Option<Bytes>,
    /// This and the rest: bytes a second.
    pub input_rate: Option<f64>,
    pub output_rate: Option<f64>,
    pub shuffle_read_rate: Option<f64>,
    pub shuffle_write_rate: Option<f64>,
    /// The part of the shuffle read that came from another executor.
    pub remote_read_rate: Option<f64>,
}

impl<'a> Series<'a> {
    /// Divides the run into at most `steps` steps.
    pub fn new(analysis: &'a Analysis, steps: usize) -> Self {
        Self::on(analysis, Grid::new(analysis.run.application.span, steps))
    }

    pub fn on(analysis: &'a Analysis, grid: Grid) -> Self {
        Self { grid, analysis, measured: analysis.measured(), sums: ExecutorSums::new(analysis, grid) }
    }

    /// A point for each step of the grid.
    pub fn cluster(&self) -> Vec<Point> {
        let run = self.analysis.run;
        let mut total = sums::waiting(run, self.grid);
        self.sums.add_to(&mut total, &run.workers().map(|(position, _)| position).collect_vec());
        self.points(&total)
    }

    /// In order of name.
    pub fn hosts(&self) -> impl Iterator<Item = Track> {
        let hosts = self.analysis.run.workers().map(|(position, executor)| (&executor.host, position)).into_group_map();
        hosts.into_iter().sorted().map(|(host, executors)| self.track(host, host, &executors))
    }

    /// In the order of [`crate::timeline::Run::workers`].
    pub fn executors(&self) -> impl Iterator<Item = Track> {
        self.analysis.run.workers().map(|(position, executor)| self.track(&executor.id, &executor.host, &[position]))
    }

    fn track(&self, name: &Text, host: &Text, executors: &[ExecutorIndex]) -> Track {
        let step_sums = self.sums.sum(executors);
        Track { name: name.clone(), host: host.clone(), first_step: step_sums.first, points: self.points(&step_sums) }
    }

    fn points(&self, step_sums: &StepSums) -> Vec<Point> {
        let point = |(sums, step): (&Sums, usize)| sums.point(self.grid.span(step).length(), self.measured);
        step_sums.steps.iter().zip(step_sums.first..).map(point).collect()
    }
}

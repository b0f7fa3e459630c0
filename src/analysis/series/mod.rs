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
use sums::{Stretch, Sums};

use super::Analysis;
use crate::units::{Bytes, Text};

/// Sorts executors' ids as the numbers that they are.
pub fn by_number(id: &str) -> (usize, &str) {
    (id.len(), id)
}

#[derive(Clone, Debug)]
pub struct Series {
    pub grid: Grid,
    /// A point for each step of the grid.
    pub cluster: Vec<Point>,
    /// In order of name.
    pub hosts: Vec<Track>,
    /// In the order of [`crate::timeline::Run::workers`].
    pub executors: Vec<Track>,
    /// The heap of one executor.
    pub heap_limit: Bytes,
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

impl Series {
    /// Divides the run into at most `steps` steps.
    pub fn new(analysis: &Analysis, steps: usize) -> Self {
        Self::on(analysis, Grid::new(analysis.run.application.span, steps))
    }

    pub fn on(analysis: &Analysis, grid: Grid) -> Self {
        let (run, measured) = (analysis.run, analysis.measured());
        let by_executor = sums::by_executor(analysis, grid);
        let points = |stretch: &Stretch| {
            let point = |(sums, step): (&Sums, usize)| sums.point(grid.span(step).length(), measured);
            stretch.steps.iter().zip(stretch.first..).map(point).collect_vec()
        };
        let track = |name: &Text, host: &Text, stretch: &Stretch| Track {
            name: name.clone(),
            host: host.clone(),
            first_step: stretch.first,
            points: points(stretch),
        };
        let workers = || run.workers().map(|(position, executor)| (executor, &by_executor[position]));
        let on_hosts = workers().map(|(executor, stretch)| (&executor.host, stretch)).into_group_map();
        let hosts = on_hosts.into_iter().map(|(host, stretches)| track(host, host, &Stretch::sum(&stretches)));
        let waiting = sums::waiting(run, grid);
        let everything = workers().map(|(_, stretch)| stretch).chain([&waiting]).collect_vec();
        Self {
            grid,
            cluster: points(&Stretch::sum(&everything)),
            hosts: hosts.sorted_by_key(|host| host.name.clone()).collect(),
            executors: workers().map(|(executor, stretch)| track(&executor.id, &executor.host, stretch)).collect(),
            heap_limit: analysis.memory.heap,
        }
    }
}

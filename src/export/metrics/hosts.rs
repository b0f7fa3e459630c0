//! What an application does to each of its hosts.

use typed_index_collections::ti_vec;

use super::Metric::*;
use super::Readings;
use super::totals::is_active;
use crate::analysis::Analysis;
use crate::analysis::series::{Point, Series};
use crate::timeline::{PerExecutor, Run, TaskMetrics};
use crate::units::{Millis, ratio};

pub(super) fn add_point(host: &str, point: &Point, readings: &mut Readings) {
    readings.add_to(HostCores, host, point.cores_allocated);
    readings.add_to(HostLoad, host, point.cores_busy);
    readings.add_to(HostCpu, host, point.cpu_cores);
    readings.add_to(HostMemory, host, point.heap);
    readings.add_to(HostNetwork, host, point.remote_read_rate);
}

/// Means over the whole run, and the highest heap.
pub fn add_means(analysis: &Analysis, readings: &mut Readings) {
    for host in Series::new(analysis, 1).hosts() {
        for point in &host.points {
            add_point(&host.name, point, readings);
        }
    }
}

#[derive(Clone, Default)]
struct Activity {
    running: u32,
    busy_cores: u32,
    finished_time: Millis,
    finished: TaskMetrics,
}

/// At the end of a log that goes on. A task has no metrics until it ends, so those that run are taken to use CPU and
/// network at the pace of those that have just finished on their executor.
pub fn add_current(run: &Run, readings: &mut Readings) {
    let mut activities: PerExecutor<_> = ti_vec![Activity::default(); run.executors.len()];
    for (stage, task) in run.stages.iter().flat_map(|stage| stage.tasks.iter().map(move |task| (stage, task))) {
        let activity = &mut activities[task.executor];
        if task.measured.cpu {
            activity.finished_time += task.duration();
            activity.finished += &task.metrics;
        } else if task.end.is_none() && is_active(run, stage) {
            activity.running += 1;
            activity.busy_cores += stage.task_cpus;
        }
    }
    let live = run.workers().filter(|(_, executor)| executor.removal.is_none());
    for (executor, activity) in live.map(|(position, executor)| (executor, &activities[position])) {
        let per_ms = |amount| match activity.running {
            0 => Some(0.0),
            running => ratio(amount, activity.finished_time.0).map(|pace| pace * f64::from(running)),
        };
        let point = Point {
            cores_allocated: executor.cores.into(),
            cores_busy: activity.busy_cores.min(executor.cores).into(),
            cpu_cores: per_ms(activity.finished.cpu.millis().0),
            heap: executor.samples.last().map(|sample| sample.heap),
            remote_read_rate: per_ms(activity.finished.remote_read.0).map(|bytes| bytes * 1000.0),
            ..Point::default()
        };
        add_point(&executor.host, &point, readings);
    }
}

//! The driver's part in a replay: which of its moments comes next, and when.

use std::sync::Arc;

use typed_index_collections::ti_vec;

use crate::analysis::driver::{Graph, NodeIndex, NodeKind, PerNode};
use crate::timeline::{PerJob, Run};
use crate::units::{Millis, Timestamp};

/// The driver's graph, turned round for running forwards.
pub(super) struct DriverModel {
    pub graph: Graph,
    origin: Timestamp,
    followers: PerNode<Vec<NodeIndex>>,
    pub job_ends: PerJob<NodeIndex>,
}

impl DriverModel {
    pub(super) fn new(graph: Graph, run: &Run) -> Arc<Self> {
        let mut followers: PerNode<_> = ti_vec![Vec::new(); graph.nodes.len()];
        let mut job_ends: PerJob<_> = ti_vec![NodeIndex::START; run.jobs.len()];
        for (position, node) in graph.nodes.iter_enumerated() {
            match node.kind {
                NodeKind::JobEnd(job) => job_ends[job] = position,
                _ if node.is_queued => {}
                _ => {
                    for &earlier in &node.after {
                        followers[earlier].push(position);
                    }
                }
            }
        }
        Arc::new(Self { graph, origin: run.application.span.start, followers, job_ends })
    }
}

/// How far the driver has come.
pub(super) struct DriverProgress<'a> {
    driver: &'a DriverModel,
    waits_left: PerNode<u32>,
    /// For each thread pool, how many of its threads have come free.
    handed_out: Vec<usize>,
}

impl<'a> DriverProgress<'a> {
    pub(super) fn new(driver: &'a DriverModel) -> Self {
        let waits_left = driver.graph.nodes.iter().map(|node| node.after.len() as u32).collect();
        Self { driver, waits_left, handed_out: vec![0; driver.graph.queues.len()] }
    }

    /// Notes that a node has happened, and calls `schedule` with the time of each node that no longer waits.
    pub(super) fn reached(&mut self, position: NodeIndex, now: Millis, mut schedule: impl FnMut(Millis, NodeIndex)) {
        let DriverModel { graph, origin, followers, .. } = self.driver;
        let mut proceed_to = |next: NodeIndex| {
            let node = &graph.nodes[next];
            let earliest = if node.is_timed { node.time - *origin } else { Millis::ZERO };
            schedule(earliest.max(now + node.delay), next);
        };
        for &follower in &followers[position] {
            self.waits_left[follower] -= 1;
            if self.waits_left[follower] == 0 {
                proceed_to(follower);
            }
        }
        if let Some(pool) = graph.nodes[position].frees {
            if let Some(&next) = graph.queues[pool].get(self.handed_out[pool]) {
                proceed_to(next);
            }
            self.handed_out[pool] += 1;
        }
    }
}

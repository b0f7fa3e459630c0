//! The machines that a run held, which are what people pay for.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::accounts::peak;
use super::{Accounts, Intervals};
use crate::spark::settings::DRIVER_MEMORY;
use crate::spark::{Platform, nodes};
use crate::timeline::{ExecutorIndex, Run};
use crate::units::{Bytes, Millis, Text};
use crate::words::count;

/// The machines that a run held. A node without an executor is not in its log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Nodes {
    /// The most hosts that had an executor at once. `null` on Kubernetes, where the log names pods and no nodes.
    pub count: Option<u32>,
    /// The most executors that one host had at once.
    pub executors_per_node: u32,
    /// The time that each host had an executor, summed.
    pub node_ms: Option<Millis>,
    /// The workers' instance type.
    pub node_type: Option<Text>,
    /// Whether the workers were asked for as spot nodes.
    pub spot: Option<bool>,
    /// The driver's instance type.
    pub driver_type: Option<Text>,
    /// The platform gives the driver a node of its own, as Databricks and Glue do.
    pub has_driver_node: bool,
    /// The driver's heap, unless the platform chooses it.
    pub driver_heap_bytes: Option<Bytes>,
}

impl Nodes {
    pub(super) fn new(run: &Run) -> Self {
        let (settings, platform) = (&run.settings, run.application.platform);
        let lives = run.workers().map(|(_, executor)| (&executor.host, executor.life)).into_group_map();
        let held = lives.values().map(|lives| Intervals::union(lives.iter().copied())).collect_vec();
        let is_in_pods = platform == Platform::Kubernetes || settings.get("spark.kubernetes.driver.pod.name").is_some();
        let is_one_machine = run.executors[ExecutorIndex::DRIVER].cores > 0;
        let driver_type = nodes::driver_type(settings).map(Text::from);
        let most_on_one = lives.values().map(|lives| peak(lives.iter().map(|&life| (life, 1)))).max();
        Self {
            count: (!is_in_pods).then(|| peak(held.iter().flat_map(Intervals::spans).map(|span| (span, 1))) as u32),
            executors_per_node: most_on_one.unwrap_or(0) as u32,
            node_ms: (!is_in_pods).then(|| held.iter().map(Intervals::total).sum()),
            node_type: if is_one_machine { driver_type.clone() } else { nodes::worker_type(settings).map(Text::from) },
            spot: nodes::asks_for_spot(settings),
            driver_type,
            has_driver_node: platform.has_workers() && !is_one_machine,
            driver_heap_bytes: (!platform.has_workers()).then(|| run.conf().get(&DRIVER_MEMORY)),
        }
    }

    /// How many nodes hold so many executors of the recorded kind, if each is as full as the fullest was.
    pub(crate) fn needed_for(&self, executors: f64, accounts: &Accounts) -> Option<u32> {
        let (recorded, peak) = (self.count?, f64::from(accounts.peak_executors));
        let full = |executors: f64| (executors / f64::from(self.executors_per_node.max(1))).ceil() as u32;
        // Spark may have spread the recorded executors over more nodes than they fill.
        Some(if executors >= peak { full(executors).max(recorded) } else { full(executors).min(recorded) })
    }

    /// Says so if fewer executors would need the same nodes.
    pub(crate) fn frees_none(&self, executors: u32, accounts: &Accounts) -> Option<String> {
        let (nodes, peak) = (self.count?, accounts.peak_executors);
        let shared = match nodes {
            1 => format!("All {peak} executors share one host"),
            _ => format!("{} still need all {nodes} nodes", count(executors.into(), "executor")),
        };
        (executors < peak && self.needed_for(executors.into(), accounts)? == nodes).then(|| {
            format!("{shared}, so a smaller cluster frees no node. It saves money only if others use the room.")
        })
    }
}

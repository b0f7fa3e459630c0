//! The settings in which a platform names its machines. YARN and standalone clusters name none.

use super::Settings;

const WORKER_TYPE: [&str; 4] = [
    "spark.databricks.workerNodeTypeId",
    "spark.databricks.clusterUsageTags.clusterNodeType",
    "spark.kubernetes.executor.node.selector.node.kubernetes.io/instance-type",
    "spark.kubernetes.node.selector.node.kubernetes.io/instance-type",
];
const DRIVER_TYPE: [&str; 4] = [
    "spark.databricks.driverNodeTypeId",
    "spark.databricks.clusterUsageTags.driverNodeType",
    "spark.kubernetes.driver.node.selector.node.kubernetes.io/instance-type",
    "spark.kubernetes.node.selector.node.kubernetes.io/instance-type",
];
const DATABRICKS_AVAILABILITY: &str = "spark.databricks.clusterUsageTags.clusterAvailability";
const EXECUTOR_SELECTORS: [&str; 2] = ["spark.kubernetes.executor.node.selector.", "spark.kubernetes.node.selector."];
/// The labels by which Karpenter, EKS, GKE and AKS tell spot nodes from others.
const CAPACITY_LABELS: [&str; 4] = [
    "karpenter.sh/capacity-type",
    "eks.amazonaws.com/capacityType",
    "cloud.google.com/gke-spot",
    "kubernetes.azure.com/scalesetpriority",
];

pub fn worker_type(settings: &Settings) -> Option<&str> {
    WORKER_TYPE.into_iter().find_map(|name| settings.get(name))
}

pub fn driver_type(settings: &Settings) -> Option<&str> {
    DRIVER_TYPE.into_iter().find_map(|name| settings.get(name))
}

/// Whether the workers were asked for as spot nodes.
pub fn asks_for_spot(settings: &Settings) -> Option<bool> {
    let selected = |(prefix, label): (&str, &str)| settings.get(&format!("{prefix}{label}"));
    let by_label = || itertools::iproduct!(EXECUTOR_SELECTORS, CAPACITY_LABELS).find_map(selected);
    let capacity = settings.get(DATABRICKS_AVAILABILITY).or_else(by_label)?.to_lowercase();
    Some(["spot", "preemptible", "true"].iter().any(|mark| capacity.starts_with(mark)))
}

/// Its value is from a cloud's catalog, and tells nothing of the user.
pub fn describes_nodes(name: &str) -> bool {
    WORKER_TYPE.contains(&name)
        || DRIVER_TYPE.contains(&name)
        || name == DATABRICKS_AVAILABILITY
        || CAPACITY_LABELS.iter().any(|label| name.ends_with(label))
}

//! Figures as they stand in a table.

use crate::report::{ApplicationSummary, ClusterSummary, Cost, MetricUnit, Report, StageSummary};
use crate::timeline::{Outcome, Status};
use crate::units::{Bytes, Millis, Nanos};
use crate::words::{amount, count, list, number, percent, shorten, times};

/// A figure that the log cannot give is never shown as zero.
pub fn or_unknown(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "unknown".to_owned(), |value| value.to_string())
}

/// A share, or a dash where there is nothing to take it of.
pub fn share(value: Option<f64>) -> String {
    value.map_or_else(|| "-".to_owned(), percent)
}

/// A ratio, or a dash where there is nothing to divide by.
pub fn ratio(value: Option<f64>) -> String {
    value.map_or_else(|| "-".to_owned(), times)
}

pub fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// `14`, or `14.1` for a retry.
pub fn stage_id(stage: &StageSummary) -> String {
    if stage.attempt == 0 { stage.id.to_string() } else { format!("{}.{}", stage.id, stage.attempt) }
}

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Succeeded => "succeeded",
        Status::Failed => "failed",
        Status::Unfinished => "unfinished",
    }
}

/// A label, with a word before it unless the work succeeded.
pub fn marked(end: Status, label: &str) -> String {
    if end == Status::Succeeded { label.to_owned() } else { format!("{} {label}", status(end).to_uppercase()) }
}

pub fn metric(unit: MetricUnit, value: u64) -> String {
    match unit {
        MetricUnit::Ms => Millis(value).to_string(),
        MetricUnit::Ns => Nanos(value).millis().to_string(),
        MetricUnit::Bytes => Bytes(value).to_string(),
        MetricUnit::Count => number(value),
    }
}

/// A setting's value, or each value that it had.
pub fn setting_values(report: &Report, name: &str) -> String {
    match report.changed_settings.get(name) {
        Some(values) => list(values, 6),
        None => optional(report.settings.get(name)),
    }
}

/// For a table or a tile. `None` without prices.
pub fn money(cost: Cost) -> Option<String> {
    Some(amount(cost.money?) + &optional(cost.currency.map(|currency| format!(" {currency}"))))
}

/// The same for a sentence, where a bare number would have no unit.
pub fn in_money(cost: Cost) -> Option<String> {
    Some(money(cost)? + if cost.currency.is_none() { " at your prices" } else { "" })
}

/// The machines under a cluster, and its driver. `None` in local mode.
pub fn nodes(cluster: &ClusterSummary) -> Option<String> {
    let nodes = &cluster.nodes;
    let workers = match (nodes.count, &nodes.node_type) {
        (Some(workers), Some(kind)) => format!("{workers} x {kind}"),
        (Some(workers), None) => count(workers.into(), "host"),
        (None, kind) => format!("pods{}", optional(kind.as_ref().map(|kind| format!(" on {kind}")))),
    };
    let spot = nodes.spot.map(|spot| if spot { " (spot)" } else { " (on demand)" });
    let packing = (nodes.executors_per_node > 1).then(|| format!(" with up to {} executors", nodes.executors_per_node));
    let heap = nodes.driver_heap_bytes.map(|heap| format!("; driver heap {heap}"));
    let driver = nodes.driver_type.as_ref().map(|kind| format!("; driver on {kind}")).or(heap);
    (!cluster.local && cluster.peak_executors > 0)
        .then(|| format!("{workers}{}{}{}", optional(spot), optional(packing), optional(driver)))
}

pub fn cost(cost: Cost) -> String {
    let money = optional(in_money(cost).map(|money| format!(", {money} (compute only)")));
    // A Sparklens summary does not say how much memory there was.
    let is_known = cost.gb_hours > 0.0 || cost.core_hours == 0.0;
    let memory = optional(is_known.then(|| format!(", {} GB-hours", amount(cost.gb_hours))));
    format!("{} core-hours{memory}{money}", amount(cost.core_hours))
}

/// The line that says which run a report is about.
pub fn subject(application: &ApplicationSummary, cluster: &ClusterSummary, wall: Millis) -> String {
    let name = shorten(application.name.as_deref().unwrap_or("unnamed application"), 60);
    format!("{name} | {}", circumstances(application, cluster, wall).join(" | "))
}

/// A run's Spark version, size and end.
pub fn circumstances(application: &ApplicationSummary, cluster: &ClusterSummary, wall: Millis) -> Vec<String> {
    let cores = count(cluster.cores_per_executor.unwrap_or(0).into(), "core");
    let size = match cluster.peak_executors {
        0 => "no executors".to_owned(),
        _ if cluster.local => format!("local, {cores}"),
        peak => format!(
            "{}{} x {cores}",
            if cluster.dynamic_allocation { "up to " } else { "" },
            count(peak.into(), "executor")
        ),
    };
    let end = match application.outcome {
        Outcome::Failed => format!("failed after {wall}"),
        _ if !application.complete => format!("incomplete after {wall}"),
        Outcome::Succeeded => format!("succeeded in {wall}"),
        Outcome::Unknown => format!("ran for {wall}"),
    };
    let version = application.spark_version.as_ref().map(|version| format!("Spark {version}"));
    version.into_iter().chain([size, end]).collect()
}

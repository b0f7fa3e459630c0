//! Datadog's two ways in: DogStatsD lines for an agent, and the bodies of its HTTP API.

use itertools::Itertools;
use serde_json::json;

use super::metrics::{Condition, Name, Naming, Snapshot, System};
use crate::units::{Millis, Timestamp};

/// Datadog allows 200 characters. Counted in bytes, a line also fits a datagram whatever its script.
const MAX_TAG_BYTES: usize = 200;
/// What fits an Ethernet frame, as Datadog's own clients send.
const MAX_DATAGRAM_BYTES: usize = 1432;
/// The API's limit is 512,000 bytes as sent.
const MAX_BODY_BYTES: usize = 500_000;

struct DatadogPoint {
    name: String,
    value: f64,
    /// Datadog's Spark check sends absolute values as counts, and dashboards are built on that.
    is_count: bool,
    tags: Vec<String>,
}

struct ServiceCheck {
    name: &'static str,
    status: u8,
    tags: Vec<String>,
    message: &'static str,
}

/// The metrics and service checks of some snapshots.
pub struct Submission {
    points: Vec<DatadogPoint>,
    checks: Vec<ServiceCheck>,
}

impl Submission {
    pub fn new(snapshots: &[&Snapshot], naming: &Naming) -> Self {
        let (mut points, mut checks) = (Vec::new(), Vec::new());
        for snapshot in snapshots {
            let tags = subject_tags(snapshot, naming);
            for (key, value) in snapshot.readings.iter() {
                points.extend(naming.names(System::Datadog, key).map(|name| DatadogPoint::new(name, value, &tags)));
            }
            checks.push(ServiceCheck::new(snapshot, tags));
        }
        Self { points, checks }
    }

    /// One line for each point and check. All are gauges: the agent would turn a count into a rate, and change its value.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let field = |tags: &[String]| if tags.is_empty() { String::new() } else { format!("|#{}", tags.join(",")) };
        let points = self
            .points
            .iter()
            .map(move |DatadogPoint { name, value, tags, .. }| format!("{name}:{value}|g{}", field(tags)));
        points.chain(self.checks.iter().map(move |ServiceCheck { name, status, tags, message }| {
            format!("_sc|{name}|{status}{}|m:{message}", field(tags))
        }))
    }

    pub fn datagrams(&self) -> Vec<String> {
        pack(self.lines(), '\n', MAX_DATAGRAM_BYTES)
    }

    /// The path and body of each request. The API takes no point older than an hour, so all are stamped `now`.
    pub fn requests(&self, now: Timestamp, interval: Millis) -> Vec<(&'static str, String)> {
        let timestamp = now.0 / 1000;
        let series = self.points.iter().map(|DatadogPoint { name, value, is_count, tags }| {
            let points = [json!({"timestamp": timestamp, "value": value})];
            let mut series =
                json!({"metric": name, "type": if *is_count { 1 } else { 3 }, "points": points, "tags": tags});
            if *is_count {
                series["interval"] = (interval.0 / 1000).max(1).into();
            }
            series.to_string()
        });
        let checks = self.checks.iter().map(|ServiceCheck { name, status, tags, message }| {
            json!({
                "check": name, "host_name": "emberlens", "status": status,
                "tags": tags, "message": message, "timestamp": timestamp,
            })
            .to_string()
        });
        let series = pack(series, ',', MAX_BODY_BYTES).into_iter().map(|items| format!(r#"{{"series":[{items}]}}"#));
        let checks = pack(checks, ',', MAX_BODY_BYTES).into_iter().map(|items| format!("[{items}]"));
        series.map(|body| ("api/v2/series", body)).chain(checks.map(|body| ("api/v1/check_run", body))).collect()
    }
}

impl DatadogPoint {
    fn new(name: Name, value: f64, tags: &[String]) -> Self {
        let (text, label) = match name.name.strip_prefix("spark.executor.").filter(|_| name.label.is_some()) {
            Some(rest) if name.is_of_driver() => (format!("spark.driver.{rest}"), None),
            Some(_) if name.is_of_all_executors() => (name.name.to_owned(), None),
            Some(rest) => (format!("spark.executor.id.{rest}"), name.label),
            None if name.is_sparks => (name.name.to_owned(), name.label),
            None => (name.name.trim_end_matches("_total").replacen('_', ".", 1), name.label),
        };
        let is_count = name.is_sparks && !text.starts_with("spark.structured_streaming.");
        let tags = tags.iter().cloned().chain(label.map(|(name, value)| tag(name, value))).collect();
        Self { name: text, value: name.convert(value), is_count, tags }
    }
}

impl ServiceCheck {
    fn new(snapshot: &Snapshot, mut tags: Vec<String>) -> Self {
        let (status, message) = match snapshot.condition {
            Condition::Running => (0, "running"),
            Condition::Finished => (0, "finished"),
            Condition::Lost => (1, "the event log stopped without an end"),
            Condition::Failed => (2, "failed"),
        };
        // A check stays in its last state, so the next run of the application must be able to clear it.
        tags.retain(|tag| !tag.starts_with("app_id:") && !tag.starts_with("attempt:"));
        let name = if snapshot.subject.is_some() { "emberlens.application" } else { "emberlens.watch" };
        Self { name, status, tags, message }
    }
}

fn subject_tags(snapshot: &Snapshot, naming: &Naming) -> Vec<String> {
    let mut labels = super::prometheus::labels(snapshot.subject.as_ref(), naming);
    if let Some(subject) = &snapshot.subject {
        if naming.cluster.is_none() {
            labels.push(("cluster_name", &*subject.cluster));
        }
        if naming.spark_names {
            labels.push(("spark_cluster", naming.cluster.as_ref().unwrap_or(&subject.cluster)));
        }
    }
    labels.into_iter().map(|(name, value)| tag(name, value)).collect()
}

/// A tag as Datadog would store it. Commas, pipes and line breaks, which end a tag, are among what is replaced.
fn tag(name: &str, value: &str) -> String {
    let text = format!("{name}:{value}").to_lowercase();
    let letters =
        text.chars().map(|letter| if letter.is_alphanumeric() || "-:./".contains(letter) { letter } else { '_' });
    let mut tag: String = letters.dedup_by(|a, b| [*a, *b] == ['_'; 2]).collect();
    tag.truncate(tag.floor_char_boundary(MAX_TAG_BYTES));
    tag.trim_end_matches(':').to_owned()
}

/// Joins items into as few texts of at most `limit` bytes as their order allows. An item is never split.
fn pack(items: impl Iterator<Item = String>, separator: char, limit: usize) -> Vec<String> {
    let join = |mut text: String, item: String| {
        if text.len() + 1 + item.len() > limit {
            return Err((text, item));
        }
        text.push(separator);
        Ok(text + &item)
    };
    items.coalesce(join).collect()
}

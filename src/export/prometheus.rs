//! Prometheus's text format, and OpenMetrics with timestamps.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::metrics::{Key, Metric, MetricHistory, Naming, Snapshot, Subject, System};
use crate::units::Timestamp;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// The text that a scrape, a Pushgateway or the textfile collector takes. It has no timestamps, which they refuse.
pub fn text<'a>(snapshots: impl IntoIterator<Item = &'a Snapshot>, naming: &Naming) -> String {
    let mut families = Families::new(naming);
    for snapshot in snapshots {
        families.turn_to(snapshot.subject.as_ref());
        for (key, value) in snapshot.readings.iter() {
            families.add(key, value, None);
        }
    }
    families.into_text(false)
}

/// A run's series with their own timestamps, for `promtool tsdb create-blocks-from openmetrics`.
pub fn openmetrics(history: &MetricHistory, naming: &Naming) -> String {
    let mut families = Families::new(naming);
    families.turn_to(history.subject.as_ref());
    for (key, points) in &history.series {
        for &(time, value) in points {
            families.add(key, value, Some(time));
        }
    }
    families.into_text(true) + "# EOF\n"
}

/// The labels that every series of a subject has.
pub(super) fn labels<'a>(subject: Option<&'a Subject>, naming: &'a Naming) -> Vec<(&'a str, &'a str)> {
    let identity = subject.into_iter().flat_map(|Subject { id, name, attempt, .. }| {
        [("app_id", Some(id)), ("app_name", Some(name)), ("attempt", attempt.as_ref())]
    });
    let chosen = naming.labels.iter().map(|(name, value)| (name.as_str(), Some(value)));
    let all = identity.chain([("cluster_name", naming.cluster.as_ref())]).chain(chosen);
    all.filter_map(|(name, value)| Some((name, value?.as_str()))).collect()
}

/// The lines of a family must stand together, whichever application they are from.
struct Families<'a> {
    naming: &'a Naming,
    lines: BTreeMap<(Metric, &'static str), String>,
    /// The current subject's labels, as written; and those that Spark's executor metrics have besides.
    labels: String,
    executor_labels: String,
}

impl<'a> Families<'a> {
    fn new(naming: &'a Naming) -> Self {
        Self { naming, lines: BTreeMap::new(), labels: String::new(), executor_labels: String::new() }
    }

    fn turn_to(&mut self, subject: Option<&Subject>) {
        self.labels.clear();
        self.executor_labels.clear();
        for label in labels(subject, self.naming) {
            push_label(&mut self.labels, label);
        }
        if let Some(Subject { id, name, .. }) = subject {
            push_label(&mut self.executor_labels, ("application_id", id));
            push_label(&mut self.executor_labels, ("application_name", name));
        }
    }

    fn add(&mut self, key: &Key, value: f64, time: Option<Timestamp>) {
        for name in self.naming.names(System::Prometheus, key) {
            let out = self.lines.entry((key.0, name.name)).or_default();
            out.extend([name.name, "{", &self.labels]);
            if name.name.starts_with("metrics_executor_") {
                out.push_str(&self.executor_labels);
            }
            if let Some(label) = name.label {
                push_label(out, label);
            }
            if out.pop() == Some(',') {
                out.push('}');
            }
            let value = name.convert(value);
            // Writing to a string cannot fail.
            let _ = match time {
                Some(Timestamp(ms)) => writeln!(out, " {value} {}.{:03}", ms / 1000, ms % 1000),
                None => writeln!(out, " {value}"),
            };
        }
    }

    fn into_text(self, is_openmetrics: bool) -> String {
        const HEADER_BYTES: usize = 300;
        let mut out = String::with_capacity(self.lines.values().map(|lines| lines.len() + HEADER_BYTES).sum());
        for ((metric, name), lines) in self.lines {
            let (family, kind) = match name.strip_suffix("_total") {
                Some(stem) => (if is_openmetrics { stem } else { name }, "counter"),
                None => (name, "gauge"),
            };
            out.extend([
                "# HELP ",
                family,
                " ",
                metric.definition().help,
                "\n# TYPE ",
                family,
                " ",
                kind,
                "\n",
                &lines,
            ]);
        }
        out
    }
}

/// Writes `name="value",`.
fn push_label(out: &mut String, (name, value): (&str, &str)) {
    out.extend([name, "=\""]);
    for letter in value.chars() {
        match letter {
            '\\' | '"' => out.extend(['\\', letter]),
            '\n' => out.push_str("\\n"),
            _ => out.push(letter),
        }
    }
    out.push_str("\",");
}

//! The settings of `tune`, as each platform takes them.

use std::collections::BTreeMap;
use std::io::{self, Write};

use itertools::Itertools;
use serde_json::json;

use crate::report::Tuning;
use crate::spark::Platform;
use crate::spark::settings::named;
use crate::spark::settings::{DRIVER_MEMORY, EXECUTOR_CORES, EXECUTOR_INSTANCES, EXECUTOR_MEMORY, MEMORY_OVERHEAD};

/// A form in which a platform takes settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingsFormat {
    /// `--conf` flags on one line.
    SparkSubmit,
    /// Lines of `spark-defaults.conf`.
    SparkDefaults,
    /// The `Configurations` of an EMR cluster, or the `applicationConfiguration` of a job.
    Emr,
    /// Fields of a Databricks cluster's JSON.
    Databricks,
    /// A merge patch for a `SparkApplication` of the Kubeflow operator.
    SparkOperator,
}

/// Writes the settings alone. Their names and values are ours, and need no quoting.
pub fn settings(tuning: &Tuning, format: SettingsFormat, out: &mut dyn Write) -> io::Result<()> {
    let pairs = || tuning.settings.iter().map(|setting| (setting.key.as_str(), setting.value.as_str()));
    let map: BTreeMap<_, _> = pairs().collect();
    match format {
        SettingsFormat::SparkSubmit => {
            writeln!(out, "{}", pairs().map(|(key, value)| format!("--conf {key}={value}")).format(" "))
        }
        SettingsFormat::SparkDefaults => pairs().try_for_each(|(key, value)| writeln!(out, "{key} {value}")),
        SettingsFormat::Emr => super::json(&json!([{ "Classification": "spark-defaults", "Properties": map }]), out),
        SettingsFormat::Databricks => super::json(&databricks_cluster(tuning, map), out),
        SettingsFormat::SparkOperator => spark_application(map, out),
    }
}

/// Its workers decide the executors, wherever the log came from.
fn databricks_cluster(tuning: &Tuning, mut settings: BTreeMap<&str, &str>) -> serde_json::Value {
    settings.retain(|name, _| named(name).is_some_and(|setting| setting.is_heeded_on(Platform::Databricks)));
    match tuning.predicted.executors {
        workers if workers == tuning.today.executors => json!({ "spark_conf": settings }),
        workers => json!({ "num_workers": workers, "spark_conf": settings }),
    }
}

/// The operator has fields of its own for the size of pods, which override `sparkConf`.
fn spark_application(mut settings: BTreeMap<&str, &str>, out: &mut dyn Write) -> io::Result<()> {
    let fields = [
        ("driver", "memory", DRIVER_MEMORY.name),
        ("executor", "instances", EXECUTOR_INSTANCES.name),
        ("executor", "cores", EXECUTOR_CORES.name),
        ("executor", "memory", EXECUTOR_MEMORY.name),
        ("executor", "memoryOverhead", MEMORY_OVERHEAD.name),
    ];
    let fields =
        fields.into_iter().filter_map(|(pod, field, name)| Some((pod, field, settings.remove(name)?))).collect_vec();
    writeln!(out, "spec:{}", if fields.is_empty() && settings.is_empty() { " {}" } else { "" })?;
    for of_pod in fields.chunk_by(|a, b| a.0 == b.0) {
        writeln!(out, "  {}:", of_pod[0].0)?;
        for (_, field, value) in of_pod {
            writeln!(out, "    {field}: {value}")?;
        }
    }
    if !settings.is_empty() {
        writeln!(out, "  sparkConf:")?;
    }
    settings.iter().try_for_each(|(key, value)| writeln!(out, "    {key}: \"{value}\""))
}

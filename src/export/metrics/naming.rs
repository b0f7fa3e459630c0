//! The names, labels and units under which a reading goes out.

use super::readings::{ALL_EXECUTORS, DRIVER, is_of_one_executor};
use super::{Key, Metric};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Prometheus,
    Datadog,
}

/// The user's choices about names and labels.
#[derive(Clone, Debug, Default)]
pub struct Naming {
    /// Use the names of Spark's own exporters for the metrics that they have.
    pub spark_names: bool,
    pub per_executor: bool,
    /// Replaces the cluster name that the log suggests.
    pub cluster: Option<String>,
    /// Added to every series.
    pub labels: Vec<(String, String)>,
}

/// One name of a series.
#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    pub name: &'static str,
    pub is_sparks: bool,
    pub label: Option<(&'static str, &'a str)>,
    metric: Metric,
}

impl Name<'_> {
    /// A reading in the unit that goes with this name. Spark's times are milliseconds unless the name says otherwise.
    pub fn convert(&self, value: f64) -> f64 {
        if self.name.contains("_seconds") {
            value / 1000.0
        } else if self.name.ends_with("_mb") {
            (value / f64::from(1 << 20)).floor()
        } else {
            value
        }
    }

    pub fn help(&self) -> &'static str {
        self.metric.definition().help
    }

    pub fn is_of_driver(&self) -> bool {
        self.label == Some(("executor_id", DRIVER))
    }

    pub fn is_of_all_executors(&self) -> bool {
        self.label == Some(("executor_id", ALL_EXECUTORS))
    }

    /// Our own name for a series.
    pub fn own((metric, label): &Key) -> Name<'_> {
        let definition = metric.definition();
        let label = definition.label.map(|name| (name, &**label));
        Name { name: definition.name, is_sparks: false, label, metric: *metric }
    }
}

impl Naming {
    /// Whether a label of this name is already in use.
    pub fn is_taken(label: &str) -> bool {
        let identifying =
            ["app_id", "app_name", "attempt", "application_id", "application_name", "cluster_name", "spark_cluster"];
        identifying.contains(&label) || Metric::ALL.iter().any(|metric| metric.definition().label == Some(label))
    }

    /// The names that a series has in `system`; none if it is not sent.
    pub fn names<'a>(&self, system: System, key: &'a Key) -> impl Iterator<Item = Name<'a>> + use<'a> {
        let own = Name::own(key);
        let aliases = if self.spark_names { key.0.definition().spark_names } else { &[] };
        let aliases = aliases.iter().filter(move |name| name.starts_with("spark.") == (system == System::Datadog));
        let is_renamed = aliases.clone().any(|name| !name.contains('='));
        // Beside single executors their sum would count twice, unless it has a name of its own.
        let has_own_name = is_renamed && system == System::Datadog;
        let is_sent =
            if self.per_executor { !own.is_of_all_executors() || has_own_name } else { !is_of_one_executor(key) };
        let sparks = aliases.filter_map(move |alias| match alias.split_once('=') {
            Some((name, only)) => (key.1 == only).then_some(Name { name, is_sparks: true, label: None, ..own }),
            None => Some(Name { name: alias, is_sparks: true, ..own }),
        });
        (!is_renamed).then_some(own).into_iter().chain(sparks).filter(move |_| is_sent)
    }
}

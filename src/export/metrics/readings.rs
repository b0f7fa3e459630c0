//! The values of metrics at one moment.

use std::collections::BTreeMap;

use compact_str::CompactString;

use super::Metric;
use crate::timeline::Executor;
use crate::units::{Bytes, Millis, Timestamp};

/// The `executor_id` of the driver, and of the sum over all other executors.
pub(super) const DRIVER: &str = "driver";
pub(super) const ALL_EXECUTORS: &str = "all";

/// A metric and the value of its label, which is empty if it has none.
pub type Key = (Metric, CompactString);

/// Times are in milliseconds. A figure that the log cannot give has no entry.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Readings(pub(super) BTreeMap<Key, f64>);

/// A figure that may be unknown.
pub trait Figure: Copy {
    fn value(self) -> Option<f64>;
}

macro_rules! figures {
    ($($type:ty: $figure:ident => $value:expr,)*) => {
        $(impl Figure for $type {
            fn value(self) -> Option<f64> {
                let $figure = self;
                Some($value)
            }
        })*
    };
}

figures! {
    f64: number => number,
    bool: flag => f64::from(flag),
    u32: count => f64::from(count),
    u64: count => count as f64,
    usize: count => count as f64,
    Millis: time => time.as_f64(),
    Bytes: size => size.as_f64(),
    Timestamp: time => time.0 as f64,
}

impl<T: Figure> Figure for Option<T> {
    fn value(self) -> Option<f64> {
        self?.value()
    }
}

impl Readings {
    pub fn add(&mut self, metric: Metric, figure: impl Figure) {
        self.add_to(metric, "", figure);
    }

    pub fn add_to(&mut self, metric: Metric, label: &str, figure: impl Figure) {
        if let Some(value) = figure.value().filter(|value| value.is_finite()) {
            *self.0.entry((metric, label.into())).or_default() += value;
        }
    }

    /// Adds to the sum over executors and, while the executor lives, to its own series.
    pub(super) fn add_on(&mut self, metric: Metric, executor: &Executor, figure: impl Figure) {
        if &*executor.id != DRIVER {
            self.add_to(metric, ALL_EXECUTORS, figure);
        }
        if executor.removal.is_none() {
            self.add_to(metric, &executor.id, figure);
        }
    }

    pub fn get(&self, metric: Metric) -> Option<f64> {
        self.0.get(&(metric, CompactString::default())).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, f64)> {
        self.0.iter().map(|(key, &value)| (key, value))
    }

    /// Adds `factor` times each of `other`'s values.
    pub fn merge(&mut self, other: &Self, factor: f64) {
        for ((metric, label), value) in other.iter() {
            self.add_to(*metric, label, value * factor);
        }
    }
}

/// Whether a series belongs to one executor other than the driver.
pub(super) fn is_of_one_executor((metric, label): &Key) -> bool {
    metric.definition().label == Some("executor_id") && label != DRIVER && label != ALL_EXECUTORS
}

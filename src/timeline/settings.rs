//! Spark settings, read as Spark reads them. A log lists only those that were set, never the defaults.

use std::collections::BTreeMap;

use crate::parse::{parse_duration, parse_size};
use crate::units::{Bytes, Millis, Text};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings(pub BTreeMap<Text, Text>);

impl Settings {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim())
    }

    pub fn has_prefix(&self, prefix: &str) -> bool {
        self.0.keys().any(|name| name.starts_with(prefix))
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name)?.to_lowercase().parse().ok()
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }

    /// A size whose bare numbers are in `unit`.
    pub fn size(&self, name: &str, unit: Bytes) -> Option<Bytes> {
        parse_size(self.get(name)?, unit)
    }

    /// A length of time whose bare numbers are seconds.
    pub fn duration(&self, name: &str) -> Option<Millis> {
        parse_duration(self.get(name)?)
    }
}

/// The settings that a piece of work ran under: its query's session settings over the application's.
#[derive(Clone, Copy)]
pub struct EffectiveSettings<'a> {
    pub(super) session: Option<&'a Settings>,
    pub(super) application: &'a Settings,
}

impl<'a> EffectiveSettings<'a> {
    fn layer(&self, name: &str) -> &'a Settings {
        self.session.filter(|session| session.0.contains_key(name)).unwrap_or(self.application)
    }

    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.layer(name).get(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.layer(name).flag(name)
    }

    /// A size whose bare numbers are bytes.
    pub fn size(&self, name: &str, default: Bytes) -> Bytes {
        self.layer(name).size(name, Bytes(1)).unwrap_or(default)
    }

    /// How many partitions a SQL shuffle starts with.
    pub fn shuffle_partitions(&self) -> u64 {
        let names = ["spark.sql.adaptive.coalescePartitions.initialPartitionNum", "spark.sql.shuffle.partitions"];
        names.iter().find_map(|name| self.layer(name).number(name)).unwrap_or(200)
    }
}

//! Spark settings, read as Spark reads them. A log lists only those that were set, never the defaults.

use std::collections::BTreeMap;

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
pub struct InForce<'a> {
    pub(super) session: Option<&'a Settings>,
    pub(super) application: &'a Settings,
}

impl<'a> InForce<'a> {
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

fn number_and_unit(text: &str) -> Option<(f64, String)> {
    let (number, unit) = text.trim().split_at(text.trim().find(char::is_alphabetic).unwrap_or(text.trim().len()));
    Some((number.trim().parse().ok().filter(|number: &f64| *number >= 0.0)?, unit.to_lowercase()))
}

/// `512m`, `4GB` or `1.5 GiB`, all in powers of 1024 as Spark has them. A bare number is in `bare` units.
pub fn parse_size(text: &str, bare: Bytes) -> Option<Bytes> {
    let (number, unit) = number_and_unit(text)?;
    let prefix = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(&unit);
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|known| *known == prefix)?;
    Some(if unit.is_empty() { bare } else { Bytes(1 << (10 * power)) }.scaled(number))
}

/// `500ms`, `90`, `1.5 min` or `1h 30m`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Option<Millis> {
    let text = text.trim();
    let unit_start = text.find(char::is_alphabetic).unwrap_or(text.len());
    let next = text[unit_start..].find(|c: char| c.is_ascii_digit()).map_or(text.len(), |at| unit_start + at);
    let (number, unit) = number_and_unit(&text[..next])?;
    let unit = match unit.as_str() {
        "ms" => 1,
        "" | "s" | "sec" | "secs" | "second" | "seconds" => 1000,
        "m" | "min" | "mins" | "minute" | "minutes" => 60_000,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3_600_000,
        "d" | "day" | "days" => 86_400_000,
        _ => return None,
    };
    // The length bounds the recursion.
    let is_short = text.len() < 64;
    let rest = if next == text.len() { Millis::ZERO } else { parse_duration(is_short.then_some(&text[next..])?)? };
    Some(Millis(unit).scaled(number) + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_times_read_as_spark_and_people_write_them() {
        assert_eq!(parse_size("9486M", Bytes(1)), Some(Bytes::mib(9486)));
        assert_eq!(parse_size("1.5 GiB", Bytes(1)), Some(Bytes::mib(1536)));
        assert_eq!(parse_size("1024", Bytes::mib(1)), Some(Bytes::gib(1)));
        assert_eq!(parse_size("-1", Bytes(1)), None);
        assert_eq!(parse_duration("150"), Some(Millis::seconds(150)));
        assert_eq!(parse_duration("1h 30Min"), Some(Millis::seconds(5400)));
        assert_eq!(parse_duration("5 parsecs"), None);
    }
}

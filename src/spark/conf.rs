//! The value of each setting that was in force for a piece of work, and changes to it.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Bound;

use super::setting::Typed;
use super::settings::{
    ADAPTIVE, COALESCE, EXECUTOR_INSTANCES, INITIAL_EXECUTORS, INITIAL_PARTITIONS, MEMORY_OVERHEAD,
    MEMORY_OVERHEAD_FACTOR, MIN_EXECUTORS, MIN_MEMORY_OVERHEAD, SHUFFLE_PARTITIONS,
};
use super::{Definition, Platform, Setting, Value, Version};
use crate::units::{Bytes, Text};

/// Settings as a log lists them: only those that were set, never the defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings(pub BTreeMap<Text, Text>);

impl Settings {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim())
    }

    pub fn has_prefix(&self, prefix: &str) -> bool {
        let mut from_there = self.0.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from_there.next().is_some_and(|(name, _)| name.starts_with(prefix))
    }
}

/// A new value for a setting.
#[derive(Clone, Debug, PartialEq)]
pub struct SettingChange {
    pub definition: &'static Definition,
    pub value: Value,
    /// The value in force before, as it was typed or as Spark's default.
    pub was: Option<String>,
    /// The job's code sets it on the session, which overrides any `--conf`.
    pub is_in_code: bool,
}

impl fmt::Display for SettingChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.definition.name, self.value)
    }
}

/// The settings in force. A change goes before the session's value, that before the application's, and that before
/// the default of the platform or version.
#[derive(Clone, Copy)]
pub struct Conf<'a> {
    pub version: Version,
    pub platform: Platform,
    application: &'a Settings,
    session: Option<&'a Settings>,
    changes: &'a [SettingChange],
}

impl<'a> Conf<'a> {
    /// Dynamic allocation starts with the largest of these.
    pub const EXECUTOR_FLOORS: [&'static Setting<u64>; 3] = [&MIN_EXECUTORS, &INITIAL_EXECUTORS, &EXECUTOR_INSTANCES];

    pub fn new(version: Version, platform: Platform, application: &'a Settings) -> Self {
        Self { version, platform, application, session: None, changes: &[] }
    }

    pub fn in_session(self, session: &'a Settings) -> Self {
        Self { session: Some(session), ..self }
    }

    /// With these changes made where each says: in the code, or on the command line, where the session still wins.
    pub fn with(self, changes: &'a [SettingChange]) -> Self {
        Self { changes, ..self }
    }

    fn session_text(&self, definition: &Definition) -> Option<&'a str> {
        self.session?.get(definition.name)
    }

    fn text(&self, definition: &Definition) -> Option<&'a str> {
        let mut names = std::iter::once(&definition.name).chain(definition.older_names);
        names.find_map(|name| self.session.and_then(|session| session.get(name)).or(self.application.get(name)))
    }

    fn set_value(&self, definition: &Definition) -> Option<Value> {
        let takes_effect = |change: &&SettingChange| {
            change.definition == definition && (change.is_in_code || self.session_text(definition).is_none())
        };
        match self.changes.iter().rfind(takes_effect) {
            Some(change) => Some(change.value.clone()),
            None => definition.parse(self.text(definition)?),
        }
    }

    /// The value that someone set.
    pub fn set<T: Typed>(&self, setting: &Setting<T>) -> Option<T> {
        T::from_value(self.set_value(setting)?)
    }

    pub fn is_set(&self, definition: &Definition) -> bool {
        self.set_value(definition).is_some()
    }

    pub fn default<T: Typed>(&self, setting: &Setting<T>) -> T {
        let default = setting.default_on(self.version, self.platform).and_then(|text| setting.parse(text));
        default.and_then(T::from_value).unwrap_or_default()
    }

    /// The value in force. Zero or empty if it is not set and has no default.
    pub fn get<T: Typed>(&self, setting: &Setting<T>) -> T {
        self.set(setting).unwrap_or_else(|| self.default(setting))
    }

    /// Whether this version has the setting and this platform heeds it.
    pub fn can_set(&self, definition: &Definition) -> bool {
        self.version >= definition.since && definition.is_heeded_on(self.platform)
    }

    /// The change to this value. `None` if it is in force already, or cannot be set here.
    pub fn change<T: Typed + PartialEq>(&self, setting: &'static Setting<T>, value: T) -> Option<SettingChange> {
        let was = self.text(setting).or(setting.default_on(self.version, self.platform));
        let is_in_force = (was.is_some() || self.is_set(setting)) && self.get(setting) == value;
        if is_in_force || !self.can_set(setting) {
            return None;
        }
        Some(SettingChange {
            definition: setting,
            value: value.into_value(),
            was: was.map(str::to_owned),
            is_in_code: self.session_text(setting).is_some(),
        })
    }

    pub fn is_adaptive(&self) -> bool {
        self.version >= ADAPTIVE.since && self.get(&ADAPTIVE)
    }

    /// The setting that decides how many partitions a SQL shuffle starts with.
    pub fn shuffle_partitions_setting(&self) -> &'static Setting<u64> {
        let is_overridden = self.is_adaptive() && self.get(&COALESCE) && self.is_set(&INITIAL_PARTITIONS);
        if is_overridden { &INITIAL_PARTITIONS } else { &SHUFFLE_PARTITIONS }
    }

    pub fn shuffle_partitions(&self) -> u64 {
        self.get(self.shuffle_partitions_setting()).max(1)
    }

    /// How many executors dynamic allocation starts with.
    pub fn initial_executors(&self) -> u64 {
        Self::EXECUTOR_FLOORS.into_iter().map(|floor| self.get(floor)).max().unwrap_or(0)
    }

    /// What a container gets on top of this heap.
    pub fn memory_overhead(&self, heap: Bytes) -> Bytes {
        if !self.platform.has_containers() {
            return Bytes::ZERO;
        }
        let by_factor = || heap.scaled(self.get(&MEMORY_OVERHEAD_FACTOR)).max(self.get(&MIN_MEMORY_OVERHEAD));
        self.set(&MEMORY_OVERHEAD).unwrap_or_else(by_factor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spark::settings::{EXECUTOR_MEMORY, MIN_PARTITION_SIZE};

    fn settings(pairs: &[(&str, &str)]) -> Settings {
        Settings(pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect())
    }

    #[test]
    fn defaults_follow_the_version_and_the_platform() {
        let none = Settings::default();
        let is_adaptive = |version, platform| Conf::new(version, platform, &none).is_adaptive();
        assert!(!is_adaptive(Version(3, 1), Platform::Yarn));
        assert!(is_adaptive(Version(3, 2), Platform::Yarn));
        assert!(is_adaptive(Version(3, 1), Platform::Databricks));
        assert!(!is_adaptive(Version(2, 4), Platform::Databricks));
    }

    #[test]
    fn no_change_is_offered_that_would_do_nothing() {
        let none = Settings::default();
        let old = Conf::new(Version(3, 1), Platform::Glue, &none);
        assert_eq!(old.change(&MIN_PARTITION_SIZE, Bytes(1024)), None);
        assert_eq!(old.change(&EXECUTOR_MEMORY, Bytes::gib(8)), None);
        assert_eq!(old.change(&SHUFFLE_PARTITIONS, 200), None);
        assert_eq!(old.change(&SHUFFLE_PARTITIONS, 800).unwrap().to_string(), "spark.sql.shuffle.partitions=800");
    }

    #[test]
    fn the_session_overrides_a_change_on_the_command_line() {
        let (none, session) = (Settings::default(), settings(&[(SHUFFLE_PARTITIONS.name, "4")]));
        let application = Conf::new(Version(3, 5), Platform::Yarn, &none);
        let query = application.in_session(&session);
        let on_command_line = [application.change(&SHUFFLE_PARTITIONS, 800).unwrap()];
        let in_code = [query.change(&SHUFFLE_PARTITIONS, 800).unwrap()];
        assert_eq!(query.with(&on_command_line).shuffle_partitions(), 4);
        assert_eq!(query.with(&in_code).shuffle_partitions(), 800);
    }

    #[test]
    fn the_initial_partition_count_acts_only_under_adaptive_execution() {
        let set = settings(&[(INITIAL_PARTITIONS.name, "1000")]);
        assert_eq!(Conf::new(Version(3, 5), Platform::Yarn, &set).shuffle_partitions(), 1000);
        assert_eq!(Conf::new(Version(3, 1), Platform::Yarn, &set).shuffle_partitions(), 200);
    }
}

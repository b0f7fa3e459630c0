//! What is known of one setting, and the values that settings take.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use super::{Platform, Version};
use crate::parse::{parse_duration, parse_size};
use crate::units::{Bytes, Millis};

/// The value of a setting. It prints as Spark reads it.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Flag(bool),
    Count(u64),
    Number(f64),
    Size(Bytes),
    Time(Millis),
    Text(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Flag,
    Count,
    Number,
    /// With the unit of a bare number.
    Size(Bytes),
    Time,
    Text,
}

#[derive(Debug)]
pub struct Definition {
    pub name: &'static str,
    /// The first version that has it.
    pub since: Version,
    pub(super) kind: Kind,
    /// Each default with the version from which it holds, oldest first. Empty if it has none.
    pub(super) defaults: &'static [(Version, &'static str)],
    /// The platforms whose build has another default.
    pub(super) platform_defaults: &'static [(Platform, &'static str)],
    /// Older names, which Spark reads if this one is not set.
    pub(super) older_names: &'static [&'static str],
    /// The platforms that ignore it, or do not let a user set it.
    pub(super) not_on: &'static [Platform],
}

/// A setting whose values are of type `T`.
pub struct Setting<T> {
    pub(super) definition: Definition,
    value: PhantomData<T>,
}

impl<T> Deref for Setting<T> {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.definition
    }
}

impl<T> Setting<T> {
    pub(super) const fn new(name: &'static str, kind: Kind, since: Version) -> Self {
        let definition =
            Definition { name, since, kind, defaults: &[], platform_defaults: &[], older_names: &[], not_on: &[] };
        Self { definition, value: PhantomData }
    }

    pub(super) const fn defaults(mut self, defaults: &'static [(Version, &'static str)]) -> Self {
        self.definition.defaults = defaults;
        self
    }

    pub(super) const fn platform_defaults(mut self, defaults: &'static [(Platform, &'static str)]) -> Self {
        self.definition.platform_defaults = defaults;
        self
    }

    pub(super) const fn older_names(mut self, names: &'static [&'static str]) -> Self {
        self.definition.older_names = names;
        self
    }

    pub(super) const fn not_on(mut self, platforms: &'static [Platform]) -> Self {
        self.definition.not_on = platforms;
        self
    }
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Definition {
    /// `None` for text that Spark would refuse.
    pub fn parse(&self, text: &str) -> Option<Value> {
        Some(match self.kind {
            Kind::Flag => Value::Flag(text.to_lowercase().parse().ok()?),
            Kind::Count => Value::Count(text.parse().ok()?),
            Kind::Number => Value::Number(text.parse().ok().filter(|number: &f64| number.is_finite())?),
            // A negative threshold turns its feature off, as a threshold of nothing does.
            Kind::Size(_) if text.starts_with('-') => Value::Size(Bytes::ZERO),
            Kind::Size(bare) => Value::Size(parse_size(text, bare)?),
            Kind::Time => Value::Time(parse_duration(text)?),
            Kind::Text => Value::Text(text.to_owned()),
        })
    }

    pub fn is_heeded_on(&self, platform: Platform) -> bool {
        !self.not_on.contains(&platform)
    }

    pub fn default_on(&self, version: Version, platform: Platform) -> Option<&'static str> {
        let of_platform = self.platform_defaults.iter().find(|(own, _)| *own == platform && version >= self.since);
        let of_version = self.defaults.iter().rfind(|(since, _)| *since <= version).or(self.defaults.first());
        of_platform.map(|&(_, text)| text).or(of_version.map(|&(_, text)| text))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => write!(f, "{flag}"),
            Self::Count(count) => write!(f, "{count}"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Size(size) if size.0 % (1 << 30) == 0 => write!(f, "{}g", size.0 >> 30),
            Self::Size(size) if size.0 % (1 << 20) == 0 => write!(f, "{}m", size.0 >> 20),
            Self::Size(size) => write!(f, "{}k", size.0.div_ceil(1 << 10)),
            Self::Time(time) if time.0 % 1000 == 0 => write!(f, "{}s", time.0 / 1000),
            Self::Time(time) => write!(f, "{}ms", time.0),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// A Rust type that a setting's values have.
pub trait Typed: Default {
    fn from_value(value: Value) -> Option<Self>;
    fn into_value(self) -> Value;
}

macro_rules! typed {
    ($($variant:ident($type:ty))*) => {$(
        impl Typed for $type {
            fn from_value(value: Value) -> Option<Self> {
                if let Value::$variant(inner) = value { Some(inner) } else { None }
            }

            fn into_value(self) -> Value {
                Value::$variant(self)
            }
        }
    )*};
}

typed!(Flag(bool) Count(u64) Number(f64) Size(Bytes) Time(Millis) Text(String));

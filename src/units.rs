//! Ids and units, so that a stage id cannot pass for a job id nor an instant for a duration.
//!
//! Arithmetic saturates: no log can make a figure negative or overflow it.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Text from a log: one line, without secrets or control characters.
pub type Text = Arc<str>;

macro_rules! newtype {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(pub $inner);
    };
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        newtype!($(#[$doc])* $name($inner));

        impl From<$name> for u64 {
            fn from(id: $name) -> Self {
                id.0.into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

macro_rules! quantity {
    ($(#[$doc:meta])* $name:ident) => {
        newtype!($(#[$doc])* $name(u64));

        impl $name {
            /// Nothing.
            pub const ZERO: Self = Self(0);

            /// Rounds; a negative number or NaN gives zero.
            pub(crate) fn from_f64(value: f64) -> Self {
                Self((value + 0.5) as u64)
            }

            /// The bare number.
            pub fn as_f64(self) -> f64 {
                self.0 as f64
            }

            /// `self * factor`, rounded.
            pub fn scaled(self, factor: f64) -> Self {
                Self::from_f64(self.as_f64() * factor)
            }

            /// `self / whole`, unless `whole` is zero.
            pub fn over(self, whole: Self) -> Option<f64> {
                ratio(self.0, whole.0)
            }

            /// `self / whole`, where a part of nothing is zero.
            pub fn share_of(self, whole: Self) -> f64 {
                self.over(whole).unwrap_or(0.0)
            }

            /// An equal part for each of `count`.
            pub fn per(self, count: u64) -> Self {
                Self(self.0 / count.max(1))
            }
        }

        impl Add for $name {
            type Output = Self;
            fn add(self, other: Self) -> Self {
                Self(self.0.saturating_add(other.0))
            }
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl Sub for $name {
            type Output = Self;
            fn sub(self, other: Self) -> Self {
                Self(self.0.saturating_sub(other.0))
            }
        }

        impl Mul<u64> for $name {
            type Output = Self;
            fn mul(self, factor: u64) -> Self {
                Self(self.0.saturating_mul(factor))
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
                items.fold(Self::ZERO, Add::add)
            }
        }
    };
}

id!(
    /** Spark's id of a job. */
    JobId(u32)
);
id!(
    /** Spark's id of a stage, shared by its attempts. */
    StageId(u32)
);
id!(
    /** Spark's id of a task attempt. */
    TaskId(u64)
);
id!(
    /** Spark's id of a SQL execution. */
    QueryId(u64)
);
id!(
    /** Spark's id of an RDD. */
    RddId(u32)
);
id!(
    /** Spark's id of a resource profile; 0 is the default one. */
    ProfileId(u32)
);
quantity!(
    /** A length of time, or of core time, in milliseconds. */
    Millis
);
quantity!(
    /** A length of time in nanoseconds. */
    Nanos
);
quantity!(
    /** A size in bytes. */
    Bytes
);
newtype!(
    /** Milliseconds since the Unix epoch, on the driver's clock. */
    Timestamp(u64)
);

/// `part / whole`, unless `whole` is zero.
pub(crate) fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl Millis {
    /// So many seconds.
    pub const fn seconds(seconds: u64) -> Self {
        Self(seconds * 1000)
    }

    /// For the compact records of single tasks. It saturates at 49 days.
    pub(crate) fn compact(self) -> u32 {
        self.0.try_into().unwrap_or(u32::MAX)
    }

    /// In hours.
    pub fn hours(self) -> f64 {
        self.as_f64() / 3_600_000.0
    }
}

impl Nanos {
    /// In whole milliseconds.
    pub fn millis(self) -> Millis {
        Millis(self.0 / 1_000_000)
    }
}

impl Bytes {
    /// So many MiB.
    pub const fn mib(mib: u64) -> Self {
        Self(mib << 20)
    }

    /// So many GiB.
    pub const fn gib(gib: u64) -> Self {
        Self(gib << 30)
    }

    /// In GiB.
    pub fn as_gib(self) -> f64 {
        self.share_of(Self::gib(1))
    }
}

impl Sub for Timestamp {
    type Output = Millis;
    fn sub(self, earlier: Self) -> Millis {
        Millis(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Millis> for Timestamp {
    type Output = Self;
    fn add(self, time: Millis) -> Self {
        Self(self.0.saturating_add(time.0))
    }
}

/// A stretch of time that never ends before it starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// Its first instant.
    pub start: Timestamp,
    /// Its last instant.
    pub end: Timestamp,
}

impl Span {
    /// An end before the start becomes the start.
    pub fn new(start: Timestamp, end: Timestamp) -> Self {
        Self { start, end: end.max(start) }
    }

    /// From its start to its end.
    pub fn length(self) -> Millis {
        self.end - self.start
    }

    /// The part inside `bounds`, which is empty if there is none.
    pub fn within(self, bounds: Self) -> Self {
        Self::new(self.start.clamp(bounds.start, bounds.end), self.end.min(bounds.end))
    }

    /// The shortest span that holds both.
    pub fn cover(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.saturating_add(500) / 1000;
        let minutes = (seconds + 30) / 60;
        f.pad(&match self.0 {
            0 => "0s".to_owned(),
            1..1000 => format!("{}ms", self.0),
            1000..59_950 => format!("{:.1}s", self.as_f64() / 1000.0),
            59_950..3_599_500 => format!("{}m {:02}s", seconds / 60, seconds % 60),
            _ => format!("{}h {:02}m", minutes / 60, minutes % 60),
        })
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.max(1).ilog2() / 10) as usize;
        let value = self.as_f64() / (1u64 << (10 * power)) as f64;
        let unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power];
        let decimals = usize::from(power > 0 && value < 99.95);
        f.pad(&format!("{value:.decimals$} {unit}"))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match jiff::Timestamp::from_millisecond(self.0 as i64) {
            Ok(time) => write!(f, "{}", time.strftime("%Y-%m-%d %H:%M:%S UTC")),
            Err(_) => write!(f, "{} ms after 1970", self.0),
        }
    }
}

impl Timestamp {
    /// The time on this machine's clock.
    pub fn now() -> Self {
        Self(jiff::Timestamp::now().as_millisecond().max(0) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_round_into_the_next_unit() {
        let shown = [0, 999, 1000, 59_949, 59_950, 3_599_499, 3_599_500].map(|ms| Millis(ms).to_string());
        assert_eq!(shown, ["0s", "999ms", "1.0s", "59.9s", "1m 00s", "59m 59s", "1h 00m"]);
    }

    #[test]
    fn sizes_use_binary_units() {
        let shown = [0, 1023, 1536, 200 << 20, u64::MAX].map(|bytes| Bytes(bytes).to_string());
        assert_eq!(shown, ["0 B", "1023 B", "1.5 KiB", "200 MiB", "16.0 EiB"]);
    }

    #[test]
    fn a_clock_that_runs_backwards_gives_zero() {
        assert_eq!(Timestamp(5) - Timestamp(9), Millis::ZERO);
        assert_eq!(Span::new(Timestamp(9), Timestamp(5)).length(), Millis::ZERO);
    }
}

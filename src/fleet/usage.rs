//! What was held for how long, before prices.

use std::iter::Sum;
use std::ops::Add;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::report::{Cost, Prices};
use crate::units::Millis;

const HOUR: Millis = Millis::seconds(3600);

/// Cores, memory and nodes over time, before prices. Whole numbers are the same on any machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// Cores times how long they were held.
    pub core_ms: Millis,
    /// GiB of memory times how long they were held.
    pub gb_ms: Millis,
    /// The same for nodes, where the log tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_ms: Option<Millis>,
    /// The same for a node that the driver has to itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driver_ms: Option<Millis>,
}

impl Usage {
    pub(super) fn of(cost: Cost) -> Self {
        let time = |hours| HOUR.scaled(hours);
        let (node_ms, driver_ms) = (cost.node_hours.map(time), cost.driver_hours.map(time));
        Self { core_ms: time(cost.core_hours), gb_ms: time(cost.gb_hours), node_ms, driver_ms }
    }

    pub(super) fn cost(self, prices: Prices) -> Cost {
        let (node_hours, driver_hours) = (self.node_ms.map(Millis::hours), self.driver_ms.map(Millis::hours));
        Cost {
            core_hours: self.core_ms.hours(),
            gb_hours: self.gb_ms.hours(),
            node_hours,
            driver_hours,
            ..Cost::default()
        }
        .priced(prices)
    }

    /// So much of the core time, with the memory and the nodes that were held beside it.
    pub(super) fn part(self, core_ms: Millis) -> Self {
        let core_ms = core_ms.min(self.core_ms);
        Self { core_ms, ..self.combined(self, |time, _| time.scaled(core_ms.share_of(self.core_ms))) }
    }

    pub(super) fn without(self, other: Self) -> Self {
        self.combined(other, |a, b| a - b)
    }

    pub(super) fn at_most(self, other: Self) -> Self {
        self.combined(other, Millis::min)
    }

    fn combined(self, other: Self, combine: impl Fn(Millis, Millis) -> Millis) -> Self {
        let either = |a: Option<Millis>, b: Option<Millis>| {
            a.or(b).map(|_| combine(a.unwrap_or_default(), b.unwrap_or_default()))
        };
        Self {
            core_ms: combine(self.core_ms, other.core_ms),
            gb_ms: combine(self.gb_ms, other.gb_ms),
            node_ms: either(self.node_ms, other.node_ms),
            driver_ms: either(self.driver_ms, other.driver_ms),
        }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combined(other, Add::add)
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Add::add)
    }
}

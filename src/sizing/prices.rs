//! What the user pays for nodes, or for cores and memory.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Cost;
use crate::parse;

/// In the user's own currency. Where a run's nodes are known and have a price, cores and memory are not charged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Prices {
    /// What a core costs for an hour.
    pub core_hour: Option<f64>,
    /// What a GiB of executor memory costs for an hour.
    pub gb_hour: Option<f64>,
    /// What a worker node costs for an hour.
    pub node_hour: Option<f64>,
    /// The same for a node that the driver has to itself. By default that of a worker.
    pub driver_hour: Option<f64>,
    /// What the platform charges on top.
    pub surcharge: Option<Surcharge>,
    /// Shown beside each amount.
    pub currency: Option<Currency>,
}

impl Prices {
    /// These, and for each that is not set, the other one.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            core_hour: self.core_hour.or(other.core_hour),
            gb_hour: self.gb_hour.or(other.gb_hour),
            node_hour: self.node_hour.or(other.node_hour),
            driver_hour: self.driver_hour.or(other.driver_hour),
            surcharge: self.surcharge.or(other.surcharge),
            currency: self.currency.or(other.currency),
        }
    }

    /// `None` unless a price applies.
    pub(super) fn of(self, cost: Cost) -> Option<f64> {
        let driver_hours = cost.driver_hours.unwrap_or(0.0);
        let by_node = self.node_hour.zip(cost.node_hours);
        let by_node = by_node.map(|(price, hours)| price * hours + self.driver_hour.unwrap_or(price) * driver_hours);
        let parts =
            [self.core_hour.map(|price| price * cost.core_hours), self.gb_hour.map(|price| price * cost.gb_hours)];
        let money = by_node.or(parts.into_iter().flatten().reduce(|a, b| a + b))?;
        Some(match self.surcharge {
            Some(Surcharge::Share(share)) => money * (1.0 + share),
            Some(Surcharge::NodeHour(fee)) => money + fee * (cost.node_hours.unwrap_or(0.0) + driver_hours),
            None => money,
        })
    }
}

/// A platform's fee, such as EMR's or the DBUs of Databricks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Surcharge {
    /// This share of the price.
    Share(f64),
    /// This much for each node and hour.
    NodeHour(f64),
}

impl FromStr for Surcharge {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let surcharge = match text.trim().strip_suffix('%') {
            Some(percent) => parse::price(percent).map(|percent| Self::Share(percent / 100.0)),
            None => parse::price(text).map(Self::NodeHour),
        };
        surcharge.map_err(|_| "expected a share such as 25%, or a price for each node-hour such as 0.05".to_owned())
    }
}

/// A currency's three letters, such as `USD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Currency([u8; 3]);

impl FromStr for Currency {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let code = match text.trim() {
            "$" => "USD".to_owned(),
            "€" => "EUR".to_owned(),
            "£" => "GBP".to_owned(),
            code => code.to_ascii_uppercase(),
        };
        let letters = <[u8; 3]>::try_from(code.as_bytes()).ok().filter(|code| code.iter().all(u8::is_ascii_uppercase));
        letters.map(Self).ok_or_else(|| "expected three letters such as USD".to_owned())
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.escape_ascii().fmt(f)
    }
}

impl TryFrom<String> for Currency {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Currency> for String {
    fn from(currency: Currency) -> Self {
        currency.to_string()
    }
}

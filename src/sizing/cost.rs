//! What a run's executors or nodes cost. It is not the cloud bill: disks, traffic and idle nodes are not in a log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Currency, Prices};
use crate::analysis::Analysis;
use crate::simulation::{Scenario, Size};
use crate::units::{Bytes, Millis};

/// Clouds charge about as much for a core as for this many GB.
const GB_PER_CORE: f64 = 7.5;

/// What was held for how long, and its price.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Cost {
    /// Cores times the hours that they were held.
    pub core_hours: f64,
    /// Of each executor's heap and overhead, in GiB.
    pub gb_hours: f64,
    /// Of the nodes that had an executor. Absent where the log does not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_hours: Option<f64>,
    /// Of the driver's node, where it has one to itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driver_hours: Option<f64>,
    /// `null` without prices.
    pub money: Option<f64>,
    /// That of the money, if one was named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub currency: Option<Currency>,
}

impl Cost {
    fn of_executors(core_time: Millis, executor_time: Millis, container: Bytes) -> Self {
        Self { core_hours: core_time.hours(), gb_hours: executor_time.hours() * container.as_gib(), ..Self::default() }
    }

    pub(crate) fn recorded(analysis: &Analysis, prices: Prices) -> Self {
        Self {
            node_hours: analysis.nodes.node_ms.map(Millis::hours),
            driver_hours: analysis.nodes.has_driver_node.then(|| analysis.wall().hours()),
            ..Self::of_executors(
                analysis.accounts.available,
                analysis.accounts.executor_time,
                analysis.memory.container(),
            )
        }
        .priced(prices)
    }

    pub(crate) fn of(scenario: &Scenario, size: Size, prices: Prices) -> Self {
        let (estimate, nodes) = (scenario.estimate(size), &scenario.simulator.analysis.nodes);
        Self {
            node_hours: node_hours(scenario, size),
            driver_hours: nodes.has_driver_node.then(|| estimate.wall.hours()),
            ..Self::of_executors(estimate.allocated, estimate.executor_time, scenario.memory().container())
        }
        .priced(prices)
    }

    pub(crate) fn priced(self, prices: Prices) -> Self {
        let money = prices.of(self);
        Self { money, currency: money.and(prices.currency), ..self }
    }

    /// One figure to compare costs by: the money or, without prices, cores and memory at their usual ratio.
    pub(crate) fn weight(self) -> f64 {
        self.money.unwrap_or(self.core_hours + self.gb_hours / GB_PER_CORE)
    }

    /// Each figure with the same one of the other cost. A figure that only one has counts as zero in the other.
    pub(crate) fn combined(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        let either = |a: Option<f64>, b: Option<f64>| a.or(b).map(|_| combine(a.unwrap_or(0.0), b.unwrap_or(0.0)));
        Self {
            core_hours: combine(self.core_hours, other.core_hours),
            gb_hours: combine(self.gb_hours, other.gb_hours),
            node_hours: either(self.node_hours, other.node_hours),
            driver_hours: either(self.driver_hours, other.driver_hours),
            money: either(self.money, other.money),
            currency: self.currency.or(other.currency),
        }
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        self.combined(self, |figure, _| figure * factor)
    }

    pub(crate) fn minus(self, other: Self) -> Self {
        self.combined(other, |a, b| a - b)
    }

    pub(crate) fn total(costs: impl IntoIterator<Item = Self>) -> Self {
        costs.into_iter().fold(Self::default(), |sum, cost| sum.combined(cost, |a, b| a + b))
    }
}

/// The recorded hours, scaled by how many whole nodes the size needs and by how long its executors live.
fn node_hours(scenario: &Scenario, size: Size) -> Option<f64> {
    let Analysis { nodes, accounts, memory, .. } = scenario.simulator.analysis;
    let cores = size.cores.zip(accounts.cores_per_executor).map_or(1.0, |(new, old)| f64::from(new) / f64::from(old));
    let room = cores.max(scenario.memory().container().over(memory.container()).unwrap_or(1.0));
    let needed = nodes.needed_for(f64::from(size.executors) * room, accounts)?;
    let life = |time: Millis, executors: u32| time.as_f64() / f64::from(executors);
    let longer = life(scenario.estimate(size).executor_time, size.executors)
        / life(accounts.executor_time, accounts.peak_executors);
    Some(nodes.node_ms?.hours() * longer * f64::from(needed) / f64::from(nodes.count?))
        .filter(|hours| hours.is_finite())
}

//! What the allocated executors cost. It is not the cloud bill: the driver, disks and idle nodes are not in a log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::analysis::Analysis;
use crate::simulation::{Scenario, Size};
use crate::units::{Bytes, Millis};

/// Clouds charge about as much for a core as for this many GB.
const GB_PER_CORE: f64 = 7.5;

/// In the user's own currency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Prices {
    /// What a core costs for an hour.
    pub core_hour: Option<f64>,
    /// What a GiB of executor memory costs for an hour.
    pub gb_hour: Option<f64>,
}

impl Prices {
    /// `None` unless a price is set.
    pub fn of(self, core_hours: f64, gb_hours: f64) -> Option<f64> {
        [self.core_hour.map(|price| price * core_hours), self.gb_hour.map(|price| price * gb_hours)]
            .into_iter()
            .flatten()
            .reduce(|a, b| a + b)
    }
}

/// The cost of the allocated executors.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Cost {
    /// Cores times the hours that they were held.
    pub core_hours: f64,
    /// Of each executor's heap and overhead, in GiB.
    pub gb_hours: f64,
    /// `null` without prices.
    pub money: Option<f64>,
}

impl Cost {
    fn new(core_time: Millis, executor_time: Millis, container: Bytes, prices: Prices) -> Self {
        let (core_hours, gb_hours) = (core_time.hours(), executor_time.hours() * container.as_gib());
        Self { core_hours, gb_hours, money: prices.of(core_hours, gb_hours) }
    }

    pub(crate) fn of(scenario: &Scenario, size: Size, prices: Prices) -> Self {
        let estimate = scenario.estimate(size);
        Self::new(estimate.allocated, estimate.executor_time, scenario.memory().container(), prices)
    }

    /// One figure to compare costs by: the money or, without prices, cores and memory at their usual ratio.
    pub(crate) fn weight(self) -> f64 {
        self.money.unwrap_or(self.core_hours + self.gb_hours / GB_PER_CORE)
    }

    pub(crate) fn recorded(analysis: &Analysis, prices: Prices) -> Self {
        let executor_time = analysis.run.workers().map(|(_, executor)| executor.life.length()).sum();
        Self::new(analysis.accounts.available, executor_time, analysis.memory.container(), prices)
    }
}

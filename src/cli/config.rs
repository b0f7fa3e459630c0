//! The flags that name the settings file and override it.

use std::path::PathBuf;

use super::{output, values};
use crate::Config;
use crate::report::{Currency, Prices, Surcharge};

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Settings")]
pub(super) struct ConfigArgs {
    /// The settings file [default: emberlens.toml in the current folder, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// What a core costs for an hour, to show the cost of the allocated executors in money
    #[arg(long, value_name = "PRICE", value_parser = values::price)]
    price_core_hour: Option<f64>,
    /// What a GB of executor memory costs for an hour
    #[arg(long, value_name = "PRICE", value_parser = values::price)]
    price_gb_hour: Option<f64>,
    /// What a node costs for an hour. It takes the place of cores and memory where the log shows nodes
    #[arg(long, value_name = "PRICE", value_parser = values::price)]
    price_node_hour: Option<f64>,
    /// The platform's fee on top: a share such as 25%, or a price for each node-hour
    #[arg(long, value_name = "FEE")]
    price_surcharge: Option<Surcharge>,
    /// The currency of the prices, such as USD
    #[arg(long, value_name = "CODE")]
    currency: Option<Currency>,
}

impl ConfigArgs {
    pub(super) fn load(&self) -> anyhow::Result<Config> {
        let config = Config::load(self.config.as_deref())?.with_prices(Prices {
            core_hour: self.price_core_hour,
            gb_hour: self.price_gb_hour,
            node_hour: self.price_node_hour,
            driver_hour: None,
            surcharge: self.price_surcharge,
            currency: self.currency,
        });
        output::warn(&config.warnings());
        Ok(config)
    }
}

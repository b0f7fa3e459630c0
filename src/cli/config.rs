//! The flags that name the settings file and override it.

use std::path::PathBuf;

use super::{output, values};
use crate::Config;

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
}

impl ConfigArgs {
    pub(super) fn load(&self) -> anyhow::Result<Config> {
        let mut config = Config::load(self.config.as_deref())?;
        output::warn(&config.warnings());
        let prices = &mut config.options.prices;
        prices.core_hour = self.price_core_hour.or(prices.core_hour);
        prices.gb_hour = self.price_gb_hour.or(prices.gb_hour);
        Ok(config)
    }
}

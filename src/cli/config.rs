//! The flags that name the settings file and override it.

use std::path::PathBuf;

use super::{output, values};
use crate::Config;
use crate::arguments::{ConfigArguments, Written};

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
        let [price_core_hour, price_gb_hour] =
            [self.price_core_hour, self.price_gb_hour].map(|price| price.map(Written::Number));
        let config = ConfigArguments { config: self.config.clone(), price_core_hour, price_gb_hour }.load()?;
        output::warn(&config.warnings());
        Ok(config)
    }
}

//! `emberlens.toml`, and the flags that override it.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};

use super::values;
use crate::report::{Options, Prices};
use crate::rules::RuleSettings;
use crate::words::plain_key;

/// As it should be named, and as Notepad or a system that ignores letter case may have saved it.
const DEFAULT_FILES: [&str; 5] =
    ["emberlens.toml", "Emberlens.toml", "emberlens.TOML", "EMBERLENS.TOML", "emberlens.toml.txt"];
const SECTIONS: [&str; 3] = ["rules", "prices", "check"];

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

pub(super) struct Config {
    /// The rules and prices in force.
    pub options: Options,
    /// The `[check]` section, which only the gate reads.
    pub check: toml::Table,
    /// For messages about the file.
    pub path: PathBuf,
}

impl ConfigArgs {
    pub(super) fn load(&self) -> anyhow::Result<Config> {
        let found = || DEFAULT_FILES.into_iter().find(|name| Path::new(name).exists()).unwrap_or(DEFAULT_FILES[0]);
        let path = self.config.clone().unwrap_or_else(|| found().into());
        let text = if self.config.is_some() || path.exists() { read_text(&path)? } else { String::new() };
        let (mut options, check) = parse(&text).with_context(|| format!("in {}", path.display()))?;
        let Prices { core_hour, gb_hour } = options.prices;
        options.prices =
            Prices { core_hour: self.price_core_hour.or(core_hour), gb_hour: self.price_gb_hour.or(gb_hour) };
        Ok(Config { options, check, path })
    }
}

/// A small text file as an editor may have saved it, with any byte-order mark.
pub(super) fn read_text(path: &Path) -> anyhow::Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub(super) fn parse(text: &str) -> anyhow::Result<(Options, toml::Table)> {
    let mut sections = SECTIONS.map(|_| toml::Table::new());
    for (name, content) in text.parse::<toml::Table>()? {
        let known = SECTIONS.iter().position(|section| section.eq_ignore_ascii_case(&name));
        let section = known.with_context(|| match content.is_table() {
            true => format!("there is no section `{name}`; the sections are {}", SECTIONS.join(", ")),
            false => format!("`{name}` stands outside any section; the sections are {}", SECTIONS.join(", ")),
        })?;
        sections[section] = content.try_into().with_context(|| format!("`{name}` must be a section"))?;
    }
    let [rules, prices, check] = sections;
    let prices = parse_prices(&prices).context("in [prices]")?;
    Ok((Options { rules: RuleSettings::from_toml(&rules)?, prices }, check))
}

fn parse_prices(section: &toml::Table) -> anyhow::Result<Prices> {
    let mut prices = Prices::default();
    for (key, value) in section {
        let price = match plain_key(key).as_str() {
            "core-hour" => &mut prices.core_hour,
            "gb-hour" => &mut prices.gb_hour,
            _ => bail!("there is no key `{key}`; the keys are core-hour and gb-hour"),
        };
        *price =
            Some(values::price(&values::text_of(value)).map_err(|problem| anyhow!("`{key} = {value}`: {problem}"))?);
    }
    Ok(prices)
}

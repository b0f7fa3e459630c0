//! `emberlens.toml`.

use std::path::{Path, PathBuf};

use super::Error;
use crate::gate::CheckSettings;
use crate::report::{Prices, ReportOptions};
use crate::rules::RuleSettings;
use crate::words::plain_key;
use crate::{files, parse};

/// As it should be named, and as Notepad or a system that ignores letter case may have saved it.
const DEFAULT_FILES: [&str; 5] =
    ["emberlens.toml", "Emberlens.toml", "emberlens.TOML", "EMBERLENS.TOML", "emberlens.toml.txt"];
const SECTIONS: [&str; 3] = ["rules", "prices", "check"];

/// The user's settings: rules, prices and the gate's limits. The default is an empty file.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The rules and prices in force.
    pub options: ReportOptions,
    /// Only the gate reads it, so a mistake in it stops no other command.
    check: toml::Table,
    path: PathBuf,
}

impl Config {
    /// Reads this file or, without one, `emberlens.toml` in the current folder if it is there.
    pub fn load(path: Option<&Path>) -> Result<Self, Error> {
        let Some(path) = path.or_else(|| DEFAULT_FILES.into_iter().map(Path::new).find(|name| name.exists())) else {
            return Ok(Self::default());
        };
        let text = files::read_text(path);
        Self::parse(
            &text.map_err(|error| Error::Read { path: path.display().to_string(), source: error.into() })?,
            path,
        )
    }

    /// Reads the text of a settings file. The paths in it count from the folder of `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self, Error> {
        let (options, check) = sections(text).map_err(|problem| wrong(path, problem))?;
        Ok(Self { options, check, path: path.to_owned() })
    }

    /// With these prices in place of the file's. One for any node replaces those by type.
    pub fn with_prices(mut self, prices: Prices) -> Self {
        if prices.node_hour.is_some() {
            self.options.node_prices.clear();
        }
        self.options.prices = prices.or(self.options.prices);
        self
    }

    /// What in the file may not mean what its author thought.
    pub fn warnings(&self) -> Vec<String> {
        let has_bare_one = !self.options.rules.ambiguous.is_empty();
        Vec::from_iter(
            has_bare_one.then(|| "a share of 1 under [rules] is taken for 100%; write 1% or 100%".to_owned()),
        )
    }

    pub(super) fn check(&self) -> Result<CheckSettings, Error> {
        CheckSettings::parse(&self.check, &self.path)
            .map_err(|problem| wrong(&self.path, format!("in [check]: {problem}")))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }
}

fn wrong(path: &Path, problem: String) -> Error {
    Error::Settings { path: path.display().to_string(), problem }
}

fn sections(text: &str) -> Result<(ReportOptions, toml::Table), String> {
    let mut sections = SECTIONS.map(|_| toml::Table::new());
    for (name, content) in text.parse::<toml::Table>().map_err(|error| error.to_string())? {
        let known = SECTIONS.iter().position(|section| section.eq_ignore_ascii_case(&name));
        let all = SECTIONS.join(", ");
        match (known, content) {
            (Some(section), toml::Value::Table(keys)) => sections[section].extend(keys),
            (Some(_), _) => return Err(format!("`{name}` must be a section")),
            (None, toml::Value::Table(_)) => {
                return Err(format!("there is no section `{name}`; the sections are {all}"));
            }
            (None, _) => return Err(format!("`{name}` stands outside any section; the sections are {all}")),
        }
    }
    let [rules, prices, check] = sections;
    let mut options = ReportOptions {
        rules: RuleSettings::from_toml(&rules).map_err(|error| error.to_string())?,
        ..ReportOptions::default()
    };
    for (key, value) in &prices {
        set_price(&mut options, key, value).map_err(|problem| format!("in [prices]: {problem}"))?;
    }
    Ok((options, check))
}

fn set_price(options: &mut ReportOptions, key: &str, value: &toml::Value) -> Result<(), String> {
    let (prices, text) = (&mut options.prices, parse::text_of(value));
    let wrong = |problem| format!("`{key} = {value}`: {problem}");
    match (plain_key(key).as_str(), value) {
        ("nodes" | "node-hour", toml::Value::Table(types)) => return add_node_prices(options, "", types),
        ("core-hour", _) => prices.core_hour = Some(parse::price(&text).map_err(wrong)?),
        ("gb-hour", _) => prices.gb_hour = Some(parse::price(&text).map_err(wrong)?),
        ("node-hour", _) => prices.node_hour = Some(parse::price(&text).map_err(wrong)?),
        ("surcharge", _) => prices.surcharge = Some(text.parse().map_err(wrong)?),
        ("currency", _) => prices.currency = Some(text.parse().map_err(wrong)?),
        _ => {
            let keys = "core-hour, gb-hour, node-hour, surcharge, currency and the section [prices.nodes]";
            return Err(format!("there is no key `{key}`; the keys are {keys}"));
        }
    }
    Ok(())
}

/// TOML reads `m5.xlarge = 0.19` as a table, unless the name is in quotes.
fn add_node_prices(options: &mut ReportOptions, prefix: &str, types: &toml::Table) -> Result<(), String> {
    for (name, value) in types {
        let name = format!("{prefix}{name}");
        if let toml::Value::Table(inner) = value {
            add_node_prices(options, &format!("{name}."), inner)?;
        } else {
            let price =
                parse::price(&parse::text_of(value)).map_err(|problem| format!("`{name} = {value}`: {problem}"));
            options.node_prices.insert(name, price?);
        }
    }
    Ok(())
}

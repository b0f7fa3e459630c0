//! The gate's limits as people write them, in a request and in the `[check]` section of `emberlens.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::regression::regression_checks;
use super::{Budget, Unit};
use crate::words::plain_key;
use crate::{parse, patterns, rules};

const MAX_REGRESSION: &str = "max-regression";
const DENY: &str = "deny";
const ALLOW: &str = "allow";
const BASELINE: &str = "baseline";
const APPLICATIONS: &str = "applications";

/// What an application is held to. What is left out stays as the settings file has it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Each in milliseconds, core-hours, money, bytes, or as a share, ratio or count. `null` lifts a budget.
    pub budgets: BTreeMap<Budget, Option<f64>>,
    /// The growth over the baselines that passes, as a share.
    pub max_regression: Option<f64>,
    /// Rules that must have no finding.
    pub deny: Option<BTreeSet<String>>,
    /// Checks against the baselines that only warn.
    pub allow: Option<BTreeSet<String>>,
}

impl Limits {
    /// Sets one limit from its key and its text, such as `max-wall` and `10m`. A list takes one text for each item.
    pub fn set(&mut self, key: &str, texts: &[&str]) -> Result<(), String> {
        let key = plain_key(key);
        let only = || texts.iter().exactly_one().map_err(|_| "expected one value".to_owned());
        match (key.as_str(), Budget::ALL.into_iter().find(|budget| budget.name() == key)) {
            (_, Some(budget)) => {
                self.budgets.insert(budget, budget.parse(only()?)?);
            }
            (MAX_REGRESSION, _) => {
                self.max_regression = Some(parse::percentage(only()?).map_err(|error| error.to_string())?);
            }
            (DENY, _) => self.deny = Some(texts.iter().map(|text| rule(text)).try_collect()?),
            (ALLOW, _) => self.allow = Some(texts.iter().map(|text| check_name(text)).try_collect()?),
            _ => {
                let keys = Budget::ALL.map(Budget::name).into_iter().chain([MAX_REGRESSION, DENY, ALLOW]).join(", ");
                return Err(format!("there is no key `{key}`; the limits are {keys}"));
            }
        }
        Ok(())
    }

    /// The same with every name in its usual spelling. A misspelled one could never fail.
    pub(crate) fn validated(&self) -> Result<Self, String> {
        let mut limits = self.clone();
        for (key, names) in [(DENY, &self.deny), (ALLOW, &self.allow)] {
            if let Some(names) = names {
                limits.set(key, &names.iter().map(String::as_str).collect_vec())?;
            }
        }
        Ok(limits)
    }

    fn override_with(&mut self, other: &Self) {
        self.budgets.extend(&other.budgets);
        self.max_regression = other.max_regression.or(self.max_regression);
        self.deny = other.deny.clone().or(self.deny.take());
        self.allow = other.allow.clone().or(self.allow.take());
    }

    pub(crate) fn budgets_in_force(&self) -> impl Iterator<Item = (Budget, f64)> {
        self.budgets.iter().filter_map(|(&budget, &limit)| Some((budget, limit?)))
    }

    pub(crate) fn denied(&self) -> impl Iterator<Item = &String> {
        self.deny.iter().flatten()
    }

    pub(crate) fn has_budgets(&self) -> bool {
        self.budgets_in_force().next().is_some() || self.denied().next().is_some()
    }
}

impl Budget {
    /// `None` lifts it.
    fn parse(self, text: &str) -> Result<Option<f64>, String> {
        let is_lifted = ["off", "none", "false"].contains(&text.trim().to_lowercase().as_str());
        if is_lifted { Ok(None) } else { amount(self.unit(), text).map(Some) }
    }
}

fn amount(unit: Unit, text: &str) -> Result<f64, String> {
    let or = |value: Option<f64>, expected: &str| value.ok_or_else(|| format!("expected {expected}"));
    match unit {
        Unit::Ms => Ok(parse::duration(text)?.as_f64()),
        Unit::Bytes => Ok(parse::size(text)?.as_f64()),
        Unit::CoreHours => {
            or(parse::number(text).or(parse::duration(text).ok().map(|time| time.hours())), "hours such as 12 or 0.5")
        }
        Unit::Money => parse::price(text),
        Unit::Share => parse::share(text).map_err(|error| error.to_string()),
        Unit::Ratio => {
            let ratio = parse::number(text.trim().trim_end_matches(['x', 'X', '×'])).filter(|&ratio| ratio >= 1.0);
            or(ratio, "a ratio of at least 1, such as 4x")
        }
        Unit::Count => or(text.trim().parse::<u64>().ok().map(|count| count as f64), "a whole number such as 0"),
    }
}

fn rule(text: &str) -> Result<String, String> {
    rules::rule(text).map(|rule| rule.id.to_owned()).map_err(|error| error.to_string())
}

fn check_name(text: &str) -> Result<String, String> {
    let known = regression_checks().find(|name| *name == plain_key(text)).map(str::to_owned);
    known.ok_or_else(|| format!("there is no check `{text}`; the checks are {}", regression_checks().join(", ")))
}

/// The `[check]` section.
#[derive(Clone, Debug, Default)]
pub struct CheckSettings {
    pub baselines: Vec<PathBuf>,
    general: Limits,
    /// The most specific comes last.
    overrides: Vec<Override>,
}

#[derive(Clone, Debug)]
struct Override {
    name: String,
    pattern: Regex,
    limits: Limits,
}

impl CheckSettings {
    /// Paths count from the folder of `file`.
    pub fn parse(table: &Table, file: &Path) -> Result<Self, String> {
        let mut section = Self::default();
        for (key, value) in table {
            match plain_key(key).as_str() {
                BASELINE => {
                    for path in items(value) {
                        let path = path.as_str().ok_or_else(|| format!("`{key}` takes text in quotes, not {path}"))?;
                        section.baselines.push(file.with_file_name(path));
                    }
                }
                APPLICATIONS => {
                    let tables = value.as_table().ok_or("`applications` must hold a section for each application")?;
                    section.overrides =
                        tables.iter().map(|(name, limits)| Override::parse(name, limits)).try_collect()?;
                }
                _ => set(&mut section.general, key, value)?,
            }
        }
        section.overrides.sort_by_key(|special| (!special.name.contains('*'), special.name.len()));
        Ok(section)
    }

    pub fn is_empty(&self) -> bool {
        self.general == Limits::default() && self.overrides.is_empty()
    }

    pub fn names_applications(&self) -> bool {
        !self.overrides.is_empty()
    }

    /// The section, then what it says of this application, then the request.
    pub fn limits(&self, application: &str, requested: &Limits) -> Limits {
        let mut limits = self.general.clone();
        for special in self.overrides.iter().filter(|special| special.pattern.is_match(application)) {
            limits.override_with(&special.limits);
        }
        limits.override_with(requested);
        limits
    }

    /// The overrides that fit none of these applications, perhaps for a slip of the pen.
    pub fn unused<'a>(&self, applications: impl Iterator<Item = &'a str> + Clone) -> Vec<&str> {
        let unused =
            self.overrides.iter().filter(|special| !applications.clone().any(|name| special.pattern.is_match(name)));
        unused.map(|special| special.name.as_str()).collect()
    }
}

impl Override {
    fn parse(name: &str, table: &Value) -> Result<Self, String> {
        let mut limits = Limits::default();
        for (key, value) in table.as_table().ok_or_else(|| format!("application `{name}` must be a section"))? {
            set(&mut limits, key, value).map_err(|problem| format!("for application `{name}`: {problem}"))?;
        }
        let pattern = patterns::wildcard(name).map_err(|error| error.to_string())?;
        Ok(Self { name: name.to_owned(), pattern, limits })
    }
}

fn set(limits: &mut Limits, key: &str, value: &Value) -> Result<(), String> {
    let texts = items(value).iter().map(parse::text_of).collect_vec();
    limits
        .set(key, &texts.iter().map(String::as_str).collect_vec())
        .map_err(|problem| format!("`{key} = {value}`: {problem}"))
}

/// A value, or each of a list.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_read_as_people_type_them() {
        assert_eq!(["40%", "40", "0.4", " 40 % "].map(|text| amount(Unit::Share, text)), [const { Ok(0.4) }; 4]);
        assert_eq!(["4", "4x", "4.0X"].map(|text| amount(Unit::Ratio, text)), [const { Ok(4.0) }; 3]);
        assert_eq!(["0.5", "30m", "0.5h"].map(|text| amount(Unit::CoreHours, text)), [const { Ok(0.5) }; 3]);
        assert_eq!(parse::percentage("250%"), Ok(2.5));
    }

    #[test]
    fn what_is_unclear_or_could_never_be_broken_is_refused() {
        let cases = [
            (Unit::Share, "1"),
            (Unit::Share, "140%"),
            (Unit::Ratio, "0.5"),
            (Unit::Bytes, "10"),
            (Unit::CoreHours, "inf"),
        ];
        assert!(cases.iter().all(|&(unit, text)| amount(unit, text).is_err()));
    }
}

//! The gate's limits as people write them, in flags and in the `[check]` section of `emberlens.toml`.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use itertools::Itertools;
use regex::Regex;
use toml::{Table, Value};

use crate::cli::values;
use crate::gate::{Budget, Limits, Unit, regression_checks};
use crate::words::plain_key;
use crate::{patterns, rules};

const MAX_REGRESSION: &str = "max-regression";
const DENY: &str = "deny";
const ALLOW: &str = "allow";
const BASELINE: &str = "baseline";
const APPLICATIONS: &str = "applications";

/// One limit. A later one replaces an earlier one of its kind.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Setting {
    /// `None` lifts the budget.
    Budget(Budget, Option<f64>),
    MaxRegression(f64),
    Deny(Vec<&'static str>),
    Allow(Vec<&'static str>),
}

fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

/// `40%`, `40` or `0.4`.
fn share(text: &str) -> Result<f64, String> {
    let percent = text.trim().strip_suffix('%');
    match number(percent.unwrap_or(text)) {
        Some(1.0) if percent.is_none() => Err("write 1% or 100%".to_owned()),
        Some(number) if percent.is_some() || number > 1.0 => Ok(number / 100.0),
        fraction => fraction.ok_or_else(|| "expected a percentage such as 10%".to_owned()),
    }
}

fn amount(unit: Unit, text: &str) -> Result<f64, String> {
    let or = |value: Option<f64>, expected: &str| value.ok_or_else(|| format!("expected {expected}"));
    match unit {
        Unit::Ms => Ok(values::duration(text)?.as_f64()),
        Unit::Bytes => Ok(values::size(text)?.as_f64()),
        Unit::CoreHours => {
            or(number(text).or(values::duration(text).ok().map(|time| time.hours())), "hours such as 12 or 0.5")
        }
        Unit::Share => or(Some(share(text)?).filter(|&share| share <= 1.0), "no more than 100%"),
        Unit::Ratio => {
            let ratio = number(text.trim().trim_end_matches(['x', 'X', '×'])).filter(|&ratio| ratio >= 1.0);
            or(ratio, "a ratio of at least 1, such as 4x")
        }
        Unit::Count => or(text.trim().parse::<u64>().ok().map(|count| count as f64), "a whole number such as 0"),
    }
}

/// The parser of a budget's flag.
pub(super) fn budget(budget: Budget) -> impl Fn(&str) -> Result<Setting, String> + Clone {
    move |text| {
        let is_lifted = ["off", "none", "false"].contains(&text.trim().to_lowercase().as_str());
        Ok(Setting::Budget(budget, if is_lifted { None } else { Some(amount(budget.unit(), text)?) }))
    }
}

pub(super) fn max_regression(text: &str) -> Result<Setting, String> {
    share(text).map(Setting::MaxRegression)
}

pub(super) fn rule(text: &str) -> Result<&'static str, String> {
    rules::rule(text).map(|rule| rule.id).map_err(|error| error.to_string())
}

pub(super) fn check_name(text: &str) -> Result<&'static str, String> {
    let known = regression_checks().find(|name| *name == plain_key(text));
    known.ok_or_else(|| format!("there is no check `{text}`; the checks are {}", regression_checks().join(", ")))
}

/// The `[check]` section.
#[derive(Default)]
pub(in crate::cli) struct Section {
    pub baselines: Vec<PathBuf>,
    general: Vec<Setting>,
    /// The most specific comes last.
    overrides: Vec<Override>,
}

struct Override {
    name: String,
    pattern: Regex,
    settings: Vec<Setting>,
}

impl Section {
    /// Paths count from the folder of `file`.
    pub(in crate::cli) fn parse(table: &Table, file: &Path) -> anyhow::Result<Self> {
        let mut section = Self::default();
        for (key, value) in table {
            match plain_key(key).as_str() {
                BASELINE => section.baselines.extend(texts(key, value)?.iter().map(|path| file.with_file_name(path))),
                APPLICATIONS => {
                    let tables = value.as_table().context("`applications` must hold a section for each application")?;
                    section.overrides =
                        tables.iter().map(|(name, limits)| Override::parse(name, limits)).try_collect()?;
                }
                _ => section.general.push(setting(key, value, &[BASELINE, APPLICATIONS])?),
            }
        }
        section.overrides.sort_by_key(|special| (!special.name.contains('*'), special.name.len()));
        Ok(section)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.general.is_empty() && self.overrides.is_empty()
    }

    pub(super) fn names_applications(&self) -> bool {
        !self.overrides.is_empty()
    }

    pub(super) fn has_limits_for(&self, application: &str) -> bool {
        self.overrides.iter().any(|special| special.pattern.is_match(application))
    }

    /// The section, then what it says of this application, then the flags.
    pub(super) fn limits(&self, application: &str, flags: &[Setting]) -> Limits {
        let own = self.overrides.iter().filter(|special| special.pattern.is_match(application));
        let mut limits = Limits::default();
        for setting in self.general.iter().chain(own.flat_map(|special| &special.settings)).chain(flags) {
            match setting {
                Setting::Budget(budget, Some(limit)) => drop(limits.budgets.insert(*budget, *limit)),
                Setting::Budget(budget, None) => drop(limits.budgets.remove(budget)),
                Setting::MaxRegression(share) => limits.max_regression = Some(*share),
                Setting::Deny(rules) => limits.deny = rules.iter().copied().collect(),
                Setting::Allow(checks) => limits.allow = checks.iter().copied().collect(),
            }
        }
        limits
    }

    /// The overrides that fit none of these applications, perhaps for a slip of the pen.
    pub(super) fn unused<'a>(&self, applications: impl Iterator<Item = &'a str> + Clone) -> Vec<&str> {
        let unused =
            self.overrides.iter().filter(|special| !applications.clone().any(|name| special.pattern.is_match(name)));
        unused.map(|special| special.name.as_str()).collect()
    }
}

impl Override {
    fn parse(name: &str, limits: &Value) -> anyhow::Result<Self> {
        let table = limits.as_table().with_context(|| format!("application `{name}` must be a section"))?;
        let settings = table.iter().map(|(key, value)| setting(key, value, &[])).collect::<anyhow::Result<_>>();
        Ok(Self {
            name: name.to_owned(),
            pattern: patterns::wildcard(name)?,
            settings: settings.with_context(|| format!("for application `{name}`"))?,
        })
    }
}

fn setting(key: &str, value: &Value, other_keys: &[&str]) -> anyhow::Result<Setting> {
    let text = values::text_of(value);
    let each = |parse: fn(&str) -> Result<&'static str, String>| -> anyhow::Result<Result<Vec<_>, String>> {
        Ok(texts(key, value)?.into_iter().map(parse).collect())
    };
    let name = plain_key(key);
    let parsed = match (name.as_str(), Budget::ALL.into_iter().find(|budget| budget.name() == name)) {
        (_, Some(known)) => budget(known)(&text),
        (MAX_REGRESSION, _) => max_regression(&text),
        (DENY, _) => each(rule)?.map(Setting::Deny),
        (ALLOW, _) => each(check_name)?.map(Setting::Allow),
        _ => {
            let keys = [&Budget::ALL.map(Budget::name)[..], &[MAX_REGRESSION, DENY, ALLOW], other_keys].concat();
            bail!("there is no key `{key}`; the keys are {}", keys.join(", "))
        }
    };
    parsed.map_err(|problem| anyhow!("`{key} = {value}`: {problem}"))
}

/// A text, or a list of them.
fn texts<'a>(key: &str, value: &'a Value) -> anyhow::Result<Vec<&'a str>> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items
        .iter()
        .map(|item| item.as_str().with_context(|| format!("`{key}` takes text in quotes, not {item}")))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_read_as_people_type_them() {
        assert_eq!(["40%", "40", "0.4", " 40 % "].map(|text| amount(Unit::Share, text)), [const { Ok(0.4) }; 4]);
        assert_eq!(["4", "4x", "4.0X"].map(|text| amount(Unit::Ratio, text)), [const { Ok(4.0) }; 3]);
        assert_eq!(["0.5", "30m", "0.5h"].map(|text| amount(Unit::CoreHours, text)), [const { Ok(0.5) }; 3]);
        assert_eq!(share("250%"), Ok(2.5));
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

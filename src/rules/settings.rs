//! The `[rules]` section of `emberlens.toml`.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{RULES, Rule, Threshold, rule};
use crate::parse::{self, ShareError};
use crate::units::Millis;
use crate::words::plain_key;

/// ```toml
/// [rules]
/// off = ["locality"]
/// min-saving = "5s"
/// gc = { min-share = 0.2 }
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct RuleSettings {
    off: BTreeSet<&'static str>,
    thresholds: BTreeMap<(&'static str, &'static str), f64>,
    /// A saving must reach both of these to be worth a finding.
    pub min_saving: Millis,
    pub min_share: f64,
    /// The rules with a share that is a bare 1. It is taken for 100%, and may have meant 1%.
    pub ambiguous: BTreeSet<&'static str>,
}

impl Default for RuleSettings {
    /// Less is lost in the noise between two runs, and in a JVM's warming up.
    fn default() -> Self {
        Self {
            off: BTreeSet::new(),
            thresholds: BTreeMap::new(),
            min_saving: Millis::seconds(1),
            min_share: 0.03,
            ambiguous: BTreeSet::new(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum RuleError {
    #[error("there is no rule `{0}`; {hint}", hint = likely_rules(.0))]
    UnknownRule(String),
    #[error("rule `{rule}` has no setting `{key}`; it has {known}")]
    UnknownKey { rule: &'static str, key: String, known: String },
    #[error("`{key}` must be {expected}, not {found}")]
    BadValue { key: String, expected: &'static str, found: String },
}

impl RuleSettings {
    pub fn from_toml(section: &toml::Table) -> Result<Self, RuleError> {
        let mut settings = Self::default();
        for (key, value) in section {
            let bad =
                |expected| RuleError::BadValue { key: format!("rules.{key}"), expected, found: value.to_string() };
            match plain_key(key).as_str() {
                "off" => {
                    for id in value.as_array().ok_or_else(|| bad("a list of rules"))? {
                        settings.off.insert(rule(id.as_str().ok_or_else(|| bad("a list of rules"))?)?.id);
                    }
                }
                "min-saving" => {
                    let time = parse::duration(&parse::text_of(value));
                    settings.min_saving = time.map_err(|_| bad("a time such as \"5s\""))?;
                }
                "min-share" => settings.min_share = settings.share(RULES, value).ok_or_else(|| bad(A_SHARE))?,
                _ => match (rule(key)?, value) {
                    (_, toml::Value::Boolean(true)) => {}
                    (rule, toml::Value::Boolean(false)) => {
                        settings.off.insert(rule.id);
                    }
                    (rule, toml::Value::Table(keys)) => settings.tune(rule, keys)?,
                    _ => return Err(bad("true, false or a table of thresholds")),
                },
            }
        }
        Ok(settings)
    }

    fn tune(&mut self, rule: &'static Rule, keys: &toml::Table) -> Result<(), RuleError> {
        for (key, value) in keys {
            let bad = |expected| RuleError::BadValue {
                key: format!("rules.{}.{key}", rule.id),
                expected,
                found: value.to_string(),
            };
            if plain_key(key) == "enabled" {
                let is_on = value.as_bool().ok_or_else(|| bad("true or false"))?;
                if !is_on {
                    self.off.insert(rule.id);
                }
            } else if let Some(threshold) = rule.thresholds.iter().find(|threshold| threshold.name == plain_key(key)) {
                let number = if threshold.is_share() {
                    self.share(&[rule], value).ok_or_else(|| bad(A_SHARE))?
                } else {
                    parse::number(&parse::text_of(value)).ok_or_else(|| bad("a number that is not negative"))?
                };
                self.thresholds.insert((rule.id, threshold.name), number);
            } else {
                let known = rule.thresholds.iter().map(|threshold| threshold.name).chain(["enabled"]).join(", ");
                return Err(RuleError::UnknownKey { rule: rule.id, key: key.clone(), known });
            }
        }
        Ok(())
    }

    /// A share that applies to these rules.
    fn share(&mut self, rules: &[&'static Rule], value: &toml::Value) -> Option<f64> {
        let share = parse::share(&parse::text_of(value));
        if share == Err(ShareError::Ambiguous) {
            self.ambiguous.extend(rules.iter().map(|rule| rule.id));
            return Some(1.0);
        }
        share.ok()
    }

    pub fn rules_off(&self) -> impl Iterator<Item = &'static str> {
        self.off.iter().copied()
    }

    pub fn is_on(&self, rule: &Rule) -> bool {
        !self.off.contains(rule.id)
    }

    pub(super) fn threshold(&self, rule: &Rule, threshold: &Threshold) -> f64 {
        self.thresholds.get(&(rule.id, threshold.name)).copied().unwrap_or(threshold.default)
    }
}

const A_SHARE: &str = "a share of at most 100%, such as 0.05 or \"5%\"";

fn likely_rules(typed: &str) -> String {
    let (typed, all) = (plain_key(typed), RULES.iter().map(|rule| rule.id).sorted());
    match all.clone().filter(|id| id.contains(&typed) || strsim::levenshtein(id, &typed) <= 2).collect_vec()[..] {
        [only] => format!("did you mean `{only}`?"),
        _ => format!("the rules are {}", all.format(", ")),
    }
}

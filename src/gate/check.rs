//! One thing that the gate looked at, and what it found.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::compare::profile::{FindingProfile, StageProfile};
use crate::compare::{Cause, Profile};
use crate::units::{Bytes, Millis, StageId, Text};
use crate::words::{amount, number, times};

/// More would bury the first.
const MAX_STAGES: usize = 5;
/// A stage is named if it holds this share of what the worst one does.
const MIN_BLAME: f64 = 0.2;
const MAX_FINDINGS: usize = 3;

/// How one check ended. Later variants are worse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    /// Within its limit.
    #[default]
    Pass,
    /// Over its limit, but not in a way that can be trusted to repeat.
    Warn,
    /// It could not be made.
    Inconclusive,
    /// Over its limit.
    Fail,
}

/// What the figures of a check count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// Milliseconds.
    Ms,
    /// Core-hours.
    CoreHours,
    /// A share, where 1 is the whole.
    Share,
    /// One figure over another.
    Ratio,
    /// Bytes.
    Bytes,
    /// A number of things.
    Count,
    /// Money, in the currency of the prices.
    Money,
}

/// One thing that the gate looked at.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    /// The application's name.
    pub application: Text,
    /// The budget, rule or regression check, such as `max-wall`.
    pub name: String,
    /// How it ended.
    pub status: CheckStatus,
    /// What it found, in words.
    pub message: String,
    /// What a regression is put down to.
    pub cause: Option<Cause>,
    /// That of `actual`, `limit` and `baseline`.
    pub unit: Option<Unit>,
    /// This run's figure.
    pub actual: Option<f64>,
    /// The most that would pass.
    pub limit: Option<f64>,
    /// What the baselines would have taken for this run's data.
    pub baseline: Option<f64>,
    /// What is behind it, worst first. Empty if it passed.
    pub stages: Vec<Culprit>,
    /// Those that may explain it.
    pub findings: Vec<FindingProfile>,
    /// It looks for the findings of a denied rule, and so has no figures.
    #[serde(skip)]
    pub is_denied_rule: bool,
}

/// A stage behind a check that did not pass.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Culprit {
    /// Spark's id of the stage.
    pub id: StageId,
    /// What it does and where in the user's code, in words.
    pub label: String,
    /// Its figures, in words.
    pub detail: String,
}

impl Check {
    pub(super) fn new(run: &Profile, name: &str, status: CheckStatus, message: String) -> Self {
        Self { application: run.name.clone(), name: name.to_owned(), status, message, ..Self::default() }
    }

    /// Names the stages that weigh most, and the findings in them.
    pub(super) fn blame<'a, T>(
        &mut self,
        run: &Profile,
        suspects: impl Iterator<Item = (f64, &'a StageProfile, T)>,
        detail: impl Fn(&StageProfile, T) -> String,
    ) {
        let mut suspects: Vec<_> = suspects.filter(|(weight, ..)| *weight > 0.0).collect();
        suspects.sort_by(|a, b| b.0.total_cmp(&a.0));
        let least = suspects.first().map_or(0.0, |(weight, ..)| weight * MIN_BLAME);
        let worst = suspects.into_iter().take(MAX_STAGES).filter(|(weight, ..)| *weight >= least);
        let culprit = |(_, stage, more): (f64, &StageProfile, T)| Culprit {
            id: stage.id,
            label: stage.label.clone(),
            detail: detail(stage, more),
        };
        self.stages = worst.map(culprit).collect();
        let is_there = |finding: &&FindingProfile| self.stages.iter().any(|stage| finding.stages.contains(&stage.id));
        self.findings = run.findings.iter().filter(is_there).take(MAX_FINDINGS).cloned().collect();
    }

    /// Where no stage is to blame, the findings about the run as a whole may be.
    pub(super) fn blame_run(&mut self, run: &Profile) {
        let general = run.findings.iter().filter(|finding| finding.stages.is_empty());
        self.findings.extend(general.take(MAX_FINDINGS.saturating_sub(self.findings.len())).cloned());
    }
}

impl Unit {
    pub(crate) fn show(self, value: f64) -> String {
        match self {
            Self::Ms => Millis::from_f64(value).to_string(),
            Self::CoreHours | Self::Money => amount(value),
            Self::Share => format!("{}%", (value * 1000.0).round() / 10.0),
            Self::Ratio => times(value),
            Self::Bytes => Bytes::from_f64(value).to_string(),
            Self::Count => number(value.round() as u64),
        }
    }
}

impl fmt::Display for CheckStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Warn => "warn",
            Self::Inconclusive => "inconclusive",
            Self::Fail => "FAIL",
        })
    }
}

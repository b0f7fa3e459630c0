//! The CI gate: holds runs against budgets and baselines, and gives one verdict.

mod baselines;
mod budgets;
mod check;
pub mod document;
pub mod junit;
mod reading;
mod regression;
mod shape;

use std::collections::{BTreeMap, BTreeSet};

pub use baselines::{Baseline, is_namesake};
pub use budgets::Budget;
pub use check::{Check, Culprit, Status, Unit};
use itertools::Itertools;
use rayon::prelude::*;
use regression::Regression;
pub use regression::regression_checks;
use serde::Serialize;

use crate::compare::profile::Record;
use crate::compare::{Cause, Comparison, Profile};
use crate::report::SCHEMA_VERSION;
use crate::secrets::printable;
use crate::units::Text;
use crate::words::{count, list};

pub const DEFAULT_MAX_REGRESSION: f64 = 0.1;

/// What one application is held to.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    /// Each in its budget's unit.
    pub budgets: BTreeMap<Budget, f64>,
    /// Rules that must have no finding.
    pub deny: BTreeSet<&'static str>,
    /// The growth over the baselines that passes, as a share.
    pub max_regression: Option<f64>,
    /// Checks against the baselines that only warn.
    pub allow: BTreeSet<&'static str>,
}

impl Limits {
    pub fn has_budgets(&self) -> bool {
        !self.budgets.is_empty() || !self.deny.is_empty()
    }
}

/// Later variants are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Inconclusive,
    Fail,
}

#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub schema_version: u32,
    /// The worst of the applications'.
    pub verdict: Verdict,
    /// Why it failed against its baselines. For a pass, the data or cluster that differs from theirs.
    pub cause: Option<Cause>,
    pub summary: String,
    /// Those of all applications.
    pub checks: Vec<Check>,
    /// Worst first.
    pub applications: Vec<Application>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Application {
    pub name: Text,
    pub source: String,
    pub verdict: Verdict,
    pub cause: Option<Cause>,
    /// How many it was held against.
    pub baselines: usize,
    pub notes: Vec<String>,
    /// Worst first.
    #[serde(skip)]
    pub checks: Vec<Check>,
    /// With the middle baseline, unless every check passed.
    #[serde(skip)]
    pub comparison: Option<Comparison>,
}

/// A file among the checked ones that was a log once, and gives no event now.
pub struct LostLog {
    pub source: String,
    pub looks_like: &'static str,
}

impl std::fmt::Display for LostLog {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} cannot be read: it looks like {}.", self.source, self.looks_like)
    }
}

impl From<&LostLog> for Application {
    fn from(log: &LostLog) -> Self {
        let (name, source) = (Text::from(printable(&log.source)), log.source.clone());
        let check = Check {
            application: name.clone(),
            name: "log".to_owned(),
            status: Status::Inconclusive,
            message: log.to_string(),
            ..Check::default()
        };
        Self {
            name,
            source,
            verdict: Verdict::Inconclusive,
            cause: None,
            baselines: 0,
            notes: Vec::new(),
            checks: vec![check],
            comparison: None,
        }
    }
}

/// What a gate is asked.
pub struct Gate<'a> {
    pub runs: &'a [Profile],
    pub lost: &'a [LostLog],
    pub baselines: &'a [Baseline],
    /// For each run.
    pub limits: &'a [Limits],
    /// The runs are to become a baseline, so a run without limits is still checked for being sound.
    pub is_saving: bool,
}

impl Gate<'_> {
    pub fn judge(&self) -> Outcome {
        let mut applications: Vec<_> =
            self.runs.par_iter().zip(self.limits).map(|(run, limits)| self.application(run, limits)).collect();
        applications.extend(self.lost.iter().map(Application::from));
        applications.sort_by_key(|application| std::cmp::Reverse(application.verdict));
        let verdict = applications.first().map_or(Verdict::Inconclusive, |application| application.verdict);
        let worst = applications.iter().filter(|application| application.verdict == verdict).collect_vec();
        let cause = worst.iter().filter_map(|application| application.cause).max();
        Outcome {
            schema_version: SCHEMA_VERSION,
            verdict,
            cause,
            summary: summary(verdict, cause, &worst, applications.len()),
            checks: applications.iter().flat_map(|application| application.checks.clone()).collect(),
            notes: self.unused_baselines().into_iter().collect(),
            applications,
        }
    }

    fn application(&self, run: &Profile, limits: &Limits) -> Application {
        let no_record = Record::default();
        let record = run.record.as_ref().unwrap_or(&no_record);
        let mut notes = record.warnings.clone();
        let mut checks = Vec::from(budgets::soundness(run, record));
        checks.extend(limits.budgets.iter().map(|(budget, &limit)| budget.check(run, record, limit)));
        checks.extend(limits.deny.iter().map(|rule| budgets::deny(run, record, rule)));
        let regression = self.regression(run, limits, &mut notes).unwrap_or_else(|lack| {
            checks.push(Check::new(run, "baseline", Status::Inconclusive, lack));
            None
        });
        if let Some(regression) = &regression {
            checks.extend(regression.checks().into_iter().map(|check| allowed(check, limits)));
            notes.extend(regression.notes());
        }
        checks.sort_by_key(|check| std::cmp::Reverse(check.status));
        let worst = checks[0].status;
        let blamed = checks.iter().filter_map(|check| check.cause).max();
        Application {
            name: run.name.clone(),
            source: run.source.clone(),
            verdict: match worst {
                Status::Fail => Verdict::Fail,
                Status::Inconclusive => Verdict::Inconclusive,
                Status::Warn | Status::Pass => Verdict::Pass,
            },
            cause: blamed.or_else(|| regression.as_ref()?.benign_cause()),
            baselines: regression.as_ref().map_or(0, Regression::baselines),
            comparison: regression.filter(|_| worst != Status::Pass).map(|found| Comparison::new(&found.typical().0)),
            notes,
            checks,
        }
    }

    /// An error says why something that should be checked cannot be.
    fn regression<'a>(
        &'a self,
        run: &'a Profile,
        limits: &Limits,
        notes: &mut Vec<String>,
    ) -> Result<Option<Regression<'a>>, String> {
        if self.baselines.is_empty() {
            let has_purpose = limits.has_budgets() || self.is_saving;
            return if has_purpose {
                Ok(None)
            } else {
                Err("No budget or baseline applies to this application.".to_owned())
            };
        } else if let Some(flaw) = run.flaw() {
            notes.push(format!("The run {flaw}, so it was not compared with its baselines."));
            return Ok(None);
        }
        let baselines = baselines::select(run, self.runs, self.baselines, notes)?;
        if run.work.is_empty() && baselines.iter().all(|baseline| !baseline.work.is_empty()) {
            return Err("The application ran no job, unlike its baselines.".to_owned());
        }
        Ok(Regression::new(run, &baselines, limits.max_regression.unwrap_or(DEFAULT_MAX_REGRESSION)))
    }

    /// A test that no longer runs can no longer fail.
    fn unused_baselines(&self) -> Option<String> {
        let names = self.baselines.iter().map(|baseline| &baseline.run.name).unique();
        let unused = names
            .filter(|name| self.runs.len() > 1 && !self.runs.iter().any(|run| baselines::is_namesake(&run.name, name)));
        Some(list(unused, 5))
            .filter(|names| !names.is_empty())
            .map(|names| format!("There is a baseline but no log for {names}."))
    }
}

fn allowed(check: Check, limits: &Limits) -> Check {
    if check.status != Status::Fail || !limits.allow.contains(check.name.as_str()) {
        return check;
    }
    Check { status: Status::Warn, cause: None, message: check.message + " Only a warning: it is allowed.", ..check }
}

fn summary(verdict: Verdict, cause: Option<Cause>, worst: &[&Application], all: usize) -> String {
    let checks = worst.iter().flat_map(|application| &application.checks);
    let named =
        |status| list(checks.clone().filter(|check| check.status == status).map(|check| &check.name).unique(), 4);
    let scope = match all {
        1 => String::new(),
        _ if verdict == Verdict::Pass => format!(" for {}", count(all as u64, "application")),
        _ => format!(" for {} of {}", worst.len(), count(all as u64, "application")),
    };
    let why = match (verdict, cause) {
        (_, None) | (Verdict::Inconclusive, _) => String::new(),
        (Verdict::Pass, Some(cause)) => format!(" The {cause} differs from the baseline's."),
        (Verdict::Fail, Some(cause)) => format!(" Cause: {cause}."),
    };
    match verdict {
        Verdict::Fail => format!("The gate failed{scope} on {}.{why}", named(Status::Fail)),
        Verdict::Inconclusive => {
            let reason = checks.clone().next().map_or("There is no application.", |check| &check.message);
            format!("The gate is inconclusive{scope}. {reason}")
        }
        Verdict::Pass => match named(Status::Warn) {
            warned if warned.is_empty() => format!("The gate passed{scope}.{why}"),
            warned => format!("The gate passed{scope}, with a warning on {warned}.{why}"),
        },
    }
}

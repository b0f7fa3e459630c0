//! The CI gate: holds runs against budgets and baselines, and gives one verdict.

pub(crate) mod baseline_file;
mod baselines;
mod budgets;
mod check;
mod limits;
mod measurement;
mod regression;
mod shape;
mod test_suite;

pub(crate) use baselines::Baseline;
use baselines::Baselines;
pub use budgets::Budget;
pub use check::{Check, CheckStatus, Culprit, Unit};
use itertools::Itertools;
pub(crate) use limits::CheckSettings;
pub use limits::Limits;
use rayon::prelude::*;
use regression::RegressionCheck;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::compare::profile::RunRecord;
use crate::compare::{Cause, Comparison, Profile};
use crate::report::SCHEMA_VERSION;
use crate::secrets::{MASK, printable};
use crate::units::Text;
use crate::words::{count, list};

/// Two runs of the same work can differ by nearly this share, so a tighter default would fail on noise.
const DEFAULT_MAX_REGRESSION: f64 = 0.1;

/// The attempt of an application that is judged, and the earlier ones that it replaced.
pub(crate) struct CheckedRun {
    pub run: Profile,
    pub superseded: Vec<Profile>,
}

/// What a gate decided. Later variants are worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Every limit held.
    Pass,
    /// Something that should be checked could not be.
    Inconclusive,
    /// A limit was broken.
    Fail,
}

/// What a gate found.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GateOutcome {
    /// Rises when stored JSON could no longer be read as it is.
    pub schema_version: u32,
    /// The worst of the applications'.
    pub verdict: Verdict,
    /// Why it failed against its baselines. For a pass, the data or cluster that differs from theirs.
    pub cause: Option<Cause>,
    /// The conclusion, in a sentence or two.
    pub summary: String,
    /// Those of all applications.
    pub checks: Vec<Check>,
    /// Worst first.
    pub applications: Vec<ApplicationOutcome>,
    /// Remarks on inputs, settings and the saving of a baseline.
    pub notes: Vec<String>,
}

/// What a gate found of one application.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ApplicationOutcome {
    /// The application's name.
    pub name: Text,
    /// Where its log is.
    pub source: String,
    /// That of its worst check.
    pub verdict: Verdict,
    /// Why it failed against its baselines. For a pass, the data or cluster that differs from theirs.
    pub cause: Option<Cause>,
    /// How many it was held against.
    pub baselines: usize,
    /// Remarks on its log and its baselines.
    pub notes: Vec<String>,
    /// Worst first. In JSON they are only among the checks of all applications.
    #[serde(skip)]
    pub checks: Vec<Check>,
    /// With the middle baseline, unless every check passed. It is not in JSON.
    #[serde(skip)]
    pub comparison: Option<Comparison>,
}

/// An input that may hold a run, and could not be judged.
pub(crate) struct Unchecked {
    pub source: String,
    /// A sentence.
    pub reason: String,
}

impl From<&Unchecked> for ApplicationOutcome {
    fn from(log: &Unchecked) -> Self {
        let (name, source) = (Text::from(printable(&log.source)), log.source.clone());
        let check = Check {
            application: name.clone(),
            name: "log".to_owned(),
            status: CheckStatus::Inconclusive,
            message: log.reason.clone(),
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
pub(crate) struct Gate<'a> {
    pub runs: &'a [CheckedRun],
    pub unchecked: &'a [Unchecked],
    pub baselines: &'a [Baseline],
    /// For each run.
    pub limits: &'a [Limits],
    /// The runs are to become a baseline, so a run without limits is still checked for being sound.
    pub is_saving: bool,
    /// Some limits go by an application's name.
    pub has_named_limits: bool,
}

impl Gate<'_> {
    pub fn judge(&self) -> GateOutcome {
        let runs = self.runs.iter().map(|checked| &checked.run).collect_vec();
        let baselines = Baselines::new(self.baselines, &runs);
        let judged =
            self.runs.par_iter().zip(self.limits).map(|(run, limits)| self.application(run, limits, &baselines));
        let mut applications: Vec<_> = judged.collect();
        applications.extend(self.unchecked.iter().map(ApplicationOutcome::from));
        let unused = Some(list(baselines.unused(&runs), 5)).filter(|names| !names.is_empty());
        applications.sort_by_key(|application| std::cmp::Reverse(application.verdict));
        let verdict = applications.first().map_or(Verdict::Inconclusive, |application| application.verdict);
        let worst = applications.iter().filter(|application| application.verdict == verdict).collect_vec();
        let cause = worst.iter().filter_map(|application| application.cause).max();
        GateOutcome {
            schema_version: SCHEMA_VERSION,
            verdict,
            cause,
            summary: summary(verdict, cause, &worst, applications.len()),
            checks: applications.iter().flat_map(|application| application.checks.clone()).collect(),
            notes: unused.map(|names| format!("There is a baseline but no log for {names}.")).into_iter().collect(),
            applications,
        }
    }

    fn application(&self, checked: &CheckedRun, limits: &Limits, baselines: &Baselines) -> ApplicationOutcome {
        let (run, no_record) = (&checked.run, RunRecord::default());
        let record = run.record.as_ref().unwrap_or(&no_record);
        let mut notes = record.warnings.clone();
        let mut checks = Vec::from(budgets::soundness(run, record));
        checks.extend(budgets::attempts(checked));
        checks.extend(limits.budgets_in_force().map(|(budget, limit)| budget.check(checked, record, limit)));
        checks.extend(limits.denied().map(|rule| budgets::deny(run, record, rule)));
        if self.has_named_limits && run.name_to_match().contains(MASK) {
            let message =
                "The report's application name is masked, so its limits cannot be found. Check the log itself.";
            checks.push(Check::new(run, "name", CheckStatus::Inconclusive, message.to_owned()));
        }
        let regression = self.regression(run, limits, baselines, &mut notes).unwrap_or_else(|lack| {
            checks.push(Check::new(run, "baseline", CheckStatus::Inconclusive, lack));
            None
        });
        if let Some(regression) = &regression {
            checks.extend(regression.checks().into_iter().map(|check| allowed(check, limits)));
            notes.extend(regression.notes());
        }
        checks.sort_by_key(|check| std::cmp::Reverse(check.status));
        let worst = checks[0].status;
        let blamed = checks.iter().filter_map(|check| check.cause).max();
        ApplicationOutcome {
            name: run.name.clone(),
            source: run.source.clone(),
            verdict: match worst {
                CheckStatus::Fail => Verdict::Fail,
                CheckStatus::Inconclusive => Verdict::Inconclusive,
                CheckStatus::Warn | CheckStatus::Pass => Verdict::Pass,
            },
            cause: blamed.or_else(|| regression.as_ref()?.benign_cause()),
            baselines: regression.as_ref().map_or(0, RegressionCheck::baselines),
            comparison: regression
                .filter(|_| worst != CheckStatus::Pass)
                .map(|found| Comparison::new(&found.typical().0)),
            notes,
            checks,
        }
    }

    /// An error says why something that should be checked cannot be.
    fn regression<'a>(
        &self,
        run: &'a Profile,
        limits: &Limits,
        baselines: &Baselines<'a>,
        notes: &mut Vec<String>,
    ) -> Result<Option<RegressionCheck<'a>>, String> {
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
        let baselines = baselines.select(run, notes)?;
        if run.work.is_empty() && baselines.iter().all(|baseline| !baseline.work.is_empty()) {
            return Err("The application ran no job, unlike its baselines.".to_owned());
        }
        Ok(RegressionCheck::new(run, &baselines, limits.max_regression.unwrap_or(DEFAULT_MAX_REGRESSION)))
    }
}

fn allowed(check: Check, limits: &Limits) -> Check {
    if check.status != CheckStatus::Fail || !limits.allow.iter().flatten().any(|name| *name == check.name) {
        return check;
    }
    Check {
        status: CheckStatus::Warn,
        cause: None,
        message: check.message + " Only a warning: it is allowed.",
        ..check
    }
}

fn summary(verdict: Verdict, cause: Option<Cause>, worst: &[&ApplicationOutcome], all: usize) -> String {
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
        Verdict::Fail => format!("The gate failed{scope} on {}.{why}", named(CheckStatus::Fail)),
        Verdict::Inconclusive => {
            let reason = checks.clone().next().map_or("There is no application.", |check| &check.message);
            format!("The gate is inconclusive{scope}. {reason}")
        }
        Verdict::Pass => match named(CheckStatus::Warn) {
            warned if warned.is_empty() => format!("The gate passed{scope}.{why}"),
            warned => format!("The gate passed{scope}, with a warning on {warned}.{why}"),
        },
    }
}

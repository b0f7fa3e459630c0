//! Limits that need no baseline.

use super::CheckedRun;
use super::check::{Check, CheckStatus, Unit};
use crate::compare::Profile;
use crate::compare::profile::{FindingProfile, RunRecord, StageProfile};
use crate::identity::Recording;
use crate::units::Millis;
use crate::words::{amount, count, list};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A slowest task that is no further than this beyond the median is a JVM warming up, whatever the ratio.
const MIN_SKEW_EXCESS: Millis = Millis::seconds(1);

/// A figure that a run can be held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Budget {
    /// Wall time.
    Wall,
    /// Allocated core-hours.
    CoreHours,
    /// The idle share of allocated core time.
    Wasted,
    /// GC's share of task time.
    Gc,
    /// Any stage's slowest task against its median.
    Skew,
    /// Spill to disk.
    Spill,
    /// Failed task attempts.
    FailedTasks,
    /// The cost in money.
    Cost,
}

impl Budget {
    pub(crate) const ALL: [Self; 8] =
        [Self::Wall, Self::CoreHours, Self::Cost, Self::Wasted, Self::Gc, Self::Skew, Self::Spill, Self::FailedTasks];

    /// Its name as a flag, key and check; its subject in a sentence; and its unit.
    fn facts(self) -> (&'static str, &'static str, Unit) {
        match self {
            Self::Wall => ("max-wall", "Wall time is", Unit::Ms),
            Self::CoreHours => ("max-core-hours", "Core-hours are", Unit::CoreHours),
            Self::Cost => ("max-cost", "The cost is", Unit::Money),
            Self::Wasted => ("max-wasted", "Idle core time is", Unit::Share),
            Self::Gc => ("max-gc", "GC's share of task time is", Unit::Share),
            Self::Skew => ("max-skew", "The worst skew is", Unit::Ratio),
            Self::Spill => ("max-spill", "Spill to disk is", Unit::Bytes),
            Self::FailedTasks => ("max-failed-tasks", "Failed tasks are", Unit::Count),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        self.facts().0
    }

    pub(crate) fn unit(self) -> Unit {
        self.facts().2
    }

    /// `None` if the log lacks it.
    fn measure(self, run: &Profile, record: &RunRecord) -> Option<f64> {
        let without_work = run.work.is_empty().then_some(0.0);
        match self {
            Self::Wall => Some(run.wall_ms.as_f64()),
            Self::CoreHours => (run.cluster.cores > 0).then(|| run.allocated_core_ms.hours()).or(without_work),
            Self::Cost => record.cost.money,
            Self::Wasted => record.wasted_share,
            Self::Gc => record.gc_share,
            Self::Skew => run.stages().filter_map(skew).reduce(f64::max),
            Self::Spill => record.disk_spill.map(|spill| spill.as_f64()),
            Self::FailedTasks => Some(record.failed_tasks as f64),
        }
    }

    /// The same with the attempts that were replaced, which took time and money too.
    fn measure_all(self, checked: &CheckedRun, record: &RunRecord) -> Option<f64> {
        let last = self.measure(&checked.run, record)?;
        let earlier = checked.superseded.iter().filter_map(|run| self.measure(run, run.record.as_ref()?));
        Some(match self {
            Self::Wall | Self::CoreHours | Self::Cost | Self::Spill | Self::FailedTasks => last + earlier.sum::<f64>(),
            Self::Wasted if !checked.superseded.is_empty() => {
                let lost: Millis = checked.superseded.iter().map(|run| run.allocated_core_ms).sum();
                let own = checked.run.allocated_core_ms;
                (own.scaled(last) + lost).share_of(own + lost)
            }
            Self::Wasted | Self::Gc | Self::Skew => last,
        })
    }

    /// How much a stage adds to it.
    fn weight(self, stage: &StageProfile, run: &Profile, limit: f64) -> f64 {
        match self {
            Self::Wall | Self::CoreHours | Self::Cost => stage.critical_ms.as_f64(),
            Self::Wasted => (stage.critical_ms * run.cluster.cores - stage.core_ms).as_f64(),
            Self::Gc => stage.gc_ms.as_f64(),
            Self::Skew => skew(stage).filter(|&skew| skew > limit).unwrap_or(0.0),
            Self::Spill => stage.disk_spill_bytes.as_f64(),
            Self::FailedTasks => stage.failed_tasks as f64,
        }
    }

    fn detail(self, stage: &StageProfile, weight: f64) -> String {
        match self {
            Self::Wall | Self::CoreHours | Self::Cost => format!("holds the run up for {}", stage.critical_ms),
            Self::Wasted => format!("leaves {} of core time idle", Millis::from_f64(weight)),
            Self::Gc => format!("{} in GC", stage.gc_ms),
            Self::Skew => format!("slowest task {}, median {}", stage.longest_task_ms, stage.median_task_ms),
            Self::Spill => format!("spilled {}", stage.disk_spill_bytes),
            Self::FailedTasks => count(stage.failed_tasks, "failed task"),
        }
    }

    pub(super) fn check(self, checked: &CheckedRun, record: &RunRecord, limit: f64) -> Check {
        let ((name, subject, unit), actual, run) = (self.facts(), self.measure_all(checked, record), &checked.run);
        // Missing events can only lower a sum, but move a share or a median either way.
        let is_doubtful = record.lacks_events() && matches!(unit, Unit::Share | Unit::Ratio);
        let currency = record.cost.currency.filter(|_| self == Self::Cost).map(|currency| format!(" {currency}"));
        let show = |value| unit.show(value) + currency.as_deref().unwrap_or_default();
        let (status, finding) = match actual {
            None if self == Self::Cost => {
                (CheckStatus::Inconclusive, "unknown: no price applies to this run".to_owned())
            }
            None => (CheckStatus::Inconclusive, "unknown: the log does not record it".to_owned()),
            Some(actual) if actual <= limit => {
                (CheckStatus::Pass, format!("{}, within the budget of {}", show(actual), show(limit)))
            }
            Some(actual) => {
                let [actual, excess, limit] = [actual, actual - limit, limit].map(show);
                // "63% over" would be read as a share of the budget.
                let excess = if unit == Unit::Share { String::new() } else { format!("{excess} ") };
                let over = format!("{actual}, which is {excess}over the budget of {limit}");
                if is_doubtful {
                    (CheckStatus::Inconclusive, format!("{over}, but events are missing"))
                } else {
                    (CheckStatus::Fail, over)
                }
            }
        };
        let mut check = Check {
            unit: Some(unit),
            actual,
            limit: Some(limit),
            ..Check::new(run, name, status, format!("{subject} {finding}."))
        };
        if status == CheckStatus::Fail {
            let weighed = run.stages().map(|stage| (self.weight(stage, run, limit), stage));
            check.blame(run, weighed.map(|(weight, stage)| (weight, stage, weight)), |stage, weight| {
                self.detail(stage, weight)
            });
            if matches!(self, Self::Wall | Self::CoreHours | Self::Cost | Self::Wasted) {
                check.blame_run(run);
            }
        }
        check
    }
}

/// The slowest task against the median. `None` for a stage in which no task succeeded.
fn skew(stage: &StageProfile) -> Option<f64> {
    let ratio = stage.longest_task_ms.over(stage.median_task_ms.max(Millis(1))).filter(|&ratio| ratio > 0.0)?;
    Some(if stage.longest_task_ms - stage.median_task_ms < MIN_SKEW_EXCESS { 1.0 } else { ratio })
}

/// Fails if the run has a finding of this rule.
pub(super) fn deny(run: &Profile, record: &RunRecord, rule: &str) -> Check {
    let is_of_rule =
        |finding: &&FindingProfile| finding.rule == rule || finding.symptoms.iter().any(|other| other == rule);
    let found: Vec<_> = run.findings.iter().filter(is_of_rule).cloned().collect();
    let name = format!("deny {rule}");
    if found.is_empty() {
        let (status, doubt) = if record.rules_off.iter().any(|off| off == rule) {
            (CheckStatus::Inconclusive, ", but the report was made with that rule off")
        } else if record.lacks_plans() {
            (CheckStatus::Inconclusive, ", but the log lacks SQL plans")
        } else {
            (CheckStatus::Pass, "")
        };
        return Check { is_denied_rule: true, ..Check::new(run, &name, status, format!("No {rule} finding{doubt}.")) };
    }
    let message = format!(
        "Rule {rule} is denied and has {}: {}.",
        count(found.len() as u64, "finding"),
        list(found.iter().map(|finding| &finding.title), 1)
    );
    let mut check = Check::new(run, &name, CheckStatus::Fail, message);
    let named = run.stages().filter(|stage| found.iter().any(|finding| finding.stages.contains(&stage.id)));
    check.blame(run, named.map(|stage| (1.0, stage, ())), |stage, ()| format!("took {}", stage.duration_ms));
    Check { findings: found, is_denied_rule: true, ..check }
}

/// Whether the run ended well and its log shows all of it.
pub(super) fn soundness(run: &Profile, record: &RunRecord) -> [Check; 2] {
    let outcome = if record.failed {
        let mut check = Check::new(run, "outcome", CheckStatus::Fail, "The application failed.".to_owned());
        let last = run.stages().filter(|stage| stage.abandoned && stage.failed_tasks > 0).last();
        check.blame(run, last.map(|stage| (1.0, stage, ())).into_iter(), |stage, ()| {
            count(stage.failed_tasks, "failed task")
        });
        check
    } else {
        Check::new(run, "outcome", CheckStatus::Pass, "The log shows no failure of the application.".to_owned())
    };
    let (status, message) = match record {
        RunRecord { complete: false, .. } => {
            (CheckStatus::Inconclusive, "The log is incomplete, so the rest of the run is unknown.")
        }
        _ if record.damage.clock_jump_ms.is_some() => {
            (CheckStatus::Inconclusive, "The log's clock jumps, so its times cannot be true.")
        }
        _ if record.lacks_events() => {
            (CheckStatus::Inconclusive, "The log is damaged: events that the figures rest on are missing.")
        }
        _ if record.damage.is_summary => {
            (CheckStatus::Inconclusive, "A Sparklens summary has no errors, plans or memory to check.")
        }
        _ if record.damage.foreign_events > 0 => {
            (CheckStatus::Inconclusive, "The file goes on with a second application, which was not checked.")
        }
        _ => (CheckStatus::Pass, "The log is complete."),
    };
    [outcome, Check::new(run, "log", status, message.to_owned())]
}

/// Names the retries, if there were any.
pub(super) fn attempts(CheckedRun { run, superseded }: &CheckedRun) -> Option<Check> {
    let missing = run.run_id().attempt_number()?.saturating_sub(1 + superseded.len() as u64);
    let mut sentences = Vec::new();
    if !superseded.is_empty() {
        let cost: Millis = superseded.iter().map(|run| run.allocated_core_ms).sum();
        sentences.push(format!(
            "{} failed before this one, at a cost of {} core-hours. Budgets count them too.",
            count(superseded.len() as u64, "attempt"),
            amount(cost.hours())
        ));
    }
    if missing > 0 {
        sentences.push(format!("The cost of {} is not counted, for want of a log.", count(missing, "earlier attempt")));
    }
    (!sentences.is_empty()).then(|| Check::new(run, "attempts", CheckStatus::Warn, sentences.join(" ")))
}

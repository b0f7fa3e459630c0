//! What `simulate` is asked: other clusters, other settings, more data, or a fault fixed.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

use super::Prices;
use super::sweep::{USUAL_PERCENTS, at_percents};
use crate::analysis::Analysis;
use crate::simulation::{self, Change, MAX_EXECUTORS, TaskChange, WhatIf};
use crate::timeline::StageIndex;
use crate::units::{Bytes, Millis, StageId};
use crate::words::{count, list, number};

/// More tasks than any run has had; each is replayed one by one.
pub const MAX_PARTITIONS: u32 = 10_000_000;
/// A longer range is sampled evenly.
const MAX_STEPS: u32 = 200;

/// An executor count, or a percentage of the recorded peak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Amount {
    /// So many executors.
    Count(u32),
    /// So many percent of the recorded peak.
    Percent(u32),
}

/// A fault to replay the run without.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fix {
    /// What to change.
    pub kind: FixKind,
    /// Empty for all stages.
    #[serde(default)]
    pub stages: Vec<StageId>,
}

/// What a replay can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FixKind {
    /// Even out the tasks of a stage.
    Skew,
    /// Take out garbage collection.
    Gc,
    /// Take out failed attempts.
    Failures,
    /// Take out the driver's work between jobs.
    Driver,
    /// Put a stage's work into so many tasks.
    Partitions(u32),
}

/// What to simulate. The default is the recorded run at the usual twelve sizes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Question {
    /// Each from a first to a last amount, with an optional step in the same unit.
    pub executors: Vec<(Amount, Amount, Option<u32>)>,
    /// The cores of each executor.
    pub cores: Option<u32>,
    /// The heap of each executor, for the cost and to check that the tasks still fit.
    pub heap: Option<Bytes>,
    /// The input against the recorded one: 3 is three times as much.
    pub data: Option<f64>,
    /// Other runs of the same job to learn from: logs, or folders of them.
    pub history: Vec<PathBuf>,
    /// What to change before the replay.
    pub fixes: Vec<Fix>,
    /// Settings of dynamic allocation.
    pub allocation: simulation::AllocationOverrides,
    /// Finds the cheapest cluster that finishes within this time.
    pub deadline: Option<Millis>,
    /// Without any, costs have no money.
    pub prices: Prices,
}

/// Why a question does not fit a log.
#[derive(Debug, thiserror::Error)]
pub enum QuestionError {
    /// A size comes to this many executors.
    #[error("{} executors are more than the limit of {}", number((*.0).into()), number(MAX_EXECUTORS.into()))]
    TooManyExecutors(u32),
    /// Every size rounds to no executor, from this recorded peak.
    #[error("the sizes come to no executor: the run had {}", count((*.0).into(), "executor"))]
    NoExecutors(u32),
    /// A task would fit no executor.
    #[error("a task of this run takes {needed} cores, so none would fit an executor with {cores}")]
    TooFewCores {
        /// The cores that were asked for.
        cores: u32,
        /// The cores that a task takes.
        needed: u32,
    },
    /// The new partitions come to this many tasks.
    #[error("the partitions come to {} tasks in all, and the limit is {}", number(*.0), number(MAX_PARTITIONS.into()))]
    TooManyPartitions(u64),
    /// Dynamic allocation would need more executors than a size has.
    #[error("dynamic allocation cannot {what} {floor} executors where the most is {cap}")]
    FloorAboveCap {
        /// What it would do with them, as a verb.
        what: &'static str,
        /// The executors that it needs.
        floor: u32,
        /// The smallest size.
        cap: u32,
    },
    /// A fix names a stage that did not run.
    #[error("the log has no stage {stage}; those that ran are {known}")]
    NoSuchStage {
        /// The stage.
        stage: StageId,
        /// The first few that ran.
        known: String,
    },
}

impl Question {
    /// What it changes besides the cluster's size.
    pub(crate) fn what_if(&self, analysis: &Analysis) -> Result<WhatIf, QuestionError> {
        let needed = analysis.run.stages.iter().map(|stage| stage.task_cpus).max().unwrap_or(1);
        if let Some(cores) = self.cores.filter(|&cores| cores < needed) {
            return Err(QuestionError::TooFewCores { cores, needed });
        }
        let changes = self.fixes.iter().map(|fix| fix.change(analysis)).try_collect()?;
        let data = self.data.filter(|&data| data != 1.0);
        Ok(WhatIf { changes, settings: Vec::new(), allocation: self.allocation, heap: self.heap, data })
    }

    /// Executor counts, each with its percentage of the recorded peak.
    pub(crate) fn counts(&self, analysis: &Analysis) -> Result<Vec<(u32, u32)>, QuestionError> {
        let peak = analysis.accounts.peak_executors;
        let with_percent = |count: u32| (count, (f64::from(count) * 100.0 / f64::from(peak)).round() as u32);
        let resolve = |amount| match amount {
            Amount::Count(count) => count,
            Amount::Percent(percent) => at_percents(peak, &[percent]).first().map_or(0, |&(count, _)| count),
        };
        let steps = |first: u32, last: u32, step: Option<u32>, usual: u32| {
            let step = step.unwrap_or(usual).max(last.saturating_sub(first).div_ceil(MAX_STEPS)).max(1);
            (first..last).step_by(step as usize).chain([last]).collect_vec()
        };
        let mut counts = Vec::new();
        for &(first, last, step) in &self.executors {
            counts.extend(match (first, last) {
                (Amount::Percent(first), Amount::Percent(last)) => at_percents(peak, &steps(first, last, step, 10)),
                _ => {
                    let (first, last) = (resolve(first).max(1), resolve(last).max(1));
                    steps(first, last, step, last.saturating_sub(first).div_ceil(20))
                        .into_iter()
                        .map(with_percent)
                        .collect()
                }
            });
        }
        if self.executors.is_empty() && self.cores.is_some() && analysis.run.is_local() {
            counts.push((1, 100));
        } else if self.executors.is_empty() {
            counts = at_percents(peak, &USUAL_PERCENTS);
            // Thin against fat: the same cores in all, in executors of the new shape.
            let reshaped = self.cores.map(|cores| (analysis.accounts.peak_cores / u64::from(cores)).max(1) as u32);
            counts.extend(reshaped.filter(|&count| counts.iter().all(|&(other, _)| other != count)).map(with_percent));
            counts.retain(|&(count, _)| count <= MAX_EXECUTORS);
        }
        let floors = [("keep", self.allocation.min_executors), ("start with", self.allocation.initial_executors)];
        for (what, floor) in floors.into_iter().filter_map(|(what, floor)| Some((what, floor?))) {
            match counts.iter().map(|&(count, _)| count).min() {
                Some(cap) if cap < floor && !self.executors.is_empty() => {
                    return Err(QuestionError::FloorAboveCap { what, floor, cap });
                }
                // Of the usual sizes, only those that can hold the floor are shown.
                Some(cap) if cap < floor => {
                    counts.retain(|&(count, _)| count > floor);
                    counts.push(with_percent(floor));
                }
                _ => {}
            }
        }
        counts.sort_unstable();
        counts.dedup();
        match counts.last() {
            None => Err(QuestionError::NoExecutors(peak)),
            Some(&(most, _)) if most > MAX_EXECUTORS => Err(QuestionError::TooManyExecutors(most)),
            Some(_) => Ok(counts),
        }
    }

    pub(crate) fn describe(&self) -> Vec<String> {
        let simulation::AllocationOverrides { min_executors, initial_executors, idle_timeout, .. } = self.allocation;
        let settings = [
            self.data.map(|data| format!("{data}x the data")),
            self.cores.map(|cores| format!("{} an executor", count(cores.into(), "core"))),
            self.heap.map(|heap| format!("a heap of {heap}")),
            min_executors.map(|least| format!("dynamic allocation down to {}", count(least.into(), "executor"))),
            initial_executors
                .map(|first| format!("dynamic allocation starting at {}", count(first.into(), "executor"))),
            idle_timeout.map(|timeout| format!("dynamic allocation with an idle timeout of {timeout}")),
        ];
        self.fixes.iter().map(Fix::describe).chain(settings.into_iter().flatten()).collect()
    }
}

impl Fix {
    fn change(&self, analysis: &Analysis) -> Result<Change, QuestionError> {
        let run = analysis.run;
        if let Some(&stage) = self.stages.iter().find(|&&id| run.stages.iter().all(|stage| stage.id != id)) {
            return Err(QuestionError::NoSuchStage {
                stage,
                known: list(run.stages.iter().map(|stage| stage.id).sorted().dedup(), 20),
            });
        }
        let change = match self.kind {
            FixKind::Driver => return Ok(Change::no_driver_work(analysis)),
            FixKind::Skew => TaskChange::Balance,
            FixKind::Gc => TaskChange::LimitGc(0.0),
            FixKind::Failures => TaskChange::NoFailures,
            FixKind::Partitions(count) => TaskChange::Partitions(count as usize),
        };
        let is_named = |&stage: &StageIndex| self.stages.is_empty() || self.stages.contains(&run.stages[stage].id);
        let stages = run.stages.keys().filter(is_named).collect_vec();
        match change {
            TaskChange::Partitions(count) if count * stages.len() > MAX_PARTITIONS as usize => {
                Err(QuestionError::TooManyPartitions((count * stages.len()) as u64))
            }
            _ => Ok(Change::Tasks(stages, change)),
        }
    }

    fn describe(&self) -> String {
        let what = match self.kind {
            FixKind::Skew => "no skew".to_owned(),
            FixKind::Gc => "no GC".to_owned(),
            FixKind::Failures => "no failed attempts".to_owned(),
            FixKind::Driver => "no driver work between jobs".to_owned(),
            FixKind::Partitions(partitions) => count(partitions.into(), "partition"),
        };
        if self.stages.is_empty() { what } else { format!("{what} in stage {}", list(&self.stages, 10)) }
    }
}

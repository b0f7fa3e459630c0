//! The answer to `simulate`: the run on other clusters, with other settings, or with a fault fixed.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scaling::{SizeSweep, at_percents};
use super::{ApplicationSummary, ClusterSummary, Cost, Prices, Row, SCHEMA_VERSION, Scaling, Time, warnings};
use crate::analysis::Analysis;
use crate::simulation::{self, Change, MAX_EXECUTORS, Simulator, TaskChange};
use crate::timeline::{Damage, Run, StageIndex};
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

/// The answer to a [`Question`].
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SimulationReport {
    /// Rises when stored JSON could no longer be read as it is.
    pub schema_version: u32,
    /// Who ran, where, and how it ended.
    pub application: ApplicationSummary,
    /// The recorded run.
    pub cluster: ClusterSummary,
    /// The recorded wall time and its bounds.
    pub time: Time,
    /// The recorded cost.
    pub cost: Cost,
    /// The replay of the recorded cluster against the wall time, as a share, before any calibration.
    pub model_error: Option<f64>,
    /// The same error against the time that jobs ran, which long driver gaps cannot flatter.
    pub model_error_in_jobs: Option<f64>,
    /// What was changed before the replay.
    pub changes: Vec<String>,
    /// The sizes are the user's, not the usual twelve.
    #[serde(skip)]
    pub asked_for_sizes: bool,
    /// An estimate for each size.
    pub simulation: Vec<Row>,
    /// The sizes worth choosing, and how far to trust the estimates.
    pub scaling: Scaling,
    /// What was wrong with the log.
    pub damage: Damage,
    /// What that does to the figures.
    pub warnings: Vec<String>,
}

impl SimulationReport {
    #[doc(hidden)]
    pub fn new(run: &Run, question: &Question) -> Result<Self, QuestionError> {
        let analysis = Analysis::new(run);
        Self::from_analysis(&analysis, Simulator::new(&analysis).as_ref(), question)
    }

    pub(crate) fn from_analysis(
        analysis: &Analysis,
        simulator: Option<&Simulator>,
        question: &Question,
    ) -> Result<Self, QuestionError> {
        let run = analysis.run;
        let changes: Vec<_> = question.fixes.iter().map(|fix| fix.change(analysis)).try_collect()?;
        let needed = run.stages.iter().map(|stage| stage.task_cpus).max().unwrap_or(1);
        if let Some(cores) = question.cores.filter(|&cores| cores < needed) {
            return Err(QuestionError::TooFewCores { cores, needed });
        }
        let (simulation, scaling) = match simulator {
            None => (Vec::new(), Scaling::unsupported(analysis)),
            Some(simulator) => {
                let scenario = &simulator.scenario(&changes, question.allocation);
                let table = SizeSweep {
                    analysis,
                    simulator,
                    scenario,
                    prices: question.prices,
                    cores: question.cores,
                    heap: question.heap,
                };
                let sizes = question
                    .counts(analysis)?
                    .into_iter()
                    .map(|(count, percent)| (table.size(count), percent))
                    .collect_vec();
                rayon::join(|| table.rows(&sizes), || table.scaling(question.deadline))
            }
        };
        let model_error = simulator.map(Simulator::model_error);
        Ok(Self {
            schema_version: SCHEMA_VERSION,
            application: ApplicationSummary::new(run),
            cluster: ClusterSummary::new(analysis),
            time: Time::new(analysis, simulator),
            cost: Cost::recorded(analysis, question.prices),
            model_error,
            model_error_in_jobs: model_error
                .zip(analysis.wall().over(analysis.accounts.jobs.total()))
                .map(|(error, scale)| error * scale),
            changes: question.describe(),
            asked_for_sizes: !question.executors.is_empty(),
            simulation,
            scaling,
            damage: run.damage.clone(),
            warnings: warnings::warnings(run),
        })
    }
}

impl Question {
    /// Executor counts, each with its percentage of the recorded peak.
    fn counts(&self, analysis: &Analysis) -> Result<Vec<(u32, u32)>, QuestionError> {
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
            counts = at_percents(peak, &super::scaling::USUAL_PERCENTS);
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

    fn describe(&self) -> Vec<String> {
        let simulation::AllocationOverrides { min_executors, initial_executors, idle_timeout } = self.allocation;
        let settings = [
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

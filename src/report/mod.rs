//! The result of analyzing a run: every figure that any format shows, and no per-task rows.

mod detail;
mod failures;
mod history;
mod main_work;
mod overview;
mod resources;
mod right_sizing;
mod simulation;
mod sql;
mod stages;
mod tuning;
mod verdict;
mod warnings;
mod work;

use std::collections::BTreeMap;

pub use detail::*;
pub use failures::{AttemptSummary, Diagnosis, FailureSummary, MessageVariant};
pub use history::{HistorySummary, LeftOutRun};
pub use main_work::MainWork;
pub use overview::{ApplicationSummary, ClusterSummary, CoreTime, Counts, Time};
pub use resources::{ExecutorSummary, HostSummary, MetricSpread, MetricUnit, TaskMetric};
pub use right_sizing::{Bottleneck, RightSizing};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use simulation::SimulationReport;
pub use sql::{OperatorSummary, QuerySummary, StreamSummary};
pub use stages::{SlowTask, StageSummary, TaskCounts, TaskTotals};
pub use tuning::{Prediction, TunedSetting, Tuning};
pub use work::{ChainLink, GroupShare, JobSummary};

pub(crate) use {resources::executors, sql::queries, stages::stages, warnings::warnings, work::jobs};

use crate::analysis::{Analysis, WallSplit};
use crate::rules::{self, Finding, Inputs, RuleSettings};
use crate::simulation::{Estimate, Simulator, Size, WhatIf};
use crate::sizing::SizeSweep;
pub use crate::sizing::{
    Amount, Choice, Cost, Deadline, Fix, FixKind, Limitation, LimitationKind, MAX_PARTITIONS, Prices, Question,
    QuestionError, Row, SAME_TIME_FACTOR, Scaling,
};
use crate::timeline::{Damage, Run};
pub use crate::tuning::Goal;
use crate::tuning::Tuner;
use crate::units::Text;

/// Rises when a saved report could no longer be read as it is.
pub const SCHEMA_VERSION: u32 = 1;

/// What shapes a report besides the log.
#[derive(Clone, Debug, Default)]
pub struct ReportOptions {
    /// Which rules are on, and their thresholds.
    pub rules: RuleSettings,
    /// Without any, costs have no money.
    pub prices: Prices,
}

/// A figure that the log cannot give is `null`. Times named `start_ms` count from the application's start.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// Rises when stored JSON could no longer be read as it is.
    pub schema_version: u32,
    /// Who ran, where, and how it ended.
    pub application: ApplicationSummary,
    /// The conclusion, in a sentence or two.
    pub verdict: String,
    /// Why it failed or hung, if it did.
    pub diagnosis: Option<Diagnosis>,
    /// The last few attempts that failed before this one, where their logs lie beside it.
    #[serde(default)]
    pub earlier_attempts: Vec<AttemptSummary>,
    /// Most valuable first.
    pub findings: Vec<Finding>,
    /// The rules that the settings turned off.
    #[serde(default)]
    pub rules_off: Vec<String>,
    /// Where most of the task time goes.
    pub main_work: Option<MainWork>,
    /// The executors that it had.
    pub cluster: ClusterSummary,
    /// How much work it did.
    pub counts: Counts,
    /// The wall time and its bounds.
    pub time: Time,
    /// What became of the allocated cores.
    pub core_time: CoreTime,
    /// What the executors cost.
    pub cost: Cost,
    /// The wall time, split along the chain of waits that set it.
    pub wall_split: WallSplit,
    /// The longest links of that chain, in order of time.
    pub critical_chain: Vec<ChainLink>,
    /// The replay of the recorded cluster against the wall time, as a share, before any calibration.
    pub model_error: Option<f64>,
    /// Estimates for the usual cluster sizes.
    pub simulation: Vec<Row>,
    /// The sizes worth choosing, and how far to trust the estimates.
    pub scaling: Scaling,
    /// The executors to ask for.
    pub right_sizing: Option<RightSizing>,
    /// Sums over every task attempt.
    pub totals: TaskTotals,
    /// Each metric over all task attempts.
    pub task_metrics: Vec<TaskMetric>,
    /// The attempts that were submitted, in that order.
    pub stages: Vec<StageSummary>,
    /// In order of submission.
    pub jobs: Vec<JobSummary>,
    /// Costliest first.
    pub queries: Vec<QuerySummary>,
    /// The streaming queries.
    pub streams: Vec<StreamSummary>,
    /// Used core time by notebook, costliest first.
    pub notebooks: Vec<GroupShare>,
    /// The same by job group.
    pub job_groups: Vec<GroupShare>,
    /// In order of arrival.
    pub executors: Vec<ExecutorSummary>,
    /// In order of their first executor's arrival.
    pub hosts: Vec<HostSummary>,
    /// Failed task attempts by root cause.
    pub failures: Vec<FailureSummary>,
    /// The settings that matter for tuning.
    pub settings: BTreeMap<Text, Text>,
    /// Those of them that differed between queries, with each value in order. `settings` has the last query's.
    #[serde(default)]
    pub changed_settings: BTreeMap<Text, Vec<Text>>,
    /// What was wrong with the log.
    pub damage: Damage,
    /// What is wrong with the log or special about how it was read, and what that does to the figures.
    pub warnings: Vec<String>,
}

impl Report {
    /// Analyzes a run. [`EventLog::report`](crate::EventLog::report) does the same, and keeps the analysis.
    pub fn new(run: &Run, options: &ReportOptions) -> Self {
        Self::of(&Analysis::new(run), options)
    }

    #[doc(hidden)]
    pub fn of(analysis: &Analysis, options: &ReportOptions) -> Self {
        Self::from_analysis(analysis, Simulator::new(analysis).as_ref(), options)
    }

    /// With `scaling.with_fixes`, which costs further replays.
    #[doc(hidden)]
    pub fn for_page(analysis: &Analysis, options: &ReportOptions) -> Self {
        let simulator = Simulator::new(analysis);
        let mut report = Self::from_analysis(analysis, simulator.as_ref(), options);
        if let Some(simulator) = &simulator {
            report.add_fixed_curve(simulator, options.prices);
        }
        report
    }

    /// For callers that go on to use the simulator.
    #[doc(hidden)]
    pub fn from_analysis(analysis: &Analysis, simulator: Option<&Simulator>, options: &ReportOptions) -> Self {
        let (mut report, advice) =
            rayon::join(|| Self::facts(analysis, simulator, options), || Advice::new(analysis, simulator, options));
        (report.findings, report.simulation) = (advice.findings, advice.rows);
        (report.scaling, report.right_sizing) = (advice.scaling, advice.right_sizing);
        report.diagnosis = Diagnosis::of(analysis, &report.findings);
        report.verdict = verdict::verdict(analysis, &report);
        report
    }

    /// Fills in `scaling.with_fixes`: the sizes of `scaling.by_cores` if there are any, else those of `simulation`.
    #[doc(hidden)]
    pub fn add_fixed_curve(&mut self, simulator: &Simulator, prices: Prices) {
        const TOP_FINDINGS: usize = 3;
        let saving = self.findings.iter().filter(|finding| finding.saves_ms > Some(Default::default()));
        let mut fixed = WhatIf::default();
        for Finding { fix, .. } in saving.take(TOP_FINDINGS) {
            fixed.changes.extend(fix.changes.iter().cloned());
            fixed.settings.extend(fix.settings.iter().cloned());
            fixed.heap = fixed.heap.max(fix.heap);
        }
        if fixed == WhatIf::default() {
            return;
        }
        let table = SizeSweep { scenario: &simulator.scenario(&fixed), prices, cores: None };
        let by_cores = self
            .scaling
            .by_cores
            .iter()
            .map(|row| (Size { executors: 1, cores: Some(row.cores_per_executor) }, row.percent));
        let sizes = if self.scaling.by_cores.is_empty() { table.usual_sizes() } else { by_cores.collect() };
        self.scaling.with_fixes = table.rows(&sizes);
    }

    fn facts(analysis: &Analysis, simulator: Option<&Simulator>, options: &ReportOptions) -> Self {
        let run = analysis.run;
        Self {
            schema_version: SCHEMA_VERSION,
            application: ApplicationSummary::new(run),
            rules_off: options.rules.rules_off().map(str::to_owned).collect(),
            main_work: MainWork::of(analysis),
            cluster: ClusterSummary::new(analysis),
            counts: Counts::new(analysis),
            time: Time::new(analysis, simulator),
            core_time: CoreTime::new(analysis),
            cost: Cost::recorded(analysis, options.prices),
            wall_split: analysis.chain.split,
            critical_chain: work::critical_chain(analysis),
            model_error: simulator.map(Simulator::model_error),
            totals: TaskTotals::of_run(analysis),
            task_metrics: resources::task_metrics(analysis),
            stages: stages::stages(analysis),
            jobs: work::jobs(analysis),
            queries: sql::queries(analysis),
            streams: run.streams.iter().map(StreamSummary::new).collect(),
            notebooks: work::shares(analysis, |job| job.notebook.as_ref()),
            job_groups: work::shares(analysis, |job| job.group.as_ref()),
            executors: resources::executors(analysis),
            hosts: resources::hosts(analysis),
            failures: failures::of_tasks(analysis),
            earlier_attempts: failures::earlier_attempts(run),
            changed_settings: overview::changed_settings(run),
            settings: overview::tuning_settings(run),
            damage: run.damage.clone(),
            warnings: warnings::warnings(run),
            ..Self::default()
        }
    }
}

/// The part of a report that takes replays.
struct Advice {
    findings: Vec<Finding>,
    rows: Vec<Row>,
    scaling: Scaling,
    right_sizing: Option<RightSizing>,
}

impl Advice {
    fn new(analysis: &Analysis, simulator: Option<&Simulator>, options: &ReportOptions) -> Self {
        let review = |smaller| rules::review(analysis, &Inputs { simulator, smaller, past_runs: &[] }, &options.rules);
        let Some(simulator) = simulator else {
            let scaling = Scaling::unsupported(analysis);
            return Self { findings: review(None).findings, rows: Vec::new(), scaling, right_sizing: None };
        };
        let (base, prices) = (&simulator.scenario(&WhatIf::default()), options.prices);
        let sweep = SizeSweep { scenario: base, prices, cores: None };
        // The findings wait for the table only if it can show that fewer executors would do.
        let ((rows, scaling), review) = if analysis.accounts.peak_executors == 1 {
            rayon::join(|| sweep.usual(), || review(None))
        } else {
            (sweep.usual(), review(smaller_cluster(sweep)))
        };
        let tuned = Tuner { base, review: &review, goal: Goal::Time, prices }.tune();
        Self {
            findings: review.findings,
            rows,
            scaling,
            right_sizing: Some(RightSizing::new(analysis, &tuned, prices)),
        }
    }
}

/// The fewest executors that keep the run's time, with their estimate.
fn smaller_cluster(sweep: SizeSweep) -> Option<(u32, Estimate)> {
    let analysis = sweep.scenario.simulator.analysis;
    if analysis.accounts.peak_executors == 1 || !sweep.can_advise() {
        return None;
    }
    let size = sweep.cheapest_within(analysis.wall().scaled(SAME_TIME_FACTOR))?;
    Some((size.executors, sweep.scenario.estimate(size)))
}

//! The result of analyzing a run: every figure that any format shows, and no per-task rows.

mod detail;
mod failures;
mod history;
mod main_work;
mod overview;
mod page_curves;
mod plan_time;
mod resources;
mod right_sizing;
mod savings;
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

pub use crate::analysis::Nodes;
use crate::analysis::{Analysis, WallSplit};
use crate::rules::{self, Finding, Inputs, RuleSettings};
use crate::simulation::{Estimate, Simulator, WhatIf};
use crate::sizing::SizeSweep;
pub use crate::sizing::{
    Amount, Choice, Cost, Currency, Deadline, Fix, FixKind, Limitation, LimitationKind, MAX_PARTITIONS, Prices,
    Question, QuestionError, Row, SAME_TIME_FACTOR, Scaling, Surcharge,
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
    /// What a node costs for an hour, by its type in any letter case. Other types cost `prices.node_hour`.
    pub node_prices: BTreeMap<String, f64>,
}

impl ReportOptions {
    pub(crate) fn prices_for(&self, nodes: &Nodes) -> Prices {
        let listed = |kind: &Option<Text>| {
            let kind = kind.as_deref()?;
            self.node_prices.iter().find(|(name, _)| name.eq_ignore_ascii_case(kind)).map(|(_, &price)| price)
        };
        Prices { node_hour: listed(&nodes.node_type), driver_hour: listed(&nodes.driver_type), ..Prices::default() }
            .or(self.prices)
    }

    pub(crate) fn has_prices(&self) -> bool {
        let Prices { core_hour, gb_hour, node_hour, .. } = self.prices;
        core_hour.or(gb_hour).or(node_hour).is_some() || !self.node_prices.is_empty()
    }

    /// Says why nodes have a price and this run has none.
    fn missing_price(&self, nodes: &Nodes, cost: Cost) -> Option<String> {
        let reason = match &nodes.node_type {
            _ if nodes.count.is_none() => {
                "a log from Kubernetes names pods and no nodes. Give a price for cores".to_owned()
            }
            Some(kind) => format!("the node type {kind} has no price"),
            None => "the log does not name its node type. Give a price for any node".to_owned(),
        };
        (cost.money.is_none() && self.has_prices()).then(|| format!("The cost is not in money: {reason}."))
    }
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
            report.add_page_curves(simulator, options);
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
        report.warnings.extend(options.missing_price(&analysis.nodes, report.cost));
        report.diagnosis = Diagnosis::of(analysis, &report.findings);
        report.verdict = verdict::verdict(analysis, &report);
        report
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
            cost: Cost::recorded(analysis, options.prices_for(&analysis.nodes)),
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
        let prices = options.prices_for(&analysis.nodes);
        let Some(simulator) = simulator else {
            let (mut findings, scaling) = (review(None).findings, Scaling::unsupported(analysis));
            savings::price(&mut findings, analysis, None, prices);
            return Self { findings, rows: Vec::new(), scaling, right_sizing: None };
        };
        let base = &simulator.scenario(&WhatIf::default());
        let sweep = SizeSweep { scenario: base, prices, cores: None };
        // The findings wait for the table only if it can show that fewer executors would do.
        let ((rows, scaling), (smaller, mut review)) = if analysis.accounts.peak_executors == 1 {
            rayon::join(|| sweep.usual(), || (None, review(None)))
        } else {
            let (usual, smaller) = (sweep.usual(), smaller_cluster(sweep));
            (usual, (smaller, review(smaller)))
        };
        savings::price(&mut review.findings, analysis, smaller.map(|(executors, _)| (base, executors)), prices);
        let tuned = Tuner { base, review: &review, goal: Goal::Time, prices }.tune();
        Self { findings: review.findings, rows, scaling, right_sizing: Some(RightSizing::new(analysis, &tuned)) }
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

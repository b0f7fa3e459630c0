//! One set of metrics for every monitoring system. Each target only names and encodes them.

mod catalog;
mod history;
pub mod hosts;
mod levels;
mod naming;
mod readings;
mod totals;

pub use catalog::Metric;
pub use history::MetricHistory;
use itertools::Itertools;
pub use naming::{Name, Naming, System};
pub use readings::{Key, Readings};
use serde::{Deserialize, Serialize};
pub use totals::MetricTotals;

use crate::analysis::Analysis;
use crate::report::Report;
use crate::timeline::DATABRICKS_TAGS;
use crate::timeline::{Outcome, Run};
use crate::words::shorten;

/// Receivers cut or refuse longer labels, and a name is repeated in every series.
const MAX_NAME_CHARS: usize = 190;

/// Whom a set of readings is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subject {
    pub id: String,
    pub attempt: Option<String>,
    pub name: String,
    /// The name of the Databricks cluster, or else of the platform.
    pub cluster: String,
}

impl Subject {
    fn of(run: &Run) -> Self {
        let application = &run.application;
        let label = |text: Option<&str>| text.filter(|text| !text.is_empty()).map(|text| shorten(text, MAX_NAME_CHARS));
        let cluster = label(run.settings.get(&format!("{DATABRICKS_TAGS}clusterName")));
        Self {
            // Early Spark 1.x logs no id.
            id: label(application.id.as_deref()).unwrap_or_else(|| format!("started-{}", application.span.start.0)),
            attempt: label(application.attempt.as_deref()),
            name: label(application.name.as_deref()).unwrap_or_else(|| "unnamed".to_owned()),
            cluster: cluster.unwrap_or_else(|| format!("{:?}", application.platform).to_lowercase()),
        }
    }
}

/// How an application, or the watcher itself, is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Running,
    Finished,
    /// Its log stopped without an end.
    Lost,
    Failed,
}

/// The metrics of one application or, without a subject, of the watcher.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub subject: Option<Subject>,
    pub condition: Condition,
    pub readings: Readings,
}

impl Snapshot {
    /// A run that is still going. `totals` are of all of it, where `run` may hold only its active part.
    pub fn running(run: &Run, totals: MetricTotals) -> Self {
        Self::new(run, totals, Condition::Running)
    }

    /// A whole log, with the figures that need a replay. One without an end is in the condition `unended`.
    pub fn analyzed(analysis: &Analysis, report: &Report, unended: Condition) -> Self {
        let run = analysis.run;
        let has_failed = run.outcome() == Outcome::Failed;
        let condition = if !run.application.complete {
            unended
        } else if has_failed {
            Condition::Failed
        } else {
            Condition::Finished
        };
        let mut snapshot =
            Self::new(run, MetricTotals::from_analysis(run, &analysis.accounts, &analysis.stages), condition);
        let readings = &mut snapshot.readings;
        if condition != Condition::Running {
            readings.add(Metric::Failed, has_failed);
            readings.add(Metric::Lost, condition == Condition::Lost);
            readings.add(Metric::Damaged, run.damage.weakens_figures());
        }
        add_advice(report, readings);
        snapshot
    }

    fn new(run: &Run, totals: MetricTotals, condition: Condition) -> Self {
        let mut readings = totals.into_readings();
        readings.add(Metric::Running, condition == Condition::Running);
        levels::measure(run, &mut readings);
        Self { subject: Some(Subject::of(run)), condition, readings }
    }

    /// Without the series of single executors, it has the driver's and the sum over the others.
    pub fn keep_executors(&mut self, keep: bool) {
        self.readings.0.retain(|key, _| keep || !readings::is_of_one_executor(key));
    }
}

fn add_advice(report: &Report, readings: &mut Readings) {
    readings.add(Metric::CriticalPath, report.time.critical_path_ms);
    readings.add(Metric::Ideal, report.time.ideal_ms);
    readings.add(Metric::PeakExecutors, report.cluster.peak_executors);
    readings.add(Metric::RecommendedExecutors, report.scaling.keeps_time.as_ref().map(|choice| choice.executors));
    readings.add(Metric::Cost, report.cost.money);
    for (rule, findings) in report.findings.iter().into_group_map_by(|finding| &finding.rule) {
        // Savings may overlap, so their sum could exceed the run.
        readings.add_to(Metric::Findings, rule, findings.len());
        readings.add_to(Metric::Saving, rule, findings.iter().filter_map(|finding| finding.saves_ms).max());
        readings.add_to(Metric::CoreSaving, rule, findings.iter().filter_map(|finding| finding.saves_core_ms).max());
    }
}

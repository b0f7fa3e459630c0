//! The answer to `tune`.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApplicationSummary, ClusterSummary, HistorySummary, ReportOptions, SCHEMA_VERSION, warnings};
use crate::analysis::Analysis;
use crate::rules::{self, Finding, FindingKind, Inputs};
use crate::simulation::{PastRun, Simulator, WhatIf};
use crate::sizing::{Cost, Limitation, Row, Scaling, SizeSweep};
use crate::spark::SettingChange;
use crate::timeline::Outcome;
use crate::tuning::{Goal, Tuned, Tuner};
use crate::units::Millis;
use crate::words::{about, percent};

/// One set of settings to ship, and what it will do.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Tuning {
    /// Rises when stored JSON could no longer be read as it is.
    pub schema_version: u32,
    /// Who ran, where, and how it ended.
    pub application: ApplicationSummary,
    /// The recorded cluster.
    pub cluster: ClusterSummary,
    /// The recorded wall time.
    pub recorded_ms: Millis,
    /// What was tuned for.
    pub goal: Goal,
    /// The input that the figures are for, against the recorded one.
    pub data: Option<f64>,
    /// The conclusion, in a sentence or two.
    pub verdict: String,
    /// Whether the deadline or the saving is reached. If not, the settings are those that come closest.
    pub reaches_target: Option<bool>,
    /// To be applied together.
    pub settings: Vec<TunedSetting>,
    /// On Databricks and Glue, which no Spark setting sizes: the number of workers, if it changes.
    pub workers: Option<u32>,
    /// The run without the settings.
    pub today: Prediction,
    /// The run with the settings, and without the changes to code.
    pub predicted: Prediction,
    /// The findings that no setting mends, most valuable first.
    pub code_changes: Vec<Finding>,
    /// With more data: what would stop fitting without the settings.
    pub limitations: Vec<Limitation>,
    /// The other runs that the estimates learned from.
    pub history: HistorySummary,
    /// What is wrong with the log, and what that does to the figures.
    pub warnings: Vec<String>,
}

/// A setting to change.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TunedSetting {
    /// Its name.
    pub key: String,
    /// The new value, as Spark reads it.
    pub value: String,
    /// The value in force in the recorded run. `null` if it had none.
    pub was: Option<String>,
    /// What it is for.
    pub why: String,
}

/// The time and cost of a run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Prediction {
    /// At the peak; under dynamic allocation, the cap.
    pub executors: u32,
    /// The wall time.
    pub wall_ms: Millis,
    /// The low end of its range.
    pub low_ms: Millis,
    /// The high end of its range.
    pub high_ms: Millis,
    /// The cost.
    #[serde(flatten)]
    pub cost: Cost,
    /// The log supports this estimate.
    pub reliable: bool,
}

impl From<Row> for Prediction {
    fn from(Row { executors, wall_ms, low_ms, high_ms, cost, reliable, .. }: Row) -> Self {
        Self { executors, wall_ms, low_ms, high_ms, cost, reliable }
    }
}

impl From<&(SettingChange, String)> for TunedSetting {
    fn from((change, why): &(SettingChange, String)) -> Self {
        Self {
            key: change.definition.name.to_owned(),
            value: change.value.to_string(),
            was: change.was.clone(),
            why: why.clone(),
        }
    }
}

impl Tuning {
    pub(crate) fn new(
        analysis: &Analysis,
        simulator: Option<&Simulator>,
        past_runs: &[PastRun],
        (goal, data): (Goal, Option<f64>),
        options: &ReportOptions,
    ) -> Self {
        let (run, wall, prices) = (analysis.run, analysis.wall(), options.prices_for(&analysis.nodes));
        let cost = Cost::recorded(analysis, prices);
        let recorded = Prediction {
            executors: analysis.accounts.peak_executors,
            wall_ms: wall,
            low_ms: wall,
            high_ms: wall,
            cost,
            reliable: true,
        };
        let mut tuning = Self {
            schema_version: SCHEMA_VERSION,
            application: ApplicationSummary::new(run),
            cluster: ClusterSummary::new(analysis),
            recorded_ms: wall,
            goal,
            data,
            verdict: Scaling::unsupported(analysis).notes.join(" "),
            today: recorded,
            predicted: recorded,
            warnings: warnings::warnings(run),
            ..Self::default()
        };
        tuning.warnings.extend(options.missing_price(&analysis.nodes, cost));
        let Some(simulator) = simulator else { return tuning };
        let as_it_was = simulator.scenario(&WhatIf::default());
        let smaller = super::smaller_cluster(SizeSweep { scenario: &as_it_was, prices, cores: None });
        let mut review =
            rules::review(analysis, &Inputs { simulator: Some(simulator), smaller, past_runs }, &options.rules);
        super::savings::price(&mut review.findings, analysis, smaller.map(|(count, _)| (&as_it_was, count)), prices);
        let grown = data.map(|_| simulator.scenario(&WhatIf { data, ..WhatIf::default() }));
        let base = grown.as_ref().unwrap_or(&as_it_was);
        let tuned = Tuner { base, review: &review, goal, prices }.tune();

        let is_left = |finding: &Finding| {
            let is_mended = tuned.rules.iter().any(|rule| *rule == finding.rule) && !finding.conf.is_empty();
            (finding.needs_code || finding.kind == FindingKind::Fatal) && !finding.minor && !is_mended
        };
        tuning.code_changes = review.findings.into_iter().filter(is_left).collect();
        tuning.settings = tuned.settings.iter().map(TunedSetting::from).collect();
        tuning.workers = Some(tuned.size.executors)
            .filter(|&count| run.application.platform.has_workers() && count != recorded.executors);
        (tuning.today, tuning.predicted, tuning.reaches_target) =
            (tuned.before.into(), tuned.after.into(), tuned.reaches_target);
        tuning.limitations = SizeSweep { scenario: base, prices, cores: None }.limitations();
        let same_nodes = analysis.nodes.frees_none(tuned.size.executors, &analysis.accounts);
        tuning.verdict = [tuning.conclusion(&tuned)].into_iter().chain(same_nodes).join(" ");
        tuning
    }

    fn conclusion(&self, tuned: &Tuned) -> String {
        let (today, predicted) = (self.today, self.predicted);
        let cost = match predicted.cost.weight() / today.cost.weight() - 1.0 {
            change if change <= -0.005 => format!("{} less cost", percent(-change)),
            change if change >= 0.005 => format!("{} more cost", percent(change)),
            _ => "the same cost".to_owned(),
        };
        let target = match (self.goal, tuned.reaches_target) {
            (Goal::Deadline(time), Some(false)) => format!("No setting reaches the deadline of {time}. "),
            (Goal::Save(share), Some(false)) => format!("No setting saves {} of the cost. ", percent(share)),
            (Goal::Deadline(time), _) if predicted.high_ms > time => {
                format!("It should meet the deadline of {time}, but its range passes it. ")
            }
            _ => String::new(),
        };
        let code =
            match self.code_changes.first().and_then(|finding| finding.saves_ms).filter(|&time| time > Millis::ZERO) {
                Some(time) => format!(" A change in the code would save about {}.", about(time)),
                None => String::new(),
            };
        let outcome = if !self.settings.is_empty() || self.workers.is_some() {
            if !self.application.complete || self.application.outcome == Outcome::Failed {
                "These settings address what went wrong. The run did not finish, so its time cannot be predicted."
                    .to_owned()
            } else {
                let lead = if tuned.reaches_target == Some(false) {
                    "These come closest:"
                } else {
                    "With these settings it takes"
                };
                format!("{lead} about {} in place of {}, at {cost}.", about(predicted.wall_ms), about(today.wall_ms))
            }
        } else if self.application.outcome == Outcome::Failed {
            "The run failed, and no setting is known to cure that.".to_owned()
        } else if !today.reliable {
            "No setting is advised, since this log cannot support an estimate.".to_owned()
        } else {
            match (self.goal, tuned.reaches_target) {
                (_, Some(false)) => "The recorded settings come closest.".to_owned(),
                (Goal::Time, _) => "No setting was found that makes it faster at no more cost.".to_owned(),
                _ => "No setting was found that makes it cheaper.".to_owned(),
            }
        };
        format!("{target}{outcome}{code}")
    }
}

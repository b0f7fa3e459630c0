//! The answer to `simulate`.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApplicationSummary, ClusterSummary, HistorySummary, SCHEMA_VERSION, Time, warnings};
use crate::analysis::Analysis;
use crate::simulation::Simulator;
use crate::sizing::{Cost, Question, QuestionError, Row, Scaling, SizeSweep};
use crate::timeline::Damage;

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
    /// The other runs that the estimates learned from.
    #[serde(default)]
    pub history: HistorySummary,
    /// Without any: the executors of the one further run that would narrow the ranges most.
    pub second_run: Option<u32>,
    /// What was wrong with the log.
    pub damage: Damage,
    /// What that does to the figures.
    pub warnings: Vec<String>,
}

impl SimulationReport {
    #[doc(hidden)]
    pub fn from_analysis(
        analysis: &Analysis,
        simulator: Option<&Simulator>,
        question: &Question,
    ) -> Result<Self, QuestionError> {
        let (run, what_if) = (analysis.run, question.what_if(analysis)?);
        let ((simulation, scaling), second_run) = match simulator {
            None => ((Vec::new(), Scaling::unsupported(analysis)), None),
            Some(simulator) => {
                let sweep = SizeSweep {
                    scenario: &simulator.scenario(&what_if),
                    prices: question.prices,
                    cores: question.cores,
                };
                let counts = question.counts(analysis)?;
                let sizes = counts.into_iter().map(|(count, percent)| (sweep.size(count), percent)).collect_vec();
                (rayon::join(|| sweep.rows(&sizes), || sweep.scaling(question.deadline)), sweep.second_run())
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
            history: HistorySummary::default(),
            second_run,
            damage: run.damage.clone(),
            warnings: warnings::warnings(run),
        })
    }
}

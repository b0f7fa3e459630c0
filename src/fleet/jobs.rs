//! The runs of each job, their trend, and the run where they got worse.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Entry, EntryStatus, Kind, Spend, trend};
use crate::timeline::Outcome;
use crate::units::{Millis, Timestamp};

/// Halves of fewer runs are single runs, which show no trend.
const MIN_RUNS_FOR_TREND: usize = 4;
const MAX_RUNS_SHOWN: usize = 60;

/// The runs of one job.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RecurringJob {
    /// The applications' name, without what differs from run to run.
    pub name: String,
    /// The platform's id for it, where that is what groups its runs.
    pub tag: Option<String>,
    /// The kind of its applications.
    pub kind: Kind,
    /// Who ran the latest run.
    pub user: Option<String>,
    /// The page of the latest run.
    pub report: Option<String>,
    /// The number of its runs.
    pub runs: u64,
    /// The positions of its runs in `applications`, oldest first.
    #[serde(default)]
    pub applications: Vec<usize>,
    /// Those that failed.
    pub failed_runs: u64,
    /// Those whose log is unfinished or damaged.
    pub partial_runs: u64,
    /// Over all runs.
    #[serde(flatten)]
    pub spend: Spend,
    /// The allocated core time of the latest runs that finished without failing, oldest first.
    pub history_core_ms: Vec<Millis>,
    /// The median cost of the later half of all such runs, over that of the earlier half.
    pub trend: Option<f64>,
    /// Where it got worse, if it has not recovered.
    pub regression: Option<Regression>,
}

/// What a job got worse in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// Allocated core time.
    CoreTime,
    /// Wall time.
    WallTime,
}

/// The run from which a job has cost more, or taken longer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Regression {
    /// Where its log is.
    pub source: String,
    /// The application's id.
    pub id: Option<String>,
    /// When it started.
    pub start: Option<Timestamp>,
    /// The name of its HTML report in the batch's folder of pages.
    pub report: Option<String>,
    /// That run and the later ones.
    pub runs_since: u64,
    /// What got worse.
    pub measure: Measure,
    /// The median since that run over the median before it.
    pub ratio: f64,
    /// The same for the input. If it grew as much, the data is the likely cause.
    pub input_ratio: Option<f64>,
}

/// The runs of each job, oldest first.
pub(super) fn runs_by_job(entries: &[Entry]) -> Vec<Vec<&Entry>> {
    let read =
        entries.iter().filter(|entry| entry.kind.is_some()).sorted_by_key(|entry| (entry.start(), &entry.source));
    let jobs = read.into_group_map_by(|entry| {
        let name = entry.job_tag.as_ref().or(entry.job.as_ref()).unwrap_or(&entry.source);
        // Everyone's shell has the same name.
        let user = entry.user.as_ref().filter(|_| entry.kind == Some(Kind::Interactive));
        (name, entry.job_tag.is_some(), entry.kind, user)
    });
    jobs.into_iter().sorted_by_key(|(key, _)| *key).map(|(_, runs)| runs).collect()
}

impl Entry {
    pub(crate) fn job_name(&self) -> &str {
        self.job.as_deref().or(self.id()).unwrap_or(&self.source)
    }

    pub(super) fn has_failed(&self) -> bool {
        self.application.as_ref().is_some_and(|application| application.outcome == Outcome::Failed)
    }
}

impl RecurringJob {
    pub(super) fn new(runs: &[&Entry], all: &[Entry]) -> Option<Self> {
        let latest = runs.last()?;
        // A stream or a notebook costs what it does because of how long it was left on.
        let is_comparable =
            |run: &&Entry| run.status == EntryStatus::Ok && !run.has_failed() && run.kind == Some(Kind::Batch);
        let whole = runs.iter().copied().filter(is_comparable).collect_vec();
        let costs = Measure::CoreTime.of(&whole);
        Some(Self {
            name: latest.job_name().to_owned(),
            tag: latest.job_tag.clone(),
            kind: latest.kind?,
            user: latest.user.clone(),
            report: latest.report.clone(),
            runs: runs.len() as u64,
            applications: runs.iter().filter_map(|run| all.element_offset(run)).collect(),
            failed_runs: runs.iter().filter(|run| run.has_failed()).count() as u64,
            partial_runs: runs.iter().filter(|run| run.status == EntryStatus::Partial).count() as u64,
            spend: Spend::new(runs.iter().copied()),
            history_core_ms: costs.iter().copied().tail(MAX_RUNS_SHOWN).map(Millis::from_f64).collect(),
            trend: trend::ratio_at(&costs, costs.len() / 2).filter(|_| costs.len() >= MIN_RUNS_FOR_TREND),
            regression: [Measure::CoreTime, Measure::WallTime]
                .into_iter()
                .find_map(|measure| Regression::find(&whole, measure)),
        })
    }
}

impl Measure {
    /// Of each run's last attempt: a retry is an accident, and no change in the job.
    fn of(self, runs: &[&Entry]) -> Vec<f64> {
        let of_run = |run: &&Entry| match self {
            Self::CoreTime => run.cores().available_ms - run.superseded_core_ms.unwrap_or_default(),
            Self::WallTime => run.time.unwrap_or_default().wall_ms,
        };
        runs.iter().map(of_run).map(Millis::as_f64).collect()
    }
}

impl Regression {
    fn find(runs: &[&Entry], measure: Measure) -> Option<Self> {
        let values = measure.of(runs);
        let at = trend::step_up(&values)?;
        let inputs: Option<Vec<_>> = runs.iter().map(|run| Some(run.input_bytes?.as_f64())).collect();
        Some(Self {
            source: runs[at].source.clone(),
            id: runs[at].id().map(str::to_owned),
            start: runs[at].start(),
            report: runs[at].report.clone(),
            runs_since: (runs.len() - at) as u64,
            measure,
            ratio: trend::ratio_at(&values, at)?,
            input_ratio: inputs.and_then(|inputs| trend::ratio_at(&inputs, at)),
        })
    }
}

//! The runs that failed, by cause.

use std::cmp::Reverse;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Entry;
use super::changes::worth;
use super::entry::total_cost;
use crate::report::{Cost, Diagnosis};
use crate::spark::failures::FailureCause;

/// Why one run failed or hung.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunFailure {
    /// The known failure that it is.
    pub cause: Option<FailureCause>,
    /// The innermost exception.
    pub message: String,
    /// What to try.
    pub cure: String,
}

impl RunFailure {
    pub(super) fn new(diagnosis: &Diagnosis) -> Self {
        Self { cause: diagnosis.failure.known, message: diagnosis.failure.cause.clone(), cure: diagnosis.cure.clone() }
    }

    /// Exceptions that are no known failure differ by their class.
    fn kind(&self) -> (Option<FailureCause>, Option<&str>) {
        let class = self.message.split(':').next().filter(|class| !class.contains(' '));
        (self.cause, class.filter(|_| self.cause == Some(FailureCause::Exception)))
    }
}

/// The runs that failed for one reason. An attempt that a later one replaced counts as a run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FailedRuns {
    /// `null` where the logs show none.
    pub cause: Option<FailureCause>,
    /// That in words.
    pub title: String,
    /// How many there are.
    pub runs: u64,
    /// Their jobs, the one that failed most often first.
    pub jobs: Vec<String>,
    /// What they cost.
    pub cost: Cost,
    /// The error and cure of the latest.
    pub latest: Option<RunFailure>,
    /// Where its log is.
    pub source: String,
    /// The name of its HTML report in the batch's folder of pages.
    pub report: Option<String>,
}

/// Costliest first.
pub(super) fn by_cause(entries: &[Entry]) -> Vec<FailedRuns> {
    let attempts = entries.iter().flat_map(Entry::each_attempt);
    let failed = attempts.filter(|run| run.has_failed() || run.failure.is_some()).sorted_by_key(|run| run.start());
    let groups = failed.into_group_map_by(|run| run.failure.as_ref().map(RunFailure::kind));
    let groups = groups.into_iter().filter_map(|(kind, runs)| {
        let (cause, class) = kind.unwrap_or_default();
        let (latest, jobs) = (runs.last()?, runs.iter().counts_by(|run| run.job_name()));
        let jobs = jobs.into_iter().sorted_by_key(|&(job, runs)| (Reverse(runs), job));
        Some(FailedRuns {
            cause,
            title: class.or(cause.map(|cause| cause.known().title)).unwrap_or("No cause in the log").to_owned(),
            runs: runs.len() as u64,
            jobs: jobs.map(|(job, _)| job.to_owned()).collect(),
            cost: total_cost(runs.iter().map(|&run| (run, run.allocated()))),
            latest: latest.failure.clone(),
            source: latest.source.clone(),
            report: latest.report.clone(),
        })
    });
    groups.sorted_by_key(|group| (Reverse(worth(group.cost)), group.title.clone(), group.source.clone())).collect()
}

//! What owners should change: findings summed over the runs of each job, and over the fleet by rule.

use std::cmp::Reverse;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::entry::total_cost;
use super::{Advice, Entry, Kind};
use crate::report::Cost;

/// A fault that none of a job's last runs shows has been fixed.
const RECENT_RUNS: usize = 3;

/// One fix to one job.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Recommendation {
    /// The name of the recurring job.
    pub job: String,
    /// The kind of job.
    pub kind: Option<Kind>,
    /// The rule's id.
    pub rule: String,
    /// The runs that show the fault.
    pub runs: u64,
    /// All runs of the job.
    pub of_runs: u64,
    /// Over those runs. The savings of one job's changes can overlap.
    pub saves: Cost,
    /// The finding in a line. This and the rest are of the latest run that shows it.
    pub title: String,
    /// What to try.
    pub advice: String,
    /// Settings that carry out the advice, as `name=value`.
    pub conf: Vec<String>,
    /// Who ran it.
    pub user: Option<String>,
    /// Where its log is.
    pub source: String,
    /// The name of its HTML report in the batch's folder of pages.
    pub report: Option<String>,
}

/// What one rule found over all applications.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RuleTotal {
    /// The rule's id.
    pub rule: String,
    /// Those in which it fired.
    pub applications: u64,
    /// `null` if no log can tell.
    pub saves: Option<Cost>,
}

type Occurrence<'a> = (&'a Entry, &'a Advice);

fn by_rule<'a>(
    entries: impl IntoIterator<Item = &'a Entry>,
) -> impl Iterator<Item = (&'a String, Vec<Occurrence<'a>>)> {
    let occurrences = entries.into_iter().flat_map(|entry| entry.findings.iter().map(move |advice| (entry, advice)));
    occurrences.into_group_map_by(|(_, advice)| &advice.rule).into_iter().sorted_by_key(|(rule, _)| *rule)
}

fn saving(occurrences: &[Occurrence]) -> Option<Cost> {
    let known = occurrences.iter().filter_map(|&(entry, advice)| Some((entry, advice.saves?)));
    known.clone().next().map(|_| total_cost(known))
}

/// By money where there are prices, and else by cores, then memory. Such numbers sort as their bits do.
pub(super) fn worth(cost: Cost) -> impl Ord {
    [cost.money.unwrap_or(0.0), cost.core_hours, cost.gb_hours].map(f64::to_bits)
}

/// Most valuable first.
pub(super) fn changes(jobs: &[Vec<&Entry>]) -> Vec<Recommendation> {
    let change = |runs: &[&Entry], occurrences: &[Occurrence]| {
        let &(run, advice) = occurrences.last()?;
        let is_recent = runs.iter().rev().take(RECENT_RUNS).any(|recent| std::ptr::eq(*recent, run));
        let saves = saving(occurrences).filter(|saves| is_recent && saves.core_hours + saves.gb_hours > 0.0)?;
        let Advice { rule, title, advice, conf, .. } = advice.clone();
        Some(Recommendation {
            job: run.job_name().to_owned(),
            kind: run.kind,
            rule,
            runs: occurrences.len() as u64,
            of_runs: runs.len() as u64,
            saves,
            title,
            advice,
            conf,
            user: run.user.clone(),
            source: run.source.clone(),
            report: run.report.clone(),
        })
    };
    let changes = jobs
        .iter()
        .flat_map(|runs| by_rule(runs.iter().copied()).filter_map(move |(_, occurrences)| change(runs, &occurrences)));
    changes.sorted_by_key(|change| Reverse(worth(change.saves))).collect()
}

pub(super) fn rules(entries: &[Entry]) -> Vec<RuleTotal> {
    let totals = by_rule(entries).map(|(rule, occurrences)| RuleTotal {
        rule: rule.clone(),
        applications: occurrences.len() as u64,
        saves: saving(&occurrences),
    });
    totals.sorted_by_key(|total| Reverse((total.saves.map(worth), total.applications))).collect()
}

//! One saving for each job from its settings, and one from its code on top of that. They add up.

use std::cmp::Reverse;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::changes::worth;
use super::{Advice, Entry, EntryStatus, Usage, cadence};
use crate::report::{Cost, Report};
use crate::units::{Bytes, Span};

const RECENT_RUNS: usize = 7;
/// A smaller share of a job's cost is not worth a change.
const MIN_SHARE: f64 = 0.01;

/// What `tune` ships for one run, without prices.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TunedRun {
    /// Equal for runs that had the same settings and kind of cluster.
    pub setup: String,
    /// As `name=value`.
    pub conf: Vec<String>,
    /// On Databricks and Glue: the number of workers, if it changes.
    pub workers: Option<u32>,
    /// The executors with these settings.
    pub executors: u32,
    /// The heap of each.
    pub heap_bytes: Bytes,
    /// The replay without the settings.
    pub before: Usage,
    /// The replay with them.
    pub after: Usage,
}

impl TunedRun {
    pub(super) fn of(report: &Report) -> Option<Self> {
        let (sizing, cluster) =
            (report.right_sizing.as_ref().filter(|sizing| sizing.wall_ms.is_some())?, &report.cluster);
        let size = (!cluster.dynamic_allocation).then_some(cluster.peak_executors);
        let setup = serde_json::to_vec(&(&report.settings, size, &cluster.nodes.node_type)).ok()?;
        let has_workers = report.application.platform.has_workers();
        Some(Self {
            setup: format!("{:016x}", XxHash3_64::oneshot(&setup)),
            conf: sizing.conf.clone(),
            workers: Some(sizing.executors).filter(|&count| has_workers && count != cluster.peak_executors),
            executors: sizing.executors,
            heap_bytes: sizing.executor_heap_bytes,
            before: Usage::of(Cost::total([sizing.cost, sizing.saving])),
            after: Usage::of(sizing.cost),
        })
    }
}

/// What one job could save by one change.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct JobSaving {
    /// The name of the recurring job.
    pub job: String,
    /// Its position in `jobs`.
    pub job_index: usize,
    /// Who ran its latest run.
    pub user: Option<String>,
    /// The saving: in a month or, if `month` is false, over the runs in the logs.
    pub saves: Cost,
    /// What the job's successful runs cost in that same time.
    pub cost: Cost,
    /// The one over the other.
    pub share: f64,
    /// Its successful runs in that time.
    pub runs: f64,
    /// How many recent runs with today's settings the figures rest on.
    pub recent_runs: u64,
    /// The settings to ship together, as `name=value`. Empty for a change in code.
    pub conf: Vec<String>,
    /// On Databricks and Glue: the number of workers, if it changes.
    pub workers: Option<u32>,
    /// For a change in code: what to change.
    pub finding: Option<Advice>,
    /// The log of the run that the advice is from.
    pub source: String,
    /// The name of its HTML report in the batch's folder of pages.
    pub report: Option<String>,
}

/// The fleet's savings. None overlaps another.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Savings {
    /// The figures are for 30 days. If not, the logs do not tell how often jobs run, and the figures are for the runs in them.
    pub month: bool,
    /// What all jobs cost in that time.
    pub cost: Cost,
    /// The sum of `by_settings`.
    pub settings_total: Cost,
    /// The sum of `by_code`.
    pub code_total: Cost,
    /// The share of the cost that settings save.
    pub settings_share: Option<f64>,
    /// One for each job that has one, largest first.
    pub by_settings: Vec<JobSaving>,
    /// For each job, the best change in code: what it saves once the settings are shipped. Largest first.
    pub by_code: Vec<JobSaving>,
}

impl Savings {
    pub(super) fn new(jobs: &[Vec<&Entry>], period: Option<Span>) -> Self {
        let jobs = jobs.iter().enumerate().map(|(index, runs)| Job::new(index, runs, period)).collect_vec();
        let ranked = |savings: Vec<Option<JobSaving>>| {
            savings.into_iter().flatten().sorted_by_key(|saving| Reverse(worth(saving.saves))).collect_vec()
        };
        let (by_settings, by_code) = jobs.iter().map(Job::savings).unzip();
        let (by_settings, by_code) = (ranked(by_settings), ranked(by_code));
        let cost = Cost::total(jobs.iter().flat_map(|job| [job.cost, job.other_cost]));
        let total = |savings: &[JobSaving]| Cost::total(savings.iter().map(|saving| saving.saves));
        let (settings_total, code_total) = (total(&by_settings), total(&by_code));
        let settings_share = (cost.weight() > 0.0).then(|| weight_against(settings_total, cost) / cost.weight());
        Self { month: period.is_some(), cost, settings_total, code_total, settings_share, by_settings, by_code }
    }
}

/// The runs of one job, brought to a month if there is a period.
struct Job<'a> {
    index: usize,
    /// The last few that succeeded with the latest one's setup, oldest first.
    recent: Vec<&'a Entry>,
    runs: f64,
    /// Of the successful runs, as if each cost what the recent ones do; and of the failed and partial ones.
    cost: Cost,
    other_cost: Cost,
}

fn cost_of(runs: &[&Entry]) -> Cost {
    Cost::total(runs.iter().filter_map(|run| run.cost))
}

/// A saving in the unit of the cost's own weight: one without a price is nothing of a cost in money.
fn weight_against(saves: Cost, cost: Cost) -> f64 {
    if cost.money.is_some() { saves.money.unwrap_or(0.0) } else { saves.weight() }
}

fn setup(run: &Entry) -> Option<&str> {
    Some(&run.tuned.as_ref()?.setup)
}

impl<'a> Job<'a> {
    fn new(index: usize, runs: &[&'a Entry], period: Option<Span>) -> Self {
        let factor = period.map_or(1.0, |period| cadence::to_a_month(runs, period));
        let attempts = runs.iter().flat_map(|run| run.each_attempt());
        let (sound, others): (Vec<_>, Vec<_>) =
            attempts.partition(|run| run.status == EntryStatus::Ok && !run.has_failed());
        let latest = sound.last().map(|run| setup(run));
        let current = sound.iter().copied().filter(|run| Some(setup(run)) == latest).collect_vec();
        let recent = current.iter().copied().tail(RECENT_RUNS).collect_vec();
        let (runs, cost, earlier) = match period {
            Some(_) => {
                let runs = sound.len() as f64 * factor;
                (runs, cost_of(&recent).scaled(runs / recent.len().max(1) as f64), Cost::default())
            }
            None => (current.len() as f64, cost_of(&current), cost_of(&sound).minus(cost_of(&current))),
        };
        Self { index, recent, runs, cost, other_cost: Cost::total([cost_of(&others).scaled(factor), earlier]) }
    }

    /// By settings, and by code.
    fn savings(&self) -> (Option<JobSaving>, Option<JobSaving>) {
        let by_settings = self.by_settings();
        let left = by_settings.as_ref().map_or(self.cost, |saving| self.cost.minus(saving.saves));
        (by_settings, self.by_code(left))
    }

    /// The settings are those for the recent run that needs most, so that they hold for all of them.
    fn by_settings(&self) -> Option<JobSaving> {
        let tuned = || self.recent.iter().filter_map(|&run| Some((run, run.tuned.as_ref()?)));
        let shares = |(run, tuned): (&Entry, &TunedRun)| {
            let before = tuned.before.cost(run.prices);
            Shares::of(before.minus(tuned.after.cost(run.prices)), before)
        };
        let (run, chosen) = tuned().max_by_key(|(_, tuned)| (tuned.heap_bytes, tuned.executors))?;
        // What the latest run no longer needs has been fixed in the code.
        shares(tuned().next_back()?).worthwhile()?;
        let shares = Shares::median(tuned().map(shares))?.min(shares((run, chosen)));
        Some(JobSaving { conf: chosen.conf.clone(), workers: chosen.workers, ..self.saving(run, shares, self.cost)? })
    }

    fn by_code(&self, left: Cost) -> Option<JobSaving> {
        let latest = *self.recent.last()?;
        let saving = |advice: &Advice| {
            let shares = self.recent.iter().map(|run| {
                let saves = run.findings.iter().find(|other| other.rule == advice.rule).and_then(|same| same.saves);
                Shares::of(saves.unwrap_or_default().cost(run.prices), run.allocated().cost(run.prices))
            });
            Some(JobSaving { finding: Some(advice.clone()), ..self.saving(latest, Shares::median(shares)?, left)? })
        };
        let savings = latest.findings.iter().filter(|advice| advice.needs_code).filter_map(saving);
        savings.min_by_key(|saving| Reverse(worth(saving.saves)))
    }

    fn saving(&self, run: &Entry, shares: Shares, base: Cost) -> Option<JobSaving> {
        let saves = base.combined(shares.worthwhile()?.each, |cost, share| cost * share);
        Some(JobSaving {
            job: run.job_name().to_owned(),
            job_index: self.index,
            user: self.recent.last()?.user.clone(),
            saves,
            cost: self.cost,
            share: (self.cost.weight() > 0.0).then(|| saves.weight() / self.cost.weight())?,
            runs: self.runs,
            recent_runs: self.recent.len() as u64,
            conf: Vec::new(),
            workers: None,
            finding: None,
            source: run.source.clone(),
            report: run.report.clone(),
        })
    }
}

/// The part of a run's cost that a change saves: in all, and of each figure.
#[derive(Clone, Copy)]
struct Shares {
    overall: f64,
    each: Cost,
}

impl Shares {
    fn of(saves: Cost, cost: Cost) -> Self {
        let share = |part: f64, whole: f64| if whole > 0.0 { (part / whole).clamp(0.0, 1.0) } else { 0.0 };
        Self { overall: share(weight_against(saves, cost), cost.weight()), each: saves.combined(cost, share) }
    }

    /// Of an even number, the lower one.
    fn median(shares: impl Iterator<Item = Self>) -> Option<Self> {
        let sorted = shares.sorted_by(|a, b| a.overall.total_cmp(&b.overall)).collect_vec();
        sorted.get(sorted.len().checked_sub(1)? / 2).copied()
    }

    fn min(self, other: Self) -> Self {
        if other.overall < self.overall { other } else { self }
    }

    fn worthwhile(self) -> Option<Self> {
        (self.overall >= MIN_SHARE).then_some(self)
    }
}

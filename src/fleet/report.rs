//! Every figure that any format of the fleet report shows.

use std::cmp::Reverse;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::entry::total_cost;
use super::{Entry, EntryStatus, FailedRuns, Recommendation, RecurringJob, RuleTotal, Savings, Skipped};
use super::{cadence, changes, failures, jobs, merge};
use crate::report::{Cost, ReportOptions, SCHEMA_VERSION};
use crate::units::{Millis, Timestamp};

/// Many applications, ranked by waste. It does not depend on their order, the cache, or the machines that read them.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FleetReport {
    /// Rises when stored JSON could no longer be read as it is.
    pub schema_version: u32,
    /// Sums over all applications.
    pub totals: FleetTotals,
    /// What each job could save. These add up.
    #[serde(default)]
    pub savings: Savings,
    /// The runs that failed, by cause, costliest first.
    #[serde(default)]
    pub failures: Vec<FailedRuns>,
    /// Each day on which an application started or, in logs of under three days, each hour.
    #[serde(default)]
    pub periods: Vec<Period>,
    /// Every finding of every job, most valuable first. These overlap.
    pub changes: Vec<Recommendation>,
    /// What each rule found, most valuable first.
    pub rules: Vec<RuleTotal>,
    /// These have the most wasted core time first. A job that ran once is a job too.
    pub jobs: Vec<RecurringJob>,
    /// Batch, streaming and interactive applications.
    pub kinds: Vec<Group>,
    /// The applications of each user.
    pub users: Vec<Group>,
    /// YARN queues and Kubernetes namespaces.
    pub queues: Vec<Group>,
    /// An entry for each, and for each log that could not be read.
    pub applications: Vec<Entry>,
}

/// What some applications' executors cost. Used and wasted add up to allocated.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    /// All that the executors held.
    pub allocated: Cost,
    /// What tasks used.
    pub used: Cost,
    /// The rest.
    pub wasted: Cost,
    /// Of the core time.
    pub wasted_share: Option<f64>,
}

impl Spend {
    pub(super) fn new<'a>(entries: impl Iterator<Item = &'a Entry> + Clone) -> Self {
        let total = |part: fn(&Entry) -> super::Usage| total_cost(entries.clone().map(|entry| (entry, part(entry))));
        let (allocated, wasted) = (total(Entry::allocated), total(Entry::wasted));
        Self {
            allocated,
            used: total(|entry| entry.allocated().without(entry.wasted())),
            wasted,
            wasted_share: (allocated.core_hours > 0.0).then(|| wasted.core_hours / allocated.core_hours),
        }
    }

    fn rank(&self) -> impl Ord + use<> {
        Reverse(self.wasted.core_hours.to_bits())
    }
}

/// Sums over all applications of a batch.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FleetTotals {
    /// Those with figures.
    pub applications: u64,
    /// Entries whose log is unfinished or damaged.
    pub partial: u64,
    /// Entries whose log could not be read.
    pub unreadable: u64,
    /// Attempts that a later one replaced.
    pub superseded_attempts: u64,
    /// Applications that no price applies to, though prices were given. They are in no sum of money.
    #[serde(default)]
    pub unpriced: u64,
    /// Logs that were found again, and count once.
    pub copies: u64,
    /// What has no entry.
    #[serde(flatten)]
    pub skipped: Skipped,
    /// When the earliest application started.
    pub first_start: Option<Timestamp>,
    /// When the latest one started.
    pub last_start: Option<Timestamp>,
    /// What they all cost.
    #[serde(flatten)]
    pub spend: Spend,
    /// Core time that was idle while no job ran.
    pub wasted_driver_ms: Millis,
    /// Core time that was idle while a job ran.
    pub wasted_executor_ms: Millis,
    /// Core time that superseded attempts held.
    pub superseded_core_ms: Millis,
    /// The share of the wasted core time that rests on partial logs.
    pub partial_share: Option<f64>,
}

/// The applications of one kind, user or queue.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Group {
    /// `null` for those that have none.
    pub name: Option<String>,
    /// How many there are.
    pub applications: u64,
    /// What they cost.
    #[serde(flatten)]
    pub spend: Spend,
}

/// The applications that started in one day or hour, in UTC.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Period {
    /// When it began.
    pub start: Timestamp,
    /// How long it is.
    pub length_ms: Millis,
    /// What they cost.
    #[serde(flatten)]
    pub spend: Spend,
}

impl FleetReport {
    pub(crate) fn new(entries: Vec<Entry>, skipped: Skipped, options: &ReportOptions) -> Self {
        let mut applications = merge::merge(entries);
        for entry in &mut applications {
            entry.price(options);
        }
        let mut runs = jobs::runs_by_job(&applications);
        runs.sort_by_cached_key(|runs| Spend::new(runs.iter().copied()).rank());
        Self {
            schema_version: SCHEMA_VERSION,
            totals: FleetTotals::new(&applications, skipped, options.has_prices()),
            savings: Savings::new(&runs, cadence::period(&applications, &runs)),
            failures: failures::by_cause(&applications),
            periods: periods(&applications),
            changes: changes::changes(&runs),
            rules: changes::rules(&applications),
            jobs: runs.iter().filter_map(|runs| RecurringJob::new(runs, &applications)).collect(),
            kinds: groups(&applications, |entry| entry.kind.map(|kind| kind.name())),
            users: groups(&applications, |entry| entry.user.as_deref()),
            queues: groups(&applications, |entry| entry.queue.as_deref()),
            applications,
        }
    }
}

impl FleetTotals {
    fn new(entries: &[Entry], skipped: Skipped, has_prices: bool) -> Self {
        let count = |is_one: fn(&Entry) -> bool| entries.iter().filter(|entry| is_one(entry)).count() as u64;
        let last_attempts = || entries.iter().filter_map(|entry| entry.each_attempt().last()).map(Entry::cores);
        let starts = cadence::span(entries);
        let wasted = |entry: &Entry| entry.wasted().core_ms;
        let in_partial: Millis = entries.iter().filter(|entry| entry.status == EntryStatus::Partial).map(wasted).sum();
        Self {
            partial_share: in_partial.over(entries.iter().map(wasted).sum()),
            applications: count(|entry| entry.application.is_some()),
            partial: count(|entry| entry.status == EntryStatus::Partial),
            unreadable: count(|entry| entry.status == EntryStatus::Unreadable),
            superseded_attempts: entries.iter().map(|entry| entry.each_attempt().len() as u64 - 1).sum(),
            copies: entries.iter().flat_map(Entry::each_attempt).map(|log| log.copies.len() as u64).sum(),
            unpriced: if has_prices { count(|entry| entry.cost.is_some_and(|cost| cost.money.is_none())) } else { 0 },
            skipped,
            first_start: starts.map(|span| span.start),
            last_start: starts.map(|span| span.end),
            spend: Spend::new(entries.iter()),
            wasted_driver_ms: last_attempts().map(|cores| cores.wasted_driver_ms).sum(),
            wasted_executor_ms: last_attempts().map(|cores| cores.wasted_executor_ms).sum(),
            superseded_core_ms: entries.iter().filter_map(|entry| entry.superseded_core_ms).sum(),
        }
    }
}

fn periods(entries: &[Entry]) -> Vec<Period> {
    let (hour, day) = (Millis::seconds(3600), Millis::seconds(86_400));
    let length_ms = if cadence::span(entries).is_some_and(|span| span.length() >= day * 3) { day } else { hour };
    let dated = entries.iter().filter_map(|entry| Some((entry.start()?.0 / length_ms.0 * length_ms.0, entry)));
    let periods = dated.into_group_map().into_iter().sorted_by_key(|&(start, _)| start);
    periods
        .map(|(start, runs)| Period { start: Timestamp(start), length_ms, spend: Spend::new(runs.into_iter()) })
        .collect()
}

fn groups(entries: &[Entry], name: fn(&Entry) -> Option<&str>) -> Vec<Group> {
    let read = entries.iter().filter(|entry| entry.application.is_some());
    let groups = read.into_group_map_by(|entry| name(entry)).into_iter().map(|(name, members)| Group {
        name: name.map(str::to_owned),
        applications: members.len() as u64,
        spend: Spend::new(members.into_iter()),
    });
    groups.sorted_by_key(|group| (group.spend.rank(), group.name.clone())).collect()
}

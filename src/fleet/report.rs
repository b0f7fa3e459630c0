//! Every figure that any format of the fleet report shows.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use super::{Entry, EntryStatus, Recommendation, RecurringJob, RuleTotal, Skipped, Usage, changes, jobs, merge};
use crate::report::{Cost, Prices, SCHEMA_VERSION};
use crate::units::{Millis, Timestamp};

/// It depends on the entries alone: not on their order, the cache, or the machines that read them.
#[derive(Clone, Debug, Serialize)]
pub struct FleetReport {
    pub schema_version: u32,
    pub totals: FleetTotals,
    /// Most valuable first.
    pub changes: Vec<Recommendation>,
    pub rules: Vec<RuleTotal>,
    /// These have the most wasted core time first. A job that ran once is a job too.
    pub jobs: Vec<RecurringJob>,
    pub kinds: Vec<Group>,
    pub users: Vec<Group>,
    /// YARN queues and Kubernetes namespaces.
    pub queues: Vec<Group>,
    pub applications: Vec<Entry>,
}

/// What some applications' executors cost. Used and wasted add up to allocated.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spend {
    pub allocated: Cost,
    pub used: Cost,
    pub wasted: Cost,
    /// Of the core time.
    pub wasted_share: Option<f64>,
}

impl Spend {
    pub(super) fn new<'a>(entries: impl Iterator<Item = &'a Entry> + Clone, prices: Prices) -> Self {
        let allocated: Usage = entries.clone().map(Entry::allocated).sum();
        let wasted: Usage = entries.map(Entry::wasted).sum();
        Self {
            allocated: allocated.cost(prices),
            used: allocated.without(wasted).cost(prices),
            wasted: wasted.cost(prices),
            wasted_share: wasted.core_ms.over(allocated.core_ms),
        }
    }

    fn rank(&self) -> impl Ord + use<> {
        Reverse(self.wasted.core_hours.to_bits())
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct FleetTotals {
    /// Those with figures; and of all entries, those with each of the other statuses.
    pub applications: u64,
    pub partial: u64,
    pub unreadable: u64,
    pub superseded_attempts: u64,
    /// Logs that were found again, and count once.
    pub copies: u64,
    #[serde(flatten)]
    pub skipped: Skipped,
    pub first_start: Option<Timestamp>,
    pub last_start: Option<Timestamp>,
    #[serde(flatten)]
    pub spend: Spend,
    /// The wasted core time, split: idle while no job ran, idle while one did, and held by superseded attempts.
    pub wasted_driver_ms: Millis,
    pub wasted_executor_ms: Millis,
    pub superseded_core_ms: Millis,
    /// The share of the wasted core time that rests on partial logs.
    pub partial_share: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    pub name: Option<String>,
    pub applications: u64,
    #[serde(flatten)]
    pub spend: Spend,
}

impl FleetReport {
    pub fn new(entries: Vec<Entry>, skipped: Skipped, prices: Prices) -> Self {
        let mut applications = merge::merge(entries);
        for entry in &mut applications {
            entry.price(prices);
        }
        let runs = jobs::runs_by_job(&applications);
        Self {
            schema_version: SCHEMA_VERSION,
            totals: FleetTotals::new(&applications, skipped, prices),
            changes: changes::changes(&runs, prices),
            rules: changes::rules(&applications, prices),
            jobs: runs
                .iter()
                .filter_map(|runs| RecurringJob::new(runs, prices))
                .sorted_by_key(|job| job.spend.rank())
                .collect(),
            kinds: groups(&applications, prices, |entry| entry.kind.map(|kind| kind.name())),
            users: groups(&applications, prices, |entry| entry.user.as_deref()),
            queues: groups(&applications, prices, |entry| entry.queue.as_deref()),
            applications,
        }
    }
}

impl FleetTotals {
    fn new(entries: &[Entry], skipped: Skipped, prices: Prices) -> Self {
        let count = |is_one: fn(&Entry) -> bool| entries.iter().filter(|entry| is_one(entry)).count() as u64;
        let last_attempts = || entries.iter().filter_map(|entry| attempts(entry).last()).map(Entry::cores);
        let wasted = |entry: &Entry| entry.wasted().core_ms;
        let in_partial: Millis = entries.iter().filter(|entry| entry.status == EntryStatus::Partial).map(wasted).sum();
        Self {
            partial_share: in_partial.over(entries.iter().map(wasted).sum()),
            applications: count(|entry| entry.application.is_some()),
            partial: count(|entry| entry.status == EntryStatus::Partial),
            unreadable: count(|entry| entry.status == EntryStatus::Unreadable),
            superseded_attempts: entries.iter().map(|entry| attempts(entry).len() as u64 - 1).sum(),
            copies: entries.iter().flat_map(attempts).map(|log| log.copies.len() as u64).sum(),
            skipped,
            first_start: entries.iter().filter_map(Entry::start).min(),
            last_start: entries.iter().filter_map(Entry::start).max(),
            spend: Spend::new(entries.iter(), prices),
            wasted_driver_ms: last_attempts().map(|cores| cores.wasted_driver_ms).sum(),
            wasted_executor_ms: last_attempts().map(|cores| cores.wasted_executor_ms).sum(),
            superseded_core_ms: entries.iter().filter_map(|entry| entry.superseded_core_ms).sum(),
        }
    }
}

fn attempts(entry: &Entry) -> &[Entry] {
    if entry.attempts.is_empty() { std::slice::from_ref(entry) } else { &entry.attempts }
}

fn groups(entries: &[Entry], prices: Prices, name: fn(&Entry) -> Option<&str>) -> Vec<Group> {
    let read = entries.iter().filter(|entry| entry.application.is_some());
    let groups = read.into_group_map_by(|entry| name(entry)).into_iter().map(|(name, members)| Group {
        name: name.map(str::to_owned),
        applications: members.len() as u64,
        spend: Spend::new(members.into_iter(), prices),
    });
    groups.sorted_by_key(|group| (group.spend.rank(), group.name.clone())).collect()
}

//! One entry for each application: a log found twice counts once, and attempts add up.
//!
//! A merged entry keeps its attempts, so merging merged entries gives what merging all at once would.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Advice, Entry, Usage};
use crate::identity::{Attempt, Attempts, Recording, RunId, applications};
use crate::report::{ApplicationSummary, CoreTime};
use crate::timeline::{Outcome, Platform};
use crate::units::Millis;
use crate::words::count;

/// Stands among the rules for what earlier attempts cost.
const SUPERSEDED: &str = "superseded-attempts";

/// Most wasted core time first.
pub(super) fn merge(entries: Vec<Entry>) -> Vec<Entry> {
    let attempts =
        entries.into_iter().flat_map(|entry| if entry.attempts.is_empty() { vec![entry] } else { entry.attempts });
    let (read, unread): (Vec<_>, Vec<_>) = attempts.partition(|entry| entry.application.is_some());
    // Sorted, so that the result does not depend on which machine read what.
    let read = read.into_iter().sorted_by(|a, b| a.source.cmp(&b.source));
    let mut merged = applications(read).into_iter().map(sum_of_attempts).collect_vec();
    merged.extend(unread.into_iter().unique_by(|entry| entry.source.clone()));
    merged.sort_by(|a, b| rank(a).cmp(&rank(b)));
    merged
}

fn rank(entry: &Entry) -> impl Ord + '_ {
    (Reverse(entry.core_time.map(|cores| cores.wasted())), &entry.source, entry.id())
}

impl Recording for Entry {
    fn run_id(&self) -> RunId {
        let ApplicationSummary { id, attempt, start, name, .. } = self.application.clone().unwrap_or_default();
        RunId { application: id, attempt, start, name }
    }

    /// A Databricks log counts as complete whenever its cluster is idle.
    fn final_length(&self) -> Option<Millis> {
        let application = self.application.as_ref()?;
        (application.complete && application.platform != Platform::Databricks).then_some(self.time?.wall_ms)
    }

    fn fullness(&self) -> impl Ord + use<> {
        let wall = self.time.map(|time| time.wall_ms);
        (wall, Reverse(self.status), self.cores().used_ms, Reverse(self.source.clone()))
    }
}

fn with_copies(Attempt { mut log, copies, .. }: Attempt<Entry>) -> Entry {
    let others = copies.into_iter().flat_map(|copy| copy.copies.into_iter().chain([copy.source]));
    log.copies = log.copies.drain(..).chain(others).filter(|copy| *copy != log.source).sorted().dedup().collect();
    log
}

fn sum_of_attempts(Attempts { superseded, last }: Attempts<Entry>) -> Entry {
    let (mut earlier, last) = (superseded.into_iter().map(with_copies).collect_vec(), with_copies(last));
    if earlier.is_empty() {
        return last;
    }
    for application in earlier.iter_mut().filter_map(|entry| entry.application.as_mut()) {
        application.outcome = Outcome::Failed;
    }
    let (own, lost) = (last.cores(), earlier.iter().map(Entry::allocated).sum::<Usage>());
    let lost_by_driver: Millis = earlier.iter().map(|entry| entry.cores().wasted_driver_ms).sum();
    let mut sum = last.clone();
    sum.core_time = Some(CoreTime {
        available_ms: own.available_ms + lost.core_ms,
        wasted_driver_ms: own.wasted_driver_ms + lost_by_driver,
        wasted_executor_ms: own.wasted_executor_ms + (lost.core_ms - lost_by_driver),
        ..own
    });
    let all = last.allocated() + lost;
    (sum.superseded_core_ms, sum.memory_gb_ms) = (Some(lost.core_ms), Some(all.gb_ms));
    (sum.node_ms, sum.driver_node_ms) = (all.node_ms, all.driver_ms);
    sum.findings.push(Advice {
        rule: SUPERSEDED.to_owned(),
        title: format!("The work of {} was thrown away", count(earlier.len() as u64, "attempt")),
        advice: "find why it failed with `emberlens LOG --attempt 1`. Where a retry cannot succeed, allow none."
            .to_owned(),
        conf: Vec::new(),
        saves: Some(lost),
        needs_code: false,
    });
    earlier.push(last);
    Entry { attempts: earlier, ..sum }
}

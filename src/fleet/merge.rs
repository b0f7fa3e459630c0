//! One entry for each application: a log found twice counts once, and attempts add up.
//!
//! A merged entry keeps its attempts, so merging merged entries gives what merging all at once would.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Advice, Entry, Usage};
use crate::report::CoreTime;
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
    let logs = read.into_iter().into_group_map_by(log_key).into_values().flat_map(without_copies);
    let (numbered, single): (Vec<_>, Vec<_>) = logs.partition(|entry| entry.id().and(attempt(entry)).is_some());
    let applications = numbered.into_iter().into_group_map_by(|entry| entry.id().map(str::to_owned));
    let mut merged = single;
    merged.extend(applications.into_values().filter_map(sum_of_attempts));
    merged.extend(unread.into_iter().unique_by(|entry| entry.source.clone()));
    merged.sort_by(|a, b| rank(a).cmp(&rank(b)));
    merged
}

fn rank(entry: &Entry) -> impl Ord + '_ {
    (Reverse(entry.core_time.map(|cores| cores.wasted())), &entry.source, entry.id())
}

fn attempt(entry: &Entry) -> Option<&str> {
    entry.application.as_ref()?.attempt.as_deref()
}

fn wall(entry: &Entry) -> Millis {
    entry.time.unwrap_or_default().wall_ms
}

/// Two standalone clusters give the same id in the same second, so an id alone does not make a copy.
fn log_key(entry: &Entry) -> impl Eq + std::hash::Hash + use<> {
    let application = entry.application.clone().unwrap_or_default();
    let length = application.id.is_none().then(|| (wall(entry), entry.cores().used_ms));
    (application.id, application.attempt, application.start, application.name, length)
}

/// Keeps the fullest copy. Logs that both have an application end, and end at different times, are not copies.
fn without_copies(mut logs: Vec<Entry>) -> Vec<Entry> {
    let has_end = |entry: &Entry| {
        entry
            .application
            .as_ref()
            .is_some_and(|application| application.complete && application.platform != Platform::Databricks)
    };
    logs.sort_by_cached_key(|log| {
        (Reverse((has_end(log), wall(log))), log.status, Reverse(log.cores().used_ms), log.source.clone())
    });
    let mut kept: Vec<Entry> = Vec::new();
    for log in logs {
        match kept.iter_mut().find(|kept| !has_end(&log) || wall(kept) == wall(&log)) {
            Some(kept) => kept.copies.extend(log.copies.into_iter().chain([log.source])),
            None => kept.push(log),
        }
    }
    for log in &mut kept {
        log.copies = log.copies.drain(..).filter(|copy| *copy != log.source).sorted().dedup().collect();
    }
    kept
}

fn sum_of_attempts(mut attempts: Vec<Entry>) -> Option<Entry> {
    attempts.sort_by_cached_key(|entry| {
        (attempt(entry).and_then(|id| id.parse::<u64>().ok()), entry.start(), entry.source.clone())
    });
    let (last, earlier) = attempts.split_last_mut()?;
    if earlier.is_empty() {
        return attempts.pop();
    }
    earlier
        .iter_mut()
        .filter_map(|entry| entry.application.as_mut())
        .for_each(|application| application.outcome = Outcome::Failed);
    let (own, lost) = (last.cores(), earlier.iter().map(Entry::allocated).sum::<Usage>());
    let lost_by_driver: Millis = earlier.iter().map(|entry| entry.cores().wasted_driver_ms).sum();
    let mut sum = last.clone();
    sum.core_time = Some(CoreTime {
        available_ms: own.available_ms + lost.core_ms,
        wasted_driver_ms: own.wasted_driver_ms + lost_by_driver,
        wasted_executor_ms: own.wasted_executor_ms + (lost.core_ms - lost_by_driver),
        ..own
    });
    (sum.superseded_core_ms, sum.memory_gb_ms) = (Some(lost.core_ms), Some((last.allocated() + lost).gb_ms));
    sum.findings.push(Advice {
        rule: SUPERSEDED.to_owned(),
        title: format!("The work of {} was thrown away", count(earlier.len() as u64, "attempt")),
        advice: "find why it failed with `emberlens LOG --attempt 1`. Where a retry cannot succeed, allow none."
            .to_owned(),
        conf: Vec::new(),
        saves: Some(lost),
    });
    Some(Entry { attempts, ..sum })
}

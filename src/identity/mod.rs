//! Which run a log records, which logs are copies or attempts of one application, and which job it is a run of.

mod job_name;

use std::cmp::Reverse;

use itertools::Itertools;
pub use job_name::job_name;

use crate::units::{Millis, Text, Timestamp};

/// One attempt of one application. Two standalone clusters give the same id in the same second, and early Spark gave
/// none, so the id alone does not tell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RunId {
    pub application: Option<Text>,
    pub attempt: Option<Text>,
    pub start: Option<Timestamp>,
    pub name: Option<Text>,
}

impl RunId {
    pub fn attempt_number(&self) -> Option<u64> {
        self.attempt.as_ref()?.parse().ok()
    }
}

/// A log, or what was made of one.
pub trait Recording {
    fn run_id(&self) -> RunId;

    /// The run's length, if its end is known. Logs that end at different times are not copies.
    fn final_length(&self) -> Option<Millis>;

    /// Of several copies, the greatest is kept.
    fn fullness(&self) -> impl Ord + use<Self>;
}

/// The fullest log of an attempt, and its other copies.
pub struct Attempt<T> {
    pub id: RunId,
    pub log: T,
    pub copies: Vec<T>,
}

/// The attempts of one application.
pub struct Attempts<T> {
    /// Those that a later one replaced, in order.
    pub superseded: Vec<Attempt<T>>,
    pub last: Attempt<T>,
}

impl<T> Attempts<T> {
    pub fn iter(&self) -> impl Iterator<Item = &Attempt<T>> {
        self.superseded.iter().chain([&self.last])
    }

    /// The attempt of this number, or the last; and whether a later one replaced it.
    pub fn choose(mut self, wanted: Option<&str>) -> Option<(Attempt<T>, bool)> {
        let is_wanted = |attempt: &Attempt<T>| wanted.is_none() || attempt.id.attempt.as_deref() == wanted;
        if is_wanted(&self.last) {
            return Some((self.last, false));
        }
        let position = self.superseded.iter().rposition(is_wanted)?;
        Some((self.superseded.swap_remove(position), true))
    }
}

/// Sorts logs into applications, in the order in which they came. Every log is in exactly one place of the result.
pub fn applications<T: Recording>(logs: impl IntoIterator<Item = T>) -> Vec<Attempts<T>> {
    let mut applications = Vec::new();
    let attempts = in_groups(logs, Recording::run_id).into_iter().flat_map(without_copies);
    let key = |attempt: &Attempt<T>| attempt.id.attempt_number().and(attempt.id.application.clone());
    for mut attempts in in_groups(attempts, key) {
        attempts.sort_by_key(|attempt| (attempt.id.attempt_number(), attempt.id.start));
        // Only a higher number supersedes. Attempts without one, or that share the highest, each stand alone.
        let highest = attempts.last().and_then(|last| key(last).and(last.id.attempt_number()));
        let latest = attempts.split_off(attempts.partition_point(|attempt| attempt.id.attempt_number() < highest));
        for last in latest {
            applications.push(Attempts { superseded: std::mem::take(&mut attempts), last });
        }
    }
    applications
}

fn in_groups<T, Key: Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> Key) -> Vec<Vec<T>> {
    let groups = items.into_iter().enumerate().into_group_map_by(|(_, item)| key(item)).into_values();
    groups.sorted_by_key(|group| group[0].0).map(|group| group.into_iter().map(|(_, item)| item).collect()).collect()
}

/// Of logs with one [`RunId`].
fn without_copies<T: Recording>(mut logs: Vec<T>) -> Vec<Attempt<T>> {
    logs.sort_by_cached_key(|log| Reverse((log.final_length().is_some(), log.fullness())));
    let mut attempts: Vec<Attempt<T>> = Vec::new();
    for log in logs {
        let (id, length) = (log.run_id(), log.final_length());
        let is_known = id.application.is_some() || id.start.is_some();
        match attempts.iter_mut().find(|kept| is_known && (length.is_none() || kept.log.final_length() == length)) {
            Some(kept) => kept.copies.push(log),
            None => attempts.push(Attempt { id, log, copies: Vec::new() }),
        }
    }
    attempts
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its label, id, attempt, start and final length.
    type Log = (&'static str, &'static str, Option<&'static str>, u64, Option<u64>);

    impl Recording for Log {
        fn run_id(&self) -> RunId {
            let (application, attempt) = (Some(self.1.into()), self.2.map(Into::into));
            RunId { application, attempt, start: Some(Timestamp(self.3)), name: None }
        }

        fn final_length(&self) -> Option<Millis> {
            self.4.map(Millis)
        }

        fn fullness(&self) -> impl Ord + use<> {}
    }

    fn sorted(logs: &[Log]) -> Vec<String> {
        let attempt =
            |attempt: &Attempt<Log>| [&attempt.log].into_iter().chain(&attempt.copies).map(|log| log.0).join("=");
        applications(logs.to_vec()).iter().map(|attempts| attempts.iter().map(attempt).join(" < ")).collect()
    }

    #[test]
    fn attempts_sort_as_numbers_and_an_unfinished_copy_gives_way() {
        let logs =
            [("cut", "a", Some("10"), 5, None), ("ten", "a", Some("10"), 5, Some(9)), ("two", "a", Some("2"), 1, None)];
        assert_eq!(sorted(&logs), ["two < ten=cut"]);
    }

    #[test]
    fn one_id_with_another_start_or_end_is_another_application() {
        let logs = [("x", "a", None, 1, Some(9)), ("y", "a", None, 2, None), ("z", "a", None, 1, Some(8))];
        assert_eq!(sorted(&logs), ["x", "z", "y"]);
    }
}

//! How the watcher itself is doing.

use std::time::Duration;

use rustc_hash::FxHashSet;

use crate::export::metrics::{Condition, Metric, Readings, Snapshot};
use crate::secrets::Scrubber;
use crate::units::Timestamp;

/// A trouble is told once, not at each poll; but the memory of them must not grow.
const MAX_REMEMBERED: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchStep {
    List,
    Read,
    Deliver,
    Save,
}

const STEP_LABELS: [&str; 4] = ["list", "read", "deliver", "save"];

#[derive(Default)]
pub struct Health {
    polls: u64,
    poll_time: Duration,
    last_success: Option<Timestamp>,
    is_blind: bool,
    bytes_read: u64,
    errors: [u64; STEP_LABELS.len()],
    told: FxHashSet<String>,
    messages: Vec<String>,
    /// A message may then say which step failed, and no more.
    is_redacted: bool,
}

impl Health {
    pub(super) fn new(is_redacted: bool) -> Self {
        Self { is_redacted, ..Self::default() }
    }

    pub(super) fn polled(&mut self, took: Duration, has_listed: bool) {
        (self.polls, self.poll_time, self.is_blind) = (self.polls + 1, took, !has_listed);
        self.last_success = has_listed.then(Timestamp::now).or(self.last_success);
    }

    pub(super) fn read(&mut self, bytes: u64) {
        self.bytes_read += bytes;
    }

    pub(super) fn note(&mut self, message: String) {
        self.messages.push(message);
    }

    pub fn failed(&mut self, step: WatchStep, error: impl Into<anyhow::Error>) {
        self.errors[step as usize] += 1;
        let message = if self.is_redacted {
            format!("warning: the step `{}` failed; watch without --redact for the details", STEP_LABELS[step as usize])
        } else {
            Scrubber::default().scrub(&format!("warning: {:#}", error.into())).into_owned()
        };
        if self.told.len() >= MAX_REMEMBERED {
            self.told.clear();
        }
        if self.told.insert(message.clone()) {
            self.note(message);
        }
    }

    /// What the user has not been told yet.
    pub fn take_messages(&mut self) -> Vec<String> {
        std::mem::take(&mut self.messages)
    }

    pub fn errors(&self, step: WatchStep) -> u64 {
        self.errors[step as usize]
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        let mut readings = Readings::default();
        readings.add(Metric::WatchPolls, self.polls);
        readings.add(Metric::WatchPollTime, self.poll_time.as_micros() as f64 / 1000.0);
        readings.add(Metric::WatchLastPoll, self.last_success);
        readings.add(Metric::WatchRead, self.bytes_read);
        for (step, count) in STEP_LABELS.iter().zip(self.errors) {
            readings.add_to(Metric::WatchErrors, step, count);
        }
        Snapshot {
            subject: None,
            condition: if self.is_blind { Condition::Failed } else { Condition::Running },
            readings,
        }
    }
}

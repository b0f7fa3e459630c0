//! Hands on what the watcher holds, and lets go of what has been shown for long enough.

use itertools::Itertools;

use super::{LedgerEntry, Phase, StateFile, WatchStep, WatchedApplication, Watcher};
use crate::export::delivery::{DeliveryError, Sender, deliver_each};
use crate::export::metrics::{Condition, Metric, Snapshot};
use crate::units::Timestamp;

impl Watcher {
    /// Every application in memory. Where two logs are of one application, the one that is further on stands for it.
    pub fn snapshots(&self) -> impl Iterator<Item = &Snapshot> {
        let all = self.applications.values().filter_map(|application| application.snapshot.as_ref());
        let progress = |snapshot: &&Snapshot| {
            (snapshot.condition != Condition::Running, snapshot.readings.get(Metric::LastEvent).map(|time| time as u64))
        };
        all.sorted_by_key(progress)
            .rev()
            .unique_by(|snapshot| snapshot.subject.as_ref().map(|of| (&of.id, &of.attempt)))
    }

    /// Whether [`snapshots`](Self::snapshots) may differ from what it was at the last call.
    pub fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    /// The watcher's own metrics.
    pub fn own_snapshot(&self) -> Snapshot {
        let mut own = self.health.snapshot();
        let conditions = || self.applications.values().filter_map(|one| Some(one.snapshot.as_ref()?.condition));
        let statuses = [
            ("running", Condition::Running),
            ("finished", Condition::Finished),
            ("failed", Condition::Failed),
            ("lost", Condition::Lost),
        ];
        for (status, condition) in statuses {
            own.readings.add_to(
                Metric::WatchApplications,
                status,
                conditions().filter(|&its| its == condition).count(),
            );
        }
        own.readings.add(Metric::WatchBacklog, self.analyzer.backlog);
        own.readings.add(Metric::WatchUndelivered, self.applications.values().filter_map(undelivered).count());
        own
    }

    /// Sends each newly ended application, once, and withdraws those whose time is up. Without a sender they are only
    /// booked. What fails is tried again at the next call.
    pub fn deliver_ended(&mut self, sender: Option<&Sender>, state: Option<&StateFile>) -> Result<(), DeliveryError> {
        let expired = self.ledger.expired(Timestamp::now());
        for (key, _) in &expired {
            if self.applications.get(key).is_some_and(|application| matches!(application.phase, Phase::Idle)) {
                self.applications.remove(key);
                self.has_changed = true;
            }
        }
        let withdrawn = deliver_each(expired, |(key, subject)| {
            sender.zip(subject).map(|(sender, subject)| sender.withdraw(&subject)).transpose()?;
            self.ledger.withdrawn(&key);
            Ok(())
        });
        if withdrawn.as_ref().is_err_and(|error| !error.is_of_content) {
            return withdrawn;
        }
        let waiting = self.applications.iter().filter(|(_, application)| undelivered(application).is_some());
        let waiting = waiting.map(|(key, _)| key.clone()).collect_vec();
        deliver_each(&waiting, |key| self.deliver(key, sender, state)).and(withdrawn)
    }

    fn deliver(&mut self, key: &str, sender: Option<&Sender>, state: Option<&StateFile>) -> Result<(), DeliveryError> {
        let Some((size, snapshot)) = self.applications.get(key).and_then(undelivered) else { return Ok(()) };
        if !self.ledger.recognizes(key, size, snapshot) {
            sender.map(|sender| sender.send(&[snapshot])).transpose()?;
            let entry = LedgerEntry::delivered(size, snapshot, Some(Timestamp::now() + self.options.keep));
            if let Some(state) = sender.and(state)
                && let Err(error) = state.append(key, &entry)
            {
                self.health.failed(WatchStep::Save, error);
            }
            self.ledger.record(key, entry);
        }
        if self.ledger.get(key).is_some_and(|entry| entry.shown_until.is_some()) {
            self.applications.entry(key.to_owned()).and_modify(|application| application.phase = Phase::Idle);
        } else {
            self.applications.remove(key);
        }
        self.has_changed = true;
        Ok(())
    }

    /// Sends the running applications and the watcher's own metrics.
    pub fn deliver_running(&self, sender: &Sender) -> Result<(), DeliveryError> {
        let own = self.own_snapshot();
        sender.send(&self.snapshots().filter(|one| one.condition == Condition::Running).chain([&own]).collect_vec())
    }
}

fn undelivered(application: &WatchedApplication) -> Option<(u64, &Snapshot)> {
    let Phase::Undelivered(size) = application.phase else { return None };
    Some((size, application.snapshot.as_ref()?))
}

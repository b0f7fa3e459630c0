//! The logs that have been dealt with. Saved across restarts, it keeps them from being lost or sent twice.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::export::metrics::{Condition, Snapshot, Subject};
use crate::redact::is_pseudonym;
use crate::units::{Millis, Timestamp};

const VERSION: u32 = 1;
/// A log is forgotten this long after it left the directory, since an unmounted volume lists as empty too.
const MEMORY_OF_MISSING: Millis = Millis::seconds(24 * 3600);

#[derive(Serialize, Deserialize)]
pub struct Ledger {
    version: u32,
    /// The directory has been listed. From then on every unknown log is new, whatever its date.
    has_begun: bool,
    logs: BTreeMap<String, LedgerEntry>,
    #[serde(skip)]
    is_unsaved: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct LedgerEntry {
    /// A log of another size has changed, and is looked at again.
    pub size: u64,
    /// It was too old when watching began.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skipped: bool,
    /// The application ended, as opposed to falling silent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_end: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<Subject>,
    /// `None` once its metrics are withdrawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown_until: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing_since: Option<Timestamp>,
}

impl LedgerEntry {
    /// A redacted name is another one after a restart, so it cannot be compared.
    fn is_of(&self, snapshot: &Snapshot) -> bool {
        let Some((own, other)) = self.subject.as_ref().zip(snapshot.subject.as_ref()) else { return false };
        let has_same_name = own.name == other.name || [own, other].iter().any(|one| is_pseudonym(&one.name));
        (&own.id, &own.attempt) == (&other.id, &other.attempt) && has_same_name
    }

    pub(super) fn of_size(size: u64) -> Self {
        Self { size, ..Self::default() }
    }

    pub(super) fn skipped(size: u64) -> Self {
        Self { skipped: true, ..Self::of_size(size) }
    }

    pub(super) fn delivered(size: u64, snapshot: &Snapshot, shown_until: Option<Timestamp>) -> Self {
        let has_end = snapshot.condition != Condition::Lost;
        Self { has_end, subject: snapshot.subject.clone(), shown_until, ..Self::of_size(size) }
    }
}

impl Default for Ledger {
    fn default() -> Self {
        Self { version: VERSION, has_begun: false, logs: BTreeMap::new(), is_unsaved: true }
    }
}

impl Ledger {
    pub fn from_json(text: &str) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct LedgerHeader {
            version: u32,
        }
        let LedgerHeader { version } = serde_json::from_str(text)?;
        anyhow::ensure!(version == VERSION, "it has version {version}, and this emberlens reads version {VERSION}");
        Ok(serde_json::from_str(text)?)
    }

    /// Calls `write` if there is anything new to save.
    pub fn save<E>(&mut self, write: impl FnOnce(&Self) -> Result<(), E>) -> Result<(), E> {
        if self.is_unsaved {
            write(self)?;
        }
        self.is_unsaved = false;
        Ok(())
    }

    pub(super) fn has_begun(&self) -> bool {
        self.has_begun
    }

    pub(super) fn get(&self, key: &str) -> Option<&LedgerEntry> {
        self.logs.get(key)
    }

    pub(super) fn record(&mut self, key: &str, entry: LedgerEntry) {
        self.logs.insert(key.to_owned(), entry);
        self.is_unsaved = true;
    }

    /// Whether this ended application was delivered before, in which case its log is noted as it now is. Spark writes
    /// a few events after the end, and people copy and move logs.
    pub(super) fn recognizes(&mut self, key: &str, size: u64, snapshot: &Snapshot) -> bool {
        let own = self.logs.get(key).filter(|entry| entry.is_of(snapshot));
        if own.is_some_and(|entry| entry.size == size) {
            return true;
        }
        let shown_until = own.and_then(|entry| entry.shown_until);
        let is_known = self.logs.values().any(|entry| entry.has_end && entry.is_of(snapshot));
        if is_known {
            self.record(key, LedgerEntry::delivered(size, snapshot, shown_until));
        }
        is_known
    }

    /// Takes note of a listing. Returns how many logs were passed over, if it was the first.
    pub(super) fn listed(&mut self, keys: &FxHashSet<String>, now: Timestamp) -> u64 {
        self.logs.retain(|key, entry| {
            let missing_since = (!keys.contains(key)).then(|| entry.missing_since.unwrap_or(now));
            let stays =
                entry.shown_until.is_some() || missing_since.is_none_or(|since| now - since < MEMORY_OF_MISSING);
            self.is_unsaved |= !stays || missing_since != entry.missing_since;
            entry.missing_since = missing_since;
            stays
        });
        if std::mem::replace(&mut self.has_begun, true) {
            return 0;
        }
        self.is_unsaved = true;
        self.logs.values().filter(|entry| entry.skipped).count() as u64
    }

    /// The logs whose time is up, and whose metrics have not been withdrawn.
    pub(super) fn expired(&self, now: Timestamp) -> Vec<(String, Option<Subject>)> {
        let expired = self.logs.iter().filter(|(_, entry)| entry.shown_until.is_some_and(|until| until <= now));
        expired.map(|(key, entry)| (key.clone(), entry.subject.clone())).collect()
    }

    pub(super) fn withdrawn(&mut self, key: &str) {
        if let Some(entry) = self.logs.get_mut(key) {
            entry.shown_until = None;
        }
        self.is_unsaved = true;
    }
}

//! The runs that were read last, within a bound on their memory.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::answer::Sections;
use super::roots::Allowed;
use crate::units::Bytes;
use crate::{Error, EventLog, ReadOptions};

/// So that tiny runs cannot pile up without end.
const LEAST_MEMORY: Bytes = Bytes::mib(1);

pub(super) struct KeptRun {
    pub log: EventLog,
    /// Writing a large report as JSON takes longer than answering from it.
    pub report: OnceLock<Sections>,
}

/// Each file's path, size, time and version.
type Contents = Vec<(String, Option<u64>, Option<u64>, Option<String>)>;

struct Entry {
    asked: (PathBuf, ReadOptions),
    contents: Contents,
    memory: Bytes,
    run: Arc<KeptRun>,
}

pub(super) struct Kept {
    limit: Bytes,
    /// The most recently used comes last.
    entries: Mutex<VecDeque<Entry>>,
}

impl Kept {
    pub fn new(limit: Bytes) -> Self {
        Self { limit, entries: Mutex::default() }
    }

    /// The kept run if none of its files has changed, else what `read` gives.
    pub fn get(
        &self,
        allowed: &Allowed,
        options: &ReadOptions,
        read: impl FnOnce() -> Result<EventLog, Error>,
    ) -> Result<Arc<KeptRun>, Error> {
        let lock = || self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        let asked = (allowed.location.clone(), options.clone());
        let mut contents: Contents = allowed
            .files
            .iter()
            .map(|file| (file.path.clone(), file.size, file.modified, file.version.clone()))
            .collect();
        contents.sort();
        {
            let mut entries = lock();
            let known = entries.iter().position(|entry| entry.asked == asked).and_then(|at| entries.remove(at));
            if let Some(entry) = known.filter(|entry| entry.contents == contents) {
                return Ok(Arc::clone(&entries.push_back_mut(entry).run));
            }
        }
        let log = read()?;
        let (memory, run) = (log.memory().max(LEAST_MEMORY), Arc::new(KeptRun { log, report: OnceLock::new() }));
        // Without a version, nothing would show that a file has changed.
        if memory <= self.limit && allowed.files.iter().all(|file| file.version.is_some()) {
            let mut entries = lock();
            entries.retain(|entry| entry.asked != asked);
            entries.push_back(Entry { asked, contents, memory, run: Arc::clone(&run) });
            while entries.iter().map(|entry| entry.memory).sum::<Bytes>() > self.limit {
                entries.pop_front();
            }
        }
        Ok(run)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::{Config, source};

    #[test]
    fn the_run_that_was_used_longest_ago_goes_first() {
        let (kept, reads) = (Kept::new(LEAST_MEMORY * 2), Cell::new(0));
        for name in ["demo", "gc", "demo", "failed", "demo", "gc"] {
            let location = PathBuf::from(format!("testdata/jobs/{name}.zstd"));
            let allowed = Allowed { files: source::list(&location).unwrap(), location };
            let read = || {
                reads.update(|reads| reads + 1);
                EventLog::open(&allowed.location, &ReadOptions::default(), &Config::default(), &())
            };
            kept.get(&allowed, &ReadOptions::default(), read).unwrap();
        }
        assert_eq!(reads.get(), 4);
    }
}

//! From the logs that were found to their entries, by way of the filter and the cache.

use std::ops::AddAssign;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::iter::Either;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::read::LogResult;
use super::{Cache, Entry, EntryStatus, Found, LogReader, Matcher};
use crate::load::{Progress, schedule};
use crate::redact::Redactor;
use crate::source::Log;

/// What was found and has no entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    /// Files that are no event logs.
    pub other_files: u64,
    /// Logs that the filter or the scope left out.
    pub filtered_out: u64,
}

impl AddAssign for Skipped {
    fn add_assign(&mut self, other: Self) {
        self.other_files = self.other_files.saturating_add(other.other_files);
        self.filtered_out = self.filtered_out.saturating_add(other.filtered_out);
    }
}

/// Entries before their copies and attempts are merged.
#[derive(Debug, Default)]
pub struct Scan {
    pub entries: Vec<Entry>,
    pub skipped: Skipped,
    /// The first failure to write a page, and to write to the cache.
    pub page_error: Option<(PathBuf, String)>,
    pub cache_error: Option<String>,
}

impl Scan {
    pub fn retain(&mut self, filter: &Matcher) {
        self.retain_if(|entry| filter.keeps(entry) && filter.keeps_status(entry));
    }

    fn retain_if(&mut self, keeps: impl Fn(&Entry) -> bool) {
        let before = self.entries.len();
        self.entries.retain(keeps);
        self.skipped.filtered_out += (before - self.entries.len()) as u64;
    }

    /// The others were filtered and redacted as they were read. A reason can name a server.
    fn redact_failures(&mut self, redactor: &Redactor) {
        for entry in self.entries.iter_mut().filter(|entry| entry.application.is_none()) {
            (entry.source, entry.reason) =
                (redactor.source(&entry.source), Some("run without --redact for the reason".to_owned()));
        }
    }

    fn add(&mut self, reading: LogResult) {
        let filtered_out = reading.out_of_scope + reading.passed_over.len() as u64;
        self.skipped += Skipped { other_files: reading.other_files, filtered_out };
        self.entries.extend(reading.entries);
        self.page_error = self.page_error.take().or(reading.page_error);
    }
}

pub fn scan(found: &Found, task: &LogReader, cache: Option<&Cache>, progress: &dyn Progress) -> Scan {
    let cache = cache.filter(|_| task.redactor.is_none());
    let wanted = found.logs.par_iter().filter(|log| task.filter.may_keep(log));
    let (cached, unread): (Vec<_>, Vec<_>) = wanted.partition_map(|log| {
        let cached = cache.and_then(|cache| cache.get(log)).filter(|reading| task.is_served_by(reading));
        cached.map_or(Either::Right(log), Either::Left)
    });
    let mut scan = Scan::default();
    scan.skipped.filtered_out = (found.logs.len() - cached.len() - unread.len()) as u64;

    progress.begin(unread.iter().map(|log| log.size()).sum());
    progress.begin_logs(unread.len() as u64);
    let cache_error = OnceLock::new();
    let fresh = schedule::each(&unread, |log, threads| {
        if progress.is_cancelled() {
            return LogResult::default();
        }
        let reading = task.read(log, threads, &LogProgress::new(log, progress));
        if let Some(cache) = cache
            && reading.can_be_cached()
            && let Err(error) = cache.put(log, &reading)
        {
            cache_error.get_or_init(|| error.to_string());
        }
        reading
    });
    scan.cache_error = cache_error.into_inner();

    for reading in cached.into_iter().chain(fresh) {
        scan.add(reading);
    }
    let unlisted = found.failures.iter();
    scan.entries.extend(
        unlisted.map(|error| Entry::without_figures(&error.path, EntryStatus::Unreadable, &error.source.to_string())),
    );
    if task.pages.is_none() {
        for entry in &mut scan.entries {
            entry.report = None;
        }
    }
    match &task.redactor {
        Some(redactor) => {
            scan.retain_if(|entry| task.filter.keeps_status(entry));
            scan.redact_failures(redactor);
        }
        None => scan.retain(&task.filter),
    }
    scan
}

/// Advances by exactly a log's stored size, though a zip gives more bytes than that and a refused log fewer.
struct LogProgress<'a> {
    size: Option<u64>,
    read: AtomicU64,
    whole: &'a dyn Progress,
}

impl<'a> LogProgress<'a> {
    fn new(log: &Log, whole: &'a dyn Progress) -> Self {
        Self { size: log.size(), read: AtomicU64::new(0), whole }
    }
}

impl Progress for LogProgress<'_> {
    fn is_cancelled(&self) -> bool {
        self.whole.is_cancelled()
    }

    fn advance(&self, bytes: u64) {
        let before = self.read.fetch_add(bytes, Relaxed);
        self.whole.advance(self.size.map_or(bytes, |size| size.saturating_sub(before).min(bytes)));
    }
}

impl Drop for LogProgress<'_> {
    fn drop(&mut self) {
        self.whole.advance(self.size.unwrap_or(0).saturating_sub(*self.read.get_mut()));
        self.whole.finish_log();
    }
}

//! Reads one source of a batch. Whatever goes wrong with it becomes a status and a reason.

use std::borrow::Cow;
use std::error::Error;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::naming::Names;
use super::{Entry, EntryStatus, Matcher};
use crate::analysis::Analysis;
use crate::eventlog::ReadError;
use crate::load::{self, Identity, LoadError};
use crate::redact::Redactor;
use crate::report::{self, Report};
use crate::secrets::MASK;
use crate::source::{self, Log};
use crate::timeline::{Run, Scope};

/// What the name of a redacted page starts with.
pub const REDACTED_PAGE: &str = "redacted-";

/// What to make of each log.
pub struct LogReader {
    pub options: report::ReportOptions,
    pub scope: Scope,
    pub filter: Matcher,
    pub pages: Option<Pages>,
    /// Its pseudonyms hold for one process, so what it has redacted is neither cached nor merged.
    pub redactor: Option<Redactor>,
}

/// Writes a page for each application, while its run is at hand.
pub struct Pages {
    pub folder: PathBuf,
    pub write: fn(&Path, &Analysis, &Report) -> io::Result<()>,
}

/// What one file, folder of parts or zip turned out to hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct LogResult {
    pub entries: Vec<Entry>,
    pub other_files: u64,
    /// Logs without a job in the scope.
    pub out_of_scope: u64,
    /// Logs that the filter refused by their opening events.
    pub passed_over: Vec<Identity>,
    /// The folder and prices of the pages that were written, and what each page's file was like then.
    pub pages: Option<String>,
    pub page_stamps: Vec<(String, Option<(u64, SystemTime)>)>,
    /// Something failed that may work next time, so this is not to be cached.
    #[serde(skip)]
    pub is_transient: bool,
    #[serde(skip)]
    pub page_error: Option<(PathBuf, String)>,
}

impl LogReader {
    /// All that shapes an entry, besides the log and the program.
    pub fn settings(&self) -> String {
        format!("{:?} {:?}", self.options.rules, self.scope)
    }

    fn page_settings(&self) -> Option<String> {
        let folder = &self.pages.as_ref()?.folder;
        Some(format!("{:?} {:?} {:?}", std::path::absolute(folder).ok(), self.options.prices, self.options.node_prices))
    }

    /// Whether an earlier reading of the same bytes has all that is asked for now.
    pub(super) fn is_served_by(&self, reading: &LogResult) -> bool {
        let has_pages = |pages: &Pages| {
            // A run with other rules or another scope writes pages of the same names.
            let is_unchanged = |(name, stamp): &(String, _)| stamp_of(&pages.folder.join(name)) == *stamp;
            reading.pages == self.page_settings() && reading.page_stamps.iter().all(is_unchanged)
        };
        !reading.passed_over.iter().any(|opening| self.filter.may_keep_opening(opening))
            && self.pages.as_ref().is_none_or(has_pages)
    }

    pub(super) fn read(&self, log: &Log, threads: usize, progress: &dyn load::Progress) -> LogResult {
        let options = load::Options { attempt: None, scope: self.scope.clone(), threads, progress };
        let mut reading = LogResult { pages: self.page_settings(), ..LogResult::default() };
        let renamed = renamed(log);
        let log = renamed.as_ref().unwrap_or(log);
        match source::logs_inside(log) {
            Ok(logs) => {
                for log in &logs {
                    self.add(log, &options, &mut reading);
                }
            }
            Err(error) => reading.fail(log, &LoadError::Source(error)),
        }
        reading
    }

    fn add(&self, log: &Log, options: &load::Options, reading: &mut LogResult) {
        let analyze = || {
            let run = if self.filter.looks_inside() {
                load::read_if(log, options, &|opening| self.filter.may_keep_opening(opening))?
            } else {
                load::Filtered::Kept(Box::new(load::read(log, options)?))
            };
            match run {
                load::Filtered::Kept(run) => self.add_run(&log.path, *run, reading),
                load::Filtered::Unwanted(opening) => reading.passed_over.push(opening),
            }
            Ok(())
        };
        load::guarded(&log.path, analyze).unwrap_or_else(|error| reading.fail(log, &error));
    }

    fn add_run(&self, source: &str, mut run: Run, reading: &mut LogResult) {
        let (mut source, mut names) = (source.to_owned(), Names::new(&run));
        if let Some(redactor) = &self.redactor {
            if !self.filter.keeps_run(&run.application, &names) {
                return reading.out_of_scope += 1;
            }
            redactor.redact(&mut run);
            (source, names) = (redactor.source(&source), names.redacted(redactor));
        }
        let analysis = Analysis::new(&run);
        // An entry is cached and merged under any prices, so none may shape it.
        let unpriced = || report::ReportOptions { rules: self.options.rules.clone(), ..Default::default() };
        let page = self.pages.as_ref().map(|pages| (pages, Report::for_page(&analysis, &self.options)));
        let report = match &page {
            Some((_, report)) if !self.options.has_prices() => Cow::Borrowed(report),
            _ => Cow::Owned(Report::of(&analysis, &unpriced())),
        };
        let mut entry = Entry::new(&source, names, &report);
        entry.unmasked_name = run.application.unmasked_name.clone();
        if let Some((pages, report)) = &page {
            let prefix = if self.redactor.is_some() { REDACTED_PAGE } else { "" };
            let name = entry.report.insert(format!("{prefix}{}", page_name(&source, report)));
            let path = pages.folder.join(&*name);
            if let Err(error) = (pages.write)(&path, &analysis, report) {
                (reading.is_transient, reading.page_error) = (true, Some((path.clone(), error.to_string())));
            }
            reading.page_stamps.push((name.clone(), stamp_of(&path)));
        }
        reading.entries.push(entry);
    }
}

fn stamp_of(page: &Path) -> Option<(u64, SystemTime)> {
    let file = page.metadata().ok()?;
    Some((file.len(), file.modified().ok()?))
}

impl LogResult {
    /// A filter needs the name as the log has it, and a masked one is never stored.
    pub(super) fn can_be_cached(&self) -> bool {
        let passed_over = self.passed_over.iter().map(|opening| opening.name.as_deref());
        let mut names = self.entries.iter().map(Entry::name).chain(passed_over).flatten();
        !self.is_transient && !names.any(|name| name.contains(MASK))
    }

    fn fail(&mut self, log: &Log, error: &LoadError) {
        let (status, reason) = match error {
            LoadError::Scope(_) => return self.out_of_scope += 1,
            LoadError::NotALog { is_lost_log: false, .. } => return self.other_files += 1,
            // Spark's first events wait in its buffers.
            LoadError::NotALog { .. } if log.in_progress => (EntryStatus::Partial, "it has no event yet".to_owned()),
            LoadError::NotALog { looks_like, .. } => (EntryStatus::Unreadable, format!("it looks like {looks_like}")),
            LoadError::Bug(_) => (EntryStatus::Unreadable, "a bug in emberlens; please report it".to_owned()),
            _ => {
                self.is_transient |= !matches!(error, LoadError::Read { source: ReadError::LineTooLong { .. }, .. });
                (EntryStatus::Unreadable, std::iter::successors(error.source(), |&cause| cause.source()).join(": "))
            }
        };
        self.entries.push(Entry::without_figures(&log.path, status, &reason));
    }
}

/// Spark renames a log when its application ends, which in a long batch can fall between the listing and the reading.
fn renamed(log: &Log) -> Option<Log> {
    let finished = Some(source::final_name(&log.path)).filter(|finished| *finished != log.path)?;
    let is_gone = log.parts.first()?.content.opening().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
    if !is_gone {
        return None;
    }
    source::group(source::list(finished.as_ref()).ok()?).pop()
}

/// Safe on every file system, and the same from run to run.
fn page_name(source: &str, report: &Report) -> String {
    let id = report.application.id.as_deref().unwrap_or("application");
    let id: String = id.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '-' || c == '_').take(64).collect();
    format!("{id}-{:012x}.html", XxHash3_64::oneshot(source.as_bytes()) >> 16)
}

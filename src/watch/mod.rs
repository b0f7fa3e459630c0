//! Follows a directory of event logs, and keeps the metrics of its running and recently ended applications.
//!
//! ```text
//!          new log             its end, or long silence       the receiver took it      `keep` later
//! listing ---------> Following ------------------------> Analyzing --> Undelivered --> Idle ------> only in the ledger
//!    `------------------- already ended ---------------------^
//! ```

mod analyzer;
mod follower;
mod health;
mod ledger;
mod live;
mod publish;
mod server;
mod session;
mod state;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use analyzer::{AnalyzedLog, BackgroundAnalyzer};
use follower::Follower;
pub use health::{Health, WatchStep};
pub use ledger::Ledger;
use ledger::LedgerEntry;
use rustc_hash::FxHashSet;
pub use server::Server;
pub use session::{Console, Session};
pub use state::StateFile;

use crate::export::metrics::{Condition, Snapshot};
use crate::load::{self, LoadError};
use crate::redact::Redactor;
use crate::report;
use crate::source::{self, Log, SourceError};
use crate::units::{Millis, Timestamp};
use crate::words::count;

/// A listing can miss a file while Spark renames it.
const MAX_MISSED_LISTINGS: u32 = 2;

#[derive(Clone)]
pub struct WatchOptions {
    pub location: PathBuf,
    /// How long an application stays after its end was noticed.
    pub keep: Millis,
    /// Logs that are there at the very first listing and older than this are passed over.
    pub since: Millis,
    /// A log without an end that stays as it is for this long has lost its driver.
    pub stale_after: Millis,
    pub per_executor: bool,
    pub per_host: bool,
    pub report: report::ReportOptions,
    pub redactor: Option<Arc<Redactor>>,
}

pub struct Watcher {
    options: WatchOptions,
    /// By the key of their log.
    applications: BTreeMap<String, WatchedApplication>,
    analyzer: BackgroundAnalyzer,
    pub ledger: Ledger,
    pub health: Health,
    has_changed: bool,
}

#[derive(Default)]
struct WatchedApplication {
    phase: Phase,
    snapshot: Option<Snapshot>,
    missed_listings: u32,
}

#[derive(Default)]
enum Phase {
    Following(Box<Follower>),
    Analyzing,
    /// With the size of the log that was analyzed.
    Undelivered(u64),
    #[default]
    Idle,
}

impl Watcher {
    pub fn new(options: WatchOptions, ledger: Ledger) -> Self {
        let analyzer = BackgroundAnalyzer::start(options.report.clone(), options.redactor.clone());
        let health = Health::new(options.redactor.is_some());
        Self { options, applications: BTreeMap::new(), analyzer, ledger, health, has_changed: true }
    }

    /// Lists the directory and reads what is new in it.
    pub fn poll(&mut self) -> Result<(), LoadError> {
        let started = Instant::now();
        self.collect(Some(started));
        let listed = self.list().map(|logs| self.visit_all(logs));
        self.health.polled(started.elapsed(), listed.is_ok());
        Ok(listed?)
    }

    /// Takes in the logs that have been analyzed, waiting for the others until `deadline`. True if there were any.
    pub fn collect(&mut self, deadline: Option<Instant>) -> bool {
        let mut has_any = false;
        while let Some(reread) = self.analyzer.next(deadline) {
            self.accept(reread);
            has_any = true;
        }
        self.has_changed |= has_any;
        has_any
    }

    fn list(&self) -> Result<Vec<Log>, SourceError> {
        let files = source::list(&self.options.location)?;
        match files.iter().find(|file| file.size.is_none()) {
            Some(file) => {
                Err(SourceError::new(&file.path, io::Error::other("only files of known size can be watched")))
            }
            None => Ok(source::group(files)),
        }
    }

    fn visit_all(&mut self, logs: Vec<Log>) {
        let (now, mut listed, root) = (Timestamp::now(), FxHashSet::default(), source::display(&self.options.location));
        for log in logs {
            let key = key(&log, &root);
            if size(&log) == 0 {
                self.check_empty(&log);
            } else if !listed.contains(&key) {
                self.visit(&key, log, now);
                listed.insert(key);
            }
        }
        self.drop_vanished(&listed, now);
        if let skipped @ 1.. = self.ledger.listed(&listed, now) {
            let (logs, age) = (count(skipped, "file"), self.options.since);
            self.health
                .note(format!("passed over {logs} last written more than {age} ago; a longer --since takes them in"));
        }
    }

    /// Spark creates a file before its first flush. Without a date, it stands for a folder that could not be listed.
    fn check_empty(&mut self, log: &Log) {
        if log.modified().is_none()
            && let Err(error @ LoadError::Read { .. }) = load::identify(log)
        {
            self.read_failed(error);
        }
    }

    fn visit(&mut self, key: &str, log: Log, now: Timestamp) {
        let is_in_memory = match self.applications.get(key).map(|application| &application.phase) {
            Some(Phase::Following(_)) => return self.follow(key, log, now),
            Some(Phase::Analyzing | Phase::Undelivered(_)) => return,
            phase => phase.is_some(),
        };
        let age = now - log.modified().unwrap_or(now);
        let is_stale = age > self.options.stale_after;
        let may_be_running = !is_stale && log.may_be_running();
        let is_recent = age <= self.options.since || may_be_running;
        match self.ledger.get(key) {
            Some(entry) if entry.size == size(&log) && !(entry.skipped && is_recent) => {
                // After a restart it is shown again for the rest of its time.
                if !is_in_memory && entry.shown_until > Some(now) {
                    self.analyze(key, log, true);
                }
            }
            None if !self.ledger.has_begun() && !is_recent => self.ledger.record(key, LedgerEntry::skipped(size(&log))),
            entry if may_be_running && !entry.is_some_and(|entry| entry.has_end) => {
                let follower = Box::new(Follower::new(log.modified().unwrap_or(now), self.options.redactor.clone()));
                self.applications.entry(key.to_owned()).or_default().phase = Phase::Following(follower);
                self.follow(key, log, now);
            }
            _ => self.analyze(key, log, is_stale),
        }
    }

    fn follow(&mut self, key: &str, log: Log, now: Timestamp) {
        let Some(WatchedApplication { phase: Phase::Following(follower), snapshot, .. }) =
            self.applications.get_mut(key)
        else {
            return;
        };
        let outcome = load::guarded(&log.path, || {
            let (bytes, outcome) = follower.advance(&log, now);
            self.health.read(bytes);
            if bytes > 0
                && let Some(mut latest) = follower.live.look(self.options.per_host)
            {
                latest.keep_executors(self.options.per_executor);
                (*snapshot, self.has_changed) = (Some(latest), true);
            }
            outcome
        });
        let is_stale = now - follower.last_growth > self.options.stale_after;
        match outcome {
            Err(LoadError::Bug(_)) => self.analyze(key, log, true),
            Err(error) => self.read_failed(error),
            Ok(()) if follower.live.has_end() || is_stale => self.analyze(key, log, is_stale),
            Ok(()) => {}
        }
    }

    fn analyze(&mut self, key: &str, log: Log, is_over: bool) {
        self.applications.entry(key.to_owned()).or_default().phase = Phase::Analyzing;
        self.analyzer.request(key, log, is_over);
    }

    fn accept(&mut self, AnalyzedLog { key, size, modified, outcome }: AnalyzedLog) {
        let mut application = self.applications.remove(&key).unwrap_or_default();
        application.phase = Phase::Idle;
        match outcome {
            Ok(mut snapshot) => {
                snapshot.keep_executors(self.options.per_executor);
                application.phase = Phase::Undelivered(size);
                if snapshot.condition == Condition::Running {
                    // A Databricks cluster that wakes up will end a second time.
                    self.ledger.record(&key, LedgerEntry::default());
                    application.phase = Phase::Following(Box::new(Follower::new(
                        modified.unwrap_or_else(Timestamp::now),
                        self.options.redactor.clone(),
                    )));
                }
                application.snapshot = Some(snapshot);
            }
            Err(LoadError::NotALog { .. }) => return self.ledger.record(&key, LedgerEntry::of_size(size)),
            // The fault is in the content, so another read would not help.
            Err(error) if analyzer::io_kind(&error).is_none() => {
                self.ledger.record(&key, LedgerEntry::of_size(size));
                return self.read_failed(error);
            }
            Err(error) => self.read_failed(error),
        }
        if application.snapshot.is_some() {
            self.applications.insert(key, application);
        }
    }

    /// A file that is gone was renamed or rolled since the listing, and the next one finds it.
    fn read_failed(&mut self, error: LoadError) {
        if analyzer::io_kind(&error) != Some(io::ErrorKind::NotFound) {
            self.health.failed(WatchStep::Read, error);
        }
    }

    fn drop_vanished(&mut self, listed: &FxHashSet<String>, now: Timestamp) {
        for (key, application) in &mut self.applications {
            application.missed_listings = if listed.contains(key) { 0 } else { application.missed_listings + 1 };
        }
        let has_vanished = |_: &String, application: &mut WatchedApplication| {
            application.missed_listings > MAX_MISSED_LISTINGS
                && matches!(application.phase, Phase::Following(_) | Phase::Idle)
                && application.snapshot.as_ref().is_none_or(|snapshot| snapshot.condition == Condition::Running)
        };
        for (key, application) in self.applications.extract_if(.., has_vanished) {
            let subject = application.snapshot.and_then(|snapshot| snapshot.subject);
            self.ledger.record(&key, LedgerEntry { subject, shown_until: Some(now), ..LedgerEntry::default() });
            self.has_changed = true;
        }
    }
}

/// What a log is known by, however the directory is spelled.
fn key(log: &Log, root: &str) -> String {
    let path = &log.stable_path;
    path.strip_prefix(root.trim_start_matches("file://")).unwrap_or(path).trim_start_matches('/').to_owned()
}

fn size(log: &Log) -> u64 {
    log.size().unwrap_or_default()
}

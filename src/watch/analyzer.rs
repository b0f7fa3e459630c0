//! Rereads ended logs for the figures that need a replay, on a thread of its own so that polls do not wait.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use crate::analysis::Analysis;
use crate::eventlog::ReadError;
use crate::export::metrics::{Condition, MetricTotals, Snapshot};
use crate::load::{self, LoadError};
use crate::redact::Redactor;
use crate::report::{Report, ReportOptions};
use crate::source::Log;
use crate::timeline::Platform;
use crate::units::Timestamp;

pub(super) struct BackgroundAnalyzer {
    requests: Sender<(String, Log, bool)>,
    results: Receiver<AnalyzedLog>,
    pub backlog: usize,
}

pub(super) struct AnalyzedLog {
    pub key: String,
    /// As they were listed.
    pub size: u64,
    pub modified: Option<Timestamp>,
    pub outcome: Result<Snapshot, LoadError>,
}

impl BackgroundAnalyzer {
    pub(super) fn start(options: ReportOptions, redactor: Option<Arc<Redactor>>) -> Self {
        let ((requests, queue), (done, results)) = (mpsc::channel::<(String, Log, bool)>(), mpsc::channel());
        std::thread::spawn(move || {
            for (key, log, is_over) in queue {
                let outcome = load::guarded(&log.path, || analyze(&log, is_over, &options, redactor.as_deref()));
                if done.send(AnalyzedLog { key, size: super::size(&log), modified: log.modified(), outcome }).is_err() {
                    break;
                }
            }
        });
        Self { requests, results, backlog: 0 }
    }

    /// `is_over` says that the log will not grow, whether or not it has an end.
    pub(super) fn request(&mut self, key: &str, log: Log, is_over: bool) {
        self.requests.send((key.to_owned(), log, is_over)).expect("the analyzer runs as long as the watcher");
        self.backlog += 1;
    }

    pub(super) fn next(&mut self, deadline: Option<Instant>) -> Option<AnalyzedLog> {
        if self.backlog == 0 {
            return None;
        }
        let timeout = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        let result = self.results.recv_timeout(timeout).ok()?;
        self.backlog -= 1;
        Some(result)
    }
}

fn analyze(
    log: &Log,
    is_over: bool,
    options: &ReportOptions,
    redactor: Option<&Redactor>,
) -> Result<Snapshot, LoadError> {
    let mut run = load::read(log, &load::Options::default())?;
    if let Some(redactor) = redactor {
        redactor.redact_names(&mut run);
    }
    // A Databricks log counts as complete whenever its cluster is idle.
    if !is_over && (!run.application.complete || run.application.platform == Platform::Databricks) {
        return Ok(Snapshot::running(&run, MetricTotals::of(&run)));
    }
    let analysis = Analysis::new(&run);
    let report = Report::of(&analysis, options);
    Ok(Snapshot::analyzed(&analysis, &report, Condition::Lost))
}

pub(super) fn io_kind(error: &LoadError) -> Option<io::ErrorKind> {
    match error {
        LoadError::Read { source: ReadError::Io(error), .. } => Some(error.kind()),
        _ => None,
    }
}

//! The runs at some locations: event logs, saved reports and baseline files, told apart by their content.
//!
//! Each file ends up as a run, as an input that could not be checked, or among the other files. None is dropped.

use std::path::PathBuf;

use itertools::Itertools;
use rayon::prelude::*;

use super::{Error, ReadOptions, RequestError};
use crate::compare::Profile;
use crate::compare::profile::ClusterProfile;
use crate::compare::stored::{self, StoredError};
use crate::gate::{CheckedRun, Unchecked};
use crate::identity::{self, Attempts};
use crate::load::{self, LoadError, Progress, ensure_running, schedule};
use crate::redact::Redactor;
use crate::report::{Cost, ReportOptions};
use crate::source::{self, Log};
use crate::timeline::Run;
use crate::words::list;

/// How the runs of one request are read. They share their pseudonyms, so that they can be compared when redacted.
pub(super) struct RunReader<'a> {
    read: &'a ReadOptions,
    options: &'a ReportOptions,
    progress: &'a dyn Progress,
    redactor: Option<Redactor>,
}

/// Locations that have been listed, and whose logs have not yet been read.
pub(super) struct Listing {
    location: String,
    stored: Vec<Profile>,
    /// Among several, archives and downloads are opened only when their turn comes.
    pending: Vec<Log>,
    only_run: Option<Run>,
    /// It is a folder or an archive, where files of other kinds are to be expected.
    holds_several: bool,
}

#[derive(Default)]
pub(super) struct Runs {
    pub applications: Vec<CheckedRun>,
    pub unchecked: Vec<Unchecked>,
    /// Files that are no logs, reports or baselines.
    pub other_files: Vec<String>,
}

enum Input {
    Run(Box<Profile>),
    Unchecked(Unchecked),
    OtherFile(String),
}

impl Listing {
    pub(super) fn of(locations: &[PathBuf]) -> Result<Self, Error> {
        let files: Vec<_> = locations.iter().map(|location| source::list(location)).flatten_ok().try_collect()?;
        let mut logs = source::group(files.into_iter().unique_by(|file| file.path.clone()).collect());
        if let [only] = &logs[..] {
            logs = source::logs_inside(only)?;
        }
        let holds_several = logs.len() > 1;
        let stored = |log: &Log| {
            let is_at_hand = log.parts.iter().all(|part| part.content.downloads_at_once() == 0);
            // Among several, a file that fails here fails again when its turn comes, and is named then.
            if holds_several { Ok(is_at_hand.then(|| stored_in(log).ok()).flatten().flatten()) } else { stored_in(log) }
        };
        let stored = logs.par_iter().map(stored).collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            location: locations.iter().map(|location| source::display(location)).join(", "),
            pending: logs.into_iter().zip(&stored).filter(|(_, runs)| runs.is_none()).map(|(log, _)| log).collect(),
            stored: stored.into_iter().flatten().flatten().collect(),
            only_run: None,
            holds_several,
        })
    }

    pub(super) fn has_logs(&self) -> bool {
        !self.pending.is_empty()
    }
}

/// The runs of a report or baseline file. `None` for anything else.
fn stored_in(log: &Log) -> Result<Option<Vec<Profile>>, Error> {
    let [file] = &log.parts[..] else { return Ok(None) };
    let cannot_read = |source| Error::Read { path: log.path.clone(), source };
    if !stored::is_stored(&file.content.opening().map_err(|error| cannot_read(error.into()))?) {
        return Ok(None);
    }
    let runs = stored::read(&file.bytes()?).map_err(|error| cannot_read(error.into()))?;
    Ok(Some(runs.into_iter().map(|run| Profile { source: log.path.clone(), ..run }).collect()))
}

impl<'a> RunReader<'a> {
    pub(super) fn new(read: &'a ReadOptions, options: &'a ReportOptions, progress: &'a dyn Progress) -> Self {
        Self { read, options, progress, redactor: read.redact.then(Redactor::default) }
    }

    /// Reads a lone log now, for a caller that has other things to read meanwhile.
    pub(super) fn start(&self, mut listing: Listing) -> Result<Listing, Error> {
        if let Some(log) = listing.pending.first().filter(|_| !listing.holds_several && listing.only_run.is_none()) {
            self.progress.begin(log.size());
            listing.only_run = Some(self.load(log, rayon::current_num_threads())?);
        }
        Ok(listing)
    }

    /// Every run; there is at least one. Those with a log are replayed on the `others`.
    pub(super) fn runs(&self, listing: Listing, others: &[ClusterProfile]) -> Result<Runs, Error> {
        let Listing { location, stored, pending, only_run, holds_several } = self.start(listing)?;
        let mut inputs = stored.into_iter().map(|run| self.accept_stored(run)).collect::<Result<Vec<_>, _>>()?;
        if let Some(run) = only_run {
            inputs.push(self.profile(&pending[0], &run, others));
        } else if holds_several {
            self.progress.begin(pending.iter().map(Log::size).sum());
            let read = |log: &Log, threads| (log.path.clone(), self.open(log, threads, others));
            for (_, found) in
                schedule::each(&pending.iter().collect_vec(), read).into_iter().sorted_by(|a, b| a.0.cmp(&b.0))
            {
                inputs.extend(found?);
            }
        }
        ensure_running(self.progress)?;
        let (mut runs, mut profiles) = (Runs::default(), Vec::new());
        for input in inputs {
            match input {
                Input::Run(run) => profiles.push(*run),
                Input::Unchecked(unchecked) => runs.unchecked.push(unchecked),
                Input::OtherFile(path) => runs.other_files.push(path),
            }
        }
        if profiles.is_empty() {
            return Err(LoadError::NoLogs { path: location, files: pending.len() as u64 }.into());
        }
        self.choose_attempts(profiles, &mut runs, location)?;
        Ok(runs)
    }

    fn shown(&self, path: &str) -> String {
        self.redactor.as_ref().map_or_else(|| path.to_owned(), |redactor| redactor.source(path))
    }

    fn load(&self, log: &Log, threads: usize) -> Result<Run, LoadError> {
        let mut run = load::read(log, &load::Options { threads, ..self.read.loading(self.progress) })?;
        if let Some(redactor) = &self.redactor {
            redactor.redact(&mut run);
        }
        Ok(run)
    }

    fn profile(&self, log: &Log, run: &Run, others: &[ClusterProfile]) -> Input {
        Input::Run(Box::new(Profile { source: self.shown(&log.path), ..Profile::of_run(run, self.options, others) }))
    }

    fn accept_stored(&self, mut run: Profile) -> Result<Input, Error> {
        // Today's prices replace those that a report was saved with.
        if let Some(record) = &mut run.record
            && let priced @ Cost { money: Some(_), .. } = record.cost.priced(self.options.prices_for(&record.nodes))
        {
            record.cost = priced;
        }
        let is_whole_report = run.record.as_ref().is_some_and(|record| !record.is_narrowed);
        if self.redactor.is_some() {
            return Err(RequestError::RedactionNeedsLogs(run.source).into());
        } else if is_whole_report && self.read.scope != Default::default() {
            return Err(RequestError::NarrowingNeedsLogs(run.source).into());
        }
        Ok(Input::Run(Box::new(run)))
    }

    /// One of several files, which may be an archive of more. What is wrong with it stops no other.
    fn open(&self, outer: &Log, threads: usize, others: &[ClusterProfile]) -> Result<Vec<Input>, Error> {
        ensure_running(self.progress)?;
        let logs = match source::logs_inside(outer) {
            Ok(logs) => logs,
            Err(error) => return Ok(vec![self.set_aside(outer, error.into())?]),
        };
        let mut inputs = Vec::new();
        for log in &logs {
            match stored_in(log) {
                Ok(Some(runs)) => {
                    inputs.extend(runs.into_iter().map(|run| self.accept_stored(run)).collect::<Result<Vec<_>, _>>()?)
                }
                Ok(None) => inputs.push(match self.load(log, threads) {
                    Ok(run) => self.profile(log, &run, others),
                    Err(error) => self.set_aside(log, error.into())?,
                }),
                Err(error) => inputs.push(self.set_aside(log, error)?),
            }
        }
        Ok(inputs)
    }

    fn set_aside(&self, log: &Log, error: Error) -> Result<Input, Error> {
        let source = self.shown(&log.path);
        let why = match &error {
            Error::Load(LoadError::Scope(_) | LoadError::Cancelled) => return Err(error),
            Error::Load(LoadError::NotALog { is_lost_log: false, .. }) => return Ok(Input::OtherFile(source)),
            Error::Read { source: cause, .. } if matches!(cause.downcast_ref(), Some(StoredError::OtherJson)) => {
                return Ok(Input::OtherFile(source));
            }
            Error::Load(LoadError::NotALog { looks_like, .. }) => format!(": it looks like {looks_like}"),
            _ if self.redactor.is_some() => String::new(),
            _ => std::error::Error::source(&error).map(|cause| format!(": {cause}")).unwrap_or_default(),
        };
        Ok(Input::Unchecked(Unchecked { reason: format!("{source} cannot be read{why}."), source }))
    }

    /// Of each application, the attempt that was asked for or else the last.
    fn choose_attempts(&self, profiles: Vec<Profile>, runs: &mut Runs, path: String) -> Result<(), Error> {
        let mut known = Vec::new();
        for attempts in identity::applications(profiles) {
            let numbers = attempts.iter().filter_map(|attempt| attempt.id.attempt.clone()).collect_vec();
            let source = attempts.last.log.source.clone();
            let (attempt, superseded) = match self.read.attempt.as_deref().filter(|_| !numbers.is_empty()) {
                None => {
                    let Attempts { superseded, last } = attempts;
                    (last, superseded.into_iter().map(|attempt| attempt.log).collect())
                }
                Some(wanted) => {
                    let Some((mut attempt, was_replaced)) = attempts.choose(Some(wanted)) else {
                        runs.unchecked.push(Unchecked { reason: format!("{source} has no attempt {wanted}."), source });
                        known.extend(numbers);
                        continue;
                    };
                    if let Some(record) = &mut attempt.log.record {
                        record.failed |= was_replaced;
                    }
                    (attempt, Vec::new())
                }
            };
            // A copy that tells another story is judged too.
            let differs = |copy: &Profile| {
                let is_finished = copy.record.as_ref().is_some_and(|record| record.complete);
                let is_same = copy.is_same_run(&attempt.log) && copy.measures() == attempt.log.measures();
                if is_finished { !is_same } else { copy.wall_ms > attempt.log.wall_ms }
            };
            let copies = attempt.copies.into_iter().filter(differs).collect_vec();
            runs.applications.push(CheckedRun { run: attempt.log, superseded });
            runs.applications.extend(copies.into_iter().map(|run| CheckedRun { run, superseded: Vec::new() }));
        }
        match &self.read.attempt {
            Some(wanted) if runs.applications.is_empty() => {
                let found = list(known.into_iter().unique(), 10);
                Err(LoadError::NoSuchAttempt { path, wanted: wanted.clone(), found }.into())
            }
            _ => Ok(()),
        }
    }
}

//! The runs at a location: event logs, saved reports and baseline files, told apart by their content.

use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use crate::cli::input::InputArgs;
use crate::cli::progress::ReadProgress;
use crate::compare::Profile;
use crate::compare::profile::Cluster;
use crate::compare::stored::{self, StoredError};
use crate::load::{self, LoadError};
use crate::report::Options;

use crate::source::{self, Consumer, Content, Log};
use crate::timeline::Run;

/// A location whose stored runs have been read, and whose logs have not yet.
pub(in crate::cli) struct Found {
    location: String,
    stored: Vec<Profile>,
    logs: Vec<Log>,
    first: Option<Run>,
    /// It is a folder or an archive, where files of other kinds are to be expected.
    holds_several: bool,
}

/// A pipe whose first bytes have been looked at.
struct Resumed(Vec<u8>, Arc<dyn Content>);

impl Content for Resumed {
    fn read_from(&self, offset: u64, consume: &mut Consumer) -> io::Result<()> {
        self.1.read_from(offset, &mut |rest| consume(&mut Cursor::new(&self.0).chain(rest)))
    }
}

/// The whole of a stored file. `None` for anything else, which is left to be read from its start.
fn stored_bytes(log: &mut Log) -> io::Result<Option<Vec<u8>>> {
    let [file] = &mut log.parts[..] else { return Ok(None) };
    let (mut bytes, mut is_stored) = (Vec::new(), Ok(false));
    let mut read = |input: &mut (dyn Read + Send)| {
        input.take(stored::OPENING_BYTES as u64).read_to_end(&mut bytes)?;
        if stored::is_stored(&bytes) { input.read_to_end(&mut bytes).map(|_| true) } else { Ok(false) }
    };
    file.content.read_from(0, &mut |input| is_stored = read(input))?;
    if is_stored? {
        return Ok(Some(bytes));
    } else if file.size.is_none() {
        file.content = Arc::new(Resumed(bytes, file.content.clone()));
    }
    Ok(None)
}

impl Found {
    pub(in crate::cli) fn at(location: &Path) -> anyhow::Result<Self> {
        let mut logs = source::find(location).map_err(LoadError::from)?;
        let holds_several = logs.len() > 1;
        let read = |log: &mut Log| -> anyhow::Result<_> {
            let Some(bytes) = stored_bytes(log)? else { return Ok(None) };
            match stored::read(&bytes) {
                Err(StoredError::OtherJson) if holds_several => Ok(Some(Vec::new())),
                runs => {
                    Ok(Some(runs?.into_iter().map(|run| Profile { source: log.path.clone(), ..run }).collect_vec()))
                }
            }
        };
        let stored = logs.par_iter_mut().map(|log| read(log).with_context(|| format!("cannot read {}", log.path)));
        let stored = stored.collect::<anyhow::Result<Vec<_>>>()?;
        let logs = logs.into_iter().zip(&stored).filter(|(_, runs)| runs.is_none()).map(|(log, _)| log).collect();
        let stored = stored.into_iter().flatten().flatten().collect();
        Ok(Self { location: source::display(location), stored, logs, first: None, holds_several })
    }

    pub(in crate::cli) fn has_logs(&self) -> bool {
        !self.logs.is_empty()
    }

    /// `None` for a file of another kind among several.
    fn read(&self, log: &Log, input: &InputArgs) -> Result<Option<Run>, LoadError> {
        let progress = ReadProgress::new();
        let reading = load::Options { scope: input.scope(), progress: &progress, ..Default::default() };
        reading.progress.begin(log.size());
        let mut run = match load::read(log, &reading) {
            Err(LoadError::NotALog { .. }) if self.holds_several && !log.in_progress => return Ok(None),
            run => run?,
        };
        input.redactor().inspect(|redactor| redactor.redact(&mut run));
        Ok(Some(run))
    }

    /// Reads the first log now, for a caller that has other things to read meanwhile.
    pub(in crate::cli) fn started(mut self, input: &InputArgs) -> anyhow::Result<Self> {
        self.first = self.logs.first().map(|log| self.read(log, input)).transpose()?.flatten();
        Ok(self)
    }

    /// Every run, of which there is at least one. Those with a log are replayed on the `others`.
    pub(in crate::cli) fn runs(
        mut self,
        input: &InputArgs,
        options: &Options,
        others: &[Cluster],
    ) -> anyhow::Result<Vec<Profile>> {
        ensure!(
            input.redactor().is_none() || self.stored.is_empty(),
            "--redact needs event logs, and {} holds a saved report or baseline",
            self.location
        );
        let (mut runs, mut first) = (std::mem::take(&mut self.stored), self.first.take());
        // One log at a time has every thread, and only its profile is kept.
        for log in &self.logs {
            let run = first.take().map_or_else(|| self.read(log, input), |run| Ok(Some(run)))?;
            let source = || input.redactor().map_or_else(|| log.path.clone(), |redactor| redactor.source(&log.path));
            runs.extend(run.map(|run| Profile { source: source(), ..Profile::of_run(&run, options, others) }));
        }
        let Self { location, logs, .. } = self;
        if runs.is_empty() {
            return Err(LoadError::NoLogs { path: location, files: logs.len() as u64 }.into());
        }
        Ok(wanted_attempts(runs, input.attempt.as_deref(), location)?)
    }
}

/// Of each application, the attempt that was asked for or else the last; and no unfinished copy of a finished log.
fn wanted_attempts(mut runs: Vec<Profile>, wanted: Option<&str>, path: String) -> Result<Vec<Profile>, LoadError> {
    let attempt = |run: &Profile| run.record.as_ref()?.attempt.clone();
    if let Some(wanted) = wanted.filter(|_| runs.iter().any(|run| attempt(run).is_some())) {
        let found = crate::words::list(runs.iter().filter_map(attempt).unique(), 10);
        runs.retain(|run| attempt(run).is_none_or(|attempt| &*attempt == wanted));
        if runs.is_empty() {
            return Err(LoadError::NoSuchAttempt { path, wanted: wanted.to_owned(), found });
        }
    }
    let standing = |run: &Profile| {
        let record = run.record.as_ref()?;
        Some((
            record.id.clone()?,
            (record.attempt.as_ref().and_then(|attempt| attempt.parse::<u64>().ok()), record.complete),
        ))
    };
    let last = runs.iter().filter_map(standing).into_grouping_map().max();
    runs.retain(|run| standing(run).is_none_or(|(id, own)| last[&id] == own));
    Ok(runs)
}

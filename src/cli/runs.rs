//! The runs at some locations: event logs, saved reports and baseline files, told apart by their content.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use super::input::InputArgs;
use super::progress::ReadProgress;
use crate::compare::Profile;
use crate::compare::profile::Cluster;
use crate::compare::stored::{self, StoredError};
use crate::gate::LostLog;
use crate::load::{self, LoadError};
use crate::report::Options;
use crate::source::{self, Log};
use crate::timeline::Run;

/// Locations that have been listed, and whose logs have not yet been read.
pub(super) struct Found {
    location: String,
    stored: Vec<Profile>,
    /// Among several, zips and downloads are opened only when their turn comes.
    pending: Vec<Log>,
    only_run: Option<Run>,
    /// It is a folder or an archive, where files of other kinds are to be expected.
    holds_several: bool,
}

pub(super) struct Runs {
    /// There is at least one.
    pub profiles: Vec<Profile>,
    pub lost: Vec<LostLog>,
}

impl Found {
    pub(super) fn at(locations: &[PathBuf]) -> anyhow::Result<Self> {
        let files = locations.iter().map(|location| source::list(location)).flatten_ok();
        let files = files.collect::<Result<Vec<_>, _>>().map_err(LoadError::from)?;
        let mut logs = source::group(files.into_iter().unique_by(|file| file.path.clone()).collect());
        if let [only] = &logs[..] {
            logs = source::logs_inside(only).map_err(LoadError::from)?;
        }
        let holds_several = logs.len() > 1;
        let is_at_hand =
            |log: &Log| !holds_several || log.parts.iter().all(|part| part.content.downloads_at_once() == 0);
        let stored = logs.par_iter().map(|log| if is_at_hand(log) { stored_in(log, holds_several) } else { Ok(None) });
        let stored = stored.collect::<anyhow::Result<Vec<_>>>()?;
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

    /// Reads a lone log now, for a caller that has other things to read meanwhile.
    pub(super) fn started(mut self, input: &InputArgs) -> anyhow::Result<Self> {
        self.only_run = self.pending.first().filter(|_| !self.holds_several).map(|log| read(log, input)).transpose()?;
        Ok(self)
    }

    /// Every run. Those with a log are replayed on the `others`.
    pub(super) fn runs(self, input: &InputArgs, options: &Options, others: &[Cluster]) -> anyhow::Result<Runs> {
        let Self { location, mut stored, pending, mut only_run, holds_several } = self;
        let (mut profiles, mut lost) = (Vec::new(), Vec::new());
        // One log at a time has every thread, and only its profile is kept.
        for outer in &pending {
            let logs = if holds_several { source::logs_inside(outer)? } else { vec![outer.clone()] };
            for log in &logs {
                if holds_several && let Some(runs) = stored_in(log, true)? {
                    stored.extend(runs);
                    continue;
                }
                let source = input.redactor().map_or_else(|| log.path.clone(), |redactor| redactor.source(&log.path));
                match only_run.take().map_or_else(|| read(log, input), Ok) {
                    Err(LoadError::NotALog { looks_like, is_lost_log, .. }) if holds_several => {
                        lost.extend(is_lost_log.then_some(LostLog { source, looks_like }));
                    }
                    run => profiles.push(Profile { source, ..Profile::of_run(&run?, options, others) }),
                }
            }
        }
        ensure!(
            input.redactor().is_none() || stored.is_empty(),
            "--redact needs event logs, and {location} holds a saved report or baseline"
        );
        stored.append(&mut profiles);
        if stored.is_empty() {
            return Err(LoadError::NoLogs { path: location, files: pending.len() as u64 }.into());
        }
        Ok(Runs { profiles: wanted_attempts(stored, input.attempt.as_deref(), location)?, lost })
    }
}

/// The runs of a report or baseline file. `None` for anything else.
fn stored_in(log: &Log, is_one_of_several: bool) -> anyhow::Result<Option<Vec<Profile>>> {
    let ([file], cannot_read) = (&log.parts[..], || format!("cannot read {}", log.path)) else { return Ok(None) };
    if !stored::is_stored(&file.content.opening().with_context(cannot_read)?) {
        return Ok(None);
    }
    let runs = match stored::read(&file.bytes()?) {
        Err(StoredError::OtherJson) if is_one_of_several => Vec::new(),
        runs => runs.with_context(cannot_read)?,
    };
    Ok(Some(runs.into_iter().map(|run| Profile { source: log.path.clone(), ..run }).collect()))
}

fn read(log: &Log, input: &InputArgs) -> Result<Run, LoadError> {
    let progress = ReadProgress::new();
    let reading = load::Options { scope: input.scope(), progress: &progress, ..Default::default() };
    reading.progress.begin(log.size());
    let mut run = load::read(log, &reading)?;
    input.redactor().inspect(|redactor| redactor.redact(&mut run));
    Ok(run)
}

/// Of each application, the attempt that was asked for or else the last; and no unfinished copy of a finished log.
fn wanted_attempts(mut runs: Vec<Profile>, wanted: Option<&str>, path: String) -> Result<Vec<Profile>, LoadError> {
    let attempt = |run: &Profile| run.record.as_ref()?.attempt.clone();
    let standing = |run: &Profile| {
        let number = attempt(run).and_then(|attempt| attempt.parse::<u64>().ok());
        run.record.as_ref().and_then(|record| Some((record.id.clone()?, (number, record.complete))))
    };
    let best = |runs: &[Profile]| runs.iter().filter_map(standing).into_grouping_map().max();
    if let Some(wanted) = wanted.filter(|_| runs.iter().any(|run| attempt(run).is_some())) {
        let (found, last) = (crate::words::list(runs.iter().filter_map(attempt).unique(), 10), best(&runs));
        runs.retain(|run| attempt(run).is_none_or(|attempt| &*attempt == wanted));
        if runs.is_empty() {
            return Err(LoadError::NoSuchAttempt { path, wanted: wanted.to_owned(), found });
        }
        for run in &mut runs {
            let is_superseded = standing(run).is_some_and(|(id, (number, _))| number < last[&id].0);
            run.record.iter_mut().for_each(|record| record.failed |= is_superseded);
        }
    }
    let best = best(&runs);
    runs.retain(|run| standing(run).is_none_or(|(id, own)| best[&id] == own));
    Ok(runs)
}

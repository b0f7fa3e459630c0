//! The CI gate, from locations to a verdict.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::runs::{Listing, RunReader, Runs};
use super::{Config, Error, ReadOptions, RequestError};
use crate::gate::{Baseline, CheckedRun, Gate, GateOutcome, Limits, Verdict, baseline_file};
use crate::load::{LoadError, Progress, ensure_running};
use crate::rules::RuleSettings;
use crate::source;
use crate::words::{count, list};

/// What to check, and against what.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CheckRequest {
    /// Event logs or JSON reports, or folders of them. Every application is checked.
    pub logs: Vec<PathBuf>,
    /// Earlier runs: logs, JSON reports, baseline files, or folders of them. By default those of the settings file.
    pub baselines: Vec<PathBuf>,
    /// These override the limits of the settings file.
    pub limits: Limits,
    /// The file to store the runs in, beside those of other applications. Nothing is replaced if the gate fails.
    pub save_baseline: Option<PathBuf>,
    /// How to read the logs.
    pub read: ReadOptions,
}

impl CheckRequest {
    /// The baselines that apply. Saving is how a change is accepted, so it ignores those of the settings file.
    pub(crate) fn baselines_under(&self, config: &Config) -> Result<Vec<PathBuf>, Error> {
        let has_own = !self.baselines.is_empty() || self.save_baseline.is_some();
        Ok(if has_own { self.baselines.clone() } else { config.check()?.baselines })
    }
}

/// Holds each application against its budgets and baselines.
///
/// The verdict is a pass only if every input was read, identified and held against every limit that applies to it.
pub fn check(request: &CheckRequest, config: &Config, progress: &dyn Progress) -> Result<GateOutcome, Error> {
    let (settings, places) = (config.check()?, request.baselines_under(config)?);
    let requested = request.limits.validated().map_err(RequestError::Invalid)?;
    let is_saving = request.save_baseline.is_some();
    let has_baselines = !places.is_empty() || is_saving;
    if !has_baselines && requested == Limits::default() && settings.is_empty() {
        return Err(RequestError::NothingToCheck.into());
    } else if !has_baselines && requested.max_regression.is_some() {
        return Err(RequestError::NoBaseline.into());
    } else if request.read.redact && (is_saving || settings.names_applications()) {
        return Err(RequestError::RedactionHidesNames.into());
    }

    let mut notes = Vec::new();
    let (Runs { applications: runs, unchecked, .. }, baselines) = read(request, &places, config, progress, &mut notes)?;
    let names = runs.iter().map(|checked| checked.run.name_to_match());
    let limits = names.clone().map(|name| settings.limits(name, &requested)).collect_vec();
    if !has_baselines && !limits.iter().any(Limits::has_budgets) && !settings.names_applications() {
        return Err(RequestError::NothingToCheck.into());
    }
    for rule in limits.iter().flat_map(Limits::denied).unique() {
        ensure_can_fire(rule, &config.options.rules)?;
    }
    let has_named_limits = settings.names_applications();
    let gate = Gate {
        runs: &runs,
        unchecked: &unchecked,
        baselines: &baselines,
        limits: &limits,
        is_saving,
        has_named_limits,
    };
    let mut outcome = gate.judge();
    outcome.notes.append(&mut notes);
    let unused = settings.unused(names);
    if !unused.is_empty() {
        let (file, unused) = (config.path().display(), list(unused, 5));
        outcome.notes.push(format!("{file} has limits for {unused}, which no log here is named."));
    }
    ensure_running(progress)?;
    if let Some(file) = &request.save_baseline {
        let unread = unchecked.first().map(|input| format!("{} cannot be read", input.source));
        outcome.notes.push(save(&runs, unread, file, outcome.verdict)?);
    }
    Ok(outcome)
}

fn ensure_can_fire(rule: &str, settings: &RuleSettings) -> Result<(), RequestError> {
    if settings.rules_off().any(|off| off == rule) {
        Err(RequestError::Invalid(format!("rule `{rule}` is denied, but turned off under [rules]")))
    } else if settings.ambiguous.contains(rule) {
        Err(RequestError::Invalid(format!(
            "rule `{rule}` is denied, and has a share of 1 under [rules]: write 1% or 100%"
        )))
    } else {
        Ok(())
    }
}

fn read(
    request: &CheckRequest,
    places: &[PathBuf],
    config: &Config,
    progress: &dyn Progress,
    notes: &mut Vec<String>,
) -> Result<(Runs, Vec<Baseline>), Error> {
    let reader = RunReader::new(&request.read, &config.options, progress);
    let (checked, stored) = std::thread::scope(|scope| {
        let stored = scope.spawn(|| places.chunks(1).map(Listing::of).collect_vec());
        let checked = Listing::of(&request.logs).and_then(|listing| reader.start(listing));
        (checked, stored.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let (checked, mut baselines) = (checked?, Vec::new());
    for (listing, place) in stored.into_iter().zip(places) {
        let unusable = |error: Error| if error.is_cancelled() { error } else { Error::Baseline(Box::new(error)) };
        let Runs { applications, unchecked, .. } =
            listing.and_then(|listing| reader.runs(listing, &[])).map_err(unusable)?;
        notes.extend(unchecked.iter().map(|input| format!("A baseline was left out. {}", input.reason)));
        // A rolling log is a folder too.
        let is_named = matches!(&applications[..], [only] if !place.is_dir() || Path::new(&only.run.source) == place);
        baselines.extend(applications.into_iter().map(|checked| Baseline { run: checked.run, is_named }));
    }
    let clusters = baselines.iter().map(|baseline| baseline.run.cluster).unique().collect_vec();
    let mut runs = reader.runs(checked, &clusters)?;
    let path = request.logs.iter().map(|log| source::display(log)).join(", ");
    let saved = runs.applications.extract_if(.., |checked| checked.run.record.is_none());
    runs.other_files.extend(saved.map(|checked| checked.run.source).unique());
    if runs.applications.is_empty() {
        return Err(RequestError::BaselineAsRun(path).into());
    }
    let has_attempts =
        runs.applications.iter().filter_map(|checked| checked.run.record.as_ref()).any(|run| run.attempt.is_some());
    if let Some(wanted) = request.read.attempt.clone().filter(|_| !has_attempts) {
        return Err(LoadError::NoSuchAttempt { path, wanted, found: "no numbered attempts".to_owned() }.into());
    }
    if !runs.other_files.is_empty() {
        let files = count(runs.other_files.len() as u64, "file");
        notes.push(format!("Skipped {files} without a run to check: {}.", list(&runs.other_files, 5)));
    }
    Ok((runs, baselines))
}

/// Says what it did.
fn save(runs: &[CheckedRun], unread: Option<String>, file: &Path, verdict: Verdict) -> Result<String, Error> {
    let (runs, name) = (runs.iter().map(|checked| &checked.run).collect_vec(), file.display().to_string());
    let flaw = runs.iter().find_map(|run| Some(format!("{} {}", run.source, run.flaw()?)));
    if let Some(reason) = flaw.or(unread) {
        return Ok(format!("{name} was not written, because {reason}."));
    } else if verdict == Verdict::Fail && file.exists() {
        return Ok(format!(
            "{name} was not replaced, because the gate failed. To accept the change, save it without --baseline."
        ));
    }
    baseline_file::save(&runs, file).map_err(|error| Error::Write { path: name, source: error.into() })
}

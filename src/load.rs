//! From a location to a run: picks the log that the user means, and feeds its parts through the reader.

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::Path;

use itertools::Itertools;

use crate::eventlog::{self, Event, ReadError, Reader, Sink, Tally};
use crate::secrets::Scrubber;
use crate::source::{self, File, Log, SourceError};
use crate::timeline::{Builder, DATABRICKS_TAGS, Run, Scope, ScopeError};
use crate::units::Timestamp;
use crate::words;

/// Ends every message about a path that holds no log.
pub const WHERE_LOGS_LIVE: &str = "\
Spark writes event logs to spark.eventLog.dir when spark.eventLog.enabled is true.
  History Server  the Download button beside an application
  EMR             hdfs:///var/log/spark/apps/ (not the S3 prefix with containers/ and steps/)
  Dataproc        gs://BUCKET/CLUSTER-UUID/spark-job-history/
  Databricks      DESTINATION/CLUSTER-ID/eventlog/, with cluster log delivery on";

/// After this many, a folder is plainly a job for `batch`, and its other logs are not opened.
const MAX_APPLICATIONS_NAMED: usize = 10;

/// The parts of a log that are downloading while an earlier one is parsed.
const PARTS_AHEAD: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("{0} does not exist{hint}", hint = scheme_hint(.0))]
    Missing(String),
    #[error(transparent)]
    Source(SourceError),
    #[error("cannot read {path}")]
    Read { path: String, source: ReadError },
    #[error("{path} is not a Spark event log: it looks like {looks_like}")]
    NotALog {
        path: String,
        looks_like: &'static str,
        /// Its name or its first bytes say that it was meant to be one.
        is_lost_log: bool,
    },
    #[error("{path} holds no Spark event log: {}", why_no_logs(path, *files))]
    NoLogs { path: String, files: u64 },
    #[error("{path} holds several applications:\n  {}\nName one of them, or rank them all with `emberlens batch {path}`", applications.join("\n  "))]
    SeveralApplications { path: String, applications: Vec<String> },
    #[error("{path} has no attempt {wanted}; it has {found}")]
    NoSuchAttempt { path: String, wanted: String, found: String },
    #[error(transparent)]
    Scope(#[from] ScopeError),
}

fn scheme_hint(path: &str) -> &'static str {
    match path.split_once(":/") {
        Some(("dbfs", _)) => ". dbfs: is not read; use the cloud URL behind it",
        Some((scheme, rest)) if scheme.len() > 1 && !rest.starts_with('/') => ". A URL needs two slashes, as in s3://",
        _ => "",
    }
}

fn why_no_logs(path: &str, files: u64) -> String {
    match files {
        1.. => format!("no event in its {}", words::count(files, "file")),
        0 if path.starts_with("http://") || path.starts_with("https://") => {
            "the server lists no application".to_owned()
        }
        0 if path.contains('*') => "`*` is not expanded in a URL. Name the folder, and narrow with --name".to_owned(),
        0 if source::is_url(path.as_ref()) => {
            "nothing is stored there. Check the spelling: letter case counts, and a folder's name must be whole"
                .to_owned()
        }
        0 => "it is empty".to_owned(),
    }
}

impl LoadError {
    /// Whether the user is looking in the wrong place, and is helped by [`WHERE_LOGS_LIVE`].
    pub fn is_wrong_place(&self) -> bool {
        matches!(self, Self::Missing(_) | Self::NotALog { .. } | Self::NoLogs { .. })
    }
}

impl From<SourceError> for LoadError {
    fn from(error: SourceError) -> Self {
        if error.source.kind() == io::ErrorKind::NotFound { Self::Missing(error.path) } else { Self::Source(error) }
    }
}

/// Hears how reading goes, in bytes as stored.
pub trait Progress: Sync {
    fn begin(&self, _total: Option<u64>) {}
    fn advance(&self, _bytes: u64) {}
}

impl Progress for () {}

/// What to read, and with what.
#[derive(Clone)]
pub struct Options<'a> {
    /// The attempt to take of several; by default the last.
    pub attempt: Option<String>,
    pub scope: Scope,
    pub threads: usize,
    pub progress: &'a dyn Progress,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { attempt: None, scope: Scope::default(), threads: rayon::current_num_threads(), progress: &() }
    }
}

/// The run of the one application at `location`.
pub fn load(location: &Path, options: &Options) -> Result<Run, LoadError> {
    let (path, logs) = (source::display(location), source::find(location)?);
    let (log, attempts) = match &logs[..] {
        [only] => (only, Vec::new()),
        _ => choose_attempt(&path, &logs, options.attempt.as_deref())?,
    };
    options.progress.begin(log.size());
    let mut run = read(log, options)?;
    let application = &mut run.application;
    if let Some(wanted) = options.attempt.clone().filter(|wanted| application.attempt.as_deref() != Some(wanted)) {
        let found =
            application.attempt.as_ref().map_or("no numbered attempts".to_owned(), |only| format!("only {only}"));
        return Err(LoadError::NoSuchAttempt { path, wanted, found });
    }
    application.superseded = attempts.last().is_some_and(|last| application.attempt.as_deref() != Some(last));
    application.attempts_found = attempts.into_iter().map(Into::into).collect();
    Ok(run)
}

/// The run that one log records.
pub fn read(log: &Log, options: &Options) -> Result<Run, LoadError> {
    finish(log, options, build(log, options, &mut |_| ControlFlow::Continue(()))?)
}

/// The run that one log records or, if its opening events show an application that is not wanted, whose it is.
pub fn read_if(
    log: &Log,
    options: &Options,
    is_wanted: &(dyn Fn(&Identity) -> bool + Sync),
) -> Result<Result<Run, Identity>, LoadError> {
    let (mut opening, mut unwanted) = (Some(Opening::default()), None);
    let built = build(log, options, &mut |event| {
        if let Some(identity) = opening.as_mut().and_then(|opening| opening.identity(event)) {
            (opening, unwanted) = (None, Some(identity).filter(|identity| !is_wanted(identity)));
        }
        if unwanted.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    match unwanted.or(opening.map(|_| Identity::default()).filter(|nobody| !is_wanted(nobody))) {
        Some(identity) => Ok(Err(identity)),
        None => finish(log, options, built).map(Ok),
    }
}

fn build(
    log: &Log,
    options: &Options,
    watch: &mut (dyn FnMut(&Event) -> ControlFlow<()> + Send),
) -> Result<(Builder, Tally), LoadError> {
    let mut builder = Builder::default();
    let tally = stream(log, options, &mut |event| {
        watch(&event)?;
        builder.push(event);
        ControlFlow::Continue(())
    })?;
    Ok((builder, tally))
}

fn finish(log: &Log, options: &Options, (mut builder, tally): (Builder, Tally)) -> Result<Run, LoadError> {
    builder.count_reading(tally, log.missing_parts, log.compacted_parts);
    Ok(builder.finish(&options.scope)?)
}

/// Who a log belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Identity {
    pub id: Option<String>,
    pub attempt: Option<String>,
    pub name: Option<String>,
    pub user: Option<String>,
    pub start: Option<Timestamp>,
    /// A Databricks application is known by its cluster's tags, and not by its own name and user.
    pub databricks: bool,
}

/// Follows a log's first events.
#[derive(Default)]
struct Opening {
    scrubber: Scrubber,
    databricks: bool,
}

impl Opening {
    /// `None` while a later event may yet tell.
    fn identity(&mut self, event: &Event) -> Option<Identity> {
        match event {
            Event::Environment(environment) => {
                for (name, value) in environment.settings() {
                    self.scrubber.learn(name, value);
                    self.databricks |= name.starts_with(DATABRICKS_TAGS);
                }
                None
            }
            Event::ApplicationStart(start) => {
                let [id, attempt, name, user] = [&start.id, &start.attempt, &start.name, &start.user]
                    .map(|text| text.as_ref().map(|text| self.scrubber.scrub(text).into_owned()));
                Some(Identity { id, attempt, name, user, start: start.time, databricks: self.databricks })
            }
            Event::JobStart(_) | Event::TaskEnd(_) => Some(Identity::default()),
            _ => None,
        }
    }
}

/// Reads only a log's opening events.
pub fn identify(log: &Log) -> Result<Identity, LoadError> {
    let options = Options { attempt: None, scope: Scope::default(), threads: 1, progress: &() };
    Ok(read_if(log, &options, &|_| false)?.err().unwrap_or_default())
}

/// The log of the wanted attempt, and the names of all attempts if there are several.
fn choose_attempt<'a>(path: &str, logs: &'a [Log], wanted: Option<&str>) -> Result<(&'a Log, Vec<String>), LoadError> {
    let mut found = Vec::new();
    let mut applications = std::collections::BTreeMap::new();
    for log in logs {
        let identity = match identify(log) {
            Err(LoadError::NotALog { .. }) => continue,
            identity => identity?,
        };
        let label = format!("{} ({})", log.path, identity.name.as_deref().unwrap_or("no name"));
        applications.entry(identity.id.clone().unwrap_or_else(|| log.path.clone())).or_insert(label);
        found.push((identity, log));
        if applications.len() > MAX_APPLICATIONS_NAMED {
            break;
        }
    }
    if applications.len() > 1 {
        let more = (applications.len() > MAX_APPLICATIONS_NAMED).then(|| "and more".to_owned());
        let applications = applications.into_values().sorted().take(MAX_APPLICATIONS_NAMED).chain(more).collect();
        return Err(LoadError::SeveralApplications { path: path.to_owned(), applications });
    }
    // Of several copies of one attempt, the finished and then the largest sorts last.
    found.sort_by_key(|(identity, log)| {
        let number = identity.attempt.as_ref().and_then(|attempt| attempt.parse::<u64>().ok());
        (number, identity.start, !log.in_progress, log.size())
    });
    let mut attempts: Vec<_> = found.iter().filter_map(|(identity, _)| identity.attempt.clone()).dedup().collect();
    if attempts.len() < 2 {
        attempts.clear();
    }
    let is_wanted =
        |identity: &Identity| attempts.is_empty() || wanted.is_none() || identity.attempt.as_deref() == wanted;
    match (found.iter().rfind(|(identity, _)| is_wanted(identity)), wanted) {
        (Some((_, log)), _) => Ok((log, attempts)),
        (None, Some(wanted)) if !found.is_empty() => Err(LoadError::NoSuchAttempt {
            path: path.to_owned(),
            wanted: wanted.to_owned(),
            found: words::list(attempts, 10),
        }),
        (None, _) => Err(LoadError::NoLogs { path: path.to_owned(), files: logs.len() as u64 }),
    }
}

fn stream(log: &Log, options: &Options, sink: &mut Sink) -> Result<Tally, LoadError> {
    let (mut tally, mut looks_like, mut stopped) = (Tally::default(), None, false);
    for (at, part) in log.parts.iter().enumerate() {
        // The first part may show that the others are not wanted.
        log.parts[at + 1..].iter().take(at.min(PARTS_AHEAD)).for_each(|next| next.content.prefetch());
        let mut reader = Reader::default();
        let mut sink = |event| {
            let flow = sink(event);
            stopped = flow.is_break();
            flow
        };
        read_part(&mut reader, part, options, &mut sink)?;
        tally += reader.finish(&mut sink);
        if stopped {
            break;
        } else if tally.events == 0 {
            looks_like = looks_like
                .or(Some((eventlog::lookalike(reader.opening(), &tally), eventlog::is_lost_log(reader.opening()))));
        }
    }
    match looks_like {
        Some((looks_like, is_lost_log)) if tally.events == 0 => Err(LoadError::NotALog {
            path: log.path.clone(),
            looks_like,
            is_lost_log: is_lost_log || log.has_log_name(),
        }),
        _ => Ok(tally),
    }
}

fn read_part(reader: &mut Reader, part: &File, options: &Options, sink: &mut Sink) -> Result<(), LoadError> {
    let mut result = Ok(());
    let opened = part.content.read_from(0, &mut |input| {
        result = reader.read(&mut Counted { input, progress: options.progress }, options.threads, sink);
    });
    opened.map_err(ReadError::from).and(result).map_err(|source| LoadError::Read { path: part.path.clone(), source })
}

struct Counted<'a> {
    input: &'a mut (dyn Read + Send),
    progress: &'a dyn Progress,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&bytes| self.progress.advance(bytes as u64))
    }
}

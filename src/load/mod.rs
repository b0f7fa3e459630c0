//! From a location to a run: picks the log that the user means, and feeds its parts through the reader.

mod error;
mod identity;
pub(crate) mod schedule;

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::Path;

pub use error::LoadError;
pub(crate) use error::{WHERE_LOGS_LIVE, guarded};
pub(crate) use identity::Identity;
use identity::Opening;
use itertools::Itertools;

use crate::eventlog::{self, Event, ReadError, Reader, Sink, Tally, sparklens};
use crate::identity::{Recording, RunId, applications};
use crate::source::{self, File, Log};
use crate::timeline::{Builder, EarlierAttempt, Scope};
use crate::units::{Millis, Text};
use crate::words;

/// After this many, a folder is plainly a job for `batch`, and its other logs are not opened.
const MAX_APPLICATIONS_NAMED: usize = 10;

/// Each is read whole, to say how it ended.
const MAX_EARLIER_ATTEMPTS: usize = 4;

/// Enough to tell a Sparklens summary. A whole page keeps the later reads aligned.
const OPENING_BYTES: u64 = 4096;

/// The parts of a log that are downloading while an earlier one is parsed.
const PARTS_AHEAD: usize = 4;

/// One attempt of one application, for [`Report::new`](crate::report::Report::new). Its fields may change.
pub type Run = crate::timeline::Run;

/// Hears how reading goes, and can stop the work.
pub trait Progress: Sync {
    /// The bytes to read, as stored, if that is known.
    fn begin(&self, _total: Option<u64>) {}

    /// So many more bytes have been read.
    fn advance(&self, _bytes: u64) {}

    /// The logs to read, if there are several.
    fn begin_logs(&self, _logs: u64) {}

    /// One of them is done.
    fn finish_log(&self) {}

    /// Asked between any two small steps. Once it is true, the work ends with an error.
    fn is_cancelled(&self) -> bool {
        false
    }
}

impl Progress for () {}

pub(crate) fn ensure_running(progress: &dyn Progress) -> Result<(), LoadError> {
    if progress.is_cancelled() { Err(LoadError::Cancelled) } else { Ok(()) }
}

/// What to read, and with what.
#[derive(Clone)]
pub struct Options<'a> {
    /// The attempt to take of several; by default the last.
    pub attempt: Option<String>,
    /// The jobs to keep; by default all.
    pub scope: Scope,
    /// How many threads decode the log.
    pub threads: usize,
    /// Hears how reading goes, and can stop it.
    pub progress: &'a dyn Progress,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { attempt: None, scope: Scope::default(), threads: rayon::current_num_threads(), progress: &() }
    }
}

/// The run of the one application at `location`. [`EventLog`](crate::EventLog) offers more.
///
/// ```
/// use emberlens::load::{self, Options};
/// use emberlens::report::Report;
///
/// let run = load::load("testdata/jobs/demo.zstd".as_ref(), &Options::default())?;
/// let report = Report::new(&run, &Default::default());
/// assert_eq!(report.cluster.peak_executors, 4);
/// println!("{}", report.verdict);
/// # Ok::<(), load::LoadError>(())
/// ```
pub fn load(location: &Path, options: &Options) -> Result<Run, LoadError> {
    load_one_of(source::display(location), &source::find(location)?, options)
}

/// The run of the one application among the logs at `path`.
pub(crate) fn load_one_of(path: String, logs: &[Log], options: &Options) -> Result<Run, LoadError> {
    let (log, attempts) = match logs {
        [only] => (only, Vec::new()),
        _ => choose_attempt(&path, logs, options.attempt.as_deref())?,
    };
    options.progress.begin(log.size());
    let mut run = read(log, options)?;
    let application = &mut run.application;
    if let Some(wanted) = options.attempt.clone().filter(|wanted| application.attempt.as_deref() != Some(wanted)) {
        let found =
            application.attempt.as_ref().map_or("no numbered attempts".to_owned(), |only| format!("only {only}"));
        return Err(LoadError::NoSuchAttempt { path, wanted, found });
    }
    let own = attempts.iter().position(|(name, _)| application.attempt.as_ref() == Some(name)).unwrap_or(0);
    application.superseded = attempts.last().is_some_and(|(last, _)| application.attempt.as_ref() != Some(last));
    application.earlier_attempts = earlier_attempts(&attempts[own.saturating_sub(MAX_EARLIER_ATTEMPTS)..own], options)?;
    application.attempts_found = attempts.into_iter().map(|(name, _)| name).collect();
    Ok(run)
}

/// How they ended. One that cannot be read is still among the attempts found.
fn earlier_attempts(attempts: &[NamedAttempt], options: &Options) -> Result<Vec<EarlierAttempt>, LoadError> {
    let whole = Options { scope: Scope::default(), ..options.clone() };
    let read = attempts.iter().filter_map(|(id, log)| {
        let run = read(log, &whole).ok()?;
        Some(EarlierAttempt { id: id.clone(), wall: run.application.span.length(), error: run.last_error().cloned() })
    });
    let earlier = read.collect();
    ensure_running(options.progress)?;
    Ok(earlier)
}

/// The run that one log records.
pub(crate) fn read(log: &Log, options: &Options) -> Result<Run, LoadError> {
    finish(log, options, build(log, options, &mut |_| ControlFlow::Continue(()))?)
}

/// What [`read_if`] made of a log.
pub(crate) enum Filtered {
    Kept(Box<Run>),
    Unwanted(Identity),
}

/// The run that one log records or, if its opening events show an application that is not wanted, whose it is.
pub(crate) fn read_if(
    log: &Log,
    options: &Options,
    is_wanted: &(dyn Fn(&Identity) -> bool + Sync),
) -> Result<Filtered, LoadError> {
    let (mut opening, mut unwanted) = (Some(Opening::default()), None);
    let built = build(log, options, &mut |event| {
        if let Some(identity) = opening.as_mut().and_then(|opening| opening.identity(event)) {
            (opening, unwanted) = (None, Some(identity).filter(|identity| !is_wanted(identity)));
        }
        if unwanted.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    match unwanted.or(opening.map(|_| Identity::default()).filter(|nobody| !is_wanted(nobody))) {
        Some(identity) => Ok(Filtered::Unwanted(identity)),
        None => Ok(Filtered::Kept(Box::new(finish(log, options, built)?))),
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

/// Reads only a log's opening events.
pub(crate) fn identify(log: &Log) -> Result<Identity, LoadError> {
    let options = Options { attempt: None, scope: Scope::default(), threads: 1, progress: &() };
    match read_if(log, &options, &|_| false)? {
        Filtered::Unwanted(identity) => Ok(identity),
        Filtered::Kept(_) => Ok(Identity::default()),
    }
}

/// A log of which only the opening events have been read.
struct Opened<'a>(Identity, &'a Log);

impl<'a> Recording for Opened<'a> {
    fn run_id(&self) -> RunId {
        let Identity { id, attempt, name, start, .. } = &self.0;
        let [application, attempt, name] = [id, attempt, name].map(|text| text.as_deref().map(Into::into));
        RunId { application, attempt, start: *start, name }
    }

    fn final_length(&self) -> Option<Millis> {
        None
    }

    fn fullness(&self) -> impl Ord + use<'a> {
        (!self.1.in_progress, self.1.size())
    }
}

type NamedAttempt<'a> = (Text, &'a Log);

/// The log of the wanted attempt, and all attempts if there are several.
fn choose_attempt<'a>(
    path: &str,
    logs: &'a [Log],
    wanted: Option<&str>,
) -> Result<(&'a Log, Vec<NamedAttempt<'a>>), LoadError> {
    let (mut opened, mut ids) = (Vec::new(), BTreeSet::new());
    for log in logs {
        let identity = match identify(log) {
            Err(LoadError::NotALog { .. }) => continue,
            identity => identity?,
        };
        ids.insert(identity.id.clone().unwrap_or_else(|| log.path.clone()));
        opened.push(Opened(identity, log));
        if ids.len() > MAX_APPLICATIONS_NAMED {
            break;
        }
    }
    let mut applications = applications(opened);
    if applications.len() > 1 {
        let label = |Opened(identity, log): &Opened| {
            format!("{} ({})", log.path, identity.name.as_deref().unwrap_or("no name"))
        };
        let more = (applications.len() > MAX_APPLICATIONS_NAMED).then(|| "and more".to_owned());
        let labels = applications.iter().map(|attempts| label(&attempts.last.log)).sorted();
        let applications = labels.take(MAX_APPLICATIONS_NAMED).chain(more).collect();
        return Err(LoadError::SeveralApplications { path: path.to_owned(), applications });
    }
    let attempts = applications.pop().ok_or(LoadError::NoLogs { path: path.to_owned(), files: logs.len() as u64 })?;
    if attempts.superseded.is_empty() {
        return Ok((attempts.last.log.1, Vec::new()));
    }
    let named = attempts.iter().filter_map(|attempt| Some((attempt.id.attempt.clone()?, attempt.log.1)));
    let names = named.dedup_by(|a, b| a.0 == b.0).collect_vec();
    match attempts.choose(wanted) {
        Some((attempt, _)) => Ok((attempt.log.1, names)),
        None => Err(LoadError::NoSuchAttempt {
            path: path.to_owned(),
            wanted: wanted.unwrap_or_default().to_owned(),
            found: words::list(names.iter().map(|(name, _)| name), 10),
        }),
    }
}

fn stream(log: &Log, options: &Options, sink: &mut Sink) -> Result<Tally, LoadError> {
    let (mut tally, mut not_a_log, mut stopped) = (Tally::default(), None, false);
    for (at, part) in log.parts.iter().enumerate() {
        // The first part may show that the others are not wanted.
        for next in log.parts[at + 1..].iter().take(at.min(PARTS_AHEAD)) {
            next.content.prefetch();
        }
        let mut reader = Reader::default();
        let mut sink = |event| {
            let flow = sink(event);
            stopped = flow.is_break();
            flow
        };
        tally.is_summary |= read_part(&mut reader, part, options, &mut sink)?;
        tally += reader.finish(&mut sink);
        let opening = reader.opening();
        let is_container = at == 0 && eventlog::is_container(opening);
        if is_container || tally.events == 0 && not_a_log.is_none() {
            not_a_log = Some(LoadError::NotALog {
                path: log.path.clone(),
                looks_like: eventlog::lookalike(opening, &tally),
                is_lost_log: log.has_log_name() || eventlog::is_lost_log(opening, &tally) && !log.is_surely_other(),
            });
        }
        if is_container {
            tally.events = 0;
        }
        if stopped || is_container {
            break;
        }
    }
    not_a_log.filter(|_| tally.events == 0).map_or(Ok(tally), Err)
}

/// Returns whether it was a Sparklens summary.
fn read_part(reader: &mut Reader, part: &File, options: &Options, sink: &mut Sink) -> Result<bool, LoadError> {
    let mut result = Ok(false);
    let opened = part.content.read_from(0, &mut |input| {
        result = read_input(reader, &mut Counted { input, progress: options.progress }, options.threads, sink);
    });
    ensure_running(options.progress)?;
    opened.map_err(ReadError::from).and(result).map_err(|source| LoadError::Read { path: part.path.clone(), source })
}

fn read_input(reader: &mut Reader, input: &mut Counted, threads: usize, sink: &mut Sink) -> Result<bool, ReadError> {
    let mut bytes = Vec::new();
    input.take(OPENING_BYTES).read_to_end(&mut bytes)?;
    let is_summary = sparklens::is_summary(&bytes);
    if is_summary {
        input.read_to_end(&mut bytes)?;
        bytes = sparklens::to_event_log(&bytes)?;
    }
    reader.read(&mut Read::chain(&bytes[..], input), threads, sink)?;
    Ok(is_summary)
}

struct Counted<'a> {
    input: &'a mut (dyn Read + Send),
    progress: &'a dyn Progress,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.progress.is_cancelled() {
            return Ok(0);
        }
        let bytes = self.input.read(buffer)?;
        self.progress.advance(bytes as u64);
        Ok(bytes)
    }
}

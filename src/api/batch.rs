//! Many applications at once, from their locations to one report.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Config, Error, ReadOptions, RequestError};
use crate::analysis::Analysis;
use crate::fleet::exchange::{self, ExchangeError};
use crate::fleet::{self, Cache, Filter, FleetReport, Found, Location, LogReader, Matcher, Pages, Scan};
use crate::load::{self, LoadError, Progress, ensure_running};
use crate::redact::Redactor;
use crate::report::Report;
use crate::source::{self, File, SourceError};
use crate::timeline::Scope;
use crate::{files, render};

const DASHBOARD: &str = "index.html";

/// Which applications to rank, and what to write on the way.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BatchRequest {
    /// Folders, logs or archives, URLs of object stores or HDFS, or addresses of History Servers.
    pub locations: Vec<PathBuf>,
    /// A file that names further locations, one on each line.
    pub location_list: Option<PathBuf>,
    /// Which applications count.
    pub filter: Filter,
    /// How to read the logs. It takes no attempt, since all attempts of an application add up.
    pub read: ReadOptions,
    /// Where to keep what has been read, for the next batch. Nothing that is redacted is kept.
    pub cache: CacheLocation,
    /// A folder for an HTML report of each application, with the dashboard as its `index.html`.
    pub pages: Option<PathBuf>,
    /// The rows in each table of that dashboard.
    pub dashboard_rows: Option<usize>,
    /// This is one piece of a larger batch: it may be empty, and gets no dashboard.
    pub partial: bool,
    /// The locations hold the NDJSON of earlier batches, and no logs.
    pub merge: bool,
}

/// Where a batch keeps what it has read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CacheLocation {
    /// Nowhere: every log is read anew.
    #[default]
    Off,
    /// `emberlens` in the user's cache folder.
    User,
    /// This folder.
    Folder(PathBuf),
}

/// The result of a batch.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BatchOutcome {
    /// The applications, ranked. A log that could not be read is an entry of it, and no error.
    pub report: FleetReport,
    /// Why the cache could not be written, which leaves the report as it is.
    pub cache_error: Option<String>,
}

/// Ranks every application at some locations by its waste.
pub fn batch(request: &BatchRequest, config: &Config, progress: &dyn Progress) -> Result<BatchOutcome, Error> {
    ensure_running(progress)?;
    Batch::find(request, config)?.run(progress)
}

/// A batch whose locations have been listed, and whose logs have not been read.
pub(crate) struct Batch<'a> {
    request: &'a BatchRequest,
    reader: LogReader,
    found: Found,
}

impl<'a> Batch<'a> {
    pub fn find(request: &'a BatchRequest, config: &Config) -> Result<Self, Error> {
        request.validate()?;
        let reader = LogReader {
            options: config.options.clone(),
            scope: request.read.scope.clone(),
            filter: Matcher::new(&request.filter).map_err(|error| RequestError::Invalid(error.to_string()))?,
            pages: request.pages.as_deref().map(|folder| prepare_pages(folder, request.read.redact)).transpose()?,
            redactor: request.read.redact.then(Redactor::default),
        };
        Ok(Self { request, reader, found: if request.merge { Found::default() } else { request.find()? } })
    }

    /// The paths of the event logs with this file name. Other files, such as an earlier report, may lie among them.
    pub fn logs_named(&self, name: &std::ffi::OsStr) -> impl Iterator<Item = &Path> {
        let files = self.found.logs.iter().flat_map(|log| &log.parts).filter(move |file| name == file.name());
        let is_log =
            |path: &&Path| source::find(path).is_ok_and(|logs| logs.iter().any(|log| load::identify(log).is_ok()));
        files.map(|file| Path::new(&file.path)).filter(is_log)
    }

    /// What other machines need to share out the work.
    pub fn sources(&self) -> Result<Sources<'_>, Error> {
        if self.request.read.redact {
            return Err(RequestError::RedactionInPieces.into());
        } else if self.found.logs.is_empty() {
            return Err(self.request.no_logs(0));
        }
        Ok(Sources(self))
    }

    pub fn run(&self, progress: &dyn Progress) -> Result<BatchOutcome, Error> {
        let request = self.request;
        let scan = if request.merge { self.merge()? } else { self.read(progress) };
        ensure_running(progress)?;
        if let Some((page, reason)) = scan.page_error {
            return Err(cannot_write(&page, io::Error::other(reason)));
        } else if scan.entries.is_empty() && scan.skipped.filtered_out == 0 && !request.partial {
            return Err(request.no_logs(scan.skipped.other_files));
        }
        let report = FleetReport::new(scan.entries, scan.skipped, &self.reader.options);
        if let Some(folder) = &request.pages
            && !request.partial
        {
            let index = folder.join(DASHBOARD);
            files::replace(&index, |out| render::fleet_dashboard(&report, "", request.dashboard_rows, out))
                .map_err(|error| cannot_write(&index, error))?;
        }
        Ok(BatchOutcome { report, cache_error: scan.cache_error })
    }

    fn read(&self, progress: &dyn Progress) -> Scan {
        let cache = self.open_cache();
        let scan = fleet::scan(&self.found, &self.reader, cache.as_ref().ok().and_then(Option::as_ref), progress);
        Scan { cache_error: cache.err().or(scan.cache_error), ..scan }
    }

    fn open_cache(&self) -> Result<Option<Cache>, String> {
        let folder = match &self.request.cache {
            _ if self.request.read.redact => return Ok(None),
            CacheLocation::Off => return Ok(None),
            CacheLocation::User => dirs::cache_dir().ok_or("this user has no cache folder")?.join("emberlens"),
            CacheLocation::Folder(folder) => folder.clone(),
        };
        let cache = Cache::open(&folder, &self.reader.settings());
        cache.map(Some).map_err(|error| format!("cannot write to {}: {error}", folder.display()))
    }

    fn merge(&self) -> Result<Scan, Error> {
        let files: Vec<_> = self.request.locations.iter().map(|location| list(location)).flatten_ok().try_collect()?;
        let mut scan = Scan::default();
        for file in files.iter().unique_by(|file| &file.path) {
            parse(file, |text| exchange::read_entries(text, &mut scan))?;
        }
        scan.retain(&self.reader.filter);
        Ok(scan)
    }
}

pub(crate) struct Sources<'a>(&'a Batch<'a>);

impl Sources<'_> {
    /// A line for each, which [`BatchRequest::location_list`] takes.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        exchange::write_sources(self.0.found.logs.iter().filter(|log| self.0.reader.filter.may_keep(log)), out)
    }

    /// Why some locations could not be listed.
    pub fn failures(&self) -> Vec<String> {
        self.0.found.failures.iter().map(|error| format!("{error}: {}", error.source)).collect()
    }
}

impl BatchRequest {
    fn validate(&self) -> Result<(), RequestError> {
        let Filter { since, until, min_size, max_size, .. } = self.filter;
        if self.locations.is_empty() && self.location_list.is_none() {
            Err(RequestError::Invalid("a batch needs a location".to_owned()))
        } else if self.merge && self.location_list.is_some() {
            Err(RequestError::Invalid("a merge takes no list of locations".to_owned()))
        } else if self.read.attempt.is_some() {
            Err(RequestError::AttemptInBatch)
        } else if self.read.redact && (self.partial || self.merge) {
            Err(RequestError::RedactionInPieces)
        } else if self.merge && self.read.scope != Scope::default() {
            Err(RequestError::Invalid("narrowing needs the logs: give it to the runs that read them".to_owned()))
        } else if since.zip(until).is_some_and(|(since, until)| since >= until) {
            Err(RequestError::EmptyPeriod)
        } else if min_size.zip(max_size).is_some_and(|(min, max)| min > max) {
            Err(RequestError::EmptySizeRange)
        } else {
            Ok(())
        }
    }

    /// A place that cannot be listed is an entry of the report, unless the request names it and there is no other.
    fn find(&self) -> Result<Found, Error> {
        let mut places =
            self.locations.iter().map(|location| Location { location: location.clone(), alone: false }).collect_vec();
        if let Some(location) = &self.location_list {
            for file in list(location)? {
                places.extend(parse(&file, exchange::read_sources)?);
            }
        }
        let mut found =
            fleet::find(&places).map_err(|error| Error::Read { path: self.shown(), source: error.into() })?;
        if found.logs.is_empty() && self.location_list.is_none() && !found.failures.is_empty() {
            return Err(found.failures.remove(0).into());
        }
        Ok(found)
    }

    fn shown(&self) -> String {
        self.locations.iter().chain(&self.location_list).map(|location| source::display(location)).join(", ")
    }

    fn no_logs(&self, files: u64) -> Error {
        if self.merge {
            RequestError::Invalid(format!("{} holds no entry to merge", self.shown())).into()
        } else {
            LoadError::NoLogs { path: self.shown(), files }.into()
        }
    }
}

fn prepare_pages(folder: &Path, is_redacted: bool) -> Result<Pages, Error> {
    fs::create_dir_all(folder).map_err(|error| cannot_write(folder, error))?;
    if is_redacted {
        let files = fs::read_dir(folder).map_err(|error| cannot_write(folder, error))?;
        let names = files.flatten().map(|file| file.file_name().to_string_lossy().into_owned());
        let mut pages = names.filter(|name| name.ends_with(".html") && name != DASHBOARD);
        if pages.any(|name| !name.starts_with(fleet::REDACTED_PAGE)) {
            return Err(RequestError::UnredactedPages.into());
        }
    }
    let script = folder.join(render::html::shared_script_name());
    files::replace(&script, render::html::shared_script).map_err(|error| cannot_write(&script, error))?;
    Ok(Pages { folder: folder.to_owned(), write: write_page })
}

fn write_page(path: &Path, analysis: &Analysis, report: &Report) -> io::Result<()> {
    let page = render::html::report(analysis, report, render::html::Script::Shared)?;
    files::replace(path, |out| out.write_all(page.as_bytes()))
}

fn list(location: &Path) -> Result<Vec<File>, Error> {
    source::list(location).map_err(cannot_read)
}

fn parse<T>(file: &File, parse: impl FnOnce(&str) -> Result<T, ExchangeError>) -> Result<T, Error> {
    let bytes = file.bytes().map_err(cannot_read)?;
    parse(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|source| Error::Exchange { path: file.path.clone(), source })
}

/// For a file that is no log, where advice on finding logs would mislead.
fn cannot_read(SourceError { path, source }: SourceError) -> Error {
    Error::Read { path, source: source.into() }
}

fn cannot_write(path: &Path, source: io::Error) -> Error {
    Error::Output { path: path.display().to_string(), source }
}

//! Each tool as a call to the API, within the roots.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Roots;
use super::answer::{Paging, Sections, answer};
use super::kept::{Kept, KeptRun};
use super::roots::Allowed;
use crate::api::listing::{self, Listed};
use crate::arguments::{
    FilterArguments, LimitArguments, ReadArguments, ShowArguments, SimulateArguments, TuneArguments,
};
use crate::redact::Redactor;
use crate::render::json_sections;
use crate::units::Bytes;
use crate::{CheckRequest, CompareRequest, Config, Error, EventLog, Progress, RequestError, source};

const APPLICATIONS_PER_PAGE: usize = 25;
const REPORT_LEAD: [&str; 12] = [
    "verdict",
    "diagnosis",
    "findings",
    "warnings",
    "earlier_attempts",
    "application",
    "main_work",
    "time",
    "wall_split",
    "cost",
    "cluster",
    "right_sizing",
];

/// A question about one log.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct About<T> {
    /// The `log` that list_applications gave, or any path or address under a root.
    log: PathBuf,
    #[serde(flatten)]
    question: T,
    #[serde(flatten)]
    read: ReadArguments,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Nothing {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListArguments {
    /// Only the logs at this path or address under a root. By default those under every root.
    under: Option<PathBuf>,
    #[serde(flatten)]
    filter: FilterArguments,
    /// The applications to skip.
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CompareArguments {
    /// The later run, as list_applications gave it.
    #[serde(alias = "after")]
    log: PathBuf,
    /// The earlier run: a log, a saved report or a baseline file.
    #[serde(alias = "before")]
    baseline: PathBuf,
    #[serde(flatten)]
    read: ReadArguments,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CheckArguments {
    /// A log, or a folder of logs.
    log: PathBuf,
    /// Earlier runs: a log, a saved report, a baseline file, or a folder of them.
    baseline: Option<PathBuf>,
    #[serde(flatten)]
    limits: LimitArguments,
    #[serde(flatten)]
    read: ReadArguments,
    #[serde(flatten)]
    paging: Paging,
}

pub struct Session {
    roots: Roots,
    config: Config,
    kept: Kept,
    redactor: Option<Redactor>,
    /// Under redaction, the location behind each pseudonym that a listing gave.
    aliases: Mutex<HashMap<PathBuf, PathBuf>>,
}

impl Session {
    pub fn new(roots: Roots, config: Config, redact: bool, keep: Bytes) -> Self {
        Self {
            roots,
            config,
            kept: Kept::new(keep),
            redactor: redact.then(Redactor::default),
            aliases: Mutex::default(),
        }
    }

    pub(super) fn message(&self, error: &Error) -> String {
        if self.redactor.is_some() { error.redacted_message() } else { error.message() }
    }

    pub(super) fn list_applications(&self, arguments: ListArguments, progress: &dyn Progress) -> Result<String, Error> {
        let filter = arguments.filter.filter()?;
        if self.redactor.is_some() && filter.names.len() + filter.users.len() > 0 {
            return Err(RequestError::Invalid("names are redacted, so they cannot be searched".to_owned()).into());
        }
        let places = arguments
            .under
            .map_or_else(|| self.roots.shown().into_iter().map(PathBuf::from).collect(), |under| vec![under]);
        let files: Vec<_> = places.iter().map(|place| self.roots.list(place)).flatten_ok().try_collect()?;
        let logs = source::group(files.into_iter().unique_by(|file| file.path.clone()).collect());
        let listed = listing::applications(&logs, &filter, progress)?.skip(arguments.offset);
        let mut page: Vec<_> =
            listed.take(APPLICATIONS_PER_PAGE + 1).map_ok(|listed| self.shown(listed)).try_collect()?;
        let next = (page.len() > APPLICATIONS_PER_PAGE).then(|| arguments.offset + APPLICATIONS_PER_PAGE);
        page.truncate(APPLICATIONS_PER_PAGE);
        Ok(json!({"applications": page, "next_offset": next}).to_string())
    }

    fn shown(&self, listed: Listed) -> Listed {
        let Some(redactor) = &self.redactor else {
            let [id, attempt, name, user] = [listed.id, listed.attempt, listed.name, listed.user]
                .map(|text| Some(crate::words::shorten(&text?, 100)));
            return Listed { id, attempt, name, user, ..listed };
        };
        let log = redactor.source(&listed.log);
        self.aliases.lock().unwrap_or_else(PoisonError::into_inner).insert(log.clone().into(), listed.log.into());
        let (name, user) = (
            listed.name.map(|name| redactor.name("application", &name)),
            listed.user.map(|user| redactor.name("user", &user)),
        );
        Listed { log, name, user, ..listed }
    }

    fn allow(&self, asked: &Path) -> Result<Allowed, Error> {
        let aliased = self.aliases.lock().unwrap_or_else(PoisonError::into_inner).get(asked).cloned();
        self.roots.open(aliased.as_deref().unwrap_or(asked))
    }

    fn allow_all(&self, asked: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
        asked.iter().map(|location| Ok(self.allow(location)?.location)).collect()
    }

    fn open<T>(&self, about: &About<T>, progress: &dyn Progress) -> Result<Arc<KeptRun>, Error> {
        let (allowed, read) = (self.allow(&about.log)?, about.read.options(self.redactor.is_some())?);
        self.kept.get(&allowed, &read, || EventLog::open(&allowed.location, &read, &self.config, progress))
    }

    pub(super) fn analyze(&self, about: About<Nothing>, progress: &dyn Progress) -> Result<String, Error> {
        let run = self.open(&about, progress)?;
        let report = match run.report.get() {
            Some(report) => report,
            None => {
                let report = sections(run.log.report(progress)?)?;
                run.report.get_or_init(|| report)
            }
        };
        Ok(answer(report, &REPORT_LEAD, &about.paging).map_err(RequestError::Invalid)?)
    }

    pub(super) fn show(&self, about: About<ShowArguments>, progress: &dyn Progress) -> Result<String, Error> {
        let subject = about.question.subject()?;
        let lead = ["stage", "job", "executor", "query", "tables", "config", "errors", "warnings"];
        paged(&self.open(&about, progress)?.log.show(&subject, progress)?, &lead, &about.paging)
    }

    pub(super) fn simulate(&self, about: About<SimulateArguments>, progress: &dyn Progress) -> Result<String, Error> {
        let mut question = about.question.question()?;
        question.history = self.allow_all(&question.history)?;
        paged(&self.open(&about, progress)?.log.simulate(&question, progress)?, &[], &about.paging)
    }

    pub(super) fn tune(&self, about: About<TuneArguments>, progress: &dyn Progress) -> Result<String, Error> {
        let mut request = about.question.request()?;
        request.history = self.allow_all(&request.history)?;
        let lead = [
            "verdict",
            "settings",
            "workers",
            "predicted",
            "today",
            "reaches_target",
            "code_changes",
            "limitations",
            "history",
            "warnings",
        ];
        paged(&self.open(&about, progress)?.log.tune(&request, progress)?, &lead, &about.paging)
    }

    pub(super) fn compare(&self, arguments: CompareArguments, progress: &dyn Progress) -> Result<String, Error> {
        let request = CompareRequest {
            before: self.allow(&arguments.baseline)?.location,
            after: self.allow(&arguments.log)?.location,
            read: arguments.read.options(self.redactor.is_some())?,
        };
        paged(&crate::compare(&request, &self.config, progress)?, &[], &arguments.paging)
    }

    pub(super) fn check(&self, arguments: CheckArguments, progress: &dyn Progress) -> Result<String, Error> {
        let request = CheckRequest {
            logs: self.allow_all(&[arguments.log])?,
            baselines: self.allow_all(arguments.baseline.as_slice())?,
            limits: arguments.limits.limits()?,
            save_baseline: None,
            read: arguments.read.options(self.redactor.is_some())?,
        };
        paged(&crate::check(&request, &self.config, progress)?, &[], &arguments.paging)
    }
}

fn sections(result: &impl Serialize) -> Result<Sections, Error> {
    json_sections(result).map_err(|error| Error::Output { path: "the answer".to_owned(), source: error.into() })
}

fn paged(result: &impl Serialize, leading: &[&str], paging: &Paging) -> Result<String, Error> {
    Ok(answer(&sections(result)?, leading, paging).map_err(RequestError::Invalid)?)
}

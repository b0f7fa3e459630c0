//! Why a call gave no result. No message names a flag: each front adds its own way out.

use crate::fleet::ExchangeError;
use crate::load::LoadError;
use crate::report::QuestionError;
use crate::secrets::scrub_lines;
use crate::source::SourceError;

type ErrorCause = Box<dyn std::error::Error + Send + Sync>;

/// Why a call gave no result. Its sources, joined by colons, make the whole message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A location gave no run, or the work was cancelled.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// The request cannot be answered as it stands.
    #[error(transparent)]
    Request(#[from] RequestError),
    /// The question to the simulator does not fit the log.
    #[error(transparent)]
    Question(#[from] QuestionError),
    /// A baseline gave no run.
    #[error("cannot use the baseline")]
    Baseline(#[source] Box<Error>),
    /// The settings file is wrong.
    #[error("in {path}: {problem}")]
    Settings {
        /// The file.
        path: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A file that is no log could not be read.
    #[error("cannot read {path}")]
    Read {
        /// The file.
        path: String,
        /// Why.
        source: ErrorCause,
    },
    /// A batch's list of locations, or a piece to merge, is malformed.
    #[error("in {path}")]
    Exchange {
        /// The file.
        path: String,
        /// Where and why.
        source: ExchangeError,
    },
    /// A page, or the folder for it, could not be written.
    #[error("cannot write {path}")]
    Output {
        /// The file or folder.
        path: String,
        /// Why.
        source: std::io::Error,
    },
    /// A baseline file could not be written, and is as it was.
    #[error("{path} was not overwritten")]
    Write {
        /// The file.
        path: String,
        /// Why.
        source: ErrorCause,
    },
}

/// What is wrong with a request.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// A value is out of range, or contradicts another.
    #[error("{0}")]
    Invalid(String),
    /// The gate has no limit and no baseline.
    #[error("there is nothing to check: it takes a baseline or a budget")]
    NothingToCheck,
    /// A limit on growth was given, and nothing to grow from.
    #[error("a limit on regression needs a baseline")]
    NoBaseline,
    /// What is to be checked, at this location, is a baseline file.
    #[error("{0} is a baseline, and not a run to check")]
    BaselineAsRun(String),
    /// Redaction was asked for together with something that goes by names.
    #[error("redaction replaces the names that saving a baseline and [check.applications] depend on")]
    RedactionHidesNames,
    /// Redaction was asked for, and this location holds a saved report or baseline.
    #[error("redaction needs event logs, and {0} holds a saved report or baseline")]
    RedactionNeedsLogs(String),
    /// A scope was given, and this is a report of a whole run.
    #[error("narrowing needs an event log, and {0} is a saved report")]
    NarrowingNeedsLogs(String),
    /// An attempt was chosen for a batch.
    #[error("a batch adds up all attempts of an application, so none can be chosen")]
    AttemptInBatch,
    /// Redaction was asked for in a batch that is split between machines, whose pseudonyms would differ.
    #[error("redaction works on one machine, from the logs")]
    RedactionInPieces,
    /// Redacted pages were to go into a folder that holds others.
    #[error("the folder holds pages that are not redacted, and would be shared with the new ones")]
    UnredactedPages,
    /// A filter's times leave nothing between them.
    #[error("the period must start before it ends")]
    EmptyPeriod,
    /// A filter's sizes leave nothing between them.
    #[error("the smallest size is larger than the largest")]
    EmptySizeRange,
    /// The stage, job, executor or query to show is not in the log.
    #[error("the log has no {subject}; {available}")]
    NoSuchPart {
        /// What was asked for.
        subject: String,
        /// The ids that there are.
        available: String,
    },
    /// One run is needed, and the location holds several.
    #[error("{path} holds {runs}. Name one of them")]
    SeveralRuns {
        /// The location.
        path: String,
        /// How many, and the first few.
        runs: String,
    },
}

impl Error {
    /// Whether the work stopped because it was told to.
    pub fn is_cancelled(&self) -> bool {
        matches!(self, Self::Load(LoadError::Cancelled))
    }

    /// The message with all its causes, and without any secret of a URL.
    pub fn message(&self) -> String {
        let causes = std::iter::successors(Some(self as &dyn std::error::Error), |error| error.source());
        scrub_lines(&causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }

    /// The same for output that is redacted: an error about a log keeps only its kind.
    pub fn redacted_message(&self) -> String {
        self.without_names().unwrap_or_else(|| self.message())
    }

    /// `None` for an error that can only repeat what was asked.
    pub(crate) fn without_names(&self) -> Option<String> {
        Some(match self {
            Self::Load(error) => error.without_names(),
            Self::Baseline(cause) => format!("{self}: {}", cause.without_names().unwrap_or_else(|| cause.to_string())),
            Self::Read { .. } | Self::Exchange { .. } => "a file cannot be read".to_owned(),
            Self::Write { .. } | Self::Output { .. } => "a file cannot be written".to_owned(),
            Self::Settings { .. } => "the settings file has a mistake".to_owned(),
            Self::Request(RequestError::SeveralRuns { .. }) => "a location holds several runs".to_owned(),
            Self::Request(RequestError::RedactionNeedsLogs(_) | RequestError::BaselineAsRun(_)) => {
                "redaction needs event logs, and got a saved report or baseline".to_owned()
            }
            Self::Request(_) | Self::Question(_) => return None,
        })
    }
}

impl From<SourceError> for Error {
    fn from(error: SourceError) -> Self {
        Self::Load(error.into())
    }
}

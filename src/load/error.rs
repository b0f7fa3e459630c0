//! Why a location gave no run, and what to do about it.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::eventlog::ReadError;
use crate::source::{self, SourceError};
use crate::timeline::ScopeError;
use crate::words;

/// Ends every message about a path that holds no log.
pub const WHERE_LOGS_LIVE: &str = "\
Spark writes event logs to spark.eventLog.dir when spark.eventLog.enabled is true.
  History Server  the Download button beside an application
  EMR             hdfs:///var/log/spark/apps/ (not the S3 prefix with containers/ and steps/)
  Dataproc        gs://BUCKET/CLUSTER-UUID/spark-job-history/
  Databricks      DESTINATION/CLUSTER-ID/eventlog/, with cluster log delivery on";

/// Why a location gave no run.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// Nothing is at this location.
    #[error("{0} does not exist{hint}", hint = scheme_hint(.0))]
    Missing(String),
    /// A location could not be listed or opened.
    #[error(transparent)]
    Source(SourceError),
    /// A file could not be read to its end.
    #[error("cannot read {path}")]
    Read {
        /// The file.
        path: String,
        /// Why.
        source: ReadError,
    },
    /// A file holds no Spark events.
    #[error("{path} is not a Spark event log: it looks like {looks_like}")]
    NotALog {
        /// The file.
        path: String,
        /// What it seems to be.
        looks_like: &'static str,
        /// Its name or its first bytes say that it was meant to be one.
        is_lost_log: bool,
    },
    /// A folder, archive or server holds no log.
    #[error("{path} holds no Spark event log: {}", why_no_logs(path, *files))]
    NoLogs {
        /// The location.
        path: String,
        /// The other files that are there.
        files: u64,
    },
    /// One application is needed, and the location holds several.
    #[error("{path} holds several applications:\n  {}", applications.join("\n  "))]
    SeveralApplications {
        /// The location.
        path: String,
        /// The first few, each with its path and name.
        applications: Vec<String>,
    },
    /// The application has no such attempt.
    #[error("{path} has no attempt {wanted}; it has {found}")]
    NoSuchAttempt {
        /// The location.
        path: String,
        /// The attempt that was asked for.
        wanted: String,
        /// The attempts that are there, in words.
        found: String,
    },
    /// Reading or analyzing this log panicked.
    #[error("{0} brings out a bug in emberlens; please report it")]
    Bug(String),
    /// The [`Progress`](super::Progress) said to stop.
    #[error("the work was cancelled")]
    Cancelled,
    /// No job is in the scope.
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
        0 if path.contains('*') => "`*` is not expanded in a URL. Name the folder".to_owned(),
        0 if source::is_url(path.as_ref()) => {
            "nothing is stored there. Check the spelling: letter case counts, and a folder's name must be whole"
                .to_owned()
        }
        0 => "it is empty".to_owned(),
    }
}

impl LoadError {
    /// What went wrong, without any path or any text of the log.
    pub(crate) fn without_names(&self) -> String {
        match self {
            Self::Missing(_) => "a location does not exist".to_owned(),
            Self::Source(SourceError { source, .. }) => format!("a location cannot be read ({})", source.kind()),
            Self::Read { .. } => "a log cannot be read".to_owned(),
            Self::NotALog { looks_like, .. } => format!("a file is not a Spark event log: it looks like {looks_like}"),
            Self::NoLogs { .. } => "a location holds no Spark event log".to_owned(),
            Self::SeveralApplications { .. } => "a location holds several applications".to_owned(),
            Self::NoSuchAttempt { .. } => "a log has no such attempt".to_owned(),
            Self::Bug(_) => "a log brings out a bug in emberlens".to_owned(),
            Self::Cancelled => self.to_string(),
            Self::Scope(_) => "no job is in the part that was asked for".to_owned(),
        }
    }

    /// Whether the user is looking in the wrong place, and is helped by [`WHERE_LOGS_LIVE`].
    pub(crate) fn is_wrong_place(&self) -> bool {
        matches!(self, Self::Missing(_) | Self::NotALog { .. } | Self::NoLogs { .. })
    }
}

impl From<SourceError> for LoadError {
    fn from(error: SourceError) -> Self {
        if error.source.kind() == io::ErrorKind::NotFound { Self::Missing(error.path) } else { Self::Source(error) }
    }
}

/// For a batch or a watcher, which must outlive a log that brings out a bug.
pub fn guarded<T>(path: &str, work: impl FnOnce() -> Result<T, LoadError>) -> Result<T, LoadError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(LoadError::Bug(path.to_owned())))
}

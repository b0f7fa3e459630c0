//! The flags that say which log to read, and which part of it.

use std::path::Path;
use std::sync::Arc;

use super::progress::ReadProgress;
use super::values;
use crate::ReadOptions;
use crate::load::{self, LoadError};
use crate::redact::Redactor;
use crate::timeline::{Moment, Run, Scope};

pub(super) const LOG_HELP: &str = "An event log: a file in any Spark codec or gzip, a rolling directory, a Databricks folder, \
    a History Server zip or address, an s3://, gs://, abfss:// or hdfs:// URL, or - for standard input";

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Narrowing")]
pub(super) struct InputArgs {
    /// The attempt to read where the path holds several [default: the last]
    #[arg(long, value_name = "ID", value_parser = values::name)]
    pub attempt: Option<String>,
    /// Only the jobs of this job group
    #[arg(long, value_name = "ID", value_parser = values::name)]
    job_group: Option<String>,
    /// Only the jobs of this Databricks notebook, by its path or name
    #[arg(long, value_name = "PATH", value_parser = values::name)]
    notebook: Option<String>,
    /// Only this SQL execution: its id, a piece of its description, or a streaming query's name
    #[arg(long, value_name = "ID|TEXT", value_parser = values::name)]
    query: Option<String>,
    /// Only jobs that start in this stretch: 10m..25m after the start, or 2027-01-02T09:00..2027-01-02T10:00 in UTC
    #[arg(long, value_name = "START..END", value_parser = values::window)]
    window: Option<(Option<Moment>, Option<Moment>)>,
    /// Replace user, host, table, column and path names, SQL text and exception messages, to share the output
    #[arg(long, help_heading = "Sharing")]
    redact: bool,
    #[arg(skip)]
    redactor: Arc<Redactor>,
}

impl InputArgs {
    pub(super) fn scope(&self) -> Scope {
        let Self { job_group, notebook, query, window, .. } = self.clone();
        Scope { job_group, notebook, query, window }
    }

    pub(super) fn options(&self) -> ReadOptions {
        ReadOptions { attempt: self.attempt.clone(), scope: self.scope(), redact: self.redact }
    }

    /// With `--redact`, what every run of the command must pass through before it is analyzed.
    pub(super) fn redactor(&self) -> Option<&Redactor> {
        self.redact.then_some(&self.redactor)
    }

    /// Reads a log on all threads, with a progress bar if it takes a while.
    pub(super) fn load(&self, location: &Path) -> Result<Run, LoadError> {
        let progress = ReadProgress::new();
        let options = load::Options {
            attempt: self.attempt.clone(),
            scope: self.scope(),
            progress: &progress,
            ..Default::default()
        };
        let mut run = load::load(location, &options)?;
        if let Some(redactor) = self.redactor() {
            redactor.redact(&mut run);
        }
        Ok(run)
    }
}

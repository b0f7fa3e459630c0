//! The flags that say which log to read, and which part of it.

use std::mem::ManuallyDrop;
use std::path::Path;

use super::progress::ReadProgress;
use super::values;
use crate::{Config, Error, EventLog, Moment, ReadOptions, Scope};

pub(super) const LOG_HELP: &str = "An event log: a file in any Spark codec or gzip, a rolling directory, a Databricks folder, \
    a History Server zip or address, an s3://, gs://, abfss:// or hdfs:// URL, or - for standard input";

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Narrowing")]
pub(super) struct InputArgs {
    /// The attempt to read where the path holds several [default: the last]
    #[arg(long, value_name = "ID", value_parser = values::name)]
    attempt: Option<String>,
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
}

impl InputArgs {
    pub(super) fn options(&self) -> ReadOptions {
        let Self { attempt, job_group, notebook, query, window, redact } = self.clone();
        ReadOptions { attempt, scope: Scope { job_group, notebook, query, window }, redact }
    }

    /// Reads a log, with a progress bar if it takes a while. It is never freed: the process ends soon, and freeing
    /// millions of tasks one by one would only delay that.
    pub(super) fn open(&self, location: &Path, config: &Config) -> Result<ManuallyDrop<EventLog>, Error> {
        EventLog::open(location, &self.options(), config, &ReadProgress::new()).map(ManuallyDrop::new)
    }
}

//! The flags that say where the logs are, or the entries that other machines made of them.

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use itertools::Itertools;

use crate::cli::output::OutputArgs;
use crate::fleet::{self, Filter, Found, Location, Scan, exchange};
use crate::load::LoadError;
use crate::source::{self, File};

const PIECES: &str = "Past one machine";

#[derive(clap::Args)]
pub(super) struct SourceArgs {
    /// Folders, logs or zips; s3://, gs://, abfss://, wasbs:// or hdfs:// URLs; or the address of a History Server
    #[arg(value_name = "PATH", required_unless_present = "sources")]
    paths: Vec<PathBuf>,
    /// Read nothing, and print a line for each source found
    #[arg(long, help_heading = PIECES, conflicts_with_all = ["format", "reports", "partial", "merge"])]
    pub list: bool,
    /// Read the sources in this file: lines of --list, or a path on each line; - for standard input
    #[arg(long, value_name = "FILE", help_heading = PIECES, conflicts_with = "merge")]
    sources: Option<PathBuf>,
    /// Print NDJSON for --merge: the entries, then a line that counts what was skipped
    #[arg(long, help_heading = PIECES, conflicts_with = "format")]
    pub partial: bool,
    /// Take each PATH for NDJSON of an earlier batch, or a folder of such files, and report on them together
    #[arg(long, help_heading = PIECES)]
    pub merge: bool,
}

impl SourceArgs {
    /// A place that cannot be listed is an entry of the report, unless the user typed it and there is no other.
    pub(super) fn find(&self) -> anyhow::Result<Found> {
        let mut places = self.paths.iter().map(|path| Location { location: path.clone(), alone: false }).collect_vec();
        if let Some(list) = &self.sources {
            for file in source::list(list)? {
                places.extend(exchange::read_sources(&text(&file)?).with_context(|| format!("in {}", file.path))?);
            }
        }
        let mut found = fleet::find(&places)?;
        if found.logs.is_empty() && self.sources.is_none() && !found.failures.is_empty() {
            return Err(LoadError::from(found.failures.remove(0)).into());
        }
        Ok(found)
    }

    /// Refuses to write over a list or a piece. Which files are logs is known only once they are found.
    pub(super) fn refuse_overwrite(&self, output: &OutputArgs) -> anyhow::Result<()> {
        for input in self.paths.iter().filter(|_| self.merge).chain(&self.sources) {
            output.refuse_overwrite(input)?;
        }
        Ok(())
    }

    pub(super) fn merged(&self, filter: &Filter) -> anyhow::Result<Scan> {
        let files: Vec<_> = self.paths.iter().map(|path| source::list(path)).flatten_ok().try_collect()?;
        let mut scan = Scan::default();
        for file in files.iter().unique_by(|file| &file.path) {
            exchange::read_entries(&text(file)?, &mut scan).with_context(|| format!("in {}", file.path))?;
        }
        scan.retain(filter);
        Ok(scan)
    }

    pub(super) fn no_logs(&self, files: u64) -> anyhow::Error {
        let path = self.paths.iter().chain(&self.sources).map(|path| source::display(path)).join(", ");
        if self.merge { anyhow!("{path} holds no entry to merge") } else { LoadError::NoLogs { path, files }.into() }
    }
}

fn text(file: &File) -> anyhow::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&file.bytes()?).0.into_owned())
}

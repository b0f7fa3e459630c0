//! The flags that say where the logs are, or the entries that other machines made of them.

use std::path::PathBuf;

const PIECES: &str = "Past one machine";

#[derive(clap::Args)]
pub(super) struct SourceArgs {
    /// Folders, logs or zips; s3://, gs://, abfss://, wasbs:// or hdfs:// URLs; or the address of a History Server
    #[arg(value_name = "PATH", required_unless_present = "sources")]
    pub paths: Vec<PathBuf>,
    /// Read nothing, and print a line for each source found
    #[arg(long, help_heading = PIECES, conflicts_with_all = ["format", "reports", "partial", "merge"])]
    pub list: bool,
    /// Read the sources in this file: lines of --list, or a path on each line; - for standard input
    #[arg(long, value_name = "FILE", help_heading = PIECES, conflicts_with = "merge")]
    pub sources: Option<PathBuf>,
    /// Print NDJSON for --merge: the entries, then a line that counts what was skipped
    #[arg(long, help_heading = PIECES, conflicts_with = "format")]
    pub partial: bool,
    /// Take each PATH for NDJSON of an earlier batch, or a folder of such files, and report on them together
    #[arg(long, help_heading = PIECES)]
    pub merge: bool,
}

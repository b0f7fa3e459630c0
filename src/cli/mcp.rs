//! `emberlens mcp`.

use std::path::PathBuf;

use super::config::ConfigArgs;
use super::{Exit, values};
use crate::mcp::{self, Roots, Session};
use crate::units::Bytes;

const EXAMPLES: &str = "\
Examples:
  emberlens mcp logs/
  emberlens mcp s3://bucket/spark-logs/ http://history:18080 --redact";

/// Serve logs to an AI agent, by the Model Context Protocol on standard input and output
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The folders, buckets or History Servers whose logs it may open. Nothing else is opened
    #[arg(value_name = "ROOT", required = true)]
    roots: Vec<PathBuf>,
    /// Replace user, host, table, column and path names, SQL text and exception messages in every answer
    #[arg(long)]
    redact: bool,
    /// The memory for runs that are kept for the next question
    #[arg(long, value_name = "SIZE", default_value = "1g", value_parser = values::size)]
    keep: Bytes,
    #[command(flatten)]
    config: ConfigArgs,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    mcp::serve(Session::new(Roots::new(&args.roots)?, args.config.load()?, args.redact, args.keep))?;
    Ok(Exit::Done)
}

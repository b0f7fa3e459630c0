//! Flags to library calls to an exit code.

mod analyze;
mod batch;
mod check;
mod compare;
mod config;
mod errors;
mod explain;
mod export;
mod input;
mod manual;
#[cfg(feature = "mcp")]
mod mcp;
mod mistakes;
mod output;
mod progress;
mod show;
mod simulate;
mod target;
mod tune;
mod watch;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use crate::api::values;

const EXAMPLES: &str = "\
Examples:
  emberlens app-20270101-0001.zstd              what to fix first, and other cluster sizes
  emberlens eventlog_v2_app-1/ --full           every table
  emberlens show LOG stage 8                    one stage, query or error in depth
  emberlens tune LOG                            the settings to ship
  emberlens simulate LOG --executors 8,16,150%  time and cost on other clusters
  emberlens LOG -o report.html                  one offline page to look at or share
  emberlens check LOG --baseline main.json      a CI gate
  emberlens batch s3://bucket/spark-logs/       the most wasteful jobs of a fleet
  emberlens explain data-skew                   what a finding means

Exit codes: 0 done, 1 gate failed, 2 bad usage or nothing could be read, 3 gate inconclusive or some logs unreadable.";

/// More than the cores of any one machine. Idle threads spin, so thousands would bring it to a halt.
const MAX_THREADS: i64 = 512;

/// Reads Apache Spark event logs: where time and money went, what to fix first, and what another cluster would do.
#[derive(Parser)]
#[command(name = "emberlens", version, after_help = EXAMPLES, max_term_width = 120)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    analyze: analyze::Args,
    /// Threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", display_order = 900, value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    Analyze(analyze::Args),
    Show(show::Args),
    Tune(tune::Args),
    Simulate(simulate::Args),
    Compare(compare::Args),
    Check(check::Args),
    Batch(batch::Args),
    Export(export::Args),
    Watch(watch::Args),
    #[cfg(feature = "mcp")]
    Mcp(mcp::Args),
    Explain(explain::Args),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    GateFailed = 1,
    /// Bad usage, or nothing could be read.
    Error = 2,
    /// The gate was inconclusive, or some logs of a batch were unreadable.
    Partial = 3,
}

/// Runs a command line, whose first word is the program's name.
pub fn main(command_line: &[OsString]) -> Exit {
    let words: Vec<_> = command_line.iter().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let explained = |error| anyhow::Error::msg(mistakes::explain(&error, &words).unwrap_or_else(|| error.exit()));
    Cli::try_parse_from(command_line).map_err(explained).and_then(run).unwrap_or_else(|error| {
        errors::report(&error, &words);
        Exit::Error
    })
}

fn run(cli: Cli) -> anyhow::Result<Exit> {
    if let Some(threads) = cli.threads {
        rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
    }
    match cli.command.unwrap_or(Command::Analyze(cli.analyze)) {
        Command::Analyze(args) => analyze::run(&args),
        Command::Show(args) => show::run(&args),
        Command::Tune(args) => tune::run(&args),
        Command::Simulate(args) => simulate::run(&args),
        Command::Compare(args) => compare::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Batch(args) => batch::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Watch(args) => watch::run(&args),
        #[cfg(feature = "mcp")]
        Command::Mcp(args) => mcp::run(&args),
        Command::Completions(args) => manual::completions(&args),
        Command::Man(args) => manual::man(&args),
        Command::Explain(args) => explain::run(&args),
    }
}

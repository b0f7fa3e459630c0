//! `emberlens analyze`.

use std::path::PathBuf;

use super::Exit;
use super::config::ConfigArgs;
use super::input::{InputArgs, LOG_HELP};
use super::output::{self, OutputArgs};
use crate::render;
use crate::report::Report;

const EXAMPLES: &str = "\
Examples:
  emberlens analyze app-20270101-0001.zstd
  emberlens analyze eventLogs-application_1.zip --full
  emberlens analyze LOG --format json -o report.json
  emberlens analyze LOG --job-group nightly --price-core-hour 0.05";

/// Where the time went, what to fix first, and what other cluster sizes would do (the default command)
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    // Optional only so that the top level can carry these flags beside its subcommands.
    #[arg(help = LOG_HELP, required = true)]
    log: Option<PathBuf>,
    /// Add every table: stages, timelines, queries, task metrics and settings
    #[arg(long)]
    full: bool,
    /// The form of the report [default: by the extension of --output, else text]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    config: ConfigArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let (log, config) = (args.log.clone().unwrap_or_default(), args.config.load()?);
    args.output.spare(&log)?;
    let run = args.input.load(&log)?;
    let report = Report::new(&run, &config.options);
    match args.output.format(args.format) {
        Format::Text => args.output.write_text(&render::report(&report, args.full))?,
        Format::Markdown => args.output.write(|out| render::report(&report, args.full).write_markdown(out))?,
        Format::Json => {
            output::warn(&report.warnings);
            args.output.write(|out| render::json(&report, out))?;
        }
    }
    // The process ends here, and freeing millions of tasks one by one would only delay that.
    std::mem::forget((run, report));
    Ok(Exit::Done)
}

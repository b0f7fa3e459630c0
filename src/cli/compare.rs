//! `emberlens compare`.

use std::path::PathBuf;

use super::Exit;
use super::config::ConfigArgs;
use super::input::InputArgs;
use super::output::{self, Format, OutputArgs};
use super::progress::ReadProgress;
use crate::{CompareRequest, render};

const EXAMPLES: &str = "\
Examples:
  emberlens compare monday.zstd tuesday.zstd
  emberlens compare report.json LOG --full
  emberlens compare baseline.json LOG -o comparison.html";

/// What changed between two runs, and whether code, data or cluster did it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The earlier run: an event log, a JSON report of `analyze`, or a file from `check --save-baseline`
    before: PathBuf,
    /// The later run, in any of those forms
    after: PathBuf,
    /// List every change, not only the largest
    #[arg(long)]
    full: bool,
    /// The form of the comparison [default: by the extension of --output, else text]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    config: ConfigArgs,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let config = args.config.load()?;
    for input in [&args.before, &args.after] {
        args.output.refuse_overwrite(input)?;
    }
    let request = CompareRequest { before: args.before.clone(), after: args.after.clone(), read: args.input.options() };
    let comparison = crate::compare(&request, &config, &ReadProgress::new())?;
    let page = |full| render::comparison(&comparison, full);
    match args.output.format(args.format) {
        Format::Text => args.output.write_text(&page(args.full))?,
        Format::Markdown => args.output.write(|out| page(args.full).write_markdown(out))?,
        Format::Html => args.output.write(|out| render::comparison_page(&comparison, out))?,
        Format::Json => {
            output::warn(&comparison.warnings);
            args.output.write(|out| render::json(&comparison, out))?;
        }
    }
    Ok(Exit::Done)
}

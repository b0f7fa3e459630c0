//! `emberlens compare`.

use std::path::{Path, PathBuf};
use std::slice;

use itertools::Itertools;

use super::Exit;
use super::config::ConfigArgs;
use super::input::InputArgs;
use super::output::{self, Format, OutputArgs};
use super::runs::Found;
use crate::compare::{Comparison, Pairing, Profile, document};
use crate::words::{count, list};
use crate::{render, source};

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
    let options = args.config.load()?.options;
    [&args.before, &args.after].into_iter().try_for_each(|input| args.output.spare(input))?;
    let (before, after) = (Found::at(slice::from_ref(&args.before))?, Found::at(slice::from_ref(&args.after))?);
    // The run that has its log is read second, to be replayed on the other's cluster.
    let read = |first: Found, second: Found| -> anyhow::Result<_> {
        let first = first.runs(&args.input, &options, &[])?.profiles;
        let clusters = first.iter().map(|run| run.cluster).unique().collect_vec();
        Ok((first, second.runs(&args.input, &options, &clusters)?.profiles))
    };
    let (before, after) =
        if after.has_logs() { read(before, after)? } else { read(after, before).map(|(a, b)| (b, a))? };
    let (before, after) = (the_one(&args.before, &before, &after)?, the_one(&args.after, &after, &before)?);
    let comparison = Comparison::new(&Pairing::new(before, after));
    let page = |full| document::comparison(&comparison, full);
    match args.output.format(args.format) {
        Format::Text => args.output.write_text(&page(args.full))?,
        Format::Markdown => args.output.write(|out| page(args.full).write_markdown(out))?,
        Format::Html => {
            args.output.write(|out| render::html::document(&page(true), &format!("Two runs of {}", after.name), out))?
        }
        Format::Json => {
            output::warn(&comparison.warnings);
            args.output.write(|out| render::json(&comparison, out))?;
        }
    }
    Ok(Exit::Done)
}

/// The only run at a location, or the only one there that has the other side's name.
fn the_one<'a>(location: &Path, runs: &'a [Profile], others: &[Profile]) -> anyhow::Result<&'a Profile> {
    let is_meant = |run: &&Profile| runs.len() == 1 || matches!(others, [other] if other.name == run.name);
    runs.iter().filter(is_meant).exactly_one().map_err(|_| {
        let names = list(runs.iter().map(|run| format!("{} ({})", run.source, run.name)), 5);
        anyhow::anyhow!(
            "{} holds {}: {names}. Name one of them",
            source::display(location),
            count(runs.len() as u64, "run")
        )
    })
}

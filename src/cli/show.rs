//! `emberlens show`.

use std::path::PathBuf;

use super::Exit;
use super::input::{InputArgs, LOG_HELP};
use super::output::{self, OutputArgs};
use crate::arguments::{Part, ShowArguments, Written};
use crate::{Config, render};

const EXAMPLES: &str = "\
Examples:
  emberlens show LOG stage 8
  emberlens show LOG query 0 --full
  emberlens show LOG executor 1
  emberlens show LOG tables --format json
  emberlens show LOG config
  emberlens show LOG errors";

/// One stage, job, executor or query in depth; or the tables, settings or errors
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[arg(help = LOG_HELP)]
    log: PathBuf,

    /// What to show
    #[arg(value_enum, ignore_case = true)]
    part: Part,

    /// Spark's id of the stage, job, executor or query
    id: Option<String>,

    /// Leave out no row, setting or stack frame
    #[arg(long)]
    full: bool,

    /// The form of the answer [default: by the extension of --output, else text]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    input: InputArgs,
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
    let subject = ShowArguments { part: args.part, id: args.id.clone().map(Written::Text) }.subject()?;
    args.output.refuse_overwrite(&args.log)?;
    let detail = args.input.open(&args.log, &Config::default())?.show(&subject, &())?;
    match args.output.format(args.format) {
        Format::Text => args.output.write_text(&render::detail(&detail, args.full))?,
        Format::Markdown => args.output.write(|out| render::detail(&detail, args.full).write_markdown(out))?,
        Format::Json => {
            output::warn(&detail.warnings);
            args.output.write(|out| render::json(&detail, out))?;
        }
    }
    Ok(Exit::Done)
}

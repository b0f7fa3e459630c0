//! `emberlens show`.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::Exit;
use super::input::{InputArgs, LOG_HELP};
use super::output::{self, OutputArgs};
use crate::report::Subject;
use crate::units::{JobId, QueryId, StageId};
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

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// Its percentiles, slowest tasks, operators and failures
    Stage,
    /// Its stages and failures
    Job,
    /// Its stages, slowest tasks, memory and failures
    Executor,
    /// Its plan as a tree, with rows, bytes and time
    Query,
    /// Everything that was read and written
    Tables,
    /// Every Spark setting
    #[value(alias = "settings")]
    Config,
    /// Each group of errors with its stack trace
    #[value(alias = "failures")]
    Errors,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}

impl Args {
    fn subject(&self) -> anyhow::Result<Subject> {
        let id = || self.id.as_deref().map(str::trim).context("give its id too, as in `show LOG stage 8`");
        const NO_NUMBER: &str = "the id must be a whole number";
        let subject = match self.part {
            // The report writes a retry as `8.1`, and every attempt is shown.
            Part::Stage => {
                Subject::Stage(StageId(id()?.split('.').next().unwrap_or_default().parse().context(NO_NUMBER)?))
            }
            Part::Job => Subject::Job(JobId(id()?.parse().context(NO_NUMBER)?)),
            Part::Query => Subject::Query(QueryId(id()?.parse().context(NO_NUMBER)?)),
            Part::Executor => Subject::Executor(id()?.to_owned()),
            Part::Tables => Subject::Tables,
            Part::Config => Subject::Config,
            Part::Errors => Subject::Errors,
        };
        let is_whole = matches!(subject, Subject::Tables | Subject::Config | Subject::Errors);
        ensure!(!is_whole || self.id.is_none(), "`{subject}` takes no id");
        Ok(subject)
    }
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let subject = args.subject()?;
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

//! `emberlens tune`.

use std::path::PathBuf;

use super::config::ConfigArgs;
use super::input::{InputArgs, LOG_HELP};
use super::output::{self, OutputArgs};
use super::simulate::OutlookArgs;
use super::{Exit, values};
use crate::arguments::Least;
use crate::render::{self, SettingsFormat};
use crate::report::Goal;
use crate::units::Millis;
use crate::{TuneRequest, parse};

const EXAMPLES: &str = "\
Examples:
  emberlens tune LOG
  emberlens tune LOG --goal cost --format spark-defaults
  emberlens tune LOG --deadline 20m --data 3x
  emberlens tune LOG --save 30% --history last-month/ --format emr";

/// One set of settings to ship, and what it will do
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[arg(help = LOG_HELP)]
    log: PathBuf,

    /// What to make least [default: time]
    #[arg(long, value_enum, ignore_case = true, group = "target")]
    goal: Option<Least>,

    /// Find the least cost that finishes within this time
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration, group = "target")]
    deadline: Option<Millis>,

    /// Find the least time at a cost that is lower by this share, such as 30%
    #[arg(long, value_name = "SHARE", value_parser = parse::percentage, group = "target")]
    save: Option<f64>,

    #[command(flatten)]
    outlook: OutlookArgs,

    /// The form of the answer [default: by the extension of --output, else text]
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
    /// --conf flags
    SparkSubmit,
    /// Lines for spark-defaults.conf
    SparkDefaults,
    /// A list of configurations for an EMR cluster or job
    Emr,
    /// The fields of a Databricks cluster
    Databricks,
    /// A patch for the spec of a SparkApplication
    SparkOperator,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let goal = args
        .deadline
        .map(Goal::Deadline)
        .or(args.save.map(Goal::Save))
        .or(args.goal.map(Goal::from))
        .unwrap_or_default();
    let request = TuneRequest { goal, data: args.outlook.data, history: args.outlook.history.clone() };
    let config = args.config.load()?;
    args.output.refuse_overwrite(&args.log)?;
    let tuning = args.input.open(&args.log, &config)?.tune(&request, &())?;
    let settings = |format| {
        // The settings alone go to the output, so that it can be used as it is.
        output::diagnostic(format_args!("{}", tuning.verdict));
        output::warn(&tuning.warnings);
        args.output.write(|out| render::settings(&tuning, format, out))
    };
    match args.output.format(args.format) {
        Format::Text => args.output.write_text(&render::tuning(&tuning))?,
        Format::Markdown => args.output.write(|out| render::tuning(&tuning).write_markdown(out))?,
        Format::Json => {
            output::warn(&tuning.warnings);
            args.output.write(|out| render::json(&tuning, out))?;
        }
        Format::SparkSubmit => settings(SettingsFormat::SparkSubmit)?,
        Format::SparkDefaults => settings(SettingsFormat::SparkDefaults)?,
        Format::Emr => settings(SettingsFormat::Emr)?,
        Format::Databricks => settings(SettingsFormat::Databricks)?,
        Format::SparkOperator => settings(SettingsFormat::SparkOperator)?,
    }
    Ok(Exit::Done)
}

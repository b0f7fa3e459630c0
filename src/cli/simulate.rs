//! `emberlens simulate`.

use std::path::PathBuf;

use super::config::ConfigArgs;
use super::input::{InputArgs, LOG_HELP};
use super::output::{self, OutputArgs};
use super::{Exit, values};
use crate::render;
use crate::report::{Amount, Fix, Question};
use crate::simulation::{AllocationOverrides, MAX_EXECUTORS};
use crate::units::{Bytes, Millis};

const EXAMPLES: &str = "\
Examples:
  emberlens simulate LOG --executors 8,16,150%
  emberlens simulate LOG --executors 4..40:4 --price-core-hour 0.05
  emberlens simulate LOG --deadline 20m
  emberlens simulate LOG --history last-month/ --data 3x --deadline 20m
  emberlens simulate LOG --cores 8 --memory 16g
  emberlens simulate LOG --fix skew=8 --partitions 3=800
  emberlens simulate LOG --min-executors 2 --idle-timeout 30s";

/// Time, utilization and cost on other clusters, or with a fault fixed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[arg(help = LOG_HELP)]
    log: PathBuf,
    /// Counts, percentages of the recorded peak, and ranges with an optional step: 8,150%,4..16,50%..200%:25.
    /// Under dynamic allocation each is the cap [default: twelve sizes from 10% to 500%]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = values::executors)]
    executors: Vec<(Amount, Amount, Option<u32>)>,
    /// Cores for each executor
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    cores: Option<u16>,
    /// The heap of each executor, for the cost and to check that the tasks still fit
    #[arg(long, value_name = "SIZE", value_parser = values::heap)]
    memory: Option<Bytes>,
    /// Find the cheapest cluster that finishes within this time
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration)]
    deadline: Option<Millis>,
    #[command(flatten)]
    outlook: OutlookArgs,

    /// Replay without a fault: skew, gc, failures or driver. With =STAGES, as in skew=3,7, only in those stages
    #[arg(long, value_name = "FAULT", value_parser = values::fixes)]
    fix: Vec<Fixes>,
    /// Replay a stage with its work in N tasks. STAGE may be a list, or all
    #[arg(long, value_name = "STAGE=N", value_parser = values::partitions)]
    partitions: Vec<Fix>,
    /// Replay under dynamic allocation with this minimum
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_EXECUTORS)))]
    min_executors: Option<u32>,
    /// Replay under dynamic allocation with this many at the start
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_EXECUTORS)))]
    initial_executors: Option<u32>,
    /// Replay under dynamic allocation with this idle timeout
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    idle_timeout: Option<Millis>,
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

/// What `simulate` and `tune` may look at besides the one run.
#[derive(clap::Args)]
pub(super) struct OutlookArgs {
    /// Other runs of the same job to learn from, at any size or data volume: a log, or a folder of them. Repeatable
    #[arg(long, value_name = "PATH")]
    pub history: Vec<PathBuf>,

    /// The same job on more or less input, such as 3x or 50%
    #[arg(long, value_name = "FACTOR", value_parser = values::factor)]
    pub data: Option<f64>,
}

/// One `--fix` may name several faults. Without the alias, clap would take the inner list for a second level of flags.
type Fixes = Vec<Fix>;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    /// The executor lines in Sparklens' layout
    Sparklens,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let question = Question {
        executors: args.executors.clone(),
        cores: args.cores.map(u32::from),
        heap: args.memory,
        fixes: args.fix.iter().flatten().chain(&args.partitions).cloned().collect(),
        allocation: AllocationOverrides {
            min_executors: args.min_executors,
            initial_executors: args.initial_executors,
            idle_timeout: args.idle_timeout,
            ..AllocationOverrides::default()
        },
        data: args.outlook.data,
        history: args.outlook.history.clone(),
        deadline: args.deadline,
        ..Question::default()
    };
    let config = args.config.load()?;
    args.output.refuse_overwrite(&args.log)?;
    let report = args.input.open(&args.log, &config)?.simulate(&question, &())?;
    let format = args.output.format(args.format);
    if let Format::Json | Format::Sparklens = format {
        output::warn(&report.warnings);
    }
    match format {
        Format::Text => args.output.write_text(&render::simulation(&report))?,
        Format::Markdown => args.output.write(|out| render::simulation(&report).write_markdown(out))?,
        Format::Json => args.output.write(|out| render::json(&report, out))?,
        Format::Sparklens => args.output.write(|out| render::sparklens(&report, out))?,
    }
    Ok(Exit::Done)
}

//! `emberlens check`.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};
use clap::ValueEnum;
use itertools::Itertools;

use super::Exit;
use super::config::ConfigArgs;
use super::input::InputArgs;
use super::output::OutputArgs;
use super::progress::ReadProgress;
use crate::gate::{GateOutcome, Limits, Verdict};
use crate::{CheckRequest, render};

const EXAMPLES: &str = "\
Examples:
  emberlens check LOG --max-wall 10m --max-wasted 40% --deny data-skew
  emberlens check LOG --baseline last-week/
  emberlens check spark-events/ --save-baseline baseline.json
  emberlens check spark-events/ --baseline baseline.json --also junit.xml --also summary.md

Exit codes: 0 passed, 1 failed, 2 bad usage or nothing could be read, 3 inconclusive.";

/// The CI gate: fails if a run breaks a budget or has regressed from its baselines
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Event logs or JSON reports of `analyze`, or folders of them. Every application is checked
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    /// The form of the result [default: by the extension of --output, else text]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    #[command(flatten)]
    output: OutputArgs,
    /// Write the result to this file as well, in the form that its extension names: .json, .md, .xml or .txt
    #[arg(long, value_name = "FILE", value_parser = further_output)]
    also: Vec<(PathBuf, Format)>,
    #[command(flatten)]
    regression: RegressionArgs,
    #[command(flatten)]
    budgets: BudgetArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    config: ConfigArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Regression")]
struct RegressionArgs {
    /// Earlier runs: logs, JSON reports, files from --save-baseline, or folders of them. May be repeated
    #[arg(long, value_name = "PATH")]
    baseline: Vec<PathBuf>,
    /// The growth that passes, for the same amount of data [default: 10%]
    #[arg(long, value_name = "PERCENT")]
    max_regression: Option<String>,
    /// Checks that only warn: wall, core-hours, joins, cross-joins, exchanges, scans, shuffle, spill, reads, tasks
    #[arg(long, value_name = "CHECK", value_delimiter = ',')]
    allow: Vec<String>,
    /// Store the runs as a baseline, beside those of other applications in the file. Nothing is replaced if the gate fails
    #[arg(long, value_name = "FILE")]
    save_baseline: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Budgets (off lifts one that emberlens.toml sets)")]
struct BudgetArgs {
    /// Wall time, such as 10m
    #[arg(long, value_name = "TIME")]
    max_wall: Option<String>,
    /// Allocated core-hours
    #[arg(long, value_name = "HOURS")]
    max_core_hours: Option<String>,
    /// The cost in money, at the prices given
    #[arg(long, value_name = "AMOUNT")]
    max_cost: Option<String>,
    /// The idle share of allocated core time, such as 40%
    #[arg(long, value_name = "PERCENT")]
    max_wasted: Option<String>,
    /// GC's share of task time
    #[arg(long, value_name = "PERCENT")]
    max_gc: Option<String>,
    /// Any stage's slowest task against its median, such as 4x
    #[arg(long, value_name = "RATIO")]
    max_skew: Option<String>,
    /// Spill to disk, such as 10g
    #[arg(long, value_name = "SIZE")]
    max_spill: Option<String>,
    /// Failed task attempts
    #[arg(long, value_name = "N")]
    max_failed_tasks: Option<String>,
    /// Rules that must have no finding; `emberlens explain` lists them
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    deny: Vec<String>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "txt")]
    Text,
    Json,
    #[value(alias = "xml")]
    Junit,
    #[value(alias = "md")]
    Markdown,
}

fn further_output(text: &str) -> Result<(PathBuf, Format), &'static str> {
    let format = Path::new(text).extension().and_then(|extension| Format::from_str(extension.to_str()?, true).ok());
    Ok((text.into(), format.ok_or("expected a name that ends in .json, .md, .xml or .txt")?))
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let request = CheckRequest {
        logs: args.logs.clone(),
        baselines: args.regression.baseline.clone(),
        limits: args.limits()?,
        save_baseline: args.regression.save_baseline.clone(),
        read: args.input.options(),
    };
    let config = args.config.load()?;
    args.refuse_overwriting_inputs(&request.baselines_under(&config)?)?;
    let outcome = crate::check(&request, &config, &ReadProgress::new())?;
    for (output, format) in args.outputs() {
        write(&outcome, &output, format)?;
    }
    Ok(match outcome.verdict {
        Verdict::Pass => Exit::Done,
        Verdict::Fail => Exit::GateFailed,
        Verdict::Inconclusive => Exit::Partial,
    })
}

impl Args {
    fn limits(&self) -> anyhow::Result<Limits> {
        let (budgets, mut limits) = (&self.budgets, Limits::default());
        let flags = [
            ("max-wall", budgets.max_wall.as_slice()),
            ("max-core-hours", budgets.max_core_hours.as_slice()),
            ("max-cost", budgets.max_cost.as_slice()),
            ("max-wasted", budgets.max_wasted.as_slice()),
            ("max-gc", budgets.max_gc.as_slice()),
            ("max-skew", budgets.max_skew.as_slice()),
            ("max-spill", budgets.max_spill.as_slice()),
            ("max-failed-tasks", budgets.max_failed_tasks.as_slice()),
            ("deny", &budgets.deny),
            ("max-regression", self.regression.max_regression.as_slice()),
            ("allow", &self.regression.allow),
        ];
        for (flag, values) in flags.into_iter().filter(|(_, values)| !values.is_empty()) {
            let values = values.iter().map(String::as_str).collect_vec();
            limits
                .set(flag, &values)
                .map_err(|problem| anyhow!("invalid value '{}' for --{flag}: {problem}", values.join(",")))?;
        }
        Ok(limits)
    }

    fn outputs(&self) -> impl Iterator<Item = (OutputArgs, Format)> {
        let further = self.also.iter().map(|(file, format)| (OutputArgs { output: Some(file.clone()) }, *format));
        // The verdict comes first, so that it is seen even if a further file cannot be written.
        [(self.output.clone(), self.output.format(self.format))].into_iter().chain(further)
    }

    fn refuse_overwriting_inputs(&self, baselines: &[PathBuf]) -> anyhow::Result<()> {
        let saved = OutputArgs { output: self.regression.save_baseline.clone() };
        for log in &self.logs {
            saved.refuse_overwrite(log)?;
        }
        let outputs = self.also.iter().map(|(file, _)| OutputArgs { output: Some(file.clone()) });
        let outputs = outputs.chain([self.output.clone()]).collect_vec();
        let files = outputs.iter().chain([&saved]).filter_map(|output| std::path::absolute(output.file()?).ok());
        if let Some(file) = files.duplicates().next() {
            bail!("{} is named for two outputs, and one would overwrite the other", file.display());
        }
        let pairs = outputs.iter().cartesian_product(baselines.iter().chain(&self.logs));
        for (output, input) in pairs {
            output.refuse_overwrite(input)?;
        }
        Ok(())
    }
}

fn write(outcome: &GateOutcome, output: &OutputArgs, format: Format) -> anyhow::Result<()> {
    match format {
        Format::Text => output.write_text(&render::gate(outcome)),
        Format::Markdown => output.write(|out| render::gate(outcome).write_markdown(out)),
        Format::Json => output.write(|out| render::json(outcome, out)),
        Format::Junit => output.write(|out| render::junit(outcome, out)),
    }
}

//! `emberlens check`.

mod baseline_file;
mod limits;

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::ValueEnum;
use itertools::Itertools;
pub(super) use limits::Section;
use limits::{Setting, budget};

use super::Exit;
use super::config::ConfigArgs;
use super::input::InputArgs;
use super::output::{self, OutputArgs};
use super::runs::{Found, Runs};
use crate::gate::{Baseline, Budget, Gate, Limits, Outcome, Verdict, document, junit};
use crate::load::LoadError;
use crate::report::Options;
use crate::words::list;
use crate::{render, rules, source};

const EXAMPLES: &str = "\
Examples:
  emberlens check LOG --max-wall 10m --max-wasted 40% --deny data-skew
  emberlens check LOG --baseline last-week/
  emberlens check spark-events/ --save-baseline baseline.json
  emberlens check spark-events/ --baseline baseline.json --also junit.xml --also summary.md

Exit codes: 0 passed, 1 failed, 2 bad usage or nothing could be read, 3 inconclusive.";

const NOTHING_TO_CHECK: &str = "there is nothing to check: give a --baseline or a budget such as --max-wall 10m, or set one under [check] in emberlens.toml";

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
    #[arg(long, value_name = "PERCENT", value_parser = limits::max_regression)]
    max_regression: Option<Setting>,
    /// Checks that only warn: wall, core-hours, joins, cross-joins, exchanges, scans, shuffle, spill, reads, tasks
    #[arg(long, value_name = "CHECK", value_delimiter = ',', value_parser = limits::check_name)]
    allow: Vec<&'static str>,
    /// Store the runs as a baseline, beside those of other applications in the file. Nothing is replaced if the gate fails
    #[arg(long, value_name = "FILE")]
    save_baseline: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Budgets (off lifts one that emberlens.toml sets)")]
struct BudgetArgs {
    /// Wall time, such as 10m
    #[arg(long, value_name = "TIME", value_parser = budget(Budget::Wall))]
    max_wall: Option<Setting>,
    /// Allocated core-hours
    #[arg(long, value_name = "HOURS", value_parser = budget(Budget::CoreHours))]
    max_core_hours: Option<Setting>,
    /// The idle share of allocated core time, such as 40%
    #[arg(long, value_name = "PERCENT", value_parser = budget(Budget::Wasted))]
    max_wasted: Option<Setting>,
    /// GC's share of task time
    #[arg(long, value_name = "PERCENT", value_parser = budget(Budget::Gc))]
    max_gc: Option<Setting>,
    /// Any stage's slowest task against its median, such as 4x
    #[arg(long, value_name = "RATIO", value_parser = budget(Budget::Skew))]
    max_skew: Option<Setting>,
    /// Spill to disk, such as 10g
    #[arg(long, value_name = "SIZE", value_parser = budget(Budget::Spill))]
    max_spill: Option<Setting>,
    /// Failed task attempts
    #[arg(long, value_name = "N", value_parser = budget(Budget::FailedTasks))]
    max_failed_tasks: Option<Setting>,
    /// Rules that must have no finding; `emberlens explain` lists them
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = limits::rule)]
    deny: Vec<&'static str>,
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
    let config = args.config.load()?;
    let section = Section::parse(&config.check, &config.path)
        .with_context(|| format!("in [check] of {}", config.path.display()))?;
    let (flags, saved_to) = (args.flags(), args.regression.save_baseline.as_deref());
    let places = args.baseline_places(&section);
    let has_purpose = !places.is_empty() || saved_to.is_some();
    ensure!(has_purpose || !flags.is_empty() || !section.is_empty(), NOTHING_TO_CHECK);
    ensure!(args.regression.max_regression.is_none() || has_purpose, "--max-regression needs a --baseline");
    ensure!(
        args.input.redactor().is_none() || saved_to.is_none() && !section.names_applications(),
        "--redact replaces the names that --save-baseline and [check.applications] depend on"
    );
    args.spare_inputs(&places)?;

    let (Runs { profiles: runs, lost }, baselines) = args.read(&places, &config.options)?;
    let limits = runs.iter().map(|run| section.limits(&run.name, &flags)).collect_vec();
    ensure!(has_purpose || limits.iter().any(Limits::has_budgets), NOTHING_TO_CHECK);
    for rule in limits.iter().flat_map(|limits| &limits.deny) {
        ensure!(
            config.options.rules.is_on(rules::rule(rule)?),
            "rule `{rule}` is denied, but turned off under [rules]"
        );
    }
    let mut outcome =
        Gate { runs: &runs, lost: &lost, baselines: &baselines, limits: &limits, is_saving: saved_to.is_some() }
            .judge();
    let unused = section.unused(runs.iter().map(|run| &*run.name));
    if !unused.is_empty() && (runs.len() > 1 || !section.has_limits_for(&runs[0].name)) {
        outcome.notes.push(format!(
            "{} has limits for {}, which no log here is named.",
            config.path.display(),
            list(unused, 5)
        ));
    }
    if let Some(file) = saved_to {
        outcome.notes.push(baseline_file::save(&runs, &lost, file, outcome.verdict)?);
    }
    args.outputs().try_for_each(|(output, format)| write(&outcome, &output, format))?;
    // The process ends here, and freeing many baselines would only delay that.
    std::mem::forget((runs, baselines));
    Ok(match outcome.verdict {
        Verdict::Pass => Exit::Done,
        Verdict::Fail => Exit::GateFailed,
        Verdict::Inconclusive => Exit::Partial,
    })
}

impl Args {
    fn flags(&self) -> Vec<Setting> {
        let BudgetArgs { max_wall, max_core_hours, max_wasted, max_gc, max_skew, max_spill, max_failed_tasks, deny } =
            &self.budgets;
        let RegressionArgs { max_regression, allow, .. } = &self.regression;
        let deny = (!deny.is_empty()).then(|| Setting::Deny(deny.clone()));
        let allow = (!allow.is_empty()).then(|| Setting::Allow(allow.clone()));
        let all = [
            max_wall,
            max_core_hours,
            max_wasted,
            max_gc,
            max_skew,
            max_spill,
            max_failed_tasks,
            max_regression,
            &deny,
            &allow,
        ];
        all.into_iter().flatten().cloned().collect()
    }

    /// Saving is how a change is accepted, so it is held only against the baselines that a flag names.
    fn baseline_places(&self, section: &Section) -> Vec<PathBuf> {
        let RegressionArgs { baseline, save_baseline, .. } = &self.regression;
        if baseline.is_empty() && save_baseline.is_none() { &section.baselines } else { baseline }.clone()
    }

    fn outputs(&self) -> impl Iterator<Item = (OutputArgs, Format)> {
        let further = self.also.iter().map(|(file, format)| (OutputArgs { output: Some(file.clone()) }, *format));
        // The verdict comes first, so that it is seen even if a further file cannot be written.
        [(self.output.clone(), self.output.format(self.format))].into_iter().chain(further)
    }

    fn spare_inputs(&self, baselines: &[PathBuf]) -> anyhow::Result<()> {
        let saved = OutputArgs { output: self.regression.save_baseline.clone() };
        self.logs.iter().try_for_each(|log| saved.spare(log))?;
        let outputs = self.also.iter().map(|(file, _)| OutputArgs { output: Some(file.clone()) });
        let outputs = outputs.chain([self.output.clone()]).collect_vec();
        let files = outputs.iter().chain([&saved]).filter_map(|output| std::path::absolute(output.file()?).ok());
        if let Some(file) = files.duplicates().next() {
            bail!("{} is named for two outputs, and one would overwrite the other", file.display());
        }
        let mut pairs = outputs.iter().cartesian_product(baselines.iter().chain(&self.logs));
        pairs.try_for_each(|(output, input)| output.spare(input))
    }

    fn read(&self, places: &[PathBuf], options: &Options) -> anyhow::Result<(Runs, Vec<Baseline>)> {
        let (checked, stored) = std::thread::scope(|scope| {
            let stored = scope.spawn(|| places.chunks(1).map(Found::at).collect_vec());
            let checked = Found::at(&self.logs).and_then(|found| found.started(&self.input));
            (checked, stored.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (checked, mut baselines) = (checked?, Vec::new());
        for (found, place) in stored.into_iter().zip(places) {
            let Runs { profiles, lost } =
                found.and_then(|found| found.runs(&self.input, options, &[])).map_err(unusable)?;
            output::warn(&lost.iter().map(|log| format!("a baseline was left out. {log}")).collect_vec());
            let is_named =
                matches!(&profiles[..], [run] if !place.is_dir() || is_same_file(place, run.source.as_ref()));
            baselines.extend(profiles.into_iter().map(|run| Baseline { run, is_named, checked_as: None }));
        }
        let clusters = baselines.iter().map(|baseline| baseline.run.cluster).unique().collect_vec();
        let mut runs = checked.runs(&self.input, options, &clusters)?;
        let path = self.logs.iter().map(|log| source::display(log)).join(", ");
        runs.profiles.retain(|run| run.record.is_some());
        ensure!(!runs.profiles.is_empty(), "{path} is a baseline, which goes after --baseline");
        let has_attempts = runs.profiles.iter().filter_map(|run| run.record.as_ref()).any(|run| run.attempt.is_some());
        if let Some(wanted) = self.input.attempt.clone().filter(|_| !has_attempts) {
            return Err(LoadError::NoSuchAttempt { path, wanted, found: "no numbered attempts".to_owned() }.into());
        }
        for baseline in baselines.iter_mut().filter(|baseline| !baseline.is_named) {
            let mut sources = runs.profiles.iter().map(|run| &run.source);
            baseline.checked_as = sources.find(|run| is_same_file(run.as_ref(), baseline.run.source.as_ref())).cloned();
        }
        Ok((runs, baselines))
    }
}

/// Where Spark keeps its logs is of no help with a baseline.
fn unusable(error: anyhow::Error) -> anyhow::Error {
    if !error.downcast_ref().is_some_and(LoadError::is_wrong_place) {
        return error.context("cannot use the baseline");
    }
    anyhow!("cannot use the baseline: {error:#}\nCreate one with `emberlens check LOG --save-baseline FILE`")
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let is_one_on_disk = || one.canonicalize().is_ok_and(|one| other.canonicalize().ok() == Some(one));
    one == other || one.file_name() == other.file_name() && is_one_on_disk()
}

fn write(outcome: &Outcome, output: &OutputArgs, format: Format) -> anyhow::Result<()> {
    match format {
        Format::Text => output.write_text(&document::outcome(outcome)),
        Format::Markdown => output.write(|out| document::outcome(outcome).write_markdown(out)),
        Format::Json => output.write(|out| render::json(outcome, out)),
        Format::Junit => output.write(|out| junit::write(outcome, out)),
    }
}

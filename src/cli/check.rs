//! `emberlens check`.

mod limits;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::ValueEnum;
use itertools::Itertools;
use limits::{Section, Setting, budget};

use super::Exit;
use super::compare::runs::Found;
use super::config::ConfigArgs;
use super::input::InputArgs;
use super::output::{self, OutputArgs};
use crate::compare::{Profile, stored};
use crate::gate::{Baseline, Budget, Gate, Limits, Outcome, Verdict, document, junit};
use crate::report::Options;
use crate::words::{count, list};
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
    /// An event log or a JSON report of `analyze`; or a folder of them, whose every application is checked
    log: PathBuf,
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
    /// Store the runs as a baseline. An existing file is not replaced if the gate fails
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

    let (runs, baselines) = args.read(&places, &config.options)?;
    let limits = runs.iter().map(|run| section.limits(&run.name, &flags)).collect_vec();
    ensure!(has_purpose || limits.iter().any(Limits::has_budgets), NOTHING_TO_CHECK);
    for rule in limits.iter().flat_map(|limits| &limits.deny) {
        ensure!(
            config.options.rules.is_on(rules::rule(rule)?),
            "rule `{rule}` is denied, but turned off under [rules]"
        );
    }
    let mut outcome =
        Gate { runs: &runs, baselines: &baselines, limits: &limits, is_saving: saved_to.is_some() }.judge();
    let unused = section.unused(runs.iter().map(|run| &*run.name));
    if runs.len() > 1 && !unused.is_empty() {
        outcome.notes.push(format!(
            "{} has limits for {}, which no log here is named.",
            config.path.display(),
            list(unused, 5)
        ));
    }
    if let Some(file) = saved_to {
        outcome.notes.push(save(&runs, file, outcome.verdict)?);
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
        further.chain([(self.output.clone(), self.output.format(self.format))])
    }

    fn spare_inputs(&self, baselines: &[PathBuf]) -> anyhow::Result<()> {
        let saved = OutputArgs { output: self.regression.save_baseline.clone() };
        saved.spare(&self.log)?;
        self.outputs()
            .try_for_each(|(output, _)| baselines.iter().chain([&self.log]).try_for_each(|input| output.spare(input)))
    }

    fn read(&self, places: &[PathBuf], options: &Options) -> anyhow::Result<(Vec<Profile>, Vec<Baseline>)> {
        let (checked, stored) = std::thread::scope(|scope| {
            let stored = scope.spawn(|| places.iter().map(|place| Found::at(place)).collect_vec());
            let checked = Found::at(&self.log).and_then(|found| found.started(&self.input));
            (checked, stored.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (checked, mut baselines) = (checked?, Vec::new());
        for found in stored {
            let found =
                found.and_then(|found| found.runs(&self.input, options, &[])).context("cannot use the baseline")?;
            let is_named = found.len() == 1;
            baselines.extend(found.into_iter().map(|run| Baseline { run, is_named }));
        }
        let clusters = baselines.iter().map(|baseline| baseline.run.cluster).unique().collect_vec();
        let mut runs = checked.runs(&self.input, options, &clusters)?;
        runs.retain(|run| run.record.is_some());
        ensure!(!runs.is_empty(), "{} is a baseline, which goes after --baseline", source::display(&self.log));
        // In a folder of all runs so far, the newest would widen the spread by just its own regression.
        if let [run] = &runs[..] {
            baselines.retain(|baseline| {
                baseline.is_named || !is_same_file(run.source.as_ref(), baseline.run.source.as_ref())
            });
        }
        Ok((runs, baselines))
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let is_one_on_disk = || one.canonicalize().is_ok_and(|one| other.canonicalize().ok() == Some(one));
    one == other || one.file_name() == other.file_name() && is_one_on_disk()
}

/// Says what it did.
fn save(runs: &[Profile], file: &Path, verdict: Verdict) -> anyhow::Result<String> {
    let name = file.display();
    if let Some((run, flaw)) = runs.iter().find_map(|run| Some((run, run.flaw()?))) {
        return Ok(format!("{name} was not written, because {} {flaw}.", run.source));
    } else if verdict == Verdict::Fail && file.exists() {
        return Ok(format!(
            "{name} was not replaced, because the gate failed. To accept the change, save it without --baseline."
        ));
    }
    let is_replaceable = |old: Vec<u8>| old.is_empty() || stored::is_stored(&old);
    ensure!(
        !file.is_file() || std::fs::read(file).is_ok_and(is_replaceable),
        "{name} is not a baseline; it was not overwritten"
    );
    output::replace_file(file, |out| stored::write_baseline(runs, out))
        .with_context(|| format!("cannot write {name}"))?;
    Ok(format!("Saved {} to {name}.", count(runs.len() as u64, "run")))
}

fn write(outcome: &Outcome, output: &OutputArgs, format: Format) -> anyhow::Result<()> {
    match format {
        Format::Text => output.write_text(&document::outcome(outcome)),
        Format::Markdown => output.write(|out| document::outcome(outcome).write_markdown(out)),
        Format::Json => output.write(|out| render::json(outcome, out)),
        Format::Junit => output.write(|out| junit::write(outcome, out)),
    }
}

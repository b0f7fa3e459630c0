//! `emberlens export`.

use std::path::PathBuf;

use anyhow::ensure;

use super::config::ConfigArgs;
use super::input::{InputArgs, LOG_HELP};
use super::output::{self, OutputArgs};
use super::target::{Monitor, TargetArgs};
use super::{Exit, values};
use crate::export::prometheus;
use crate::render::TableName;
use crate::units::Millis;

const EXAMPLES: &str = "\
Examples:
  emberlens export LOG --to prometheus -o /var/lib/node_exporter/etl.prom
  emberlens export LOG --to prometheus --send http://pushgateway:9091
  emberlens export LOG --to openmetrics -o run.om        to backfill with promtool
  emberlens export LOG --to datadog --send localhost     the agent's DogStatsD port
  emberlens export LOG --to datadog --send api           with DD_API_KEY and DD_SITE
  emberlens export LOG --to ganglia --send gmond-host
  emberlens export LOG --to trace -o run.json            for Perfetto
  emberlens export LOG --to csv --table tasks";

/// What receivers are told about a single delivery: the period that it stands for, and how long to show it.
const INTERVAL: Millis = Millis::seconds(60);
const LIFETIME: Millis = Millis::seconds(24 * 3600);

/// Hand a run to Prometheus, Datadog, Ganglia, a trace viewer or a spreadsheet
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[arg(help = LOG_HELP)]
    log: PathBuf,
    /// What to make of it
    #[arg(long, value_enum, value_name = "TARGET", ignore_case = true)]
    to: Target,
    /// The table for --to csv [default: stages]
    #[arg(long, value_enum, value_name = "NAME", ignore_case = true)]
    table: Option<TableName>,
    /// The time between samples for --to openmetrics [default: 1s to 1m, by the run's length]
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration)]
    step: Option<Millis>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    config: ConfigArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Target {
    /// The run's totals, for a Pushgateway or the textfile collector
    Prometheus,
    /// Its series with their own timestamps, to backfill Prometheus
    Openmetrics,
    /// Its totals for DogStatsD or the series API
    Datadog,
    /// Its totals and its hosts' means for gmond
    Ganglia,
    /// Its tasks on a timeline, in Chrome's trace format
    Trace,
    /// One of its tables
    Csv,
}

impl Args {
    fn monitor(&self) -> Option<Monitor> {
        match self.to {
            Target::Prometheus => Some(Monitor::Prometheus),
            Target::Datadog => Some(Monitor::Datadog),
            Target::Ganglia => Some(Monitor::Ganglia),
            Target::Openmetrics | Target::Trace | Target::Csv => None,
        }
    }

    fn check(&self) -> anyhow::Result<()> {
        ensure!(self.table.is_none() || self.to == Target::Csv, "--table goes with --to csv");
        ensure!(self.step.is_none() || self.to == Target::Openmetrics, "--step goes with --to openmetrics");
        ensure!(
            self.target.send.is_none() || self.monitor().is_some(),
            "--send goes with --to prometheus, datadog or ganglia; write the other targets to a file with -o"
        );
        self.output.refuse_overwrite(&self.log)
    }
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    args.check()?;
    let (config, naming) = (args.config.load()?, args.target.naming()?);
    let sender = args.monitor().map(|to| args.target.sender(to, INTERVAL, LIFETIME)).transpose()?;
    let log = args.input.open(&args.log, &config)?;
    output::warn(&log.warnings());
    if args.to == Target::Csv {
        let table = log.table(args.table.unwrap_or_default(), &())?;
        args.output.write(|out| table.write_csv(out))?;
        return Ok(Exit::Done);
    }
    let exports = log.exports(&())?;
    match (sender, args.to) {
        (Some(sender), to) => {
            let snapshot = exports.snapshot(to == Target::Ganglia);
            if args.target.delivers() {
                sender.send(&[&snapshot])?
            } else {
                args.output.write(|out| sender.show(&[&snapshot], out))?
            }
        }
        (None, Target::Trace) => args.output.write(|out| exports.write_trace(out))?,
        (None, _) => {
            let history = exports.history(args.step, naming.per_executor);
            args.output.write(|out| out.write_all(prometheus::openmetrics(&history, &naming).as_bytes()))?;
        }
    }
    Ok(Exit::Done)
}

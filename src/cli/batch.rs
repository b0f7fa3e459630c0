//! `emberlens batch`.

mod filters;
mod results;
mod sources;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use filters::FilterArgs;
use results::ResultArgs;
use sources::SourceArgs;

use super::Exit;
use super::config::ConfigArgs;
use super::input::InputArgs;
use super::output;
use super::progress::ReadProgress;
use crate::fleet::{self, Cache, FleetReport, Found, LogReader, Scan, exchange};

const EXAMPLES: &str = "\
Examples:
  emberlens batch s3://bucket/spark-logs/ --since 7d --price-core-hour 0.05
  emberlens batch http://history:18080 --user etl --full
  emberlens batch logs/ --reports site/       a dashboard, and a page for each application
  emberlens batch logs/ -o fleet.csv

Past one machine:
  emberlens batch s3://bucket/spark-logs/ --list | split -n r/2 - list-
  emberlens batch --sources list-aa --partial -o aa.ndjson       and the same for list-ab, elsewhere
  emberlens batch --merge aa.ndjson ab.ndjson

Exit codes: 0 done, 2 bad usage or nothing could be read, 3 some logs were unreadable.";

/// Every application under folders, buckets or a History Server, ranked by waste
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("attempt", |attempt| attempt.hide(true)))]
pub(super) struct Args {
    #[command(flatten)]
    results: ResultArgs,
    /// Read every log anew, and keep nothing for the next run
    #[arg(long)]
    no_cache: bool,
    /// Where to keep what has been read [default: emberlens in the user's cache folder]
    #[arg(long, value_name = "DIR", env = "EMBERLENS_CACHE_DIR")]
    cache_dir: Option<PathBuf>,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    filters: FilterArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    config: ConfigArgs,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    ensure!(args.input.attempt.is_none(), "batch adds up all attempts of an application, so it takes no --attempt");
    let (redactor, is_part) = (args.input.redactor(), args.sources.partial);
    ensure!(
        redactor.is_none() || !(args.sources.list || is_part || args.sources.merge),
        "--redact works on one machine, from the logs: not with --list, --partial or --merge"
    );
    args.sources.refuse_overwrite(&args.results.output)?;
    let (options, filter) = (args.config.load()?.options, args.filters.filter()?);
    let task = LogReader {
        options,
        filter,
        scope: args.input.scope(),
        pages: args.results.pages(redactor.is_some())?,
        redactor,
    };
    let scan = if args.sources.merge {
        ensure!(task.scope == Default::default(), "narrowing needs the logs: give it to the runs that read them");
        args.sources.merged(&task.filter)?
    } else {
        let found = args.sources.find()?;
        args.results.refuse_overwrite(&found)?;
        if args.sources.list {
            return list(args, &found, &task);
        }
        read(args, &found, &task)?
    };
    if scan.entries.is_empty() && scan.skipped.filtered_out == 0 && !is_part {
        return Err(args.sources.no_logs(scan.skipped.other_files));
    }
    let report = FleetReport::new(scan.entries, scan.skipped, task.options.prices);
    args.results.write(&report, is_part)?;
    Ok(match report.totals {
        fleet::FleetTotals { unreadable: 0, .. } => Exit::Done,
        fleet::FleetTotals { applications: 0, .. } if !is_part => Exit::Error,
        _ => Exit::Partial,
    })
}

fn list(args: &Args, found: &Found, task: &LogReader) -> anyhow::Result<Exit> {
    if found.logs.is_empty() {
        return Err(args.sources.no_logs(0));
    }
    let wanted = found.logs.iter().filter(|log| task.filter.may_keep(log));
    args.results.output.write(|out| exchange::write_sources(wanted, out))?;
    output::warn(&Vec::from_iter(found.failures.iter().map(|error| format!("{error}: {}", error.source))));
    Ok(if found.failures.is_empty() { Exit::Done } else { Exit::Partial })
}

fn read(args: &Args, found: &Found, task: &LogReader) -> anyhow::Result<Scan> {
    let cache = (!args.no_cache && task.redactor.is_none()).then(|| open_cache(args, task)).transpose();
    let scan = fleet::scan(found, task, cache.as_ref().ok().and_then(Option::as_ref), &ReadProgress::new());
    if let Some(error) = cache.err().map(|error| format!("{error:#}")).or(scan.cache_error.clone()) {
        output::warn(&[format!("this run is not cached ({error}); choose a folder with --cache-dir, or --no-cache")]);
    }
    scan.page_error.clone().map_or(Ok(scan), |error| Err(anyhow::Error::msg(error)))
}

fn open_cache(args: &Args, task: &LogReader) -> anyhow::Result<Cache> {
    let usual = || Some(dirs::cache_dir()?.join("emberlens"));
    let folder = args.cache_dir.clone().or_else(usual).context("this user has no cache folder")?;
    Cache::open(&folder, &task.settings()).with_context(|| format!("cannot write to {}", folder.display()))
}

//! `emberlens batch`.

mod filters;
mod results;
mod sources;

use std::path::{Path, PathBuf};

use filters::FilterArgs;
use results::ResultArgs;
use sources::SourceArgs;

use super::Exit;
use super::config::ConfigArgs;
use super::input::InputArgs;
use super::output;
use super::progress::ReadProgress;
use crate::api::Batch;
use crate::fleet::FleetTotals;
use crate::{BatchOutcome, BatchRequest, CacheLocation};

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
    let (request, output) = (args.request(), &args.results.output);
    // Which files are logs is known only once they are found.
    for input in request.locations.iter().filter(|_| request.merge).chain(&request.location_list) {
        output.refuse_overwrite(input)?;
    }
    let batch = Batch::find(&request, &args.config.load()?)?;
    if let Some(name) = output.file().and_then(Path::file_name) {
        for log in batch.logs_named(name) {
            output.refuse_overwrite(log)?;
        }
    }
    if args.sources.list {
        let sources = batch.sources()?;
        output.write(|out| sources.write(out))?;
        output::warn(&sources.failures());
        return Ok(if sources.failures().is_empty() { Exit::Done } else { Exit::Partial });
    }
    let BatchOutcome { report, cache_error } = batch.run(&ReadProgress::new())?;
    if let Some(error) = cache_error {
        output::warn(&[format!("this run is not cached ({error}); choose a folder with --cache-dir, or --no-cache")]);
    }
    args.results.write(&report, request.partial)?;
    Ok(match report.totals {
        FleetTotals { unreadable: 0, .. } => Exit::Done,
        FleetTotals { applications: 0, .. } if !request.partial => Exit::Error,
        _ => Exit::Partial,
    })
}

impl Args {
    fn request(&self) -> BatchRequest {
        BatchRequest {
            locations: self.sources.paths.clone(),
            location_list: self.sources.sources.clone(),
            filter: self.filters.filter(),
            read: self.input.options(),
            cache: match &self.cache_dir {
                _ if self.no_cache => CacheLocation::Off,
                Some(folder) => CacheLocation::Folder(folder.clone()),
                None => CacheLocation::User,
            },
            pages: self.results.reports.clone(),
            dashboard_rows: self.results.top,
            partial: self.sources.partial,
            merge: self.sources.merge,
        }
    }
}

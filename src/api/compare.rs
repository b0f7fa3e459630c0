//! Two runs side by side, from their locations.

use std::path::{Path, PathBuf};
use std::slice;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::runs::{Listing, RunReader};
use super::{Config, Error, ReadOptions, RequestError};
use crate::compare::{Comparison, Pairing, Profile};
use crate::load::Progress;
use crate::source;
use crate::words::{count, list};

/// Two runs, each an event log, a JSON report or a baseline file.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CompareRequest {
    /// The earlier run.
    pub before: PathBuf,
    /// The later run.
    pub after: PathBuf,
    /// How to read the logs.
    #[serde(default)]
    pub read: ReadOptions,
}

/// What changed between two runs, and whether code, data or cluster did it.
pub fn compare(request: &CompareRequest, config: &Config, progress: &dyn Progress) -> Result<Comparison, Error> {
    let reader = RunReader::new(&request.read, &config.options, progress);
    let (before, after) =
        (Listing::of(slice::from_ref(&request.before))?, Listing::of(slice::from_ref(&request.after))?);
    let profiles = |listing, clusters: &[_]| -> Result<Vec<_>, Error> {
        Ok(reader.runs(listing, clusters)?.applications.into_iter().map(|checked| checked.run).collect())
    };
    // The run that has its log is read second, to be replayed on the other's cluster.
    let read = |first: Listing, second: Listing| -> Result<_, Error> {
        let first = profiles(first, &[])?;
        let clusters = first.iter().map(|run| run.cluster).unique().collect_vec();
        Ok((first, profiles(second, &clusters)?))
    };
    let (before, after) = if after.has_logs() {
        read(before, after)?
    } else {
        read(after, before).map(|(after, before)| (before, after))?
    };
    let (before, after) = (the_one(&request.before, &before, &after)?, the_one(&request.after, &after, &before)?);
    Ok(Comparison::new(&Pairing::new(before, after)))
}

/// The only run at a location, or the only one there that has the other side's name.
fn the_one<'a>(location: &Path, runs: &'a [Profile], others: &[Profile]) -> Result<&'a Profile, RequestError> {
    let is_meant = |run: &&Profile| runs.len() == 1 || matches!(others, [other] if other.name == run.name);
    runs.iter().filter(is_meant).exactly_one().map_err(|_| {
        let names = list(runs.iter().map(|run| format!("{} ({})", run.source, run.name)), 5);
        RequestError::SeveralRuns {
            path: source::display(location),
            runs: format!("{}: {names}", count(runs.len() as u64, "run")),
        }
    })
}

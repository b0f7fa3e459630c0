//! Lists the places of a batch, and groups their files into logs.

use std::path::PathBuf;

use itertools::Itertools;
use rayon::prelude::*;

use crate::source::{self, Log, SourceError};

/// A list can name thousands of places on a server, and each listing mostly waits.
const LISTINGS_AT_ONCE: usize = 32;

#[derive(Clone, Debug)]
pub struct Location {
    pub location: PathBuf,
    /// Only the log of this very path, and not others in its folder, which a list names by themselves.
    pub alone: bool,
}

/// A zip is one log here, and any other file is one until it has been read.
#[derive(Default)]
pub struct Found {
    pub logs: Vec<Log>,
    pub failures: Vec<SourceError>,
}

pub fn find(places: &[Location]) -> Result<Found, rayon::ThreadPoolBuildError> {
    let on_servers = places.iter().filter(|place| source::is_url(&place.location)).count();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(on_servers.clamp(1, LISTINGS_AT_ONCE)).build()?;
    let listings: Vec<_> = pool.install(|| places.par_iter().map(|place| source::list(&place.location)).collect());
    let (mut found, mut files) = (Found::default(), Vec::new());
    for (place, listing) in places.iter().zip(listings) {
        match listing {
            Ok(listed) if place.alone => {
                found
                    .logs
                    .extend(source::group(listed).into_iter().filter(|log| place.location.as_os_str() == &*log.path));
            }
            // Grouped together, since a shell's `*` names the parts of one log one by one.
            Ok(listed) => files.extend(listed),
            Err(error) => found.failures.push(error),
        }
    }
    found.logs.extend(source::group(files));
    found.logs = found.logs.into_iter().unique_by(|log| log.parts.first().map(|part| part.path.clone())).collect();
    Ok(found)
}

//! The applications among some logs, by their opening events alone.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use super::{Error, RequestError};
use crate::fleet::{Filter, Matcher};
use crate::load::{self, Identity, Progress, ensure_running};
use crate::secrets::Scrubber;
use crate::source::{self, Log};
use crate::units::{Bytes, Timestamp};

#[derive(Serialize)]
pub struct Listed {
    /// Where its log is.
    pub log: String,
    pub id: Option<String>,
    pub attempt: Option<String>,
    pub name: Option<String>,
    pub user: Option<String>,
    pub start: Option<String>,
    pub size_bytes: Option<Bytes>,
    pub may_be_running: bool,
}

/// The logs that changed last come first. Each is opened only when its turn comes, and other files are passed over.
pub fn applications<'a>(
    logs: &'a [Log],
    filter: &Filter,
    progress: &'a dyn Progress,
) -> Result<impl Iterator<Item = Result<Listed, Error>> + use<'a>, Error> {
    let matcher = Matcher::new(filter).map_err(|error| RequestError::Invalid(error.to_string()))?;
    let newest_first =
        logs.iter().filter(|log| matcher.may_keep(log)).sorted_by_key(|log| (Reverse(log.modified()), &log.path));
    Ok(newest_first.filter_map(move |log| {
        if let Err(cancelled) = ensure_running(progress) {
            return Some(Err(cancelled.into()));
        }
        let Identity { id, attempt, name, user, start, .. } =
            identify(log).filter(|identity| matcher.may_keep_opening(identity))?;
        Some(Ok(Listed {
            log: log.path.clone(),
            id,
            attempt,
            name,
            user,
            start: start.map(|start| start.to_string()),
            size_bytes: log.size().map(Bytes),
            may_be_running: log.in_progress,
        }))
    }))
}

fn identify(log: &Log) -> Option<Identity> {
    // A History Server tells all this without a download.
    if let Some(label) = log.parts.first()?.content.label() {
        let [name, user] =
            [&label.name, &label.user].map(|text| Some(Scrubber::default().scrub(text.as_ref()?).into_owned()));
        return Some(Identity { name, user, start: label.start.map(Timestamp), ..Identity::default() });
    }
    source::logs_inside(log).ok()?.iter().find_map(|inner| load::identify(inner).ok())
}

//! Keeps or drops an application as early as the facts allow.

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::naming::Names;
use super::{Entry, EntryStatus};
use crate::load::Identity;
use crate::patterns;
use crate::secrets::Unmasked;
use crate::source::Log;
use crate::timeline::{Application, Platform};
use crate::units::{Bytes, Timestamp};

/// Which applications a batch is about. Every condition that is set must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// Those that started then or later.
    pub since: Option<Timestamp>,
    /// Those that started before then.
    pub until: Option<Timestamp>,
    /// Any one of these: a piece of the name in any letter case or, with `*` for any text, the whole name.
    pub names: Vec<String>,
    /// Any one of these users, in any letter case.
    pub users: Vec<String>,
    /// Logs of at least this size as stored.
    pub min_size: Option<Bytes>,
    /// Logs of at most this size as stored.
    pub max_size: Option<Bytes>,
    /// Logs with any one of these statuses. `ok` alone leaves out the partial and the unreadable ones.
    pub statuses: Vec<EntryStatus>,
}

/// A [`Filter`] with its names compiled.
pub(crate) struct Matcher {
    filter: Filter,
    names: Vec<Regex>,
}

impl Matcher {
    pub fn new(filter: &Filter) -> Result<Self, regex::Error> {
        let pattern =
            |text: &String| patterns::wildcard(&if text.contains('*') { text.clone() } else { format!("*{text}*") });
        Ok(Self { filter: filter.clone(), names: filter.names.iter().map(pattern).collect::<Result<_, _>>()? })
    }

    /// By what the listing tells, before any download.
    pub fn may_keep(&self, log: &Log) -> bool {
        let fits = |size| {
            self.filter.min_size.is_none_or(|min| size >= min) && self.filter.max_size.is_none_or(|max| size <= max)
        };
        // An application starts before the last write to its log.
        let written = log.parts.iter().try_fold(0, |last, part| Some(part.modified?.max(last)));
        let label = log.parts.first().and_then(|part| part.content.label());
        log.size().map(Bytes).is_none_or(fits)
            && self.filter.since.zip(written).is_none_or(|(since, written)| Timestamp(written) >= since)
            && label.is_none_or(|label| {
                self.keeps_start(label.start.map(Timestamp))
                    && self.keeps_names(&[label.name.as_deref()], label.user.as_deref())
            })
    }

    /// Whether anything is asked that only the log itself can tell.
    pub(super) fn looks_inside(&self) -> bool {
        self.filter.since.or(self.filter.until).is_some() || !self.names.is_empty() || !self.filter.users.is_empty()
    }

    /// By a log's opening events.
    pub fn may_keep_opening(&self, opening: &Identity) -> bool {
        opening.start.is_none()
            || self.keeps_start(opening.start)
                && (opening.databricks
                    || self.keeps_names(
                        &[unmasked(&opening.unmasked_name), opening.name.as_deref()],
                        opening.user.as_deref(),
                    ))
    }

    pub(super) fn keeps_status(&self, entry: &Entry) -> bool {
        self.filter.statuses.is_empty() || self.filter.statuses.contains(&entry.status)
    }

    /// A log that could not be read may be one of those wanted, so it stays.
    pub(super) fn keeps(&self, entry: &Entry) -> bool {
        entry.application.as_ref().is_none_or(|application| {
            let job = entry.job.as_deref().filter(|_| application.platform == Platform::Databricks);
            self.keeps_start(application.start)
                && self.keeps_names(&[unmasked(&entry.unmasked_name), entry.name(), job], entry.user.as_deref())
        })
    }

    /// The same, for a run whose names are about to be redacted.
    pub(super) fn keeps_run(&self, application: &Application, names: &Names) -> bool {
        let job = names.job.as_deref().filter(|_| application.platform == Platform::Databricks);
        self.keeps_start(Some(application.span.start))
            && self.keeps_names(
                &[unmasked(&application.unmasked_name), application.name.as_deref(), job],
                names.user.as_deref(),
            )
    }

    fn keeps_start(&self, start: Option<Timestamp>) -> bool {
        start.is_none_or(|start| {
            self.filter.since.is_none_or(|since| start >= since) && self.filter.until.is_none_or(|until| start < until)
        })
    }

    fn keeps_names(&self, names: &[Option<&str>], user: Option<&str>) -> bool {
        let is_named = |wanted: &Regex| names.iter().flatten().any(|name| wanted.is_match(name));
        let is_user = |wanted: &String| user.is_some_and(|user| user.eq_ignore_ascii_case(wanted));
        (self.names.is_empty() || self.names.iter().any(is_named))
            && (self.filter.users.is_empty() || self.filter.users.iter().any(is_user))
    }
}

fn unmasked(name: &Option<Unmasked>) -> Option<&str> {
    name.as_ref().map(Unmasked::expose)
}

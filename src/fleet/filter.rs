//! Which applications a batch is about, decided as early as the facts allow.

use regex::Regex;

use super::Entry;
use super::naming::Names;
use crate::load::Identity;
use crate::patterns;
use crate::secrets::Unmasked;
use crate::source::Log;
use crate::timeline::{Application, Platform};
use crate::units::{Bytes, Timestamp};

/// Every condition that is set must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Applications that started from this time on, and before that.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Any one of these.
    pub names: Vec<Regex>,
    pub users: Vec<String>,
    /// Of the log as it is stored.
    pub min_size: Option<Bytes>,
    pub max_size: Option<Bytes>,
}

impl Filter {
    /// A piece of a name in any letter case or, with `*` for any text, the whole name.
    pub fn name_pattern(text: &str) -> Result<Regex, regex::Error> {
        patterns::wildcard(&if text.contains('*') { text.to_owned() } else { format!("*{text}*") })
    }

    /// By what the listing tells, before any download.
    pub fn may_keep(&self, log: &Log) -> bool {
        let fits = |size| self.min_size.is_none_or(|min| size >= min) && self.max_size.is_none_or(|max| size <= max);
        // An application starts before the last write to its log.
        let written = log.parts.iter().try_fold(0, |last, part| Some(part.modified?.max(last)));
        let label = log.parts.first().and_then(|part| part.content.label());
        log.size().map(Bytes).is_none_or(fits)
            && self.since.zip(written).is_none_or(|(since, written)| Timestamp(written) >= since)
            && label.is_none_or(|label| {
                self.keeps_start(label.start.map(Timestamp))
                    && self.keeps_names(&[label.name.as_deref()], label.user.as_deref())
            })
    }

    /// Whether anything is asked that only the log itself can tell.
    pub(super) fn looks_inside(&self) -> bool {
        self.since.or(self.until).is_some() || !self.names.is_empty() || !self.users.is_empty()
    }

    /// By a log's opening events.
    pub(super) fn may_keep_opening(&self, opening: &Identity) -> bool {
        opening.start.is_none()
            || self.keeps_start(opening.start)
                && (opening.databricks
                    || self.keeps_names(
                        &[unmasked(&opening.unmasked_name), opening.name.as_deref()],
                        opening.user.as_deref(),
                    ))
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
            self.since.is_none_or(|since| start >= since) && self.until.is_none_or(|until| start < until)
        })
    }

    fn keeps_names(&self, names: &[Option<&str>], user: Option<&str>) -> bool {
        let is_named = |wanted: &Regex| names.iter().flatten().any(|name| wanted.is_match(name));
        let is_user = |wanted: &String| user.is_some_and(|user| user.eq_ignore_ascii_case(wanted));
        (self.names.is_empty() || self.names.iter().any(is_named))
            && (self.users.is_empty() || self.users.iter().any(is_user))
    }
}

fn unmasked(name: &Option<Unmasked>) -> Option<&str> {
    name.as_ref().map(Unmasked::expose)
}

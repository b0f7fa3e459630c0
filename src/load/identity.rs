//! Whose a log is, by its first events.

use crate::eventlog::Event;
use crate::secrets::{Scrubber, Unmasked};
use crate::timeline::DATABRICKS_TAGS;
use crate::units::Timestamp;

/// Who a log belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Identity {
    pub id: Option<String>,
    pub attempt: Option<String>,
    pub name: Option<String>,
    #[serde(skip)]
    pub unmasked_name: Option<Unmasked>,
    pub user: Option<String>,
    pub start: Option<Timestamp>,
    /// A Databricks application is known by its cluster's tags, and not by its own name and user.
    pub databricks: bool,
}

/// Follows a log's first events.
#[derive(Default)]
pub(super) struct Opening {
    scrubber: Scrubber,
    databricks: bool,
}

impl Opening {
    /// `None` while a later event may yet tell.
    pub(super) fn identity(&mut self, event: &Event) -> Option<Identity> {
        match event {
            Event::Environment(environment) => {
                for (name, value) in environment.settings() {
                    self.scrubber.learn(name, value);
                    self.databricks |= name.starts_with(DATABRICKS_TAGS);
                }
                self.scrubber.index();
                None
            }
            Event::ApplicationStart(start) => {
                let [id, attempt, name, user] = [&start.id, &start.attempt, &start.name, &start.user]
                    .map(|text| text.as_ref().map(|text| self.scrubber.scrub(text).into_owned()));
                let unmasked_name = start.name.as_deref().map(Unmasked::new);
                Some(Identity {
                    id,
                    attempt,
                    name,
                    unmasked_name,
                    user,
                    start: start.time,
                    databricks: self.databricks,
                })
            }
            Event::JobStart(_) | Event::TaskEnd(_) => Some(Identity::default()),
            _ => None,
        }
    }
}

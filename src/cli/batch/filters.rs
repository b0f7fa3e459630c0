//! The flags that choose applications.

use crate::api::values;
use crate::fleet::{EntryStatus, Filter};
use crate::units::{Bytes, Timestamp};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub(super) struct FilterArgs {
    /// Applications that started then or later: 2027-01-02 or 2027-01-02T09:00 in UTC, or 7d for so long ago
    #[arg(long, value_name = "TIME", value_parser = values::since)]
    since: Option<Timestamp>,
    /// Applications that started before then. A date without a time includes that day
    #[arg(long, value_name = "TIME", value_parser = values::until)]
    until: Option<Timestamp>,
    /// Applications whose name holds this text, or matches it where it has a *; can be repeated
    #[arg(long, value_name = "TEXT", value_parser = values::name)]
    name: Vec<String>,
    /// Applications of these users
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = values::name)]
    user: Vec<String>,
    /// Logs that are ok, partial or unreadable. ok leaves out unfinished and damaged ones
    #[arg(long, value_name = "STATUS,...", value_delimiter = ',', value_parser = values::status)]
    status: Vec<EntryStatus>,
    /// Logs of at least this size as stored, such as 10m
    #[arg(long, value_name = "SIZE", value_parser = values::size, conflicts_with = "merge")]
    min_size: Option<Bytes>,
    /// Logs of at most this size as stored, such as 2g
    #[arg(long, value_name = "SIZE", value_parser = values::size, conflicts_with = "merge")]
    max_size: Option<Bytes>,
}

impl FilterArgs {
    pub(super) fn filter(&self) -> Filter {
        let Self { since, until, min_size, max_size, .. } = *self;
        Filter {
            since,
            until,
            min_size,
            max_size,
            names: self.name.clone(),
            users: self.user.clone(),
            statuses: self.status.clone(),
        }
    }
}

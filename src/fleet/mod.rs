//! Many applications at once: which waste the most, and what their owners should change.

// find -> scan (filter, cache, schedule, read) -> entries -> merge -> FleetReport
//      \-> a list of sources, and entries as NDJSON, carry the work between machines (exchange)

pub(crate) mod cache;
mod changes;
mod entry;
pub(crate) mod exchange;
mod filter;
mod find;
mod jobs;
mod merge;
mod naming;
mod read;
mod report;
mod scan;
mod trend;

pub(crate) use cache::Cache;
pub use changes::{Recommendation, RuleTotal};
pub use entry::{Advice, Entry, EntryStatus, Kind, Usage};
pub use exchange::ExchangeError;
pub use filter::Filter;
pub(crate) use filter::Matcher;
pub(crate) use find::{Found, Location, find};
pub use jobs::{Measure, RecurringJob, Regression};
pub(crate) use read::{LogReader, Pages, REDACTED_PAGE};
pub use report::{FleetReport, FleetTotals, Group, Spend};
pub use scan::Skipped;
pub(crate) use scan::{Scan, scan};

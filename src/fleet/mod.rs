//! Many applications at once: which waste the most, and what their owners should change.

// find -> scan (filter, cache, schedule, read) -> entries -> merge -> FleetReport
//      \-> a list of sources, and entries as NDJSON, carry the work between machines (exchange)

pub(crate) mod cache;
mod cadence;
mod changes;
mod entry;
pub(crate) mod exchange;
mod failures;
mod filter;
mod find;
mod jobs;
mod merge;
mod naming;
mod read;
mod report;
mod savings;
mod scan;
mod trend;
mod usage;

pub(crate) use cache::Cache;
pub use changes::{Recommendation, RuleTotal};
pub use entry::{Advice, Entry, EntryStatus, Kind};
pub use exchange::ExchangeError;
pub use failures::{FailedRuns, RunFailure};
pub use filter::Filter;
pub(crate) use filter::Matcher;
pub(crate) use find::{Found, Location, find};
pub use jobs::{Measure, RecurringJob, Regression};
pub(crate) use read::{LogReader, Pages, REDACTED_PAGE};
pub use report::{FleetReport, FleetTotals, Group, Period, Spend};
pub use savings::{JobSaving, Savings, TunedRun};
pub use scan::Skipped;
pub(crate) use scan::{Scan, scan};
pub use usage::Usage;

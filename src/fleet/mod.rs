//! Many applications at once: which waste the most, and what their owners should change.
//!
//! ```text
//! find -> scan (filter, cache, schedule, read) -> entries -> merge -> FleetReport -> render
//!      \-> a list of sources, and entries as NDJSON, carry the work between machines (exchange)
//! ```

mod cache;
mod changes;
mod entry;
pub mod exchange;
mod filter;
mod find;
mod jobs;
mod merge;
mod naming;
mod read;
pub mod render;
mod report;
mod scan;
mod trend;

pub use cache::Cache;
pub use changes::{Change, RuleTotal};
pub use entry::{Advice, Entry, Kind, Status, Usage};
pub use filter::Filter;
pub use find::{Found, Place, find};
pub use jobs::{Job, Measure, Regression};
pub use read::{Pages, REDACTED_PAGE, Task};
pub use report::{FleetReport, Group, Spend, Totals};
pub use scan::{Scan, Skipped, scan};

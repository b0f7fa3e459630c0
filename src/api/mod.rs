//! The library's front. The command line is a thin layer over these calls.

pub mod arguments;
mod batch;
mod check;
mod compare;
mod config;
mod error;
mod event_log;
mod explain;
mod history;
#[cfg(feature = "mcp")]
pub(crate) mod listing;
mod question;
mod reading;
mod runs;
pub(crate) mod values;

pub(crate) use batch::Batch;
pub use batch::{BatchOutcome, BatchRequest, CacheLocation, batch};
pub use check::{CheckRequest, check};
pub use compare::{CompareRequest, compare};
pub use config::Config;
pub use error::{Error, RequestError};
pub use event_log::{EventLog, TuneRequest};
pub use explain::explain;
pub use reading::{CancelToken, ReadOptions};

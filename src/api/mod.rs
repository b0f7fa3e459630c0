//! The library's front. The command line is a thin layer over these calls.

mod check;
mod compare;
mod config;
mod error;
mod reading;
mod runs;

pub use check::{CheckRequest, check};
pub use compare::{CompareRequest, compare};
pub use config::Config;
pub use error::{Error, RequestError};
pub use reading::{CancelToken, ReadOptions};

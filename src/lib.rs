//! Reads Apache Spark event logs: where time and money went, what to fix first, and what another cluster would do.
//!
//! ```
//! use emberlens::load::{self, Options};
//! use emberlens::report::Report;
//!
//! let run = load::load("testdata/jobs/demo.zstd".as_ref(), &Options::default())?;
//! let report = Report::new(&run, &Default::default());
//! assert_eq!(report.cluster.peak_executors, 4);
//! println!("{}", report.verdict);
//! # Ok::<(), load::LoadError>(())
//! ```
//!
//! Data flows one way, and each module knows only those before it:
//!
//! ```text
//! source -> eventlog -> timeline -> analysis -> simulation -> rules -> report -> render -> cli
//! ```
#![forbid(unsafe_code)]

pub mod analysis;
mod api;
pub mod cli;
pub mod compare;
pub mod eventlog;
pub mod export;
mod files;
pub mod fleet;
pub mod gate;
mod http;
mod identity;
pub mod load;
mod parse;
mod patterns;
pub mod redact;
pub mod render;
pub mod report;
pub mod rules;
pub mod secrets;
pub mod simulation;
pub mod source;
mod stats;
pub mod timeline;
pub mod units;
pub mod watch;
pub mod words;

pub use api::*;

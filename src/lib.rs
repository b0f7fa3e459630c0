//! Reads Apache Spark event logs: where time and money went, what to fix first, and what another cluster would do.
//!
//! ```
//! use emberlens::report::{Amount, Question};
//! use emberlens::{Config, EventLog, ReadOptions};
//!
//! let log = EventLog::open("testdata/jobs/demo.zstd", &ReadOptions::default(), &Config::default(), &())?;
//! let report = log.report(&())?;
//! assert_eq!(report.findings[0].rule, "data-skew");
//! println!("{}", report.verdict);
//!
//! let eight = (Amount::Count(8), Amount::Count(8), None);
//! let answer = log.simulate(&Question { executors: vec![eight], ..Question::default() }, &())?;
//! println!("8 executors would take {}", answer.simulation[0].wall_ms);
//! # Ok::<(), emberlens::Error>(())
//! ```
//!
//! | For | Call | Result |
//! |---|---|---|
//! | One application | [`EventLog`] | [`report::Report`], [`report::SimulationReport`], tables and HTML |
//! | Two runs | [`compare()`] | [`compare::Comparison`] |
//! | A CI gate | [`check`] | [`gate::GateOutcome`] |
//! | Many applications | [`batch`] | [`fleet::FleetReport`] |
//! | A rule's manual | [`explain`] | [`render::Document`] |
//!
//! Requests and results implement serde's traits and `JsonSchema`, and a result's JSON is the command line's.
//! [`render`] has the other formats.
//!
//! A call that can take long has a [`Progress`] as its last argument: `&()` for none, or a [`CancelToken`] to stop it
//! from another thread. It is asked while logs are read and between the later phases. Calls block, and run on the
//! current rayon pool.
#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod analysis;
mod api;
#[doc(hidden)]
pub mod cli;
pub mod compare;
mod eventlog;
mod export;
mod files;
pub mod fleet;
pub mod gate;
mod http;
mod identity;
#[doc(hidden)]
pub mod internals;
pub mod load;
#[cfg(feature = "mcp")]
mod mcp;
mod parse;
mod patterns;
mod redact;
pub mod render;
pub mod report;
mod rules;
mod secrets;
mod simulation;
mod sizing;
mod source;
mod spark;
mod stats;
mod timeline;
mod tuning;
pub mod units;
mod watch;
mod words;

pub use api::*;
#[doc(inline)]
pub use load::Progress;
#[doc(inline)]
pub use {
    analysis::{FailureKind, FailureSource, Operation, OperationKind, Place, Quantiles, StreamHealth, WallSplit},
    rules::{Example, Finding, FindingKind, Language},
    simulation::{AllocationOverrides, Doubt, Limit},
    spark::failures::FailureCause,
    timeline::{
        Batch as StreamBatch, CodeLine, Damage, MetricType, Moment, OperatorMetric, Outcome, Platform, Scope, Status,
    },
};

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;

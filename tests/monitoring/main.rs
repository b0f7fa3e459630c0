//! `export` to monitoring systems, and `watch`.

#[path = "../common/mod.rs"]
mod common;

#[cfg(feature = "remote")]
mod bucket;
mod datadog;
mod export;
mod receivers;
mod restarts;
mod servers;
mod support;
mod watch;

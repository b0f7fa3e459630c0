//! Hands a run to other tools.

pub mod datadog;
pub mod delivery;
pub mod ganglia;
pub mod metrics;
pub mod prometheus;
pub mod trace;

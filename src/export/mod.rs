//! Hands a run to other tools.

pub mod csv;
pub mod trace;

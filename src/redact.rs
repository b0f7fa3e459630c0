//! Replaces names, so that a report can be shared.

//! The timeline in Chrome's trace format, for Perfetto.

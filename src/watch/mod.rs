//! Follows a log directory as it grows.

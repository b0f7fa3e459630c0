//! Formats a fleet report. Nothing here works out a figure.

mod csv;
mod html;
mod summary;
mod tables;

pub use csv::csv;
pub use html::dashboard;
pub use summary::summary;

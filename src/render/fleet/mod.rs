//! The report of a batch.

mod csv;
mod dashboard;
mod savings;
mod summary;
mod tables;

pub use csv::fleet_csv;
pub use dashboard::fleet_dashboard;
pub use summary::fleet;

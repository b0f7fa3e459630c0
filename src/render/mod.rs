//! Results as text, Markdown, HTML, JSON, CSV and JUnit XML.
//!
//! The functions that return a [`Document`] serve a terminal, Markdown and plain HTML alike.

pub(crate) mod cells;
mod comparison;
mod csv;
mod data_tables;
mod detail;
mod document;
mod failure;
mod fleet;
mod full;
mod gate;
pub(crate) mod html;
mod junit;
mod markdown;
mod plot;
pub(crate) mod rule_pages;
mod settings;
mod simulation;
mod sparklens;
mod summary;
mod table;
mod terminal;
mod tuning;

use std::io::{self, Write};

pub use comparison::comparison;
pub use data_tables::{DataTable, TableName};
pub use detail::detail;
pub use document::Document;
pub use fleet::{fleet, fleet_csv, fleet_dashboard};
pub use gate::gate;
pub use junit::junit;
pub use settings::{SettingsFormat, settings};
pub use simulation::simulation;
pub use sparklens::sparklens;
pub use terminal::Terminal;
pub use tuning::tuning;

use crate::report::Report;

/// The first screen of a report or, with `full`, every table.
pub fn report(report: &Report, full: bool) -> Document {
    let mut document = match &report.diagnosis {
        Some(diagnosis) => failure::failed_run(report, diagnosis, full),
        None => summary::summary(report, full),
    };
    if full {
        full::append(&mut document, report);
    }
    for warning in &report.warnings {
        document.warning(warning);
    }
    document
}

/// Writes any result as the command line's JSON.
pub fn json(value: &impl serde::Serialize, out: &mut dyn Write) -> io::Result<()> {
    // The serializer writes a few bytes at a time, which is slow through a trait object.
    let mut out = io::BufWriter::with_capacity(64 << 10, out);
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

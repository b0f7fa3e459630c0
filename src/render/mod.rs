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
mod keyed;
mod markdown;
mod plot;
mod rows;
pub(crate) mod rule_pages;
mod settings;
mod simulation;
mod sparklens;
mod summary;
mod table;
mod terminal;
mod tuning;

use std::io::{self, Write};

use indexmap::IndexMap;
use serde_json::value::RawValue;

pub use comparison::{comparison, comparison_page};
pub use data_tables::{DataTable, TableName};
pub use detail::detail;
pub use document::Document;
pub use fleet::{fleet, fleet_csv, fleet_dashboard};
pub use gate::gate;
pub use junit::junit;
pub use rows::{ColumnKind, Field, RowSink};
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

/// Each top-level key of a result's JSON with its value, in order. A large result can then be parsed in part.
pub fn json_sections(value: &impl serde::Serialize) -> serde_json::Result<Vec<(String, Box<RawValue>)>> {
    let sections: IndexMap<String, Box<RawValue>> = serde_json::from_str(&serde_json::to_string(value)?)?;
    Ok(sections.into_iter().collect())
}

/// Writes any result as the command line's JSON.
pub fn json(value: &impl serde::Serialize, out: &mut dyn Write) -> io::Result<()> {
    // The serializer writes a few bytes at a time, which is slow through a trait object.
    let mut out = io::BufWriter::with_capacity(64 << 10, out);
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

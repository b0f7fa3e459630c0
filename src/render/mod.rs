//! Formats reports. Nothing here works out a figure.
//!
//! Text and Markdown share one [`Document`], so each section is written once.

pub mod cells;
pub mod document;
pub mod html;
mod markdown;
mod plot;
mod rule_pages;
pub mod sheet;
mod simulation;
mod sparklens;
mod summary;
mod tables;
mod terminal;

use std::io::{self, Write};

pub use document::Document;
pub use rule_pages::{rule_index, rule_manual, rule_page};
pub use simulation::simulation;
pub use sparklens::sparklens;

use crate::report::Report;

/// The first screen of a report or, with `full`, every table.
pub fn report(report: &Report, full: bool) -> Document {
    let mut document = summary::summary(report, full);
    if full {
        tables::append(&mut document, report);
    }
    for warning in &report.warnings {
        document.warning(warning);
    }
    document
}

pub fn json(value: &impl serde::Serialize, out: &mut dyn Write) -> io::Result<()> {
    // The serializer writes a few bytes at a time, which is slow through a trait object.
    let mut out = io::BufWriter::with_capacity(64 << 10, out);
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

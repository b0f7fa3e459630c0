//! CSV, in which text from a log stays text.

use std::fmt::Write as _;
use std::io::{self, Write};

use super::{ColumnKind, Field, RowSink};

pub(super) fn write_csv(out: &mut dyn Write, fill: impl FnOnce(&mut dyn RowSink) -> io::Result<()>) -> io::Result<()> {
    let mut sheet = Sheet { writer: csv::Writer::from_writer(out), cell: String::new() };
    fill(&mut sheet)?;
    sheet.writer.flush()
}

struct Sheet<'a> {
    writer: csv::Writer<&'a mut dyn Write>,
    cell: String,
}

impl RowSink for Sheet<'_> {
    fn columns(&mut self, columns: &[(&'static str, ColumnKind)]) -> io::Result<()> {
        self.writer.write_record(columns.iter().map(|(name, _)| name)).map_err(with_kind)
    }

    fn row(&mut self, fields: &[Field]) -> io::Result<()> {
        for field in fields {
            self.cell.clear();
            let written = match field {
                Field::Count(Some(count)) => write!(self.cell, "{count}"),
                Field::Number(Some(number)) => write!(self.cell, "{number}"),
                Field::Flag(Some(flag)) => write!(self.cell, "{flag}"),
                Field::Text(Some(text)) => write!(self.cell, "{text}"),
                _ => Ok(()),
            };
            written.map_err(io::Error::other)?;
            // A spreadsheet would run it as a formula. No figure here is negative.
            if self.cell.trim_start().starts_with(['=', '+', '-', '@']) {
                self.cell.insert(0, '\'');
            }
            self.writer.write_field(&self.cell).map_err(with_kind)?;
        }
        self.writer.write_record(None::<&[u8]>).map_err(with_kind)
    }
}

/// The crate's own conversion hides a closed pipe, which is no error.
fn with_kind(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

//! CSV, in which text from a log stays text.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

/// A table, with its headings as the first row.
pub fn write_rows(rows: impl Iterator<Item = Vec<String>>, out: &mut dyn Write) -> io::Result<()> {
    write_sheet(out, |sheet| {
        for row in rows {
            for cell in &row {
                sheet.cell(Some(cell))?;
            }
            sheet.end_row()?;
        }
        Ok(())
    })
}

pub(crate) fn write_sheet(out: &mut dyn Write, fill: impl FnOnce(&mut Sheet) -> csv::Result<()>) -> io::Result<()> {
    let mut sheet = Sheet { writer: csv::Writer::from_writer(out), cell: String::new() };
    // The crate's own conversion hides a closed pipe, which is no error.
    fill(&mut sheet).map_err(|error| match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    })?;
    sheet.writer.flush()
}

pub(crate) struct Sheet<'a> {
    writer: csv::Writer<&'a mut dyn Write>,
    cell: String,
}

impl Sheet<'_> {
    pub(crate) fn cell(&mut self, value: Option<impl Display>) -> csv::Result<()> {
        self.cell.clear();
        if let Some(value) = value {
            write!(self.cell, "{value}").map_err(io::Error::other)?;
        }
        // A spreadsheet would run it as a formula. No figure here is negative.
        if self.cell.trim_start().starts_with(['=', '+', '-', '@']) {
            self.cell.insert(0, '\'');
        }
        self.writer.write_field(&self.cell)
    }

    pub(crate) fn end_row(&mut self) -> csv::Result<()> {
        self.writer.write_record(None::<&[u8]>)
    }
}

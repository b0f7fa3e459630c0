//! CSV, in which text from a log stays text.
//!
//! It has raw values and can have millions of rows, so it is streamed and is no `Table`.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use serde_json::Value;

/// Writes the headings and then the rows. Each cell is an `Option`, and an unknown one is empty.
macro_rules! table {
    ($sheet:ident, $row:pat in $rows:expr; $($heading:literal => $cell:expr,)*) => {{
        $($sheet.cell(Some($heading))?;)*
        $sheet.end_row()?;
        for $row in $rows {
            $($sheet.cell($cell)?;)*
            $sheet.end_row()?;
        }
        Ok(())
    }};
}
pub(super) use table;

pub(super) fn write_sheet(out: &mut dyn Write, fill: impl FnOnce(&mut Sheet) -> csv::Result<()>) -> io::Result<()> {
    let mut sheet = Sheet { writer: csv::Writer::from_writer(out), cell: String::new() };
    // The crate's own conversion hides a closed pipe, which is no error.
    fill(&mut sheet).map_err(|error| match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    })?;
    sheet.writer.flush()
}

pub(super) struct Sheet<'a> {
    writer: csv::Writer<&'a mut dyn Write>,
    cell: String,
}

impl Sheet<'_> {
    pub(super) fn cell(&mut self, value: Option<impl Display>) -> csv::Result<()> {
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

    pub(super) fn end_row(&mut self) -> csv::Result<()> {
        self.writer.write_record(None::<&[u8]>)
    }
}

/// An enum under the name that it has in JSON.
pub(super) fn variant(value: impl serde::Serialize) -> Option<String> {
    match serde_json::to_value(value) {
        Ok(Value::String(name)) => Some(name),
        _ => None,
    }
}

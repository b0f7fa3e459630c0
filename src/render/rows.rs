//! Tables of raw values, which can have millions of rows. They are streamed, and are no `Table`.

use std::fmt::Display;
use std::io;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnKind {
    /// Whole numbers that are not negative.
    Count,
    /// Fractions.
    Number,
    /// True or false.
    Flag,
    /// Text.
    Text,
}

/// One value, of the kind of its column. `None` is unknown.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the kinds are those of `ColumnKind`")]
pub enum Field<'a> {
    Count(Option<u64>),
    Number(Option<f64>),
    Flag(Option<bool>),
    Text(Option<&'a dyn Display>),
}

/// Takes a table: first its columns, then each row.
pub trait RowSink {
    /// Each with its name.
    fn columns(&mut self, columns: &[(&'static str, ColumnKind)]) -> io::Result<()>;

    /// A value for each column.
    fn row(&mut self, fields: &[Field]) -> io::Result<()>;
}

/// Hands a table to a sink. Each value is an `Option`.
macro_rules! table {
    (@field Text $value:expr) => { $value.as_ref().map(|text| text as &dyn std::fmt::Display) };
    (@field $kind:ident $value:expr) => { $value.map(Into::into) };
    ($sink:ident, $row:pat in $rows:expr; $($kind:ident $name:literal => $value:expr,)*) => {{
        $sink.columns(&[$(($name, $crate::render::ColumnKind::$kind)),*])?;
        for $row in $rows {
            $sink.row(&[$($crate::render::Field::$kind(table!(@field $kind $value))),*])?;
        }
        Ok(())
    }};
}
pub(super) use table;

/// An enum under the name that it has in JSON.
pub(super) fn variant(value: impl serde::Serialize) -> Option<String> {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(name)) => Some(name),
        _ => None,
    }
}

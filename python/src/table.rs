//! A table in Arrow's layout, behind the Arrow PyCapsule interface.

use std::fmt::Write;
use std::io;

use arrow_array::builder::{ArrayBuilder, BooleanBuilder, Float64Builder, Int64Builder, LargeStringBuilder};
use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use emberlens::render::{ColumnKind, DataTable, Field, RowSink};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::calls::failure;

/// Rows for pandas, Polars, DuckDB or PyArrow: `pd.DataFrame.from_arrow(table)`, `pl.DataFrame(table)`.
#[pyclass(frozen, module = "emberlens")]
pub struct Table(RecordBatch);

impl Table {
    pub fn of(table: &DataTable) -> io::Result<Self> {
        let mut columns = Columns::default();
        table.write(&mut columns)?;
        let arrays = columns.0.into_iter().map(|(name, column)| (name, column.into_builder().finish(), true));
        RecordBatch::try_from_iter_with_nullable(arrays).map(Self).map_err(io::Error::other)
    }
}

#[pymethods]
impl Table {
    /// The names of its columns.
    #[getter]
    fn columns(&self) -> Vec<String> {
        self.0.schema_ref().fields().iter().map(|field| field.name().clone()).collect()
    }

    fn __len__(&self) -> usize {
        self.0.num_rows()
    }

    fn __repr__(&self) -> String {
        format!("<emberlens.Table of {} rows: {}>", self.0.num_rows(), self.columns().join(", "))
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        PyCapsule::new_with_value(py, FFI_ArrowSchema::try_from(&*self.0.schema()).map_err(failure)?, c"arrow_schema")
    }

    /// The interface lets a producer keep its own schema.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let batches = RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), c"arrow_array_stream")
    }
}

#[derive(Default)]
struct Columns(Vec<(&'static str, Column)>);

enum Column {
    /// Signed, so that a difference of two times can be negative.
    Count(Int64Builder),
    Number(Float64Builder),
    Flag(BooleanBuilder),
    Text(LargeStringBuilder),
}

impl Column {
    fn into_builder(self) -> Box<dyn ArrayBuilder> {
        match self {
            Self::Count(builder) => Box::new(builder),
            Self::Number(builder) => Box::new(builder),
            Self::Flag(builder) => Box::new(builder),
            Self::Text(builder) => Box::new(builder),
        }
    }
}

impl RowSink for Columns {
    fn columns(&mut self, columns: &[(&'static str, ColumnKind)]) -> io::Result<()> {
        let column = |kind| match kind {
            ColumnKind::Count => Column::Count(Int64Builder::new()),
            ColumnKind::Number => Column::Number(Float64Builder::new()),
            ColumnKind::Flag => Column::Flag(BooleanBuilder::new()),
            ColumnKind::Text => Column::Text(LargeStringBuilder::new()),
        };
        self.0 = columns.iter().map(|&(name, kind)| (name, column(kind))).collect();
        Ok(())
    }

    fn row(&mut self, fields: &[Field]) -> io::Result<()> {
        for ((name, column), &field) in self.0.iter_mut().zip(fields) {
            match (column, field) {
                (Column::Count(builder), Field::Count(count)) => {
                    builder.append_option(count.map(|count| count.try_into().unwrap_or(i64::MAX)))
                }
                (Column::Number(builder), Field::Number(number)) => builder.append_option(number),
                (Column::Flag(builder), Field::Flag(flag)) => builder.append_option(flag),
                (Column::Text(builder), Field::Text(None)) => builder.append_null(),
                (Column::Text(builder), Field::Text(Some(text))) => {
                    write!(builder, "{text}").map_err(io::Error::other)?;
                    builder.append_value("");
                }
                _ => return Err(io::Error::other(format!("the column {name} got a value of another kind"))),
            }
        }
        Ok(())
    }
}

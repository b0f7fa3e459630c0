//! A [`Table`] as HTML.

use askama::Template;
use itertools::Itertools;

use crate::render::table::{Cell, Column, Table};

#[derive(Template)]
#[template(path = "table.html")]
pub(super) struct TableView<'a> {
    columns: &'a [Column],
    rows: &'a [Vec<Cell>],
}

impl askama::filters::HtmlSafe for TableView<'_> {}

impl Table {
    pub(super) fn html(&self) -> TableView<'_> {
        TableView { columns: &self.columns, rows: &self.rows }
    }
}

/// A line without axes, from zero to its highest value, that stretches to fit.
#[derive(Template)]
#[template(path = "sparkline.html")]
struct Sparkline {
    points: String,
}

impl askama::filters::HtmlSafe for Sparkline {}

impl Sparkline {
    /// `None` for fewer than two values.
    fn new(values: &[f64]) -> Option<Self> {
        let (most, last) = (values.iter().copied().fold(f64::MIN_POSITIVE, f64::max), values.len().checked_sub(1)?);
        let point = |(at, value): (usize, &f64)| {
            format!("{:.1},{:.1}", 100.0 * at as f64 / last as f64, 100.0 - 100.0 * value / most)
        };
        (last > 0).then(|| Self { points: values.iter().enumerate().map(point).join(" ") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_stays_relative_and_text_stays_text() {
        let html = Table::new(&["<Name"], [[Cell::new("<b>").linked("javascript:a b/#1.html")]]).html().to_string();
        assert!(html.contains(r#"<a href="./javascript%3Aa%20b/%231.html">&#60;b&#62;</a>"#), "{html}");
    }
}

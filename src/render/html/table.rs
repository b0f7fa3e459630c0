//! A table whose cells can link, and hold a bar or a sparkline.

use askama::Template;
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::render::cells::optional;
use crate::render::document;

#[derive(Clone, Debug, Default, Template)]
#[template(path = "table.html")]
pub struct HtmlTable {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

impl askama::filters::HtmlSafe for HtmlTable {}

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub heading: String,
    /// Text is set flush left, and figures flush right.
    pub is_text: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Cell {
    text: String,
    link: Option<String>,
    sparkline: Option<Sparkline>,
    /// What the report sorts by, where the text would sort wrongly.
    key: Option<String>,
    /// The length of a bar beside the text, in percent.
    bar: Option<u8>,
    /// A word that flags the row, such as `failed`.
    badge: Option<&'static str>,
}

impl HtmlTable {
    /// A heading that starts with `<` marks a column of text.
    pub fn new<Row: IntoIterator<Item = Cell>>(headings: &[&str], rows: impl IntoIterator<Item = Row>) -> Self {
        let headed = Self::from(&document::Table::new::<[String; 0]>(headings, []));
        Self { rows: rows.into_iter().map(Vec::from_iter).collect(), ..headed }
    }

    /// Drops the columns in which every row has nothing, or zero.
    pub(super) fn without_idle_columns(mut self) -> Self {
        let is_idle = |cell: &Cell| cell.text.is_empty() || cell.key.as_deref() == Some("0") && cell.link.is_none();
        for column in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| is_idle(&row[column])) {
                self.columns.remove(column);
                for row in &mut self.rows {
                    row.remove(column);
                }
            }
        }
        self
    }
}

impl From<&document::Table> for HtmlTable {
    fn from(table: &document::Table) -> Self {
        let column = |(heading, is_text): &(String, bool)| Column { heading: heading.clone(), is_text: *is_text };
        Self {
            columns: table.columns.iter().map(column).collect(),
            rows: table.rows.iter().map(|row| row.iter().map(Cell::new).collect()).collect(),
        }
    }
}

impl Cell {
    pub fn new(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    /// Links to a file by its path from the page, with `/` between folders. No path can make it leave the disk.
    pub fn linked(self, path: &str) -> Self {
        const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
        let encoded = |part: &str| utf8_percent_encode(part, UNSAFE).to_string();
        Self { link: Some(format!("./{}", path.split('/').map(encoded).join("/"))), ..self }
    }

    /// A figure that sorts by `key`.
    pub(super) fn keyed(text: impl ToString, key: Option<impl ToString>) -> Self {
        Self { key: Some(optional(key)), ..Self::new(text) }
    }

    /// Links to a place in the report, such as `stages/14`.
    pub(super) fn leading_to(self, place: impl std::fmt::Display) -> Self {
        Self { link: Some(format!("#{place}")), ..self }
    }

    pub(super) fn with_bar(self, share: Option<f64>) -> Self {
        Self { bar: share.map(|share| (share * 100.0).round().min(100.0) as u8), ..self }
    }

    pub(super) fn with_badge(self, badge: Option<&'static str>) -> Self {
        Self { badge, ..self }
    }

    pub fn with_sparkline(self, values: &[f64]) -> Self {
        Self { sparkline: Sparkline::new(values), ..self }
    }
}

/// A line without axes, from zero to its highest value, that stretches to fit.
#[derive(Clone, Debug, Template)]
#[template(path = "sparkline.html")]
pub struct Sparkline {
    points: String,
}

impl askama::filters::HtmlSafe for Sparkline {}

impl Sparkline {
    /// `None` for fewer than two values.
    pub fn new(values: &[f64]) -> Option<Self> {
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
        let html = HtmlTable::new(&["<Name"], [[Cell::new("<b>").linked("javascript:a b/#1.html")]]).to_string();
        assert!(html.contains(r#"<a href="./javascript%3Aa%20b/%231.html">&#60;b&#62;</a>"#), "{html}");
    }
}

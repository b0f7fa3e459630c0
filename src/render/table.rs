//! The table that text, Markdown and HTML share. Links, bars, badges and sparklines show only in HTML.

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::cells::optional;

#[derive(Clone, Debug)]
pub(super) struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub heading: String,
    /// Text is set flush left and may be cut to fit. Figures are set flush right.
    pub is_text: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cell {
    pub text: String,
    pub link: Option<String>,
    pub sparkline: Vec<f64>,
    /// What a page sorts by, where the text would sort wrongly.
    pub key: Option<String>,
    /// The length of a bar beside the text, in percent.
    pub bar: Option<u8>,
    /// A word that flags the row, such as `failed`.
    pub badge: Option<&'static str>,
}

impl Table {
    /// A heading that starts with `<` marks a column of text.
    pub fn new<Row>(headings: &[&str], rows: impl IntoIterator<Item = Row>) -> Self
    where
        Row: IntoIterator<Item: Into<Cell>>,
    {
        let column = |heading: &&str| Column {
            heading: heading.trim_start_matches('<').to_owned(),
            is_text: heading.starts_with('<'),
        };
        let rows = rows.into_iter().map(|row| row.into_iter().map(Into::into).collect());
        Self { columns: headings.iter().map(column).collect(), rows: rows.collect() }
    }

    /// Drops the columns that no row fills.
    pub fn without_empty_columns(self) -> Self {
        self.without_columns_of(|cell| cell.text.is_empty())
    }

    /// Drops the columns in which every row has nothing, or zero.
    pub fn without_idle_columns(self) -> Self {
        self.without_columns_of(|cell| cell.text.is_empty() || cell.key.as_deref() == Some("0") && cell.link.is_none())
    }

    fn without_columns_of(mut self, is_blank: impl Fn(&Cell) -> bool) -> Self {
        for column in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| is_blank(&row[column])) {
                self.columns.remove(column);
                for row in &mut self.rows {
                    row.remove(column);
                }
            }
        }
        self
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl Cell {
    pub fn new(text: impl ToString) -> Self {
        text.to_string().into()
    }

    /// A figure that sorts by `key`.
    pub fn keyed(text: impl ToString, key: Option<impl ToString>) -> Self {
        Self { key: Some(optional(key)), ..Self::new(text) }
    }

    /// Links to a file by its path from the page, with `/` between folders. No path can make it leave the disk.
    pub fn linked(self, path: &str) -> Self {
        const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
        let encoded = |part: &str| utf8_percent_encode(part, UNSAFE).to_string();
        Self { link: Some(format!("./{}", path.split('/').map(encoded).join("/"))), ..self }
    }

    /// Links to a place in the report, such as `stages/14`.
    pub fn leading_to(self, place: impl std::fmt::Display) -> Self {
        Self { link: Some(format!("#{place}")), ..self }
    }

    pub fn with_bar(self, share: Option<f64>) -> Self {
        Self { bar: share.map(|share| (share * 100.0).round().min(100.0) as u8), ..self }
    }

    pub fn with_badge(self, badge: Option<&'static str>) -> Self {
        Self { badge, ..self }
    }

    pub fn with_sparkline(self, sparkline: Vec<f64>) -> Self {
        Self { sparkline, ..self }
    }
}

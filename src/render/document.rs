//! A page of text and tables, before it takes the form of a terminal's, of Markdown or of HTML.

use serde::Serialize;

use super::table::{Cell, Table};

/// Text and tables, to be written for a terminal, as Markdown or as HTML.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub(super) blocks: Vec<Block>,
}

/// Blocks hold plain text: each format does its own escaping and wrapping.
#[derive(Clone, Debug)]
pub(super) enum Block {
    /// The conclusion, and a line that says what it is about.
    Lead {
        verdict: String,
        subject: String,
    },
    Heading(String),
    Paragraph(String),
    Warning(String),
    /// Labelled lines.
    Facts(Vec<(String, String)>),
    /// A numbered list, under a heading for its figures and one for its texts.
    Ranking {
        figure: String,
        title: String,
        items: Vec<Item>,
    },
    Table(Table),
    /// Lines that must keep their layout: settings to copy, or a plot.
    Verbatim(Vec<String>),
    /// Only HTML has it.
    Chart(BarChart),
}

/// A bar for each label and series.
#[derive(Clone, Debug, Serialize)]
pub(super) struct BarChart {
    pub title: String,
    pub layout: BarLayout,
    /// The values are milliseconds.
    pub is_time: bool,
    pub labels: Vec<String>,
    /// Each with its name and its colour in the style sheet.
    pub series: Vec<(&'static str, &'static str, Vec<f64>)>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum BarLayout {
    /// Upright and stacked, on an axis of dates.
    OverTime,
    Stacked,
    SideBySide,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Item {
    pub figure: String,
    pub title: String,
    pub details: Vec<String>,
    /// Lines of code before and after, which keep their layout.
    pub code: Vec<String>,
    /// `--conf` lines to copy.
    pub conf: Vec<String>,
    /// Only HTML has them.
    pub links: Vec<Cell>,
    /// A last line, after the code.
    pub closing: Option<String>,
}

impl Document {
    pub(super) fn push(&mut self, block: Block) {
        self.blocks.push(block);
    }

    pub(super) fn paragraph(&mut self, text: impl Into<String>) {
        self.push(Block::Paragraph(text.into()));
    }

    pub(super) fn warning(&mut self, text: impl Into<String>) {
        self.push(Block::Warning(text.into()));
    }

    /// A table under an optional heading. Without rows, neither is added.
    pub(super) fn table(&mut self, heading: Option<&str>, table: Table) {
        if !table.rows.is_empty() {
            self.blocks.extend(heading.map(|heading| Block::Heading(heading.to_owned())));
            self.push(Block::Table(table.without_empty_columns()));
        }
    }

    pub(super) fn chart(&mut self, chart: BarChart) {
        self.blocks.extend((!chart.labels.is_empty()).then_some(Block::Chart(chart)));
    }

    /// What a terminal and Markdown can show.
    pub(super) fn text_blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| !matches!(block, Block::Chart(_)))
    }

    /// `--conf` lines to copy, if there are any.
    pub(super) fn conf(&mut self, settings: &[String]) {
        if !settings.is_empty() {
            self.push(Block::Verbatim(conf_lines(settings)));
        }
    }
}

pub(super) fn conf_lines(settings: &[String]) -> Vec<String> {
    settings.iter().map(|setting| format!("--conf {setting}")).collect()
}

//! A page of text and tables, before it takes the form of a terminal's, of Markdown or of HTML.

use super::table::Table;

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
}

#[derive(Clone, Debug)]
pub(super) struct Item {
    pub figure: String,
    pub title: String,
    pub details: Vec<String>,
    /// Lines of code, which keep their layout.
    pub code: Vec<String>,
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

    /// `--conf` lines to copy, if there are any.
    pub(super) fn conf(&mut self, settings: &[String]) {
        if !settings.is_empty() {
            self.push(Block::Verbatim(settings.iter().map(|setting| format!("--conf {setting}")).collect()));
        }
    }
}

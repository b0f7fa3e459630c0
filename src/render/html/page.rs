//! A [`Document`] as a page, without a script.

use std::io::{self, Write};

use askama::Template;

use super::HtmlTable;
use crate::render::document::{Block, Document};

pub fn document(document: &Document, title: &str, out: &mut dyn Write) -> io::Result<()> {
    Page::new(title).document(document).write(out)
}

/// Documents, with richer tables between them.
#[derive(Template)]
#[template(path = "page.html")]
pub struct Page {
    title: String,
    parts: Vec<Part>,
}

enum Part {
    Block(Block),
    Table(HtmlTable),
}

impl Page {
    pub fn new(title: &str) -> Self {
        Self { title: title.to_owned(), parts: Vec::new() }
    }

    pub fn document(&mut self, document: &Document) -> &mut Self {
        self.parts.extend(document.blocks.iter().cloned().map(Part::Block));
        self
    }

    /// A table under a heading. Without rows, neither is added.
    pub fn table(&mut self, heading: &str, table: HtmlTable) -> &mut Self {
        if !table.rows.is_empty() {
            self.parts.extend([Part::Block(Block::Heading(heading.to_owned())), Part::Table(table)]);
        }
        self
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_into(out)
    }
}

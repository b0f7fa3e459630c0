//! A [`Document`] as a page, without a script.

use std::io::{self, Write};

use askama::Template;

use crate::render::document::{Block, Document};

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    title: &'a str,
    blocks: &'a [Block],
}

impl Document {
    /// Writes it as one HTML page, which opens with no network.
    pub fn write_html(&self, title: &str, out: &mut dyn Write) -> io::Result<()> {
        Page { title, blocks: &self.blocks }.write_into(out)
    }
}

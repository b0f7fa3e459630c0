//! [`Document`]s as the views of a page.

use std::io::{self, Write};

use askama::Template;

use super::Script;
use crate::render::document::{Block, Document};

/// A shorter table needs no search.
const SEARCHED_ROWS: usize = 10;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    title: &'a str,
    script: Script,
    views: Vec<(&'a str, Cards<'a>)>,
}

/// Each block in a card, under its heading if it has one.
#[derive(Template)]
#[template(path = "cards.html")]
pub(super) struct Cards<'a> {
    cards: Vec<(Option<&'a str>, &'a Block)>,
}

impl askama::filters::HtmlSafe for Cards<'_> {}

impl Document {
    /// Writes it as one HTML page, which opens with no network.
    pub fn write_html(&self, title: &str, out: &mut dyn Write) -> io::Result<()> {
        write_views(title, &[("Report", self)], out)
    }

    pub(super) fn cards(&self) -> Cards<'_> {
        let mut heading = None;
        let mut cards = Vec::new();
        for block in &self.blocks {
            match block {
                Block::Heading(text) => heading = Some(text.as_str()),
                _ => cards.push((heading.take(), block)),
            }
        }
        Cards { cards }
    }
}

/// Each view's name is one word. An empty view is left out.
pub fn write_views(title: &str, views: &[(&str, &Document)], out: &mut dyn Write) -> io::Result<()> {
    let views = views.iter().filter(|(_, view)| !view.blocks.is_empty()).map(|&(name, view)| (name, view.cards()));
    Page { title, script: Script::Inline, views: views.collect() }.write_into(out)
}

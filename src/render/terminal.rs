//! A document on a terminal. It reads the same without colour.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};

use super::document::{Block, Document, Item, Table};
use crate::secrets::printable;
use crate::words::shorten;

const WIDTH: usize = 80;
/// A column of text is not cut below this, even if the table then runs over.
const MIN_TEXT_WIDTH: usize = 12;
const GAP: &str = "  ";

const STRONG: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const FIGURE: Style = AnsiColor::Green.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default();

impl Document {
    /// For a terminal of 80 columns.
    pub fn write_text(&self, out: &mut dyn Write, in_colour: bool) -> io::Result<()> {
        let mut text = Vec::new();
        blocks(self, &mut text)?;
        if in_colour {
            out.write_all(&text)
        } else {
            for plain in anstream::adapter::strip_bytes(&text) {
                out.write_all(plain)?;
            }
            Ok(())
        }
    }
}

fn blocks(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let mut previous = None;
    for block in &document.blocks {
        let belongs_to_previous = matches!(
            (previous, block),
            (None | Some(&Block::Heading(_)), _)
                | (Some(Block::Warning(_)), Block::Warning(_))
                | (Some(Block::Paragraph(_)), Block::Verbatim(_))
        );
        if !belongs_to_previous {
            writeln!(out)?;
        }
        match block {
            Block::Lead { verdict, subject } => {
                wrapped(out, "", verdict, STRONG)?;
                wrapped(out, "", subject, FAINT)?;
            }
            Block::Heading(text) => wrapped(out, "", text, STRONG)?,
            Block::Paragraph(text) => wrapped(out, "", text, Style::new())?,
            Block::Warning(text) => wrapped(out, "! ", text, WARNING)?,
            Block::Facts(facts) => {
                let width = facts.iter().map(|(label, _)| display_width(label)).max().unwrap_or(0);
                for (label, text) in facts {
                    wrapped(out, &format!("{label:width$}{GAP}"), text, Style::new())?;
                }
            }
            Block::Ranking { figure, title, items } => ranking(out, figure, title, items)?,
            Block::Table(content) => table(out, content)?,
            Block::Verbatim(lines) => {
                for line in lines {
                    writeln!(out, "{GAP}{}", printable(line))?;
                }
            }
        }
        previous = Some(block);
    }
    Ok(())
}

/// `text` beside `margin`, its further lines indented to match.
fn wrapped(out: &mut dyn Write, margin: &str, text: &str, style: Style) -> io::Result<()> {
    let indent = display_width(margin);
    // Settings and paths are copied from the screen, so they are never broken.
    let options = Options::new(WIDTH.saturating_sub(indent).max(MIN_TEXT_WIDTH))
        .word_separator(WordSeparator::AsciiSpace)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation)
        .wrap_algorithm(WrapAlgorithm::FirstFit);
    for (number, line) in textwrap::wrap(&printable(text), options).iter().enumerate() {
        writeln!(out, "{:indent$}{style}{line}{style:#}", if number == 0 { margin } else { "" })?;
    }
    Ok(())
}

fn ranking(out: &mut dyn Write, figure: &str, title: &str, items: &[Item]) -> io::Result<()> {
    let width = items.iter().map(|item| display_width(&item.figure)).fold(display_width(figure), usize::max);
    writeln!(out, "{FAINT} #{GAP}{figure:>width$}{GAP}{title}{FAINT:#}")?;
    let indent = " ".repeat(2 + width + 2 * GAP.len());
    for (item, rank) in items.iter().zip(1..) {
        wrapped(out, &format!("{rank:>2}{GAP}{FIGURE}{:>width$}{FIGURE:#}{GAP}", item.figure), &item.title, STRONG)?;
        for detail in &item.details {
            wrapped(out, &indent, detail, Style::new())?;
        }
    }
    Ok(())
}

fn table(out: &mut dyn Write, Table { columns, rows }: &Table) -> io::Result<()> {
    let headings: Vec<_> = columns.iter().map(|(heading, _)| heading.clone()).collect();
    let widest =
        |column: usize| rows.iter().chain([&headings]).map(|row| display_width(&row[column])).max().unwrap_or(0);
    let mut widths: Vec<_> = (0..columns.len()).map(widest).collect();
    // The widest text gives way first.
    for _ in WIDTH..widths.iter().sum::<usize>() + GAP.len() * (columns.len() - 1) {
        let texts = widths.iter_mut().zip(columns).filter(|(width, (_, is_text))| *is_text && **width > MIN_TEXT_WIDTH);
        if let Some(width) = texts.map(|(width, _)| width).rev().max() {
            *width -= 1;
        }
    }
    for (row, style) in [(&headings, FAINT)].into_iter().chain(rows.iter().map(|row| (row, Style::new()))) {
        let mut line = String::new();
        for ((cell, &width), &(_, is_text)) in row.iter().zip(&widths).zip(columns) {
            let cell = shorten(&printable(cell), width);
            let padding = " ".repeat(width.saturating_sub(display_width(&cell)));
            line.extend(if is_text { [&cell, &padding, GAP] } else { [&padding, &cell, GAP] });
        }
        writeln!(out, "{style}{}{style:#}", line.trim_end())?;
    }
    Ok(())
}

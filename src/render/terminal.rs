//! A document on a terminal. It reads the same without colour.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Row, Width, presets};
use textwrap::core::display_width;
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};

use super::document::{Block, Document, Item};
use super::table::{Column, Table};
use crate::secrets::printable;
use crate::words::shorten;

/// For a pipe or a file. Longer lines of prose are hard to read, so only tables grow past it.
const USUAL_WIDTH: u16 = 80;
/// A column of text is not cut below this, even if the table then runs over.
const MIN_TEXT_WIDTH: u16 = 12;
const GAP: &str = "  ";

const STRONG: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const FIGURE: Style = AnsiColor::Green.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default();

/// Where text is shown. The default suits a pipe or a file: 80 columns, and no colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terminal {
    /// The columns that a table may take.
    pub width: u16,
    /// Whether to write ANSI styles.
    pub colour: bool,
}

impl Default for Terminal {
    fn default() -> Self {
        Self { width: USUAL_WIDTH, colour: false }
    }
}

impl Document {
    /// Writes it as text.
    pub fn write_text(&self, out: &mut dyn Write, terminal: Terminal) -> io::Result<()> {
        let mut text = Vec::new();
        blocks(self, &mut text, terminal.width)?;
        if terminal.colour {
            out.write_all(&text)
        } else {
            for plain in anstream::adapter::strip_bytes(&text) {
                out.write_all(plain)?;
            }
            Ok(())
        }
    }
}

fn blocks(document: &Document, out: &mut dyn Write, width: u16) -> io::Result<()> {
    let mut previous = None;
    for block in document.text_blocks() {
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
                wrapped(out, width, "", verdict, STRONG)?;
                wrapped(out, width, "", subject, FAINT)?;
            }
            Block::Heading(text) => wrapped(out, width, "", text, STRONG)?,
            Block::Paragraph(text) => wrapped(out, width, "", text, Style::new())?,
            Block::Warning(text) => wrapped(out, width, "! ", text, WARNING)?,
            Block::Facts(facts) => {
                let widest = facts.iter().map(|(label, _)| display_width(label)).max().unwrap_or(0);
                for (label, text) in facts {
                    let padding = " ".repeat(widest - display_width(label));
                    wrapped(out, width, &format!("{label}{padding}{GAP}"), text, Style::new())?;
                }
            }
            Block::Ranking { figure, title, items } => ranking(out, width, figure, title, items)?,
            Block::Chart(_) => {}
            Block::Table(content) => table(out, content, width)?,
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
fn wrapped(out: &mut dyn Write, width: u16, margin: &str, text: &str, style: Style) -> io::Result<()> {
    let indent = display_width(margin);
    let room = usize::from(width.min(USUAL_WIDTH)).saturating_sub(indent).max(MIN_TEXT_WIDTH.into());
    // Settings and paths are copied from the screen, so they are never broken.
    let options = Options::new(room)
        .word_separator(WordSeparator::AsciiSpace)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation)
        .wrap_algorithm(WrapAlgorithm::FirstFit);
    for (number, line) in textwrap::wrap(&printable(text), options).iter().enumerate() {
        let margin = if number == 0 { margin } else { &" ".repeat(indent) };
        writeln!(out, "{margin}{style}{line}{style:#}")?;
    }
    Ok(())
}

fn ranking(out: &mut dyn Write, width: u16, figure: &str, title: &str, items: &[Item]) -> io::Result<()> {
    let widest = items.iter().map(|item| display_width(&item.figure)).fold(display_width(figure), usize::max);
    writeln!(out, "{FAINT} #{GAP}{figure:>widest$}{GAP}{title}{FAINT:#}")?;
    let indent = " ".repeat(2 + widest + 2 * GAP.len());
    for (item, rank) in items.iter().zip(1..) {
        wrapped(
            out,
            width,
            &format!("{rank:>2}{GAP}{FIGURE}{:>widest$}{FIGURE:#}{GAP}", item.figure),
            &item.title,
            STRONG,
        )?;
        for detail in &item.details {
            wrapped(out, width, &indent, detail, Style::new())?;
        }
        for line in item.code.iter().chain(&item.conf) {
            writeln!(out, "{indent}  {}", printable(line))?;
        }
        if let Some(closing) = &item.closing {
            wrapped(out, width, &indent, closing, FAINT)?;
        }
    }
    Ok(())
}

fn table(out: &mut dyn Write, Table { columns, rows }: &Table, width: u16) -> io::Result<()> {
    let row = |texts: &mut dyn Iterator<Item = &String>| {
        let cell = |(text, column): (&String, &Column)| {
            // The library would otherwise lay out all of a long SQL text, only to drop it.
            let limit = if column.is_text { width.max(MIN_TEXT_WIDTH).into() } else { usize::MAX };
            shorten(&printable(text), limit)
        };
        let mut row = Row::from(texts.zip(columns).map(cell));
        row.max_height(1);
        row
    };
    let mut drawn = comfy_table::Table::new();
    drawn.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
    // No cell holds this delimiter, so text is cut at the column's edge and not at its last whole word.
    drawn.set_delimiter('\n').set_truncation_indicator("...");
    drawn.set_header(row(&mut columns.iter().map(|column| &column.heading)));
    drawn.add_rows(rows.iter().map(|cells| row(&mut cells.iter().map(|cell| &cell.text))));

    let content_widths = drawn.column_max_content_widths();
    for (drawn, (column, content_width)) in drawn.column_iter_mut().zip(columns.iter().zip(content_widths)) {
        let gap = if drawn.index == 0 { 0 } else { GAP.len() as u16 };
        drawn.set_padding((gap, 0));
        drawn.set_cell_alignment(if column.is_text { CellAlignment::Left } else { CellAlignment::Right });
        drawn.set_constraint(if column.is_text && content_width > MIN_TEXT_WIDTH {
            ColumnConstraint::LowerBoundary(Width::Fixed(MIN_TEXT_WIDTH + gap))
        } else {
            ColumnConstraint::ContentWidth
        });
    }
    for (number, line) in drawn.lines().enumerate() {
        let style = if number == 0 { FAINT } else { Style::new() };
        writeln!(out, "{style}{}{style:#}", line.trim_end())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(block: Block, width: u16) -> Vec<String> {
        let mut text = Vec::new();
        Document { blocks: vec![block] }.write_text(&mut text, Terminal { width, colour: false }).unwrap();
        String::from_utf8(text).unwrap().lines().map(str::to_owned).collect()
    }

    fn jobs() -> Block {
        let rows = [["orders by day and region", "7"], ["日次の売上を地域ごとに集計する", "1,200"]];
        Block::Table(Table::new(&["<Job", "Tasks"], rows.map(|row| row.map(str::to_owned))))
    }

    #[test]
    fn wide_characters_stay_aligned() {
        let expected = [
            "Job                             Tasks",
            "orders by day and region            7",
            "日次の売上を地域ごとに集計する  1,200",
        ];
        assert_eq!(lines(jobs(), 80), expected);
        let facts = [("売上", "a"), ("sales", "b")].map(|(label, text)| (label.to_owned(), text.to_owned()));
        assert_eq!(lines(Block::Facts(facts.into()), 80), ["売上   a", "sales  b"]);
    }

    #[test]
    fn text_is_cut_to_fit_and_figures_never_are() {
        assert_eq!(
            lines(jobs(), 23),
            ["Job               Tasks", "orders by day...      7", "日次の売上を...   1,200"]
        );
        assert_eq!(lines(jobs(), 1), ["Job           Tasks", "orders by...      7", "日次の売...   1,200"]);
    }
}

//! A document as GitHub-flavoured Markdown, in which text from a log stays text.

use std::io::{self, Write};

use itertools::Itertools;

use super::document::{Block, Document};
use super::table::Table;
use crate::secrets::printable;

impl Document {
    /// Writes it as GitHub-flavoured Markdown.
    pub fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        for (position, block) in self.text_blocks().enumerate() {
            if position > 0 {
                writeln!(out)?;
            }
            match block {
                Block::Lead { verdict, subject } => writeln!(out, "**{}**\n\n{}", escape(verdict), escape(subject))?,
                Block::Heading(text) => writeln!(out, "### {}", escape(text))?,
                Block::Paragraph(text) => writeln!(out, "{}", escape(text))?,
                Block::Warning(text) => writeln!(out, "> {}", escape(text))?,
                Block::Facts(facts) => {
                    for (label, text) in facts {
                        writeln!(out, "- **{}:** {}", escape(label), escape(text))?;
                    }
                }
                Block::Ranking { figure, title, items } => {
                    writeln!(out, "### {}\n", escape(title))?;
                    for (item, rank) in items.iter().zip(1..) {
                        writeln!(
                            out,
                            "{rank}. **{}** ({}: {})",
                            escape(&item.title),
                            escape(&figure.to_lowercase()),
                            escape(&item.figure)
                        )?;
                        for detail in &item.details {
                            writeln!(out, "    - {}", escape(detail))?;
                        }
                        for (language, code) in
                            [("diff", &item.code), ("", &item.conf)].into_iter().filter(|(_, code)| !code.is_empty())
                        {
                            let lines =
                                code.iter().map(|line| format!("    {}", printable(line).replace("```", "'''")));
                            writeln!(out, "\n    ```{language}\n{}\n    ```", lines.format("\n"))?;
                        }
                        if let Some(closing) = &item.closing {
                            writeln!(out, "    - {}", escape(closing))?;
                        }
                    }
                }
                Block::Table(content) => table(out, content)?,
                Block::Chart(_) => {}
                Block::Verbatim(lines) => writeln!(
                    out,
                    "```text\n{}\n```",
                    lines.iter().map(|line| printable(line).replace("```", "'''")).join("\n")
                )?,
            }
        }
        Ok(())
    }
}

fn table(out: &mut dyn Write, Table { columns, rows }: &Table) -> io::Result<()> {
    writeln!(out, "| {} |", columns.iter().map(|column| escape(&column.heading)).join(" | "))?;
    writeln!(out, "|{}|", columns.iter().map(|column| if column.is_text { ":--" } else { "--:" }).join("|"))?;
    for row in rows {
        writeln!(out, "| {} |", row.iter().map(|cell| escape(&cell.text)).join(" | "))?;
    }
    Ok(())
}

/// Escapes markup, and breaks up what GitHub would turn into a link or a mention.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (position, character) in printable(text.trim()).chars().enumerate() {
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '@' => escaped.push_str("@&#8203;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => escaped.extend(['\\', character]),
            '-' | '+' | '=' if position == 0 => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped.replace("://", ":&#8203;//").replace("www.", "www&#8203;.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_from_a_log_stays_text() {
        assert_eq!(escape("<img src=x> a|b [x](y) @team"), r"&lt;img src=x&gt; a\|b \[x\](y) @&#8203;team");
    }
}

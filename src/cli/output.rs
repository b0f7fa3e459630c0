//! Where a command's result goes: standard output, or a file that is replaced whole or not at all.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anstream::{AutoStream, ColorChoice};
use anyhow::Context;

use crate::files;
use crate::render::{Document, Terminal};

/// Extensions that promise something other than plain text.
const OTHER_FORMATS: [&str; 10] = ["csv", "docx", "html", "md", "parquet", "pdf", "png", "xls", "xlsx", "xml"];

/// The forms of a report, and of a comparison.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    /// One page, which opens with no network
    #[value(alias = "htm")]
    Html,
}

#[derive(clap::Args, Clone, Default)]
pub(super) struct OutputArgs {
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl OutputArgs {
    pub(super) fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    /// The format that was asked for, else the one that the file's extension names, else the default.
    pub(super) fn format<F: clap::ValueEnum + Default>(&self, asked: Option<F>) -> F {
        let extension = self.file().and_then(|file| file.extension()?.to_str()).unwrap_or_default().to_lowercase();
        let format = asked.or_else(|| F::from_str(&extension, true).ok());
        if format.is_none() && OTHER_FORMATS.contains(&extension.as_str()) {
            warn(&[format!("this command writes no {extension}, so the file holds plain text; see --format")]);
        }
        format.unwrap_or_default()
    }

    /// Refuses to write over a file that the command reads.
    pub(super) fn refuse_overwrite(&self, input: &Path) -> anyhow::Result<()> {
        let Some((output, input)) =
            self.file().and_then(|output| output.canonicalize().ok()).zip(input.canonicalize().ok())
        else {
            return Ok(());
        };
        let is_part = output.starts_with(&input)
            && output.file_name().is_some_and(|name| crate::source::is_part(&name.to_string_lossy()));
        anyhow::ensure!(
            output != input && !is_part,
            "{} is an input of this command; it was not overwritten",
            output.display()
        );
        Ok(())
    }

    pub(super) fn write(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
        if let Some(path) = self.file() {
            return files::replace(path, content).with_context(|| format!("cannot write {}", path.display()));
        }
        match files::buffered(io::stdout().lock(), content) {
            // The reader has what it wanted, as with `| head`.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => result.context("cannot write to standard output"),
        }
    }

    /// Writes a document as text.
    pub(super) fn write_text(&self, document: &Document) -> anyhow::Result<()> {
        let terminal = if self.file().is_some() { Terminal::default() } else { standard_output() };
        self.write(|out| document.write_text(out, terminal))
    }
}

fn standard_output() -> Terminal {
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.trim().parse().ok());
    let measured = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0);
    Terminal {
        width: asked.filter(|&columns| columns > 0).or_else(measured).unwrap_or(Terminal::default().width),
        colour: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
    }
}

/// A line on standard error. If that is closed, there is nobody to tell.
pub(super) fn diagnostic(message: std::fmt::Arguments) {
    let _ = writeln!(anstream::stderr(), "{message}");
}

/// For formats that a program reads, where a person would not see the report's own warnings.
pub(super) fn warn(warnings: &[String]) {
    for warning in warnings {
        diagnostic(format_args!("warning: {warning}"));
    }
}

//! The flags that say what to write, and where.

use std::io;
use std::path::{Path, PathBuf};

use crate::cli::output::{self, OutputArgs};
use crate::fleet::FleetReport;
use crate::render;
use crate::words::count;

#[derive(clap::Args)]
pub(super) struct ResultArgs {
    /// Add every table: applications, and waste by user, queue and rule
    #[arg(long)]
    full: bool,
    /// The rows in each table of text, Markdown and HTML
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// The form of the report [default: by the extension of --output, else text]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    #[command(flatten)]
    pub output: OutputArgs,
    /// Write an HTML report of each application into this folder, and the dashboard as its index.html
    #[arg(long, value_name = "DIR")]
    pub reports: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    #[value(alias = "jsonl")]
    Ndjson,
    Csv,
    #[value(alias = "md")]
    Markdown,
    #[value(alias = "htm")]
    Html,
}

impl ResultArgs {
    pub(super) fn write(&self, report: &FleetReport, is_part: bool) -> anyhow::Result<()> {
        let format = if is_part { Format::Ndjson } else { self.output.format(self.format) };
        if !matches!(format, Format::Text) && report.totals.unreadable > 0 {
            output::warn(&[format!(
                "{} could not be read; the report says why",
                count(report.totals.unreadable, "log")
            )]);
        }
        let summary = |full| render::fleet(report, full, self.top);
        match format {
            Format::Text => self.output.write_text(&summary(self.full)),
            Format::Markdown => self.output.write(|out| summary(self.full).write_markdown(out)),
            Format::Json => self.output.write(|out| render::json(report, out)),
            Format::Csv => self.output.write(|out| render::fleet_csv(report, out)),
            Format::Ndjson => self.output.write(|out| report.write_ndjson(is_part, out)),
            Format::Html => {
                self.output.write(|out| render::fleet_dashboard(report, &self.way_to_pages()?, self.top, out))
            }
        }
    }

    /// From the folder of the output, which for standard output is the current one.
    fn way_to_pages(&self) -> io::Result<String> {
        let Some(pages) = &self.reports else { return Ok(String::new()) };
        let here = self.output.file().and_then(Path::parent).unwrap_or(Path::new(""));
        let (from, to) = (Path::new(".").join(here).canonicalize()?, pages.canonicalize()?);
        let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        let steps = from
            .iter()
            .skip(shared)
            .map(|_| "..".into())
            .chain(to.iter().skip(shared).map(|name| name.to_string_lossy()));
        Ok(steps.map(|step| step + "/").collect())
    }
}

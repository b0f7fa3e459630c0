//! The flags that say what to write, and where.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::analysis::Analysis;
use crate::cli::output::{self, OutputArgs};
use crate::fleet::{self, FleetReport, Found, Pages, exchange};
use crate::render;
use crate::report::Report;
use crate::words::count;

const DASHBOARD: &str = "index.html";

#[derive(clap::Args)]
pub(super) struct ResultArgs {
    /// Add every table: applications, and waste by user, queue and rule
    #[arg(long)]
    full: bool,
    /// The rows in each table of text, Markdown and HTML
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// The form of the report [default: by the extension of --output, else text]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    #[command(flatten)]
    pub output: OutputArgs,
    /// Write an HTML report of each application into this folder, and the dashboard as its index.html
    #[arg(long, value_name = "DIR")]
    reports: Option<PathBuf>,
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
    pub(super) fn pages(&self, is_redacted: bool) -> anyhow::Result<Option<Pages<'static>>> {
        let Some(folder) = self.reports.clone() else { return Ok(None) };
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        if is_redacted {
            let names =
                std::fs::read_dir(&folder)?.flatten().map(|file| file.file_name().to_string_lossy().into_owned());
            let mut pages = names.filter(|name| name.ends_with(".html") && name != DASHBOARD);
            anyhow::ensure!(
                pages.all(|name| name.starts_with(fleet::REDACTED_PAGE)),
                "the folder of --reports holds pages that are not redacted, and would be shared with the new ones; choose an empty one"
            );
        }
        Ok(Some(Pages { folder, write: &write_page }))
    }

    /// Refuses to write over a log. The report of an earlier run may well lie among them.
    pub(super) fn refuse_overwrite(&self, found: &Found) -> anyhow::Result<()> {
        let Some(name) = self.output.file().and_then(Path::file_name) else { return Ok(()) };
        let same_named = found.logs.iter().flat_map(|log| &log.parts).filter(|file| name == file.name());
        let is_log = |file: &&crate::source::File| {
            crate::source::find(file.path.as_ref())
                .is_ok_and(|logs| logs.iter().any(|log| crate::load::identify(log).is_ok()))
        };
        for file in same_named.filter(is_log) {
            self.output.refuse_overwrite(file.path.as_ref())?;
        }
        Ok(())
    }

    pub(super) fn write(&self, report: &FleetReport, is_part: bool) -> anyhow::Result<()> {
        if let Some(index) = self.reports.as_ref().filter(|_| !is_part).map(|folder| folder.join(DASHBOARD)) {
            crate::files::replace(&index, |out| render::fleet_dashboard(report, "", self.top, out))
                .with_context(|| format!("cannot write {}", index.display()))?;
        }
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
            Format::Ndjson => self.output.write(|out| {
                exchange::write_entries(&report.applications, is_part.then_some(report.totals.skipped), out)
            }),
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

fn write_page(path: &Path, analysis: &Analysis, report: &Report) -> io::Result<()> {
    crate::files::replace(path, |out| out.write_all(render::html::report(analysis, report)?.as_bytes()))
}

//! `emberlens analyze`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use super::Exit;
use super::config::ConfigArgs;
use super::input::{InputArgs, LOG_HELP};
use super::output::{self, Format, OutputArgs};
use crate::render;

const EXAMPLES: &str = "\
Examples:
  emberlens analyze app-20270101-0001.zstd
  emberlens analyze eventLogs-application_1.zip --full
  emberlens analyze LOG --format json -o report.json
  emberlens analyze LOG --format html -o report.html
  emberlens analyze LOG --open
  emberlens analyze LOG --redact -o shareable.html
  emberlens analyze LOG --job-group nightly --price-core-hour 0.05";

/// Where the time went, what to fix first, and what other cluster sizes would do (the default command)
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    // Optional only so that the top level can carry these flags beside its subcommands.
    #[arg(help = LOG_HELP, required = true)]
    log: Option<PathBuf>,
    /// Add every table: stages, timelines, queries, task metrics and settings
    #[arg(long)]
    full: bool,
    /// The form of the report [default: by the extension of --output, else text]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write the HTML report, to a temporary file if there is no --output, and open it in the browser
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    config: ConfigArgs,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let (log, config) = (args.log.clone().unwrap_or_default(), args.config.load()?);
    args.output.refuse_overwrite(&log)?;
    let format = args.output.format(args.format.or(args.open.then_some(Format::Html)));
    anyhow::ensure!(
        !args.open || format == Format::Html,
        "--open shows the HTML report, so it takes no other --format"
    );
    anyhow::ensure!(
        format != Format::Html || args.open || args.output.output.is_some() || !io::stdout().is_terminal(),
        "an HTML report is a file: add -o report.html, or --open"
    );
    let log = args.input.open(&log, &config)?;
    let report = log.report(&())?;
    match format {
        Format::Text => args.output.write_text(&render::report(report, args.full))?,
        Format::Markdown => args.output.write(|out| render::report(report, args.full).write_markdown(out))?,
        Format::Json => {
            output::warn(&report.warnings);
            args.output.write(|out| render::json(report, out))?;
        }
        Format::Html => {
            let html = log.html(&())?;
            let page = |out: &mut dyn Write| out.write_all(html.as_bytes());
            if args.open { open(&args.output, page)? } else { args.output.write(page)? }
        }
    }
    Ok(Exit::Done)
}

fn open(output: &OutputArgs, page: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let path = match output.file() {
        Some(path) => std::path::absolute(path)?,
        // The browser reads it after this process has ended, so it stays.
        None => tempfile::Builder::new().prefix("emberlens-").suffix(".html").tempfile()?.keep()?.1,
    };
    OutputArgs { output: Some(path.clone()) }.write(page)?;
    output::diagnostic(format_args!("Wrote {}", path.display()));
    if let Err(error) = open::that_detached(&path) {
        output::warn(&[format!("no browser could be started ({error}); open the file yourself")]);
    }
    Ok(())
}

//! `emberlens explain`.

use super::Exit;
use super::output::OutputArgs;

const EXAMPLES: &str = "\
Examples:
  emberlens explain
  emberlens explain data-skew";

/// What a finding means and how to fix it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A rule's id, as it stands in brackets after a finding. Without one, every rule is listed
    rule: Option<String>,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    OutputArgs::default().write_text(&crate::explain(args.rule.as_deref())?)?;
    Ok(Exit::Done)
}

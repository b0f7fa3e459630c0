//! `emberlens explain`.

use super::Exit;
use super::output::OutputArgs;
use crate::{render, rules};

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
    let page = match &args.rule {
        Some(id) => render::rule_pages::rule_page(rules::rule(id)?),
        None => render::rule_pages::rule_index(),
    };
    OutputArgs::default().write_text(&page)?;
    Ok(Exit::Done)
}

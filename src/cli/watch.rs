//! `emberlens watch`.

use super::Exit;

#[derive(clap::Args)]
#[command(hide = true)]
pub(super) struct Args {}

pub(super) fn run(_args: &Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`watch` is not available in this build")
}

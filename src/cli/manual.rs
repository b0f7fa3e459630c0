//! `emberlens completions` and `emberlens man`.

use clap::CommandFactory;

use super::output::OutputArgs;
use super::{Cli, Exit};

const COMPLETION_EXAMPLES: &str = "\
Examples:
  emberlens completions bash -o ~/.local/share/bash-completion/completions/emberlens
  emberlens completions zsh -o ~/.zfunc/_emberlens";

const MAN_EXAMPLES: &str = "\
Examples:
  emberlens man | man -l -
  emberlens man simulate -o /usr/local/share/man/man1/emberlens-simulate.1";

/// The script that completes emberlens' commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = COMPLETION_EXAMPLES)]
pub(super) struct CompletionsArgs {
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
    #[command(flatten)]
    output: OutputArgs,
}

/// The man page of emberlens, or of one command
#[derive(clap::Args)]
#[command(after_help = MAN_EXAMPLES)]
pub(super) struct ManArgs {
    command: Option<String>,
    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn completions(args: &CompletionsArgs) -> anyhow::Result<Exit> {
    // The generator panics if it cannot write, so it gets memory and not a pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "emberlens", &mut script);
    args.output.write(|out| out.write_all(&script))?;
    Ok(Exit::Done)
}

pub(super) fn man(args: &ManArgs) -> anyhow::Result<Exit> {
    let mut root = Cli::command();
    root.build();
    let command = match &args.command {
        Some(name) => {
            root.find_subcommand(name).cloned().ok_or_else(|| anyhow::anyhow!("there is no command `{name}`"))?
        }
        None => root,
    };
    args.output.write(|out| clap_mangen::Man::new(command).render(out))?;
    Ok(Exit::Done)
}

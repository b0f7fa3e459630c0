//! Says what was meant by a command line that clap refuses. With a default command, it takes a typo for a log.

use std::path::Path;

use clap::error::{ContextKind, Error, ErrorKind};
use clap::{Command, CommandFactory};

use super::Cli;

/// As alike as `simulte` and `simulate`.
const MIN_LIKENESS: f64 = 0.8;

/// `words` are the arguments, without the program's name.
pub(super) fn explain(error: &Error, words: &[String]) -> Option<String> {
    let (cli, first) = (Cli::command(), words.first()?);
    let names = || cli.get_subcommands().map(Command::get_name);
    if !matches!(error.kind(), ErrorKind::ArgumentConflict | ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand)
        || names().any(|name| name == first)
    {
        return None;
    }
    let unknown_flag =
        error.get(ContextKind::InvalidArg).map(ToString::to_string).filter(|word| word.starts_with("--"));
    let is_typo = !first.starts_with('-') && !Path::new(first).exists() && first.chars().all(char::is_alphabetic);
    if let Some(command) = names().find(|name| words.iter().any(|word| word == name)) {
        Some(format!("the command goes first: emberlens {command} ..."))
    } else if is_typo {
        Some(match names().find(|name| strsim::jaro(name, &first.to_lowercase()) >= MIN_LIKENESS) {
            Some(command) => format!("there is no command `{first}`; did you mean `{command}`?"),
            None => format!("there is no command `{first}`; the commands are {}", crate::words::list(names(), 20)),
        })
    } else if let Some(flag) = unknown_flag {
        let has_flag = |command: &&Command| command.get_arguments().any(|arg| arg.get_long() == Some(&flag[2..]));
        let owner = cli.get_subcommands().find(has_flag)?.get_name();
        Some(format!("{flag} belongs to another command: emberlens {owner} ..."))
    } else {
        Some("one log is analyzed at a time; for several, use `emberlens batch` or `emberlens compare`".to_owned())
    }
}

//! Prints an error with the flags that lead out of it, and without names if the output is to be shared.

use anstyle::AnsiColor;

use super::output;
use crate::fleet::ExchangeError;
use crate::load::{LoadError, WHERE_LOGS_LIVE};
use crate::report::QuestionError;
use crate::secrets::scrub_lines;
use crate::{Error, RequestError};

pub(super) fn report(error: &anyhow::Error, words: &[String]) {
    let is_redacted = words.iter().any(|word| word == "--redact");
    let message = if is_redacted { redacted(error, words) } else { format!("{error:#}") };
    let hint = error.downcast_ref().and_then(hint).or_else(|| error.downcast_ref().and_then(loading_hint));
    let (style, hint) = (AnsiColor::Red.on_default().bold(), hint.map(|hint| format!("\n{hint}")).unwrap_or_default());
    output::diagnostic(format_args!("{style}error:{style:#} {}{hint}", scrub_lines(&message)));
}

fn hint(error: &Error) -> Option<String> {
    let hint = match error {
        Error::Load(error) => return loading_hint(error),
        Error::Baseline(cause) if matches!(&**cause, Error::Load(error) if error.is_wrong_place()) => {
            "Create one with `emberlens check LOG --save-baseline FILE`"
        }
        Error::Request(RequestError::NothingToCheck) => {
            "Give a --baseline or a budget such as --max-wall 10m, or set one under [check] in emberlens.toml"
        }
        Error::Request(RequestError::NoBaseline) => "--max-regression needs a --baseline",
        Error::Request(RequestError::BaselineAsRun(_)) => "It goes after --baseline",
        Error::Request(RequestError::RedactionHidesNames | RequestError::RedactionNeedsLogs(_)) => "Leave out --redact",
        Error::Request(RequestError::NarrowingNeedsLogs(_)) => {
            "Give the log, or leave out --job-group, --notebook, --query and --window"
        }
        Error::Request(RequestError::AttemptInBatch) => "Leave out --attempt",
        Error::Request(RequestError::RedactionInPieces) => "--redact does not go with --list, --partial or --merge",
        Error::Request(RequestError::UnredactedPages) => "Choose an empty one for --reports",
        Error::Request(RequestError::EmptyPeriod) => "--since must be earlier than --until",
        Error::Request(RequestError::EmptySizeRange) => "--min-size must not be larger than --max-size",
        Error::Question(QuestionError::NoExecutors(_)) => "Give a count or a larger percentage after --executors",
        Error::Question(QuestionError::TooFewCores { needed, .. }) => {
            return Some(format!("Give --cores {needed} or more"));
        }
        Error::Question(QuestionError::TooManyPartitions(_)) => "Give --partitions fewer stages or a smaller N",
        Error::Exchange { source: ExchangeError::NotASource(..), .. } => "`emberlens batch --list` writes such a list",
        Error::Exchange { source: ExchangeError::NotAnEntry(..), .. } => {
            "`emberlens batch --format ndjson` writes what --merge reads"
        }
        _ => return None,
    };
    Some(hint.to_owned())
}

fn loading_hint(error: &LoadError) -> Option<String> {
    match error {
        LoadError::SeveralApplications { .. } => {
            Some("Name one of them, or rank them all with `emberlens batch`".to_owned())
        }
        LoadError::NoLogs { path, files: 0 } if path.contains('*') => {
            Some("`emberlens batch --name` narrows by name".to_owned())
        }
        _ if error.is_wrong_place() => Some(format!("\n{WHERE_LOGS_LIVE}")),
        _ => None,
    }
}

/// An error about a log keeps only its kind. Any other can only repeat what was typed.
fn redacted(error: &anyhow::Error, typed: &[String]) -> String {
    let kind = error
        .downcast_ref()
        .and_then(Error::without_names)
        .or_else(|| error.downcast_ref().map(LoadError::without_names));
    if let Some(kind) = kind {
        return format!("{kind}; run without --redact for the details");
    }
    let mut message = format!("{error:#}");
    let values = typed
        .iter()
        .map(|word| word.strip_prefix("--").and_then(|flag| flag.split_once('=')).map_or(&**word, |(_, value)| value));
    for path in values.filter(|value| value.contains(['/', '\\', '.']) && value.len() > 2) {
        message = message.replace(path, "[path]");
    }
    message
}

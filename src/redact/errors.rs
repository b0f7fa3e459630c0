//! Reduces an exception's message to its class, and to the phrases of Spark's that say what kind of failure it is.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::Rewriter;
use crate::analysis::root_cause;
use crate::patterns::constant;
use crate::spark::failures::{EXIT_CODE, KNOWN_FAILURES};

const PUBLIC_PACKAGES: [&str; 9] = [
    "java.",
    "javax.",
    "scala.",
    "org.apache.",
    "io.netty.",
    "io.delta.",
    "com.databricks.",
    "com.amazonaws.",
    "pyspark.",
];

static PYTHON_CLASS: LazyLock<Regex> = LazyLock::new(|| {
    constant(concat!(
        "^(?:Assertion|Attribute|Connection|FileNotFound|Import|Index|Key|Memory|ModuleNotFound|Name|OS|Overflow",
        "|Permission|Runtime|Timeout|Type|Value|ZeroDivision)Error$"
    ))
});

static KNOWN_PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    let signs =
        KNOWN_FAILURES.iter().flat_map(|known| known.signs.iter().chain(known.hints.iter().map(|(hint, _)| hint)));
    let signs = signs.map(|sign| regex::escape(sign)).join("|");
    let others = concat!(
        r"killed by driver|explicit termination request|kill request from|scale down|TaskRunner|\bautoscal(?:e|ing)",
        r"|\bidle\b|cancelled|Connection (?:refused|reset)|Remote RPC client disassociated"
    );
    constant(&format!("(?i-u){signs}|{}|{others}", EXIT_CODE.as_str()))
});

fn is_public(class: &str) -> bool {
    PUBLIC_PACKAGES.iter().any(|package| class.starts_with(package))
}

/// Whether a label is the class of an exception, with a package, that may be the company's own.
pub(super) fn is_private_class(label: &str) -> bool {
    label.starts_with(char::is_alphabetic) && label.contains('.') && !is_public(label)
}

impl Rewriter<'_> {
    pub(super) fn error(&mut self, message: &str) -> String {
        let cause = root_cause(message);
        let class = cause.split([':', ' ']).next().unwrap_or_default();
        let is_named_in_full = |word: &str| is_public(word) && word.rsplit('.').next() == Some(class);
        let is_known = PYTHON_CLASS.is_match(class) || message.split([':', ' ']).any(is_named_in_full);
        let phrases = KNOWN_PHRASE
            .find_iter(message)
            .map(|phrase| phrase.as_str())
            .filter(|&phrase| phrase != class || !is_known);
        let phrases = phrases.unique().join(", ");
        [
            is_known.then(|| format!("{class}:")),
            Some(self.pseudonyms.of("message", &cause)),
            (!phrases.is_empty()).then(|| format!("({phrases})")),
        ]
        .into_iter()
        .flatten()
        .join(" ")
    }
}

#[cfg(test)]
mod tests {
    use crate::redact::tests::rewritten;
    use crate::timeline::TextKind::Error;

    #[test]
    fn the_kind_of_failure_stays_and_its_values_go() {
        let out_of_memory = "java.lang.OutOfMemoryError: Java heap space for ann";
        assert_eq!(rewritten(Error, out_of_memory), "OutOfMemoryError: message_1 (Java heap space)");
        assert_eq!(rewritten(Error, "com.acme.PayrollException: ann earns 5"), "message_1");
        assert_eq!(rewritten(Error, "Container on host db7 exited with code 137"), "message_1 (exited with code 137)");
    }
}

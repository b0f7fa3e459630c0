//! Regular expressions: our own, and the `*` patterns that users type.

use itertools::Itertools;
use regex::Regex;

pub fn constant(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a tested constant")
}

/// The whole of a name in any letter case, with `*` for any text.
pub fn wildcard(text: &str) -> Result<Regex, regex::Error> {
    Regex::new(&format!("(?i)^{}$", text.split('*').map(regex::escape).join(".*")))
}

//! One pass over a text, which hands each mark that may be near a secret to the finder that knows it.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::scan::{is_name_part, run_around};
use super::{forms, names, pairs, positions};

type Finder = fn(&str, Range<usize>) -> Option<Range<usize>>;

const BY_POSITION: [(&str, Finder); 15] = [
    ("-----BEGIN", forms::private_key),
    ("==", forms::azure_storage_key),
    ("Q~", forms::entra_secret),
    ("://", positions::url_login),
    ("jdbc:oracle:", positions::oracle_login),
    ("?code=", positions::after_mark),
    ("&code=", positions::after_mark),
    ("hooks.slack.com/", positions::after_mark),
    ("webhook.office.com/", positions::after_mark),
    ("/api/webhooks/", positions::after_mark),
    ("Bearer ", positions::after_scheme),
    ("Basic ", positions::after_scheme),
    ("IDENTIFIED", positions::identified_by),
    ("crypt", positions::cipher_key),
    ("hmac", positions::cipher_key),
];

/// The marks, and the finder of each. The stem of a name has none.
static MARKS: LazyLock<(AhoCorasick, Vec<Option<Finder>>)> = LazyLock::new(|| {
    let prefixes = forms::PREFIXES.map(|prefix| (prefix, forms::prefixed as Finder));
    let programs = positions::PROGRAMS.map(|(name, _)| (name, positions::command_password as Finder));
    let with_finder = BY_POSITION.into_iter().chain(prefixes).chain(programs).map(|(mark, find)| (mark, Some(find)));
    let (marks, finders): (Vec<_>, Vec<_>) = with_finder.chain(names::STEMS.map(|stem| (stem, None))).unzip();
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest);
    (builder.build(marks).expect("the marks are few"), finders)
});

/// Whether a name holds the stem of a secret's name, or another mark.
pub(super) fn has_mark(name: &str) -> bool {
    MARKS.0.is_match(name)
}

/// Where `text` holds secrets, in no order.
pub(super) fn secrets(text: &str) -> Vec<Range<usize>> {
    let (marks, finders) = &*MARKS;
    let (mut found, mut last_name_end) = (Vec::<Range<usize>>::new(), 0);
    for mark in marks.find_iter(text) {
        if found.last().is_some_and(|last| last.contains(&mark.start())) {
            continue;
        }
        let secret = match finders[mark.pattern()] {
            Some(find) => find(text, mark.range()),
            None if mark.start() < last_name_end => None,
            None => {
                let name = run_around(text, mark.start(), is_name_part);
                last_name_end = name.end;
                pairs::value_of(text, name)
            }
        };
        found.extend(secret.filter(|secret| !secret.is_empty() && !text[secret.clone()].starts_with("[redacted")));
    }
    if found.iter().any(|secret| ["AKIA", "ASIA"].iter().any(|id| text[secret.clone()].starts_with(id))) {
        found.extend(forms::aws_secret_keys(text));
    }
    found
}

//! Makes text from a log safe to keep: no secrets and no control characters.
//!
//! A secret is known by its form, by the name beside it, by its position, or because a setting had that value.

mod find;
mod forms;
mod literals;
mod names;
mod pairs;
mod positions;
mod scan;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, MatchKind};
pub use literals::without_literals;
use rustc_hash::FxHashSet;

/// What stands in place of a secret.
pub const MASK: &str = "[redacted]";

/// Shorter values are too likely to be ordinary words, so they are masked only beside their name.
const MIN_RECURRING_LEN: usize = 6;

/// Whether a setting of this name may hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    find::has_mark(name) && names::classify(name).is_some()
}

/// Whether this setting's whole value is a secret.
pub fn is_secret(name: &str, value: &str) -> bool {
    let is_random_variable = || name.contains("Env.") && !value.contains(['/', ' ']) && names::looks_random(value);
    find::has_mark(name) && names::classify(name).is_some_and(|kind| kind.hides(name, value)) || is_random_variable()
}

/// Removes secrets by their form and surroundings, and those that it has learned wherever they recur.
#[derive(Clone, Default)]
pub struct Scrubber {
    known: FxHashSet<String>,
    /// It finds the first `indexed` secrets that were learned.
    finder: Option<AhoCorasick>,
    indexed: usize,
}

impl Scrubber {
    /// Remembers the secrets in a setting.
    pub fn learn(&mut self, name: &str, value: &str) {
        // Most of Hadoop's thousand settings are switches and small numbers.
        if value.len() < MIN_RECURRING_LEN {
            return;
        }
        if is_secret(name, value) {
            self.remember(value.trim());
        }
        for secret in find::secrets(value) {
            self.remember(&value[secret]);
        }
    }

    fn remember(&mut self, secret: &str) {
        if secret.len() >= MIN_RECURRING_LEN && !secret.contains("redacted") && !self.known.contains(secret) {
            self.known.insert(secret.to_owned());
        }
    }

    /// How many secrets it has learned.
    pub fn learned(&self) -> usize {
        self.known.len()
    }

    /// Makes `scrub` find every secret learned so far. It costs as much as there are secrets.
    pub fn index(&mut self) {
        if self.indexed < self.known.len() {
            self.finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.known).ok();
            self.indexed = self.known.len();
        }
    }

    /// One line, free of anything that a terminal would act on, of the secrets that it shows by itself, and of those
    /// that were learned before the last call of `index`. It learns those of the text that are no plain words.
    pub fn scrub<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let mut secrets = find::secrets(text);
        for secret in secrets.iter().map(|secret| &text[secret.clone()]) {
            if secret.contains(|c: char| c.is_ascii_digit()) && secret.contains(char::is_alphabetic) {
                self.remember(secret);
            }
        }
        let is_letter = |c: char| c.is_alphabetic() || c == '_';
        for found in self.finder.iter().flat_map(|finder| finder.find_iter(text)) {
            // The password `postgres` does not recur in `postgresql` or `postgres_orders`.
            let is_in_a_word = text[..found.start()].ends_with(is_letter) || text[found.end()..].starts_with(is_letter);
            if !is_in_a_word || !names::is_one_word(&text[found.range()]) {
                secrets.push(found.range());
            }
        }
        if secrets.is_empty() {
            return printable(text);
        }
        secrets.sort_by_key(|range| range.start);
        let (mut kept, mut from) = (String::new(), 0);
        for secret in secrets {
            if let Some(between) = text.get(from..secret.start) {
                kept.extend([between, MASK]);
            }
            from = from.max(secret.end);
        }
        kept.push_str(text.get(from..).unwrap_or_default());
        Cow::Owned(printable(&kept).into_owned())
    }
}

/// A message of our own, in which a path or URL that the user typed can hold a password.
pub fn scrub_lines(message: &str) -> String {
    let mut scrubber = Scrubber::default();
    message.lines().map(|line| scrubber.scrub(line).into_owned()).collect::<Vec<_>>().join("\n")
}

/// Whether `masked` can be what scrubbing made of `plain`.
pub fn may_hide(masked: &str, plain: &str) -> bool {
    let pieces: Vec<_> = masked.split(MASK).collect();
    let [first, between @ .., last] = &pieces[..] else { return masked == plain };
    let middle = plain.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle
        .is_some_and(|middle| between.iter().try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1)).is_some())
}

/// `text` on one line, with control and direction-changing characters replaced.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_plain_ascii = text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte));
    if is_plain_ascii || !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let words: Vec<_> = text.split_whitespace().collect();
    Cow::Owned(words.join(" ").replace(is_unsafe, "\u{fffd}"))
}

/// A name as the log has it, which may hold a secret. It can be matched, and neither shown nor stored.
#[derive(Clone, PartialEq, Eq)]
pub struct Unmasked(Box<str>);

impl Unmasked {
    pub fn new(name: &str) -> Self {
        Self(printable(name).into())
    }

    /// For comparisons only.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Debug for Unmasked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(MASK)
    }
}

//! Small steps through text, shared by the finders of secrets.

use std::ops::Range;

/// No finder looks further along a line, so that a text full of near misses still takes linear time.
const REACH: usize = 4096;

pub(super) fn is_name_part(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.-".contains(&byte)
}

/// The run of ASCII bytes around `at` that pass `belongs`.
pub(super) fn run_around(text: &str, at: usize, belongs: impl Fn(u8) -> bool) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(at);
    let back = before.iter().rev().take_while(|&&byte| belongs(byte)).count();
    at - back..at + after.iter().take_while(|&&byte| belongs(byte)).count()
}

/// The name that starts at `start`.
pub(super) fn word_at(text: &str, start: usize) -> &str {
    &text[start..start + text[start..].bytes().take_while(|&byte| is_name_part(byte)).count()]
}

pub(super) fn skip_spaces(text: &str, from: usize) -> usize {
    text.len() - text[from..].trim_start().len()
}

pub(super) fn rest_of_line(text: &str, from: usize) -> &str {
    text[from..text.floor_char_boundary(from + REACH)].split('\n').next().unwrap_or_default()
}

/// The inside of the string that opens at `at`. Without a closing quote, it runs to the end of the text.
pub(super) fn quoted(text: &str, at: usize) -> Option<Range<usize>> {
    let quote = ["\\\"", "\"", "'"].into_iter().find(|quote| text[at..].starts_with(quote))?.as_bytes();
    let (bytes, start) = (text.as_bytes(), at + quote.len());
    let mut end = start;
    while end < bytes.len() {
        let is_quote = bytes[end..].starts_with(quote);
        if is_quote && !bytes[end + quote.len()..].starts_with(quote) {
            break;
        }
        // A doubled quote, like one after a backslash, is part of the string.
        end += if is_quote { 2 * quote.len() } else { 1 + usize::from(bytes[end] == b'\\') };
    }
    Some(start..end.min(bytes.len()))
}

//! Finds the value that stands beside a secret's name: in options, JSON, XML, SQL, headers and command lines.

use std::ops::Range;

use super::names::{self, SecretName};
use super::scan::{is_name_part, quoted, rest_of_line, skip_spaces, word_at};

/// The secret that belongs to the name at `name`, if there is one.
pub(super) fn value_of(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let (before, word, after) = (&text[..name.start], &text[name.clone()], &text[name.end..]);
    // Nearly every hit is a column of a plan.
    if after.starts_with('#') || before.ends_with("EqualTo(") {
        return compared_in_plan(text, name);
    }
    let kind = names::classify(word)?;
    let is_query = before.ends_with(['?', '&']) && after.starts_with('=');
    let prefix = before.strip_suffix(':').map_or(before, |namespace| namespace.trim_end_matches(char::is_alphanumeric));
    let value = if prefix.ends_with('<') && !after.starts_with(':') {
        element_content(text, name.end)?
    } else if let Some(start) = value_field(text, name.end) {
        if text[start..].starts_with('>') { element_content(text, start)? } else { assigned(text, name, start, kind)? }
    } else {
        assigned(text, name.clone(), name.end, kind)?
    };
    let kind = if is_query && word.eq_ignore_ascii_case("key") { SecretName::AccessKey } else { kind };
    kind.hides(word, &text[value.clone()]).then_some(value)
}

/// `(password#3 = x)` or `EqualTo(password,x)`. A plan writes its literals without quotes.
fn compared_in_plan(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let after = &text[name.end..];
    let without_id = after.trim_start_matches(|c: char| c == '#' || c == 'L' || c.is_ascii_digit());
    let literal = if after.starts_with('#') { without_id.strip_prefix(" = ") } else { after.strip_prefix(',') }?;
    let word = text[name].to_ascii_lowercase();
    let is_password = ["password", "passwd", "pwd", "secret", "api_key"].iter().any(|ending| word.ends_with(ending));
    let value = literal.split([')', '#']).next()?;
    let (start, is_column) = (text.len() - literal.len(), literal[value.len()..].starts_with('#'));
    (is_password && !is_column && SecretName::Password.hides(&word, value)).then_some(start..start + value.len())
}

/// The text of the XML element whose opening tag goes on at `from`.
fn element_content(text: &str, from: usize) -> Option<Range<usize>> {
    let start = from + rest_of_line(text, from).find('>')? + 1;
    Some(start..start + text[start..].find("</")?)
}

/// Where the word `value` ends in `<name>N</name><value>`, `name="N" value=` or `{"key": "N", "value":`.
fn value_field(text: &str, name_end: usize) -> Option<usize> {
    let after = &text[name_end..];
    let after = ["</name>", "</key>"].iter().find_map(|tag| after.strip_prefix(tag)).unwrap_or(after);
    let next = after.trim_start_matches(|c: char| c.is_whitespace() || "\"',<\\".contains(c));
    let start = text.len() - next.len();
    word_at(text, start).eq_ignore_ascii_case("value").then_some(start + "value".len())
}

/// The value after whatever separates it from a name that ends at `from`.
fn assigned(text: &str, name: Range<usize>, from: usize, kind: SecretName) -> Option<Range<usize>> {
    let word = &text[name.clone()];
    let after_quote = text.len() - text[from..].trim_start_matches(['\\', '"', '\'', '`', ']']).len();
    let (is_quoted, at) = (after_quote > from, skip_spaces(text, after_quote));
    let is_sure = matches!(kind, SecretName::Password | SecretName::AccessKey);
    let is_setting = word.matches('.').count() >= 2;
    let separators = ["=>", "->", "==", ":=", "=", ":", ","];
    let Some(separator) = separators.into_iter().find(|separator| text[at..].starts_with(separator)) else {
        let is_flag = word.starts_with('-') && !text[at..].starts_with('-');
        return match quoted(text, at) {
            _ if at == after_quote => None,
            Some(value) if is_sure || is_quoted || is_flag || is_setting => Some(value),
            None if is_flag => Some(bare(text, at)),
            _ => None,
        };
    };
    let start = skip_spaces(text, at + separator.len());
    match separator {
        "," => return quoted(text, start).filter(|_| is_quoted),
        // A field of a schema, as in `struct<token:string>`.
        ":" if start == at + 1 && is_type(word_at(text, start)) => return None,
        ":" if !(is_sure || is_quoted || is_setting || word.contains('-')) => return None,
        _ => {}
    }
    if let Some(value) = quoted(text, start) {
        return Some(value);
    }
    let lower = word.to_ascii_lowercase();
    let value = if text[start..].starts_with('{') {
        start + 1..start + text[start..].find('}')?
    } else if lower.ends_with("cookie") && separator == ":" {
        start..start + rest_of_line(text, start).split(['"', '\'']).next()?.len()
    } else if separator == "->" {
        map_value(text, start)
    } else if text[..name.start].ends_with(';') && separator == "=" {
        connection_string_value(text, start)
    } else {
        bare(text, after_scheme(text, start))
    };
    let is_comparison = separator == "=" && at > from && is_column(&text[value.clone()], kind);
    (!is_comparison && !text[value.clone()].starts_with('[')).then_some(value)
}

/// The other side of `a.account_key = b.account_key`.
fn is_column(value: &str, kind: SecretName) -> bool {
    let is_identifier = value.bytes().all(|byte| is_name_part(byte) && byte != b'-') && !names::looks_random(value);
    let is_plain_name = value.contains(['.', '_']) && !value.contains(|c: char| c.is_ascii_digit());
    is_identifier && (kind != SecretName::Password || is_plain_name || names::classify(value).is_some())
}

/// Past the `Bearer` of `Authorization: Bearer x`.
fn after_scheme(text: &str, start: usize) -> usize {
    const SCHEMES: [&str; 9] =
        ["bearer", "basic", "token", "digest", "negotiate", "sharedkey", "apikey", "ntlm", "aws"];
    let word = word_at(text, start);
    let is_scheme = SCHEMES.iter().any(|scheme| scheme.eq_ignore_ascii_case(word));
    if is_scheme && text[start + word.len()..].starts_with(' ') { skip_spaces(text, start + word.len()) } else { start }
}

/// Up to the next entry of a Scala `Map(a -> b, c -> d)`, or its end.
fn map_value(text: &str, start: usize) -> Range<usize> {
    let line = rest_of_line(text, start);
    let end = match line.split_once(" -> ") {
        Some((until_next, _)) => until_next.rfind(", "),
        None => line.find(')').filter(|&end| line[..end].contains(' ')),
    };
    end.map_or_else(|| bare(text, start), |end| start..start + end)
}

/// Between two semicolons, a value may hold spaces.
fn connection_string_value(text: &str, start: usize) -> Range<usize> {
    let value = bare(text, start);
    let tail = rest_of_line(text, value.end).split_once(';').filter(|(tail, _)| !tail.contains('='));
    start..value.end + tail.map_or(0, |(tail, _)| tail.len())
}

/// A value without quotes. A `&` or `;` belongs to it unless another pair follows.
pub(super) fn bare(text: &str, start: usize) -> Range<usize> {
    let word = text[start..].split(char::is_whitespace).next().unwrap_or_default();
    let ends_here = |&(at, character): &(usize, char)| {
        let rest = &word[at + character.len_utf8()..];
        match character {
            '&' | ';' | ',' => rest[word_at(rest, 0).len()..].starts_with('=') && !rest.starts_with('='),
            '"' | '\'' | '<' => !rest.starts_with(char::is_alphanumeric),
            _ => false,
        }
    };
    let end = word.char_indices().find(ends_here).map_or(word.len(), |(at, _)| at);
    start..start + word[..end].trim_end_matches([',', ')', ']', '}', ';', '&', '\\']).len()
}

fn is_type(word: &str) -> bool {
    ["string", "binary", "int", "bigint", "boolean", "double", "date", "timestamp", "array", "map", "struct"]
        .contains(&word)
}

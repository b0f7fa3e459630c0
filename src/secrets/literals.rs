//! Takes the literals out of SQL text, for what is committed to a repository or posted on a pull request.

use std::sync::LazyLock;

use regex::Regex;

use super::scan::{is_name_part, quoted};
use crate::patterns::constant;

/// A statement or, since a label is cut short, the comment that may come before one; or a bare condition.
static SQL: LazyLock<Regex> = LazyLock::new(|| {
    constant(concat!(
        r"(?i)\b(select|insert|update|delete|merge|create|alter|drop|grant|call|copy|with|set|values|where|like|in",
        r"|cache|optimize|vacuum|describe|show|comment|execute|declare)\b|[=<>(]|--|/\*"
    ))
});

/// `text` with `?` in place of each string and number, if it may be SQL. A string that is cut off goes too.
pub fn without_literals(text: &str) -> String {
    if !text.contains(|c: char| c.is_ascii_digit() || c == '\'' || c == '"') || !SQL.is_match(text) {
        return text.to_owned();
    }
    let (bytes, mut kept, mut at) = (text.as_bytes(), String::new(), 0);
    while let Some(character) = text[at..].chars().next() {
        let opens_a_word = at == 0 || !is_name_part(bytes[at - 1]) || b".-".contains(&bytes[at - 1]);
        let length = if let Some(string) = quoted(text, at) {
            (string.end + string.start - at).min(text.len()) - at
        } else if character.is_ascii_digit() && opens_a_word {
            bytes[at..].iter().take_while(|&&byte| is_name_part(byte)).count()
        } else {
            0
        };
        kept.push(if length > 0 { '?' } else { character });
        at += length.max(character.len_utf8());
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_and_numbers_go_and_names_stay() {
        for (text, kept) in [
            ("SELECT c1 FROM t2 WHERE ssn = '07''8' AND pay > 5000.5", "SELECT c1 FROM t2 WHERE ssn = ? AND pay > ?"),
            (r#"select * from t where name in ("Ann", x'4F', 'cut of..."#, "select * from t where name in (?, x?, ?"),
            ("Step 2: Ann's orders", "Step 2: Ann's orders"),
        ] {
            assert_eq!(without_literals(text), kept);
        }
    }
}

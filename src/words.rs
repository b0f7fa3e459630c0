//! Figures as they stand in a sentence.

use crate::units::Millis;

/// `1,234,567`.
pub fn number(value: u64) -> String {
    let digits = value.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 task`, `1,200 tasks`, `2 queries`.
pub fn count(value: u64, noun: &str) -> String {
    let plural = match noun.strip_suffix('y') {
        _ if value == 1 => noun.to_owned(),
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if noun.ends_with("ch") || noun.ends_with('s') => format!("{noun}es"),
        _ => format!("{noun}s"),
    };
    format!("{} {plural}", number(value))
}

/// A share as a whole percentage, which does not round a little to nothing.
pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.005 { "<1%".to_owned() } else { format!("{:.0}%", share * 100.0) }
}

/// A ratio such as `2.5x` or `17x`.
pub fn times(ratio: f64) -> String {
    if ratio < 9.95 { format!("{ratio:.1}x") } else { format!("{}x", number(ratio.round() as u64)) }
}

/// An estimate, with no more digits than it deserves.
pub fn about(time: Millis) -> String {
    let seconds = time.0.saturating_add(500) / 1000;
    match time.0 {
        9_950..59_500 => format!("{seconds}s"),
        570_000..3_570_000 => format!("{}m", (seconds + 30) / 60),
        _ => time.to_string(),
    }
}

/// `+1.5s` or `-200ms`.
pub fn signed(change_ms: i64) -> String {
    with_sign(change_ms, |time| time.to_string())
}

/// A change in time, with its size as `show` gives it.
pub fn with_sign(change_ms: i64, show: fn(Millis) -> String) -> String {
    format!("{}{}", ["-", "", "+"][(change_ms.signum() + 1) as usize], show(Millis(change_ms.unsigned_abs())))
}

/// Hours or money: three digits for small amounts, whole numbers for large ones.
pub fn amount(value: f64) -> String {
    match value {
        0.0 => "0".to_owned(),
        ..0.1 => format!("{value:.4}"),
        ..1.0 => format!("{value:.3}"),
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        _ => number(value.round() as u64),
    }
}

/// At most `limit` characters of `text`, ending in `...` where it was cut.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(3)).chain("...".chars()).collect()
}

/// `a`, `a and b`, `a, b and c`, `a, b, c and 4 more`.
pub fn list(items: impl IntoIterator<Item = impl ToString>, limit: usize) -> String {
    let mut items = items.into_iter();
    let mut named: Vec<_> = items.by_ref().take(limit).map(|item| item.to_string()).collect();
    if let rest @ 1.. = items.count() {
        named.push(format!("{} more", number(rest as u64)));
    }
    match named.pop() {
        Some(last) if !named.is_empty() => format!("{} and {last}", named.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// The name of a setting or rule, however it is capitalized and whether with hyphens or underscores.
pub fn plain_key(typed: &str) -> String {
    typed.trim().to_lowercase().replace('_', "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nouns_agree_with_their_count() {
        assert_eq!(count(1, "query"), "1 query");
        assert_eq!(count(1200, "query"), "1,200 queries");
        assert_eq!(count(0, "batch"), "0 batches");
    }

    #[test]
    fn long_lists_and_texts_are_cut() {
        assert_eq!(list(1..=5, 3), "1, 2, 3 and 2 more");
        assert_eq!(list(1..=2, 3), "1 and 2");
        assert_eq!(shorten("größenwahn", 7), "größ...");
    }
}

//! Finds and cuts out parts of a JSON line without decoding them. Most bytes of a log feed no figure.
//!
//! In valid JSON the bytes `"Key":` can only be a key: inside a string the closing quote would be escaped.

use std::borrow::Cow;

use memchr::memmem::Finder;
use memchr::{memchr, memchr3};
use serde::Deserialize;

/// Text is UTF-8 from Spark 3.0 and the driver's charset before, so stray bytes are replaced.
pub(super) fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

pub(super) fn parse<T: for<'de> Deserialize<'de>>(json: &[u8]) -> Option<T> {
    serde_json::from_str(&text(json)).ok()
}

/// A key to look for, at any depth.
pub(super) struct Key(Finder<'static>);

impl Key {
    pub(super) fn new(name: &str) -> Self {
        Self(Finder::new(&format!("\"{name}\"")).into_owned())
    }

    /// The rest of `json`, from the value of this key's first occurrence on.
    pub(super) fn value_in<'a>(&self, json: &'a [u8]) -> Option<&'a [u8]> {
        let mut rest = json;
        loop {
            rest = &rest[self.0.find(rest)? + self.0.needle().len()..];
            if let Some(value) = rest.trim_ascii_start().strip_prefix(b":") {
                return Some(value.trim_ascii_start());
            }
        }
    }

    pub(super) fn number_in(&self, json: &[u8]) -> Option<u64> {
        atoi_simd::parse::<_, false, false>(leading_value(self.value_in(json)?)?).ok()
    }
}

/// The value that `json` starts with.
pub(super) fn leading_value(json: &[u8]) -> Option<&[u8]> {
    let length = match json.first()? {
        b'"' => string_length(json),
        b'[' => nested_length(json, b'[', b']'),
        b'{' => nested_length(json, b'{', b'}'),
        _ => json
            .iter()
            .position(|&byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'-' | b'+' | b'.'))
            .filter(|&length| length > 0),
    };
    Some(&json[..length?])
}

fn string_length(json: &[u8]) -> Option<usize> {
    let mut length = 1;
    loop {
        length += memchr(b'"', &json[length..])? + 1;
        if json[..length - 1].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0 {
            return Some(length);
        }
    }
}

/// Jumps from bracket to bracket. The quotes passed on the way tell whether one stands inside a string.
fn nested_length(json: &[u8], open: u8, close: u8) -> Option<usize> {
    let (mut depth, mut in_string, mut length) = (1usize, false, 1);
    while depth > 0 {
        let rest = json.get(length..)?;
        let at = memchr3(open, close, b'\\', rest)?;
        in_string ^= rest[..at].iter().fold(false, |is_odd, &byte| is_odd ^ (byte == b'"'));
        length += at + 1;
        match rest[at] {
            b'\\' => length += 1,
            _ if in_string => {}
            bracket if bracket == open => depth += 1,
            _ => depth -= 1,
        }
    }
    Some(length)
}

/// Copies a line from left to right, leaving values out. A key that is absent or already passed costs only speed.
pub(super) struct Trimmer<'line, 'kept> {
    rest: &'line [u8],
    kept: &'kept mut Vec<u8>,
}

impl<'line, 'kept> Trimmer<'line, 'kept> {
    pub(super) fn new(line: &'line [u8], kept: &'kept mut Vec<u8>) -> Self {
        kept.clear();
        Self { rest: line, kept }
    }

    /// Has `write` stand in for the next value of `key`, and returns that value.
    pub(super) fn replace(&mut self, key: &Key, write: impl FnOnce(&[u8], &mut Vec<u8>)) -> Option<&'line [u8]> {
        let from_value = key.value_in(self.rest)?;
        let value = leading_value(from_value)?;
        self.kept.extend_from_slice(&self.rest[..self.rest.len() - from_value.len()]);
        write(value, self.kept);
        self.rest = &from_value[value.len()..];
        Some(value)
    }

    /// Leaves out the next value of `key`, and returns it.
    pub(super) fn cut(&mut self, key: &Key) -> Option<&'line [u8]> {
        self.replace(key, |_, kept| kept.extend_from_slice(b"null"))
    }

    pub(super) fn finish(self) -> &'kept [u8] {
        self.kept.extend_from_slice(self.rest);
        self.kept
    }
}

#[cfg(test)]
pub(super) mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    pub fn awkward_json() -> impl Strategy<Value = Value> {
        let text = r#"("Cut":|[\[\]{}"\\:, a]){0,8}"#;
        let scalar = prop_oneof![
            text.prop_map(Value::from),
            (-9..99).prop_map(Value::from),
            Just(json!(1e30)),
            Just(json!(null))
        ];
        scalar.prop_recursive(4, 24, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_cut_is_exact_whatever_the_strings_hold(before in awkward_json(), value in awkward_json(), pretty: bool) {
            let line = json!({"A": before, "Cut": value, "Z": before});
            let text = if pretty { format!("{line:#}") } else { line.to_string() };
            let mut kept = Vec::new();
            let mut trimmer = Trimmer::new(text.as_bytes(), &mut kept);
            let cut = trimmer.cut(&Key::new("Cut")).unwrap();
            prop_assert_eq!(serde_json::from_slice::<Value>(cut).unwrap(), value);
            let rest: Value = serde_json::from_slice(trimmer.finish()).unwrap();
            prop_assert_eq!(rest, json!({"A": before, "Cut": null, "Z": before}));
        }
    }
}

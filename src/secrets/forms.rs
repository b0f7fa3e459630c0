//! Finds tokens by their form alone.

use std::ops::Range;

use super::scan::run_around;

/// What the tokens of the common vendors start with. `eyJ` opens every JWT.
pub(super) const PREFIXES: [&str; 44] = [
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "GOCSPX-",
    "1//0",
    "dapi",
    "dose",
    "dkea",
    "eyJ",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "gldt-",
    "glrt-",
    "glsa_",
    "glc_",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "xoxs-",
    "xoxr-",
    "xapp-",
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "whsec_",
    "hf_",
    "gsk_",
    "npm_",
    "pypi-",
    "SG.",
    "shpat_",
    "hvs.",
    "hvb.",
    "dop_v1_",
    "dckr_pat_",
    "ATATT",
    "NRAK-",
];

/// No vendor's token has fewer characters after its prefix.
const MIN_TOKEN_CHARS: usize = 16;
/// An unbroken stretch of this length is no word, whatever its letters.
const LONGEST_WORD: usize = 24;
const AWS_SECRET_CHARS: usize = 40;
const AZURE_KEY_CHARS: usize = 86;
const ENTRA_SECRET_CHARS: usize = 34;

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/".contains(&byte)
}

/// The token that starts with the vendor's prefix at `prefix`. A name such as `sk-learn-pipeline` is none.
pub(super) fn prefixed(text: &str, prefix: Range<usize>) -> Option<Range<usize>> {
    let before = &text[..prefix.start];
    // In a URL, the `=` before it may be written `%3D`.
    let is_inside_a_word =
        before.ends_with(|c: char| c.is_ascii_alphanumeric()) && !before.ends_with("%3D") && !before.ends_with("%20");
    if is_inside_a_word || !PREFIXES.contains(&&text[prefix.clone()]) {
        return None;
    }
    let mut rest = text[prefix.end..].split(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
    let tail = rest.next()?.trim_end_matches('.');
    let is_no_word = |stretch: &str| {
        let is_mixed = stretch.contains(|c: char| !c.is_ascii_lowercase()) && stretch.contains(char::is_alphabetic);
        stretch.len() >= LONGEST_WORD || stretch.len() >= LONGEST_WORD / 2 && is_mixed
    };
    let is_token = tail.len() >= MIN_TOKEN_CHARS && tail.split(['_', '-', '.']).any(is_no_word);
    is_token.then_some(prefix.start..prefix.end + tail.len())
}

/// An AWS secret key has no prefix, but it is seldom far from its key id.
pub(super) fn aws_secret_keys(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    for stretch in text.as_bytes().split(|&byte| !is_base64(byte)) {
        if stretch.len() == AWS_SECRET_CHARS && stretch.iter().any(u8::is_ascii_uppercase) {
            found.push(start..start + stretch.len());
        }
        start += stretch.len() + 1;
    }
    found
}

/// The key of an Azure storage account, given where its `==` is.
pub(super) fn azure_storage_key(text: &str, padding: Range<usize>) -> Option<Range<usize>> {
    let key = run_around(text, padding.start, is_base64);
    (key.len() == AZURE_KEY_CHARS).then_some(key.start..padding.end)
}

/// A client secret of Microsoft Entra, given where its `Q~` is.
pub(super) fn entra_secret(text: &str, mark: Range<usize>) -> Option<Range<usize>> {
    let secret = run_around(text, mark.start, |byte| byte.is_ascii_alphanumeric() || b"_.~-".contains(&byte));
    (secret.len() >= ENTRA_SECRET_CHARS).then_some(secret)
}

/// The body of a private key in PEM form, given where its `-----BEGIN` is.
pub(super) fn private_key(text: &str, begin: Range<usize>) -> Option<Range<usize>> {
    let (label, body) = text[begin.end..].split_once("-----")?;
    let start = text.len() - body.len();
    label.contains("PRIVATE").then(|| start..start + body.find("-----END").unwrap_or(body.len()))
}

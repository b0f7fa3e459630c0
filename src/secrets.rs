//! Makes text from a log safe to keep: no secrets and no control characters.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::bytes::Regex;
use rustc_hash::FxHashSet;

/// What stands in place of a secret.
pub const MASK: &str = "[redacted]";

/// Shorter values are too likely to be ordinary words, so they are masked only beside their name.
const MIN_RECURRING_LEN: usize = 6;

const SECRET_WORDS: &str = "secret|password|passwd|passphrase|pwd|token|credentials?|authorization|signature\
    |(?:access|api|private|account|shared|encryption|license)[._-]?key|connection[._-]?string";

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"{SECRET_WORDS}|[._](?:sas|pass)(?:[._]|$)")));

/// Secret-named settings that choose a mechanism; their values are class names and switches.
static MECHANISM_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:provider|class|classname|impl|enabled|type|interval|ratio|file|path)$"));

/// Each alternative captures the secret alone.
static INLINE_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#""([^"]*)"?|'([^']*)'?"#;
    let value = format!(r#"(?:{quoted}|\{{([^}}]*)\}}|(?:bearer |basic )?([^\s;&"']*[^\s;&"',)\]}}]))"#);
    let alternatives = [
        // password=x, "token": "x", secret -> x, account.key.host=x
        format!(
            r#"(?:{SECRET_WORDS})(?:(?:key|[._-][\w.-]*)?\\?["']?\s*(?:=>|->|==?)|(?:_?key)?\\?["']?\s*:)\s*\\?{value}"#
        ),
        // OPTIONS (password 'x'), .option("password", "x")
        format!(r#"(?:{SECRET_WORDS})(?:[._-]?key)?(?:["'],\s*|["']?\s+)(?:{quoted})"#),
        format!(r"--(?:[a-z]+-)?(?:password|token|secret|api-key)\s+{value}"),
        r"[?&]sig=([^\s&]+)".to_owned(),
        r"bearer ([\w.~+/=-]{16,})".to_owned(),
        // user:password@ in a URL. An AWS key may hold a slash, but host:8080/a@b is only a path.
        r"://[^\s/:@]*:((?:[0-9]*[^\s@/0-9][^\s@]*|[0-9]+)(?:@[^\s@/]*)*)@".to_owned(),
        r"https?://([^\s/:@]+)@".to_owned(),
        r"jdbc:oracle:\w+:[^\s/@]+/([^\s@]+)@".to_owned(),
    ];
    pattern(&alternatives.join("|"))
});

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("the pattern is a tested constant")
}

/// Whether a setting of this name holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    SECRET_NAME.is_match(name.as_bytes())
}

fn inline_secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    // Finding is far cheaper than capturing, and nearly all text holds no secret.
    let found = INLINE_SECRET.is_match(text.as_bytes()).then(|| INLINE_SECRET.captures_iter(text.as_bytes()));
    let secrets = found.into_iter().flatten().filter_map(|groups| groups.iter().skip(1).flatten().next());
    secrets.filter(|secret| !secret.as_bytes().ends_with(b"redacted")).map(|secret| secret.range())
}

/// Removes secrets by their surroundings, and the values of secret settings wherever they recur.
#[derive(Clone, Default)]
pub struct Scrubber {
    known: FxHashSet<String>,
    /// Built on first use after `known` has grown.
    finder: Option<AhoCorasick>,
}

impl Scrubber {
    /// Remembers the secrets in a setting. True if any is new.
    pub fn learn(&mut self, name: &str, value: &str) -> bool {
        // Hadoop has many numbers such as `delegation.token.max-lifetime`, whose digits recur in ids and sizes.
        let is_number = || {
            value.parse::<u64>().is_ok()
                && !name.rsplit(['.', '-']).next().is_some_and(|last| is_secret_name(last) || last == "key")
        };
        let whole =
            (is_secret_name(name) && !MECHANISM_NAME.is_match(name.as_bytes()) && !is_number()).then_some(value);
        let inline = inline_secrets(value).filter_map(|range| value.get(range));
        let before = self.known.len();
        for secret in whole.into_iter().chain(inline) {
            if secret.len() >= MIN_RECURRING_LEN && !secret.contains("redacted") && !self.known.contains(secret) {
                self.known.insert(secret.to_owned());
                self.finder = None;
            }
        }
        self.known.len() > before
    }

    /// One line, free of secrets and of anything that a terminal would act on.
    pub fn scrub<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        if self.finder.is_none() && !self.known.is_empty() {
            self.finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.known).ok();
        }
        let recurring = self.finder.iter().flat_map(|finder| finder.find_iter(text)).map(|found| found.range());
        let mut secrets: Vec<_> = recurring.chain(inline_secrets(text)).collect();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_found_by_their_surroundings() {
        for (text, safe) in [
            ("jdbc:mysql://db/x?user=me&password=s3cr,et&ssl=true", "jdbc:mysql://db/x?user=me&password=#&ssl=true"),
            ("postgres://me:p@ss@db:5432/x", "postgres://me:#@db:5432/x"),
            ("s3a://AKIA:ab/cd@bucket/key", "s3a://AKIA:#@bucket/key"),
            ("-Djavax.net.ssl.keyStorePassword=abc -Xmx1g", "-Djavax.net.ssl.keyStorePassword=# -Xmx1g"),
            (r#"{"api_key": "a b"}"#, r##"{"api_key": "#"}"##),
            ("Map(password -> abc, user -> me)", "Map(password -> #, user -> me)"),
            ("OPTIONS (password 'abc')", "OPTIONS (password '#')"),
            (r#".option("password", "abc")"#, r##".option("password", "#")"##),
            ("Server=x;PWD={a;b};", "Server=x;PWD={#};"),
            ("job.py --db-password abc --day 1", "job.py --db-password # --day 1"),
            ("SET fs.azure.account.key.x.net=abc", "SET fs.azure.account.key.x.net=#"),
            ("Authorization: Bearer abc", "Authorization: Bearer #"),
            ("https://x/y?sv=1&sig=abc%3D", "https://x/y?sv=1&sig=#"),
            ("jdbc:oracle:thin:scott/tiger@db", "jdbc:oracle:thin:scott/#@db"),
        ] {
            assert_eq!(Scrubber::default().scrub(text), safe.replace('#', MASK));
        }
    }

    #[test]
    fn ordinary_text_stays() {
        for text in
            ["count at Token.scala:12", "abfss://data@account/x", "http://host:8080/me@x", "Filter (token#1 > 2)"]
        {
            assert_eq!(Scrubber::default().scrub(text), text);
        }
    }

    #[test]
    fn a_secret_setting_is_masked_wherever_it_recurs() {
        let mut scrubber = Scrubber::default();
        assert!(scrubber.learn("spark.db.password", "hunter22"));
        assert!(scrubber.learn("spark.db.password", "20270102"));
        assert!(!scrubber.learn("yarn.delegation.token.max-lifetime", "604800000"));
        assert!(!scrubber.learn("spark.db.token", "true"));
        assert!(!scrubber.learn("fs.s3a.aws.credentials.provider", "org.example.Provider"));
        assert_eq!(scrubber.scrub("true: hunter22 refused"), "true: [redacted] refused");
    }

    #[test]
    fn control_characters_are_replaced() {
        assert_eq!(printable("a\x1b[31m\n\tb\u{9b}\u{202e}"), "a\u{fffd}[31m b\u{fffd}\u{fffd}");
    }
}

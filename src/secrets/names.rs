//! What the name of a setting, option, header or element says of its value.

use smallvec::SmallVec;

/// How surely a name announces a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SecretName {
    /// It ends in `password`, `secret`, `token` or the like.
    Password,
    /// It ends in a kind of key that grants access, such as `api_key`. Columns have such names too.
    AccessKey,
    /// Such a word comes earlier in it, as in `fs.azure.account.key.HOST`.
    Qualified,
    /// It ends in a short word with other meanings, such as `pass` or `auth`.
    Abbreviated,
    /// It ends in `key`, which most often means a column.
    AnyKey,
}

/// Every name that [`classify`] accepts holds one of these.
pub(super) const STEMS: [&str; 15] = [
    "pass", "pw", "secret", "token", "cred", "auth", "sig", "key", "cookie", "sas", "_pat", ".pat", "jwt", "string",
    "dsn",
];

const ACCESS_KEYS: [&str; 20] = [
    "access",
    "account",
    "admin",
    "api",
    "app",
    "application",
    "auth",
    "consumer",
    "crypto",
    "encryption",
    "functions",
    "license",
    "master",
    "private",
    "sas",
    "secret",
    "shared",
    "signing",
    "storage",
    "subscription",
];

const DATA_KEYS: [&str; 18] = [
    "bucket",
    "business",
    "cache",
    "cluster",
    "dist",
    "foreign",
    "group",
    "index",
    "join",
    "merge",
    "object",
    "partition",
    "primary",
    "range",
    "record",
    "row",
    "sort",
    "unique",
];

/// A name that ends in one of these describes a secret, or chooses a mechanism.
const DESCRIPTIONS: [&str; 31] = [
    "class",
    "classname",
    "col",
    "column",
    "count",
    "dir",
    "enabled",
    "endpoint",
    "field",
    "file",
    "impl",
    "interval",
    "length",
    "lifetime",
    "location",
    "mechanism",
    "method",
    "mode",
    "name",
    "path",
    "provider",
    "ratio",
    "regex",
    "scope",
    "size",
    "source",
    "timeout",
    "ttl",
    "type",
    "url",
    "version",
];

pub(super) fn classify(name: &str) -> Option<SecretName> {
    let lower = name.to_ascii_lowercase();
    let words = words(name, &lower);
    let last = words.len().checked_sub(1)?;
    if DESCRIPTIONS.contains(&words[last]) {
        return None;
    }
    let is_qualified = || (0..last).any(|at| words[at] == "sas" || sure(&words[..=at]).is_some());
    sure(&words).or_else(|| if is_qualified() { Some(SecretName::Qualified) } else { doubtful(&words) })
}

/// By the last of the words.
fn sure(words: &[&str]) -> Option<SecretName> {
    let (&word, earlier) = words.split_last()?;
    let previous = earlier.last().copied().unwrap_or_default();
    let holds = ["password", "passwd", "passphrase", "passcode"].iter().any(|part| word.contains(part));
    let endings = [
        "secret",
        "secrets",
        "token",
        "pwd",
        "credential",
        "credentials",
        "authorization",
        "signature",
        "cookie",
        "connectionstring",
    ];
    let is_phrase = matches!((previous, word), ("connection" | "conn", "string") | ("user", "info"));
    if holds || is_phrase || endings.iter().any(|ending| word.ends_with(ending)) {
        return Some(SecretName::Password);
    }
    let kind = word.strip_suffix("key")?;
    let kind = if kind.is_empty() { previous } else { kind };
    ACCESS_KEYS.iter().any(|known| kind.ends_with(known)).then_some(SecretName::AccessKey)
}

fn doubtful(words: &[&str]) -> Option<SecretName> {
    match *words {
        [.., "pass" | "pw" | "auth" | "sas" | "sig" | "pat" | "jwt" | "creds" | "dsn" | "dbpass"] => {
            Some(SecretName::Abbreviated)
        }
        [.., kind, "key"] if DATA_KEYS.contains(&kind) => None,
        [.., "key"] => Some(SecretName::AnyKey),
        _ => None,
    }
}

/// The words of `db.myPassword_2`, as pieces of its `lower` case form.
fn words<'a>(name: &str, lower: &'a str) -> SmallVec<&'a str, 8> {
    let (bytes, mut words, mut start) = (name.as_bytes(), SmallVec::new(), 0);
    for at in 0..=bytes.len() {
        let is_letter = bytes.get(at).is_some_and(u8::is_ascii_alphabetic);
        let is_hump = is_letter && at > start && bytes[at].is_ascii_uppercase() && bytes[at - 1].is_ascii_lowercase();
        if is_hump || !is_letter {
            words.extend(lower.get(start..at).filter(|word| !word.is_empty()));
            start = at + usize::from(!is_letter);
        }
    }
    words
}

impl SecretName {
    /// Whether this value is a secret under this name, and not a switch, a mechanism, a count or a column.
    pub(super) fn hides(self, name: &str, value: &str) -> bool {
        const PLAIN_VALUES: [&str; 17] = [
            "true",
            "false",
            "null",
            "none",
            "yes",
            "no",
            "default",
            "string",
            "simple",
            "kerberos",
            "oauth",
            "basic",
            "ldap",
            "sasl",
            "nosasl",
            "plain",
            "sharedkey",
        ];
        let is_plain = PLAIN_VALUES.iter().any(|plain| plain.eq_ignore_ascii_case(value));
        if value.is_empty() || value.contains("redacted") || is_plain {
            return false;
        }
        let is_number = value.parse::<u64>().is_ok();
        match self {
            Self::Password => true,
            Self::AccessKey | Self::Abbreviated => !is_number || value.len() > 5,
            Self::Qualified => !is_number,
            Self::AnyKey => looks_random(value) || !is_number && is_variable(name),
        }
    }
}

/// `OPENAI_KEY` or `spark.executorEnv.OPENAI_KEY`.
fn is_variable(name: &str) -> bool {
    let last = name.rsplit('.').next().unwrap_or(name);
    name.contains("Env.") || last.contains('_') && !last.contains(|c: char| c.is_ascii_lowercase())
}

/// Whether it has a stretch that no word, date or column name has.
pub(super) fn looks_random(value: &str) -> bool {
    const MIN_STRETCH: usize = 12;
    let is_mixed = |stretch: &str| {
        let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
        let changes = stretch.as_bytes().windows(2).filter(|pair| kind(pair[0]) != kind(pair[1])).count();
        stretch.len() >= MIN_STRETCH && stretch.contains(|c: char| c.is_ascii_digit()) && changes >= 3
    };
    value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_mixed)
}

/// Such as `postgres`: it may well be part of a name.
pub(super) fn is_one_word(value: &str) -> bool {
    value.len() <= 12 && value.bytes().all(|byte| byte.is_ascii_alphabetic())
}

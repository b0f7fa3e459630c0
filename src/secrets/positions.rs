//! Finds secrets that have no name, by where they stand in a URL, a SQL call or a command line.

use std::ops::Range;

use super::names::looks_random;
use super::pairs::bare;
use super::scan::{is_name_part, quoted, rest_of_line, run_around, skip_spaces, word_at};

/// The password of `scheme://user:password@host`, or the token of `https://token@host`.
pub(super) fn url_login(text: &str, slashes: Range<usize>) -> Option<Range<usize>> {
    let start = slashes.end;
    let url = rest_of_line(text, start).split(|c: char| c.is_whitespace() || "\"'".contains(c)).next()?;
    let first = url.find('@')?;
    // A password may hold further signs, up to the host.
    let login = &url[..first + url[first..].split('/').next()?.rfind('@')?];
    let Some((user, password)) = login.split_once(':') else {
        let is_web = ["http", "https"].iter().any(|scheme| text[..slashes.start].ends_with(scheme));
        return (is_web && !login.contains('/')).then_some(start..start + login.len());
    };
    // An AWS key may hold a slash, but `host:8080/a@b` is only a path.
    let is_port = password.split_once(['/', ';', '?']).is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    (!user.contains('/') && !is_port).then_some(start + user.len() + 1..start + login.len())
}

/// `jdbc:oracle:thin:user/password@host`.
pub(super) fn oracle_login(text: &str, scheme: Range<usize>) -> Option<Range<usize>> {
    let (login, _) = rest_of_line(text, scheme.end).split(' ').next()?.split_once('@')?;
    Some(scheme.end + login.find('/')? + 1..scheme.end + login.len())
}

/// What follows a mark at once, such as `?code=` or the address of a webhook.
pub(super) fn after_mark(text: &str, mark: Range<usize>) -> Option<Range<usize>> {
    Some(bare(text, mark.end))
}

/// A token after `Bearer ` or `Basic `, outside a header.
pub(super) fn after_scheme(text: &str, scheme: Range<usize>) -> Option<Range<usize>> {
    let token = bare(text, scheme.end);
    let value = &text[token.clone()];
    (looks_random(value) || value.ends_with('=') || value.len() >= 16 && text[scheme].starts_with("Bearer"))
        .then_some(token)
}

/// `IDENTIFIED BY 'x'`, `IDENTIFIED WITH plugin BY 'x'` or Oracle's `IDENTIFIED BY x`.
pub(super) fn identified_by(text: &str, keyword: Range<usize>) -> Option<Range<usize>> {
    let (mut at, mut previous) = (skip_spaces(text, keyword.end), "");
    for _ in 0..4 {
        let word = word_at(text, at);
        if word.is_empty() && !previous.is_empty() {
            return quoted(text, at);
        } else if previous == "BY" && word != "PASSWORD" && word != "VALUES" {
            return Some(bare(text, at));
        }
        (at, previous) = (skip_spaces(text, at + word.len()), word);
    }
    None
}

/// The key in a call such as `aes_decrypt(ssn, 'x')`: its second argument, unless that is a column.
pub(super) fn cipher_key(text: &str, stem: Range<usize>) -> Option<Range<usize>> {
    let name = run_around(text, stem.start, is_name_part);
    // An optimized plan has `static_invoke(..., aesDecrypt, ssn#1, 0x78, GCM)`, where the arguments follow the name.
    let is_invoked = text[name.clone()].starts_with("aes") && text[name.end..].starts_with(',');
    let open = skip_spaces(text, name.end);
    if !is_invoked && !text[open..].starts_with('(') {
        return None;
    }
    let start = skip_spaces(text, argument_end(text, open + 1).filter(|&end| text[end..].starts_with(','))? + 1);
    if let Some(key) = quoted(text, start) {
        return Some(key);
    }
    let key = start..argument_end(text, start).unwrap_or_else(|| start + rest_of_line(text, start).len());
    let (argument, is_in_plan) = (&text[key.clone()], text[open..start].contains('#'));
    (argument.contains(['\'', '"']) || argument.starts_with("0x") || is_in_plan && !argument.contains('#'))
        .then_some(key)
}

/// Where the comma or bracket is that ends the argument at `start`.
fn argument_end(text: &str, start: usize) -> Option<usize> {
    let (mut at, mut depth) = (start, 0);
    while at < start + 1000 {
        match *text.as_bytes().get(at)? {
            b',' | b')' if depth == 0 => return Some(at),
            b'(' => depth += 1,
            b')' => depth -= 1,
            b'\'' | b'"' => at = quoted(text, at)?.end,
            _ => {}
        }
        at += 1;
    }
    None
}

/// Programs that take a password after a flag whose name does not say so.
pub(super) const PROGRAMS: [(&str, &[&str]); 11] = [
    ("curl", &["--proxy-user", "--user", "-u", "-U"]),
    ("mysql", &["-p"]),
    ("mariadb", &["-p"]),
    ("mongo", &["-p"]),
    ("beeline", &["-p"]),
    ("sshpass", &["-p"]),
    ("cqlsh", &["-p"]),
    ("login", &["-p"]),
    ("sqlcmd", &["-P"]),
    ("redis-cli", &["-a"]),
    ("ldapsearch", &["-w"]),
];

/// The password in the command line that starts at `program`, be it one string or a Python list.
pub(super) fn command_password(text: &str, program: Range<usize>) -> Option<Range<usize>> {
    let (name, flags) = PROGRAMS.iter().find(|(name, _)| *name == &text[program.clone()])?;
    let line = rest_of_line(text, program.end);
    let after_flag = |flag: &&str| {
        let at = line.match_indices(flag).map(|(at, _)| at).find(|&at| line[..at].ends_with([' ', '\'', '"']))?;
        Some(&line[at + flag.len()..])
    };
    let rest = flags.iter().find_map(after_flag)?;
    let rest = ["', ", "\", ", " ", "="].iter().find_map(|between| rest.strip_prefix(between)).unwrap_or(rest);
    let start = program.end + line.len() - rest.len();
    let value = quoted(text, start).unwrap_or_else(|| bare(text, start));
    let user = if *name == "curl" { text[value.clone()].find(':')? + 1 } else { 0 };
    (!rest.starts_with('-')).then_some(value.start + user..value.end)
}

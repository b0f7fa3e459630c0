//! Spark's History Server. Each attempt that it lists is one file: the zip behind its Download button.

use std::io::{self, Read};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use url::Url;

use super::client::{self, Client};
use super::download::{Body, Download, DownloadSource};
use super::{File, Label};
use crate::http::variable;

const API: [&str; 3] = ["api", "v1", "applications"];
const WHEN_DENIED: &str = "Set EMBERLENS_HISTORY_TOKEN, or EMBERLENS_HISTORY_USER and EMBERLENS_HISTORY_PASSWORD";
const WHEN_ABSENT: &str =
    "Give the address of a History Server, such as http://HOST:18080, or of an application's page on it";

#[derive(Deserialize)]
struct ListedApplication {
    id: String,
    name: Option<String>,
    attempts: Vec<ListedAttempt>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedAttempt {
    attempt_id: Option<String>,
    spark_user: Option<String>,
    completed: bool,
    start_time_epoch: Option<i64>,
    last_updated_epoch: Option<i64>,
}

/// What an address names.
#[derive(Debug, PartialEq)]
struct Address {
    /// The server, with any prefix that a proxy adds.
    base: Url,
    application: Option<String>,
    attempt: Option<String>,
}

impl Address {
    /// Takes what a browser shows on any page of an application, and the API's own addresses.
    fn new(url: &Url) -> Self {
        let segments: Vec<_> = url.path().split('/').filter(|segment| !segment.is_empty()).collect();
        // `kubectl proxy` has an `api/v1` of its own, further to the left.
        let api = segments.windows(API.len()).rposition(|part| part == API);
        let api = api.or(segments.strip_suffix(&API[..2]).map(<[_]>::len)).map(|at| (at, at + API.len()));
        // A proxy's prefix can be called `history` too, but no id, with its digits, follows it.
        let is_page = |pair: &[&str]| pair[0] == "history" && pair[1].contains(|c: char| c.is_ascii_digit());
        let page = segments.windows(2).rposition(is_page).map(|at| (at, at + 1));
        let (prefix, id) = api.or(page).unwrap_or((segments.len(), segments.len()));
        let mut base = url.clone();
        base.set_path(&segments[..prefix].join("/"));
        base.set_query(None);
        base.set_fragment(None);
        // These fail only for a URL that cannot hold a login.
        let _ = base.set_password(None);
        let _ = base.set_username("");
        let attempt = segments.get(id + 1).filter(|attempt| attempt.parse::<u32>().is_ok());
        Self { base, application: segments.get(id).map(|id| unescape(id)), attempt: attempt.map(ToString::to_string) }
    }
}

fn unescape(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn authorization(url: &Url) -> Option<String> {
    let basic = |user: String, password: Option<String>| {
        let password = password.or_else(|| variable("EMBERLENS_HISTORY_PASSWORD")).unwrap_or_default();
        format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
    };
    if !url.username().is_empty() {
        return Some(basic(unescape(url.username()), url.password().map(unescape)));
    }
    let token = variable("EMBERLENS_HISTORY_TOKEN");
    let bearer = token.map(|token| format!("Bearer {}", token.trim_start_matches("Bearer ")));
    bearer.or_else(|| Some(basic(variable("EMBERLENS_HISTORY_USER")?, None)))
}

pub(super) fn list(address: &str) -> io::Result<Vec<File>> {
    let url = client::parse(address)?;
    let Address { base, application, attempt: wanted } = Address::new(&url);
    let client =
        Arc::new(Client { authorization: authorization(&url), when_denied: WHEN_DENIED, when_absent: WHEN_ABSENT });
    let api = client::join(&base, API);
    let applications: io::Result<Vec<ListedApplication>> = match &application {
        Some(id) => client.json(&client::join(&api, [id.as_str()])).map(|one| vec![one]),
        None => client.json(&api),
    };
    let applications = applications.map_err(|error| match (error.kind(), &application) {
        (io::ErrorKind::NotFound, Some(id)) => io::Error::other(format!("the server lists no application {id}")),
        (io::ErrorKind::NotFound, None) => io::Error::other(format!("it has no Spark API (HTTP 404). {WHEN_ABSENT}")),
        _ => error,
    })?;
    let mut files = Vec::new();
    for ListedApplication { id, name, attempts } in applications {
        for attempt in attempts.into_iter().filter(|attempt| wanted.is_none() || attempt.attempt_id == wanted) {
            let ids = || [id.as_str()].into_iter().chain(attempt.attempt_id.as_deref());
            let [start, modified] =
                [attempt.start_time_epoch, attempt.last_updated_epoch].map(|time| u64::try_from(time?).ok());
            let label = Label { name: name.clone(), user: attempt.spark_user.clone(), start };
            files.push(File {
                path: client::join(&base, ["history"].into_iter().chain(ids())).into(),
                size: None,
                modified,
                // The server need not notice that a running application's log has grown.
                version: modified.filter(|_| attempt.completed).map(|time| time.to_string()),
                content: Download::of(Zip {
                    client: Arc::clone(&client),
                    url: client::join(&api, ids().chain(["logs"])),
                    label,
                }),
            });
        }
    }
    Ok(files)
}

struct Zip {
    client: Arc<Client>,
    url: Url,
    label: Label,
}

impl DownloadSource for Zip {
    /// The server compresses each log anew, and has its own users to serve.
    const AT_ONCE: usize = 8;

    /// The server knows no ranges, so what has already arrived is passed over. The zip's checksums guard the seam.
    fn open(&self, offset: u64, _version: &mut Option<String>) -> io::Result<Body> {
        let body = Box::new(WholeZip::new(self.client.body(&self.url)?));
        Ok(Box::new(Skipping { body, left: offset }))
    }

    fn label(&self) -> Option<&Label> {
        Some(&self.label)
    }
}

/// Skips on the first read, so that a break while skipping is retried like any other.
struct Skipping {
    body: Body,
    left: u64,
}

impl Read for Skipping {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left > 0 {
            io::copy(&mut self.body.by_ref().take(std::mem::take(&mut self.left)), &mut io::sink())?;
        }
        self.body.read(buffer)
    }
}

/// Fails where a zip stops before its end record. Asked to close the connection, as some proxies do, the server sends
/// neither a length nor chunks, and to HTTP a break then looks like the end.
struct WholeZip {
    body: Body,
    head: Vec<u8>,
    tail: Vec<u8>,
}

impl WholeZip {
    const START: &[u8] = b"PK\x03\x04";
    const END: &[u8] = b"PK\x05\x06";
    /// Without a comment, which Spark never writes.
    const END_RECORD_BYTES: usize = 22;

    fn new(body: Body) -> Self {
        Self { body, head: Vec::new(), tail: Vec::new() }
    }
}

impl Read for WholeZip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.body.read(buffer)?;
        if length == 0 && !buffer.is_empty() && self.head == Self::START && !self.tail.starts_with(Self::END) {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the zip is cut off"));
        }
        self.head.extend(buffer[..length].iter().take(Self::START.len() - self.head.len()));
        self.tail.extend(&buffer[length.saturating_sub(Self::END_RECORD_BYTES)..length]);
        self.tail.drain(..self.tail.len().saturating_sub(Self::END_RECORD_BYTES));
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zip_without_its_end_record_is_a_broken_download() {
        let is_whole = |bytes: &[u8]| {
            WholeZip::new(Box::new(io::Cursor::new(bytes.to_vec()))).read_to_end(&mut Vec::new()).is_ok()
        };
        let zip = [WholeZip::START, &[7; 100], WholeZip::END, &[0; 18]].concat();
        assert!(is_whole(&zip) && is_whole(b"<html>Log in</html>"));
        assert!(!is_whole(&zip[..50]) && !is_whole(&zip[..zip.len() - 1]));
    }

    #[test]
    fn addresses_are_taken_from_a_browser_or_from_the_api() {
        for (typed, base, application, attempt) in [
            ("http://h:18080", "http://h:18080/", None, None),
            ("http://me:pw@h/?page=1#x", "http://h/", None, None),
            ("https://h/history/", "https://h/history", None, None),
            ("http://h/history/app-1/stages/stage/?id=3", "http://h/", Some("app-1"), None),
            (
                "https://h/gateway/history/history/application_1_2/2/jobs/",
                "https://h/gateway/history",
                Some("application_1_2"),
                Some("2"),
            ),
            (
                "http://h/api/v1/namespaces/n/proxy/history/app-1/",
                "http://h/api/v1/namespaces/n/proxy",
                Some("app-1"),
                None,
            ),
            ("http://h/api/v1/namespaces/n/proxy/api/v1", "http://h/api/v1/namespaces/n/proxy", None, None),
            ("http://h/shs/api/v1/applications", "http://h/shs", None, None),
            ("http://h/api/v1/applications/app-1/logs", "http://h/", Some("app-1"), None),
        ] {
            let found = Address::new(&Url::parse(typed).unwrap());
            assert_eq!(
                (found.base.as_str(), found.application.as_deref(), found.attempt.as_deref()),
                (base, application, attempt)
            );
        }
    }
}

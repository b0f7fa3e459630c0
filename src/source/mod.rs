//! Finds logs and opens their bytes. It knows names and sizes, and nothing of what a log says.

mod archive;
mod client;
mod download;
mod hdfs;
mod history;
mod layout;
mod local;
#[cfg(feature = "remote")]
mod store;

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

pub use archive::logs_inside;
use archive::{is_plain_part, unpack};
pub use layout::{Log, final_name, group, is_part};

/// Reads a file's bytes. A callback, because a zip entry's reader borrows its archive.
pub type Consumer<'a> = dyn FnMut(&mut (dyn Read + Send)) + 'a;

/// Enough to tell a zip, a saved report and a log apart.
pub const OPENING_BYTES: usize = 1024;

/// The bytes of one file, wherever it is stored.
pub trait Content: Send + Sync {
    /// Calls `consume` once, with the bytes from `offset` on.
    fn read_from(&self, offset: u64, consume: &mut Consumer) -> io::Result<()>;

    /// The bytes with random access, which a zip needs. Unless they are on disk, this makes a temporary copy.
    fn seekable(&self) -> io::Result<std::fs::File> {
        let (mut copy, mut copied) = (tempfile::tempfile()?, Ok(0));
        self.read_from(0, &mut |input| copied = io::copy(input, &mut copy))?;
        copied.map(|_| copy)
    }

    /// The first [`OPENING_BYTES`]. Asking does not use up a pipe, nor cost a download a further request.
    fn opening(&self) -> io::Result<Vec<u8>> {
        read_up_to(self, OPENING_BYTES as u64)
    }

    /// How many files of its server may be fetched at once. Zero for what is on this machine.
    fn downloads_at_once(&self) -> usize {
        0
    }

    /// Starts to fetch the first bytes, for a `read_from(0)` that is soon to come.
    fn prefetch(&self) {}

    /// What the listing told of the application in it.
    fn label(&self) -> Option<&Label> {
        None
    }
}

fn read_up_to(content: &(impl Content + ?Sized), limit: u64) -> io::Result<Vec<u8>> {
    let (mut bytes, mut read) = (Vec::new(), Ok(0));
    content.read_from(0, &mut |input| read = input.take(limit).read_to_end(&mut bytes))?;
    read.map(|_| bytes)
}

/// An application as a History Server lists it.
#[derive(Clone, Debug)]
pub struct Label {
    pub name: Option<String>,
    pub user: Option<String>,
    /// In milliseconds since the Unix epoch.
    pub start: Option<u64>,
}

/// One file of a listing.
#[derive(Clone)]
pub struct File {
    /// Where it is, as the user would write it, with `/` between folders.
    pub path: String,
    /// Unknown for a History Server's zip, and for a pipe, which can also be read only once.
    pub size: Option<u64>,
    /// When it last changed, in milliseconds since the Unix epoch.
    pub modified: Option<u64>,
    /// Changes whenever the content does: an ETag, or the exact modification time.
    pub version: Option<String>,
    pub content: Arc<dyn Content>,
}

impl File {
    /// Stands for a folder or object that could not be listed, so that it fails alone and not with the listing around it.
    fn unlisted(path: String, error: &io::Error) -> Self {
        Self { path, size: Some(0), modified: None, version: None, content: Arc::new(Unlisted(error.to_string())) }
    }

    /// All of a file that is no log, such as a saved report.
    pub fn bytes(&self) -> Result<Vec<u8>, SourceError> {
        read_up_to(&*self.content, u64::MAX).map_err(|error| SourceError::new(&self.path, error))
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or(".", |(folder, _)| folder)
    }
}

struct Unlisted(String);

impl Content for Unlisted {
    fn read_from(&self, _offset: u64, _consume: &mut Consumer) -> io::Result<()> {
        Err(io::Error::other(self.0.clone()))
    }
}

/// Something that could not be listed or opened.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {path}")]
pub struct SourceError {
    pub path: String,
    pub source: io::Error,
}

impl SourceError {
    pub fn new(path: impl Into<String>, source: impl Into<io::Error>) -> Self {
        Self { path: path.into(), source: source.into() }
    }
}

/// The scheme of a location that is a URL, in lower case, and what follows `://`.
fn split_url(location: &Path) -> Option<(String, &str)> {
    let (scheme, rest) = location.to_str()?.split_once("://")?;
    let is_scheme = scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric());
    is_scheme.then(|| (scheme.to_lowercase(), rest))
}

pub fn is_url(location: &Path) -> bool {
    split_url(location).is_some()
}

/// A location as it may be shown: without the password or signature that a URL can hold.
pub fn display(location: &Path) -> String {
    let Some((scheme, rest)) = split_url(location) else { return location.display().to_string() };
    let is_web = scheme.starts_with("http") || scheme.ends_with("hdfs");
    let rest = if is_web || rest.contains("sig=") { rest.split(['?', '#']).next().unwrap_or(rest) } else { rest };
    // In Azure's `container@account`, what stands before the sign is no secret.
    // An AWS key may hold a slash, but in `host:8020/me@work` the sign is part of the path.
    let is_login = |login: &str| match login.split_once(':') {
        Some((user, secret)) => {
            !user.contains('/') && secret.split_once('/').is_none_or(|(port, _)| port.parse::<u16>().is_err())
        }
        None => is_web && !login.contains('/'),
    };
    let rest = rest.rsplit_once('@').filter(|(login, _)| is_login(login)).map_or(rest, |(_, rest)| rest);
    format!("{scheme}://{rest}")
}

/// Every file at or under a location, hidden ones aside: a path, `-` for standard input, or a URL.
///
/// A server's connections and credentials are kept for later listings.
pub fn list(location: &Path) -> Result<Vec<File>, SourceError> {
    let Some((scheme, rest)) = split_url(location) else { return local::list(location) };
    let files = match scheme.as_str() {
        "file" => return local::list(Path::new(rest)),
        "http" | "https" => history::list(&format!("{scheme}://{rest}")),
        "hdfs" | "webhdfs" | "swebhdfs" => hdfs::list(&scheme, rest),
        #[cfg(feature = "remote")]
        "s3" | "s3a" | "s3n" | "gs" | "az" | "abfs" | "abfss" | "wasb" | "wasbs" => store::list(&scheme, rest),
        _ => Err(io::Error::other(format!("`{scheme}://` is not read; use {SCHEMES}"))),
    };
    files.map_err(|error| SourceError::new(display(location), error))
}

const SCHEMES: &str = if cfg!(feature = "remote") {
    "a path, s3://, gs://, abfss://, wasbs://, hdfs://, webhdfs:// or the http(s):// address of a History Server"
} else {
    "a path, hdfs://, webhdfs:// or the address of a History Server (object stores need the cargo feature `remote`)"
};

/// Past this, a location on a server is no single application, and opening each of its files would take long.
const MAX_DOWNLOADS_SNIFFED: usize = 32;

/// The logs at a location as the user typed it, with those inside archives.
pub fn find(location: &Path) -> Result<Vec<Log>, SourceError> {
    let (mut files, mut sniffed) = (Vec::new(), 0);
    for file in list(location)? {
        let is_download = file.content.downloads_at_once() > 0;
        let is_worth_a_look = !is_download || !is_plain_part(&file) && sniffed < MAX_DOWNLOADS_SNIFFED;
        sniffed += usize::from(is_download && is_worth_a_look);
        if is_worth_a_look {
            files.extend(unpack(&file)?);
        } else {
            files.push(file);
        }
    }
    Ok(group(files))
}

/// The logs in bytes that can be read once, with those inside an archive. Messages call them `name`.
pub fn find_in_reader(name: &str, input: Box<dyn Read + Send>) -> Result<Vec<Log>, SourceError> {
    let file = local::pipe(name.to_owned(), input).map_err(|error| SourceError::new(name, error))?;
    Ok(group(unpack(&file)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_is_shown_without_its_credentials() {
        for (typed, shown) in [
            ("https://me:p@ss@host:18080/history/app-1?token=x", "https://host:18080/history/app-1"),
            ("S3A://AKIA:ab/cd@bucket/logs", "s3a://bucket/logs"),
            ("abfss://logs@acct.dfs.core.windows.net/a?sv=1&sig=x", "abfss://logs@acct.dfs.core.windows.net/a"),
            ("s3://bucket/me@work/a?b#c", "s3://bucket/me@work/a?b#c"),
            ("hdfs://nn:8020/user/me@work", "hdfs://nn:8020/user/me@work"),
            ("logs/a@b", "logs/a@b"),
        ] {
            assert_eq!(display(Path::new(typed)), shown);
        }
    }
}

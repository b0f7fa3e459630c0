//! Finds logs and opens their bytes. It knows names and sizes, and nothing of what a log says.

mod archive;
mod layout;
mod local;

use std::io::{self, Read};
use std::sync::Arc;

pub use archive::{is_zip, unzip};
pub use layout::{Log, group, is_part};
pub use local::list;

/// Reads a file's bytes. A callback, because a zip entry's reader borrows its archive.
pub type Consumer<'a> = dyn FnMut(&mut (dyn Read + Send)) + 'a;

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
}

/// One file of a listing.
#[derive(Clone)]
pub struct File {
    /// Where it is, as the user would write it, with `/` between folders.
    pub path: String,
    /// Unknown for a pipe, which can also be read only once.
    pub size: Option<u64>,
    /// When it last changed, in milliseconds since the Unix epoch.
    pub modified: Option<u64>,
    /// Changes whenever the content does: an ETag, or the exact modification time.
    pub version: Option<String>,
    pub content: Arc<dyn Content>,
}

impl File {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or(".", |(folder, _)| folder)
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

/// The logs at a location as the user typed it: a file, a folder, a zip, or `-` for standard input.
pub fn find(location: &std::path::Path) -> Result<Vec<Log>, SourceError> {
    let mut files = Vec::new();
    for file in list(location)? {
        if is_zip(&file)? {
            files.extend(unzip(&file)?);
        } else {
            files.push(file);
        }
    }
    Ok(group(files))
}

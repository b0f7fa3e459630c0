//! What earlier runs have read: one small file a source, put in place whole as soon as that source is done.
//!
//! A file is a checksum and JSON. The checksum also covers the build, the settings and the source's size and version,
//! so an entry that is damaged and one that is out of date fail the same test, and both are read anew.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use twox_hash::XxHash3_128;

use super::read::LogResult;
use crate::source::{self, Log};

/// The file that holds this code, where that is a library and not the running program. A new build must not take the
/// entries of an old one.
pub static PROGRAM: std::sync::OnceLock<std::path::PathBuf> = std::sync::OnceLock::new();

const CHECKSUM_BYTES: usize = size_of::<u128>();
const PREFIX: &str = "batch-";
/// The entries of another build or other settings are deleted after so long without use.
const KEPT_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct Cache {
    /// Of this build and these settings alone.
    folder: PathBuf,
    /// What a relative path is relative to.
    working_folder: PathBuf,
}

impl Cache {
    pub fn open(root: &Path, settings: &str) -> io::Result<Self> {
        // Two builds of one version can differ, and the program's own file tells them apart.
        let program = fs::metadata(PROGRAM.get().cloned().map_or_else(std::env::current_exe, Ok)?)?;
        let maker = format!("{} {} {:?} {settings}", env!("CARGO_PKG_VERSION"), program.len(), program.modified()?);
        let folder = root.join(format!("{PREFIX}{:032x}", XxHash3_128::oneshot(maker.as_bytes())));
        fs::create_dir_all(&folder)?;
        // This shows that the folder can be written to, and marks it as used.
        tempfile::NamedTempFile::new_in(&folder)?;
        for old in fs::read_dir(root)?.flatten().filter(is_abandoned) {
            let _ = fs::remove_dir_all(old.path());
        }
        Ok(Self { folder, working_folder: std::env::current_dir()? })
    }

    pub(super) fn get(&self, log: &Log) -> Option<LogResult> {
        let stored = fs::read(self.file(log)?).ok()?;
        let (checksum, json) = stored.split_at_checked(CHECKSUM_BYTES)?;
        if checksum != self.checksum(log, json)? {
            return None;
        }
        serde_json::from_slice(json).ok()
    }

    /// Nothing is synced to disk: after a crash, the checksum finds what was lost.
    pub(super) fn put(&self, log: &Log, reading: &LogResult) -> io::Result<()> {
        let json = serde_json::to_vec(reading)?;
        let Some((path, checksum)) = self.file(log).zip(self.checksum(log, &json)) else { return Ok(()) };
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&[&checksum[..], &json].concat())?;
        file.persist(path)?;
        Ok(())
    }

    fn file(&self, log: &Log) -> Option<PathBuf> {
        let first = Path::new(&log.parts.first()?.path);
        let base = (first.is_relative() && !source::is_url(first)).then_some(&self.working_folder);
        Some(self.folder.join(format!("{:032x}", XxHash3_128::oneshot(format!("{base:?} {first:?}").as_bytes()))))
    }

    /// `None` for a source that cannot tell whether it has changed.
    fn checksum(&self, log: &Log, json: &[u8]) -> Option<[u8; CHECKSUM_BYTES]> {
        let parts = log.parts.iter().map(|part| Some((&part.path, part.size, part.version.as_ref()?)));
        let key = format!("{:?} {:?} {}", self.folder.file_name(), parts.collect::<Option<Vec<_>>>()?, log.in_progress);
        Some(XxHash3_128::oneshot(&[key.as_bytes(), json].concat()).to_le_bytes())
    }
}

/// Only a folder of the very name that `open` gives, since the user can put the cache anywhere.
fn is_abandoned(folder: &fs::DirEntry) -> bool {
    let is_hash = |hash: &str| hash.len() == 32 && hash.chars().all(|c| c.is_ascii_hexdigit());
    let is_ours = folder.file_name().to_str().and_then(|name| name.strip_prefix(PREFIX)).is_some_and(is_hash);
    let unused = || folder.metadata().ok()?.modified().ok()?.elapsed().ok();
    is_ours && unused().is_some_and(|unused| unused > KEPT_UNUSED)
}

//! Writes files so that nothing is lost: whole or not at all, and one writer at a time.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use same_file::Handle;

/// A small text file as an editor may have saved it, with any byte-order mark.
pub fn read_text(path: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(path)?).0.into_owned())
}

pub fn buffered(out: impl Write, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    content(&mut out)?;
    out.flush()
}

/// Writes beside the file and renames, so that a failure or an interrupt leaves the old content.
pub fn replace(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|file| !file.is_file()) {
        return buffered(fs::OpenOptions::new().write(true).open(path)?, content);
    }
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if !folder.is_dir() {
        return Err(io::Error::new(io::ErrorKind::NotFound, "there is no folder to put it in"));
    }
    let mut options = AtomicWriteFile::options();
    // Root in a container, or on NFS, may replace a file and yet not give one away.
    #[cfg(unix)]
    atomic_write_file::unix::OpenOptionsExt::preserve_owner(&mut options, false);
    let mut file = options.open(&path)?;
    buffered(&mut file, content)?;
    file.commit()
}

/// Keeps other processes from changing a file between a read and its replacement.
///
/// The lock is on a hidden file beside it, since the file itself is swapped for another.
pub struct Lock {
    path: PathBuf,
    _file: fs::File,
}

impl Lock {
    /// Waits for any other holder.
    pub fn acquire(guarded: &Path) -> io::Result<Self> {
        let guarded = guarded.canonicalize().unwrap_or_else(|_| guarded.to_owned());
        let path = guarded.with_file_name(format!(".{}.lock", guarded.file_name().unwrap_or_default().display()));
        loop {
            let file = fs::OpenOptions::new().write(true).create(true).truncate(false).open(&path)?;
            file.lock()?;
            // The holder before may have deleted the file that was opened here.
            let held = Handle::from_file(file.try_clone()?)?;
            if Handle::from_path(&path).is_ok_and(|current| current == held) {
                return Ok(Self { path, _file: file });
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

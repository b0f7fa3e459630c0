//! Zips, as the History Server and people make them. Entries are read in place and never written to disk.

use std::io::{self, BufReader, Read};
use std::sync::{Arc, Mutex, PoisonError};

use zip::ZipArchive;

use super::layout::{Log, group, is_junk};
use super::{Consumer, Content, File, SourceError};

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const EMPTY_ZIP_MAGIC: &[u8] = b"PK\x05\x06";

/// Whether the file's content is a zip, whatever its name.
pub(super) fn is_zip(file: &File) -> Result<bool, SourceError> {
    let opening = file.content.opening().map_err(|error| SourceError::new(&file.path, error))?;
    if opening.starts_with(EMPTY_ZIP_MAGIC) {
        let reason = "the zip is empty, as a History Server sends it when it cannot read the log itself";
        return Err(SourceError::new(&file.path, io::Error::other(reason)));
    }
    Ok(opening.starts_with(ZIP_MAGIC))
}

/// The logs in a log that turns out to be a zip; else that log itself.
pub fn logs_inside(log: &Log) -> Result<Vec<Log>, SourceError> {
    match &log.parts[..] {
        [file] if is_zip(file)? => Ok(group(unzip(file)?)),
        _ => Ok(vec![log.clone()]),
    }
}

/// The files in a zip, as if it were a folder.
pub(super) fn unzip(zip: &File) -> Result<Vec<File>, SourceError> {
    entries(zip).map_err(|error| SourceError::new(&zip.path, error))
}

fn entries(zip: &File) -> io::Result<Vec<File>> {
    let damaged = |error| io::Error::other(format!("the zip is cut off or damaged ({error}); download it again"));
    let mut archive = ZipArchive::new(BufReader::new(zip.content.seekable()?)).map_err(damaged)?;
    let mut listed = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index)?;
        let name = entry.name()?.replace('\\', "/");
        if !entry.is_dir() && !name.split('/').any(is_junk) {
            listed.push((index, name, entry.size()));
        }
    }
    let archive = Arc::new(Mutex::new(archive));
    let file = |(index, name, size)| File {
        path: format!("{}/{name}", zip.path),
        size: Some(size),
        content: Arc::new(Entry { archive: Arc::clone(&archive), index }),
        ..zip.clone()
    };
    Ok(listed.into_iter().map(file).collect())
}

struct Entry {
    archive: Arc<Mutex<ZipArchive<BufReader<std::fs::File>>>>,
    index: usize,
}

impl Content for Entry {
    fn read_from(&self, offset: u64, consume: &mut Consumer) -> io::Result<()> {
        let mut archive = self.archive.lock().unwrap_or_else(PoisonError::into_inner);
        let mut entry = archive.by_index(self.index)?;
        io::copy(&mut entry.by_ref().take(offset), &mut io::sink())?;
        consume(&mut entry);
        Ok(())
    }
}

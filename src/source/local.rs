//! Files, folders and pipes on this machine.

use std::fs::{self, Metadata};
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::UNIX_EPOCH;

use walkdir::WalkDir;

use super::{Consumer, Content, File, OPENING_BYTES, SourceError};

/// Every file at or under `path`, hidden ones aside.
pub fn list(path: &Path) -> Result<Vec<File>, SourceError> {
    let failed = |error| SourceError::new(display(path), error);
    if path == Path::new("-") {
        return Ok(vec![pipe("standard input".to_owned(), Box::new(io::stdin())).map_err(failed)?]);
    }
    let metadata = fs::metadata(path).map_err(failed)?;
    if metadata.is_file() {
        return Ok(vec![on_disk(path, &metadata)]);
    } else if !metadata.is_dir() {
        return Ok(vec![fs::File::open(path).and_then(|file| pipe(display(path), Box::new(file))).map_err(failed)?]);
    }
    let mut files = Vec::new();
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !super::layout::is_junk(&entry.file_name().to_string_lossy());
    for entry in WalkDir::new(path).follow_links(true).into_iter().filter_entry(is_visible) {
        match entry {
            Ok(entry) => files.extend(
                fs::metadata(entry.path()).ok().filter(Metadata::is_file).map(|file| on_disk(entry.path(), &file)),
            ),
            // A link that loops, or a file that Spark has just renamed, hides no log.
            Err(error) if error.io_error().is_none() || error.path().is_some_and(is_gone) => {}
            Err(error) => match error.path().filter(|_| error.depth() > 0).map(display) {
                Some(folder) => files.push(File::unlisted(folder, &io::Error::from(error).kind().into())),
                None => return Err(failed(error.into())),
            },
        }
    }
    Ok(files)
}

fn display(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

fn on_disk(path: &Path, metadata: &Metadata) -> File {
    let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    File {
        path: display(path),
        size: Some(metadata.len()),
        modified: modified.map(|time| time.as_millis() as u64),
        version: modified.map(|time| time.as_nanos().to_string()),
        content: Arc::new(path.to_owned()),
    }
}

impl Content for PathBuf {
    fn read_from(&self, offset: u64, consume: &mut Consumer) -> io::Result<()> {
        let mut file = fs::File::open(self)?;
        file.seek(SeekFrom::Start(offset))?;
        consume(&mut file);
        Ok(())
    }

    fn seekable(&self) -> io::Result<fs::File> {
        fs::File::open(self)
    }
}

/// Bytes that can be read once.
struct Pipe {
    opening: Vec<u8>,
    input: Mutex<Box<dyn Read + Send>>,
}

impl Content for Pipe {
    fn read_from(&self, _offset: u64, consume: &mut Consumer) -> io::Result<()> {
        consume(&mut *self.input.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(())
    }

    fn opening(&self) -> io::Result<Vec<u8>> {
        Ok(self.opening.clone())
    }
}

pub(super) fn pipe(path: String, mut input: Box<dyn Read + Send>) -> io::Result<File> {
    let mut opening = Vec::new();
    input.by_ref().take(OPENING_BYTES as u64).read_to_end(&mut opening)?;
    let input = Mutex::new(Box::new(Cursor::new(opening.clone()).chain(input)) as _);
    Ok(File { path, size: None, modified: None, version: None, content: Arc::new(Pipe { opening, input }) })
}

fn is_gone(path: &Path) -> bool {
    fs::symlink_metadata(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

//! Zips and tars, and the compressors that people put around logs and Spark does not: bzip2 and xz.

use std::fs;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use zip::ZipArchive;

use super::layout::{Log, group, is_junk, is_part};
use super::{Consumer, Content, File, OPENING_BYTES, SourceError};

/// A zip of a tar of xz files is this deep. Only a mistake or a bomb goes further.
const MAX_DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    Zip,
    EmptyZip,
    Tar,
    Compressed(Compression),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Compression {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

impl Packing {
    fn of(opening: &[u8]) -> Option<Self> {
        Some(match opening {
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [b'P', b'K', 5, 6, ..] => Self::EmptyZip,
            [0x1F, 0x8B, ..] => Self::Compressed(Compression::Gzip),
            [0x28, 0xB5, 0x2F, 0xFD, ..] => Self::Compressed(Compression::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Self::Compressed(Compression::Bzip2),
            [0xFD, b'7', b'z', b'X', b'Z', ..] => Self::Compressed(Compression::Xz),
            _ if opening.get(257..262) == Some(b"ustar") => Self::Tar,
            _ => return None,
        })
    }
}

impl Compression {
    fn decoder<'a>(self, input: impl Read + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(input)),
            Self::Zstd => Box::new(zstd::Decoder::new(input)?),
            Self::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(input)),
            Self::Xz => Box::new(lzma_rust2::XzReader::new(BufReader::new(input), true)),
        })
    }

    /// Whether what it holds is a job for the log reader, which inflates gzip and zstd itself and on all cores.
    fn holds_text(self, file: &File, opening: &[u8]) -> io::Result<bool> {
        if matches!(self, Self::Bzip2 | Self::Xz) {
            return Ok(false);
        }
        let mut inner = Vec::new();
        let mut peek = |input: &mut (dyn Read + Send)| {
            // Damage is for the log reader to count.
            let _ = self.decoder(input).and_then(|text| text.take(OPENING_BYTES as u64).read_to_end(&mut inner));
        };
        // zstd gives nothing before a whole block, which a pipe or a download cannot spare.
        let can_reread = file.size.is_some() && file.content.downloads_at_once() == 0;
        if can_reread {
            file.content.read_from(0, &mut peek)?;
        } else {
            peek(&mut &opening[..]);
        }
        let is_named_tar = [".tar.zst", ".tar.zstd", ".tzst"].iter().any(|ending| file.name().ends_with(ending));
        Ok(Packing::of(&inner).is_none() && (can_reread || !is_named_tar))
    }
}

/// The logs in a log that turns out to be an archive; else that log, with its parts ready for the reader.
pub fn logs_inside(log: &Log) -> Result<Vec<Log>, SourceError> {
    let mut files = Vec::new();
    for part in &log.parts {
        files.extend(if is_plain_part(part) { vec![part.clone()] } else { unpack(part)? });
    }
    if files.iter().map(|file| &file.path).eq(log.parts.iter().map(|part| &part.path)) {
        return Ok(vec![Log { parts: files, ..log.clone() }]);
    }
    Ok(group(files))
}

/// A part on a server that is named as Spark names it is not worth a request to look inside.
pub(super) fn is_plain_part(file: &File) -> bool {
    let is_repacked = [".xz", ".bz2"].iter().any(|ending| file.name().ends_with(ending));
    file.content.downloads_at_once() > 0 && is_part(file.name()) && !is_repacked
}

/// The files in an archive, as if it were a folder; else the file itself. Content decides, whatever the name.
pub(super) fn unpack(file: &File) -> Result<Vec<File>, SourceError> {
    unpack_within(file, MAX_DEPTH).map_err(|error| SourceError::new(&file.path, error))
}

fn unpack_within(file: &File, depth: usize) -> io::Result<Vec<File>> {
    let opening = file.content.opening()?;
    let inside = match Packing::of(&opening) {
        None => return Ok(vec![file.clone()]),
        Some(Packing::Compressed(codec)) if codec.holds_text(file, &opening)? => return Ok(vec![file.clone()]),
        Some(_) if depth == 0 => {
            return Err(io::Error::other(format!("it is packed more than {MAX_DEPTH} times over; unpack it first")));
        }
        Some(Packing::EmptyZip) => {
            let reason = "the zip is empty, as a History Server sends it when it cannot read the log itself";
            return Err(io::Error::other(reason));
        }
        Some(Packing::Compressed(codec)) => {
            let packed = Arc::new(Mutex::new(file.content.seekable()?));
            let packed = Slice { file: packed, start: 0, length: u64::MAX };
            vec![File { content: Arc::new(Decompressed { packed, codec }), ..file.clone() }]
        }
        Some(Packing::Zip) => zip_entries(file)?,
        Some(Packing::Tar) => tar_entries(file)?,
    };
    let mut files = Vec::new();
    for entry in &inside {
        match unpack_within(entry, depth - 1) {
            Ok(unpacked) => files.extend(unpacked),
            // One entry fails alone.
            Err(error) if inside.len() > 1 => files.push(File::unlisted(entry.path.clone(), &error)),
            Err(error) => return Err(error),
        }
    }
    Ok(files)
}

fn entry(archive: &File, name: &str, size: u64, content: impl Content + 'static) -> Option<File> {
    let name = name.replace('\\', "/");
    let path = format!("{}/{}", archive.path, name.trim_start_matches("./"));
    (!name.split('/').any(is_junk)).then(|| File {
        path,
        size: Some(size),
        content: Arc::new(content),
        ..archive.clone()
    })
}

fn zip_entries(zip: &File) -> io::Result<Vec<File>> {
    let damaged = |error| io::Error::other(format!("the zip is cut off or damaged ({error}); download it again"));
    let shared = Arc::new(Mutex::new(ZipArchive::new(BufReader::new(zip.content.seekable()?)).map_err(damaged)?));
    let (mut archive, mut files) = (shared.lock().unwrap_or_else(PoisonError::into_inner), Vec::new());
    for index in 0..archive.len() {
        let listed = archive.by_index_raw(index)?;
        if !listed.is_dir() {
            files.extend(entry(zip, &listed.name()?, listed.size(), ZipEntry { archive: Arc::clone(&shared), index }));
        }
    }
    Ok(files)
}

/// A tar has no index, so one that is compressed is first unpacked into a temporary file.
fn tar_entries(tar: &File) -> io::Result<Vec<File>> {
    let damaged = |error| io::Error::other(format!("the tar archive is cut off or damaged ({error})"));
    let mut on_disk = tar.content.seekable().map_err(damaged)?;
    on_disk.rewind()?;
    let (whole, shared) = (on_disk.metadata()?.len(), Arc::new(Mutex::new(on_disk.try_clone()?)));
    let (mut archive, mut files) = (tar::Archive::new(on_disk), Vec::new());
    // Archives that were joined with `cat` have an end mark between them.
    archive.set_ignore_zeros(true);
    for listed in archive.entries_with_seek()? {
        let listed = listed.map_err(damaged)?;
        let (start, length) = (listed.raw_file_position(), listed.size());
        if start.saturating_add(length) > whole {
            return Err(damaged(io::ErrorKind::UnexpectedEof.into()));
        } else if listed.header().entry_type().is_file() {
            let content = Slice { file: Arc::clone(&shared), start, length };
            files.extend(entry(tar, &listed.path()?.to_string_lossy(), length, content));
        }
    }
    Ok(files)
}

struct ZipEntry {
    archive: Arc<Mutex<ZipArchive<BufReader<fs::File>>>>,
    index: usize,
}

impl Content for ZipEntry {
    fn read_from(&self, offset: u64, consume: &mut Consumer) -> io::Result<()> {
        let mut archive = self.archive.lock().unwrap_or_else(PoisonError::into_inner);
        consume_from(&mut archive.by_index(self.index)?, offset, consume)
    }
}

/// A stretch of a file that others read too.
struct Slice {
    file: Arc<Mutex<fs::File>>,
    start: u64,
    length: u64,
}

impl Content for Slice {
    fn read_from(&self, offset: u64, consume: &mut Consumer) -> io::Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.start + offset))?;
        consume(&mut (&*file).take(self.length.saturating_sub(offset)));
        Ok(())
    }
}

struct Decompressed {
    packed: Slice,
    codec: Compression,
}

impl Content for Decompressed {
    fn read_from(&self, offset: u64, consume: &mut Consumer) -> io::Result<()> {
        let mut outcome = Ok(());
        self.packed.read_from(0, &mut |packed| {
            outcome = self.codec.decoder(packed).and_then(|mut text| consume_from(&mut text, offset, consume));
        })?;
        outcome
    }
}

fn consume_from(input: &mut (impl Read + Send), offset: u64, consume: &mut Consumer) -> io::Result<()> {
    io::copy(&mut input.take(offset), &mut io::sink())?;
    consume(input);
    Ok(())
}

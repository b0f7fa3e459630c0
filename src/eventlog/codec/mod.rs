//! Recognizes a file's codec by its first bytes, and cuts the file into chunks that threads can work on.

mod framing;
mod stream;

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};
use framing::Corrupt;
pub(super) use framing::{Framing, Inflater};
use stream::StreamDecoder;

/// Text is decoded in pieces of this size, while it is still in the processor's cache.
pub(super) const TEXT_BYTES: usize = 1 << 20;
/// Enough frames to make a few megabytes of text.
const FRAME_BYTES: usize = 128 << 10;
/// A longer zstd frame is streamed instead, since all events of a chunk are in memory at once.
const MAX_ZSTD_FRAME: usize = 1 << 20;
const GZIP_MAGIC: &[u8] = b"\x1F\x8B\x08";
/// Enough to tell every codec apart.
const MAGIC_BYTES: usize = 8;

#[derive(Clone, Copy)]
enum Codec {
    Plain,
    Utf16(&'static Encoding),
    Gzip,
    Framed(Framing),
}

impl Codec {
    fn detect(opening: &[u8]) -> Self {
        let framing = Framing::ALL.into_iter().find(|framing| opening.starts_with(framing.magic()));
        match (framing, Encoding::for_bom(opening)) {
            (Some(framing), _) => Self::Framed(framing),
            // pzstd opens with a skippable frame.
            _ if opening.starts_with(b"\x50\x2A\x4D\x18") => Self::Framed(Framing::Zstd),
            _ if opening.starts_with(GZIP_MAGIC) => Self::Gzip,
            (_, Some((encoding, _))) if encoding != UTF_8 => Self::Utf16(encoding),
            _ => Self::Plain,
        }
    }
}

pub(super) enum Chunk {
    /// So many bytes of text were put into the buffer.
    Text(usize),
    /// Whole frames, with the length of each.
    Frames(Framing, Vec<u8>, Vec<usize>),
    /// Bytes that could not be decompressed were passed over.
    Gap,
}

/// All state lives here and none in the input, so reading can stop at the end of a growing file and go on later.
#[derive(Default)]
pub(super) struct Chunker {
    codec: Option<Codec>,
    /// Read but not yet used, from `used` on.
    pending: Vec<u8>,
    used: usize,
    stream: Option<StreamDecoder>,
    /// Set after damage, until the next frame's magic bytes.
    lost: bool,
}

impl Chunker {
    /// The next chunk, or `None` if the input has no more for now.
    pub(super) fn next(&mut self, input: &mut dyn Read, text: &mut [u8]) -> io::Result<Option<Chunk>> {
        let mut drained = false;
        loop {
            let chunk = match self.codec {
                None if self.unused().len() < MAGIC_BYTES => Ok(None),
                None => {
                    self.codec = Some(Codec::detect(self.unused()));
                    continue;
                }
                Some(Codec::Plain) => return self.plain(input, text),
                Some(codec) => self.decompress(codec, text, drained),
            };
            match chunk {
                Ok(Some(chunk)) => return Ok(Some(chunk)),
                Ok(None) if drained => return Ok(None),
                Ok(None) => drained = !self.read_more(input)?,
                Err(Corrupt) => {
                    self.used = (self.used + 1).min(self.pending.len());
                    (self.stream, self.lost) = (None, true);
                    return Ok(Some(Chunk::Gap));
                }
            }
        }
    }

    /// Whether the input so far stops inside a compressed block.
    pub(super) fn is_mid_block(&self) -> bool {
        !self.unused().is_empty() || matches!(self.stream, Some(StreamDecoder::Gzip(_) | StreamDecoder::Zstd(_)))
    }

    fn unused(&self) -> &[u8] {
        &self.pending[self.used..]
    }

    fn read_more(&mut self, input: &mut dyn Read) -> io::Result<bool> {
        self.pending.drain(..std::mem::take(&mut self.used));
        self.pending.reserve(FRAME_BYTES);
        Ok(input.take(FRAME_BYTES as u64).read_to_end(&mut self.pending)? > 0)
    }

    fn plain(&mut self, input: &mut dyn Read, text: &mut [u8]) -> io::Result<Option<Chunk>> {
        let mut length = self.unused().read(text)?;
        self.used += length;
        // A pipe gives a little at a time.
        while length < text.len() {
            match input.read(&mut text[length..]) {
                Ok(0) => break,
                Ok(read) => length += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok((length > 0).then_some(Chunk::Text(length)))
    }

    fn decompress(&mut self, codec: Codec, text: &mut [u8], drained: bool) -> Result<Option<Chunk>, Corrupt> {
        if self.lost && !self.find_next_frame(codec) {
            return Ok(None);
        }
        loop {
            if let Some(stream) = &mut self.stream {
                let step = stream.step(&self.pending[self.used..], text)?;
                self.used += step.read;
                if step.ended {
                    self.stream = None;
                }
                if step.written > 0 || !step.ended {
                    return Ok((step.written > 0).then_some(Chunk::Text(step.written)));
                }
            }
            self.stream = match codec {
                _ if self.unused().is_empty() => return Ok(None),
                Codec::Plain => return Ok(None),
                Codec::Gzip => Some(StreamDecoder::gzip()),
                Codec::Utf16(encoding) => Some(StreamDecoder::Utf16(encoding.new_decoder())),
                Codec::Framed(framing) => match self.whole_frames(framing)? {
                    None if framing == Framing::Zstd && (drained || self.unused().len() >= MAX_ZSTD_FRAME) => {
                        Some(StreamDecoder::Zstd(zstd::stream::raw::Decoder::new().map_err(|_| Corrupt)?))
                    }
                    frames => return Ok(frames),
                },
            };
        }
    }

    fn whole_frames(&mut self, framing: Framing) -> Result<Option<Chunk>, Corrupt> {
        let (start, mut lengths) = (self.used, Vec::new());
        while self.used - start < FRAME_BYTES {
            match framing.whole_frame(self.unused()) {
                Ok(Some(length)) => {
                    lengths.push(length);
                    self.used += length;
                }
                Err(Corrupt) if lengths.is_empty() => return Err(Corrupt),
                Ok(None) | Err(Corrupt) => break,
            }
        }
        Ok((!lengths.is_empty()).then(|| Chunk::Frames(framing, self.pending[start..self.used].to_vec(), lengths)))
    }

    fn find_next_frame(&mut self, codec: Codec) -> bool {
        let magic = if let Codec::Framed(framing) = codec { framing.magic() } else { GZIP_MAGIC };
        let found = memchr::memmem::find(self.unused(), magic);
        // The magic bytes may straddle the end of what has been read.
        self.used += found.unwrap_or(self.unused().len().saturating_sub(magic.len()));
        self.lost = found.is_none();
        !self.lost
    }
}

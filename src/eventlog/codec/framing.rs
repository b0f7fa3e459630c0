//! The framings that Spark's codecs write. Each frame stands alone, so any thread can inflate it.
//!
//! The JVM's lz4, snappy and lzf streams are not the standard formats of those names.

use twox_hash::XxHash32;
use zstd::stream::raw::{Decoder, Operation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Zstd,
    Lz4,
    Snappy,
    Lzf,
}

/// The bytes are not what their codec writes.
#[derive(Debug, PartialEq, Eq)]
pub struct Corrupt;

const LZ4_HEADER: usize = 21;
const LZ4_SEED: u32 = 0x9747_B28C;
const LZ4_STORED: u8 = 1;
const SNAPPY_HEADER: usize = 16;
/// lz4-java's own limit. Spark's default is 32 KiB; a larger length is damage and must not be allocated.
const MAX_BLOCK: usize = 32 << 20;

fn le32(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

fn be16(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

impl Framing {
    pub const ALL: [Self; 4] = [Self::Zstd, Self::Lz4, Self::Snappy, Self::Lzf];

    pub fn magic(self) -> &'static [u8] {
        match self {
            Self::Zstd => b"\x28\xB5\x2F\xFD",
            Self::Lz4 => b"LZ4Block",
            Self::Snappy => b"\x82SNAPPY\0",
            Self::Lzf => b"ZV",
        }
    }

    /// The length of the frame that `bytes` starts with, if all of it is there.
    pub fn whole_frame(self, bytes: &[u8]) -> Result<Option<usize>, Corrupt> {
        let marked = bytes.iter().zip(self.magic()).all(|(byte, magic)| byte == magic);
        let length = match self {
            Self::Zstd => return Ok(zstd::zstd_safe::find_frame_compressed_size(bytes).ok()),
            Self::Lz4 if marked => le32(bytes, 9).map(|stored| LZ4_HEADER + stored),
            Self::Snappy if marked => Some(SNAPPY_HEADER),
            Self::Snappy => bytes.first_chunk().map(|stored| 4 + u32::from_be_bytes(*stored) as usize),
            Self::Lzf if marked => be16(bytes, 3).map(|stored| stored + if bytes[2] == 0 { 5 } else { 7 }),
            Self::Lz4 | Self::Lzf => return Err(Corrupt),
        };
        match length {
            Some(length) if length > MAX_BLOCK => Err(Corrupt),
            _ => Ok(length.filter(|&length| length <= bytes.len())),
        }
    }
}

/// Inflates whole frames. It keeps its zstd context, which is slow to set up.
#[derive(Default)]
pub struct Inflater {
    zstd: Option<Decoder<'static>>,
    block: Vec<u8>,
}

impl Inflater {
    /// Passes the frame's text to `take` in pieces, for as long as it returns true. `buffer` is scratch space.
    pub fn inflate(
        &mut self,
        framing: Framing,
        frame: &[u8],
        buffer: &mut [u8],
        mut take: impl FnMut(&[u8]) -> bool,
    ) -> Result<(), Corrupt> {
        match framing {
            Framing::Zstd => return self.zstd(frame, buffer, take).map_err(|_| Corrupt),
            Framing::Lz4 => take(lz4(frame, &mut self.block).ok_or(Corrupt)?),
            Framing::Snappy if frame.starts_with(framing.magic()) => true,
            Framing::Snappy => take(snappy(&frame[4..], &mut self.block).ok_or(Corrupt)?),
            Framing::Lzf if frame[2] == 0 => take(&frame[5..]),
            Framing::Lzf => {
                take(&be16(frame, 5).and_then(|len| lzf::decompress(&frame[7..], len).ok()).ok_or(Corrupt)?)
            }
        };
        Ok(())
    }

    fn zstd(
        &mut self,
        mut frame: &[u8],
        buffer: &mut [u8],
        mut take: impl FnMut(&[u8]) -> bool,
    ) -> std::io::Result<()> {
        let decoder = match &mut self.zstd {
            Some(decoder) => decoder,
            none => none.insert(Decoder::new()?),
        };
        decoder.reinit()?;
        loop {
            let step = decoder.run_on_buffers(frame, buffer)?;
            frame = &frame[step.bytes_read..];
            if !take(&buffer[..step.bytes_written]) || step.remaining == 0 {
                return Ok(());
            }
        }
    }
}

fn room(buffer: &mut Vec<u8>, length: usize) -> Option<&mut [u8]> {
    if buffer.len() < length && length <= MAX_BLOCK {
        buffer.resize(length, 0);
    }
    buffer.get_mut(..length)
}

fn lz4<'a>(frame: &'a [u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    let (plain_length, checksum, payload) = (le32(frame, 13)?, le32(frame, 17)?, &frame[LZ4_HEADER..]);
    let text = if frame[8] >> 4 == LZ4_STORED {
        payload
    } else {
        let text = room(buffer, plain_length)?;
        let written = lz4_flex::block::decompress_into(payload, text).ok()?;
        &text[..written]
    };
    (text.is_empty() || (XxHash32::oneshot(LZ4_SEED, text) & 0x0FFF_FFFF) as usize == checksum).then_some(text)
}

fn snappy<'a>(block: &[u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    let text = room(buffer, snap::raw::decompress_len(block).ok()?)?;
    snap::raw::Decoder::new().decompress(block, text).ok()?;
    Some(text)
}

//! Input that only one thread can turn into text, because each step needs the one before.

use flate2::{Decompress, FlushDecompress, Status};
use zstd::stream::raw::Operation;

use super::framing::Corrupt;

pub enum StreamDecoder {
    Gzip(Decompress),
    /// A frame that is too long to hand out whole, or not yet finished.
    Zstd(zstd::stream::raw::Decoder<'static>),
    /// What Windows PowerShell makes of redirected output.
    Utf16(encoding_rs::Decoder),
}

pub struct Step {
    pub read: usize,
    pub written: usize,
    pub ended: bool,
}

impl StreamDecoder {
    pub fn gzip() -> Self {
        Self::Gzip(Decompress::new_gzip(15))
    }

    pub fn step(&mut self, input: &[u8], text: &mut [u8]) -> Result<Step, Corrupt> {
        Ok(match self {
            Self::Gzip(gzip) => {
                let (read, written) = (gzip.total_in(), gzip.total_out());
                let status = gzip.decompress(input, text, FlushDecompress::None).map_err(|_| Corrupt)?;
                let (read, written) = (gzip.total_in() - read, gzip.total_out() - written);
                Step { read: read as usize, written: written as usize, ended: status == Status::StreamEnd }
            }
            Self::Zstd(zstd) => {
                let status = zstd.run_on_buffers(input, text).map_err(|_| Corrupt)?;
                Step { read: status.bytes_read, written: status.bytes_written, ended: status.remaining == 0 }
            }
            Self::Utf16(utf16) => {
                let (_, read, written, _) = utf16.decode_to_utf8(input, text, false);
                Step { read, written, ended: false }
            }
        })
    }
}

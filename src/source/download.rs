//! A file on a server: fetched on a thread of its own while it is parsed, and resumed where it broke off.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};

use super::{Consumer, Content, Label, OPENING_BYTES};
use crate::http::variable;

/// A download runs ahead of its reader by at most this many pieces of this size.
const PIECES_AHEAD: usize = 3;
const PIECE_BYTES: u64 = 256 << 10;

/// A server that is busy or restarting gets about six seconds; a wrong address fails no slower than that.
pub(super) const RETRIES: usize = 6;
pub(super) const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(60)).with_max_times(RETRIES).with_jitter();

const TIMEOUT_VARIABLE: &str = "EMBERLENS_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// How long a server may stay silent before its connection counts as broken.
pub(super) fn timeout() -> io::Result<Duration> {
    let Some(text) = variable(TIMEOUT_VARIABLE) else { return Ok(DEFAULT_TIMEOUT) };
    let seconds = text.trim_end_matches('s').parse().ok().filter(|seconds| (0.001..1e6).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| io::Error::other(format!("{TIMEOUT_VARIABLE} must be a number of seconds, such as 30")))
}

pub(super) type Body = Box<dyn Read + Send>;

/// Where a download comes from.
pub(super) trait DownloadSource: Send + Sync + 'static {
    /// How many of its files may be fetched at once.
    const AT_ONCE: usize;

    /// The bytes from `offset` on. It retries by itself, so its errors are final.
    /// `version` is kept from one request of a download to the next, so that two contents are never spliced.
    fn open(&self, offset: u64, version: &mut Option<String>) -> io::Result<Body>;

    fn label(&self) -> Option<&Label> {
        None
    }
}

pub(super) struct Download<O> {
    origin: Arc<O>,
    /// Started at the first byte, and not yet read.
    early: Mutex<Option<Pieces>>,
}

impl<O: DownloadSource> Download<O> {
    pub(super) fn of(origin: O) -> Arc<dyn Content> {
        Arc::new(Self { origin: Arc::new(origin), early: Mutex::new(None) })
    }

    fn early(&self) -> MutexGuard<'_, Option<Pieces>> {
        self.early.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, offset: u64) -> io::Result<Pieces> {
        let early = self.early().take().filter(|_| offset == 0);
        early.map_or_else(|| self.start(offset), Ok)
    }

    /// The thread ends with the file, or as soon as nobody reads its pieces.
    fn start(&self, offset: u64) -> io::Result<Pieces> {
        let (sender, receiver) = mpsc::sync_channel(PIECES_AHEAD);
        let mut transfer = Transfer { origin: Arc::clone(&self.origin), offset, version: None, body: None };
        std::thread::Builder::new().spawn(move || {
            loop {
                let mut piece = Vec::new();
                let read = transfer.by_ref().take(PIECE_BYTES).read_to_end(&mut piece);
                let is_last = !matches!(read, Ok(length) if length as u64 == PIECE_BYTES);
                if sender.send(read.map(|_| piece)).is_err() || is_last {
                    break;
                }
            }
        })?;
        Ok(Pieces { receiver, current: Cursor::default(), ended: false })
    }
}

impl<O: DownloadSource> Content for Download<O> {
    fn read_from(&self, offset: u64, consume: &mut Consumer) -> io::Result<()> {
        let mut pieces = self.take(offset)?;
        pieces.fill()?;
        consume(&mut pieces);
        Ok(())
    }

    fn opening(&self) -> io::Result<Vec<u8>> {
        let mut pieces = self.take(0)?;
        pieces.fill()?;
        let opening = pieces.current.get_ref().iter().copied().take(OPENING_BYTES).collect();
        *self.early() = Some(pieces);
        Ok(opening)
    }

    fn downloads_at_once(&self) -> usize {
        O::AT_ONCE
    }

    fn prefetch(&self) {
        let mut early = self.early();
        if early.is_none() {
            *early = self.start(0).ok();
        }
    }

    fn label(&self) -> Option<&Label> {
        self.origin.label()
    }
}

/// The reader's end of a download. A piece that is not full is the last.
struct Pieces {
    receiver: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
    ended: bool,
}

impl Pieces {
    fn fill(&mut self) -> io::Result<()> {
        if !self.ended && self.current.position() == self.current.get_ref().len() as u64 {
            let piece = self.receiver.recv().map_err(|_| io::Error::other("the download stopped before its end"))??;
            self.ended = (piece.len() as u64) < PIECE_BYTES;
            self.current = Cursor::new(piece);
        }
        Ok(())
    }
}

impl Read for Pieces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill()?;
        self.current.read(buffer)
    }
}

/// The server's end: one request after another, each from where the last broke off.
struct Transfer<O> {
    origin: Arc<O>,
    offset: u64,
    version: Option<String>,
    body: Option<Body>,
}

enum TransferFailure {
    Refused(io::Error),
    BrokeOff(io::Error),
}

impl<O: DownloadSource> Transfer<O> {
    fn try_read(&mut self, buffer: &mut [u8]) -> Result<usize, TransferFailure> {
        let open = || self.origin.open(self.offset, &mut self.version).map_err(TransferFailure::Refused);
        let mut body = self.body.take().map_or_else(open, Ok)?;
        let length = body.read(buffer).map_err(TransferFailure::BrokeOff)?;
        self.offset += length as u64;
        self.body = Some(body);
        Ok(length)
    }
}

impl<O: DownloadSource> Read for Transfer<O> {
    /// Retries are counted anew after every byte of progress, so a long download outlives any number of breaks.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read =
            (|| self.try_read(buffer)).retry(BACKOFF).when(|failure| matches!(failure, TransferFailure::BrokeOff(_)));
        read.call().map_err(|failure| match failure {
            TransferFailure::Refused(error) => error,
            TransferFailure::BrokeOff(error) => {
                io::Error::other(format!("the download keeps breaking off at byte {} ({error})", self.offset))
            }
        })
    }
}

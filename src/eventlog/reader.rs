//! Reads one file of a log on several threads, and delivers its events in order.
//!
//! Every thread does the same round, so a chunk stays in one processor's cache from the read to its events:
//! take the next chunk (one at a time), inflate and decode it (all at once), hand it in (in turn).

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::Scope;

use super::codec::{Chunk, Chunker, Inflater, TEXT_BYTES};
use super::decode::Decoder;
use super::event::Event;
use super::lines::{self, Lines, Tally};

/// Takes events in the log's order, and may ask for no more.
pub type Sink<'a> = dyn FnMut(Event) -> ControlFlow<()> + Send + 'a;

/// The longest line that is read.
pub const MAX_LINE_BYTES: usize = 512 << 20;
/// A file that opens with this many lines and no event is something else, and is not read to its end.
const MAX_LINES_BEFORE_AN_EVENT: u64 = 1000;
/// How many chunks for each thread may be ready before their turn. It bounds memory.
const LEAD: u64 = 4;
/// In a chunk of task events.
const USUAL_EVENTS: usize = 1024;
/// A small frame can hold gigabytes. Once a chunk has given this much text, its events are delivered as they come.
const MAX_HELD_TEXT: usize = 32 << 20;
const PAGE: usize = 4096;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("line {line} is longer than the limit of {} MiB for one event", MAX_LINE_BYTES >> 20)]
    LineTooLong { line: u64 },
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A reader of one file, in any codec. It pauses at the end of its input and resumes with the bytes that follow.
#[derive(Default)]
pub struct Reader {
    chunker: Chunker,
    joiner: Joiner,
}

impl Reader {
    /// Delivers the events of `input`, which continues the bytes of earlier calls.
    pub fn read(&mut self, input: &mut (dyn Read + Send), threads: usize, sink: &mut Sink) -> Result<(), ReadError> {
        let pipeline = Pipeline {
            input: Mutex::new(PipelineInput { chunker: &mut self.chunker, input, taken: 0, ended: false }),
            queue: Mutex::default(),
            output: Mutex::new(PipelineOutput { joiner: &mut self.joiner, sink, error: None }),
            delivered: Condvar::new(),
            threads: threads as u64,
        };
        std::thread::scope(|scope| pipeline.work(scope));
        let error = lock(&pipeline.output).error.take();
        error.map_or(Ok(()), Err)
    }

    /// What has been read so far.
    pub fn tally(&self) -> Tally {
        self.joiner.tally
    }

    /// The first few kilobytes of the file's text.
    pub fn opening(&self) -> &[u8] {
        &self.joiner.opening
    }

    /// Ends the file. A last line without a line break is delivered if it is whole, and is a cut if not.
    pub fn finish(&mut self, sink: &mut Sink) -> Tally {
        let Joiner { partial, decoder, tally, stopped, .. } = &mut self.joiner;
        if !*stopped {
            let mut last = Tally::default();
            if let Some(event) = lines::decode(&std::mem::take(partial), decoder, &mut last) {
                *stopped = sink(event).is_break();
            }
            last.cut_files = u64::from(std::mem::take(&mut last.unreadable_lines) > 0 || self.chunker.is_mid_block());
            *tally += last;
        }
        *tally
    }
}

/// Puts chunks back together.
#[derive(Default)]
struct Joiner {
    partial: Vec<u8>,
    decoder: Decoder,
    breaks: u64,
    opening: Vec<u8>,
    tally: Tally,
    stopped: bool,
}

impl Joiner {
    fn join(&mut self, chunk: Lines, sink: &mut Sink) -> Result<(), ReadError> {
        if self.opening.is_empty() {
            self.opening = chunk.opening;
        }
        let mut first = None;
        if let Some(head) = &chunk.head {
            self.extend_line(head)?;
            first = lines::decode(&self.partial, &mut self.decoder, &mut self.tally);
            self.partial.clear();
        }
        self.tally += chunk.tally;
        self.breaks += chunk.breaks;
        let is_no_log = self.tally.events == 0 && self.tally.unreadable_lines >= MAX_LINES_BEFORE_AN_EVENT;
        self.stopped = is_no_log || first.into_iter().chain(chunk.events).try_for_each(sink).is_break();
        if self.partial.is_empty() {
            self.partial = chunk.tail;
            return Ok(());
        }
        self.extend_line(&chunk.tail)
    }

    fn extend_line(&mut self, text: &[u8]) -> Result<(), ReadError> {
        if self.partial.len() + text.len() > MAX_LINE_BYTES {
            return Err(ReadError::LineTooLong { line: self.breaks + 1 });
        }
        self.partial.try_reserve(text.len()).map_err(io::Error::from)?;
        self.partial.extend_from_slice(text);
        Ok(())
    }
}

struct Pipeline<'a, 'sink> {
    input: Mutex<PipelineInput<'a>>,
    queue: Mutex<ReorderQueue>,
    output: Mutex<PipelineOutput<'a, 'sink>>,
    delivered: Condvar,
    threads: u64,
}

struct PipelineInput<'a> {
    chunker: &'a mut Chunker,
    input: &'a mut (dyn Read + Send),
    taken: u64,
    ended: bool,
}

/// Apart from the output, so that one thread can go on decoding while another delivers.
#[derive(Default)]
struct ReorderQueue {
    /// Chunks that were ready before their turn.
    ready: BTreeMap<u64, io::Result<Lines>>,
    /// The chunk whose turn it is. It is not among the ready ones while a thread delivers it.
    next: u64,
    stopped: bool,
}

struct PipelineOutput<'a, 'sink> {
    joiner: &'a mut Joiner,
    sink: &'a mut Sink<'sink>,
    error: Option<ReadError>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps the other threads from waiting for ever on the chunk of one that panicked.
struct PanicGuard<'a>(&'a Mutex<ReorderQueue>, &'a Condvar);

impl Drop for PanicGuard<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(self.0).stopped = true;
            self.1.notify_all();
        }
    }
}

impl Pipeline<'_, '_> {
    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let (mut buffer, mut inflater, mut decoder) =
            (vec![0; TEXT_BYTES + PAGE], Inflater::default(), Decoder::default());
        let (text, _panic_guard) = (page_aligned(&mut buffer), PanicGuard(&self.queue, &self.delivered));
        while let Some((number, chunk)) = self.take(text) {
            // Each of the first chunks brings one more thread, so a small file starts few.
            if number + 1 < self.threads {
                scope.spawn(|| self.work(scope));
            }
            let mut deliver_early = |lines| self.deliver_early(number, lines);
            let lines = chunk.map(|chunk| decode_chunk(chunk, text, &mut inflater, &mut decoder, &mut deliver_early));
            if self.submit(number, lines).is_break() {
                break;
            }
        }
    }

    fn take(&self, text: &mut [u8]) -> Option<(u64, io::Result<Chunk>)> {
        let PipelineInput { chunker, input, taken, ended } = &mut *lock(&self.input);
        let chunk = if *ended { None } else { chunker.next(input, text).transpose() };
        *ended = !matches!(chunk, Some(Ok(_)));
        *taken += 1;
        Some((*taken - 1, chunk?))
    }

    fn submit(&self, number: u64, lines: io::Result<Lines>) -> ControlFlow<()> {
        let mut queue = lock(&self.queue);
        queue.ready.insert(number, lines);
        while !queue.stopped {
            let next = queue.next;
            let Some(lines) = queue.ready.remove(&next) else { break };
            drop(queue);
            let stopped = self.deliver(lines);
            queue = lock(&self.queue);
            (queue.next, queue.stopped) = (next + 1, queue.stopped || stopped);
            self.delivered.notify_all();
        }
        let is_too_far_ahead = |queue: &mut ReorderQueue| !queue.stopped && number >= queue.next + LEAD * self.threads;
        let queue = self.delivered.wait_while(queue, is_too_far_ahead).unwrap_or_else(PoisonError::into_inner);
        if queue.stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Delivers the first part of a chunk, once it is that chunk's turn. Returns whether reading is to stop.
    fn deliver_early(&self, number: u64, lines: Lines) -> bool {
        let is_too_early = |queue: &mut ReorderQueue| !queue.stopped && queue.next < number;
        let queue = self.delivered.wait_while(lock(&self.queue), is_too_early).unwrap_or_else(PoisonError::into_inner);
        let stopped = queue.stopped;
        drop(queue);
        stopped || self.deliver(Ok(lines))
    }

    /// Returns whether reading is to stop.
    fn deliver(&self, lines: io::Result<Lines>) -> bool {
        let PipelineOutput { joiner, sink, error } = &mut *lock(&self.output);
        if !joiner.stopped {
            *error = lines.map_err(ReadError::from).and_then(|lines| joiner.join(lines, sink)).err();
            joiner.stopped |= error.is_some();
        }
        joiner.stopped
    }
}

/// On AMD processors the kernel copies several times slower to an address just past a page's start, which is where
/// a large allocation begins.
fn page_aligned(buffer: &mut [u8]) -> &mut [u8] {
    let start = buffer.as_ptr().align_offset(PAGE).min(PAGE);
    &mut buffer[start..start + TEXT_BYTES]
}

fn decode_chunk(
    chunk: Chunk,
    text: &mut [u8],
    inflater: &mut Inflater,
    decoder: &mut Decoder,
    deliver_early: &mut dyn FnMut(Lines) -> bool,
) -> Lines {
    let mut lines = Lines { events: Vec::with_capacity(USUAL_EVENTS), ..Lines::default() };
    match chunk {
        Chunk::Text(length) => lines.feed(&text[..length], decoder),
        Chunk::Gap => lines.gap(decoder),
        Chunk::Frames(framing, bytes, lengths) => {
            let (mut rest, mut held, mut goes_on) = (&bytes[..], 0, true);
            for length in lengths {
                let inflated = inflater.inflate(framing, &rest[..length], text, |piece| {
                    lines.feed(piece, decoder);
                    held += piece.len();
                    if held > MAX_HELD_TEXT {
                        (held, goes_on) = (0, !deliver_early(std::mem::take(&mut lines)));
                    }
                    goes_on
                });
                if !goes_on {
                    break;
                } else if inflated.is_err() {
                    lines.gap(decoder);
                }
                rest = &rest[length..];
            }
        }
    }
    lines
}

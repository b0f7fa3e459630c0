//! Splits text into lines and decodes them, a chunk at a time and in any order.
//!
//! ```text
//! chunk 1              chunk 2
//! head|line|line|tail  head|line|tail     a tail and the next head make one line
//! ```

use memchr::memchr2;

use super::decode::{Decoder, Line};
use super::event::Event;
use super::lookalike::opens_another_log;

/// Enough to tell what a file is, if it is no event log.
const OPENING_BYTES: usize = 4096;

/// What reading came across.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub events: u64,
    /// Events of a kind that no figure needs.
    pub ignored_events: u64,
    pub unreadable_lines: u64,
    /// Those of them that open another log, in a form that cannot be read after this one.
    pub foreign_lines: u64,
    /// Stretches of compressed data that could not be decompressed.
    pub corrupt_blocks: u64,
    /// Files that end inside a line or a compressed block.
    pub cut_files: u64,
    /// The events were made from a Sparklens summary.
    pub is_summary: bool,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.events += other.events;
        self.ignored_events += other.ignored_events;
        self.unreadable_lines += other.unreadable_lines;
        self.foreign_lines += other.foreign_lines;
        self.corrupt_blocks += other.corrupt_blocks;
        self.cut_files += other.cut_files;
        self.is_summary |= other.is_summary;
    }
}

/// The events of one chunk, and the two partial lines at its edges.
#[derive(Default)]
pub(super) struct Lines {
    /// Up to the first line break, if there is one.
    pub head: Option<Vec<u8>>,
    pub events: Vec<Event>,
    pub tail: Vec<u8>,
    /// Line feeds seen, for line numbers.
    pub breaks: u64,
    pub opening: Vec<u8>,
    pub tally: Tally,
}

impl Lines {
    /// Takes the next piece of the chunk's text.
    pub(super) fn feed(&mut self, mut text: &[u8], decoder: &mut Decoder) {
        self.opening.extend_from_slice(&text[..text.len().min(OPENING_BYTES - self.opening.len())]);
        // JSON has no bare carriage return, so one can only end a line.
        while let Some(end) = memchr2(b'\n', b'\r', text) {
            let mut line = &text[..end];
            if !self.tail.is_empty() || self.head.is_none() {
                self.tail.extend_from_slice(line);
                line = &self.tail;
            }
            if self.head.is_none() {
                self.head = Some(std::mem::take(&mut self.tail));
            } else if let Some(event) = decode(line, decoder, &mut self.tally) {
                self.events.push(event);
            }
            self.tail.clear();
            self.breaks += u64::from(text[end] == b'\n');
            text = &text[end + 1..];
        }
        self.tail.extend_from_slice(text);
    }

    /// Marks lost text, so that the lines on either side of it are not taken for one.
    pub(super) fn gap(&mut self, decoder: &mut Decoder) {
        self.tally.corrupt_blocks += 1;
        self.feed(b"\r", decoder);
    }
}

/// Decodes one whole line, and counts it as what it is.
pub(super) fn decode(line: &[u8], decoder: &mut Decoder, tally: &mut Tally) -> Option<Event> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return None;
    }
    match decoder.decode(line) {
        Line::Event(event) => {
            tally.events += 1;
            return Some(event);
        }
        Line::Ignored => tally.ignored_events += 1,
        Line::Unreadable => {
            tally.unreadable_lines += 1;
            tally.foreign_lines += u64::from(opens_another_log(line));
        }
    }
    None
}

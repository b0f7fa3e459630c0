//! Reads a growing log: only its new bytes, across rolled parts and the final rename.

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::sync::Arc;

use super::live::Live;
use crate::eventlog::{ReadError, Reader};
use crate::load::LoadError;
use crate::redact::Redactor;
use crate::source::{File, Log, final_name};
use crate::units::Timestamp;

pub(super) struct Follower {
    pub live: Live,
    pub last_growth: Timestamp,
    /// The part being read, with the number of parts before it.
    current: Option<(String, usize)>,
    offset: u64,
    reader: Reader,
}

impl Follower {
    pub(super) fn new(last_growth: Timestamp, redactor: Option<Arc<Redactor>>) -> Self {
        Self { live: Live::new(redactor), last_growth, current: None, offset: 0, reader: Reader::default() }
    }

    /// Reads up to the listed sizes. Returns how many bytes that was, even if it then failed.
    pub(super) fn advance(&mut self, log: &Log, now: Timestamp) -> (u64, Result<(), LoadError>) {
        let position = self.position_in(log).unwrap_or_else(|| {
            *self = Self::new(if self.current.is_some() { now } else { self.last_growth }, self.live.redactor.take());
            0
        });
        let (is_first_read, mut bytes) = (self.current.is_none(), 0);
        let outcome = log.parts.iter().enumerate().skip(position).try_for_each(|(index, part)| {
            if index > position {
                self.end_part();
            }
            self.current = Some((final_name(part.name()).to_owned(), index));
            let before = self.offset;
            let outcome = self.read(part);
            bytes += self.offset - before;
            outcome.map_err(|source| LoadError::Read { path: part.path.clone(), source })
        });
        if bytes > 0 && !is_first_read {
            self.last_growth = now;
        }
        (bytes, outcome)
    }

    /// `None` if what was read no longer leads up to the listed bytes: the file was cut, or Databricks moved its
    /// content to a compressed part. Parts that were read and then compacted or deleted do not matter.
    fn position_in(&self, log: &Log) -> Option<usize> {
        let (name, parts_before) = self.current.as_ref()?;
        let position = log.parts.iter().position(|part| final_name(part.name()) == name)?;
        (position <= *parts_before && log.parts[position].size >= Some(self.offset)).then_some(position)
    }

    fn end_part(&mut self) {
        std::mem::take(&mut self.reader).finish(&mut |event| {
            self.live.push(event);
            ControlFlow::Continue(())
        });
        self.offset = 0;
    }

    fn read(&mut self, part: &File) -> Result<(), ReadError> {
        let wanted = part.size.unwrap_or_default().saturating_sub(self.offset);
        if wanted == 0 {
            return Ok(());
        }
        let mut outcome = Ok(());
        part.content.read_from(self.offset, &mut |input| {
            let mut input = Interruptible { input: input.take(wanted), failure: None };
            let read = self.reader.read(&mut input, 1, &mut |event| {
                self.live.push(event);
                ControlFlow::Continue(())
            });
            self.offset += wanted - input.input.limit();
            outcome = input.failure.map_or(read, |error| Err(error.into()));
        })?;
        outcome
    }
}

/// Presents a failure as the end of the input, where the reader pauses and the next poll resumes.
struct Interruptible<R> {
    input: R,
    failure: Option<io::Error>,
}

impl<R: Read> Read for Interruptible<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.failure.is_some() {
            return Ok(0);
        }
        self.input.read(buffer).or_else(|error| {
            self.failure = Some(error);
            Ok(0)
        })
    }
}

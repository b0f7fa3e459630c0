//! The two kinds of file that carry a batch between machines: a list of sources, and entries as NDJSON.

use std::io::{self, Write};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{FleetReport, Location, Scan, Skipped};
use crate::report::SCHEMA_VERSION;
use crate::source::Log;

/// What is wrong with a file that carries a batch between machines. Lines count from 1.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExchangeError {
    /// A line of a list of locations is malformed.
    #[error("line {0} is not from a list of sources")]
    NotASource(usize, #[source] serde_json::Error),
    /// A line of a piece to merge is malformed.
    #[error("line {0} is not from the NDJSON of a batch")]
    NotAnEntry(usize, #[source] serde_json::Error),
    /// Another release wrote the file.
    #[error("line {line} has schema version {found}, and this emberlens reads version {SCHEMA_VERSION}")]
    Version {
        /// The line.
        line: usize,
        /// Its schema version.
        found: u32,
    },
}

type Malformed = fn(usize, serde_json::Error) -> ExchangeError;

#[derive(Serialize, Deserialize)]
struct Source {
    schema_version: u32,
    source: String,
    /// As stored, so that work can be shared out evenly.
    bytes: Option<u64>,
}

/// The last line of a part of a batch.
#[derive(Serialize)]
struct Trailer {
    schema_version: u32,
    skipped: Skipped,
}

/// Enough of a line to tell what it is.
#[derive(Deserialize)]
struct Head {
    schema_version: u32,
    skipped: Option<Skipped>,
}

fn write_line(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&serde_json::to_vec(value)?)?;
    writeln!(out)
}

/// A line for each path. Rolling logs whose parts lie in one folder share it.
pub fn write_sources<'a>(logs: impl Iterator<Item = &'a Log>, out: &mut dyn Write) -> io::Result<()> {
    for log in logs.unique_by(|log| &log.path) {
        write_line(&Source { schema_version: SCHEMA_VERSION, source: log.path.clone(), bytes: log.size() }, out)?;
    }
    Ok(())
}

impl FleetReport {
    /// Writes a line of JSON for each application, which a later batch can merge. A `partial` batch adds a last line
    /// that counts what it skipped.
    pub fn write_ndjson(&self, partial: bool, out: &mut dyn Write) -> io::Result<()> {
        for entry in &self.applications {
            write_line(entry, out)?;
        }
        if partial {
            write_line(&Trailer { schema_version: SCHEMA_VERSION, skipped: self.totals.skipped }, out)?;
        }
        Ok(())
    }
}

struct Line<'a> {
    number: usize,
    text: &'a str,
    malformed: Malformed,
}

impl Line<'_> {
    fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T, ExchangeError> {
        serde_json::from_str(self.text).map_err(|source| (self.malformed)(self.number, source))
    }

    fn head(&self) -> Result<Head, ExchangeError> {
        match self.parse()? {
            head @ Head { schema_version: SCHEMA_VERSION, .. } => Ok(head),
            Head { schema_version: found, .. } => Err(ExchangeError::Version { line: self.number, found }),
        }
    }
}

fn lines(text: &str, malformed: Malformed) -> impl Iterator<Item = Line<'_>> {
    let lines = text.lines().zip(1..).map(move |(text, number)| Line { number, text: text.trim(), malformed });
    lines.filter(|line| !line.text.is_empty())
}

/// Takes what [`write_sources`] writes, and paths or URLs that a person has listed.
pub fn read_sources(text: &str) -> Result<Vec<Location>, ExchangeError> {
    let place = |line: Line| {
        if !line.text.starts_with('{') {
            return Ok(Location { location: line.text.into(), alone: false });
        }
        line.head()?;
        Ok(Location { location: line.parse::<Source>()?.source.into(), alone: true })
    };
    lines(text, ExchangeError::NotASource).map(place).collect()
}

pub fn read_entries(text: &str, scan: &mut Scan) -> Result<(), ExchangeError> {
    for line in lines(text, ExchangeError::NotAnEntry) {
        match line.head()?.skipped {
            Some(skipped) => scan.skipped += skipped,
            None => scan.entries.push(line.parse()?),
        }
    }
    Ok(())
}

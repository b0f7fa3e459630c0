//! The two kinds of file that carry a batch between machines: a list of sources, and entries as NDJSON.

use std::io::{self, Write};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Entry, Location, Scan, Skipped};
use crate::report::SCHEMA_VERSION;
use crate::source::Log;

#[derive(Debug, thiserror::Error)]
pub enum ExchangeError {
    #[error("line {line} is not from `emberlens batch {flag}`")]
    Malformed { line: usize, flag: &'static str, source: serde_json::Error },
    #[error("line {line} has schema version {found}, and this emberlens reads version {SCHEMA_VERSION}")]
    Version { line: usize, found: u32 },
}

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

pub fn write_entries(entries: &[Entry], skipped: Option<Skipped>, out: &mut dyn Write) -> io::Result<()> {
    for entry in entries {
        write_line(entry, out)?;
    }
    skipped.map_or(Ok(()), |skipped| write_line(&Trailer { schema_version: SCHEMA_VERSION, skipped }, out))
}

struct Line<'a> {
    number: usize,
    text: &'a str,
    /// The flag that writes such lines.
    flag: &'static str,
}

impl Line<'_> {
    fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T, ExchangeError> {
        serde_json::from_str(self.text).map_err(|source| ExchangeError::Malformed {
            line: self.number,
            flag: self.flag,
            source,
        })
    }

    fn head(&self) -> Result<Head, ExchangeError> {
        match self.parse()? {
            head @ Head { schema_version: SCHEMA_VERSION, .. } => Ok(head),
            Head { schema_version: found, .. } => Err(ExchangeError::Version { line: self.number, found }),
        }
    }
}

fn lines<'a>(text: &'a str, flag: &'static str) -> impl Iterator<Item = Line<'a>> {
    let lines = text.lines().zip(1..).map(move |(text, number)| Line { number, text: text.trim(), flag });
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
    lines(text, "--list").map(place).collect()
}

pub fn read_entries(text: &str, scan: &mut Scan) -> Result<(), ExchangeError> {
    for line in lines(text, "--format ndjson") {
        match line.head()?.skipped {
            Some(skipped) => scan.skipped += skipped,
            None => scan.entries.push(line.parse()?),
        }
    }
    Ok(())
}

//! Runs that users keep: baseline files and JSON reports.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::migration::upgrade;
use super::profile::Profile;
use super::saved_report::SavedReport;

use crate::report::SCHEMA_VERSION;
use crate::source::OPENING_BYTES;

/// Rises when an older release would misread a baseline file.
pub const BASELINE_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct BaselineFile<Runs> {
    emberlens_baseline_version: u64,
    runs: Runs,
}

#[derive(Debug, thiserror::Error)]
pub enum StoredError {
    #[error("it is a {kind} of version {found}, and this release reads up to version {known}: upgrade emberlens")]
    Newer { kind: &'static str, found: u64, known: u64 },
    #[error("it is JSON, but neither a baseline nor a report of `emberlens analyze`")]
    OtherJson,
    #[error("line {line} is left from a merge conflict; settle that first")]
    Conflict { line: usize },
    #[error("this {kind} is damaged")]
    Damaged { kind: &'static str, source: serde_json::Error },
}

/// Just enough of a file to say why it could not be read.
#[derive(Deserialize)]
struct Versions {
    emberlens_baseline_version: Option<u64>,
    schema_version: Option<u64>,
    core_time: Option<serde::de::IgnoredAny>,
}

/// The indentation of the fields of a stage or scan, which are put on one line.
const INSIDE_A_STAGE: &str = "              ";
const CONFLICT_MARKS: [&str; 3] = ["<<<<<<<", "=======", ">>>>>>>"];

const BASELINE: &str = "baseline file";
const REPORT: &str = "report";
const BASELINE_MARKS: [&str; 2] = ["\"emberlens_baseline_version\"", "\"runs\":"];

/// With any byte-order mark.
fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

fn opening(bytes: &[u8]) -> Cow<'_, str> {
    decoded(&bytes[..bytes.len().min(OPENING_BYTES)])
}

/// Whether a file that opens with these bytes is for [`read`], and not an event log.
pub fn is_stored(bytes: &[u8]) -> bool {
    let text = opening(bytes);
    // A tool that sorts keys puts `application` first, and one that reverses them `warnings`.
    let mut marks = BASELINE_MARKS.into_iter().chain(["\"schema_version\"", "\"application\"", "\"warnings\":"]);
    let opens_as_json = text.trim_start().starts_with('{') || text.starts_with(CONFLICT_MARKS[0]);
    opens_as_json && !text.contains("\"Event\"") && marks.any(|mark| text.contains(mark))
}

/// Whether a file is meant as a baseline file, even if it is damaged.
pub fn is_baseline(bytes: &[u8]) -> bool {
    BASELINE_MARKS.iter().any(|mark| opening(bytes).contains(mark)) && decoded(bytes).contains(BASELINE_MARKS[0])
}

/// The runs in a baseline file or a report.
pub fn read(bytes: &[u8]) -> Result<Vec<Profile>, StoredError> {
    let text = decoded(bytes);
    let (kind, known, parsed) = if is_baseline(bytes) {
        let file = serde_json::from_str::<BaselineFile<Vec<Profile>>>(&text);
        (
            BASELINE,
            BASELINE_VERSION,
            file.map(|file| (file.emberlens_baseline_version, file.runs.into_iter().map(upgrade).collect())),
        )
    } else {
        let report = serde_json::from_str::<SavedReport>(&text);
        (REPORT, SCHEMA_VERSION.into(), report.map(|report| (report.schema_version, vec![report.into_profile()])))
    };
    let source = match parsed {
        Ok((found, _)) if found > known => return Err(StoredError::Newer { kind, found, known }),
        Ok((_, runs)) => return Ok(runs),
        Err(source) => source,
    };
    let Ok(versions) = serde_json::from_str::<Versions>(&text) else {
        let conflict = text.lines().position(|line| CONFLICT_MARKS.iter().any(|mark| line.starts_with(mark)));
        return Err(conflict.map_or(StoredError::Damaged { kind, source }, |at| StoredError::Conflict { line: at + 1 }));
    };
    Err(match versions.emberlens_baseline_version.or(versions.schema_version) {
        Some(found) if found > known => StoredError::Newer { kind, found, known },
        _ if kind == REPORT && versions.core_time.is_none() => StoredError::OtherJson,
        _ => StoredError::Damaged { kind, source },
    })
}

/// The same runs give the same bytes: the file has no dates, application ids or paths.
pub fn write_baseline<'a>(runs: impl Iterator<Item = &'a Profile>, out: &mut dyn Write) -> io::Result<()> {
    let mut runs: Vec<_> = runs.collect();
    runs.sort_by_key(|run| &run.name);
    let json = serde_json::to_string_pretty(&BaselineFile { emberlens_baseline_version: BASELINE_VERSION, runs })?;
    let mut lines = json.lines().peekable();
    while let Some(line) = lines.next() {
        let is_inner = |line: &str| line.starts_with(INSIDE_A_STAGE);
        let end = if is_inner(line) || lines.peek().copied().is_some_and(is_inner) { " " } else { "\n" };
        let is_continued =
            is_inner(line) || line.strip_prefix(&INSIDE_A_STAGE[2..]).is_some_and(|rest| rest.starts_with('}'));
        write!(out, "{}{end}", if is_continued { line.trim_start() } else { line })?;
    }
    Ok(())
}

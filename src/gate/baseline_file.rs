//! Saves runs into a baseline file, beside those that are there.

use std::path::Path;
use std::{fs, io};

use itertools::Itertools;

use crate::compare::stored::{self, StoredError};
use crate::compare::{Profile, similarity};
use crate::files;
use crate::secrets::{MASK, may_hide};
use crate::words::{count, list};

/// Two names that were masked alike are of one application if their work is this alike.
const SAME_WORK: f64 = 0.8;

#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error("it is not a baseline")]
    OtherFile,
    #[error(transparent)]
    Unreadable(#[from] StoredError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Replaces the runs of the same names, and says what it did. A file that cannot be read is left as it is.
pub fn save(runs: &[&Profile], file: &Path) -> Result<String, SaveError> {
    // A device or pipe has no earlier content, and no folder for a lock.
    let is_special = file.metadata().is_ok_and(|file| !file.is_file());
    let _lock = if is_special { None } else { Some(files::Lock::acquire(file)?) };
    let mut others = if is_special { Vec::new() } else { earlier_runs(file)? };
    let by_name = runs.iter().into_group_map_by(|run| run.name_to_match());
    others.retain(|old| {
        if !old.name.contains(MASK) {
            return !by_name.contains_key(&*old.name);
        }
        let mut candidates = runs.iter().filter(|run| may_hide(&old.name, run.name_to_match()));
        !candidates.any(|run| similarity(&run.features(), &old.features()) >= SAME_WORK)
    });
    files::replace(file, |out| stored::write_baseline(runs.iter().copied().chain(&others), out))?;
    let saved = format!("Saved {} to {}.", count(runs.len() as u64, "run"), file.display());
    let kept = list(others.iter().map(|run| &run.name).unique(), 5);
    Ok(if others.is_empty() { saved } else { format!("{saved} It keeps {kept}; delete the file first to drop those.") })
}

fn earlier_runs(file: &Path) -> Result<Vec<Profile>, SaveError> {
    let bytes = match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => bytes?,
    };
    if bytes.trim_ascii().is_empty() {
        return Ok(Vec::new());
    } else if !stored::is_baseline(&bytes) {
        return Err(SaveError::OtherFile);
    }
    Ok(stored::read(&bytes)?)
}

//! `--save-baseline`.

use std::path::Path;

use anyhow::{Context, ensure};
use itertools::Itertools;

use crate::cli::output;
use crate::compare::Profile;
use crate::compare::stored::{self, StoredError};
use crate::gate::{LostLog, Verdict, is_namesake};
use crate::words::{count, list};

/// Says what it did.
pub(super) fn save(runs: &[Profile], lost: &[LostLog], file: &Path, verdict: Verdict) -> anyhow::Result<String> {
    let name = file.display();
    if let Some((run, flaw)) = runs.iter().find_map(|run| Some((run, run.flaw()?))) {
        return Ok(format!("{name} was not written, because {} {flaw}.", run.source));
    } else if let Some(log) = lost.first() {
        return Ok(format!("{name} was not written, because {} cannot be read.", log.source));
    } else if verdict == Verdict::Fail && file.exists() {
        return Ok(format!(
            "{name} was not replaced, because the gate failed. To accept the change, save it without --baseline."
        ));
    }
    let mut others = earlier_runs(file)?;
    others.retain(|old| !runs.iter().any(|run| is_namesake(&run.name, &old.name)));
    output::replace_file(file, |out| stored::write_baseline(runs.iter().chain(&others), out))
        .with_context(|| format!("cannot write {name}"))?;
    let saved = format!("Saved {} to {name}.", count(runs.len() as u64, "run"));
    let kept = list(others.iter().map(|run| &run.name).unique(), 5);
    Ok(if others.is_empty() { saved } else { format!("{saved} It keeps {kept}; delete the file first to drop those.") })
}

fn earlier_runs(file: &Path) -> anyhow::Result<Vec<Profile>> {
    let bytes = if file.is_file() { std::fs::read(file)? } else { Vec::new() };
    ensure!(
        bytes.is_empty() || stored::is_stored(&bytes),
        "{} is not a baseline; it was not overwritten",
        file.display()
    );
    match stored::read(&bytes) {
        _ if bytes.is_empty() => Ok(Vec::new()),
        // Saving anew is how a merge conflict is settled.
        Err(StoredError::Damaged { kind: stored::BASELINE, .. }) => Ok(Vec::new()),
        runs => runs.with_context(|| format!("{} was not overwritten", file.display())),
    }
}

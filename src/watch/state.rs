//! The file that carries the ledger across restarts.
//!
//! Each delivery is added to a journal beside it at once, since to write the whole file for each would take quadratic
//! time. The next save folds the journal in.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Context;
use twox_hash::XxHash64;

use super::Ledger;
use super::ledger::LedgerEntry;
use crate::files;

pub struct StateFile(pub PathBuf);

impl StateFile {
    /// One file for each directory and `purpose`, so that two watchers do not take each other's work for their own.
    pub fn usual(directory: &Path, purpose: &str) -> Option<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let home = variable("XDG_STATE_HOME")
            .or_else(|| Some(variable("HOME")?.join(".local/state")))
            .or_else(|| variable("LOCALAPPDATA"))?;
        let directory = directory.canonicalize().unwrap_or_else(|_| directory.to_owned());
        let hash = XxHash64::oneshot(0, format!("{} {purpose}", directory.display()).as_bytes());
        Some(Self(home.join(format!("emberlens/watch-{hash:016x}.json"))))
    }

    fn journal(&self) -> PathBuf {
        self.0.with_added_extension("journal")
    }

    pub fn load(&self) -> anyhow::Result<Ledger> {
        let text = |path: &Path| match files::read_text(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            text => text.with_context(|| format!("cannot read {}", path.display())),
        };
        let saved = text(&self.0)?;
        if saved.trim().is_empty() {
            return Ok(Ledger::default());
        }
        let mut ledger = Ledger::from_json(&saved)
            .with_context(|| format!("{} is no usable state file; delete it to start afresh", self.0.display()))?;
        // The last line is cut off if the process was killed while it wrote.
        for (key, entry) in text(&self.journal())?.lines().flat_map(serde_json::from_str::<(String, LedgerEntry)>) {
            ledger.record(&key, entry);
        }
        Ok(ledger)
    }

    pub fn save(&self, ledger: &mut Ledger) -> anyhow::Result<()> {
        let write = |ledger: &Ledger| {
            self.0.parent().map(fs::create_dir_all).transpose()?;
            files::replace(&self.0, |out| Ok(serde_json::to_writer(out, ledger)?))?;
            match fs::remove_file(self.journal()) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                removed => removed,
            }
        };
        ledger.save(write).with_context(|| format!("cannot write {}", self.0.display()))
    }

    pub(super) fn append(&self, key: &str, entry: &LedgerEntry) -> io::Result<()> {
        let line = format!("\n{}", serde_json::to_string(&(key, entry))?);
        fs::OpenOptions::new().append(true).create(true).open(self.journal())?.write_all(line.as_bytes())
    }
}

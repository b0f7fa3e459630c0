//! The file that carries `watch`'s ledger across restarts.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Context;
use twox_hash::XxHash64;

use crate::cli::{config, output};
use crate::watch::Ledger;

pub(super) struct StateFile(pub PathBuf);

impl StateFile {
    /// One file for each directory and `purpose`, so that two watchers do not take each other's work for their own.
    pub(super) fn usual(directory: &Path, purpose: &str) -> Option<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let home = variable("XDG_STATE_HOME")
            .or_else(|| Some(variable("HOME")?.join(".local/state")))
            .or_else(|| variable("LOCALAPPDATA"))?;
        let directory = directory.canonicalize().unwrap_or_else(|_| directory.to_owned());
        let hash = XxHash64::oneshot(0, format!("{} {purpose}", directory.display()).as_bytes());
        Some(Self(home.join(format!("emberlens/watch-{hash:016x}.json"))))
    }

    pub(super) fn load(&self) -> anyhow::Result<Ledger> {
        let text = if self.0.exists() { config::read_text(&self.0)? } else { String::new() };
        if text.trim().is_empty() {
            return Ok(Ledger::default());
        }
        Ledger::from_json(&text)
            .with_context(|| format!("{} is no usable state file; delete it to start afresh", self.0.display()))
    }

    pub(super) fn save(&self, ledger: &mut Ledger) -> anyhow::Result<()> {
        let write = |ledger: &Ledger| {
            self.0.parent().map(fs::create_dir_all).transpose()?;
            output::replace_file(&self.0, |out| Ok(serde_json::to_writer(out, ledger)?))
        };
        ledger.save(write).with_context(|| format!("cannot write {}", self.0.display()))
    }
}

//! Picks the baselines that a run is held against.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::test_suite::TestSuite;
use crate::compare::Profile;
use crate::identity::{Recording, RunId, job_name};
use crate::secrets::{MASK, may_hide};
use crate::words::{count, list};

pub struct Baseline {
    pub run: Profile,
    /// The user named this very run, and not a folder or file that holds it among others.
    pub is_named: bool,
}

/// The baselines, indexed so that a thousand applications find theirs in linear time.
pub(super) struct Baselines<'a> {
    all: Vec<&'a Baseline>,
    by_name: FxHashMap<&'a str, Vec<&'a Profile>>,
    by_job: FxHashMap<String, Vec<&'a Profile>>,
    masked: Vec<&'a Profile>,
    /// For each name that several checked runs have, as the sessions of a test suite often do.
    suites: FxHashMap<&'a str, TestSuite<'a>>,
    is_alone: bool,
    names: String,
}

impl<'a> Baselines<'a> {
    pub(super) fn new(baselines: &'a [Baseline], runs: &[&'a Profile]) -> Self {
        // A run that is there as a log and as a report must not count twice.
        let mut seen: FxHashMap<_, FxHashSet<RunId>> = FxHashMap::default();
        let mut all = Vec::new();
        for baseline in baselines.iter().sorted_by_key(|baseline| !baseline.is_named) {
            let run = &baseline.run;
            let ids = seen.entry((run.fingerprint(), run.name_to_match())).or_default();
            // A baseline file has no ids, and stands for any run with its figures.
            let is_new = if run.record.is_some() { !ids.contains(&RunId::default()) } else { ids.is_empty() };
            if is_new && ids.insert(run.run_id()) {
                all.push(baseline);
            }
        }
        let profiles = || all.iter().map(|baseline| &baseline.run);
        let mut index = Self {
            by_name: profiles().into_group_map_by(|run| run.name_to_match()).into_iter().collect(),
            by_job: profiles().into_group_map_by(|run| job_name(run.name_to_match())).into_iter().collect(),
            masked: profiles().filter(|run| run.name_to_match().contains(MASK)).collect(),
            names: list(profiles().map(|run| &run.name).unique(), 5),
            suites: FxHashMap::default(),
            is_alone: runs.len() == 1,
            all,
        };
        for run in runs.iter().duplicates_by(|run| run.name_to_match()) {
            index.suites.insert(run.name_to_match(), TestSuite::new(index.of_name(run)));
        }
        index
    }

    /// Those with its name or, if there is none, with its name but for dates and ids.
    fn of_name(&self, run: &Profile) -> Vec<&'a Profile> {
        let name = run.name_to_match();
        let mut own = self.by_name.get(name).cloned().unwrap_or_default();
        let is_masked_twin = |other: &&Profile| other.name_to_match() != name && may_hide(&other.name, name);
        own.extend(self.masked.iter().copied().filter(is_masked_twin));
        if own.iter().all(|other| other.record.is_some() && other.is_same_run(run)) {
            let of_job = self.by_job.get(&job_name(name)).into_iter().flatten().copied();
            own.extend(of_job.filter(|other| other.name_to_match() != name));
        }
        own
    }

    fn candidates(&self, run: &Profile, notes: &mut Vec<String>) -> Vec<&'a Profile> {
        if let Some(suite) = self.suites.get(run.name_to_match()) {
            return suite.closest_to(run, notes);
        }
        let mut own = self.of_name(run);
        if self.is_alone {
            let is_one_job = own.is_empty() && self.by_job.len() == 1;
            own.extend(self.all.iter().filter(|other| other.is_named || is_one_job).map(|other| &other.run));
        }
        own.into_iter().unique_by(|&other| std::ptr::from_ref(other)).collect()
    }

    /// The sound baselines of `run`; or why there is none.
    pub(super) fn select(&self, run: &Profile, notes: &mut Vec<String>) -> Result<Vec<&'a Profile>, String> {
        let (itself, own): (Vec<_>, Vec<_>) =
            self.candidates(run, notes).into_iter().partition(|other| other.is_same_run(run));
        if own.is_empty() {
            // Saving a run accepts it, and so does naming it as its own baseline.
            let is_named =
                |other: &Profile| self.all.iter().any(|named| named.is_named && std::ptr::eq(&named.run, other));
            return match itself.iter().find(|other| other.record.is_none() || is_named(other)) {
                Some(&accepted) => {
                    notes.push("Its only baseline is this very run.".to_owned());
                    Ok(vec![accepted])
                }
                None if !itself.is_empty() => {
                    Err("The baselines hold no run of this application but the checked one itself.".to_owned())
                }
                None => Err(format!(
                    "No baseline has this application's name; they are of {}. Add it with --save-baseline.",
                    self.names
                )),
            };
        }
        let flaw = |other: &Profile| other.flaw().or((!other.is_related_to(run)).then_some("does other work"));
        let (sound, flawed): (Vec<_>, Vec<_>) = own.into_iter().partition_map(|other| match flaw(other) {
            None => itertools::Either::Left(other),
            Some(flaw) => itertools::Either::Right(format!("{} {flaw}", other.source)),
        });
        if sound.is_empty() {
            return Err(format!("No baseline can be used: {}.", list(flawed, 3)));
        } else if !flawed.is_empty() {
            notes.push(format!("Left out {}: {}.", count(flawed.len() as u64, "baseline"), list(flawed, 3)));
        }
        let others = sound.iter().map(|other| &other.name).unique().filter(|name| **name != run.name).collect_vec();
        if !others.is_empty() {
            notes.push(format!("Compared with runs of another name: {}.", list(others, 3)));
        }
        Ok(sound)
    }

    /// The names that have a baseline and no checked run. A test that no longer runs can no longer fail.
    pub(super) fn unused(&self, runs: &[&Profile]) -> Vec<&str> {
        let jobs: FxHashSet<_> =
            runs.iter().flat_map(|run| [job_name(run.name_to_match()), job_name(&run.name)]).collect();
        let unused = self.by_job.iter().filter(|(job, _)| !self.is_alone && !jobs.contains(*job));
        unused.map(|(_, runs)| &*runs[0].name).sorted().collect()
    }
}

//! Picks the baselines that a run is held against.

use std::borrow::Cow;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::compare::{Profile, likeness};
use crate::patterns::constant;
use crate::words::{count, list};

/// Baselines this close to the best likeness are of the same test.
const SAME_TEST: f64 = 0.95;

pub struct Baseline {
    pub run: Profile,
    /// The user named this very run, and not a folder or file that holds it among others.
    pub is_named: bool,
    /// The source of the checked run that this is, in a folder of all runs so far. No run is held against itself.
    pub checked_as: Option<String>,
}

impl Baseline {
    fn is_of(&self, run: &Profile) -> bool {
        self.checked_as.as_ref() == Some(&run.source)
    }
}

/// A name without the dates, timestamps and ids that schedulers put into it. It keeps more than a fleet's job name does,
/// since to save a baseline replaces its namesakes: `load-100` must not replace `load-200`.
fn lasting(name: &str) -> Cow<'_, str> {
    static CHANGING: LazyLock<Regex> =
        LazyLock::new(|| constant("[0-9a-f]{8}(-?[0-9a-f]{4})*[0-9a-f]*|[0-9]{4}([-_/.:T +]?[0-9])*"));
    CHANGING.replace_all(name, "#")
}

pub fn is_namesake(one: &str, other: &str) -> bool {
    one == other || lasting(one) == lasting(other)
}

/// The sound baselines of `run`, which is one of `runs`; or why there is none.
pub(super) fn select<'a>(
    run: &Profile,
    runs: &[Profile],
    baselines: &'a [Baseline],
    notes: &mut Vec<String>,
) -> Result<Vec<&'a Profile>, String> {
    let own = by_name(run, runs.len() == 1, baselines);
    if own.is_empty() && baselines.iter().any(|baseline| baseline.is_of(run)) {
        return Err("The baselines hold no run of this application but the checked one itself.".to_owned());
    } else if own.is_empty() {
        let names = list(baselines.iter().map(|baseline| &baseline.run.name).unique(), 5);
        return Err(format!(
            "No baseline has this application's name; they are of {names}. Add it with --save-baseline."
        ));
    }
    let others = own.iter().map(|baseline| &baseline.name).unique().filter(|name| **name != run.name).collect_vec();
    if !others.is_empty() {
        notes.push(format!("Compared with runs of another name: {}.", list(others, 3)));
    }
    let (mut sound, flawed): (Vec<_>, Vec<_>) = own.into_iter().partition(|baseline| baseline.flaw().is_none());
    let flaws = list(flawed.iter().filter_map(|baseline| Some(format!("{} {}", baseline.source, baseline.flaw()?))), 3);
    if sound.is_empty() {
        return Err(format!("No baseline can be used: {flaws}."));
    } else if !flawed.is_empty() {
        notes.push(format!("Left out {}: {flaws}.", count(flawed.len() as u64, "baseline")));
    }
    // Test suites often start every session under one name.
    if runs.iter().filter(|other| other.name == run.name).count() > 1 {
        let scored = sound.iter().map(|&baseline| (likeness(run, baseline), baseline)).collect_vec();
        let best = scored.iter().map(|&(score, _)| score).fold(0.0, f64::max);
        sound =
            scored.into_iter().filter(|&(score, _)| score >= best * SAME_TEST).map(|(_, baseline)| baseline).collect();
    }
    Ok(sound)
}

fn by_name<'a>(run: &Profile, is_alone: bool, baselines: &'a [Baseline]) -> Vec<&'a Profile> {
    let others = baselines.iter().filter(|baseline| !baseline.is_of(run));
    let all = others.clone().map(|baseline| &baseline.run);
    let is_exact = all.clone().any(|baseline| baseline.name == run.name);
    let has_name =
        |other: &Profile| if is_exact { other.name == run.name } else { is_namesake(&other.name, &run.name) };
    let is_own = |baseline: &&Baseline| is_alone && baseline.is_named || has_name(&baseline.run);
    let own = others.filter(is_own).map(|baseline| &baseline.run).collect_vec();
    let is_one_application = || baselines.iter().map(|baseline| lasting(&baseline.run.name)).all_equal();
    if own.is_empty() && is_alone && is_one_application() { all.collect() } else { own }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_ids_drop_out_of_a_name_and_small_numbers_stay() {
        assert_eq!(lasting("load-2 2027-01-02T09:00"), lasting("load-2 2027-02-28T23:15"));
        assert_eq!(lasting("etl_20270102"), lasting("etl_20270103"));
        assert_eq!(lasting("etl 3f2b8c1e-0a4d-4b6f-9c7e-5d1a2b3c4d5e"), "etl #");
        assert_ne!(lasting("load-2"), lasting("load-3"));
        assert_ne!(lasting("load-100"), lasting("load-200"));
    }
}

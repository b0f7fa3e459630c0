//! Tells apart the baselines of applications that all have one name, by the work that each does.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::compare::{Profile, similarity};
use crate::words::number;

/// Baselines this close to the best similarity are of the same test.
const SAME_TEST: f64 = 0.95;
/// These bound the work for one run, so that a suite takes linear time.
const MAX_BASELINES: usize = 10;
const MAX_CANDIDATES: usize = 100;

pub(super) struct TestSuite<'a> {
    tests: Vec<Test<'a>>,
    by_code: FxHashMap<u64, usize>,
    by_trait: FxHashMap<u64, Vec<usize>>,
    /// The runs of baseline files, by their figures.
    saved: FxHashMap<[u64; 6], &'a Profile>,
}

/// The baselines of the very same code, by the size of their input.
struct Test<'a> {
    features: Vec<u64>,
    runs: Vec<(u64, &'a Profile)>,
}

impl Test<'_> {
    fn has_run_besides(&self, run: &Profile) -> bool {
        self.runs.iter().any(|(_, other)| !other.is_same_run(run))
    }
}

fn input(run: &Profile) -> u64 {
    run.stages().map(|stage| stage.input_records.max(stage.scanned_rows)).fold(0, u64::saturating_add)
}

impl<'a> TestSuite<'a> {
    pub(super) fn new(baselines: Vec<&'a Profile>) -> Self {
        let saved = baselines.iter().filter(|run| run.record.is_none()).map(|&run| (run.fingerprint(), run)).collect();
        let mut suite =
            Self { tests: Vec::new(), by_code: FxHashMap::default(), by_trait: FxHashMap::default(), saved };
        for run in baselines {
            let test = *suite.by_code.entry(run.code_signature()).or_insert_with(|| {
                suite.tests.push(Test { features: run.features(), runs: Vec::new() });
                suite.tests.len() - 1
            });
            suite.tests[test].runs.push((input(run), run));
        }
        for (position, test) in suite.tests.iter_mut().enumerate() {
            test.runs.sort_by_key(|&(input, _)| input);
            for &feature in &test.features {
                suite.by_trait.entry(feature).or_default().push(position);
            }
        }
        suite
    }

    pub(super) fn closest_to(&self, run: &Profile, notes: &mut Vec<String>) -> Vec<&'a Profile> {
        if let Some(&itself) = self.saved.get(&run.fingerprint()) {
            return vec![itself];
        }
        let same_code = self.by_code.get(&run.code_signature()).copied();
        let mut tests = match same_code {
            Some(same) if self.tests[same].has_run_besides(run) => vec![same],
            _ => self.most_alike(run),
        };
        if tests.is_empty() {
            tests.extend(same_code);
        }
        let size = input(run);
        let near = tests.iter().flat_map(|&test| {
            let runs = &self.tests[test].runs;
            let first = runs.partition_point(|&(other, _)| other < size).saturating_sub(MAX_BASELINES);
            runs[first..].iter().take(2 * MAX_BASELINES)
        });
        let all: usize = tests.iter().map(|&test| self.tests[test].runs.len()).sum();
        if all > MAX_BASELINES {
            notes.push(format!(
                "Of {} baselines with this name and work, the {MAX_BASELINES} with the closest input were used.",
                number(all as u64)
            ));
        }
        near.sorted_by_key(|(other, _)| other.abs_diff(size)).take(MAX_BASELINES).map(|&(_, other)| other).collect()
    }

    /// Among those that share the run's rarest features.
    fn most_alike(&self, run: &Profile) -> Vec<usize> {
        let features = run.features();
        let holders =
            features.iter().filter_map(|feature| self.by_trait.get(feature)).sorted_by_key(|tests| tests.len());
        let is_other = |&test: &usize| self.tests[test].has_run_besides(run);
        let candidates = holders.flatten().copied().chain(0..self.tests.len()).unique().filter(is_other);
        let scored = candidates
            .take(MAX_CANDIDATES)
            .map(|test| (similarity(&features, &self.tests[test].features), test))
            .collect_vec();
        let best = scored.iter().map(|&(score, _)| score).fold(0.0, f64::max);
        scored.into_iter().filter(|&(score, _)| score >= best * SAME_TEST).map(|(_, test)| test).collect()
    }
}

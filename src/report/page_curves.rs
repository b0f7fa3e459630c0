//! The further sizes that only the HTML report shows, since they cost further replays.

use itertools::Itertools;
use rayon::prelude::*;

use super::{Report, ReportOptions};
use crate::rules::Finding;
use crate::simulation::{Simulator, Size, WhatIf};
use crate::sizing::SizeSweep;

const TOP_FINDINGS: usize = 3;
/// Beyond the usual sizes: at most so many, and only as many as this number of replayed tasks allows.
const MAX_SIZES: u64 = 200;
const MAX_REPLAYED_TASKS: u64 = 500_000;
/// What a replay costs besides its tasks, for each stage and executor.
const TASKS_PER_PART: u64 = 10;

impl Report {
    /// Fills in `scaling.curve` and `scaling.with_fixes`: by cores if `scaling.by_cores` has rows, else by executors.
    #[doc(hidden)]
    pub fn add_page_curves(&mut self, simulator: &Simulator, options: &ReportOptions) {
        let (sizes, prices) = (self.page_sizes(), options.prices_for(&self.cluster.nodes));
        let rows = |what_if| {
            let sweep = SizeSweep { scenario: &simulator.scenario(what_if), prices, cores: None };
            sizes.par_iter().map(|&size| sweep.row(size)).collect()
        };
        let saving = self.findings.iter().filter(|finding| finding.saves_ms > Some(Default::default()));
        let (as_it_was, mut fixed) = (WhatIf::default(), WhatIf::default());
        for Finding { fix, .. } in saving.take(TOP_FINDINGS) {
            fixed.changes.extend(fix.changes.iter().cloned());
            fixed.settings.extend(fix.settings.iter().cloned());
            fixed.heap = fixed.heap.max(fix.heap);
        }
        self.scaling.curve = rows(&as_it_was);
        self.scaling.with_fixes = if fixed == as_it_was { Vec::new() } else { rows(&fixed) };
    }

    /// The usual sizes, the recommended ones, and those between them.
    fn page_sizes(&self) -> Vec<Size> {
        let (scaling, by_cores) = (&self.scaling, !self.scaling.by_cores.is_empty());
        let count = |executors: u32, cores: u32| if by_cores { cores } else { executors };
        let usual = if by_cores { &scaling.by_cores } else { &self.simulation };
        let usual = usual.iter().map(|row| count(row.executors, row.cores_per_executor)).collect_vec();
        let choices =
            scaling.keeps_time.iter().chain(&scaling.knee).filter(|choice| !by_cores || choice.executors == 1);
        let choices = choices.map(|choice| count(choice.executors, choice.cores_per_executor));

        let most = usual.iter().copied().max().unwrap_or(0);
        let work = self.counts.tasks + TASKS_PER_PART * (self.counts.stages + u64::from(most));
        let affordable = (MAX_REPLAYED_TASKS / work.max(1)).min(MAX_SIZES) as u32;
        let step = most.div_ceil(affordable.max(1)).max(1);
        let least = if by_cores { usual.first().copied().unwrap_or(1) } else { step };
        let between = (least..most).step_by(step as usize);

        let size = |count: u32| match by_cores {
            true => Size { executors: 1, cores: Some(count) },
            false => Size { executors: count, cores: None },
        };
        usual.iter().copied().chain(choices).chain(between).sorted().dedup().map(size).collect()
    }
}

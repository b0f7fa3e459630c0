//! Chooses the cluster's size, once the other settings are chosen.

use itertools::Itertools;
use rayon::prelude::*;

use super::{Goal, Tuner};
use crate::simulation::Size;
use crate::sizing::{Cost, Row, SAME_TIME_FACTOR, SizeSweep};
use crate::spark::Platform;
use crate::spark::settings::MAX_CORES;
use crate::units::Millis;

/// Another size must be this much faster, or that much cheaper, to be worth the change.
const MIN_TIME_GAIN: f64 = 0.1;
const MIN_COST_GAIN: f64 = 0.1;
/// Costs this close are the same.
const SAME_COST_FACTOR: f64 = 1.02;
/// In a notebook the wall time is mostly a person's, so keeping it says nothing of how fast commands answer.
const MAX_IDLE_SHARE: f64 = 0.2;
/// The rules whose cure is to give idle cores work.
const MORE_PARALLEL: [&str; 2] = ["low-parallelism", "data-skew"];

#[derive(Clone, Copy)]
struct Candidate {
    size: Size,
    wall: Millis,
    cost: f64,
}

/// Of those that are about as fast as the fastest, the cheapest.
fn fastest(candidates: impl Iterator<Item = Candidate> + Clone) -> Option<Candidate> {
    let least = candidates.clone().map(|candidate| candidate.wall).min()?;
    let fast = candidates.filter(|candidate| candidate.wall <= least.scaled(SAME_TIME_FACTOR));
    fast.min_by(|a, b| a.cost.total_cmp(&b.cost))
}

/// Of those that are about as cheap as the cheapest, the fastest.
fn cheapest(candidates: impl Iterator<Item = Candidate> + Clone) -> Option<Candidate> {
    let least = candidates.clone().map(|candidate| candidate.cost).reduce(f64::min)?;
    candidates.filter(|candidate| candidate.cost <= least * SAME_COST_FACTOR).min_by_key(|candidate| candidate.wall)
}

impl Tuner<'_> {
    /// The size, and whether it reaches the goal's target.
    pub(super) fn resize(&self, sweep: SizeSweep, today: &Row, is_changed: bool) -> (Size, Option<bool>) {
        let candidate = |size| Candidate {
            size,
            wall: sweep.scenario.estimate(size).wall,
            cost: Cost::of(sweep.scenario, size, self.prices).weight(),
        };
        let (kept, today) = (candidate(self.simulator().recorded_size()), today.cost.weight());
        let others: Vec<_> = self
            .sizes(sweep, kept.wall)
            .into_par_iter()
            .filter(|&size| sweep.scenario.can_recommend(size))
            .map(candidate)
            .collect();
        let all = || others.iter().copied().chain([kept]);
        let (chosen, reaches) = match self.goal {
            Goal::Time => {
                let is_faster =
                    |other: &Candidate| other.wall <= kept.wall.scaled(1.0 - MIN_TIME_GAIN) && other.cost <= today;
                let is_cheaper = |other: &Candidate| {
                    other.wall <= kept.wall.scaled(SAME_TIME_FACTOR) && other.cost <= kept.cost * (1.0 - MIN_COST_GAIN)
                };
                let smaller = || cheapest(all().filter(is_cheaper)).filter(|_| self.may_shrink(is_changed));
                (fastest(all().filter(is_faster)).or_else(smaller), None)
            }
            Goal::Cost => (cheapest(all()), None),
            Goal::Deadline(time) => {
                let in_time = cheapest(all().filter(|candidate| candidate.wall <= time));
                (in_time.or_else(|| fastest(all())), Some(in_time.is_some()))
            }
            Goal::Save(share) => {
                let cheap_enough = fastest(all().filter(|candidate| candidate.cost <= today * (1.0 - share)));
                (cheap_enough.or_else(|| cheapest(all())), Some(cheap_enough.is_some()))
            }
        };
        (chosen.unwrap_or(kept).size, reaches)
    }

    /// The sizes to choose from. A machine's cores are not in its log, so local mode keeps its own.
    fn sizes(&self, sweep: SizeSweep, wall: Millis) -> Vec<Size> {
        let analysis = self.simulator().analysis;
        let (run, accounts) = (analysis.run, &analysis.accounts);
        if !sweep.can_advise()
            || run.is_local()
            || analysis.chain.split.idle_ms.share_of(analysis.wall()) >= MAX_IDLE_SHARE
        {
            return Vec::new();
        }
        let mut sizes = sweep.usual_sizes().into_iter().map(|(size, _)| size).collect_vec();
        match self.goal {
            Goal::Time => sizes.extend(sweep.cheapest_within(wall.scaled(SAME_TIME_FACTOR))),
            Goal::Deadline(time) => sizes.extend(sweep.cheapest_within(time)),
            Goal::Cost | Goal::Save(_) => {
                sizes.extend((1..20).map(|step| sweep.size((accounts.peak_executors * step / 20).max(1))));
            }
        }
        // Without a limit, an application takes every core of a standalone cluster, so there are no more to ask for.
        let has_whole_cluster = run.application.platform == Platform::Standalone
            && !run.conf().is_set(&MAX_CORES)
            && !run.has_dynamic_allocation();
        sizes.retain(|size| !has_whole_cluster || size.executors <= accounts.peak_executors);
        // Cores that no task can use, and those of a lone executor that stand idle, can go too.
        let recorded = accounts.cores_per_executor.unwrap_or(1);
        if !run.application.platform.has_workers() && run.workers().all(|(_, executor)| executor.cores == recorded) {
            let most_cpus = run.stages.iter().map(|stage| stage.task_cpus).max().unwrap_or(1);
            let usable = run.stages.iter().map(|stage| recorded - recorded % stage.task_cpus).max();
            let halves = [recorded / 2, recorded / 4].into_iter().filter(|_| accounts.peak_executors == 1);
            let fewer = usable.into_iter().chain(halves).filter(|&cores| cores >= most_cpus && cores < recorded);
            let counts = sizes.iter().map(|size| size.executors);
            let counts = counts.filter(|&count| count == 1 || accounts.peak_executors > 1).unique().collect_vec();
            sizes.extend(
                fewer.cartesian_product(counts).map(|(cores, executors)| Size { executors, cores: Some(cores) }),
            );
        }
        sizes.into_iter().unique().collect()
    }

    /// Where a change in code would give the idle cores work, they must stay.
    fn may_shrink(&self, is_changed: bool) -> bool {
        let is_open = |finding: &&crate::rules::Finding| {
            finding.rule == "idle-executors"
                || MORE_PARALLEL.contains(&finding.rule.as_str())
                    && !finding.minor
                    && (finding.needs_code || !is_changed)
        };
        self.review.findings.iter().find(is_open).is_none_or(|finding| finding.rule == "idle-executors")
    }
}

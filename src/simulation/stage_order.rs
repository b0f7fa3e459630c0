//! Spark numbers a job's stages by walking hash sets of their shuffles, whose order differs from run to run. Under
//! FIFO the numbers decide which of several ready stages gets the slots. The log shows one order; here are others.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use itertools::Itertools;

use super::workload::Shape;
use crate::timeline::{Job, Run, StageIndex};
use crate::units::Millis;

const ORDERS: usize = 6;
/// Beyond these the order matters little, and the replays would be felt.
const MAX_TASKS: usize = 300_000;
const MAX_STAGES_OF_JOB: usize = 200;

/// The shape with other numbers for its stages; empty if no job has stages that compete.
pub(super) fn other_shapes(shape: &Shape, run: &Run) -> Vec<Arc<Shape>> {
    let has_fork = |job: &&Job| {
        job.stages.len() <= MAX_STAGES_OF_JOB
            && job.stages.iter().all(|&stage| run.stages[stage].attempt == 0)
            && job.stages.iter().any(|&stage| parents_in(job, run, stage).nth(1).is_some())
    };
    let jobs = run.jobs.iter().filter(has_fork).collect_vec();
    let tasks: usize = run.stages.iter().map(|stage| stage.tasks.len() + 10).sum();
    let orders = if jobs.is_empty() || tasks * ORDERS > MAX_TASKS { 0 } else { ORDERS };
    let drawn = |seed| {
        let mut shape = shape.clone();
        for job in &jobs {
            Walk { run, job, seed, numbered: Vec::new() }.renumber(&mut shape);
        }
        Arc::new(shape)
    };
    (0..orders).map(drawn).collect()
}

/// The parents that run as part of the same job.
fn parents_in<'a>(job: &'a Job, run: &'a Run, stage: StageIndex) -> impl Iterator<Item = StageIndex> + 'a {
    let is_own =
        move |parent: &StageIndex| run.stages[*parent].job == run.stages[stage].job && job.stages.contains(parent);
    run.stages[stage].parents.iter().copied().filter(is_own)
}

/// One way in which `DAGScheduler` may go through a job.
struct Walk<'a> {
    run: &'a Run,
    job: &'a Job,
    seed: usize,
    numbered: Vec<StageIndex>,
}

impl Walk<'_> {
    fn renumber(mut self, shape: &mut Shape) {
        let Some(&last) = self.job.stages.iter().max_by_key(|&&stage| self.run.stages[stage].id) else { return };
        self.create(last);
        let ids = self.numbered.iter().map(|&stage| shape.stages[stage].id).sorted().collect_vec();
        for (&stage, id) in self.numbered.iter().zip(ids) {
            shape.stages[stage].id = id;
        }
        // The first to be submitted finds all the slots free. A millisecond each keeps equal times apart.
        let (mut leaves, place) = (Vec::new(), self.numbered.iter().copied().zip(0..).collect());
        self.submit(last, &place, &mut Vec::new(), &mut leaves);
        let leads = leaves.iter().map(|&leaf| shape.stages[leaf].lead).sorted().collect_vec();
        for ((leaf, lead), step) in leaves.into_iter().zip(leads).zip(0..) {
            shape.stages[leaf].lead = lead + Millis(step);
        }
    }

    fn parents(&self, stage: StageIndex) -> Vec<StageIndex> {
        let hash = |parent: &StageIndex| BuildHasherDefault::<DefaultHasher>::new().hash_one((self.seed, parent));
        parents_in(self.job, self.run, stage).sorted_by_key(hash).collect()
    }

    /// As `getOrCreateShuffleMapStage`: each parent's ancestors first, the last one found before the others.
    fn create(&mut self, stage: StageIndex) {
        if self.numbered.contains(&stage) {
            return;
        }
        for parent in self.parents(stage) {
            let (mut found, mut open) = (vec![parent], vec![parent]);
            while let Some(next) = open.pop() {
                let new =
                    self.parents(next).into_iter().filter(|at| !found.contains(at) && !self.numbered.contains(at));
                let new = new.collect_vec();
                found.extend(&new);
                open.extend(new);
            }
            for ancestor in found.into_iter().rev() {
                self.create(ancestor);
            }
        }
        self.numbered.push(stage);
    }

    /// As `submitStage`: parents in the order of their numbers, down to the stages that have none.
    fn submit(
        &self,
        stage: StageIndex,
        place: &BTreeMap<StageIndex, usize>,
        seen: &mut Vec<StageIndex>,
        leaves: &mut Vec<StageIndex>,
    ) {
        if seen.contains(&stage) {
            return;
        }
        seen.push(stage);
        let parents = self.parents(stage);
        if parents.is_empty() {
            leaves.push(stage);
        }
        for parent in parents.into_iter().sorted_by_key(|parent| place[parent]) {
            self.submit(parent, place, seen, leaves);
        }
    }
}

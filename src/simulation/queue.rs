//! The stages that have a task to launch, in the order in which Spark offers them slots.
//!
//! Under FAIR scheduling the order changes with every task, so only what changed is sorted anew.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

use typed_index_collections::ti_vec;

use crate::timeline::{PerStage, StageIndex};
use crate::units::StageId;

/// A stage's place inside its pool: its job's number or, in a FAIR pool, its running tasks; then its id.
pub(super) type Rank = (u32, StageId);

/// A place in the queue: the running tasks of a pool, that pool, and a stage of it with its rank.
pub(super) type Turn = (u32, usize, (Rank, StageIndex));

pub(super) struct StageQueue {
    /// The pools that have a stage, by their running tasks.
    order: BTreeSet<(u32, usize)>,
    pools: Vec<SchedulerPool>,
    /// For each stage, its rank if it is in the queue.
    ranks: PerStage<Option<Rank>>,
}

#[derive(Clone, Default)]
struct SchedulerPool {
    running: u32,
    stages: BTreeSet<(Rank, StageIndex)>,
}

impl StageQueue {
    pub(super) fn new(pools: usize, stages: usize) -> Self {
        Self { order: BTreeSet::new(), pools: vec![SchedulerPool::default(); pools], ranks: ti_vec![None; stages] }
    }

    pub(super) fn contains(&self, stage: StageIndex) -> bool {
        self.ranks[stage].is_some()
    }

    /// Adds or moves a stage or, without a rank, removes it.
    pub(super) fn set(&mut self, pool: usize, stage: StageIndex, rank: Option<Rank>) {
        let old = std::mem::replace(&mut self.ranks[stage], rank);
        if old == rank {
            return;
        }
        let SchedulerPool { running, stages } = &mut self.pools[pool];
        if let Some(old) = old {
            stages.remove(&(old, stage));
        }
        stages.extend(rank.map(|rank| (rank, stage)));
        if stages.is_empty() {
            self.order.remove(&(*running, pool));
        } else {
            self.order.insert((*running, pool));
        }
    }

    pub(super) fn set_running(&mut self, pool: usize, running: u32) {
        let old = std::mem::replace(&mut self.pools[pool].running, running);
        if old != running && self.order.remove(&(old, pool)) {
            self.order.insert((running, pool));
        }
    }

    pub(super) fn first(&self) -> Option<Turn> {
        self.first_of(*self.order.first()?)
    }

    /// The turn after `previous`, which need no longer be in the queue.
    pub(super) fn after(&self, (running, pool, stage): Turn) -> Option<Turn> {
        match self.pools[pool].stages.range((Excluded(stage), Unbounded)).next() {
            Some(&next) => Some((running, pool, next)),
            None => self.first_of(*self.order.range((Excluded((running, pool)), Unbounded)).next()?),
        }
    }

    fn first_of(&self, (running, pool): (u32, usize)) -> Option<Turn> {
        Some((running, pool, *self.pools[pool].stages.first()?))
    }
}

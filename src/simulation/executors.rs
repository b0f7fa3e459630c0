//! The executors of a replay, and their free slots.

use std::collections::VecDeque;

use super::cluster::ExecutorGroup;
use super::workload::StageShape;
use crate::timeline::StageIndex;
use crate::units::{Millis, ProfileId};

/// One executor's room. A task takes an equal share with the others of its stage that would fit.
pub(super) const WHOLE: u32 = 720_720 << 10;

/// One executor, or a group of identical ones whose room is pooled.
pub(super) struct SimulatedExecutor {
    pub group: ExecutorGroup,
    pub alive_since: Option<Millis>,
    pub running: u32,
    /// It holds shuffle files or cached blocks that dynamic allocation keeps it for.
    pub is_pinned: bool,
    pub idle_since: Millis,
    /// When its first task ends.
    pub warm_at: Millis,
    free: u64,
    /// The share of a one-core task. With less than this free, it is full.
    core: u32,
    is_listed: bool,
    list: usize,
    /// The last stage that asked, and its tasks' share.
    asked: (Option<StageIndex>, u32),
}

#[derive(Default)]
pub(super) struct ExecutorPool {
    pub all: Vec<SimulatedExecutor>,
    /// For each profile, the executors with room, the one that got a task longest ago first. Spark shuffles them, which
    /// on average reaches the cold ones about as soon.
    with_room: Vec<(ProfileId, VecDeque<u32>)>,
    /// Core time and executor time of those that have left.
    spent: (Millis, Millis),
}

impl SimulatedExecutor {
    fn share_for(&mut self, position: StageIndex, stage: &StageShape) -> u32 {
        if self.asked.0 != Some(position) {
            self.asked = (Some(position), WHOLE / stage.slots_on(self.group.cores));
        }
        self.asked.1
    }

    fn spent_until(&self, now: Millis) -> (Millis, Millis) {
        let time = self.alive_since.map_or(Millis::ZERO, |since| now - since) * self.group.copies.into();
        (time * self.group.cores.into(), time)
    }
}

impl ExecutorPool {
    /// Adds a group that has not arrived yet, and returns its position.
    pub(super) fn expect(&mut self, group: ExecutorGroup) -> u32 {
        let list = self.with_room.iter().position(|(profile, _)| *profile == group.profile).unwrap_or_else(|| {
            self.with_room.push((group.profile, VecDeque::new()));
            self.with_room.len() - 1
        });
        self.all.push(SimulatedExecutor {
            group,
            alive_since: None,
            running: 0,
            is_pinned: false,
            idle_since: group.arrives,
            warm_at: Millis(u64::MAX),
            free: u64::from(group.copies) * u64::from(WHOLE),
            core: WHOLE / group.cores.max(1),
            is_listed: false,
            list,
            asked: (None, 0),
        });
        self.all.len() as u32 - 1
    }

    pub(super) fn arrive(&mut self, executor: u32, now: Millis) {
        self.all[executor as usize].alive_since.get_or_insert(now);
        self.list(executor);
    }

    /// Its running tasks finish: those that the loss really killed are in the workload as failed attempts.
    pub(super) fn leave(&mut self, executor: u32, now: Millis) {
        let executor = &mut self.all[executor as usize];
        let (cores, executors) = executor.spent_until(now);
        self.spent = (self.spent.0 + cores, self.spent.1 + executors);
        executor.alive_since = None;
    }

    fn list(&mut self, position: u32) {
        let executor = &mut self.all[position as usize];
        if !executor.is_listed && executor.free >= executor.core.into() {
            executor.is_listed = true;
            self.with_room[executor.list].1.push_back(position);
        }
    }

    pub(super) fn is_alive(&self, executor: u32) -> bool {
        self.all.get(executor as usize).is_some_and(|executor| executor.alive_since.is_some())
    }

    pub(super) fn has_room(&self) -> bool {
        self.with_room.iter().any(|(_, all)| !all.is_empty())
    }

    /// Takes a slot for a task of this stage, and returns the executor and the share taken.
    pub(super) fn take(
        &mut self,
        position: StageIndex,
        stage: &StageShape,
        is_wanted: impl Fn(u32) -> bool,
    ) -> Option<(u32, u32)> {
        let list = self.with_room.iter().position(|(profile, _)| *profile == stage.profile)?;
        let mut place = 0;
        while let Some(&candidate) = self.with_room[list].1.get(place) {
            let executor = &mut self.all[candidate as usize];
            let (share, is_alive) = (executor.share_for(position, stage), executor.alive_since.is_some());
            if is_alive && (executor.free < share.into() || !is_wanted(candidate)) {
                place += 1;
                continue;
            }
            self.with_room[list].1.remove(place);
            executor.is_listed = false;
            if is_alive {
                executor.free -= u64::from(share);
                executor.running += 1;
                self.list(candidate);
                return Some((candidate, share));
            }
        }
        None
    }

    pub(super) fn release(&mut self, position: u32, share: u32) {
        let executor = &mut self.all[position as usize];
        executor.free += u64::from(share);
        executor.running -= 1;
        self.list(position);
    }

    /// How many tasks of this stage could start now.
    pub(super) fn room_for(&mut self, position: StageIndex, stage: &StageShape) -> u64 {
        let alive = self
            .all
            .iter_mut()
            .filter(|executor| executor.alive_since.is_some() && executor.group.profile == stage.profile);
        alive.map(|executor| executor.free / u64::from(executor.share_for(position, stage))).sum()
    }

    /// Core time and executor time allocated up to `now`.
    pub(super) fn allocated(&self, now: Millis) -> (Millis, Millis) {
        let alive = self.all.iter().map(|executor| executor.spent_until(now));
        alive.fold(self.spent, |total, spent| (total.0 + spent.0, total.1 + spent.1))
    }
}

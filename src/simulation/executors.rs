//! The executors of a replay, and their free slots.

use std::collections::VecDeque;

use super::cluster::Group;
use super::workload::StageShape;
use crate::timeline::StageIndex;
use crate::units::{Millis, ProfileId};

/// One executor's room. A task takes an equal share with the others of its stage that would fit.
const WHOLE: u32 = 720_720 << 10;

pub(super) struct Member {
    pub group: Group,
    pub alive_since: Option<Millis>,
    pub running: u32,
    /// It holds shuffle files or cached blocks that dynamic allocation keeps it for.
    pub is_pinned: bool,
    pub idle_since: Millis,
    free: u64,
    /// The share of a one-core task. With less than this free, it is full.
    core: u32,
    is_listed: bool,
    list: usize,
    /// The last stage that asked, and its tasks' share.
    asked: (Option<StageIndex>, u32),
}

#[derive(Default)]
pub(super) struct Executors {
    pub members: Vec<Member>,
    /// For each profile, the members with room, in the order in which Spark deals tasks out.
    with_room: Vec<(ProfileId, VecDeque<u32>)>,
    /// Core time and executor time of those that have left.
    spent: (Millis, Millis),
}

impl Member {
    fn share_for(&mut self, position: StageIndex, stage: &StageShape) -> u32 {
        if self.asked.0 != Some(position) {
            let slots = (self.group.cores / stage.cpus).min(stage.per_executor.unwrap_or(u32::MAX));
            self.asked = (Some(position), WHOLE / slots.max(1));
        }
        self.asked.1
    }

    fn spent_until(&self, now: Millis) -> (Millis, Millis) {
        let time = self.alive_since.map_or(Millis::ZERO, |since| now - since) * self.group.copies.into();
        (time * self.group.cores.into(), time)
    }
}

impl Executors {
    /// Adds a group that has not arrived yet, and returns its position.
    pub(super) fn expect(&mut self, group: Group) -> u32 {
        let list = self.with_room.iter().position(|(profile, _)| *profile == group.profile).unwrap_or_else(|| {
            self.with_room.push((group.profile, VecDeque::new()));
            self.with_room.len() - 1
        });
        self.members.push(Member {
            group,
            alive_since: None,
            running: 0,
            is_pinned: false,
            idle_since: group.arrives,
            free: u64::from(group.copies) * u64::from(WHOLE),
            core: WHOLE / group.cores.max(1),
            is_listed: false,
            list,
            asked: (None, 0),
        });
        self.members.len() as u32 - 1
    }

    pub(super) fn arrive(&mut self, member: u32, now: Millis) {
        self.members[member as usize].alive_since.get_or_insert(now);
        self.list(member);
    }

    /// Its running tasks finish: those that the loss really killed are in the workload as failed attempts.
    pub(super) fn leave(&mut self, member: u32, now: Millis) {
        let member = &mut self.members[member as usize];
        let (cores, executors) = member.spent_until(now);
        self.spent = (self.spent.0 + cores, self.spent.1 + executors);
        member.alive_since = None;
    }

    fn list(&mut self, position: u32) {
        let member = &mut self.members[position as usize];
        if !member.is_listed && member.free >= member.core.into() {
            member.is_listed = true;
            self.with_room[member.list].1.push_back(position);
        }
    }

    pub(super) fn has_room(&self) -> bool {
        self.with_room.iter().any(|(_, members)| !members.is_empty())
    }

    /// Takes a slot for a task of this stage, and returns the member and the share taken.
    pub(super) fn take(&mut self, position: StageIndex, stage: &StageShape) -> Option<(u32, u32)> {
        let list = self.with_room.iter().position(|(profile, _)| *profile == stage.profile)?;
        for _ in 0..self.with_room[list].1.len() {
            let candidate = self.with_room[list].1.pop_front()?;
            let member = &mut self.members[candidate as usize];
            member.is_listed = false;
            if member.alive_since.is_none() {
                continue;
            }
            let share = member.share_for(position, stage);
            let fits = member.free >= share.into();
            if fits {
                member.free -= u64::from(share);
                member.running += 1;
            }
            self.list(candidate);
            if fits {
                return Some((candidate, share));
            }
        }
        None
    }

    pub(super) fn release(&mut self, position: u32, share: u32) {
        let member = &mut self.members[position as usize];
        member.free += u64::from(share);
        member.running -= 1;
        self.list(position);
    }

    /// How many tasks of this stage could start now.
    pub(super) fn room_for(&mut self, position: StageIndex, stage: &StageShape) -> u64 {
        let alive = self
            .members
            .iter_mut()
            .filter(|member| member.alive_since.is_some() && member.group.profile == stage.profile);
        alive.map(|member| member.free / u64::from(member.share_for(position, stage))).sum()
    }

    /// Core time and executor time allocated up to `now`.
    pub(super) fn allocated(&self, now: Millis) -> (Millis, Millis) {
        let alive = self.members.iter().map(|member| member.spent_until(now));
        alive.fold(self.spent, |total, spent| (total.0 + spent.0, total.1 + spent.1))
    }
}

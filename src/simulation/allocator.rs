//! Spark's dynamic allocation: ask for executors while tasks wait, and let them go when they idle.

use std::collections::VecDeque;

use super::cluster::{Allocation, ExecutorGroup};
use super::executors::ExecutorPool;
use super::executors::WHOLE;
use crate::units::{Millis, ProfileId};

/// Spark looks at its needs this often.
const TICK_MS: u64 = 100;

pub(super) struct Allocator<'a> {
    pub rules: &'a Allocation,
    profile: ProfileId,
    target: u32,
    step: u32,
    alive: u32,
    /// Asked for and not yet there.
    expected: u32,
    /// Until the first stage or the first idle timeout, Spark keeps its initial target.
    is_starting: bool,
    grow_at: Option<Millis>,
    /// Executors in the order in which they fell idle. An entry is stale if its executor has run a task since.
    idle: VecDeque<(Millis, u32)>,
    /// When to look next, if anything can have changed by then.
    pub next_tick: Option<Millis>,
    pub peak: u32,
}

/// The tasks of the submitted stages.
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    pub pending: u64,
    /// The room that pending and running tasks take together, where an executor has [`WHOLE`].
    pub room: u64,
}

impl<'a> Allocator<'a> {
    pub(super) fn new(rules: &'a Allocation, profile: ProfileId) -> Self {
        let (target, idle) = (rules.initial, VecDeque::new());
        Self {
            rules,
            profile,
            target,
            step: 1,
            alive: 0,
            expected: target,
            is_starting: true,
            grow_at: None,
            idle,
            next_tick: None,
            peak: 0,
        }
    }

    fn look_at(&mut self, time: Millis) {
        let tick = Millis(time.0.div_ceil(TICK_MS).saturating_mul(TICK_MS));
        self.next_tick = Some(self.next_tick.map_or(tick, |next| next.min(tick)));
    }

    pub(super) fn demand_changed(&mut self, demand: Demand, now: Millis) {
        if demand.pending == 0 {
            (self.grow_at, self.step) = (None, 1);
        } else {
            self.is_starting = false;
            self.grow_at.get_or_insert(now + self.rules.backlog_timeout);
        }
        self.look_at(now + Millis(1));
    }

    pub(super) fn arrived(&mut self, executor: u32, executors: &mut ExecutorPool, now: Millis) {
        (self.alive, self.expected) = (self.alive + 1, self.expected.saturating_sub(1));
        self.peak = self.peak.max(self.alive);
        self.fell_idle(executor, executors, now);
    }

    pub(super) fn fell_idle(&mut self, executor: u32, executors: &mut ExecutorPool, now: Millis) {
        executors.all[executor as usize].idle_since = now;
        self.idle.push_back((now, executor));
        self.look_at(now + self.rules.idle_timeout);
    }

    /// Updates the target and removes idle executors. Returns the executors to start.
    pub(super) fn tick(&mut self, demand: Demand, executors: &mut ExecutorPool, now: Millis) -> Vec<ExecutorGroup> {
        let rules = self.rules;
        self.next_tick = None;
        self.is_starting &= self.idle.front().is_none_or(|&(since, _)| now < since + rules.idle_timeout);
        let need = (demand.room as f64 * rules.ratio / f64::from(WHOLE)).ceil() as u32;
        let is_due = self.grow_at.is_some_and(|time| time <= now);
        if need < self.target && !self.is_starting {
            (self.target, self.step) = (need.max(rules.min), 1);
        } else if is_due && !self.is_starting {
            let wanted = self.target.max(self.alive).saturating_add(self.step).min(need).clamp(rules.min, rules.max);
            self.step = if wanted == self.target.saturating_add(self.step) { self.step.saturating_mul(2) } else { 1 };
            self.target = wanted;
            self.grow_at = Some(now + rules.sustained_timeout.max(Millis(1)));
        }
        // At the cap nothing changes until the demand does, which brings its own tick.
        if let Some(time) = self.grow_at.filter(|_| self.target < need.min(rules.max)) {
            self.look_at(time.max(now + Millis(1)));
        }
        self.remove_idle(executors, now);

        let first = self.alive + self.expected;
        self.expected += self.target.saturating_sub(first);
        let group = |existing: u32| {
            let arrives = now + rules.start_delay(existing as usize);
            ExecutorGroup {
                copies: 1,
                cores: rules.cores,
                profile: self.profile,
                arrives,
                leaves: None,
                stays_for_tasks: false,
            }
        };
        (first..self.target).map(group).collect()
    }

    fn remove_idle(&mut self, executors: &mut ExecutorPool, now: Millis) {
        while let Some(&(since, position)) = self.idle.front() {
            let executor = &executors.all[position as usize];
            if executor.running == 0
                && executor.idle_since == since
                && !executor.is_pinned
                && executor.alive_since.is_some()
            {
                if now < since + self.rules.idle_timeout {
                    return self.look_at(since + self.rules.idle_timeout);
                } else if self.alive <= self.target.max(self.rules.min) {
                    return;
                }
                executors.leave(position, now);
                self.alive -= 1;
            }
            self.idle.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(min: u32, initial: u32, max: u32) -> Allocation {
        Allocation {
            min,
            initial,
            max,
            cores: 1,
            ratio: 1.0,
            backlog_timeout: Millis::seconds(1),
            sustained_timeout: Millis::seconds(2),
            idle_timeout: Millis::seconds(60),
            keeps_shuffle: false,
            keeps_cache: false,
            start_delays: vec![Millis::ZERO],
        }
    }

    /// When, in seconds, it asks for how many executors while twenty tasks wait.
    fn requests(rules: &Allocation) -> Vec<(u64, usize)> {
        let (mut allocator, demand) = (
            Allocator::new(rules, ProfileId::default()),
            Demand { pending: 20, room: 20 * u64::from(WHOLE / rules.cores) },
        );
        allocator.demand_changed(demand, Millis::ZERO);
        let mut requests = Vec::new();
        while let Some(now) = allocator.next_tick {
            let asked = allocator.tick(demand, &mut ExecutorPool::default(), now);
            if !asked.is_empty() {
                requests.push((now.0 / 1000, asked.len()));
            }
        }
        requests
    }

    #[test]
    fn requests_double_until_they_meet_the_demand_or_the_cap() {
        assert_eq!(requests(&rules(0, 0, 100)), [(1, 1), (3, 2), (5, 4), (7, 8), (9, 5)]);
        assert_eq!(requests(&rules(0, 0, 5)), [(1, 1), (3, 2), (5, 2)]);
    }

    /// The seconds that two executors live, of 1000 each. The first never works, and the second until 30 s.
    fn lives(min: u32, is_first_pinned: bool) -> u64 {
        let rules = rules(min, 2, 2);
        let (mut allocator, mut executors) = (Allocator::new(&rules, ProfileId::default()), ExecutorPool::default());
        let group = ExecutorGroup {
            copies: 1,
            cores: 1,
            profile: ProfileId::default(),
            arrives: Millis::ZERO,
            leaves: None,
            stays_for_tasks: false,
        };
        for _ in 0..2 {
            let executor = executors.expect(group);
            executors.arrive(executor, Millis::ZERO);
            allocator.arrived(executor, &mut executors, Millis::ZERO);
        }
        executors.all[0].is_pinned = is_first_pinned;
        allocator.fell_idle(1, &mut executors, Millis::seconds(30));
        while let Some(now) = allocator.next_tick {
            allocator.tick(Demand::default(), &mut executors, now);
        }
        executors.allocated(Millis::seconds(1000)).1.0 / 1000
    }

    #[test]
    fn an_executor_leaves_one_idle_timeout_after_its_last_task() {
        assert_eq!(lives(0, false), 60 + 90);
    }

    #[test]
    fn an_idle_executor_stays_for_the_minimum_or_for_its_data() {
        assert_eq!(lives(1, false), 60 + 1000);
        assert_eq!(lives(0, true), 1000 + 90);
    }
}

//! Replays a workload on a cluster, event by event, as Spark's scheduler would run it.
//!
//! ```text
//! driver   --job 1---------------------  think  --job 2--
//! slot 1     [a1  ][a3 ][b1     ]                 [c1  ]
//! slot 2     [a2      ] [b2  ][b3   ]             [c2]        b waits for all of a; c for the driver
//! ```

use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::allocator::{Allocator, Demand};
use super::cluster::{ExecutorGroup, SimulatedCluster};
use super::driver::DriverProgress;
use super::executors::ExecutorPool;
use super::executors::WHOLE;
use super::locality::TiedTasks;
use super::queue::{Rank, StageQueue};
use super::running::{Running, RunningTasks};
use super::workload::TaskWork;
use super::workload::Workload;
use crate::analysis::driver::{NodeIndex, NodeKind};
use crate::timeline::{JobIndex, PerJob, PerStage, StageIndex};
use crate::units::{Millis, StageId};

/// What a replay came to, before any calibration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Replay {
    pub wall: Millis,
    /// Core time that tasks held, and that executors were allocated for.
    pub used: Millis,
    pub allocated: Millis,
    pub executor_time: Millis,
    /// Under dynamic allocation, the most executors at once.
    pub peak_allocated: Option<u32>,
}

impl Replay {
    pub(super) fn mean(replays: &[Self]) -> Self {
        let mean = |of: fn(&Self) -> Millis| replays.iter().map(of).sum::<Millis>().per(replays.len() as u64);
        Self {
            wall: mean(|replay| replay.wall),
            used: mean(|replay| replay.used),
            allocated: mean(|replay| replay.allocated),
            executor_time: mean(|replay| replay.executor_time),
            peak_allocated: replays.iter().filter_map(|replay| replay.peak_allocated).max(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Arrival(u32),
    Departure(u32),
    Driver(NodeIndex),
    StageSubmitted(StageIndex),
    /// The stage's next task may launch.
    StageUnblocked(StageIndex),
    Retry(StageIndex, u32),
    StageEnded(StageIndex),
}

/// Why a stage launches no more tasks for now.
enum Launching {
    NeedsSlot,
    NothingDue,
}

/// A shorter wait before a launch is the driver sending out tasks that have their slots already, so a stage that is
/// submitted meanwhile cannot take those. A longer one is for locality, and frees the slots.
const DISPATCH: Millis = Millis(500);

#[derive(Clone, Default)]
struct StageState {
    parents_left: u32,
    /// Its place in FIFO order, once a job wants it: jobs are numbered as the replay submits them.
    priority: Option<(u32, StageId)>,
    submitted: Millis,
    /// When its timer for a task that may not launch yet is due.
    unblocked: Millis,
    /// When the driver has sent out the tasks so far.
    sent: Millis,
    /// The next first attempt, and the later attempts that are due.
    next: usize,
    retries: Vec<u32>,
    launched: usize,
    running: u32,
    done: Millis,
    task_time: Millis,
    /// When each executor's first task of this stage ends.
    warm_at: FxHashMap<u32, Millis>,
    /// If it caches data: the executor of each partition.
    holders: Vec<u32>,
    tied: Option<Box<TiedTasks>>,
}

/// On a larger cluster, finding the executors that tasks wait for would take most of a replay.
const MAX_EXECUTORS_WITH_TIES: usize = 256;

struct Scheduler<'a> {
    workload: &'a Workload,
    now: Millis,
    timers: BinaryHeap<Reverse<(Millis, Timer)>>,
    running: RunningTasks,
    executors: ExecutorPool,
    allocator: Option<Allocator<'a>>,
    demand: Demand,
    stages: PerStage<StageState>,
    queue: StageQueue,
    /// Under FAIR scheduling, the stages whose running tasks have changed since the queue was last sorted.
    moved: Vec<StageIndex>,
    running_by_pool: Vec<u32>,
    /// For each job: whether it has started, and how many of its stages have not ended.
    jobs: PerJob<(bool, u32)>,
    jobs_submitted: u32,
    driver: DriverProgress<'a>,
    unlaunched: usize,
    used: Millis,
    has_ended: bool,
}

pub(super) fn replay(workload: &Workload, cluster: &SimulatedCluster) -> Replay {
    replay_stages(workload, cluster).0
}

/// A replay, with each stage's task time.
pub(super) fn replay_stages(workload: &Workload, cluster: &SimulatedCluster) -> (Replay, PerStage<Millis>) {
    let shape = &workload.shape;
    let profile = shape.stages.first().map(|stage| stage.profile).unwrap_or_default();
    let mut scheduler = Scheduler {
        workload,
        now: Millis::ZERO,
        timers: BinaryHeap::new(),
        running: RunningTasks::default(),
        executors: ExecutorPool::default(),
        allocator: cluster.allocation.as_ref().map(|rules| Allocator::new(rules, profile)),
        demand: Demand::default(),
        stages: shape
            .stages
            .iter()
            .map(|stage| StageState { parents_left: stage.parents, ..StageState::default() })
            .collect(),
        queue: StageQueue::new(shape.pools.len().max(1), shape.stages.len()),
        moved: Vec::new(),
        running_by_pool: vec![0; shape.pools.len().max(1)],
        jobs: shape.jobs.iter().map(|job| (false, job.awaited_stages)).collect(),
        driver: DriverProgress::new(&workload.driver),
        jobs_submitted: 0,
        unlaunched: workload.stages.iter().map(|stage| stage.tasks.len()).sum(),
        used: Millis::ZERO,
        has_ended: false,
    };
    for &group in &cluster.groups {
        scheduler.expect(group);
    }
    scheduler.at(Millis::ZERO, Timer::Driver(NodeIndex::START));
    scheduler.run();
    let (allocated, executor_time) = scheduler.executors.allocated(scheduler.now);
    let peak_allocated = scheduler.allocator.map(|allocator| allocator.peak);
    let replay = Replay { wall: scheduler.now, used: scheduler.used, allocated, executor_time, peak_allocated };
    (replay, scheduler.stages.iter().map(|stage| stage.task_time).collect())
}

impl Scheduler<'_> {
    fn at(&mut self, time: Millis, timer: Timer) {
        self.timers.push(Reverse((time, timer)));
    }

    fn expect(&mut self, group: ExecutorGroup) {
        let executor = self.executors.expect(group);
        self.at(group.arrives, Timer::Arrival(executor));
        if let Some(time) = group.leaves {
            self.at(time, Timer::Departure(executor));
        }
    }

    fn run(&mut self) {
        const NEVER: Millis = Millis(u64::MAX);
        let mut has_revived = false;
        while !self.has_ended {
            let timer = self.timers.peek().map_or(NEVER, |timer| timer.0.0);
            let release = self.running.next_to_end().map_or(NEVER, |task| task.until);
            let tick = self.allocator.as_ref().and_then(|allocator| allocator.next_tick).unwrap_or(NEVER);
            let next = timer.min(release).min(tick);
            if next == NEVER {
                // Every executor has left with work still to do; a real cluster would have replaced them.
                if std::mem::replace(&mut has_revived, true) {
                    return;
                }
                for executor in 0..self.executors.all.len() as u32 {
                    self.executors.arrive(executor, self.now);
                }
            } else {
                self.now = next;
                if release == next {
                    self.release();
                } else if timer == next {
                    self.fire();
                } else if let Some(allocator) = &mut self.allocator {
                    for group in allocator.tick(self.demand, &mut self.executors, next) {
                        self.expect(group);
                    }
                }
            }
            self.offer();
        }
    }

    fn fire(&mut self) {
        let (workload, now) = (self.workload, self.now);
        let Some(Reverse((_, timer))) = self.timers.pop() else { return };
        match timer {
            Timer::Arrival(executor) => {
                self.executors.arrive(executor, now);
                if let Some(allocator) = &mut self.allocator {
                    allocator.arrived(executor, &mut self.executors, now);
                }
            }
            Timer::Departure(executor)
                if self.executors.all[executor as usize].group.stays_for_tasks && self.unlaunched > 0 => {}
            Timer::Departure(executor) => self.executors.leave(executor, now),
            Timer::Driver(node) => self.driver_reached(node),
            Timer::StageSubmitted(stage) => {
                (self.stages[stage].submitted, self.stages[stage].done) = (now, now);
                self.tie_to_blocks(stage);
                match workload.stages[stage].first_attempts {
                    0 => self.at(now + workload.shape.stages[stage].tail, Timer::StageEnded(stage)),
                    tasks => self.add_pending(stage, tasks as u64),
                }
            }
            Timer::StageUnblocked(stage) => self.make_runnable(stage),
            Timer::Retry(stage, task) => {
                self.stages[stage].retries.push(task);
                self.add_pending(stage, 1);
            }
            Timer::StageEnded(stage) => {
                for &child in &workload.shape.stages[stage].children {
                    self.stages[child].parents_left -= 1;
                    self.submit_if_ready(child);
                }
                for &job in &workload.shape.stages[stage].awaited_by {
                    self.jobs[job].1 -= 1;
                    self.end_if_done(job);
                }
            }
        }
    }

    fn driver_reached(&mut self, position: NodeIndex) {
        let (workload, driver) = (self.workload, &self.workload.driver);
        let node = &driver.graph.nodes[position];
        self.has_ended = position == driver.graph.end();
        if let NodeKind::JobStart(job) = node.kind {
            self.jobs[job].0 = true;
            self.jobs_submitted += 1;
            for &stage in &workload.shape.jobs[job].stages {
                if self.stages[stage].priority.is_none() {
                    self.stages[stage].priority = Some((self.jobs_submitted, workload.shape.stages[stage].id));
                    self.submit_if_ready(stage);
                }
            }
            self.end_if_done(job);
        }
        self.driver.reached(position, self.now, |time, next| self.timers.push(Reverse((time, Timer::Driver(next)))));
    }

    fn submit_if_ready(&mut self, stage: StageIndex) {
        if self.stages[stage].priority.is_some() && self.stages[stage].parents_left == 0 {
            self.at(self.now + self.workload.shape.stages[stage].lead, Timer::StageSubmitted(stage));
        }
    }

    fn tie_to_blocks(&mut self, stage: StageIndex) {
        let (work, wait) = (&self.workload.stages[stage], self.workload.shape.locality_wait);
        if let Some(holder) = work.tied_to
            && self.executors.all.len() <= MAX_EXECUTORS_WITH_TIES
            && self.stages[holder].holders.len() == work.first_attempts
        {
            let tied = TiedTasks::new(work, &self.stages[holder].holders, &self.executors, wait, self.now);
            self.stages[stage].tied = Some(Box::new(tied));
        }
    }

    fn end_if_done(&mut self, job: JobIndex) {
        if self.jobs[job] == (true, 0) {
            self.at(self.now + self.workload.shape.jobs[job].tail, Timer::Driver(self.workload.driver.job_ends[job]));
        }
    }

    fn add_pending(&mut self, stage: StageIndex, tasks: u64) {
        self.demand.pending += tasks;
        self.demand.room += tasks * self.room_of(stage);
        if let Some(allocator) = &mut self.allocator {
            allocator.demand_changed(self.demand, self.now);
        }
        self.make_runnable(stage);
    }

    /// The room that a task takes on an executor of dynamic allocation.
    fn room_of(&self, stage: StageIndex) -> u64 {
        let slots = |allocator: &Allocator| self.workload.shape.stages[stage].slots_on(allocator.rules.cores);
        self.allocator.as_ref().map_or(0, |allocator| (WHOLE / slots(allocator)).into())
    }

    fn rank(&self, stage: StageIndex) -> Option<Rank> {
        let (shape, state) = (&self.workload.shape.stages[stage], &self.stages[stage]);
        let is_fair = self.workload.shape.pools.get(shape.pool) == Some(&true);
        if is_fair { Some((state.running, shape.id)) } else { state.priority }
    }

    fn make_runnable(&mut self, stage: StageIndex) {
        self.queue.set(self.workload.shape.stages[stage].pool, stage, self.rank(stage));
    }

    fn note_move(&mut self, stage: StageIndex) {
        if !self.workload.shape.pools.is_empty() && self.moved.last() != Some(&stage) {
            self.moved.push(stage);
        }
    }

    fn release(&mut self) {
        let Some(Running { stage, executor, share, .. }) = self.running.end_next() else { return };
        let shape = &self.workload.shape.stages[stage];
        self.executors.release(executor, share);
        self.stages[stage].running -= 1;
        self.running_by_pool[shape.pool] -= 1;
        self.demand.room -= self.room_of(stage);
        self.note_move(stage);
        if let Some(allocator) = &mut self.allocator {
            let state = &mut self.executors.all[executor as usize];
            state.is_pinned |=
                shape.writes_shuffle && allocator.rules.keeps_shuffle || shape.caches && allocator.rules.keeps_cache;
            if state.running == 0 {
                allocator.fell_idle(executor, &mut self.executors, self.now);
            }
            allocator.demand_changed(self.demand, self.now);
        }
    }

    /// One round of offers: the first stage in line takes all that it can, then the next.
    fn offer(&mut self) {
        if !self.executors.has_room() {
            return;
        }
        while let Some(stage) = self.moved.pop() {
            let pool = self.workload.shape.stages[stage].pool;
            self.queue.set_running(pool, self.running_by_pool[pool]);
            if self.queue.contains(stage) {
                self.make_runnable(stage);
            }
        }
        let mut next = self.queue.first();
        while let Some(turn @ (_, pool, (_, stage))) = next {
            if let Launching::NothingDue = self.launch_all(stage) {
                self.queue.set(pool, stage, None);
            }
            self.note_move(stage);
            next = if self.executors.has_room() { self.queue.after(turn) } else { None };
        }
    }

    /// Launches what fits.
    fn launch_all(&mut self, stage: StageIndex) -> Launching {
        let (work, shape, now) = (&self.workload.stages[stage], &self.workload.shape.stages[stage], self.now);
        // A barrier stage starts all at once. On too small a cluster Spark would fail; here it runs in waves.
        if shape.barrier
            && self.stages[stage].launched == 0
            && self.executors.room_for(stage, shape) < work.first_attempts as u64
            && self.running.next_to_end().is_some()
        {
            return Launching::NeedsSlot;
        }
        loop {
            let state = &mut self.stages[stage];
            let retry = state.retries.last().map(|&task| task as usize);
            let Some(next) = retry.or((state.next < work.first_attempts).then_some(state.next)) else {
                return Launching::NothingDue;
            };
            let earliest = state.submitted + Millis(work.tasks[next].not_before.into());
            if retry.is_none() && earliest > now + DISPATCH {
                self.unblock_at(earliest, stage);
                return Launching::NothingDue;
            }
            let taken = match &mut state.tied {
                Some(tied) if retry.is_none() => tied.next(&mut self.executors, stage, shape, now),
                _ => self.executors.take(stage, shape, |_| true).map(|(executor, share)| (next, executor, share)),
            };
            let Some((position, executor, share)) = taken else {
                if let Some(time) = state.tied.as_ref().map(|tied| tied.patient_until).filter(|&time| time > now) {
                    self.unblock_at(time, stage);
                }
                return Launching::NeedsSlot;
            };
            state.sent = state.sent.max(if retry.is_none() { earliest } else { now });
            if state.retries.pop().is_none() {
                state.next += 1;
            }
            self.launch(stage, work.tasks[position], executor, share);
            if self.stages[stage].launched < work.tasks.len() && !self.executors.has_room() {
                return Launching::NeedsSlot;
            }
        }
    }

    fn unblock_at(&mut self, time: Millis, stage: StageIndex) {
        if std::mem::replace(&mut self.stages[stage].unblocked, time) != time {
            self.at(time, Timer::StageUnblocked(stage));
        }
    }

    fn launch(&mut self, stage: StageIndex, task: TaskWork, executor: u32, share: u32) {
        let (work, shape) = (&self.workload.stages[stage], &self.workload.shape.stages[stage]);
        let (state, executor_warm_at) = (&mut self.stages[stage], &mut self.executors.all[executor as usize].warm_at);
        let launch = state.sent.max(self.now);
        let stage_warm_at = (work.warm_up > 0).then(|| state.warm_at.entry(executor).or_insert(Millis(u64::MAX)));
        let mut warm_up = if launch < *executor_warm_at { self.workload.shape.cold_start } else { Millis::ZERO };
        if stage_warm_at.as_deref().is_some_and(|&time| launch < time) {
            warm_up += Millis(task.warm_up.into());
        }
        let paced = |time: u32| (Millis(time.into()) + warm_up).scaled(work.pace);
        let (hold, until) = (paced(task.hold), launch + paced(task.hold));
        for warm_at in stage_warm_at.into_iter().chain([executor_warm_at]) {
            *warm_at = until.min(*warm_at);
        }
        if shape.caches {
            state.holders.resize(work.first_attempts, u32::MAX);
            if let Some(holder) = state.holders.get_mut(task.partition as usize) {
                *holder = executor;
            }
        }

        (state.launched, state.running) = (state.launched + 1, state.running + 1);
        state.done = state.done.max(launch + paced(task.done));
        state.task_time += hold;
        if state.launched == work.tasks.len() {
            state.warm_at = FxHashMap::default();
            let end = state.done + shape.tail;
            self.at(end, Timer::StageEnded(stage));
        }
        self.running.start(Running { until, stage, executor, share });
        self.running_by_pool[shape.pool] += 1;
        self.used += hold * shape.cpus.into();
        self.unlaunched -= 1;
        self.demand.pending -= 1;
        if let Some(allocator) = &mut self.allocator {
            allocator.demand_changed(self.demand, self.now);
        }
        if task.next_attempt > 0 {
            let due = launch + Millis(work.tasks[task.next_attempt as usize].not_before.into());
            self.at(due, Timer::Retry(stage, task.next_attempt));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::analysis::driver::{Graph, Node};
    use crate::simulation::driver::DriverModel;
    use crate::simulation::workload::{JobShape, Shape, StageShape, StageWork, TaskWork};
    use crate::timeline::{Job, Run};
    use crate::units::ProfileId;

    /// A job of one stage of equal tasks.
    #[derive(Clone, Copy, Default)]
    struct TestJob {
        submitted: u64,
        tasks: usize,
        task_ms: u32,
        pool: usize,
        barrier: bool,
    }

    fn job(submitted: u64, tasks: usize, task_ms: u32) -> TestJob {
        TestJob { submitted, tasks, task_ms, ..TestJob::default() }
    }

    /// A driver that submits each job at its time, and waits only for the last.
    fn driver(jobs: &[TestJob]) -> Arc<DriverModel> {
        let mut graph = Graph::default();
        let mut add = |kind, after, delay| {
            graph.nodes.push_and_get_key(Node { kind, after, delay: Millis(delay), ..Node::default() })
        };
        let mut last = add(NodeKind::Marker, Vec::new(), 0);
        for (index, job) in jobs.iter().enumerate() {
            let start = add(NodeKind::JobStart(index.into()), vec![NodeIndex::START], job.submitted);
            last = add(NodeKind::JobEnd(index.into()), vec![start], 0);
        }
        add(NodeKind::Marker, vec![last], 0);
        DriverModel::new(graph, &Run { jobs: jobs.iter().map(|_| Job::default()).collect(), ..Run::default() })
    }

    /// When the last job ends on one executor of two cores. `pools` is as in [`Shape`].
    fn last_job_end(jobs: &[TestJob], pools: &[bool]) -> u64 {
        let (mut stages, mut shape) = (PerStage::new(), Shape { pools: pools.to_vec(), ..Shape::default() });
        for (id, &TestJob { tasks, task_ms, pool, barrier, .. }) in (0..).zip(jobs) {
            let task = TaskWork { hold: task_ms, done: task_ms, ..TaskWork::default() };
            stages.push(StageWork::new(vec![task; tasks], tasks));
            let awaited_by = vec![shape.jobs.next_key()];
            let stage = shape.stages.push_and_get_key(StageShape {
                id: StageId(id),
                cpus: 1,
                pool,
                barrier,
                awaited_by,
                ..StageShape::default()
            });
            shape.jobs.push(JobShape { stages: vec![stage], awaited_stages: 1, tail: Millis::ZERO });
        }
        let executor = ExecutorGroup {
            copies: 1,
            cores: 2,
            profile: ProfileId::default(),
            arrives: Millis::ZERO,
            leaves: None,
            stays_for_tasks: false,
        };
        let workload = Workload { stages, shape: Arc::new(shape), driver: driver(jobs) };
        replay(&workload, &SimulatedCluster { groups: vec![executor], allocation: None }).wall.0
    }

    #[test]
    fn under_fifo_a_later_job_waits_for_every_task_of_an_earlier_one() {
        let jobs = [job(0, 6, 100), job(10, 2, 100)];
        assert_eq!(last_job_end(&jobs, &[]), 400);
        assert_eq!(last_job_end(&jobs, &[false]), 400, "in one pool that is FIFO inside");
    }

    #[test]
    fn under_fair_a_later_job_gets_half_of_the_slots_as_they_come_free() {
        // It has one slot from 100 ms on, for its two tasks in turn.
        let (first, second) = (job(0, 6, 100), job(10, 2, 100));
        assert_eq!(last_job_end(&[first, TestJob { pool: 1, ..second }], &[false, false]), 300);
        assert_eq!(last_job_end(&[first, second], &[true]), 300, "in one pool that is FAIR inside");
    }

    #[test]
    fn a_barrier_stage_waits_until_all_its_tasks_fit() {
        // The first job holds one of the two slots until 100 ms.
        let (first, second) = (job(0, 1, 100), job(10, 2, 50));
        assert_eq!(last_job_end(&[first, second], &[]), 110);
        assert_eq!(last_job_end(&[first, TestJob { barrier: true, ..second }], &[]), 150);
    }

    #[test]
    fn a_barrier_stage_that_can_never_fit_runs_in_waves() {
        assert_eq!(last_job_end(&[TestJob { barrier: true, ..job(0, 3, 100) }], &[]), 200);
    }
}

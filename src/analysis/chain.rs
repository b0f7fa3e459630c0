//! Walks the chain of waits from the run's end to its start, and splits the wall time exactly.
//!
//! ```text
//! driver   |start-up|                     |work|          |
//! stage 1           |queued|last task|
//! stage 2           |...|                                    ended earlier, so not on the chain
//! stage 3                            |task|    |last task|
//! ```

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::driver::{Graph, NodeIndex, NodeKind};
use super::{Accounts, Slot, Wait};
use crate::timeline::{JobIndex, PerStage, Run, Stage, StageIndex, Status, Task};
use crate::units::{Millis, Span, Timestamp};

/// In a notebook or shell, a longer gap between two commands is a person thinking.
const MIN_HUMAN_PAUSE: Millis = Millis::seconds(10);

/// The parts add up to the wall time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WallSplit {
    /// Before the first job or query.
    pub startup_ms: Millis,
    /// The driver's own work between jobs.
    pub driver_ms: Millis,
    /// Between the commands of a notebook or shell.
    pub idle_ms: Millis,
    /// Waiting for a streaming trigger or a timer.
    pub trigger_wait_ms: Millis,
    /// A stage was ready, and no executor was alive.
    pub executor_wait_ms: Millis,
    /// The task that ended a stage waited for a slot.
    pub queued_ms: Millis,
    /// This and the rest: the time of the tasks that held things up.
    pub compute_ms: Millis,
    /// Garbage collection in those tasks.
    pub gc_ms: Millis,
    /// Their shuffle writes and fetch waits.
    pub shuffle_ms: Millis,
    /// Their scheduling and serialization.
    pub overhead_ms: Millis,
    /// Their failed attempts.
    pub failed_ms: Millis,
}

impl WallSplit {
    /// Each part under its name in a report.
    pub fn parts(&self) -> [(&'static str, Millis); 11] {
        [
            ("start-up", self.startup_ms),
            ("driver work", self.driver_ms),
            ("idle between commands", self.idle_ms),
            ("waiting for a trigger", self.trigger_wait_ms),
            ("waiting for executors", self.executor_wait_ms),
            ("waiting for a core", self.queued_ms),
            ("compute", self.compute_ms),
            ("GC", self.gc_ms),
            ("shuffle", self.shuffle_ms),
            ("task overhead", self.overhead_ms),
            ("failed attempts", self.failed_ms),
        ]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Chain {
    pub split: WallSplit,
    /// The stages on the chain, and the stretches between its jobs, in order of time.
    pub stages: Vec<ChainStage>,
    pub pauses: Vec<Pause>,
}

#[derive(Clone, Copy, Debug)]
pub struct ChainStage {
    pub stage: StageIndex,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Pause {
    pub kind: PauseKind,
    pub span: Span,
    /// The node of the driver's graph that ended it, and the next job on the chain.
    pub node: NodeIndex,
    pub next_job: Option<JobIndex>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PauseKind {
    Startup,
    Work,
    Idle,
    Trigger,
}

/// Moves backwards through time. Whatever it passes goes to exactly one account.
struct Walker<'a> {
    run: &'a Run,
    slots: &'a PerStage<Vec<Slot>>,
    accounts: &'a Accounts,
    now: Timestamp,
    chain: Chain,
}

impl Chain {
    pub(super) fn walk(run: &Run, driver: &Graph, slots: &PerStage<Vec<Slot>>, accounts: &Accounts) -> Self {
        let mut walker = Walker { run, slots, accounts, now: run.application.span.end, chain: Self::default() };
        let (mut position, mut next_job, is_interactive) = (driver.end(), None, run.is_interactive());
        while let Some(cause) = driver.cause_of(position) {
            let (node, until) = (&driver.nodes[position], walker.now);
            if let NodeKind::JobEnd(job) = node.kind {
                walker.job(job);
                next_job = Some(job);
            } else {
                let time = walker.back_to(driver.nodes[cause].time);
                let split = &mut walker.chain.split;
                let (kind, account) = if node.is_timed {
                    (PauseKind::Trigger, &mut split.trigger_wait_ms)
                } else if is_interactive && node.between_actions && time >= MIN_HUMAN_PAUSE {
                    (PauseKind::Idle, &mut split.idle_ms)
                } else if cause == NodeIndex::START {
                    (PauseKind::Startup, &mut split.startup_ms)
                } else {
                    (PauseKind::Work, &mut split.driver_ms)
                };
                *account += time;
                walker.chain.pauses.push(Pause { kind, span: Span::new(walker.now, until), node: position, next_job });
            }
            position = cause;
        }
        walker.chain.stages.reverse();
        walker.chain.pauses.reverse();
        walker.chain
    }
}

impl Walker<'_> {
    fn back_to(&mut self, time: Timestamp) -> Millis {
        let passed = self.now - time;
        self.now = self.now.min(time);
        passed
    }

    fn job(&mut self, job: JobIndex) {
        let (stages, job) = (&self.run.stages, &self.run.jobs[job]);
        let mut by_end = job.stages.clone();
        by_end.sort_by_key(|&stage| stages[stage].span.end.min(self.now));
        // The stage that ended last before another was submitted is the one that it waited for.
        let mut waited_until = Timestamp(u64::MAX);
        for position in by_end.into_iter().rev() {
            let span = stages[position].span.within(Span::new(job.span.start, self.now));
            if stages[position].span.end <= waited_until && span.length() > Millis::ZERO {
                let between = self.back_to(span.end);
                self.chain.split.driver_ms += between;
                self.stage(position, span.start);
                self.chain.stages.push(ChainStage { stage: position, span });
                waited_until = span.start;
            }
        }
        let before = self.back_to(job.span.start);
        self.chain.split.driver_ms += before;
    }

    fn stage(&mut self, position: StageIndex, start: Timestamp) {
        let stage = &self.run.stages[position];
        let tasks = || stage.tasks.iter().zip(&self.slots[position]);
        let until = self.now;
        let last = tasks()
            .filter(|(task, _)| task.span.start < until)
            .max_by_key(|(task, _)| (stage.status != Status::Succeeded || task.succeeded(), task.span.end.min(until)));
        let mut attempts: Vec<_> =
            tasks().filter(|(task, _)| last.is_some_and(|(last, _)| task.index == last.index)).collect();
        attempts.sort_by_key(|(task, _)| (task.span.start, task.id));
        let mut had_slot = false;
        for (task, slot) in attempts.into_iter().rev() {
            if task.span.start < self.now && last.is_some_and(|(last, _)| task.span.start <= last.span.start) {
                let handling = self.back_to(task.span.end.max(start));
                self.chain.split.overhead_ms += handling;
                self.task(stage, task, start);
                had_slot = matches!(slot.wait, Wait::SinceSubmission(_));
            }
        }
        let with_executors = self.accounts.with_executors.overlap(Span::new(start, self.now));
        let waited = self.back_to(start);
        let split = &mut self.chain.split;
        split.executor_wait_ms += waited - with_executors;
        if had_slot {
            split.overhead_ms += with_executors;
        } else {
            split.queued_ms += with_executors;
        }
    }

    fn task(&mut self, stage: &Stage, task: &Task, not_before: Timestamp) {
        let mut left = self.back_to(task.span.start.max(not_before));
        let split = &mut self.chain.split;
        if task.failed() {
            split.failed_ms += left;
            return;
        }
        let on_chain = left.share_of(task.duration());
        let overhead = if task.measured.any { task.duration() - stage.run_time(&task.metrics) } else { Millis::ZERO };
        let parts = [
            (&mut split.overhead_ms, overhead),
            (&mut split.gc_ms, task.metrics.gc),
            (&mut split.shuffle_ms, task.metrics.shuffle_time()),
        ];
        for (account, time) in parts {
            let time = time.scaled(on_chain).min(left);
            *account += time;
            left = left - time;
        }
        split.compute_ms += left;
    }
}

//! Delay scheduling: a task waits for the executor that has its cached block, for as long as such tasks keep starting.

use rustc_hash::FxHashMap;

use super::executors::ExecutorPool;
use super::workload::{StageShape, StageWork};
use crate::timeline::StageIndex;
use crate::units::Millis;

/// The tasks of one stage that have not started.
#[derive(Clone, Default)]
pub(super) struct TiedTasks {
    /// Positions in the stage, the next one last.
    by_executor: FxHashMap<u32, Vec<u32>>,
    untied: Vec<u32>,
    /// From then on a task takes any slot.
    pub patient_until: Millis,
    wait: Millis,
}

impl TiedTasks {
    /// `holders` has the executor of each partition.
    pub(super) fn new(work: &StageWork, holders: &[u32], executors: &ExecutorPool, wait: Millis, now: Millis) -> Self {
        let mut tasks = Self { patient_until: now + wait, wait, ..Self::default() };
        for (position, task) in work.tasks[..work.first_attempts].iter().enumerate().rev() {
            match holders.get(task.partition as usize).filter(|&&holder| executors.is_alive(holder)) {
                Some(&holder) => tasks.by_executor.entry(holder).or_default().push(position as u32),
                None => tasks.untied.push(position as u32),
            }
        }
        tasks
    }

    /// Takes a slot for the next task that may start, and returns that task, the executor and the share taken.
    pub(super) fn next(
        &mut self,
        executors: &mut ExecutorPool,
        stage: StageIndex,
        shape: &StageShape,
        now: Millis,
    ) -> Option<(usize, u32, u32)> {
        if let Some((executor, share)) =
            executors.take(stage, shape, |executor| self.by_executor.contains_key(&executor))
        {
            self.patient_until = now + self.wait;
            return Some((self.pop(executor)?, executor, share));
        }
        if self.untied.is_empty() && now < self.patient_until {
            return None;
        }
        let (executor, share) = executors.take(stage, shape, |_| true)?;
        let position = match self.untied.pop() {
            Some(position) => position as usize,
            None => self.pop(*self.by_executor.iter().min_by_key(|(_, tasks)| tasks.last())?.0)?,
        };
        Some((position, executor, share))
    }

    fn pop(&mut self, executor: u32) -> Option<usize> {
        let tasks = self.by_executor.get_mut(&executor)?;
        let position = tasks.pop()?;
        if tasks.is_empty() {
            self.by_executor.remove(&executor);
        }
        Some(position as usize)
    }
}

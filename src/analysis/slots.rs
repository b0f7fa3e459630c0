//! Which slot of its executor each task ran in, how long it really held it, and why it did not start sooner.
//!
//! ```text
//! slot 0  [ task A    ]          Spark launches C when A reports back, and stamps A's finish later:
//!                   [ task C ]   A held the slot only until C's launch.
//! slot 1  [ task B ]  [ task D ] The gap before D is scheduling overhead, and belongs to D.
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use typed_index_collections::ti_vec;

use crate::timeline::{Executor, PerExecutor, PerStage, Run, StageIndex};
use crate::units::{Span, Timestamp};

/// A task attempt on an executor.
#[derive(Clone, Copy)]
pub(super) struct TaskSpan {
    pub span: Span,
    pub cpus: u32,
    pub stage: StageIndex,
    pub task: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slot {
    /// From 0 on each executor. Tasks in one lane do not overlap, once `overlap_ms` is taken off their end.
    pub lane: u32,
    /// How long before its logged finish the slot went to another task.
    pub overlap_ms: u32,
    pub wait: Wait,
}

/// What held up a task once there was a slot for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// The slot was free when the stage was submitted. The task launched so many milliseconds later.
    SinceSubmission(u32),
    /// The slot came free later, and then stood empty for so many milliseconds.
    SinceRelease(u32),
}

impl Default for Wait {
    fn default() -> Self {
        Self::SinceRelease(0)
    }
}

/// Each executor's tasks in launch order.
pub(super) fn task_spans(run: &Run) -> PerExecutor<Vec<TaskSpan>> {
    // Growing these lists by doubling would cost more memory than the tasks' slots do.
    let mut counts: PerExecutor<_> = ti_vec![0; run.executors.len()];
    for task in run.stages.iter().flat_map(|stage| &stage.tasks) {
        counts[task.executor] += 1;
    }
    let mut task_spans: PerExecutor<_> = counts.into_iter().map(Vec::with_capacity).collect();
    for (position, stage) in run.stages.iter_enumerated() {
        for (task, &index) in stage.launched().zip(&stage.launch_order) {
            task_spans[task.executor].push(TaskSpan {
                span: task.span,
                cpus: stage.task_cpus,
                stage: position,
                task: index,
            });
        }
    }
    for task_spans in &mut task_spans {
        task_spans.sort_by_key(|task_span| task_span.span.start);
    }
    task_spans
}

pub(super) fn assign(run: &Run, task_spans: &PerExecutor<Vec<TaskSpan>>) -> PerStage<Vec<Slot>> {
    let mut slots: PerStage<_> = run.stages.iter().map(|stage| vec![Slot::default(); stage.tasks.len()]).collect();
    for (executor, task_spans) in run.executors.iter().zip(task_spans) {
        assign_on(executor, task_spans, |stage| run.stages[stage].span.start, &mut slots);
    }
    slots
}

fn assign_on(
    executor: &Executor,
    task_spans: &[TaskSpan],
    submitted: impl Fn(StageIndex) -> Timestamp,
    slots: &mut PerStage<Vec<Slot>>,
) {
    let mut running = BinaryHeap::<Reverse<(Timestamp, u32)>>::new();
    // The lane freed last is taken first, so a lane that locality keeps idle stays out of the picture.
    let mut idle: Vec<(u32, Timestamp)> = Vec::new();
    let (mut lanes, mut busy) = (0, 0u64);
    for (task_span, position) in task_spans.iter().zip(0..) {
        let launch = task_span.span.start;
        while let Some(&Reverse((finish, earlier))) = running.peek()
            && (finish <= launch || busy + u64::from(task_span.cpus) > executor.cores.into())
        {
            running.pop();
            let earlier = &task_spans[earlier as usize];
            let slot = &mut slots[earlier.stage][earlier.task as usize];
            slot.overlap_ms = (finish - launch).compact();
            idle.push((slot.lane, finish.min(launch)));
            busy -= u64::from(earlier.cpus);
        }
        let (lane, free_since) = idle.pop().unwrap_or_else(|| {
            lanes += 1;
            (lanes - 1, executor.life.start)
        });
        let submitted = submitted(task_span.stage);
        let wait = if free_since <= submitted {
            Wait::SinceSubmission((launch - submitted).compact())
        } else {
            Wait::SinceRelease((launch - free_since).compact())
        };
        slots[task_span.stage][task_span.task as usize] = Slot { lane, overlap_ms: 0, wait };
        running.push(Reverse((task_span.span.end, position)));
        busy += u64::from(task_span.cpus);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_is_taken_off_and_gaps_are_kept() {
        let task_span = |task, start, end| TaskSpan {
            span: Span::new(Timestamp(start), Timestamp(end)),
            cpus: 1,
            stage: 0.into(),
            task,
        };
        let task_spans = [task_span(0, 12, 50), task_span(1, 47, 80), task_span(2, 85, 90)];
        let mut slots = typed_index_collections::ti_vec![vec![Slot::default(); 3]];
        assign_on(&Executor { cores: 1, ..Executor::default() }, &task_spans, |_| Timestamp(10), &mut slots);
        let found: Vec<_> = slots.raw[0].iter().map(|slot| (slot.overlap_ms, slot.wait)).collect();
        assert_eq!(found, [(3, Wait::SinceSubmission(2)), (0, Wait::SinceRelease(0)), (0, Wait::SinceRelease(5))]);
    }
}

//! Adds up what happened in each step.

use typed_index_collections::ti_vec;

use super::{Grid, Point};
use crate::analysis::Analysis;
use crate::timeline::{Executor, ExecutorIndex, Measured, PerExecutor, Run, StageIndex, Task};
use crate::units::{Bytes, Millis, Span};

/// Times are in milliseconds, summed over executors, cores or tasks.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    alive: f64,
    allocated: f64,
    busy: f64,
    running: f64,
    waiting: f64,
    /// The part of `running` whose tasks have metrics.
    measured: f64,
    cpu: f64,
    gc: f64,
    /// Input, output, shuffle read, shuffle write and remote read.
    bytes: [f64; 5],
    heap: Bytes,
    fullest_heap: Bytes,
}

impl Sums {
    fn add(&mut self, other: &Self) {
        macro_rules! add {
            ($($field:ident)*) => { $(self.$field += other.$field;)* };
        }
        add!(alive allocated busy running waiting measured cpu gc heap);
        for (sum, bytes) in self.bytes.iter_mut().zip(other.bytes) {
            *sum += bytes;
        }
        self.fullest_heap = self.fullest_heap.max(other.fullest_heap);
    }

    pub(super) fn point(&self, length: Millis, in_log: Measured) -> Point {
        let mean = |sum: f64| sum / length.as_f64().max(1.0);
        let is_known = in_log.any && (self.measured > 0.0 || self.running == 0.0);
        let [input_rate, output_rate, shuffle_read_rate, shuffle_write_rate, remote_read_rate] =
            self.bytes.map(|bytes| is_known.then(|| mean(bytes) * 1000.0));
        let sampled = |heap: Bytes| (heap > Bytes::ZERO).then_some(heap);
        Point {
            executors: mean(self.alive),
            cores_allocated: mean(self.allocated),
            cores_busy: mean(self.busy.min(self.allocated)),
            running_tasks: mean(self.running),
            runnable_tasks: mean(self.running + self.waiting),
            cpu_cores: (is_known && in_log.cpu).then(|| mean(self.cpu)),
            gc_share: is_known.then(|| (self.gc / self.measured.max(1.0)).min(1.0)),
            heap: sampled(self.heap),
            fullest_heap: sampled(self.fullest_heap),
            input_rate,
            output_rate,
            shuffle_read_rate,
            shuffle_write_rate,
            remote_read_rate,
        }
    }
}

/// The sums of consecutive steps.
pub(super) struct StepSums {
    pub first: usize,
    pub steps: Vec<Sums>,
}

impl StepSums {
    fn over(grid: Grid, span: Span) -> Self {
        let steps = grid.steps_in(span);
        Self { first: *steps.start(), steps: vec![Sums::default(); steps.count()] }
    }

    fn at(&mut self, step: usize) -> &mut Sums {
        let last = self.steps.len() - 1;
        &mut self.steps[step.saturating_sub(self.first).min(last)]
    }

    /// Calls `add` with each step that `span` touches, and the time that it spends there.
    fn spread(&mut self, grid: Grid, span: Span, mut add: impl FnMut(&mut Sums, f64)) {
        for step in grid.steps_in(span) {
            add(self.at(step), span.within(grid.span(step)).length().as_f64());
        }
    }

    fn of_executor(executor: &Executor, grid: Grid) -> Self {
        let mut step_sums = Self::over(grid, executor.life);
        step_sums.spread(grid, executor.life, |sums, time| {
            (sums.alive, sums.allocated) = (time, time * f64::from(executor.cores));
        });
        let mut latest = vec![None; step_sums.steps.len()];
        for sample in &executor.samples {
            let step = grid.step_at(sample.time).saturating_sub(step_sums.first).min(latest.len() - 1);
            step_sums.steps[step].heap = step_sums.steps[step].heap.max(sample.heap);
            latest[step] = Some(sample.heap);
        }
        let mut held = Bytes::ZERO;
        for (sums, latest) in step_sums.steps.iter_mut().zip(latest) {
            sums.heap = if latest.is_some() { sums.heap } else { held };
            (sums.fullest_heap, held) = (sums.heap, latest.unwrap_or(held));
        }
        step_sums
    }

    fn add_task(&mut self, grid: Grid, task: &Task, held: Span, cpus: u32) {
        let (metrics, length) = (&task.metrics, held.length().as_f64());
        let bytes = [metrics.input, metrics.output, metrics.shuffle_read, metrics.shuffle_write, metrics.remote_read];
        self.spread(grid, held, |sums, time| {
            let share = if length > 0.0 { time / length } else { 1.0 };
            sums.running += time;
            sums.busy += time * f64::from(cpus);
            sums.measured += if task.measured.any { time } else { 0.0 };
            sums.cpu += share * metrics.cpu.as_f64() / 1e6;
            sums.gc += share * metrics.gc.as_f64();
            for (sum, bytes) in sums.bytes.iter_mut().zip(bytes) {
                *sum += share * bytes.as_f64();
            }
        });
    }
}

/// Works out one executor's sums at a time: those of thousands of executors at once would take gigabytes.
pub(super) struct ExecutorSums<'a> {
    analysis: &'a Analysis<'a>,
    grid: Grid,
    /// The stage of each task, and its position there.
    tasks: PerExecutor<Vec<(StageIndex, u32)>>,
}

impl<'a> ExecutorSums<'a> {
    pub(super) fn new(analysis: &'a Analysis, grid: Grid) -> Self {
        let mut tasks: PerExecutor<_> = ti_vec![Vec::new(); analysis.run.executors.len()];
        for (position, stage) in analysis.run.stages.iter_enumerated() {
            for (task, at) in stage.tasks.iter().zip(0..) {
                tasks[task.executor].push((position, at));
            }
        }
        Self { analysis, grid, tasks }
    }

    /// The sums over these executors, from the first one's arrival to the last one's end.
    pub(super) fn sum(&self, positions: &[ExecutorIndex]) -> StepSums {
        let lives = positions.iter().map(|&position| self.analysis.run.executors[position].life);
        let mut total = StepSums::over(self.grid, lives.reduce(Span::cover).unwrap_or_default());
        self.add_to(&mut total, positions);
        total
    }

    pub(super) fn add_to(&self, total: &mut StepSums, positions: &[ExecutorIndex]) {
        let Analysis { run, slots, .. } = self.analysis;
        for &position in positions {
            let executor = &run.executors[position];
            let mut own = StepSums::of_executor(executor, self.grid);
            for (stage, at) in self.tasks[position].iter().map(|&(stage, at)| (stage, at as usize)) {
                let (task, cpus) = (&run.stages[stage].tasks[at], run.stages[stage].task_cpus);
                own.add_task(self.grid, task, super::held(task, slots[stage][at]).within(executor.life), cpus);
            }
            for (sums, step) in own.steps.iter().zip(own.first..) {
                total.at(step).add(sums);
            }
        }
    }
}

/// A task waits from its stage's submission to its first launch, or to the stage's end if it never gets one.
pub(super) fn waiting(run: &Run, grid: Grid) -> StepSums {
    let mut step_sums = StepSums::over(grid, run.application.span);
    for stage in &run.stages {
        let firsts = stage.launched().filter(|task| task.attempt == 0).map(|task| task.span.start);
        let (mut since, mut waiting) = (stage.span.start, stage.planned_tasks);
        for until in firsts.chain([stage.span.end]) {
            if until > since {
                step_sums.spread(grid, Span::new(since, until), |sums, time| sums.waiting += time * f64::from(waiting));
            }
            (since, waiting) = (since.max(until), waiting.saturating_sub(1));
        }
    }
    step_sums
}

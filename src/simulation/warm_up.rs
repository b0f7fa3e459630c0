//! The time that an executor's first tasks lose to loading classes and compiling code.
//!
//! ```text
//! executor 1  [###|##| task ][ task ][ task ]      ### once for each executor
//! executor 2  [###|##| task ][ task ][ task ]      ##  once for each executor and stage
//! ```
//!
//! It is taken out of the recorded tasks, and the replay adds it to whichever tasks come first there. So more
//! executors mean more task time.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::workload::TaskWork;
use crate::analysis::Analysis;
use crate::stats::{lower_median, median};
use crate::timeline::{ExecutorIndex, Stage, StageIndex, Task};
use crate::units::{Millis, Timestamp};

/// A stage of one wave has no warm task to compare with. There, warming up is taken to last this many times as long as
/// loading the stage's code, which the log does time; and that many times as long as starting the executor.
const PER_LOADING_TIME: f64 = 9.0;
const PER_EXECUTOR_START: f64 = 2.0;
/// A first wave that is slower than this many loading times, and than its own CPU time, had other reasons.
const MAX_PER_LOADING_TIME: f64 = 10.0;
/// The compiler's threads take the CPU from a task, and are not in its CPU time.
const MAX_PER_CPU_TIME: f64 = 7.0;
const USUAL_PER_CPU_TIME: f64 = 2.0;
/// A task that takes more times its CPU time than this is waiting for something else.
const WAITING_PER_CPU_TIME: f64 = 12.0;
/// In a young JVM, about this much of a first task's CPU time passes before its code is compiled. A JVM is young until
/// its tasks have used that much, or so many stages have run.
const COMPILING_CPU: f64 = 800.0;
const YOUNG_CPU: Millis = Millis::seconds(5);
const MAX_YOUNG_STAGES: usize = 20;
/// More later tasks do not change their median.
const MAX_COMPARED: usize = 1000;
/// Some of every task is real work.
const MAX_SHARE: f64 = 0.9;
const MAX_GUESSED_SHARE: f64 = 0.75;
/// Less is not worth tracking in a replay.
const MIN_WARM_UP: f64 = 20.0;
/// The standard error of a median, in median absolute deviations over the root of the count.
const MEDIAN_ERROR: f64 = 1.86;

/// What loading took a new executor's first tasks beyond what it takes later ones.
pub(super) fn of_executors(analysis: &Analysis) -> Millis {
    let (mut cold, mut later) = (Vec::new(), Vec::new());
    for stage in &analysis.run.stages {
        for (task, position) in stage.launched().zip(0..).filter(|(task, _)| task.succeeded()) {
            if task.span.start < analysis.accounts.warm_since[task.executor] {
                cold.push(task.metrics.deserialize);
            } else if position == 0 {
                later.push(task.metrics.deserialize);
            }
        }
    }
    let extra = lower_median(cold).unwrap_or_default() - lower_median(later).unwrap_or_default();
    if extra.as_f64() < MIN_WARM_UP { Millis::ZERO } else { extra }
}

/// Which of a stage's recorded tasks met a cold executor.
pub(super) struct Coldness<'a> {
    analysis: &'a Analysis<'a>,
    index: StageIndex,
    stage: &'a Stage,
    cold_start: Millis,
    /// When each executor first finished a task of this stage.
    warm_since: FxHashMap<ExecutorIndex, Timestamp>,
}

impl<'a> Coldness<'a> {
    pub(super) fn of(analysis: &'a Analysis<'a>, index: StageIndex, cold_start: Millis) -> Self {
        let stage = &analysis.run.stages[index];
        let mut warm_since = FxHashMap::default();
        for (task, slot) in stage.tasks.iter().zip(&analysis.slots[index]) {
            let end = task.span.start + (task.duration() - Millis(slot.overlap_ms.into()));
            warm_since.entry(task.executor).and_modify(|since: &mut Timestamp| *since = end.min(*since)).or_insert(end);
        }
        Self { analysis, index, stage, cold_start, warm_since }
    }

    pub(super) fn first_wave(&self) -> u32 {
        self.stage.successes().filter(|task| self.is_in_first_wave(task)).count() as u32
    }

    fn is_young(&self) -> bool {
        let most = YOUNG_CPU * self.analysis.accounts.peak_executors.into();
        let earlier = self.analysis.stages.iter().take(self.index.into());
        usize::from(self.index) <= MAX_YOUNG_STAGES
            && earlier.map(|stats| stats.totals.cpu.millis()).sum::<Millis>() < most
    }

    fn is_in_first_wave(&self, task: &Task) -> bool {
        task.span.start < self.warm_since[&task.executor]
    }

    fn executor_start(&self, task: &Task) -> Millis {
        let is_cold = self.is_in_first_wave(task) && task.span.start < self.analysis.accounts.warm_since[task.executor];
        if is_cold { self.cold_start.min(task.duration().scaled(MAX_SHARE)) } else { Millis::ZERO }
    }

    /// Takes warming up out of the tasks, and returns the stage's own.
    pub(super) fn take_from(&self, tasks: &mut [TaskWork]) -> u32 {
        let of_stage = Millis::from_f64(self.of_stage().filter(|&time| time >= MIN_WARM_UP).unwrap_or(0.0)).compact();
        if of_stage == 0 && self.cold_start == Millis::ZERO {
            return 0;
        }
        for work in tasks {
            let task = &self.stage.tasks[work.source as usize];
            work.warm_up = of_stage;
            if self.is_in_first_wave(task) {
                let of_executor = self.executor_start(task).compact();
                work.warm_up = of_stage.min(((f64::from(work.hold) * MAX_SHARE) as u32).saturating_sub(of_executor));
                work.hold = work.hold.saturating_sub(of_executor + work.warm_up);
                work.done = work.done.saturating_sub(of_executor + work.warm_up);
            }
        }
        of_stage
    }

    fn of_stage(&self) -> Option<f64> {
        let (first, later): (Vec<_>, Vec<_>) = self.stage.successes().partition(|task| self.is_in_first_wave(task));
        let of_first = |value: &dyn Fn(&Task) -> Millis| median(first.iter().map(|task| value(task).as_f64()));
        let loading = of_first(&|task| task.metrics.deserialize)?;
        let (time, cpu) = (
            of_first(&|task| task.duration() - self.executor_start(task))?,
            of_first(&|task| task.metrics.cpu.millis())?,
        );
        let executor_start = of_first(&|task| self.executor_start(task))?;
        // Even a warm executor takes time to load a stage's code. Without any, slow first tasks are the data's doing.
        if loading == 0.0 {
            return None;
        }
        if later.is_empty() {
            let own_loading = (loading - executor_start).max(0.0);
            let guess = (own_loading * PER_LOADING_TIME).max(executor_start * PER_EXECUTOR_START);
            if !first[0].measured.cpu {
                return Some(guess.min(time * MAX_GUESSED_SHARE));
            }
            // A task that only waits has no code to compile.
            let stretch = time / cpu.max(1.0);
            let stretch =
                if stretch > WAITING_PER_CPU_TIME { USUAL_PER_CPU_TIME } else { stretch.min(MAX_PER_CPU_TIME) };
            let compiling = if self.is_young() { cpu.min(COMPILING_CPU) * stretch } else { 0.0 };
            let guess = guess.min(own_loading + cpu * stretch).max(compiling);
            return Some(guess.min(time * MAX_GUESSED_SHARE));
        }
        // The last piece of a file is smaller than the others, and so quicker.
        let first_size = median(first.iter().map(|task| task.metrics.records_read() as f64))?;
        let at_that_size = |task: &&Task| {
            let size = task.metrics.records_read() as f64;
            task.duration().as_f64() * if size > 0.0 && size < first_size { first_size / size } else { 1.0 }
        };
        let times = later.iter().take(MAX_COMPARED).map(at_that_size).collect_vec();
        let usual = median(times.iter().copied())?;
        let deviation = median(times.iter().map(|time| (time - usual).abs()))?;
        let error = deviation * MEDIAN_ERROR * (1.0 / first.len() as f64 + 1.0 / times.len() as f64).sqrt();
        let later_loading = median(later.iter().take(MAX_COMPARED).map(|task| task.metrics.deserialize.as_f64()))?;
        let is_significant = time - usual > 2.0 * error;
        let measured = if is_significant { time - usual } else { 0.0 };
        Some(
            measured
                .max(loading - executor_start - later_loading)
                .min(loading * MAX_PER_LOADING_TIME + cpu * MAX_PER_CPU_TIME),
        )
    }
}

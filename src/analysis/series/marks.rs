//! The tasks of a run in no more bars than a chart can hold.
//!
//! ```text
//! slot   [a][b][c][d]  [e][ slow          ][f]
//! bins   |            |            |            |
//! marks  [ 4 tasks  ]  [e][ slow          ][f]     an outlier keeps a bar of its own
//! ```

use std::ops::Range;

use itertools::Itertools;
use typed_index_collections::ti_vec;

use super::{Grid, by_number, held};
use crate::analysis::Analysis;
use crate::timeline::{ExecutorIndex, PerExecutor, Run, StageIndex, Task};
use crate::units::{Millis, Span};

/// More rows than this would be thinner than a line.
const MAX_ROWS: usize = 256;
/// Where tasks must share marks, fewer rows leave more marks for each.
const MAX_MERGED_ROWS: usize = 64;

pub struct TaskMarks<'run> {
    /// Each executor and its rows, in order of id.
    pub executors: Vec<(ExecutorIndex, Range<usize>)>,
    /// Each slot has a row. Otherwise each executor has, or several share one.
    pub by_slot: bool,
    pub marks: Vec<Mark<'run>>,
}

/// A task, or several of one row that started at about the same time.
#[derive(Clone, Copy)]
pub struct Mark<'run> {
    pub row: usize,
    pub span: Span,
    pub tasks: u64,
    /// The time of its tasks, and how many could have run at once in its row.
    busy: Millis,
    slots: usize,
    /// The longest of them, and its stage.
    pub task: &'run Task,
    pub stage: StageIndex,
    pub is_outlier: bool,
}

impl<'run> TaskMarks<'run> {
    /// About `limit` marks at most, of which a fifth are kept for outliers and attempts that did not succeed.
    pub fn new(analysis: &Analysis<'run>, limit: usize) -> Self {
        let run = analysis.run;
        let (lanes, fits) = (lane_counts(analysis), analysis.slots.iter().map(Vec::len).sum::<usize>() <= limit);
        let most_rows = if fits { MAX_ROWS } else { MAX_MERGED_ROWS };
        let by_slot = lanes.iter().sum::<usize>() <= most_rows;
        let executors = rows(run, &lanes, by_slot, most_rows);
        let mut row_slots = vec![0; most_rows];
        for (executor, rows) in &executors {
            row_slots[rows.start] += lanes[*executor];
        }
        let mut first_rows: PerExecutor<_> = ti_vec![0; run.executors.len()];
        for (executor, rows) in &executors {
            first_rows[*executor] = rows.start;
        }
        let (first_rows, row_slots) = (&first_rows, &row_slots);
        let all = || {
            run.stages.iter_enumerated().zip(&analysis.slots).flat_map(move |((position, stage), slots)| {
                stage.tasks.iter().zip(slots).map(move |(task, &slot)| Mark {
                    row: first_rows[task.executor] + if by_slot { slot.lane as usize } else { 0 },
                    span: held(task, slot),
                    tasks: 1,
                    busy: held(task, slot).length(),
                    slots: if by_slot { 1 } else { row_slots[first_rows[task.executor]] },
                    task,
                    stage: position,
                    is_outlier: analysis.stages[position].outlier(task).is_some(),
                })
            })
        };
        if fits {
            return Self { executors, by_slot, marks: all().collect() };
        }

        let is_notable = |mark: &Mark| mark.is_outlier || !mark.task.succeeded();
        let rank = |mark: &Mark| (mark.task.duration(), mark.task.id);
        let kept = all().filter(is_notable).k_largest_by_key(limit / 5, rank).collect_vec();
        let is_kept = |mark: &Mark| is_notable(mark) && kept.last().is_some_and(|least| rank(mark) >= rank(least));
        let rows = executors.last().map_or(1, |(_, rows)| rows.end);
        let grid = Grid::new(run.application.span, (limit - kept.len()) / rows);
        let mut bins: Vec<Option<Mark>> = vec![None; rows * grid.steps()];
        for mark in all().filter(|mark| !is_kept(mark)) {
            let bin = &mut bins[mark.row * grid.steps() + grid.step_at(mark.span.start)];
            *bin = Some(bin.map_or(mark, |earlier| earlier.merged(mark)));
        }
        Self { executors, by_slot, marks: bins.into_iter().flatten().chain(kept).collect() }
    }
}

impl Mark<'_> {
    /// The share of its row's slots that its tasks kept busy.
    pub fn fill(&self) -> f64 {
        self.busy.share_of(self.span.length() * self.slots as u64).min(1.0)
    }

    fn merged(self, other: Self) -> Self {
        let longest = if other.task.duration() > self.task.duration() { other } else { self };
        Self {
            span: self.span.cover(other.span),
            tasks: self.tasks + other.tasks,
            busy: self.busy + other.busy,
            is_outlier: false,
            ..longest
        }
    }
}

fn lane_counts(Analysis { run, slots, .. }: &Analysis) -> PerExecutor<usize> {
    let task_cpus = run.stages.iter().map(|stage| stage.task_cpus).min().unwrap_or(1);
    let mut lanes: PerExecutor<_> =
        run.executors.iter().map(|executor| executor.cores.div_ceil(task_cpus) as usize).collect();
    for (stage, slots) in run.stages.iter().zip(slots) {
        for (task, slot) in stage.tasks.iter().zip(slots) {
            let lanes = &mut lanes[task.executor];
            *lanes = (*lanes).max(slot.lane as usize + 1);
        }
    }
    lanes
}

fn rows(run: &Run, lanes: &PerExecutor<usize>, by_slot: bool, most: usize) -> Vec<(ExecutorIndex, Range<usize>)> {
    let executors = lanes.keys().filter(|&executor| lanes[executor] > 0);
    let executors = executors.sorted_by_key(|&executor| by_number(&run.executors[executor].id)).collect_vec();
    let (mut next, in_a_row) = (0, executors.len().div_ceil(most));
    let rows = executors.into_iter().enumerate().map(|(rank, executor)| {
        let (first, count) = if by_slot { (next, lanes[executor]) } else { (rank / in_a_row, 1) };
        next = first + count;
        (executor, first..next)
    });
    rows.collect()
}

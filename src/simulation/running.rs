//! The tasks that hold a slot, in the order in which they end.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::timeline::StageIndex;
use crate::units::Millis;

/// A task in a slot. The one that ends first is the greatest, for the heap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Running {
    pub until: Millis,
    pub stage: StageIndex,
    pub executor: u32,
    pub share: u32,
}

impl Ord for Running {
    fn cmp(&self, other: &Self) -> Ordering {
        other.until.cmp(&self.until)
    }
}

impl PartialOrd for Running {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A task that ends is nearly always followed by one that starts, and to put the one in place of the other takes half
/// the work of a removal and an insertion. So the task that ended stays on top until something else is asked.
#[derive(Default)]
pub(super) struct RunningTasks {
    heap: BinaryHeap<Running>,
    top_has_ended: bool,
}

impl RunningTasks {
    pub(super) fn start(&mut self, task: Running) {
        if !std::mem::take(&mut self.top_has_ended) {
            self.heap.push(task);
        } else if let Some(mut top) = self.heap.peek_mut() {
            *top = task;
        }
    }

    pub(super) fn next_to_end(&mut self) -> Option<Running> {
        if std::mem::take(&mut self.top_has_ended) {
            self.heap.pop();
        }
        self.heap.peek().copied()
    }

    pub(super) fn end_next(&mut self) -> Option<Running> {
        let task = self.next_to_end();
        self.top_has_ended = task.is_some();
        task
    }
}

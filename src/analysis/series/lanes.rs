//! Lays out work that overlaps in time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use crate::analysis::Slot;
use crate::timeline::Task;
use crate::units::{Millis, Span};

/// The time for which a task had its slot's lane to itself.
pub fn held(task: &Task, slot: Slot) -> Span {
    Span::new(task.span.start, task.span.start + (task.duration() - Millis(slot.overlap_ms.into())))
}

/// For each span, the lowest lane that is free when it starts.
pub fn lanes(spans: impl Iterator<Item = Span>) -> Vec<u32> {
    let in_order = spans.enumerate().sorted_by_key(|&(_, span)| span).collect_vec();
    let mut lanes = vec![0; in_order.len()];
    let (mut taken, mut free) = (BinaryHeap::new(), BinaryHeap::new());
    for (position, span) in in_order {
        while let Some(&Reverse((end, lane))) = taken.peek()
            && end <= span.start
        {
            taken.pop();
            free.push(Reverse(lane));
        }
        lanes[position] = free.pop().map_or(taken.len() as u32, |Reverse(lane)| lane);
        taken.push(Reverse((span.end, lanes[position])));
    }
    lanes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::Timestamp;

    #[test]
    fn a_lane_is_used_again_once_it_is_free() {
        let spans =
            [(0, 10), (12, 20), (5, 15), (15, 16)].map(|(start, end)| Span::new(Timestamp(start), Timestamp(end)));
        assert_eq!(lanes(spans.into_iter()), [0, 0, 1, 1]);
    }
}

//! Tells a thread pool, whose next item goes to whichever thread is free first, from threads with work of their own.
//!
//! In a pool no thread stops while items still wait. Threads with their own lists can look the same by chance; then
//! a loop in their stack trace gives them away.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Action, Interpretation, StartCause};
use crate::timeline::Thread;
use crate::units::Millis;

/// Two threads that end this close together may have reached the queue in either order.
const RACE: Millis = Millis(20);

pub(super) struct ThreadPool {
    /// The first action of each item that had to wait for a thread, in order.
    pub queued: Vec<usize>,
    /// The last action of every item.
    pub item_ends: Vec<usize>,
    /// The action that waited for the pool to drain.
    pub joiner: Option<usize>,
}

pub(super) fn find(
    actions: &[Action],
    causes: &[StartCause],
    joins: &[Vec<usize>],
    interpretation: Interpretation,
) -> Vec<ThreadPool> {
    // Threads that were forked together, by the first of them and the code that they start with.
    let mut fork_groups: BTreeMap<(usize, u64), Vec<usize>> = BTreeMap::new();
    let mut fork_roots: Vec<usize> = (0..actions.len()).collect();
    for (position, cause) in causes.iter().enumerate() {
        if let StartCause::Fork(anchor) = *cause {
            let root = fork_roots[anchor];
            fork_roots[position] = root;
            for head in [root, position] {
                fork_groups.entry((root, actions[head].code)).or_default().push(head);
            }
        }
    }
    let is_head: std::collections::BTreeSet<_> = fork_groups.values().flatten().copied().collect();
    let (mut next, mut awaited_by) = (vec![None; actions.len()], vec![None; actions.len()]);
    for (position, action) in actions.iter().enumerate() {
        let StartCause::End(earlier) = causes[position] else { continue };
        if joins[position].is_empty() && action.thread != Thread::Main && !is_head.contains(&position) {
            next[earlier] = Some(position);
        } else {
            for &end in joins[position].iter().chain([&earlier]) {
                awaited_by[end] = Some(position);
            }
        }
    }

    let pool = |heads: Vec<usize>| {
        let first = &actions[heads[0]];
        let threads = heads
            .iter()
            .unique()
            .map(|&head| std::iter::successors(Some(head), |&action| next[action]).collect_vec())
            .collect_vec();
        let steps = threads.iter().flat_map(|thread| thread.iter().copied().tuple_windows());
        let (mut item_ends, mut queued): (Vec<_>, Vec<_>) =
            steps.filter(|&(_, later)| actions[later].code == first.code).unzip();
        let last_handout = item_ends.iter().map(|&end| actions[end].span.end).max()?;
        let thread_ends = threads.iter().filter_map(|thread| thread.last().copied()).collect_vec();
        let none_stopped_early = thread_ends.iter().all(|&end| actions[end].span.end + RACE >= last_handout);
        let is_pool = match interpretation {
            Interpretation::Likely => !first.in_loop,
            Interpretation::Loose => true,
            Interpretation::Tight => false,
        };
        let last_end = thread_ends.iter().map(|&end| actions[end].span.end).max()?;
        let joiners = thread_ends.iter().filter_map(|&end| awaited_by[end]);
        let last_action = *thread_ends.iter().max()?;
        let joiner = joiners.filter(|&joiner| joiner > last_action && actions[joiner].span.start >= last_end).min();
        item_ends.extend(thread_ends);
        queued.sort_unstable();
        (threads.len() > 1 && none_stopped_early && is_pool).then_some(ThreadPool { queued, item_ends, joiner })
    };
    fork_groups.into_values().filter_map(pool).collect()
}

//! Finds where the driver waited for a thread that no later action continues.
//!
//! ```text
//! round     [a    ]    [c   ]        c and d start together, so the code before them waited for both a and b
//!           [b ]       [d ]
//! background  [export      ]         nothing waits for the export until the steps are over and new code runs
//!           [step][step][step][step][report]
//! ```

use rustc_hash::FxHashMap;

use super::{Action, Interpretation, StartCause, TOGETHER};
use crate::timeline::Thread;
use crate::units::Timestamp;

/// For each action, the earlier ones whose end it waits for, besides its cause.
pub(super) fn find(actions: &[Action], causes: &[StartCause], interpretation: Interpretation) -> Vec<Vec<usize>> {
    let (mut next, mut forks) = (vec![None; actions.len()], vec![false; actions.len()]);
    for (position, cause) in causes.iter().enumerate() {
        match *cause {
            StartCause::Fork(anchor) => forks[anchor] = true,
            StartCause::End(earlier) | StartCause::Tick(earlier) | StartCause::Trigger(earlier) => {
                next[earlier] = Some(position)
            }
            StartCause::ApplicationStart | StartCause::Timer(_) => {}
        }
    }
    let mut joins = vec![Vec::new(); actions.len()];
    let mut unjoined: Vec<usize> = Vec::new();
    let mut last_calls: FxHashMap<u64, Timestamp> = FxHashMap::default();
    let mut rounds: Vec<Timestamp> = Vec::new();
    let (mut last_on_main, mut busy_until) = (None::<usize>, Timestamp::default());
    for (position, action) in actions.iter().enumerate() {
        let now = action.span.start;
        let last_call = last_calls.insert(action.code, now);
        if let StartCause::End(cause) = causes[position] {
            // No other thread is running a job, or between two.
            let is_alone = busy_until <= now;
            let (cause, is_round) = (&actions[cause], forks[position]);
            let main_resumes = action.thread == Thread::Main && cause.thread == Thread::Spawned;
            let waits_for = |end: &Action| {
                let next_round = rounds.partition_point(|&round| round <= end.span.start);
                let outlived_a_round = rounds.get(next_round).is_some_and(|&round| round < end.span.end);
                let is_new_code = last_call.is_none_or(|call| call < end.span.start);
                // Code that follows one of several calls forked together has waited for them all.
                let is_sibling =
                    end.span.start.0.abs_diff(cause.span.start.0) <= TOGETHER.0 && action.code != cause.code;
                let is_sure = end.code == cause.code && (is_round || main_resumes || is_sibling);
                let is_likely =
                    is_round && !outlived_a_round || is_new_code && (is_round || action.thread != Thread::Spawned);
                is_sure
                    || is_alone
                        && (interpretation == Interpretation::Tight
                            || interpretation == Interpretation::Likely && is_likely)
            };
            if is_alone || is_round || main_resumes || action.code != cause.code {
                let has_ended_for = |end: &mut usize| actions[*end].span.end <= now && waits_for(&actions[*end]);
                let recent = unjoined.len().saturating_sub(MAX_UNJOINED);
                joins[position].extend(unjoined.extract_if(recent.., has_ended_for));
            }
            if is_round {
                rounds.push(now);
            }
        }
        // The main thread makes one call at a time, and starts other threads only between its calls.
        let is_started_by_main = causes.get(position + 1) == Some(&StartCause::Fork(position))
            && actions[position + 1].thread == Thread::Main;
        if action.thread == Thread::Main || is_started_by_main {
            joins[position].extend(
                last_on_main.filter(|&main| actions[main].span.end <= now && causes[position].ended() != Some(main)),
            );
        }
        if action.thread == Thread::Main {
            last_on_main = Some(position);
        }
        busy_until = busy_until.max(next[position].map_or(action.span.end, |next| actions[next].span.start));
        if next[position].is_none() {
            unjoined.push(position);
        }
    }
    joins
}

/// Older unjoined actions are left to the application's end, which keeps the search linear.
const MAX_UNJOINED: usize = 256;

//! Finds the likeliest cause of each action's start.
//!
//! ```text
//! thread 1  [a   ]..[c     ]..[e ]     c starts a usual gap after a ends: the same thread went on
//! thread 2  [b      ]..[d ]            b starts with a, and nothing had ended: a fork
//! ```
//!
//! Each explanation is scored by how probable its gap is. Short gaps are likelier than long ones, and a gap that
//! recurs before the same line of code is likelier still.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Action;
use crate::timeline::Thread;
use crate::units::{Millis, Timestamp};

/// Each variant but the first holds an earlier action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    ApplicationStart,
    /// The thread that waited for that action went on.
    End(usize),
    /// A new thread began, some time after that action did.
    Fork(usize),
    /// A timer that fires a fixed time after that action's start, whether or not it has ended.
    Timer(usize),
    /// A loop that sleeps until its next round is due.
    Tick(usize),
    /// The next batch of a stream.
    Trigger(usize),
}

impl Cause {
    /// The action whose end this is.
    pub(super) fn ended(self) -> Option<usize> {
        if let Self::End(action) | Self::Tick(action) | Self::Trigger(action) = self { Some(action) } else { None }
    }
}

/// How many of the latest ends are candidates for a habit, and how many threads may be between two calls at once.
const HABIT_CANDIDATES: usize = 4;
const MAX_OPEN_THREADS: usize = 32;
/// Gaps that differ by less than this, plus a percent, are the same gap.
const JITTER: Millis = Millis(12);
const MIN_PERIOD: Millis = Millis(250);

/// How much less likely each circumstance makes an explanation.
const NEW_THREAD: f64 = 0.3;
const OTHER_CODE: f64 = 0.5;
const OTHER_CONTEXT: f64 = 0.15;
const OTHER_KIND_OF_THREAD: f64 = 0.3;

/// For each line of code: how often it was called, and the sorted gaps that were seen before its calls.
#[derive(Default)]
struct Habits(FxHashMap<u64, (usize, Vec<Millis>)>);

impl Habits {
    fn record(&mut self, action: &Action, earlier: impl IntoIterator<Item = Timestamp>) {
        let (calls, gaps) = self.0.entry(action.code).or_default();
        *calls += 1;
        gaps.extend(earlier.into_iter().map(|time| action.span.start - time));
    }

    fn sort(&mut self) {
        self.0.values_mut().for_each(|(_, gaps)| gaps.sort_unstable());
    }

    /// The share of calls that came after about this gap. One match is the gap itself, and a second may be chance.
    fn share(&self, action: &Action, gap: Millis, jitter: Millis) -> f64 {
        let (calls, gaps) = &self.0[&action.code];
        let matches =
            gaps.partition_point(|&other| other <= gap + jitter) - gaps.partition_point(|&other| other < gap - jitter);
        ((matches as f64 - 1.75) / *calls as f64).clamp(0.0, 1.0)
    }

    /// The probability per millisecond of a gap: by how often it recurs, over a prior that favours no order of
    /// magnitude.
    fn likelihood(&self, action: &Action, since: Timestamp) -> f64 {
        let gap = action.span.start - since;
        let jitter = JITTER + gap.per(100);
        self.share(action, gap, jitter) / (2.0 * jitter.as_f64()) + 1.0 / (7.0 * (gap.as_f64() + 20.0))
    }

    /// The probability per millisecond that a clock set this period. A clock is exact, slow and seldom skips.
    fn regularity(&self, action: &Action, since: Timestamp) -> f64 {
        let period = action.span.start - since;
        let share = self.share(action, period, JITTER);
        if period >= MIN_PERIOD && share >= 0.3 { share / (2.0 * JITTER.as_f64()) } else { 0.0 }
    }
}

pub(super) fn causes(actions: &[Action]) -> Vec<Cause> {
    let ends = actions.iter().map(|action| action.span.end).sorted().collect_vec();
    let (mut after_end, mut after_start, mut periods) = (Habits::default(), Habits::default(), Habits::default());
    let mut last_call = FxHashMap::default();
    let mut previous_calls = Vec::new();
    for (position, action) in actions.iter().enumerate() {
        let ended = &ends[..ends.partition_point(|&end| end <= action.span.start)];
        let previous_call = last_call.insert((action.code, action.stream.clone()), position);
        after_end.record(action, ended.iter().rev().take(HABIT_CANDIDATES).copied());
        after_start.record(action, position.checked_sub(1).map(|previous| actions[previous].span.start));
        periods.record(action, previous_call.map(|previous| actions[previous].span.start));
        previous_calls.push(previous_call);
    }
    [&mut after_end, &mut after_start, &mut periods].into_iter().for_each(Habits::sort);
    let overlaps = actions
        .iter()
        .zip(&previous_calls)
        .filter(|(action, call)| call.is_some_and(|call| actions[call].span.end > action.span.start));
    let overlapping_code: BTreeSet<_> = overlaps.map(|(action, _)| action.code).collect();

    // Actions that no later one has followed yet, by their end.
    let mut open = BTreeSet::<(Timestamp, usize)>::new();
    let (mut last_on_main, mut last_batch) = (None::<usize>, FxHashMap::default());
    let mut causes = Vec::with_capacity(actions.len());
    for (position, action) in actions.iter().enumerate() {
        let on_main =
            last_on_main.filter(|&main| action.thread == Thread::Main && actions[main].span.end <= action.span.start);
        let ended =
            open.range(..=(action.span.start, usize::MAX)).rev().take(MAX_OPEN_THREADS).map(|&(_, earlier)| earlier);
        let continuations = ended.chain(on_main).map(|earlier| {
            (
                Cause::End(earlier),
                after_end.likelihood(action, actions[earlier].span.end) * resemblance(&actions[earlier], action),
            )
        });
        // There is one main thread, so once it has been seen it cannot begin again.
        let previous = position.checked_sub(1).filter(|_| on_main.is_none());
        let is_sole_thread = |&previous: &usize| open.len() == 1 && actions[previous].span.end <= action.span.start;
        let fork = previous.filter(|previous| !is_sole_thread(previous)).map(|previous| {
            (Cause::Fork(previous), after_start.likelihood(action, actions[previous].span.start) * NEW_THREAD)
        });
        let timer = previous_calls[position].map(|previous| {
            let cause =
                if overlapping_code.contains(&action.code) { Cause::Timer(previous) } else { Cause::Tick(previous) };
            (cause, periods.regularity(action, actions[previous].span.start) * NEW_THREAD)
        });
        let explanations = continuations.chain(fork).chain(timer).filter(|&(_, likelihood)| likelihood > 0.0);
        let likeliest = explanations.max_by(|a, b| a.1.total_cmp(&b.1));
        let previous_batch = action.stream.as_ref().and_then(|stream| last_batch.insert(stream, position));
        let cause = match previous_batch {
            Some(batch) if actions[batch].span.end <= action.span.start => Cause::Trigger(batch),
            Some(batch) => Cause::Timer(batch),
            None => likeliest.map_or(Cause::ApplicationStart, |(cause, _)| cause),
        };
        for earlier in cause.ended().into_iter().chain(on_main) {
            open.remove(&(actions[earlier].span.end, earlier));
        }
        open.insert((action.span.end, position));
        last_on_main = if action.thread == Thread::Main { Some(position) } else { last_on_main };
        causes.push(cause);
    }
    causes
}

fn resemblance(earlier: &Action, later: &Action) -> f64 {
    let kinds = [earlier.thread, later.thread];
    let differences = [
        (earlier.code != later.code, OTHER_CODE),
        (earlier.context != later.context, OTHER_CONTEXT),
        (kinds.contains(&Thread::Main) && kinds.contains(&Thread::Spawned), OTHER_KIND_OF_THREAD),
    ];
    differences.into_iter().filter(|&(differs, _)| differs).map(|(_, odds)| odds).product()
}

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
pub(super) enum StartCause {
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

impl StartCause {
    /// The action whose end this is.
    pub(super) fn ended(self) -> Option<usize> {
        if let Self::End(action) | Self::Tick(action) | Self::Trigger(action) = self { Some(action) } else { None }
    }
}

/// How many of the latest ends are candidates for a recurring gap, and how many threads may be between two calls at once.
const RECENT_ENDS: usize = 4;
const MAX_OPEN_THREADS: usize = 32;
/// Gaps that differ by less than this, plus the gap over the divisor, are the same gap: long work varies more.
const JITTER: Millis = Millis(12);
const JITTER_DIVISOR: u64 = 100;
/// Threads that are forked together start within this of each other.
pub const TOGETHER: Millis = Millis(40);
/// Shorter periods also come from a loop of small, equal jobs.
const MIN_PERIOD: Millis = Millis(250);
/// A clock seldom skips, so a period that precedes a smaller share of the calls is a coincidence.
const MIN_PERIOD_SHARE: f64 = 0.3;

/// Of the gaps that match one, the first is that gap itself and the second may be chance.
const CHANCE_MATCHES: f64 = 2.0;
/// Among this few calls, chance has less room, and a second match counts for half.
const FEW_CALLS: usize = 4;
const CHANCE_MATCHES_OF_FEW: f64 = 1.5;
/// The prior is even in the logarithm of the gap plus an offset, which keeps it finite at zero.
const PRIOR_OFFSET_MS: f64 = 20.0;
/// Makes the prior sum to one over gaps of up to about 20 s.
const PRIOR_LOG_RANGE: f64 = 7.0;

// How much less likely each circumstance makes an explanation.

/// Most calls come from a thread that has made one before.
const NEW_THREAD: f64 = 0.3;
/// A thread often goes on to another line, so this is weak evidence.
const OTHER_CODE: f64 = 0.5;
/// A job group or pool is local to a thread, which seldom changes it.
const OTHER_CONTEXT: f64 = 0.15;
/// The main thread and a spawned one follow each other only at a fork or a join.
const OTHER_KIND_OF_THREAD: f64 = 0.3;
/// A thread that was started for one call does not make it again.
const ONE_OFF_AGAIN: f64 = 0.07;
/// Each thread seems to keep a job group or pool of its own, and this explanation would mix them.
const CROSSES_CONTEXTS: f64 = 0.05;
/// The thread sat out a gap in which nothing ran, and someone else went first after it.
const PAST_IDLE_GAP: f64 = 0.25;

/// For each line of code: how often it was called, and the sorted gaps that were seen before its calls.
#[derive(Default)]
struct GapStats(FxHashMap<u64, (usize, Vec<Millis>)>);

impl GapStats {
    fn record(&mut self, action: &Action, earlier: impl IntoIterator<Item = Timestamp>) {
        let (calls, gaps) = self.0.entry(action.code).or_default();
        *calls += 1;
        gaps.extend(earlier.into_iter().map(|time| action.span.start - time));
    }

    fn sort(&mut self) {
        for (_, gaps) in self.0.values_mut() {
            gaps.sort_unstable();
        }
    }

    /// The share of calls that came after about this gap.
    fn share(&self, action: &Action, gap: Millis, jitter: Millis) -> f64 {
        let (calls, gaps) = &self.0[&action.code];
        let matches =
            gaps.partition_point(|&other| other <= gap + jitter) - gaps.partition_point(|&other| other < gap - jitter);
        let by_chance = if *calls <= FEW_CALLS { CHANCE_MATCHES_OF_FEW } else { CHANCE_MATCHES };
        ((matches as f64 - by_chance) / *calls as f64).clamp(0.0, 1.0)
    }

    /// The probability per millisecond of a gap: by how often it recurs, over a prior that favours no order of
    /// magnitude.
    fn likelihood(&self, action: &Action, since: Timestamp) -> f64 {
        let gap = action.span.start - since;
        let jitter = JITTER + gap.per(JITTER_DIVISOR);
        self.share(action, gap, jitter) / (2.0 * jitter.as_f64())
            + 1.0 / (PRIOR_LOG_RANGE * (gap.as_f64() + PRIOR_OFFSET_MS))
    }

    /// The probability per millisecond that a clock set this period. A clock is exact, slow and seldom skips.
    fn regularity(&self, action: &Action, since: Timestamp) -> f64 {
        let period = action.span.start - since;
        let share = self.share(action, period, JITTER);
        if period >= MIN_PERIOD && share >= MIN_PERIOD_SHARE { share / (2.0 * JITTER.as_f64()) } else { 0.0 }
    }
}

/// What the whole run says about each line of code.
#[derive(Default)]
struct CallHistory {
    after_end: GapStats,
    after_start: GapStats,
    periods: GapStats,
    /// For each action, the one before it from the same line.
    previous_calls: Vec<Option<usize>>,
    /// Lines whose calls ran side by side at some time.
    overlapping: BTreeSet<u64>,
    /// For each job group and pool, the last action in it.
    last_in_context: FxHashMap<u64, usize>,
}

impl CallHistory {
    fn new(actions: &[Action]) -> Self {
        let ends = actions.iter().map(|action| action.span.end).sorted().collect_vec();
        let (mut history, mut last_calls) = (Self::default(), FxHashMap::default());
        for (position, action) in actions.iter().enumerate() {
            let now = action.span.start;
            let previous_start = position.checked_sub(1).map(|previous| actions[previous].span.start);
            let previous_call = last_calls.insert((action.code, action.stream.clone()), position);
            let ended = &ends[..ends.partition_point(|&end| end <= now)];
            // Those that start together follow the first of them, and not what that one followed.
            let follows_a_start =
                previous_start.is_some_and(|start| now - start <= TOGETHER && ended.last() <= Some(&start));
            history
                .after_end
                .record(action, ended.iter().rev().take(if follows_a_start { 0 } else { RECENT_ENDS }).copied());
            history.after_start.record(action, previous_start);
            history.periods.record(action, previous_call.map(|call| actions[call].span.start));
            if previous_call.is_some_and(|call| actions[call].span.end > now) {
                history.overlapping.insert(action.code);
            }
            history.previous_calls.push(previous_call);
            history.last_in_context.insert(action.context, position);
        }
        history.after_end.sort();
        history.after_start.sort();
        history.periods.sort();
        history
    }
}

/// The threads as they stand when an action starts.
#[derive(Default)]
struct Threads {
    /// Actions that no later one has followed yet, by their end.
    open: BTreeSet<(Timestamp, usize)>,
    last_on_main: Option<usize>,
    busy_until: Timestamp,
    /// When the last idle gap ended.
    resumed: Timestamp,
}

impl Threads {
    /// The main thread's last action, if this one is its next.
    fn on_main(&self, actions: &[Action], action: &Action) -> Option<usize> {
        self.last_on_main.filter(|&main| action.thread == Thread::Main && actions[main].span.end <= action.span.start)
    }

    fn likeliest(&self, actions: &[Action], position: usize, history: &CallHistory) -> StartCause {
        let (action, now) = (&actions[position], actions[position].span.start);
        let on_main = self.on_main(actions, action);
        let ended = self.open.range(..=(now, usize::MAX)).rev().take(MAX_OPEN_THREADS).map(|&(_, earlier)| earlier);
        let has_own_thread = ended.clone().any(|earlier| actions[earlier].context == action.context);
        let continuations = ended.chain(on_main).map(|earlier| {
            let (other, is_main) = (&actions[earlier], Some(earlier) == on_main);
            let idle_gap =
                if other.span.end < self.resumed && !is_main && !action.in_loop { PAST_IDLE_GAP } else { 1.0 };
            let goes_on_elsewhere =
                other.context != action.context && history.last_in_context[&other.context] > position;
            let odds = resemblance(other, action)
                * idle_gap
                * if goes_on_elsewhere && !is_main { CROSSES_CONTEXTS } else { 1.0 };
            (StartCause::End(earlier), history.after_end.likelihood(action, other.span.end) * odds)
        });
        let fork = position.checked_sub(1).filter(|_| self.busy_until > now).and_then(|previous| {
            let other = &actions[previous];
            // The main thread cannot begin again, but it can go on from where it started another thread.
            let odds = match on_main {
                Some(main) if other.is_one_off && other.span.start >= actions[main].span.end => 1.0,
                Some(_) => return None,
                None if has_own_thread && other.context != action.context => CROSSES_CONTEXTS * NEW_THREAD,
                // A thread that loops has most likely been here before.
                None if action.in_loop && other.context == action.context && now - other.span.start > TOGETHER => {
                    NEW_THREAD * NEW_THREAD
                }
                None => NEW_THREAD,
            };
            Some((StartCause::Fork(previous), history.after_start.likelihood(action, other.span.start) * odds))
        });
        let timer = history.previous_calls[position].map(|previous| {
            let cause = if history.overlapping.contains(&action.code) {
                StartCause::Timer(previous)
            } else {
                StartCause::Tick(previous)
            };
            (cause, history.periods.regularity(action, actions[previous].span.start) * NEW_THREAD)
        });
        let explanations = continuations.chain(fork).chain(timer).filter(|&(_, likelihood)| likelihood > 0.0);
        explanations.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(StartCause::ApplicationStart, |(cause, _)| cause)
    }

    fn start(&mut self, actions: &[Action], position: usize, cause: StartCause) {
        let action = &actions[position];
        for earlier in cause.ended().into_iter().chain(self.on_main(actions, action)) {
            self.open.remove(&(actions[earlier].span.end, earlier));
        }
        self.open.insert((action.span.end, position));
        if action.thread == Thread::Main {
            self.last_on_main = Some(position);
        }
        if self.busy_until <= action.span.start {
            self.resumed = action.span.start;
        }
        self.busy_until = self.busy_until.max(action.span.end);
    }
}

pub(super) fn causes(actions: &[Action]) -> Vec<StartCause> {
    let (history, mut threads, mut last_batches) =
        (CallHistory::new(actions), Threads::default(), FxHashMap::default());
    let causes = actions.iter().enumerate().map(|(position, action)| {
        let cause = match action.stream.as_ref().and_then(|stream| last_batches.insert(stream, position)) {
            Some(batch) if actions[batch].span.end <= action.span.start => StartCause::Trigger(batch),
            Some(batch) => StartCause::Timer(batch),
            None => threads.likeliest(actions, position, &history),
        };
        threads.start(actions, position, cause);
        cause
    });
    causes.collect()
}

fn resemblance(earlier: &Action, later: &Action) -> f64 {
    let kinds = [earlier.thread, later.thread];
    let differences = [
        (earlier.code != later.code, OTHER_CODE),
        (earlier.code == later.code && later.is_one_off, ONE_OFF_AGAIN),
        (earlier.context != later.context, OTHER_CONTEXT),
        (kinds.contains(&Thread::Main) && kinds.contains(&Thread::Spawned), OTHER_KIND_OF_THREAD),
    ];
    differences.into_iter().filter(|&(differs, _)| differs).map(|(_, odds)| odds).product()
}

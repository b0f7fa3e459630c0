//! Shares the cores and the memory among logs.
//!
//! Each thread takes the largest log that is left, so that no large one is begun when the others are done. A log gets
//! helper threads in proportion to its share of what is left, and downloads begin ahead of their turn.

use std::cmp::Reverse;
use std::sync::{Condvar, Mutex, PoisonError};

use itertools::Itertools;

use crate::source::{File, Log};

/// The text of the logs that are read at once. A run takes roughly a tenth of its text in memory.
const TEXT_BUDGET: u64 = 16 << 30;
/// A larger log counts as this, which leaves room for small ones but not for a second of its kind.
const MAX_WEIGHT: u64 = TEXT_BUDGET / 4 * 3;
/// About what Spark's codecs make of an event log.
const COMPRESSION: u64 = 12;
const UNKNOWN_TEXT: u64 = 64 << 20;

fn text_size(log: &Log) -> u64 {
    let of_part = |part: &File| {
        let factor = if crate::source::final_name(part.name()).contains('.') { COMPRESSION } else { 1 };
        part.size.map_or(UNKNOWN_TEXT, |size| size.saturating_mul(factor))
    };
    log.parts.iter().map(of_part).fold(0, u64::saturating_add).clamp(1, MAX_WEIGHT)
}

struct Queue<'a> {
    /// Largest first, with their weights.
    logs: Vec<(&'a Log, u64)>,
    threads: usize,
    state: Mutex<State>,
    freed: Condvar,
}

#[derive(Default)]
struct State {
    next: usize,
    prefetched: usize,
    /// The weight of the logs being read, and of those with the ones yet to come.
    held: u64,
    left: u64,
}

impl<'a> Queue<'a> {
    /// The next log, its weight and its threads, once there is memory for it.
    fn take(&self) -> Option<(&'a Log, u64, usize)> {
        let is_full =
            |state: &mut State| self.logs.get(state.next).is_some_and(|(_, weight)| state.held + weight > TEXT_BUDGET);
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let mut state = self.freed.wait_while(state, is_full).unwrap_or_else(PoisonError::into_inner);
        let &(log, weight) = self.logs.get(state.next)?;
        state.next += 1;
        state.held += weight;
        state.prefetched = state.prefetched.max(state.next);
        while let Some(file) = self.logs.get(state.prefetched).and_then(|(log, _)| log.parts.first())
            && state.prefetched - state.next < file.content.downloads_at_once()
        {
            file.content.prefetch();
            state.prefetched += 1;
        }
        // Logs that wait for memory leave their threads to those that have it.
        let fitting = (TEXT_BUDGET / weight).min(state.left / weight).clamp(1, self.threads as u64);
        Some((log, weight, self.threads.div_ceil(fitting as usize)))
    }

    fn release(&self, weight: u64) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.held -= weight;
        state.left -= weight;
        self.freed.notify_all();
    }
}

/// The results of `read`, which is given each log and its number of threads, in no order.
pub fn each<T: Send>(logs: &[&Log], read: impl Fn(&Log, usize) -> T + Sync) -> Vec<T> {
    let logs =
        logs.iter().map(|&log| (log, text_size(log))).sorted_by_key(|&(_, weight)| Reverse(weight)).collect_vec();
    let state = Mutex::new(State { left: logs.iter().map(|(_, weight)| weight).sum(), ..State::default() });
    let queue = Queue { logs, threads: rayon::current_num_threads(), state, freed: Condvar::new() };
    // On the pool's own threads, the parallel steps of a small log's analysis are plain calls.
    let results = rayon::broadcast(|_| {
        let work = |(log, weight, threads)| {
            let result = read(log, threads);
            queue.release(weight);
            result
        };
        std::iter::from_fn(|| queue.take()).map(work).collect_vec()
    });
    results.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    use super::*;

    /// Each log's size, its threads, and how many logs were open with it.
    fn schedule(sizes: &[u64]) -> Vec<(u64, usize, u64)> {
        let content = Arc::new(PathBuf::new());
        let file = |&size| File {
            path: "a".into(),
            size: Some(size),
            modified: None,
            version: None,
            content: content.clone(),
        };
        let (logs, open) = (crate::source::group(sizes.iter().map(file).collect()), AtomicU64::new(0));
        let read = |log: &Log, threads| {
            open.fetch_add(1, SeqCst);
            std::thread::sleep(std::time::Duration::from_millis(2));
            (log.size().unwrap(), threads, open.fetch_sub(1, SeqCst))
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        pool.install(|| each(&logs.iter().collect_vec(), read))
    }

    #[test]
    fn a_huge_log_among_small_ones_gets_every_thread() {
        let done = schedule(&[[1000; 20].as_slice(), &[1 << 30]].concat());
        assert_eq!(done.len(), 21);
        assert!(done.iter().any(|&(size, threads, _)| (size, threads) == (1 << 30, 4)));
        assert!(done.iter().filter(|&&(_, threads, _)| threads == 1).count() >= 17);
    }

    #[test]
    fn logs_that_fill_the_memory_are_read_one_at_a_time() {
        assert_eq!(schedule(&[1 << 40; 6]), [(1 << 40, 4, 1); 6]);
    }
}

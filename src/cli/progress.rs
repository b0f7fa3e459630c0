//! A progress bar for reads that take long enough to notice.

use std::io::IsTerminal;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::load::Progress;

const PATIENCE: Duration = Duration::from_millis(500);

/// Appears on a terminal after half a second, and leaves no trace.
pub(super) struct ReadProgress {
    started: Option<Instant>,
    total: OnceLock<u64>,
    read: AtomicU64,
    bar: OnceLock<ProgressBar>,
}

impl ReadProgress {
    pub(super) fn new() -> Self {
        let started = std::io::stderr().is_terminal().then(Instant::now);
        Self { started, total: OnceLock::new(), read: AtomicU64::new(0), bar: OnceLock::new() }
    }

    fn new_bar(&self) -> ProgressBar {
        let (bar, template) = match self.total.get() {
            Some(&total) => (ProgressBar::new(total), "Reading {bar:30} {bytes} of {total_bytes}, {eta} left"),
            None => (ProgressBar::no_length(), "Reading {bytes}, {bytes_per_sec}"),
        };
        bar.with_style(ProgressStyle::with_template(template).expect("the template is a constant"))
            .with_finish(ProgressFinish::AndClear)
    }
}

impl Progress for ReadProgress {
    fn begin(&self, total: Option<u64>) {
        total.into_iter().for_each(|total| _ = self.total.set(total));
    }

    fn advance(&self, bytes: u64) {
        let read = self.read.fetch_add(bytes, Relaxed) + bytes;
        if self.started.is_some_and(|started| started.elapsed() > PATIENCE) {
            self.bar.get_or_init(|| self.new_bar()).set_position(read);
        }
    }
}

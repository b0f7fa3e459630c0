//! A progress bar for reads that take long enough to notice.

use std::io::IsTerminal;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};

use crate::load::Progress;
use crate::words::number;

const PATIENCE: Duration = Duration::from_millis(500);

/// Appears on a terminal after half a second, and leaves no trace.
#[derive(Default)]
pub(super) struct ReadProgress {
    started: Option<Instant>,
    bytes: Count,
    logs: Count,
    bar: OnceLock<ProgressBar>,
}

#[derive(Default)]
struct Count {
    total: OnceLock<u64>,
    done: AtomicU64,
}

impl ReadProgress {
    pub(super) fn new() -> Self {
        Self { started: std::io::stderr().is_terminal().then(Instant::now), ..Self::default() }
    }

    fn new_bar(&self) -> ProgressBar {
        let template = match (self.bytes.total.get(), self.logs.total.get()) {
            (Some(_), _) => "Reading {bar:20} {bytes} of {total_bytes}, {msg}{eta} left",
            (None, Some(_)) => "Reading {bar:20} {msg}{eta} left",
            (None, None) => "Reading {bytes}, {bytes_per_sec}",
        };
        let bar = self.measure().total.get().map_or_else(ProgressBar::no_length, |&total| ProgressBar::new(total));
        bar.with_style(ProgressStyle::with_template(template).expect("the template is a constant"))
            .with_finish(ProgressFinish::AndClear)
    }

    /// A History Server tells no sizes, so there the time left goes by logs.
    fn measure(&self) -> &Count {
        if self.bytes.total.get().is_none() && self.logs.total.get().is_some() { &self.logs } else { &self.bytes }
    }

    fn show(&self) {
        if self.started.is_none_or(|started| started.elapsed() < PATIENCE) {
            return;
        }
        let bar = self.bar.get_or_init(|| self.new_bar());
        bar.set_position(self.measure().done.load(Relaxed));
        if let Some(&logs) = self.logs.total.get() {
            let bytes =
                self.bytes.total.get().is_none().then(|| format!("{}, ", HumanBytes(self.bytes.done.load(Relaxed))));
            let done = number(self.logs.done.load(Relaxed));
            bar.set_message(format!("{}{done} of {} logs, ", bytes.unwrap_or_default(), number(logs)));
        }
    }
}

impl Progress for ReadProgress {
    fn begin(&self, total: Option<u64>) {
        if let Some(total) = total {
            self.bytes.total.get_or_init(|| total);
        }
    }

    fn advance(&self, bytes: u64) {
        self.bytes.done.fetch_add(bytes, Relaxed);
        self.show();
    }
    fn begin_logs(&self, logs: u64) {
        self.logs.total.get_or_init(|| logs);
    }

    fn finish_log(&self) {
        self.logs.done.fetch_add(1, Relaxed);
        self.show();
    }
}

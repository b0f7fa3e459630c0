//! The HTML report, the trace and CSV exports, and `--redact`. `browser/` tests the page in Chromium.

#[path = "../common/mod.rs"]
mod common;
mod exports;
mod page;
mod series;
mod sharing;

use std::path::Path;

use emberlens::load::Run;

fn load(log: &Path) -> Run {
    emberlens::load::load(log, &Default::default()).unwrap()
}

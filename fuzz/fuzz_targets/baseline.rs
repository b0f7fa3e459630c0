//! Any bytes as a baseline file or saved report, held against a real run in both directions.
#![no_main]

use std::sync::LazyLock;

use emberlens::internals::{Profile, read_baselines};

static REAL: LazyLock<Profile> =
    LazyLock::new(|| read_baselines(include_bytes!("../../testdata/baselines/report-v1.json")).unwrap().remove(0));

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    for run in read_baselines(file).unwrap_or_default() {
        emberlens_fuzz::compare(run.clone(), REAL.clone());
        emberlens_fuzz::compare(REAL.clone(), run);
    }
});

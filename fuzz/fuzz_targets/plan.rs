//! Any bytes as the plan of a query that ran a task, through the rules and redaction.
#![no_main]

use emberlens::internals::{Profile, Redactor};

const AROUND: &str = include_str!("../around-a-plan.ndjson");

libfuzzer_sys::fuzz_target!(|plan: &[u8]| {
    let (before, after) = AROUND.split_once("\"PLAN\"").unwrap();
    let mut run = emberlens_fuzz::run_of(&[before.as_bytes(), plan, after.as_bytes()].concat());
    let profile = Profile::of_run(&run, &Default::default(), &[]);
    Redactor::default().redact(&mut run);
    emberlens_fuzz::compare(profile, Profile::of_run(&run, &Default::default(), &[]));
});

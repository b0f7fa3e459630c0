//! Events into the timeline, and on through the simulator, the rules and the formats.
#![no_main]

libfuzzer_sys::fuzz_target!(|log: &[u8]| emberlens_fuzz::analyze(&emberlens_fuzz::run_of(log)));

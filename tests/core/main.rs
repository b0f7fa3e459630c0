//! Reading logs, the report, the simulator and the rules, mostly through the binary.

#[path = "../common/mod.rs"]
mod common;

mod damage;
mod docs;
mod examples;
mod findings;
mod hostile;
mod limits;
mod output;
mod reading;
mod real_logs;
mod secrets;
mod simulation;
mod synthetic;
mod timeline;

/// The same cases on every run, and few enough to be quick.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}

//! Any text as emberlens.toml.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| drop(emberlens::cli::check_settings(text)));

//! Any text as emberlens.toml.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = emberlens::Config::parse(text, "emberlens.toml".as_ref());
});

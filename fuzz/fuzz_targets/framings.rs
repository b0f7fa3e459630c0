//! Any bytes, in any codec, whole or as a file that grows.
#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    for step in [usize::MAX, file.len() / 3 + 1] {
        emberlens_fuzz::read(file, step, drop);
    }
});

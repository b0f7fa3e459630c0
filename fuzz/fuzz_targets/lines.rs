//! Where a plain file is cut into pieces changes neither its events nor its counted damage.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    // An event first, so that the text is taken for neither a codec nor another kind of file.
    let file = [br#"{"Event":"SparkListenerLogStart"}"#, &b"\n"[..], text].concat();
    let read = |step| {
        let mut events = String::new();
        let tally = emberlens_fuzz::read(&file, step, |event| events += &format!("{event:?}"));
        (tally, events)
    };
    assert_eq!(read(usize::MAX), read(file.len() / 5 + 1));
});

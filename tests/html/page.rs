use crate::common::{Output, Scratch, emberlens, report, run};

const DEMO: &str = "testdata/jobs/demo.zstd";

#[test]
fn the_page_has_the_reports_words_and_refers_to_nothing_outside_itself() {
    let (page, report) = (run(&[DEMO, "--format", "html"]).stdout, report(DEMO));
    let text = page.replace("&#34;", "\"").replace("&#39;", "'");
    for words in [&report["verdict"], &report["findings"][0]["title"], &report["stages"][0]["label"]] {
        assert!(text.contains(words.as_str().unwrap()), "{words}");
    }
    assert!(page.contains("default-src 'none'") && !page.contains(" src="));
    assert!(page.split(" href=\"").skip(1).all(|address| address.starts_with('#') || address.starts_with("data:")));
}

#[test]
fn the_same_log_gives_the_same_page() {
    let page = run(&[DEMO, "--format", "html"]).stdout;
    assert!(page.starts_with("<!doctype html>") && page.contains("orders-daily"));
    assert!(page == run(&[DEMO, "--format", "html", "--threads", "1"]).stdout);
}

#[test]
fn markup_from_a_log_is_escaped() {
    let page = run(&["testdata/jobs/secrets.zstd", "--format", "html"]).stdout;
    assert!(page.contains("onerror=alert(1)") && !page.contains("<img"));
}

#[test]
fn open_takes_no_other_format() {
    let refused = run(&[DEMO, "--open", "--format", "json"]);
    assert_eq!(refused.code, 2);
    assert!(refused.stderr.contains("--open shows the HTML report"));
}

#[cfg(target_os = "linux")]
#[test]
fn open_hands_the_written_page_to_the_desktop() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = Scratch::new();
    let (opener, record) =
        (scratch.file("xdg-open", "#!/bin/sh\necho \"$1\" > \"$0.log\"\n"), scratch.path().join("xdg-open.log"));
    std::fs::set_permissions(opener, std::fs::Permissions::from_mode(0o755)).unwrap();
    let output =
        Output::of(emberlens().args([DEMO, "--open"]).env("PATH", scratch.path()).env("TMPDIR", scratch.path()));
    assert_eq!((output.code, &*output.stdout), (0, ""));

    let mut tries = (0..500).map(|_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        std::fs::read_to_string(&record).unwrap_or_default()
    });
    let opened = tries.find(|line| line.ends_with('\n')).expect("the opener was never called");
    assert!(std::fs::read_to_string(opened.trim()).unwrap().starts_with("<!doctype html>"));
}

//! Runs the binary on our own logs, whole or changed line by line.
#![allow(dead_code, reason = "each test binary uses its own part of this")]

use std::io::Write;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

pub fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name)
}

/// A folder of the logs that are not bundled. Without `../shared`, it says that the test is skipped. If only the logs
/// are missing, the test fails.
pub fn shared_logs(folder: &str) -> Option<PathBuf> {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
    if !shared.is_dir() {
        // The harness would hide what `eprintln!` says in a test that passes.
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        _ = writeln!(std::io::stderr(), "SKIPPED: {test}, since ../shared is absent");
        return None;
    }
    Some(shared.join("logs").join(folder))
}

/// The binary, with no setting of the machine that could change what it prints or whom it contacts.
pub fn emberlens() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_emberlens"));
    command.env_clear().current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("exit {}: {}", self.code, self.stderr))
    }
}

pub fn run(args: &[&str]) -> Output {
    Output::of(emberlens().args(args))
}

pub fn report(log: impl AsRef<Path>) -> Value {
    Output::of(emberlens().arg(log.as_ref()).args(["--format", "json"])).json()
}

/// The lines of a plain or zstd log in `testdata/`.
pub fn lines(name: &str) -> Vec<String> {
    let bytes = std::fs::read(testdata(name)).unwrap();
    let text = if name.ends_with(".zstd") { zstd::decode_all(&bytes[..]).unwrap() } else { bytes };
    String::from_utf8(text).unwrap().lines().map(str::to_owned).collect()
}

/// Whether a line is an event whose class ends in `name`.
pub fn is_event(line: &str, name: &str) -> bool {
    let class = line.split_once(r#""Event":""#).and_then(|(_, rest)| rest.split('"').next());
    class.is_some_and(|class| class.ends_with(name))
}

/// Changes each event of one kind.
pub fn edit(lines: &mut [String], name: &str, mut change: impl FnMut(&mut Value)) {
    for line in lines.iter_mut().filter(|line| is_event(line, name)) {
        let mut event = serde_json::from_str(line).unwrap();
        change(&mut event);
        *line = event.to_string();
    }
}

/// A folder that is deleted with it.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn log(&self, name: &str, lines: &[String]) -> PathBuf {
        self.file(name, lines.join("\n") + "\n")
    }
}

pub fn report_of(lines: &[String]) -> Value {
    report(Scratch::new().log("app", lines))
}

/// The same cases on every run, and few enough to be quick.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

pub fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut packed = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

pub fn xz(bytes: &[u8]) -> Vec<u8> {
    let mut packed = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

pub fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, *content).unwrap();
    }
    archive.into_inner().unwrap()
}

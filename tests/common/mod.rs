//! Runs the binary on our own logs, whole or changed line by line.
#![allow(dead_code, reason = "each test binary uses its own part of this")]

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

pub fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name)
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

//! Starts real servers on loopback, and stops them with the test.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::common::Scratch;

pub fn wait_for(what: &str, mut is_there: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_there() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A program with nothing of this machine's settings but the way to find it and Java.
pub fn program(name: &str, home: &Scratch) -> Command {
    let mut command = Command::new(name);
    let kept = std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "JAVA_HOME");
    command.env_clear().envs(kept).env("HOME", home.path()).env("SPARK_LOCAL_IP", "127.0.0.1").current_dir(home.path());
    command
}

pub struct Service {
    pub port: u16,
    #[cfg_attr(not(feature = "remote"), expect(dead_code, reason = "it only has to outlive the process"))]
    pub home: Scratch,
    process: Child,
}

impl Service {
    /// `set_up` is given a free port. The program's working folder is its own to fill.
    pub fn start(name: &str, set_up: impl FnOnce(&mut Command, u16)) -> Self {
        let (home, port) = (Scratch::new(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        let mut command = program(name, &home);
        set_up(command.stdout(Stdio::null()).stderr(Stdio::null()), port);
        let process =
            command.spawn().unwrap_or_else(|error| panic!("{name}: {error}; .ci/checks/stores.sh installs it"));
        let service = Self { port, home, process };
        wait_for(name, || TcpStream::connect(("127.0.0.1", port)).is_ok());
        service
    }
}

pub fn address(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

/// The body of a successful answer.
pub fn get(url: &str) -> Option<String> {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    agent.get(url).call().ok()?.body_mut().read_to_string().ok()
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = (self.process.kill(), self.process.wait());
    }
}

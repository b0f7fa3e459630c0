//! `emberlens watch`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::config::ConfigArgs;
use super::output::{self, OutputArgs};
use super::target::{Monitor, TargetArgs};
use super::{Exit, values};
use crate::export::delivery::Receiver;
use crate::units::Millis;
use crate::watch::{Console, Server, Session, StateFile, WatchOptions, Watcher};

const GMETAD_PATIENCE: Millis = Millis::seconds(80);

const EXAMPLES: &str = "\
Examples:
  emberlens watch /var/log/spark/apps       serves http://127.0.0.1:9478/metrics
  emberlens watch s3://logs/spark/ --listen 0.0.0.0:9478 --interval 1m
  emberlens watch DIR --to datadog --send localhost --spark-names
  emberlens watch DIR --to ganglia --send gmond-host
  emberlens watch DIR --once --since 7d     prints last week's applications

An object store shows only closed files and rolled parts, so a running application appears there late or not at all.";

const DEFAULT_ADDRESS: &str = "127.0.0.1:9478";
const SIGNAL_CHECK: Duration = Duration::from_millis(200);
/// A first poll may have gigabytes to catch up with.
const MIN_PATIENCE: Duration = Duration::from_secs(600);

/// Follow a log directory, and serve or send the metrics of its applications as they run
#[derive(clap::Args, Clone)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The directory that spark.eventLog.dir names: a folder or an object store's URL
    path: PathBuf,
    /// Where to serve /metrics and /healthz [default: 127.0.0.1:9478, unless --to, -o or --once is given]
    #[arg(long, value_name = "[HOST:]PORT", conflicts_with = "once")]
    listen: Option<String>,
    /// Send to this system at each interval
    #[arg(long, value_enum, value_name = "TARGET", ignore_case = true)]
    to: Option<Monitor>,
    /// The time between polls
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = interval)]
    interval: Millis,
    /// How long an application stays once it has ended
    #[arg(long, value_name = "TIME", default_value = "15m", value_parser = values::duration)]
    keep: Millis,
    /// Of the logs that are there when watching begins, take in those written this recently [default: as --keep]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    since: Option<Millis>,
    /// Take a driver for dead once its unfinished log has not grown for this long
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = values::duration)]
    stale_after: Millis,
    /// Where to remember the applications that were dealt with [default: under ~/.local/state/emberlens]
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Poll once and exit
    #[arg(long)]
    once: bool,
    /// Replace the names of applications, hosts, streams and clusters in metrics, and keep paths out of messages
    #[arg(long)]
    redact: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    config: ConfigArgs,
}

fn interval(text: &str) -> Result<Millis, String> {
    let is_sensible = |time: &Millis| (Millis(10)..=Millis::seconds(24 * 3600)).contains(time);
    Some(values::duration(text)?).filter(is_sensible).ok_or_else(|| "expected between 10ms and 24h".to_owned())
}

impl Args {
    fn has_target(&self) -> bool {
        self.to.is_some() || self.output.output.is_some() || self.once
    }

    fn prints(&self) -> bool {
        self.has_target() && !self.target.delivers()
    }

    fn options(&self) -> anyhow::Result<WatchOptions> {
        Ok(WatchOptions {
            location: self.path.clone(),
            keep: self.keep,
            since: self.since.unwrap_or(self.keep),
            stale_after: self.stale_after,
            per_executor: self.target.naming()?.per_executor,
            per_host: self.to == Some(Monitor::Ganglia),
            report: self.config.load()?.options,
            redactor: self.redact.then(Arc::default),
        })
    }

    fn server(&self) -> anyhow::Result<Option<Server>> {
        let Some(address) = self.listen.as_deref().or((!self.has_target()).then_some(DEFAULT_ADDRESS)) else {
            return Ok(None);
        };
        let port = address.trim_start_matches(':').parse::<u16>();
        let address = port.map_or(address.to_owned(), |port| format!("127.0.0.1:{port}"));
        let patience = MIN_PATIENCE.max(Duration::from_millis(self.interval.0) * 3);
        let server = Server::start(&address, patience).with_context(|| format!("cannot listen on {address}"))?;
        output::diagnostic(format_args!("serving http://{}/metrics", server.address));
        Ok(Some(server))
    }

    /// A preview must not use up what a later delivery is to send.
    fn state_file(&self) -> Option<StateFile> {
        let is_preview = self.prints() && self.output.file().is_none();
        let purpose = (self.to, &self.target.send, &self.listen, self.output.file());
        match &self.state {
            _ if is_preview => None,
            Some(path) => Some(StateFile(path.clone())),
            None => StateFile::usual(&self.path, &format!("{purpose:?}")),
        }
    }
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT] {
        // A second signal does not wait.
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&stop))?;
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    let session = open(args)?;
    let delivering = Arc::clone(&session.delivering);
    let once = args.once;
    let (ended, end) = mpsc::channel();
    thread::spawn(move || {
        let ending = if once { session.once() } else { session.follow().map(|never| match never {}) };
        // Nobody listens once a signal has ended the wait.
        let _ = ended.send(ending.map(|unreadable| if unreadable > 0 { Exit::Partial } else { Exit::Done }));
    });
    while !stop.load(Relaxed) {
        match end.recv_timeout(SIGNAL_CHECK) {
            Err(RecvTimeoutError::Timeout) => {}
            ending => return ending.map_err(|_| anyhow!("watching stopped on an internal error"))?,
        }
    }
    // Kept until the process ends, so that no further delivery starts.
    std::mem::forget(delivering.lock());
    Ok(Exit::Done)
}

fn open(args: &Args) -> anyhow::Result<Session> {
    ensure!(args.path.as_os_str() != "-", "watch follows a directory; for standard input use `emberlens export -`");
    args.output.refuse_overwrite(&args.path)?;
    let mut sender = args.target.sender(args.to.unwrap_or(Monitor::Prometheus), args.interval, args.keep)?;
    if let Receiver::Pushgateway { by_run, .. } = &mut sender.receiver {
        *by_run = true;
    }
    if args.to == Some(Monitor::Ganglia) && args.interval >= GMETAD_PATIENCE {
        output::warn(&["gmetad counts a host as down after 80s without a packet; use a shorter --interval".into()]);
    }
    let (options, state) = (args.options()?, args.state_file());
    let mut ledger = state.as_ref().map(StateFile::load).transpose()?.unwrap_or_default();
    match &state {
        Some(state) if args.state.is_some() => state.save(&mut ledger)?,
        None if !args.prints() => {
            output::warn(&["without a home folder or --state, a restart forgets what was sent".into()])
        }
        _ => {}
    }
    Ok(Session {
        watcher: Watcher::new(options, ledger),
        sender,
        delivers: args.target.delivers(),
        server: args.server()?,
        state,
        console: Box::new(args.clone()),
        delivering: Arc::default(),
    })
}

impl Console for Args {
    fn message(&self, message: &str) {
        output::diagnostic(format_args!("{message}"));
    }

    fn metrics(&self, is_due: bool, content: &dyn Fn(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
        if self.prints() && (is_due || self.output.file().is_some()) { self.output.write(content) } else { Ok(()) }
    }
}

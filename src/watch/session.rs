//! Polls at each interval, and hands what it finds to a receiver, a server and a console.

use std::convert::Infallible;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::{Server, StateFile, WatchStep, Watcher};
use crate::export::delivery::Sender;

/// Whoever started the watching.
pub trait Console: Send {
    fn message(&self, message: &str);

    /// Offers the present metrics, when the interval `is_due` and when an application has ended.
    fn metrics(&self, is_due: bool, content: &dyn Fn(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()>;
}

pub struct Session {
    pub watcher: Watcher,
    pub sender: Sender,
    /// Otherwise the sender only names and encodes the metrics.
    pub delivers: bool,
    pub server: Option<Server>,
    pub state: Option<StateFile>,
    pub console: Box<dyn Console>,
    /// Held from a delivery until it is on record, so that a signal cannot come between the two.
    pub delivering: Arc<Mutex<()>>,
}

impl Session {
    /// Polls and publishes once, and counts the logs that could not be read.
    pub fn once(mut self) -> anyhow::Result<u64> {
        self.watcher.poll()?;
        self.watcher.collect(None);
        self.publish(true)?;
        Ok(self.watcher.health.errors(WatchStep::Read))
    }

    pub fn follow(mut self) -> anyhow::Result<Infallible> {
        let mut started = Instant::now();
        // A wrong path is a mistake to report now; later the same failure is an outage to sit out.
        self.watcher.poll()?;
        loop {
            let next = started + Duration::from_millis(self.sender.interval.0);
            self.publish_or_warn(true);
            if self.watcher.collect(Some(next)) && Instant::now() < next {
                self.publish_or_warn(false);
            }
            thread::sleep(next.saturating_duration_since(Instant::now()));
            started = Instant::now();
            self.watcher.poll().unwrap_or_else(|error| self.watcher.health.failed(WatchStep::List, error));
        }
    }

    fn publish_or_warn(&mut self, is_due: bool) {
        self.publish(is_due).unwrap_or_else(|error| self.watcher.health.failed(WatchStep::Deliver, error));
        self.tell();
    }

    /// Ended applications go out as soon as they are analyzed, and the rest when the interval `is_due`.
    fn publish(&mut self, is_due: bool) -> anyhow::Result<()> {
        let sender = self.delivers.then_some(&self.sender);
        let guard = self.delivering.lock().unwrap_or_else(PoisonError::into_inner);
        // The journal of deliveries counts only beside a state file.
        let save = |watcher: &mut Watcher| {
            if let Some(state) = &self.state
                && let Err(error) = state.save(&mut watcher.ledger)
            {
                watcher.health.failed(WatchStep::Save, error);
            }
        };
        save(&mut self.watcher);
        let delivered = self.watcher.deliver_ended(sender, self.state.as_ref());
        save(&mut self.watcher);
        if let Some(server) = &self.server {
            server.update(&mut self.watcher, &self.sender.naming);
        }
        self.console.metrics(is_due, &|out| {
            let own = self.watcher.own_snapshot();
            self.sender.show(&self.watcher.snapshots().chain([&own]).collect_vec(), out)
        })?;
        drop(guard);
        let is_reachable = !delivered.as_ref().is_err_and(|error| !error.is_of_content);
        let running = sender.filter(|_| is_due && is_reachable).map_or(Ok(()), |to| self.watcher.deliver_running(to));
        self.tell();
        Ok(delivered.and(running)?)
    }

    fn tell(&mut self) {
        for message in &self.watcher.health.take_messages() {
            self.console.message(message);
        }
    }
}

//! Gets encoded metrics to a receiver.

mod http;
mod udp;

use std::io::{self, Write};
use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};
use base64::prelude::{BASE64_URL_SAFE, Engine};
pub use http::Endpoint;
use itertools::Itertools;
pub use udp::Socket;

use super::metrics::{Naming, Snapshot, Subject};
use super::{datadog, ganglia, prometheus};
use crate::units::{Millis, Timestamp};

const RETRIES: usize = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
#[error("cannot deliver to {receiver}: {reason}")]
pub struct DeliveryError {
    receiver: String,
    reason: String,
    /// The receiver works, and would not take these metrics. It may well take others.
    pub is_of_content: bool,
}

/// Why one try failed.
struct SendFailure {
    reason: String,
    is_transient: bool,
    is_of_content: bool,
    /// How long the receiver asked to be left alone.
    retry_after: Option<Duration>,
}

fn with_retries(
    receiver: &dyn std::fmt::Display,
    send: impl FnMut() -> Result<(), SendFailure>,
) -> Result<(), DeliveryError> {
    let pauses = ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_times(RETRIES).with_jitter();
    let honour = |refusal: &SendFailure, pause: Duration| {
        std::thread::sleep(refusal.retry_after.unwrap_or_default().min(LONGEST_PAUSE).saturating_sub(pause));
    };
    let result = send.retry(pauses).when(|refusal| refusal.is_transient).notify(honour).call();
    result.map_err(|SendFailure { reason, is_of_content, .. }| DeliveryError {
        receiver: receiver.to_string(),
        reason,
        is_of_content,
    })
}

/// Goes on past what the receiver refuses, and stops at an outage.
pub fn deliver_each<T>(
    items: impl IntoIterator<Item = T>,
    mut deliver: impl FnMut(T) -> Result<(), DeliveryError>,
) -> Result<(), DeliveryError> {
    let mut outcome = Ok(());
    for item in items {
        match deliver(item) {
            Err(error) if !error.is_of_content => return Err(error),
            result => outcome = outcome.and(result),
        }
    }
    outcome
}

pub enum Receiver {
    /// With `by_run`, each run is a group of its own; without, a run replaces the last one of its name.
    Pushgateway {
        endpoint: Endpoint,
        by_run: bool,
    },
    DogStatsD(Socket),
    DatadogApi(Endpoint),
    Gmond(Socket),
}

/// A receiver, and how metrics are named for it.
pub struct Sender {
    pub receiver: Receiver,
    pub naming: Naming,
    /// How often metrics are sent, and how long Ganglia is to show them.
    pub interval: Millis,
    pub lifetime: Millis,
}

impl Sender {
    pub fn send(&self, snapshots: &[&Snapshot]) -> Result<(), DeliveryError> {
        let submission = || datadog::Submission::new(snapshots, &self.naming);
        match &self.receiver {
            Receiver::Pushgateway { endpoint, .. } => deliver_each(snapshots, |&snapshot| {
                let body = prometheus::text([snapshot], &self.naming);
                endpoint.request("PUT", &self.group(snapshot.subject.as_ref()), prometheus::CONTENT_TYPE, &body)
            }),
            Receiver::DogStatsD(socket) => socket.send(&submission().datagrams()),
            Receiver::DatadogApi(endpoint) => submission()
                .requests(Timestamp::now(), self.interval)
                .iter()
                .try_for_each(|(path, body)| endpoint.request("POST", path, "application/json", body)),
            Receiver::Gmond(socket) => {
                let metrics = ganglia::metrics(snapshots);
                socket
                    .send(&metrics.iter().flat_map(|metric| metric.packets(self.interval, self.lifetime)).collect_vec())
            }
        }
    }

    /// Writes what [`send`](Self::send) would send, in a form that people can read.
    pub fn show(&self, snapshots: &[&Snapshot], out: &mut dyn Write) -> io::Result<()> {
        let submission = || datadog::Submission::new(snapshots, &self.naming);
        let lines = match &self.receiver {
            Receiver::Pushgateway { .. } => {
                return out.write_all(prometheus::text(snapshots.iter().copied(), &self.naming).as_bytes());
            }
            Receiver::DogStatsD(_) => submission().lines().collect_vec(),
            Receiver::DatadogApi(_) => {
                submission().requests(Timestamp::now(), self.interval).into_iter().map(|(_, body)| body).collect()
            }
            Receiver::Gmond(_) => ganglia::metrics(snapshots).iter().map(ToString::to_string).collect(),
        };
        for line in &lines {
            writeln!(out, "{line}")?;
        }
        Ok(())
    }

    /// Takes back a subject's metrics. Only a Pushgateway would show them for ever.
    pub fn withdraw(&self, subject: &Subject) -> Result<(), DeliveryError> {
        match &self.receiver {
            Receiver::Pushgateway { endpoint, .. } => {
                endpoint.request("DELETE", &self.group(Some(subject)), prometheus::CONTENT_TYPE, "")
            }
            _ => Ok(()),
        }
    }

    /// A Pushgateway's path for a group. In base64 a value may hold anything.
    fn group(&self, subject: Option<&Subject>) -> String {
        let by_run = matches!(self.receiver, Receiver::Pushgateway { by_run: true, .. });
        let mut labels = prometheus::labels(subject, &self.naming);
        labels.retain(|(name, _)| by_run || !["app_id", "attempt"].contains(name));
        let job = labels.extract_if(.., |(name, _)| *name == "job").next().unwrap_or(("job", "emberlens"));
        let segment = |(name, value): (&str, &str)| {
            let is_plain =
                !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
            if is_plain {
                format!("{name}/{value}")
            } else {
                format!("{name}@base64/{}", BASE64_URL_SAFE.encode(value))
            }
        };
        format!("metrics/{}", [job].into_iter().chain(labels).map(segment).join("/"))
    }
}

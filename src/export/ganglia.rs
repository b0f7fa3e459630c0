//! gmond's protocol: for each metric, an XDR packet that describes it and one with its value.

use std::collections::BTreeMap;
use std::fmt;

use super::metrics::{Condition, Name, Snapshot};
use crate::units::Millis;

const METADATA: u32 = 128;
const STRING_VALUE: u32 = 133;
const SPOOFED: u32 = 1;
const RISES_AND_FALLS: u32 = 3;
const MISSED_SENDS: u64 = 6;
/// Host and metric names become file names, and two of each must fit a packet of 1464 bytes.
const MAX_NAME_BYTES: usize = 120;

/// Ganglia has no labels: a metric belongs to a host and has a name.
pub struct GangliaMetric {
    host: String,
    name: String,
    value: f64,
    units: &'static str,
    help: &'static str,
    /// It describes something that is running, and is stale once it is not sent again.
    is_live: bool,
}

/// Each application appears as a host `spark-NAME`. A real host gets the sum over the applications on it.
pub fn metrics(snapshots: &[&Snapshot]) -> Vec<GangliaMetric> {
    let mut metrics = BTreeMap::new();
    for snapshot in snapshots {
        let own_host =
            snapshot.subject.as_ref().map_or("emberlens".to_owned(), |of| plain(&format!("spark-{}", of.name)));
        for (key, value) in snapshot.readings.iter() {
            let own = Name::own(key);
            let (host, name, adds_up) = match own.label {
                Some(("executor_id", _)) => continue,
                Some(("host", host)) => (plain(host), own.name.to_owned(), true),
                Some((_, label)) => (own_host.clone(), plain(&format!("{}.{label}", own.name)), false),
                None => (own_host.clone(), own.name.to_owned(), false),
            };
            let new = GangliaMetric {
                host: host.clone(),
                name: name.clone(),
                value: 0.0,
                units: units(own.name),
                help: own.help(),
                is_live: snapshot.condition == Condition::Running,
            };
            let metric = metrics.entry((host, name)).or_insert(new);
            metric.value = own.convert(value) + if adds_up { metric.value } else { 0.0 };
        }
    }
    metrics.into_values().collect()
}

fn units(name: &str) -> &'static str {
    let known = [("_bytes_per_second", "bytes/sec"), ("_bytes", "bytes"), ("_seconds", "sec"), ("_cores", "cores")];
    known.into_iter().find(|(mark, _)| name.contains(mark)).map_or("", |(_, units)| units)
}

/// gmond writes names into Latin-1 XML without escaping them. Other letters become their code, to keep names apart.
fn plain(text: &str) -> String {
    let mut name = String::new();
    for letter in text.chars() {
        match letter {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '-' | '.' => name.push(letter),
            _ if letter.is_ascii() => name.push('_'),
            _ => name += &format!("u{:04x}", u32::from(letter)),
        }
    }
    name.truncate(MAX_NAME_BYTES);
    if name.bytes().all(|byte| byte == b'.') { "unknown".to_owned() } else { name }
}

impl GangliaMetric {
    /// gmond hides a value until it has the description, and forgets both after `lifetime`, so both go each time.
    pub fn packets(&self, interval: Millis, lifetime: Millis) -> [Vec<u8>; 2] {
        let lifetime = if self.is_live { interval * MISSED_SENDS } else { lifetime };
        let spoof = format!("{0}:{0}", self.host);
        // To gmond, zero means for ever.
        let seconds = |time: Millis| u32::try_from(time.0.div_ceil(1000).max(1)).unwrap_or(u32::MAX);
        let header = |kind| Xdr::default().number(kind).text(&spoof).text(&self.name).number(SPOOFED);
        let metadata = header(METADATA).text("double").text(&self.name).text(self.units).number(RISES_AND_FALLS);
        let extras = [("GROUP", "emberlens"), ("DESC", self.help), ("SPOOF_HOST", &spoof)];
        let metadata = metadata.number(seconds(interval)).number(seconds(lifetime)).number(extras.len() as u32);
        let metadata = extras.into_iter().fold(metadata, |packet, (name, value)| packet.text(name).text(value));
        [metadata.0, header(STRING_VALUE).text("%s").text(&self.value.to_string()).0]
    }
}

impl fmt::Display for GangliaMetric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {} {} {}", self.host, self.name, self.value, self.units).trim_end())
    }
}

/// The two XDR types that the protocol uses.
#[derive(Default)]
struct Xdr(Vec<u8>);

impl Xdr {
    fn number(mut self, number: u32) -> Self {
        self.0.extend(number.to_be_bytes());
        self
    }

    fn text(self, text: &str) -> Self {
        let mut bytes = self.number(text.len() as u32).0;
        bytes.extend(text.as_bytes());
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        Self(bytes)
    }
}

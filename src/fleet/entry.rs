//! What the fleet report keeps of one application.

use std::iter::Sum;
use std::ops::Add;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::naming::Names;
use crate::report::{ApplicationSummary, CoreTime, Cost, Prices, Report, SCHEMA_VERSION, Time};
use crate::rules::{Finding, FindingKind};
use crate::secrets::{Unmasked, printable};
use crate::units::{Bytes, Millis, Timestamp};

const HOUR: Millis = Millis::seconds(3600);

/// How much of a log could be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EntryStatus {
    /// All of it.
    Ok,
    /// Still running, cut off or damaged: the figures cover what is there.
    Partial,
    /// None of it.
    #[default]
    Unreadable,
}

/// Streams and notebooks wait by design, so their idle cores are not ranked against those of batch jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// It runs its jobs and ends.
    #[default]
    Batch,
    /// It runs a streaming query.
    Streaming,
    /// A notebook, shell or SQL server.
    Interactive,
}

impl Kind {
    pub(crate) const ALL: [Self; 3] = [Self::Batch, Self::Streaming, Self::Interactive];

    pub(crate) fn name(self) -> &'static str {
        ["batch", "streaming", "interactive"][self as usize]
    }
}

/// Cores and memory over time, before prices. Whole numbers add up the same in any order and on any machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// Cores times how long they were held.
    pub core_ms: Millis,
    /// GiB of memory times how long they were held.
    pub gb_ms: Millis,
}

impl Usage {
    pub(crate) fn cost(self, prices: Prices) -> Cost {
        let (core_hours, gb_hours) = (self.core_ms.hours(), self.gb_ms.hours());
        Cost { core_hours, gb_hours, money: prices.of(core_hours, gb_hours) }
    }

    /// So much of the core time, with the memory that was held beside it.
    fn part(self, core_ms: Millis) -> Self {
        let core_ms = core_ms.min(self.core_ms);
        Self { core_ms, gb_ms: self.gb_ms.scaled(core_ms.share_of(self.core_ms)) }
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self { core_ms: self.core_ms - other.core_ms, gb_ms: self.gb_ms - other.gb_ms }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { core_ms: self.core_ms + other.core_ms, gb_ms: self.gb_ms + other.gb_ms }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Add::add)
    }
}

/// The findings of one rule in one application, under the words of the first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Advice {
    /// The rule's id.
    pub rule: String,
    /// The finding in a line.
    pub title: String,
    /// What to try.
    pub advice: String,
    /// Settings that carry out the advice, as `name=value`.
    pub conf: Vec<String>,
    /// `null` if the log cannot tell.
    pub saves: Option<Usage>,
}

/// One application, or one source that could not be read.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    /// Rises when stored JSON could no longer be read as it is.
    pub schema_version: u32,
    /// Where its log is.
    pub source: String,
    /// How much of the log could be read.
    pub status: EntryStatus,
    /// Why the status is not `ok`.
    pub reason: Option<String>,
    /// Of the last attempt.
    pub application: Option<ApplicationSummary>,
    /// Of the last attempt.
    pub time: Option<Time>,
    /// Of all attempts. What a superseded one used counts as wasted by its executors.
    pub core_time: Option<CoreTime>,
    /// The part of the wasted core time that superseded attempts held.
    pub superseded_core_ms: Option<Millis>,
    /// Executor memory in GiB, times how long it was held.
    pub memory_gb_ms: Option<Millis>,
    /// What its executors cost.
    pub cost: Option<Cost>,
    /// The part of that cost which was wasted.
    pub waste: Option<Cost>,
    /// `null` for a log without figures.
    pub kind: Option<Kind>,
    /// The recurring job that it is a run of.
    pub job: Option<String>,
    /// The platform's id for that job.
    pub job_tag: Option<String>,
    /// Who ran it.
    pub user: Option<String>,
    /// Its YARN queue or Kubernetes namespace.
    pub queue: Option<String>,
    /// What its tasks read.
    pub input_bytes: Option<Bytes>,
    /// One for each rule that fired.
    pub findings: Vec<Advice>,
    /// The name of its HTML report in the batch's folder of pages.
    pub report: Option<String>,
    /// Other sources that hold the same log.
    pub copies: Vec<String>,
    /// Each attempt alone, if there were several.
    pub attempts: Vec<Entry>,
    #[serde(skip)]
    pub(super) unmasked_name: Option<Unmasked>,
}

impl Entry {
    pub(super) fn new(source: &str, names: Names, report: &Report) -> Self {
        if report.damage.clock_jump_ms.is_some() {
            let reason = "its clock jumps by months, so its time and cost cannot be true and are left out";
            return Self::without_figures(source, EntryStatus::Partial, reason);
        }
        let is_partial = !report.application.complete || report.damage.weakens_figures();
        let kind = match report.application {
            ApplicationSummary { streaming: true, .. } => Kind::Streaming,
            ApplicationSummary { interactive: true, .. } => Kind::Interactive,
            _ => Kind::Batch,
        };
        let allocated = Usage { core_ms: report.core_time.available_ms, gb_ms: HOUR.scaled(report.cost.gb_hours) };
        let Names { job, job_tag, user, queue } = names;
        Self {
            application: Some(report.application.clone()),
            time: Some(report.time),
            core_time: Some(report.core_time),
            superseded_core_ms: Some(Millis::ZERO),
            memory_gb_ms: Some(allocated.gb_ms),
            kind: Some(kind),
            job,
            job_tag,
            user,
            queue,
            input_bytes: report.totals.input_bytes,
            findings: advice(report, allocated),
            reason: is_partial.then(|| report.warnings.join(" ")),
            ..Self::without_figures(source, if is_partial { EntryStatus::Partial } else { EntryStatus::Ok }, "")
        }
    }

    pub(super) fn without_figures(source: &str, status: EntryStatus, reason: &str) -> Self {
        let (source, reason) = (printable(source).into_owned(), Some(printable(reason).into_owned()));
        Self { schema_version: SCHEMA_VERSION, source, status, reason, ..Self::default() }
    }

    /// The application's name.
    pub fn name(&self) -> Option<&str> {
        self.application.as_ref()?.name.as_deref()
    }

    /// The application's id.
    pub fn id(&self) -> Option<&str> {
        self.application.as_ref()?.id.as_deref()
    }

    /// When the application started.
    pub fn start(&self) -> Option<Timestamp> {
        self.application.as_ref()?.start
    }

    /// Zero for a log that was not read, which adds nothing to a sum.
    pub(super) fn cores(&self) -> CoreTime {
        self.core_time.unwrap_or_default()
    }

    pub(super) fn allocated(&self) -> Usage {
        Usage { core_ms: self.cores().available_ms, gb_ms: self.memory_gb_ms.unwrap_or_default() }
    }

    pub(super) fn wasted(&self) -> Usage {
        self.allocated().part(self.cores().wasted())
    }

    /// Works out every fraction anew, so that none depends on how a stored one was rounded.
    pub(super) fn price(&mut self, prices: Prices) {
        for attempt in &mut self.attempts {
            attempt.price(prices);
        }
        if let Some(cores) = &mut self.core_time {
            cores.utilization = cores.used_ms.over(cores.available_ms);
            (self.cost, self.waste) = (Some(self.allocated().cost(prices)), Some(self.wasted().cost(prices)));
        }
    }
}

fn advice(report: &Report, allocated: Usage) -> Vec<Advice> {
    let memory = |share| Usage { core_ms: Millis::ZERO, gb_ms: allocated.gb_ms.scaled(share) };
    let of_rule = |first: &Finding| {
        let findings = report.findings.iter().filter(|finding| finding.rule == first.rule);
        let cores = findings.filter_map(|finding| finding.saves_core_ms).reduce(Add::add);
        let saves = match first.kind {
            // A run that fails has to be paid for again.
            FindingKind::Fatal => Some(allocated),
            _ => cores.map(|cores| allocated.part(cores)).or(first.saves_memory_share.map(memory)),
        };
        let Finding { rule, title, advice, conf, .. } = first.clone();
        Advice { rule, title, advice, conf, saves }
    };
    report.findings.iter().unique_by(|finding| &finding.rule).map(of_rule).collect()
}

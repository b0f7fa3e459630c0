//! What the fleet report keeps of one application.

use std::ops::Add;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::naming::Names;
use super::{RunFailure, TunedRun, Usage};
use crate::report::{ApplicationSummary, CoreTime, Cost, Nodes, Prices, Report, ReportOptions, SCHEMA_VERSION, Time};
use crate::rules::{Finding, FindingKind};
use crate::secrets::{Unmasked, printable};
use crate::units::{Bytes, Millis, Timestamp};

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
    /// It takes a change to the job's code or data, and the settings from `tune` leave it.
    #[serde(default)]
    pub needs_code: bool,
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
    /// Of the last attempt.
    pub nodes: Option<Nodes>,
    /// Worker nodes times how long they were held, in all attempts.
    pub node_ms: Option<Millis>,
    /// The same for a node that the driver had to itself.
    pub driver_node_ms: Option<Millis>,
    /// What its executors or nodes cost.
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
    /// What `tune` ships for it. `null` for a run that failed, or whose log supports no estimate.
    pub tuned: Option<TunedRun>,
    /// Why it failed or hung.
    pub failure: Option<RunFailure>,
    /// The name of its HTML report in the batch's folder of pages.
    pub report: Option<String>,
    /// Other sources that hold the same log.
    pub copies: Vec<String>,
    /// Each attempt alone, if there were several.
    pub attempts: Vec<Entry>,
    #[serde(skip)]
    pub(super) unmasked_name: Option<Unmasked>,
    /// Those of its node type.
    #[serde(skip)]
    pub(super) prices: Prices,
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
        let allocated = Usage { core_ms: report.core_time.available_ms, ..Usage::of(report.cost) };
        let Names { job, job_tag, user, queue } = names;
        Self {
            application: Some(report.application.clone()),
            time: Some(report.time),
            core_time: Some(report.core_time),
            superseded_core_ms: Some(Millis::ZERO),
            memory_gb_ms: Some(allocated.gb_ms),
            nodes: Some(report.cluster.nodes.clone()),
            node_ms: allocated.node_ms,
            driver_node_ms: allocated.driver_ms,
            tuned: TunedRun::of(report),
            failure: report.diagnosis.as_ref().map(RunFailure::new),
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
        Usage {
            core_ms: self.cores().available_ms,
            gb_ms: self.memory_gb_ms.unwrap_or_default(),
            node_ms: self.node_ms,
            driver_ms: self.driver_node_ms,
        }
    }

    pub(super) fn wasted(&self) -> Usage {
        self.allocated().part(self.cores().wasted())
    }

    /// Each attempt alone, or this entry if it is the only one.
    pub(super) fn each_attempt(&self) -> &[Entry] {
        if self.attempts.is_empty() { std::slice::from_ref(self) } else { &self.attempts }
    }

    /// Works out every fraction anew, so that none depends on how a stored one was rounded.
    pub(super) fn price(&mut self, options: &ReportOptions) {
        for attempt in &mut self.attempts {
            attempt.price(options);
        }
        self.prices = self.nodes.as_ref().map_or(options.prices, |nodes| options.prices_for(nodes));
        if let Some(cores) = &mut self.core_time {
            cores.utilization = cores.used_ms.over(cores.available_ms);
            (self.cost, self.waste) = (Some(self.allocated().cost(self.prices)), Some(self.wasted().cost(self.prices)));
        }
    }
}

/// The sum of these parts of applications, each at its own prices.
pub(super) fn total_cost<'a>(parts: impl Iterator<Item = (&'a Entry, Usage)> + Clone) -> Cost {
    let Cost { money, currency, .. } = Cost::total(parts.clone().map(|(entry, part)| part.cost(entry.prices)));
    Cost { money, currency, ..parts.map(|(_, part)| part).sum::<Usage>().cost(Prices::default()) }
}

fn advice(report: &Report, allocated: Usage) -> Vec<Advice> {
    let shipped = report.right_sizing.as_ref().map_or(&[][..], |sizing| &sizing.conf);
    let of_rule = |first: &Finding| {
        let findings = report.findings.iter().filter(|finding| finding.rule == first.rule);
        let saves = findings.filter_map(|finding| finding.saves_cost.map(Usage::of)).reduce(Add::add);
        let saves = match first.kind {
            // A run that fails has to be paid for again.
            FindingKind::Fatal => Some(allocated),
            _ => saves.map(|saves| saves.at_most(allocated)),
        };
        let is_mended = first.conf.iter().any(|setting| shipped.contains(setting));
        let Finding { rule, title, advice, conf, needs_code, minor, .. } = first.clone();
        Advice { rule, title, advice, conf, saves, needs_code: needs_code && !minor && !is_mended }
    };
    report.findings.iter().unique_by(|finding| &finding.rule).map(of_rule).collect()
}

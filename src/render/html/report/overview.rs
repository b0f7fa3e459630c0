//! The verdict, where the time went, and the findings.

use askama::Template;
use itertools::Itertools;

use super::{Detail, cut_note};
use crate::render::cells::{self, or_unknown};
use crate::render::document::{Block, Document, Item};
use crate::render::{failure, summary};
use crate::report::Report;
use crate::rules::{self, Finding, FindingKind};
use crate::units::Millis;
use crate::words::{amount, count, percent};

const FINDINGS: usize = 200;
const LINKED_STAGES: usize = 4;
/// The address and name of a view, and the rules whose evidence it shows better than the timeline does.
const VIEWS: [(&str, &str, &[&str]); 5] = [
    ("details", "Failures", &["task-failures", "executor-loss", "out-of-memory"]),
    ("details", "Settings", &["risky-settings"]),
    (
        "cluster",
        "Cluster graphs",
        &["memory-pressure", "memory-oversized", "gc", "low-cpu", "slow-host", "executor-churn"],
    ),
    ("simulation", "Other cluster sizes", &["idle-executors"]),
    ("streaming", "Batches", &["stream-behind", "state-growth"]),
];

#[derive(Template)]
#[template(path = "overview.html")]
pub(super) struct View<'a> {
    report: &'a Report,
    /// Empty unless the run failed or hung.
    diagnosis: Document,
    /// A term, its figure, and a line under it.
    tiles: Vec<(&'static str, String, String)>,
    findings: Vec<Card<'a>>,
    cut: Option<String>,
    /// Each under its heading.
    splits: Vec<(&'static str, Vec<Part>)>,
    bounds: Vec<Part>,
    right_sizing: Vec<Block>,
}

struct Card<'a> {
    finding: &'a Finding,
    item: Item,
    meaning: &'static str,
    /// The address and text of each link to its evidence.
    links: Vec<(String, String)>,
}

/// A term with its share of some whole.
struct Part {
    term: &'static str,
    figure: String,
    share: f64,
}

impl<'a> View<'a> {
    pub(super) fn new(report: &'a Report, detail: Detail) -> Self {
        let (time, cores) = (report.time, report.core_time);
        let findings = report.findings.iter().take(detail.limit(FINDINGS)).map(Card::new).collect_vec();
        let core_parts = [
            ("used", cores.used_ms),
            ("idle during jobs", cores.wasted_executor_ms),
            ("idle between jobs", cores.wasted_driver_ms),
        ];
        let splits = [
            ("Where the wall time went", parts(&report.wall_split.parts(), time.wall_ms)),
            ("Where the core time went", parts(&core_parts, cores.available_ms)),
        ];
        let bounds =
            [("actual", Some(time.wall_ms)), ("critical path", time.critical_path_ms), ("ideal", time.ideal_ms)];
        let longest = bounds.iter().filter_map(|&(_, time)| time).max().unwrap_or_default();
        let bound = |(term, time): (_, Option<Millis>)| Part {
            term,
            figure: or_unknown(time),
            share: time.unwrap_or_default().share_of(longest),
        };
        let mut advice = Document::default();
        if let (Some(sizing), None) = (&report.right_sizing, &report.diagnosis) {
            summary::right_sizing(&mut advice, sizing, true);
        }
        let mut story = Document::default();
        if let Some(diagnosis) = &report.diagnosis {
            story.push(Block::Heading("Why it failed".to_owned()));
            failure::story(&mut story, report, diagnosis, true);
        }
        Self {
            report,
            diagnosis: story,
            tiles: tiles(report),
            cut: cut_note(findings.len(), report.findings.len(), "most valuable", "--format json has them all."),
            findings,
            splits: splits.into_iter().filter(|(_, parts)| !parts.is_empty()).collect(),
            bounds: bounds
                .into_iter()
                .map(bound)
                .filter(|_| !report.stages.is_empty() && report.diagnosis.is_none())
                .collect(),
            right_sizing: advice.blocks,
        }
    }
}

fn parts(parts: &[(&'static str, Millis)], whole: Millis) -> Vec<Part> {
    let part = |&(term, time): &(_, Millis)| Part { term, figure: time.to_string(), share: time.share_of(whole) };
    parts.iter().filter(|(_, time)| *time > Millis::ZERO).map(part).collect()
}

fn tiles(report: &Report) -> Vec<(&'static str, String, String)> {
    let Report { time, core_time, cost, counts, totals, .. } = report;
    let hours = format!("{} core-hours", amount(cost.core_hours));
    let (price, basis) = match cells::money(*cost) {
        Some(money) => (money, hours),
        None => (hours, format!("{} GB-hours", amount(cost.gb_hours))),
    };
    let failed = if counts.failed_tasks > 0 {
        format!("; {} failed", count(counts.failed_tasks, "task"))
    } else {
        String::new()
    };
    let data = totals.input_bytes.zip(totals.shuffle_write_bytes);
    let data = data.map(|(input, shuffled)| ("Input", input.to_string(), format!("shuffled {shuffled}")));
    let tiles = [
        ("Wall time", time.wall_ms.to_string(), format!("driver alone {}", time.driver_ms)),
        (
            "Utilization",
            or_unknown(core_time.utilization.map(percent)),
            format!("of {} at the peak", count(report.cluster.peak_cores, "core")),
        ),
        ("Cost", price, basis),
        (
            "Work",
            count(counts.tasks, "task"),
            format!("{}, {}{failed}", count(counts.jobs, "job"), count(counts.stages, "stage")),
        ),
    ];
    tiles.into_iter().chain(data).collect()
}

impl<'a> Card<'a> {
    fn new(finding: &'a Finding) -> Self {
        let stages = finding.stage.iter().chain(&finding.stages).unique().take(LINKED_STAGES);
        let stages = stages.map(|stage| (format!("stages/{stage}"), format!("Stage {stage}")));
        let query = finding.place.query.map(|query| (format!("sql/{query}"), format!("Plan of query {query}")));
        let view = |address: &str, text: &str| (address.to_owned(), text.to_owned());
        let own = VIEWS.iter().find(|(.., rules)| rules.contains(&finding.rule.as_str()));
        let wider = match (own, finding.stage) {
            _ if finding.kind == FindingKind::Fatal => view("details", "Failures"),
            (Some((address, text, _)), _) => view(address, text),
            (None, Some(stage)) => (format!("timeline/{stage}"), "On the timeline".to_owned()),
            (None, None) => view("timeline", "Timeline"),
        };
        Self {
            finding,
            item: summary::item(finding, true),
            meaning: rules::rule(&finding.rule).map_or("", |rule| rule.summary),
            links: stages.chain(query).chain([wider]).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_linked_rule_exists() {
        for id in super::VIEWS.iter().flat_map(|(.., rules)| *rules) {
            assert_eq!(crate::rules::rule(id).unwrap().id, *id);
        }
    }
}

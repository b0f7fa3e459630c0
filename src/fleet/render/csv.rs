//! One row for each application. An unknown figure is empty.

use std::io::{self, Write};

use super::tables::time;
use crate::fleet::{Entry, FleetReport};
use crate::render::cells::optional;
use crate::render::sheet::write_rows;

/// An enum under the name that it has in JSON.
fn word(value: impl serde::Serialize) -> String {
    optional(serde_json::to_value(value).ok().as_ref().and_then(|value| value.as_str()))
}

type Column = (&'static str, fn(&Entry) -> String);

const COLUMNS: &[Column] = &[
    ("source", |entry| entry.source.clone()),
    ("status", |entry| word(entry.status)),
    ("reason", |entry| optional(entry.reason.as_ref())),
    ("id", |entry| optional(entry.id())),
    ("name", |entry| optional(entry.name())),
    ("job", |entry| optional(entry.job.as_ref())),
    ("kind", |entry| word(entry.kind)),
    ("user", |entry| optional(entry.user.as_ref())),
    ("queue", |entry| optional(entry.queue.as_ref())),
    ("outcome", |entry| word(entry.application.as_ref().map(|application| application.outcome))),
    ("attempts", |entry| optional(entry.kind.map(|_| entry.attempts.len().max(1)))),
    ("start", |entry| time(entry.start(), "%FT%TZ")),
    ("wall_ms", |entry| optional(entry.time.map(|time| time.wall_ms.0))),
    ("available_core_ms", |entry| optional(entry.core_time.map(|cores| cores.available_ms.0))),
    ("used_core_ms", |entry| optional(entry.core_time.map(|cores| cores.used_ms.0))),
    ("wasted_core_ms", |entry| optional(entry.core_time.map(|cores| cores.wasted().0))),
    ("superseded_core_ms", |entry| optional(entry.superseded_core_ms.map(|time| time.0))),
    ("utilization", |entry| optional(entry.core_time.and_then(|cores| cores.utilization))),
    ("core_hours", |entry| optional(entry.cost.map(|cost| cost.core_hours))),
    ("gb_hours", |entry| optional(entry.cost.map(|cost| cost.gb_hours))),
    ("money", |entry| optional(entry.cost.and_then(|cost| cost.money))),
    ("wasted_money", |entry| optional(entry.waste.and_then(|waste| waste.money))),
    ("top_rule", |entry| optional(entry.findings.first().map(|first| &first.rule))),
    ("top_finding", |entry| optional(entry.findings.first().map(|first| &first.title))),
];

pub fn csv(report: &FleetReport, out: &mut dyn Write) -> io::Result<()> {
    let headings = COLUMNS.iter().map(|(heading, _)| (*heading).to_owned()).collect();
    let rows = report.applications.iter().map(|entry| COLUMNS.iter().map(|(_, cell)| cell(entry)).collect());
    write_rows(std::iter::once(headings).chain(rows), out)
}

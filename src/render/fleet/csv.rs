//! The fleet report as CSV.

use std::io::{self, Write};

use super::tables::time;
use crate::fleet::FleetReport;
use crate::render::csv::{table, variant, write_sheet};

/// Writes a CSV row for each application of a batch. An unknown figure is empty.
pub fn fleet_csv(report: &FleetReport, out: &mut dyn Write) -> io::Result<()> {
    write_sheet(out, |sheet| {
        table! { sheet, entry in &report.applications;
            "source" => Some(&entry.source),
            "status" => variant(entry.status),
            "reason" => entry.reason.as_ref(),
            "id" => entry.id(),
            "name" => entry.name(),
            "job" => entry.job.as_ref(),
            "kind" => variant(entry.kind),
            "user" => entry.user.as_ref(),
            "queue" => entry.queue.as_ref(),
            "outcome" => variant(entry.application.as_ref().map(|application| application.outcome)),
            "attempts" => entry.kind.map(|_| entry.attempts.len().max(1)),
            "start" => Some(time(entry.start(), "%FT%TZ")),
            "wall_ms" => entry.time.map(|time| time.wall_ms.0),
            "available_core_ms" => entry.core_time.map(|cores| cores.available_ms.0),
            "used_core_ms" => entry.core_time.map(|cores| cores.used_ms.0),
            "wasted_core_ms" => entry.core_time.map(|cores| cores.wasted().0),
            "superseded_core_ms" => entry.superseded_core_ms.map(|time| time.0),
            "utilization" => entry.core_time.and_then(|cores| cores.utilization),
            "core_hours" => entry.cost.map(|cost| cost.core_hours),
            "gb_hours" => entry.cost.map(|cost| cost.gb_hours),
            "money" => entry.cost.and_then(|cost| cost.money),
            "wasted_money" => entry.waste.and_then(|waste| waste.money),
            "top_rule" => entry.findings.first().map(|first| &first.rule),
            "top_finding" => entry.findings.first().map(|first| &first.title),
        }
    })
}

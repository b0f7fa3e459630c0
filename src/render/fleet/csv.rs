//! The fleet report as CSV.

use std::io::{self, Write};

use super::tables::time;
use crate::fleet::FleetReport;
use crate::render::csv::write_csv;
use crate::render::rows::{table, variant};

/// Writes a CSV row for each application of a batch. An unknown figure is empty.
pub fn fleet_csv(report: &FleetReport, out: &mut dyn Write) -> io::Result<()> {
    write_csv(out, |sink| {
        table! { sink, entry in &report.applications;
            Text "source" => Some(&entry.source),
            Text "status" => variant(entry.status),
            Text "reason" => entry.reason.as_ref(),
            Text "id" => entry.id(),
            Text "name" => entry.name(),
            Text "job" => entry.job.as_ref(),
            Text "kind" => variant(entry.kind),
            Text "user" => entry.user.as_ref(),
            Text "queue" => entry.queue.as_ref(),
            Text "outcome" => variant(entry.application.as_ref().map(|application| application.outcome)),
            Count "attempts" => entry.kind.map(|_| entry.attempts.len().max(1) as u64),
            Text "start" => Some(time(entry.start(), "%FT%TZ")),
            Count "wall_ms" => entry.time.map(|time| time.wall_ms.0),
            Count "available_core_ms" => entry.core_time.map(|cores| cores.available_ms.0),
            Count "used_core_ms" => entry.core_time.map(|cores| cores.used_ms.0),
            Count "wasted_core_ms" => entry.core_time.map(|cores| cores.wasted().0),
            Count "superseded_core_ms" => entry.superseded_core_ms.map(|time| time.0),
            Number "utilization" => entry.core_time.and_then(|cores| cores.utilization),
            Number "core_hours" => entry.cost.map(|cost| cost.core_hours),
            Number "gb_hours" => entry.cost.map(|cost| cost.gb_hours),
            Number "money" => entry.cost.and_then(|cost| cost.money),
            Number "wasted_money" => entry.waste.and_then(|waste| waste.money),
            Text "top_rule" => entry.findings.first().map(|first| &first.rule),
            Text "top_finding" => entry.findings.first().map(|first| &first.title),
        }
    })
}

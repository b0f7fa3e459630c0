//! The answer to `simulate`, and the table of sizes that `analyze` shares with it.

use itertools::Itertools;

use super::cells::{self, optional};
use super::document::{Block, Document};
use super::plot::plot;
use super::table::Table;
use crate::report::{Choice, Row, SAME_TIME_FACTOR, SimulationReport};
use crate::words::{about, amount, count, list, number, percent};

/// The answer to a [`Question`](crate::report::Question).
pub fn simulation(report: &SimulationReport) -> Document {
    let mut page = Document::default();
    let scaling = &report.scaling;
    let subject = cells::subject(&report.application, &report.cluster, report.time.wall_ms);
    let (verdict, notes) = verdict(report);
    page.push(Block::Lead { verdict, subject });

    let by_cores = report.cluster.local && !report.asked_for_sizes;
    let rows = if by_cores && !scaling.by_cores.is_empty() { &scaling.by_cores } else { &report.simulation };
    let model_error = report.model_error.filter(|_| report.changes.is_empty());
    page.table(None, size_table(rows, by_cores, model_error, true));
    page.blocks.extend(plot(rows, by_cores).map(Block::Verbatim));

    let on_time = scaling.deadline.as_ref().and_then(|deadline| deadline.cheapest.as_ref());
    let keeps_time = format!("Keeps today's time within {}", percent(SAME_TIME_FACTOR - 1.0));
    let choices = [
        ("Meets the deadline", on_time),
        (keeps_time.as_str(), scaling.keeps_time.as_ref()),
        ("Knee of the curve", scaling.knee.as_ref()),
    ];
    for (goal, choice) in choices.into_iter().filter_map(|(goal, choice)| Some((goal, choice?))) {
        page.paragraph(format!(
            "{goal}: {}, {}, {}.",
            size(report, choice),
            about(choice.wall_ms),
            cells::cost(choice.cost)
        ));
        page.conf(&choice.conf);
    }

    if !notes.is_empty() {
        page.paragraph(notes.join(" "));
    }
    for warning in &report.warnings {
        page.warning(warning);
    }
    page
}

fn size(report: &SimulationReport, choice: &Choice) -> String {
    let cores = count(choice.cores_per_executor.into(), "core");
    if report.cluster.local { cores } else { format!("{} x {cores}", count(choice.executors.into(), "executor")) }
}

/// The first sentences, and the notes that they have not used.
fn verdict(report: &SimulationReport) -> (String, &[String]) {
    let scaling = &report.scaling;
    let premise =
        optional((!report.changes.is_empty()).then(|| format!("Replayed with {}. ", list(&report.changes, 8))));
    let is_recorded = |choice: &Choice| {
        (choice.executors, Some(choice.cores_per_executor))
            == (report.cluster.peak_executors, report.cluster.cores_per_executor)
    };
    let mut notes = &scaling.notes[..];
    let answer = match (&scaling.deadline, &scaling.keeps_time) {
        _ if report.simulation.is_empty() => std::mem::take(&mut notes).join(" "),
        (Some(deadline), _) => match &deadline.cheapest {
            Some(choice) => {
                format!("The cheapest cluster that meets {} is {}.", deadline.deadline_ms, size(report, choice))
            }
            None => format!("No cluster meets {}. {}", deadline.deadline_ms, optional(deadline.reason.as_ref())),
        },
        (None, Some(choice)) if is_recorded(choice) => "No cheaper cluster keeps today's time.".to_owned(),
        (None, Some(choice)) => format!("The cheapest cluster that keeps today's time is {}.", size(report, choice)),
        (None, None) if scaling.reliable => {
            notes.split_off_first().cloned().unwrap_or_else(|| "Estimates for other clusters:".to_owned())
        }
        (None, None) => "These estimates are unreliable; the notes below say why.".to_owned(),
    };
    (premise + &answer, notes)
}

/// Rows of one size are merged, and show all their percentages.
pub(super) fn size_table(rows: &[Row], by_cores: bool, model_error: Option<f64>, with_memory: bool) -> Table {
    let sizes = rows.chunk_by(|a, b| (a.executors, a.cores_per_executor) == (b.executors, b.cores_per_executor));
    let rows = sizes.map(|same| {
        let (row, last) = (same[0], same[same.len() - 1]);
        let this_run = model_error.filter(|_| row.recorded).map(|error| {
            let rounded = (error * 1000.0).round() / 10.0 + 0.0;
            if with_memory { "<-".to_owned() } else { format!("<- model {rounded:+.1}%") }
        });
        [
            number((if by_cores { row.cores_per_executor } else { row.executors }).into()),
            [row.percent, last.percent].iter().dedup().join("-") + "%",
            row.wall_ms.to_string(),
            format!("{} - {}", row.low_ms, row.high_ms),
            percent(row.utilization),
            amount(row.cost.core_hours),
            optional(with_memory.then(|| amount(row.cost.gb_hours))),
            optional(row.cost.money.map(amount)),
            optional(this_run),
        ]
    });
    Table::new(
        &[
            if by_cores { "Cores" } else { "Executors" },
            "Size",
            "Time",
            "Range",
            "Busy",
            "Core-h",
            "GB-h",
            "Cost",
            "<This run",
        ],
        rows,
    )
}

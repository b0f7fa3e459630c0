//! The answer to `simulate`, and the table of sizes that `analyze` shares with it.

use itertools::Itertools;

use super::cells::{self, optional};
use super::document::{Block, Document};
use super::plot::plot;
use super::table::Cell;
use super::table::Table;
use crate::report::HistorySummary;
use crate::report::{Choice, Row, SAME_TIME_FACTOR, SimulationReport};
use crate::simulation::Doubt;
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
    let is_changed = !report.changes.is_empty();
    let mut table = size_table(rows, by_cores, Columns::Full { is_changed });
    if !rows.is_empty() && (is_changed || !rows.iter().any(|row| row.recorded)) {
        table.rows.insert(0, today(report, by_cores).map(Cell::new).into());
    }
    page.table(None, table);
    page.blocks.extend(plot(rows, by_cores).map(Block::Verbatim));

    let on_time = scaling.deadline.as_ref().and_then(|deadline| deadline.cheapest.as_ref());
    let keeps_time = format!("Keeps today's time within {}", percent(SAME_TIME_FACTOR - 1.0));
    let choices = [
        ("Meets the deadline", on_time),
        (keeps_time.as_str(), scaling.keeps_time.as_ref()),
        ("Best speed for the cost", scaling.knee.as_ref()),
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

    for limitation in &scaling.limitations {
        page.paragraph(&limitation.message);
    }
    if !notes.is_empty() {
        page.paragraph(notes.join(" "));
    }
    history(&mut page, &report.history);
    if let Some(executors) = report.second_run {
        page.paragraph(format!(
            "To narrow the ranges most, run it once on {} and pass that log with --history.",
            count(executors.into(), "executor")
        ));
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

/// Which other runs the estimates learned from.
pub(super) fn history(page: &mut Document, history: &HistorySummary) {
    const NAMED: usize = 5;
    if !history.used.is_empty() {
        let noise = history.run_to_run.map(|share| format!(" Runs of one size differ by about {}.", percent(share)));
        page.paragraph(format!("Learned from {}.{}", count(history.used.len() as u64, "other run"), optional(noise)));
    }
    for (reason, runs) in
        history.left_out.iter().into_group_map_by(|run| &run.reason).into_iter().sorted_by_key(|(reason, _)| *reason)
    {
        page.paragraph(format!("Left out, because {reason}: {}.", list(runs.iter().map(|run| &run.log), NAMED)));
    }
}

#[derive(Clone, Copy)]
pub(super) enum Columns {
    /// For the first screen.
    Brief,
    /// With memory, and the change against the recorded run.
    Full { is_changed: bool },
}

/// The recorded run, as a row of the table.
fn today(report: &SimulationReport, by_cores: bool) -> [String; 10] {
    let (cluster, cost) = (&report.cluster, report.cost);
    let size = if by_cores { cluster.cores_per_executor.unwrap_or(1) } else { cluster.peak_executors };
    let mut row = <[String; 10]>::default();
    [row[0], row[1], row[2], row[9]] =
        [number(size.into()), "100%".to_owned(), report.time.wall_ms.to_string(), "today".to_owned()];
    [row[6], row[7], row[8]] = [amount(cost.core_hours), amount(cost.gb_hours), optional(cost.money.map(amount))];
    row
}

fn note(row: &Row, columns: Columns) -> Option<String> {
    match (columns, row.doubt) {
        (Columns::Brief | Columns::Full { is_changed: false }, _) if row.recorded => Some("today".to_owned()),
        (_, Some(Doubt::CacheOverflow)) => Some("cache full?".to_owned()),
        (_, Some(Doubt::FarFromRecorded)) => Some("too far".to_owned()),
        (_, Some(_)) => Some("unreliable".to_owned()),
        (_, None) => None,
    }
}

/// Rows of one size are merged. Sizes are rounded down, so the lowest of their percentages is the nearest.
pub(super) fn size_table(rows: &[Row], by_cores: bool, columns: Columns) -> Table {
    let is_full = matches!(columns, Columns::Full { .. });
    let money = rows.first().and_then(|row| row.cost.currency).map_or("Cost".to_owned(), String::from);
    let sizes = rows.chunk_by(|a, b| (a.executors, a.cores_per_executor) == (b.executors, b.cores_per_executor));
    let rows = sizes.map(|same| {
        let row = same[0];
        [
            number((if by_cores { row.cores_per_executor } else { row.executors }).into()),
            format!("{}%", row.percent),
            row.wall_ms.to_string(),
            optional(
                row.wall_change.filter(|_| is_full).map(|change| format!("{:+}%", (change * 100.0).round() + 0.0)),
            ),
            format!("{} - {}", row.low_ms, row.high_ms),
            percent(row.utilization),
            amount(row.cost.core_hours),
            optional(is_full.then(|| amount(row.cost.gb_hours))),
            optional(row.cost.money.map(amount)),
            optional(note(&row, columns)),
        ]
    });
    let size = if by_cores { "Cores" } else { "Executors" };
    Table::new(&[size, "Size", "Time", "Change", "Range", "Busy", "Core-h", "GB-h", &money, "<Note"], rows)
}

//! Time, utilization and cost at other cluster sizes.

use askama::Template;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::render::cells;
use crate::render::simulation::Columns;
use crate::render::simulation::size_table;
use crate::render::table::Table;
use crate::report::{Choice, Cost, Report, Row};
use crate::words::{amount, count, percent};

#[derive(Template)]
#[template(path = "simulation.html")]
pub(super) struct View<'a> {
    report: &'a Report,
    /// `executor` or, for one machine, `core`.
    by_cores: bool,
    cost_unit: String,
    /// The recommended sizes, each with its goal, its figures in words and its place on the curve.
    choices: Vec<(&'static str, String, Option<u32>, &'a Choice)>,
    table: Table,
    data: Value,
}

impl<'a> View<'a> {
    pub(super) fn new(report: &'a Report) -> Self {
        let scaling = &report.scaling;
        let by_cores = !scaling.by_cores.is_empty();
        let (rows, noun) = if by_cores { (&scaling.by_cores, "core") } else { (&report.simulation, "executor") };
        let count_of = |executors: u32, cores: u32| if by_cores { cores } else { executors };
        let cost = |cost: Cost| cost.money.unwrap_or(cost.core_hours);
        let points = |rows: &[Row]| {
            let rows = rows.iter().map(|row| (count_of(row.executors, row.cores_per_executor), row));
            let point = |(size, row): (u32, &Row)| {
                let range = format!("{} - {}", row.low_ms, row.high_ms);
                json!({
                    "size": size, "recorded": row.recorded, "reliable": row.reliable, "low": row.low_ms, "high": row.high_ms,
                    "time": row.wall_ms, "utilization": row.utilization, "cost": cost(row.cost),
                    "words": {
                        "size": count(size.into(), noun), "range": range, "time": row.wall_ms.to_string(),
                        "utilization": percent(row.utilization), "cost": amount(cost(row.cost)),
                        "doubt": (!row.reliable).then_some("unreliable"),
                    },
                })
            };
            rows.unique_by(|&(size, _)| size).map(point).collect_vec()
        };
        let goals = [("Keeps today's time", &scaling.keeps_time), ("Best speed for the cost", &scaling.knee)];
        let choices = goals.into_iter().filter_map(|(goal, choice)| {
            let choice = choice.as_ref()?;
            let size = if report.cluster.local {
                count(choice.cores_per_executor.into(), "core")
            } else {
                count(choice.executors.into(), "executor")
            };
            let place =
                (!by_cores || choice.executors == 1).then(|| count_of(choice.executors, choice.cores_per_executor));
            Some((goal, format!("{size}, {}, {}", choice.wall_ms, cells::cost(choice.cost)), place, choice))
        });
        // One executor's curve is by cores, where a choice of several executors has no place.
        let recommended =
            scaling.keeps_time.as_ref().filter(|choice| !by_cores || choice.executors == 1).map(|choice| {
                let size = count_of(choice.executors, choice.cores_per_executor);
                json!({ "size": size, "time": choice.wall_ms, "cost": cost(choice.cost) })
            });
        let recorded = json!({
            "size": count_of(report.cluster.peak_executors, report.cluster.cores_per_executor.unwrap_or(0)),
            "time": report.time.wall_ms, "utilization": report.core_time.utilization, "cost": cost(report.cost),
        });
        Self {
            report,
            by_cores,
            cost_unit: match report.cost {
                Cost { currency: Some(currency), .. } => currency.to_string(),
                Cost { money: Some(_), .. } => "at your prices".to_owned(),
                _ => "core-hours".to_owned(),
            },
            choices: choices.collect(),
            table: size_table(rows, by_cores, Columns::Full { is_changed: false }).without_empty_columns(),
            data: json!({
                "axis": format!("{noun}s"), "rows": points(&scaling.curve), "fixed": points(&scaling.with_fixes),
                "recorded": recorded, "recommended": recommended,
            }),
        }
    }
}

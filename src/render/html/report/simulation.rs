//! Time, utilization and cost at other cluster sizes.

use askama::Template;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::render::cells;
use crate::render::simulation::Columns;
use crate::render::simulation::size_table;
use crate::render::table::Table;
use crate::report::{Choice, Cost, Report, Row};
use crate::words::{about, amount, count, percent};

#[derive(Template)]
#[template(path = "simulation.html")]
pub(super) struct View<'a> {
    report: &'a Report,
    /// `executor` or, for one machine, `core`.
    by_cores: bool,
    cost_unit: &'static str,
    /// The recommended sizes, each with its goal and its figures in words.
    choices: Vec<(&'static str, String, &'a Choice)>,
    table: Table,
    data: Value,
}

impl<'a> View<'a> {
    pub(super) fn new(report: &'a Report) -> Self {
        let scaling = &report.scaling;
        let by_cores = !scaling.by_cores.is_empty();
        let (rows, noun) = if by_cores { (&scaling.by_cores, "core") } else { (&report.simulation, "executor") };
        let size = |executors: u32, cores: u32| if by_cores { cores } else { executors };
        let cost = |cost: Cost| cost.money.unwrap_or(cost.core_hours);
        let points = |rows: &[Row]| {
            let rows = rows.iter().map(|row| (size(row.executors, row.cores_per_executor), row));
            let point = |(size, row): (u32, &Row)| {
                let range = [about(row.low_ms), about(row.high_ms)].iter().dedup().join(" to ");
                json!({
                    "size": size, "recorded": row.recorded, "low": row.low_ms, "high": row.high_ms,
                    "time": row.wall_ms, "utilization": row.utilization, "cost": cost(row.cost),
                    "words": {
                        "size": count(size.into(), noun), "range": range, "time": row.wall_ms.to_string(),
                        "utilization": percent(row.utilization), "cost": amount(cost(row.cost)),
                    },
                })
            };
            rows.unique_by(|&(size, _)| size).map(point).collect_vec()
        };
        let goals = [("Keeps today's time", &scaling.keeps_time), ("Knee of the curve", &scaling.knee)];
        let choices = goals.into_iter().filter_map(|(goal, choice)| {
            let choice = choice.as_ref()?;
            let size = if report.cluster.local {
                count(choice.cores_per_executor.into(), "core")
            } else {
                count(choice.executors.into(), "executor")
            };
            Some((goal, format!("{size}, {}, {}", about(choice.wall_ms), cells::cost(choice.cost)), choice))
        });
        // One executor's curve is by cores, where a choice of several executors has no place.
        let recommended =
            scaling.keeps_time.as_ref().filter(|choice| !by_cores || choice.executors == 1).map(|choice| {
                let size = size(choice.executors, choice.cores_per_executor);
                json!({ "size": size, "time": choice.wall_ms, "cost": cost(choice.cost) })
            });
        let recorded = json!({
            "size": size(report.cluster.peak_executors, report.cluster.cores_per_executor.unwrap_or(0)),
            "time": report.time.wall_ms, "utilization": report.core_time.utilization, "cost": cost(report.cost),
        });
        Self {
            report,
            by_cores,
            cost_unit: if report.cost.money.is_some() { "at your prices" } else { "core-hours" },
            choices: choices.collect(),
            table: size_table(rows, by_cores, Columns::Full { is_changed: false }).without_empty_columns(),
            data: json!({
                "axis": format!("{noun}s"), "rows": points(rows), "fixed": points(&scaling.with_fixes),
                "recorded": recorded, "recommended": recommended,
            }),
        }
    }
}

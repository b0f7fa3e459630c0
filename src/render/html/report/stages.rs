//! The table of stages, and each one's tasks in detail.

use std::collections::HashSet;

use askama::Template;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Detail, cut_note, id_ranges};
use crate::analysis::series::Spread;
use crate::analysis::{Analysis, Quantiles};
use crate::render::cells::{self, or_unknown, stage_id};
use crate::render::keyed::{badge, gauge, ratio, share, size, tally, text, time};
use crate::render::table::{Cell, Table};
use crate::report::{Report, StageSummary};
use crate::timeline::StageIndex;
use crate::units::Millis;
use crate::words::{list, number, shorten};

const STAGES: usize = 600;
/// Points of time against data: over all stages, and for one.
const POINTS: usize = 16_000;
const STAGE_POINTS: usize = 1000;
const MAX_ERROR_CHARS: usize = 400;

#[derive(Template)]
#[template(path = "stages.html")]
pub(super) struct View {
    table: Table,
    cut: Option<String>,
    data: Vec<Value>,
    ids: String,
}

impl View {
    pub(super) fn new(analysis: &Analysis, report: &Report, detail: Detail) -> Self {
        let findings = report.findings.iter();
        let cited: HashSet<_> =
            findings.flat_map(|finding| finding.stage.iter().chain(finding.stages.iter().take(4))).collect();
        let importance = |(_, stage): &(StageIndex, &StageSummary)| {
            (cited.contains(&stage.id), stage.error.is_some(), stage.core_ms)
        };
        let shown = analysis.stages.keys().zip(&report.stages).k_largest_by_key(detail.limit(STAGES), importance);
        let shown = shown.sorted_by_key(|(_, stage)| std::cmp::Reverse(stage.core_ms)).collect_vec();
        let points = (detail.limit(POINTS) / shown.len().max(1)).clamp(8, STAGE_POINTS);
        let headings = [
            "Stage",
            "<What",
            "Time",
            "On critical path",
            "Share of work",
            "Tasks",
            "Task skew",
            "GC",
            "Input",
            "Shuffle read",
            "Shuffle write",
            "Disk spill",
        ];
        Self {
            table: Table::new(&headings, shown.iter().map(|(_, stage)| row(stage))).without_idle_columns(),
            cut: cut_note(shown.len(), report.stages.len(), "that matter most", "export --to csv has them all."),
            ids: id_ranges(report.stages.iter().map(|stage| stage.id.0.into())),
            data: shown.par_iter().map(|&(position, stage)| in_detail(analysis, position, stage, points)).collect(),
        }
    }
}

fn row(stage: &StageSummary) -> [Cell; 12] {
    let (id, totals) = (stage_id(stage), stage.totals);
    [
        Cell::keyed(&id, Some(&id)).leading_to(format_args!("stages/{id}")),
        text(&stage.label).with_badge(badge(stage.status)),
        time(stage.duration_ms),
        time(stage.critical_ms),
        gauge(Some(stage.core_share)),
        tally(stage.tasks.planned),
        ratio(stage.task_skew),
        share(stage.gc_share),
        size(totals.input_bytes),
        size(totals.shuffle_read_bytes),
        size(totals.shuffle_write_bytes),
        size(totals.disk_spill_bytes),
    ]
}

fn in_detail(analysis: &Analysis, position: StageIndex, stage: &StageSummary, points: usize) -> Value {
    let spread = Spread::new(analysis, position, points).map(|spread| {
        let sample = spread.sample.iter().filter(|task| task.measured.any).map(|task| {
            let is_outlier = analysis.stages[position].outlier(task).is_some();
            (task.id, task.metrics.read(), task.duration(), u8::from(is_outlier))
        });
        json!({ "bin": spread.bin, "histogram": spread.histogram, "sample": sample.collect_vec() })
    });
    let slowest = stage.slowest_tasks.iter().map(|task| {
        let figures = [task.duration_ms.to_string(), or_unknown(task.read_bytes), or_unknown(task.gc_ms)];
        [task.id.to_string(), task.executor.to_string()].into_iter().chain(figures).collect_vec()
    });
    let of_tasks = |pick: fn(&Quantiles<Millis>) -> Millis| or_unknown(stage.task_ms.as_ref().map(pick));
    let tasks = stage.tasks;
    let attempts = [(tasks.succeeded, "succeeded"), (tasks.failed, "failed"), (tasks.killed, "killed")];
    let attempts =
        attempts.iter().filter(|(count, _)| *count > 0).map(|&(count, end)| format!("{} {end}", number(count)));
    let attempts = Some(list(attempts, 3)).filter(|words| !words.is_empty()).unwrap_or("none ended".to_owned());
    json!({
        "id": stage_id(stage), "stage": stage.id, "label": stage.label, "query": stage.place.query,
        "error": stage.error.as_ref().map(|error| shorten(error, MAX_ERROR_CHARS)),
        "summary": format!("Started at {} and ran for {}. Task attempts: {attempts}.", stage.start_ms, stage.duration_ms),
        // In the order of the template's terms.
        "facts": [
            of_tasks(|time| time.median), of_tasks(|time| time.p95), of_tasks(|time| time.max),
            cells::ratio(stage.data_skew), cells::share(stage.utilization), or_unknown(stage.peak_memory_bytes),
        ],
        "median": stage.task_ms.map(|time| time.median), "succeeded": tasks.succeeded,
        "slowest": slowest.collect_vec(), "spread": spread,
    })
}

//! The settings that turn an optimization off, and what each costs a stage.

use super::StageView;
use crate::analysis::{FileFormat, PartKind};
use crate::spark::Setting;
use crate::spark::settings::{
    CSV_COLUMN_PRUNING, DYNAMIC_PRUNING, EXCHANGE_REUSE, ORC_PUSHDOWN, ORC_VECTORIZED, PARQUET_PUSHDOWN,
    PARQUET_VECTORIZED, PYTHON_WORKER_REUSE, WHOLE_STAGE_CODEGEN,
};
use crate::timeline::operators::Role;
use crate::units::{Millis, ratio};

/// The share of an operator's time that each optimization takes away, as measured in `benches/trials`.
const VECTORIZED_GAIN: f64 = 0.5;
const CODEGEN_GAIN: f64 = 0.55;
const COLUMN_PRUNING_GAIN: f64 = 0.4;
/// What forking a Python worker and importing the job's modules takes.
const WORKER_START: Millis = Millis(300);

pub(super) struct Switch {
    pub setting: &'static Setting<bool>,
    /// What is off, as a noun phrase; and what turning it on does, as a clause.
    pub name: &'static str,
    pub effect: &'static str,
    pub cost: Cost,
}

pub(super) enum Cost {
    /// The task time that a stage loses without it.
    Known(fn(StageView) -> Millis),
    /// Whether it bears on a stage. What it would save depends on data that the log does not show.
    Unknown(fn(StageView) -> bool),
}

pub(super) static SWITCHES: &[Switch] = &[
    Switch {
        setting: &PARQUET_VECTORIZED,
        name: "the vectorized Parquet reader",
        effect: "Parquet is read in batches (check first that it was not turned off for files whose types differ)",
        cost: Cost::Known(|view| scan_time(view, FileFormat::Parquet).scaled(VECTORIZED_GAIN)),
    },
    Switch {
        setting: &ORC_VECTORIZED,
        name: "the vectorized ORC reader",
        effect: "ORC is read in batches",
        cost: Cost::Known(|view| scan_time(view, FileFormat::Orc).scaled(VECTORIZED_GAIN)),
    },
    Switch {
        setting: &WHOLE_STAGE_CODEGEN,
        name: "whole-stage code generation",
        effect: "Spark compiles each stage into one loop",
        cost: Cost::Known(interpreting),
    },
    Switch {
        setting: &CSV_COLUMN_PRUNING,
        name: "column pruning for CSV",
        effect: "only the columns in use are parsed",
        cost: Cost::Known(|view| scan_time(view, FileFormat::Csv).scaled(COLUMN_PRUNING_GAIN)),
    },
    Switch {
        setting: &PYTHON_WORKER_REUSE,
        name: "the reuse of Python workers",
        effect: "a task does not start a Python process of its own",
        cost: Cost::Known(starting_workers),
    },
    Switch {
        setting: &PARQUET_PUSHDOWN,
        name: "filter pushdown for Parquet",
        effect: "row groups that cannot match are skipped",
        cost: Cost::Unknown(|view| has_selective_filter(view, FileFormat::Parquet)),
    },
    Switch {
        setting: &ORC_PUSHDOWN,
        name: "filter pushdown for ORC",
        effect: "stripes that cannot match are skipped",
        cost: Cost::Unknown(|view| has_selective_filter(view, FileFormat::Orc)),
    },
    Switch {
        setting: &DYNAMIC_PRUNING,
        name: "dynamic partition pruning",
        effect: "a join skips the partitions that its other side rules out",
        cost: Cost::Unknown(joins_partitioned_table),
    },
    Switch {
        setting: &EXCHANGE_REUSE,
        name: "the reuse of shuffles",
        effect: "a query runs each shuffle once",
        cost: Cost::Unknown(repeats_a_shuffle),
    },
];

impl Switch {
    /// Someone turned it off for this stage.
    pub fn is_off(&self, view: StageView) -> bool {
        view.conf().set(self.setting) == Some(false)
    }
}

fn scan_time(view: StageView, format: FileFormat) -> Millis {
    let Some(query) = view.query() else { return Millis::ZERO };
    let reads = |position: usize| query.plan[position].file_format() == Some(format);
    if !view.stats.operators.iter().any(|&position| reads(position)) {
        return Millis::ZERO;
    }
    view.time().sum(|part| part.kind == PartKind::Scan && part.operator.is_some_and(reads))
}

fn interpreting(view: StageView) -> Millis {
    let Some(query) = view.query() else { return Millis::ZERO };
    let is_compiled = |kind, position: Option<usize>| match kind {
        PartKind::Aggregate | PartKind::Expression | PartKind::Join | PartKind::AllPairs | PartKind::Other => true,
        PartKind::Scan => position.is_some_and(|position| query.plan[position].role == Role::Range),
        _ => false,
    };
    view.time().sum(|part| is_compiled(part.kind, part.operator)).scaled(CODEGEN_GAIN)
}

fn starting_workers(view: StageView) -> Millis {
    if !view.analysis.runs_python(view.position) {
        return Millis::ZERO;
    }
    let quickest = view.stats.duration.map_or(Millis::ZERO, |time| time.p25);
    WORKER_START.min(quickest.scaled(0.75)) * view.stats.succeeded.saturating_sub(view.slots())
}

fn has_selective_filter(view: StageView, format: FileFormat) -> bool {
    let Some(query) = view.query() else { return false };
    view.operators().filter(|operator| &*operator.name == "Filter").any(|filter| {
        let scan = query.source_of(filter, 0).filter(|scan| scan.file_format() == Some(format));
        scan.and_then(|scan| ratio(filter.rows()?, scan.rows()?)).is_some_and(|kept| kept < 0.5)
    })
}

fn joins_partitioned_table(view: StageView) -> bool {
    let Some(query) = view.query() else { return false };
    let mut scans = view.operators().filter(|scan| scan.metric("number of partitions read") > Some(1));
    scans.any(|scan| query.above(scan).any(|above| Role::BroadcastJoin == above.role))
}

fn repeats_a_shuffle(view: StageView) -> bool {
    let (run, written) = (view.analysis.run, view.stats.totals.shuffle_write_records);
    let mut others = view.query().into_iter().flat_map(|query| &query.jobs).flat_map(|&job| &run.jobs[job].stages);
    written > 0
        && others
            .any(|&other| other < view.position && view.analysis.stages[other].totals.shuffle_write_records == written)
}

//! Splits a stage's task time among its operators.
//!
//! Spark times few operators, and the time of a generated pipeline includes all that follows it. But it counts every
//! operator's rows. So each gets what Spark did measure, plus its rows and bytes at a usual cost, scaled to the speed
//! that the stage shows. Time beyond that goes to the operators whose cost has no usual value, such as a UDF.
//!
//! The usual costs are fitted on the jobs in `benches/trials`.

use super::plan::Distribution;
use super::{Analysis, FileFormat};
use crate::timeline::operators::Role;
use crate::timeline::{Operator, Query, StageIndex};
use crate::units::{Bytes, Millis, Nanos};

/// In nanoseconds: for each row, for each value of a row, and for each byte.
#[derive(Clone, Copy)]
struct Rate {
    row: f64,
    value: f64,
    byte: f64,
}

const fn per_row(row: f64) -> Rate {
    Rate { row, value: 0.0, byte: 0.0 }
}

/// Turning a batch into rows, after the time that Spark measured; and reading the same files row by row.
const BATCH_SCAN: Rate = Rate { row: 20.0, value: 25.0, byte: 0.0 };
const UNTIMED_BATCH_SCAN: Rate = Rate { row: 60.0, value: 40.0, byte: 0.0 };
const ROW_SCAN: Rate = Rate { row: 100.0, value: 60.0, byte: 0.0 };
const TEXT_SCAN: Rate = Rate { row: 0.0, value: 40.0, byte: 6.0 };
const CACHE_BUILD: Rate = Rate { row: 0.0, value: 150.0, byte: 0.0 };
const CACHE_READ: Rate = Rate { row: 30.0, value: 40.0, byte: 0.0 };
/// By the rows' size in memory. Spark sorts the rows before it deals them out round-robin.
const SHUFFLE_WRITE: Rate = Rate { row: 130.0, value: 0.0, byte: 3.5 };
const ROUND_ROBIN_WRITE: Rate = Rate { row: 550.0, value: 0.0, byte: 9.0 };
const SHUFFLE_READ: Rate = Rate { row: 200.0, value: 0.0, byte: 2.5 };
const SORT: Rate = Rate { row: 250.0, value: 0.0, byte: 2.0 };
const JOIN_INPUT: Rate = per_row(40.0);
const JOIN_OUTPUT: Rate = per_row(30.0);
const PAIR: Rate = per_row(3.0);
const AGGREGATE: Rate = per_row(110.0);
/// For each group and key, once the groups are so many that their table outgrows the processor's caches.
const GROUP: Rate = Rate { row: 100.0, value: 40.0, byte: 0.0 };
const MANY_GROUPS: u64 = 200_000;
const WINDOW: Rate = per_row(300.0);
/// The JVM's own part of sending a row to Python.
const PYTHON: Rate = per_row(400.0);
/// For each call in a filter or projection.
const EXPRESSION: Rate = Rate { row: 0.0, value: 15.0, byte: 0.0 };
const FILE_WRITE: Rate = Rate { row: 100.0, value: 80.0, byte: 25.0 };
const OTHER: Rate = per_row(10.0);

/// What each slot spends loading classes and compiling: in the application's first stages, and in any later one.
const FIRST_WARM_UP: Millis = Millis(700);
const LATER_WARM_UP: Millis = Millis(150);
/// A machine is at most this much slower than the usual costs say. Beside an operator of unknown cost, it is taken to
/// be only a little slower.
const MAX_SLOWDOWN: f64 = 1.9;
const LIKELY_SLOWDOWN: f64 = 1.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartKind {
    /// Launching tasks, and warming up.
    Fixed,
    Scan,
    CacheBuild,
    CacheRead,
    ShuffleWrite,
    ShuffleRead,
    Sort,
    Join,
    AllPairs,
    Aggregate,
    Python,
    Expression,
    FileWrite,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub kind: PartKind,
    /// A position in the plan of the stage's query.
    pub operator: Option<usize>,
    pub rows: u64,
    pub time: Millis,
    /// What its rows and bytes usually cost.
    pub usual: Millis,
    /// How strong a claim it has to time that nothing explains.
    claim: Claim,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    None,
    Shared,
    First,
}

/// The parts add up to the stage's task time.
#[derive(Clone, Debug)]
pub struct StageTime(pub Vec<Part>);

impl Rate {
    fn of(self, rows: u64, values: u64, bytes: Bytes) -> Millis {
        Millis::from_f64((rows as f64 * (self.row + values as f64 * self.value) + bytes.as_f64() * self.byte) / 1e6)
    }

    fn of_rows(self, rows: u64) -> Millis {
        self.of(rows, 0, Bytes::ZERO)
    }
}

impl Part {
    fn new(kind: PartKind, rows: u64, usual: Millis) -> Self {
        Self { kind, operator: None, rows, time: Millis::ZERO, usual, claim: Claim::None }
    }

    fn measured(self, time: Millis) -> Self {
        Self { time, ..self }
    }

    fn claiming(self, claim: Claim) -> Self {
        Self { claim, ..self }
    }
}

impl StageTime {
    pub fn of(analysis: &Analysis, index: StageIndex) -> Self {
        let (stage, stats) = (&analysis.run.stages[index], &analysis.stages[index]);
        let first_with_plan = analysis.stages.position(|stats| !stats.operators.is_empty());
        let is_early = stage.parents.is_empty()
            && first_with_plan.is_some_and(|first| stage.span.start <= analysis.run.stages[first].span.end);
        let warm_up = if is_early { FIRST_WARM_UP } else { LATER_WARM_UP };
        let warm_up = warm_up * stats.succeeded.min(analysis.slots_for(stage));
        let mut parts = vec![Part::new(PartKind::Fixed, 0, warm_up).measured(stats.task_time - stats.run_time)];
        if let Some(query) = analysis.run.query_of(stage) {
            for &position in &stats.operators {
                let own = parts_of(analysis, index, query, &query.plan[position]).into_iter().flatten();
                parts.extend(own.map(|part| Part { operator: Some(position), ..part }));
            }
        }
        apportion(&mut parts, stats.task_time);
        Self(parts)
    }

    pub fn sum(&self, is_wanted: impl Fn(&Part) -> bool) -> Millis {
        self.0.iter().filter(|part| is_wanted(part)).map(|part| part.time).sum()
    }

    pub fn of_kind(&self, kind: PartKind) -> Millis {
        self.sum(|part| part.kind == kind)
    }

    /// The time that follows the data.
    pub fn variable(&self) -> Millis {
        self.sum(|part| part.kind != PartKind::Fixed)
    }

    /// What it usually takes to cache these rows, and to read them from the cache.
    pub fn usual_caching(rows: u64, columns: u64) -> (Millis, Millis) {
        (CACHE_BUILD.of(rows, columns, Bytes::ZERO), CACHE_READ.of(rows, columns, Bytes::ZERO))
    }

    /// What it usually takes to write rows of this size to a shuffle and read them back.
    pub fn usual_shuffle(rows: u64, size: Bytes) -> Millis {
        SHUFFLE_WRITE.of(rows, 0, size) + SHUFFLE_READ.of(rows, 0, size)
    }

    /// What a hash join usually takes.
    pub fn usual_join(rows_in: u64, rows_out: u64) -> Millis {
        JOIN_INPUT.of_rows(rows_in) + JOIN_OUTPUT.of_rows(rows_out)
    }

    /// What it usually takes to scan so many columns of well-sized columnar files.
    pub fn usual_scan(rows: u64, columns: u64) -> Millis {
        UNTIMED_BATCH_SCAN.of(rows, columns, Bytes::ZERO)
    }
}

fn apportion(parts: &mut Vec<Part>, total: Millis) {
    let measured: Millis = parts.iter().map(|part| part.time).sum();
    let usual: Millis = parts.iter().map(|part| part.usual).sum();
    let strongest = parts.iter().map(|part| part.claim).max().unwrap_or(Claim::None);
    let most = if strongest == Claim::None { MAX_SLOWDOWN } else { LIKELY_SLOWDOWN };
    let slowdown = (total - measured).share_of(usual).min(most);
    let trust = total.over(measured).map_or(1.0, |share| share.min(1.0));
    let rest = total - measured - usual.scaled(slowdown);
    let weight = |part: &Part| if part.claim == strongest { part.usual.as_f64() + 1.0 } else { 0.0 };
    if strongest == Claim::None {
        for part in parts.iter_mut() {
            part.time = part.time.scaled(trust) + part.usual.scaled(slowdown);
        }
        parts.push(Part::new(PartKind::Other, 0, Millis::ZERO).measured(rest));
    } else {
        let weights: f64 = parts.iter().map(weight).sum();
        for part in parts {
            part.time = part.time.scaled(trust) + part.usual.scaled(slowdown) + rest.scaled(weight(part) / weights);
        }
    }
}

/// An operator's own part and, at the top of a cached plan, that of building the cache.
fn parts_of(analysis: &Analysis, stage: StageIndex, query: &Query, operator: &Operator) -> [Option<Part>; 2] {
    if operator.is_exchange() {
        return [shuffle_part(analysis, stage, operator), None];
    }
    // Its counts are sums over every stage that ran it, as when a sort first samples its input.
    let runs = operator.stages.len().max(1) as u64;
    let rows_in = |input| query.rows_in(operator, input).unwrap_or(0) / runs;
    let rows = operator.rows().map_or_else(|| rows_in(0), |rows| rows / runs);
    let timing = |name| Millis(operator.metric(name).unwrap_or(0) / runs);
    let part = |kind, rate: Rate, rows| Part::new(kind, rows, rate.of_rows(rows));
    let own = match operator.role {
        _ if operator.is_cache_scan() => {
            let columns = operator.description.split(']').next().map_or(0, |list| list.matches('#').count() as u64);
            Part::new(PartKind::CacheRead, rows, CACHE_READ.of(rows, columns, Bytes::ZERO))
        }
        Role::Scan => scan_part(analysis, stage, operator, rows, runs),
        Role::AllPairs => {
            let pairs = query.pairs_compared(operator, analysis.run.stages[stage].planned_tasks).unwrap_or(rows);
            part(PartKind::AllPairs, PAIR, pairs).claiming(Claim::First)
        }
        Role::ShuffledJoin | Role::BroadcastJoin => {
            Part::new(PartKind::Join, rows, StageTime::usual_join(rows_in(0).max(rows_in(1)), rows))
        }
        Role::Python => python_part(analysis, stage, rows),
        Role::Aggregate if rows / analysis.stages[stage].succeeded.max(1) >= MANY_GROUPS => {
            let usual = AGGREGATE.of_rows(rows_in(0)) + GROUP.of(rows, operator.column_count(), Bytes::ZERO);
            Part::new(PartKind::Aggregate, rows_in(0), usual).claiming(Claim::Shared)
        }
        Role::Aggregate => part(PartKind::Aggregate, AGGREGATE, rows_in(0)),
        Role::Window => part(PartKind::Other, WINDOW, rows),
        Role::Write => match operator.metric("written output") {
            Some(bytes) => {
                let usual = FILE_WRITE.of(rows, query.output_columns(operator), Bytes(bytes));
                Part::new(PartKind::FileWrite, rows, usual).claiming(Claim::Shared)
            }
            None => part(PartKind::Other, OTHER, 0),
        },
        _ if &*operator.name == "Sort" => {
            let size = query.shuffle_into(operator, 0).and_then(Operator::data_size).unwrap_or_default();
            Part::new(PartKind::Sort, rows, SORT.of(rows, 0, size)).measured(timing("sort time"))
        }
        _ if ["Filter", "Project", "Generate"].contains(&&*operator.name) => {
            let text = &operator.description;
            let calls = text.matches('(').count().saturating_sub(text.matches("isnotnull(").count() * 2) as u64;
            let claim = if calls > 0 { Claim::Shared } else { Claim::None };
            Part::new(PartKind::Expression, rows_in(0), EXPRESSION.of(rows_in(0), calls, Bytes::ZERO)).claiming(claim)
        }
        _ if operator.is_pass_through() => part(PartKind::Other, OTHER, 0),
        _ => part(PartKind::Other, OTHER, rows),
    };
    let is_cached = operator.parent.is_some_and(|parent| query.plan[parent].is_cache_scan());
    let caching = is_cached.then(|| {
        let usual = CACHE_BUILD.of(rows, query.output_columns(operator), Bytes::ZERO);
        Part::new(PartKind::CacheBuild, rows, usual).claiming(Claim::Shared)
    });
    [Some(own), caching]
}

fn scan_part(analysis: &Analysis, stage: StageIndex, scan: &Operator, rows: u64, runs: u64) -> Part {
    let part = |usual| Part::new(PartKind::Scan, rows, usual);
    let columns = scan.column_count();
    let timing = scan.metrics.iter().find(|metric| &*metric.name == "scan time");
    match (scan.file_format(), timing) {
        (Some(format), Some(time)) if format.is_columnar() && time.value > 0 => {
            part(BATCH_SCAN.of(rows, columns, Bytes::ZERO)).measured(time.time().unwrap_or_default().per(runs))
        }
        (Some(FileFormat::Parquet | FileFormat::Orc), _) => {
            let rate = if scan.description.contains("Batched: false") { ROW_SCAN } else { UNTIMED_BATCH_SCAN };
            part(rate.of(rows, columns, Bytes::ZERO)).claiming(Claim::Shared)
        }
        (Some(_), _) => {
            let bytes = scan.files_read().map_or(analysis.stages[stage].totals.input, |(_, bytes)| bytes);
            part(TEXT_SCAN.of(rows, columns, bytes)).claiming(Claim::Shared)
        }
        // Rows that an RDD delivers have been through whatever code made it.
        (None, _) if scan.name.contains("ExistingRDD") && analysis.runs_python(stage) => {
            python_part(analysis, stage, rows)
        }
        (None, _) => part(ROW_SCAN.of(rows, columns, Bytes::ZERO)).claiming(Claim::Shared),
    }
}

fn shuffle_part(analysis: &Analysis, stage: StageIndex, exchange: &Operator) -> Option<Part> {
    let (shuffle, stages) = (exchange.shuffle()?, &analysis.run.stages);
    let (rows, size) = (exchange.metric("shuffle records written")?, exchange.data_size().unwrap_or_default());
    let timing = |name| exchange.metric(name).unwrap_or(0);
    Some(if stages[*exchange.stages.first()?].id == stages[stage].id {
        let rate = if shuffle.distribution == Distribution::RoundRobin { ROUND_ROBIN_WRITE } else { SHUFFLE_WRITE };
        Part::new(PartKind::ShuffleWrite, rows, rate.of(rows, 0, size))
            .measured(Nanos(timing("shuffle write time")).millis())
    } else {
        Part::new(PartKind::ShuffleRead, rows, SHUFFLE_READ.of(rows, 0, size))
            .measured(Millis(timing("fetch wait time")))
    })
}

/// The JVM waits while Python works, which shows as time off its CPU.
fn python_part(analysis: &Analysis, stage: StageIndex, rows: u64) -> Part {
    let (stats, steps) = (&analysis.stages[stage], analysis.operators(stage).filter(|step| step.role == Role::Python));
    let waiting = stats.run_time - stats.totals.cpu.millis() - stats.totals.gc - stats.totals.shuffle_time();
    let own = if stats.measured.cpu { waiting.per(steps.count().max(1) as u64) } else { Millis::ZERO };
    Part::new(PartKind::Python, rows, PYTHON.of_rows(rows)).measured(own).claiming(Claim::First)
}

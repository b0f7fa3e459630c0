//! What this package's tests, benchmarks, fuzz targets and Python module need besides the API. Any release may change it.
//!
//! Types are aliases, since a re-export would bring their fields under `missing_docs`.

use crate::analysis::{self, series};
use crate::{compare, eventlog, export, gate, redact, simulation, timeline};

pub use crate::compare::stored::{BASELINE_VERSION, read as read_baselines};
pub use crate::fleet::cache::PROGRAM;
pub use crate::render::rule_pages::{failure_manual, rule_manual};

pub type Reader = eventlog::Reader;
pub type Event = eventlog::Event;
pub type Tally = eventlog::Tally;
pub type Builder = timeline::Builder;
pub type Redactor = redact::Redactor;
pub type Analysis<'a> = analysis::Analysis<'a>;
pub type Series<'a> = series::Series<'a>;
pub type Point = series::Point;
pub type Spread<'a> = series::Spread<'a>;
pub type TaskMarks<'a> = series::TaskMarks<'a>;
pub type Simulator<'a> = simulation::Simulator<'a>;
pub type Profile = compare::Profile;
pub type Metric = export::metrics::Metric;

/// Makes the trace and the metrics, and drops them.
pub fn export(analysis: &Analysis, report: &crate::report::Report) -> std::io::Result<()> {
    export::metrics::Snapshot::analyzed(analysis, report, export::metrics::Condition::Running);
    export::trace::write(analysis, report, &mut std::io::sink())
}

/// Compares two runs, and holds the later one against the earlier one.
pub fn compare_and_check(before: Profile, after: Profile) -> (compare::Comparison, gate::GateOutcome) {
    let comparison = compare::Comparison::new(&compare::Pairing::new(&before, &after));
    let gate = gate::Gate {
        runs: &[gate::CheckedRun { run: after, superseded: Vec::new() }],
        unchecked: &[],
        baselines: &[gate::Baseline { run: before, is_named: true }],
        limits: &[gate::Limits::default()],
        is_saving: false,
        has_named_limits: false,
    };
    (comparison, gate.judge())
}

/// Runs the rules, and prices what they find.
pub fn findings(analysis: &Analysis, simulator: Option<&Simulator>) -> Vec<crate::Finding> {
    let inputs = crate::rules::Inputs { simulator, ..Default::default() };
    crate::rules::review(analysis, &inputs, &Default::default()).findings
}

/// Analyzes the run, and replays it on the usual sizes.
pub fn simulation(run: &timeline::Run) -> Option<crate::report::SimulationReport> {
    let analysis = Analysis::new(run);
    crate::report::SimulationReport::from_analysis(&analysis, Simulator::new(&analysis).as_ref(), &Default::default())
        .ok()
}

//! One application's log, read once and asked many times.

use std::io::{self, Read, Write};
use std::path::Path;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use self_cell::self_cell;
use serde::{Deserialize, Serialize};

use super::history::HistoryReader;
use super::{Config, Error, ReadOptions, RequestError, question};
use crate::analysis::Analysis;
use crate::export::metrics::{Condition, MetricHistory, Snapshot, hosts};
use crate::export::trace;
use crate::load::{self, Progress, ensure_running};
use crate::redact::Redactor;
use crate::render::{DataTable, TableName, html};
use crate::report::{Detail, Goal, HistorySummary, Subject, Tuning};
use crate::report::{Question, Report, ReportOptions, SimulationReport};
use crate::secrets::printable;
use crate::simulation::PastRun;
use crate::simulation::Simulator;
use crate::source;
use crate::timeline::Run;
use crate::units::Millis;
use crate::words::list;

const MAX_IDS_LISTED: usize = 12;

/// What to tune for.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TuneRequest {
    /// By default, the least time at no more cost.
    pub goal: Goal,
    /// The input to plan for, against the recorded one: 3 is three times as much.
    pub data: Option<f64>,
    /// Other runs of the same job to learn from: logs, or folders of them.
    pub history: Vec<PathBuf>,
}

/// The log of one application attempt, in memory.
///
/// The analysis and the report are made when they are first needed, and kept. Threads can share an `EventLog`, and a
/// cancelled call leaves it usable.
pub struct EventLog {
    run: Arc<Run>,
    options: ReportOptions,
    read: ReadOptions,
    redactor: Option<Redactor>,
    analysis: OnceLock<Arc<OwnedAnalysis>>,
    simulator: OnceLock<OwnedSimulator>,
    report: OnceLock<Report>,
}

self_cell!(
    struct OwnedAnalysis {
        owner: Arc<Run>,
        #[covariant]
        dependent: Analysis,
    }
);

type OptionalSimulator<'a> = Option<Simulator<'a>>;

self_cell!(
    struct OwnedSimulator {
        owner: Arc<OwnedAnalysis>,
        #[covariant]
        dependent: OptionalSimulator,
    }
);

impl EventLog {
    /// Reads the one application at a location: a file, folder or archive, the URL of an object store or of HDFS, or
    /// the address of a History Server. `-` is standard input.
    pub fn open(
        location: impl AsRef<Path>,
        read: &ReadOptions,
        config: &Config,
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        ensure_running(progress)?;
        Ok(Self::new(load::load(location.as_ref(), &read.loading(progress))?, read, config))
    }

    /// Reads a log in any codec, or an archive that holds one.
    pub fn from_reader(
        input: impl Read + Send + 'static,
        read: &ReadOptions,
        config: &Config,
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        const NAME: &str = "the input";
        ensure_running(progress)?;
        let logs = source::find_in_reader(NAME, Box::new(input))?;
        Ok(Self::new(load::load_one_of(NAME.to_owned(), &logs, &read.loading(progress))?, read, config))
    }

    fn new(mut run: Run, read: &ReadOptions, config: &Config) -> Self {
        let redactor = read.redact.then(Redactor::default);
        if let Some(redactor) = &redactor {
            redactor.redact(&mut run);
        }
        Self {
            run: Arc::new(run),
            options: config.options.clone(),
            read: read.clone(),
            redactor,
            analysis: OnceLock::new(),
            simulator: OnceLock::new(),
            report: OnceLock::new(),
        }
    }

    /// Where the time went, what to fix first, and what other cluster sizes would do.
    pub fn report(&self, progress: &dyn Progress) -> Result<&Report, Error> {
        let (analysis, simulator) = self.model(progress)?;
        Ok(cached(&self.report, || Report::from_analysis(analysis, simulator, &self.options)))
    }

    /// The run on other clusters, or with a fault fixed. A price that the question leaves out is that of the settings.
    pub fn simulate(&self, question: &Question, progress: &dyn Progress) -> Result<SimulationReport, Error> {
        question::validate(question)?;
        let (report, history) = self.with_history(&question.history, progress, |analysis, simulator, _| {
            let prices = question.prices.or(self.options.prices_for(&analysis.nodes));
            SimulationReport::from_analysis(analysis, simulator, &Question { prices, ..question.clone() })
        })?;
        Ok(SimulationReport { history, ..report? })
    }

    /// One set of settings to ship, what it will do, and the changes that need code.
    pub fn tune(&self, request: &TuneRequest, progress: &dyn Progress) -> Result<Tuning, Error> {
        question::validate_tuning(request)?;
        let target = (request.goal, request.data.filter(|&data| data != 1.0));
        let (tuning, history) = self.with_history(&request.history, progress, |analysis, simulator, past_runs| {
            Tuning::new(analysis, simulator, past_runs, target, &self.options)
        })?;
        Ok(Tuning { history, ..tuning })
    }

    /// Answers with the kept simulator or, given other runs, with one that has learned from them.
    fn with_history<T>(
        &self,
        locations: &[PathBuf],
        progress: &dyn Progress,
        answer: impl FnOnce(&Analysis, Option<&Simulator>, &[PastRun]) -> T,
    ) -> Result<(T, HistorySummary), Error> {
        let (analysis, simulator) = self.model(progress)?;
        let Some(mut learner) = simulator.filter(|_| !locations.is_empty()).and_then(|_| Simulator::new(analysis))
        else {
            return Ok((answer(analysis, simulator, &[]), HistorySummary::default()));
        };
        let reader = HistoryReader { read: &self.read, redactor: self.redactor.as_ref(), progress };
        let (past_runs, summary) = reader.teach(&mut learner, locations)?;
        Ok((answer(analysis, Some(&learner), &past_runs), summary))
    }

    /// One part of the run in depth. It needs no replay.
    pub fn show(&self, subject: &Subject, progress: &dyn Progress) -> Result<Detail, Error> {
        ensure_running(progress)?;
        let detail = Detail::new(self.analysis().borrow_dependent(), subject, self.read.redact);
        detail.map_err(|ids| {
            let available = match &ids[..] {
                [] => "it has none".to_owned(),
                [first, .., last] if ids.len() > MAX_IDS_LISTED => {
                    format!("it has {}, from {first} to {last}", ids.len())
                }
                _ => format!("it has {}", list(&ids, MAX_IDS_LISTED)),
            };
            RequestError::NoSuchPart { subject: printable(&subject.to_string()).into_owned(), available }.into()
        })
    }

    /// One of the run's tables of raw figures.
    pub fn table(&self, name: TableName, progress: &dyn Progress) -> Result<DataTable<'_>, Error> {
        ensure_running(progress)?;
        DataTable::new(name, self.analysis().borrow_dependent(), self.read.redact, || self.report(progress))
    }

    /// What is wrong with the log or special about how it was read, as in the report.
    pub fn warnings(&self) -> Vec<String> {
        crate::report::warnings(&self.run)
    }

    /// About how much memory it holds once it has made its report.
    #[cfg(feature = "mcp")]
    pub(crate) fn memory(&self) -> crate::units::Bytes {
        let Run { stages, queries, executors, .. } = &*self.run;
        let tasks: usize = stages.iter().map(|stage| stage.tasks.len()).sum();
        let operators: usize = queries.iter().map(|query| query.plan.len()).sum();
        // By the peak memory of `benches/process.py`.
        crate::units::Bytes(
            (tasks * 300 + operators * 700 + (stages.len() + queries.len()) * 6000 + executors.len() * 2000) as u64,
        )
    }

    /// The report as one HTML page, which opens with no network.
    pub fn html(&self, progress: &dyn Progress) -> Result<String, Error> {
        let mut report = self.report(progress)?.clone();
        let (analysis, simulator) = self.model(progress)?;
        if let Some(simulator) = simulator {
            report.add_page_curves(simulator, &self.options);
        }
        ensure_running(progress)?;
        html::report(analysis, &report, html::Script::Inline)
            .map_err(|source| Error::Output { path: "the page".to_owned(), source })
    }

    /// What monitoring systems and trace viewers take.
    pub(crate) fn exports(&self, progress: &dyn Progress) -> Result<Exports<'_>, Error> {
        let report = self.report(progress)?;
        Ok(Exports { analysis: self.analysis().borrow_dependent(), report })
    }

    fn analysis(&self) -> &Arc<OwnedAnalysis> {
        cached(&self.analysis, || Arc::new(OwnedAnalysis::new(Arc::clone(&self.run), |run| Analysis::new(run))))
    }

    /// There is no simulator for a log without tasks.
    fn model(&self, progress: &dyn Progress) -> Result<(&Analysis<'_>, Option<&Simulator<'_>>), Error> {
        ensure_running(progress)?;
        let analysis = self.analysis();
        ensure_running(progress)?;
        let simulator = cached(&self.simulator, || {
            OwnedSimulator::new(Arc::clone(analysis), |analysis| Simulator::new(analysis.borrow_dependent()))
        });
        ensure_running(progress)?;
        Ok((analysis.borrow_dependent(), simulator.borrow_dependent().as_ref()))
    }
}

/// Two threads may both make the value. Waiting instead could deadlock: while `make` waits for its parallel steps,
/// rayon lets its thread take other work, which may ask for the same value.
fn cached<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}

pub(crate) struct Exports<'a> {
    analysis: &'a Analysis<'a>,
    report: &'a Report,
}

impl Exports<'_> {
    pub fn snapshot(&self, with_hosts: bool) -> Snapshot {
        let mut snapshot = Snapshot::analyzed(self.analysis, self.report, Condition::Running);
        if with_hosts {
            hosts::add_means(self.analysis, &mut snapshot.readings);
        }
        snapshot
    }

    pub fn history(&self, step: Option<Millis>, per_executor: bool) -> MetricHistory {
        MetricHistory::new(self.analysis, &self.snapshot(false), step, per_executor)
    }

    pub fn write_trace(&self, out: &mut dyn Write) -> io::Result<()> {
        trace::write(self.analysis, self.report, out)
    }
}

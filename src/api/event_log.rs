//! One application's log, read once and asked many times.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use self_cell::self_cell;

use super::{Config, Error, ReadOptions, question};
use crate::analysis::Analysis;
use crate::export::metrics::{Condition, MetricHistory, Snapshot, hosts};
use crate::export::trace;
use crate::load::{self, Progress, ensure_running};
use crate::redact::Redactor;
use crate::render::{DataTable, TableName, html};
use crate::report::{Prices, Question, Report, ReportOptions, SimulationReport};
use crate::simulation::Simulator;
use crate::source;
use crate::timeline::Run;
use crate::units::Millis;

/// The log of one application attempt, in memory.
///
/// The analysis and the report are made when they are first needed, and kept. Threads can share an `EventLog`, and a
/// cancelled call leaves it usable.
pub struct EventLog {
    run: Arc<Run>,
    options: ReportOptions,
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
        if read.redact {
            Redactor::default().redact(&mut run);
        }
        Self {
            run: Arc::new(run),
            options: config.options.clone(),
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
        let (asked, usual) = (question.prices, self.options.prices);
        let prices =
            Prices { core_hour: asked.core_hour.or(usual.core_hour), gb_hour: asked.gb_hour.or(usual.gb_hour) };
        let (analysis, simulator) = self.model(progress)?;
        Ok(SimulationReport::from_analysis(analysis, simulator, &Question { prices, ..question.clone() })?)
    }

    /// A row for each stage, task, executor or job.
    pub fn table(&self, name: TableName, progress: &dyn Progress) -> Result<DataTable<'_>, Error> {
        let report = self.report(progress)?;
        Ok(DataTable { name, analysis: self.analysis().borrow_dependent(), report })
    }

    /// The report as one HTML page, which opens with no network.
    pub fn html(&self, progress: &dyn Progress) -> Result<String, Error> {
        let mut report = self.report(progress)?.clone();
        let (analysis, simulator) = self.model(progress)?;
        if let Some(simulator) = simulator {
            report.add_fixed_curve(analysis, simulator, self.options.prices);
        }
        ensure_running(progress)?;
        html::report(analysis, &report).map_err(|source| Error::Output { path: "the page".to_owned(), source })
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

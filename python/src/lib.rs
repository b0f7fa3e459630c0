//! `emberlens._native`: the library's calls, with JSON in and out. The package in `../emberlens` gives them their types.

mod calls;
mod table;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use calls::{arguments, failure, work};
use emberlens::arguments::{
    BatchFilterArguments, ConfigArguments, LimitArguments, ReadArguments, ShowArguments, SimulateArguments,
    TuneArguments,
};
use emberlens::render::{self, Document, TableName, Terminal};
use emberlens::{
    BatchRequest, CacheLocation, CancelToken, CheckRequest, CompareRequest, Config, Error, EventLog, ReadOptions,
    report,
};
use pyo3::prelude::*;
use table::Table;

/// Reading allocates on one thread and frees on another, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The JSON under each top-level key of a result, and the text that the command prints for it.
type Answer = (Vec<(String, String)>, String);

fn answer(result: &impl serde::Serialize, page: &Document) -> Result<Answer, Error> {
    let mut text = Vec::new();
    page.write_text(&mut text, Terminal::default()).map_err(cannot_hand_over)?;
    let sections = render::json_sections(result).map_err(|error| cannot_hand_over(error.into()))?;
    let sections = sections.into_iter().map(|(key, json)| (key, Box::<str>::from(json).into_string()));
    Ok((sections.collect(), String::from_utf8_lossy_owned(text)))
}

fn cannot_hand_over(source: io::Error) -> Error {
    Error::Output { path: "the result".to_owned(), source }
}

/// Runs a call that reads logs, with the options and settings among its arguments.
fn reading<T: Send + 'static>(
    py: Python,
    json: &str,
    redact: bool,
    call: impl FnOnce(ReadOptions, &Config, &CancelToken) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let (read, config): (ReadArguments, ConfigArguments) = (arguments(json)?, arguments(json)?);
    work(py, redact, move |token| call(read.options(redact)?, &config.load()?, token))
}

#[pyclass(frozen, module = "emberlens._native")]
struct Log {
    log: Arc<EventLog>,
    redact: bool,
}

impl Log {
    fn ask<T: Send + 'static>(
        &self,
        py: Python,
        call: impl FnOnce(&EventLog, &CancelToken) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let log = Arc::clone(&self.log);
        work(py, self.redact, move |token| call(&log, token))
    }
}

#[pymethods]
impl Log {
    #[new]
    fn new(py: Python, location: PathBuf, json: &str, redact: bool) -> PyResult<Self> {
        let log = reading(py, json, redact, move |read, config, token| EventLog::open(location, &read, config, token))?;
        Ok(Self { log: Arc::new(log), redact })
    }

    fn report(&self, py: Python) -> PyResult<Answer> {
        self.ask(py, |log, token| log.report(token).and_then(|report| answer(report, &render::report(report, false))))
    }

    fn html(&self, py: Python) -> PyResult<String> {
        self.ask(py, |log, token| log.html(token))
    }

    fn show(&self, py: Python, json: &str) -> PyResult<Answer> {
        let part: ShowArguments = arguments(json)?;
        self.ask(py, move |log, token| {
            let detail = log.show(&part.subject()?, token)?;
            answer(&detail, &render::detail(&detail, false))
        })
    }

    fn simulate(&self, py: Python, json: &str) -> PyResult<Answer> {
        let asked: SimulateArguments = arguments(json)?;
        self.ask(py, move |log, token| {
            let report = log.simulate(&asked.question()?, token)?;
            answer(&report, &render::simulation(&report))
        })
    }

    fn tune(&self, py: Python, json: &str) -> PyResult<Answer> {
        let asked: TuneArguments = arguments(json)?;
        self.ask(py, move |log, token| {
            let tuning = log.tune(&asked.request()?, token)?;
            answer(&tuning, &render::tuning(&tuning))
        })
    }

    fn table(&self, py: Python, json: &str) -> PyResult<Table> {
        let name: TableName = arguments(json)?;
        self.ask(py, move |log, token| Table::of(&log.table(name, token)?).map_err(cannot_hand_over))
    }
}

#[pyfunction]
fn compare(py: Python, before: PathBuf, after: PathBuf, json: &str, redact: bool) -> PyResult<Answer> {
    reading(py, json, redact, move |read, config, token| {
        let comparison = emberlens::compare(&CompareRequest { before, after, read }, config, token)?;
        answer(&comparison, &render::comparison(&comparison, false))
    })
}

#[pyfunction]
fn check(
    py: Python,
    logs: Vec<PathBuf>,
    baselines: Vec<PathBuf>,
    save_baseline: Option<PathBuf>,
    json: &str,
    redact: bool,
) -> PyResult<Answer> {
    let limits: LimitArguments = arguments(json)?;
    reading(py, json, redact, move |read, config, token| {
        let request = CheckRequest { logs, baselines, limits: limits.limits()?, save_baseline, read };
        let outcome = emberlens::check(&request, config, token)?;
        answer(&outcome, &render::gate(&outcome))
    })
}

#[pyfunction]
fn batch(
    py: Python,
    locations: Vec<PathBuf>,
    pages: Option<PathBuf>,
    cache: bool,
    json: &str,
    redact: bool,
) -> PyResult<Answer> {
    let filter: BatchFilterArguments = arguments(json)?;
    let cache = if cache { CacheLocation::User } else { CacheLocation::Off };
    reading(py, json, redact, move |read, config, token| {
        let request =
            BatchRequest { locations, filter: filter.filter()?, read, cache, pages, ..BatchRequest::default() };
        let report = emberlens::batch(&request, config, token)?.report;
        answer(&report, &render::fleet(&report, false, None))
    })
}

/// The JSON Schema of every result, from which `emberlens.results` is generated.
#[pyfunction]
fn schemas() -> PyResult<String> {
    let mut generator = schemars::generate::SchemaSettings::default().for_serialize().into_generator();
    generator.subschema_for::<report::Report>();
    generator.subschema_for::<report::Detail>();
    generator.subschema_for::<report::SimulationReport>();
    generator.subschema_for::<report::Tuning>();
    generator.subschema_for::<emberlens::compare::Comparison>();
    generator.subschema_for::<emberlens::gate::GateOutcome>();
    generator.subschema_for::<emberlens::fleet::FleetReport>();
    serde_json::to_string(generator.definitions()).map_err(failure)
}

/// The command line.
#[pyfunction]
fn main(py: Python, words: Vec<OsString>) -> u8 {
    py.detach(|| emberlens::cli::main(&words) as u8)
}

/// The running program is Python, so the cache must be told which file holds this build.
#[pyfunction]
fn set_program(file: PathBuf) {
    emberlens::internals::PROGRAM.get_or_init(|| file);
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Log, Table, batch, check, compare, main, schemas, set_program};
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

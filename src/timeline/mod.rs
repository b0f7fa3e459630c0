//! What happened in a run: a [`Builder`] takes events, and gives an immutable [`Run`].
//!
//! Jobs, stages, executors and queries refer to each other by typed indices into the run's lists.

mod application;
mod builder;
mod call_site;
mod damage;
mod executor;
mod index;
pub mod operators;
mod query;
mod scope;
mod text;
mod trace;
mod work;

pub use application::{Application, EarlierAttempt, Outcome};
pub use builder::Builder;
pub use call_site::{CallSite, Thread};
pub use damage::Damage;
pub use executor::{CachedRdd, Executor, MemorySample, Removal};
pub use index::{ExecutorIndex, JobIndex, PerExecutor, PerJob, PerQuery, PerStage, QueryIndex, StageIndex};
pub(crate) use index::{index_type, par_map};
pub use query::{Batch, Codegen, Operator, OperatorMetric, Query, Stream};
pub use scope::{Moment, Scope, ScopeError};
pub use text::TextKind;
pub use trace::{CodeLine, Trace, is_library_frame};
pub use work::{Job, Rdd, Stage, Status, Task, TaskError};

pub use crate::eventlog::event::{EndReason, Locality, Measured, MetricType, Peak, Peaks, TaskMetrics};
use crate::spark::Conf;
use crate::spark::settings::DYNAMIC_ALLOCATION;
pub use crate::spark::{DATABRICKS_TAGS, Platform, Settings};
use crate::units::{Text, Timestamp};

/// One attempt of one application.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub application: Application,
    pub settings: Settings,
    /// The driver comes first. It has cores only in local mode.
    pub executors: PerExecutor<Executor>,
    /// In order of submission.
    pub jobs: PerJob<Job>,
    /// The attempts that were submitted, in that order.
    pub stages: PerStage<Stage>,
    /// SQL executions, in order of their start.
    pub queries: PerQuery<Query>,
    pub streams: Vec<Stream>,
    /// Empty unless `spark.eventLog.logBlockUpdates.enabled` was set.
    pub cached: Vec<CachedRdd>,
    pub damage: Damage,
}

impl Run {
    /// The executors that could run tasks.
    pub fn workers(&self) -> impl Iterator<Item = (ExecutorIndex, &Executor)> + Clone {
        self.executors.iter_enumerated().filter(|(_, executor)| executor.cores > 0)
    }

    /// Whether the driver ran the tasks itself.
    pub fn is_local(&self) -> bool {
        self.application.platform == Platform::Local && self.workers().count() <= 1
    }

    pub fn has_dynamic_allocation(&self) -> bool {
        self.conf().get(&DYNAMIC_ALLOCATION) && !self.is_local()
    }

    /// The executors that went without Spark releasing them, while there was still work to do.
    pub fn lost_executors(&self) -> impl Iterator<Item = (ExecutorIndex, &Removal)> {
        let last_work = self.stages.iter().map(|stage| stage.span.end).max();
        let removals = self.workers().filter_map(|(position, executor)| Some((position, executor.removal.as_ref()?)));
        removals.filter(move |(_, removal)| !removal.is_planned() && Some(removal.time) <= last_work)
    }

    /// Whether people type commands into it: a notebook, a shell or a SQL server.
    pub fn is_interactive(&self) -> bool {
        if self.application.platform == Platform::Databricks {
            return self
                .settings
                .get("spark.databricks.clusterSource")
                .is_some_and(|source| ["UI", "API", "SQL"].contains(&source));
        }
        let name = self.application.name.as_deref().unwrap_or_default().to_lowercase();
        let shells = [
            "spark shell",
            "pysparkshell",
            "pyspark-shell",
            "livy-session",
            "zeppelin",
            "thrift jdbc",
            "kyuubi",
            "spark connect",
        ];
        shells.iter().any(|shell| name.starts_with(shell)) || self.settings.has_prefix("spark.repl.class.")
    }

    pub fn is_streaming(&self) -> bool {
        !self.streams.is_empty() || self.jobs.iter().any(|job| job.batch.is_some())
    }

    /// Whether the log shows all of the work: it neither failed nor stopped short.
    pub fn is_whole_success(&self) -> bool {
        self.application.complete && self.outcome() != Outcome::Failed
    }

    /// The query that a stage ran for.
    pub fn query_of(&self, stage: &Stage) -> Option<&Query> {
        self.jobs[stage.job].query.map(|query| &self.queries[query])
    }

    /// The settings that the application started with.
    pub fn conf(&self) -> Conf<'_> {
        Conf::new(self.application.version(), self.application.platform, &self.settings)
    }

    /// The settings that a stage ran under.
    pub fn conf_for(&self, stage: &Stage) -> Conf<'_> {
        self.query_of(stage).map_or(self.conf(), |query| self.conf().in_session(&query.settings))
    }

    /// Whether adaptive execution plans a stage under these settings. The recorded plan goes before any default, since
    /// platforms change those, and Spark cannot adapt every query.
    pub fn is_adaptive(&self, stage: &Stage, conf: &Conf) -> bool {
        let Some(query) = self.query_of(stage) else { return false };
        let is_switched_on = conf.is_adaptive() && !self.conf_for(stage).is_adaptive();
        query.is_adaptive || is_switched_on && self.jobs[stage.job].batch.is_none()
    }

    /// The job whose failure was the application's.
    pub fn fatal_job(&self) -> Option<&Job> {
        self.jobs.last().filter(|job| job.status == Status::Failed && !job.replanned)
    }

    /// The last query, if it failed and the application ended without running another job.
    pub fn fatal_query(&self) -> Option<&Query> {
        let is_last = |query: &&Query| query.error.is_some() && self.ends_after(query.span.end);
        // Stopping a stream interrupts its query, and in a shell an error ends nothing.
        self.queries.last().filter(is_last).filter(|_| !self.is_streaming() && !self.is_interactive())
    }

    /// The stream whose crash the application did not outlive.
    pub fn fatal_stream(&self) -> Option<&Stream> {
        self.streams.iter().find(|stream| stream.error.is_some() && stream.end.is_some_and(|end| self.ends_after(end)))
    }

    fn ends_after(&self, time: Timestamp) -> bool {
        self.application.complete && self.jobs.last().is_none_or(|job| job.span.start <= time)
    }

    /// The error that the application ended with.
    pub fn last_error(&self) -> Option<&Text> {
        let of_stream = self.fatal_stream().and_then(|stream| stream.error.as_ref());
        of_stream.or_else(|| self.fatal_query()?.error.as_ref()).or_else(|| self.fatal_job()?.error.as_ref())
    }

    pub fn outcome(&self) -> Outcome {
        match self.application.exit_code {
            _ if self.application.superseded || self.last_error().is_some() => Outcome::Failed,
            Some(0) => Outcome::Succeeded,
            Some(_) => Outcome::Failed,
            None => Outcome::Unknown,
        }
    }
}

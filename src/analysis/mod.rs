//! Facts about a run as it happened: where its time and core time went, and what waited for what.

mod accounts;
mod caches;
mod chain;
pub mod driver;
mod failures;
mod memory;
mod nodes;
mod operation;
mod operator_time;
mod partitioning;
mod place;
mod plan;
pub mod series;
mod slots;
mod stages;
mod streams;

pub use accounts::{Accounts, Intervals};
pub use caches::{CacheRead, CachedData, Caches};
pub use chain::{Chain, ChainStage, Pause, PauseKind, WallSplit};
pub use failures::{Failure, FailureKind, FailureSource, root_cause};
pub use memory::Memory;
pub use nodes::Nodes;
pub use operation::{Operation, OperationKind, join_keys, last_segment, table_of, written_table};
pub use operator_time::{Part, PartKind, StageTime};
pub use partitioning::{Partitioning, TaskSource};
pub use place::Place;
pub use plan::{Distribution, FileFormat, Shuffle, ShuffleOrigin, column_names};
pub use slots::{Slot, Wait};
pub use stages::{Outlier, Quantiles, StageStats};
pub use streams::StreamHealth;

use crate::timeline::{JobIndex, Measured, Operator, PerQuery, PerStage, Run, Stage, StageIndex, TaskMetrics, par_map};
use crate::units::Millis;

/// Jobs in turn can seem to overlap a little, since an end is stamped after the driver has gone on.
const MAX_SERIAL_OVERLAP: f64 = 1.01;

/// A run, with the facts that several later steps need.
pub struct Analysis<'run> {
    pub run: &'run Run,
    pub accounts: Accounts,
    pub stages: PerStage<StageStats>,
    /// In the order of each stage's tasks.
    pub slots: PerStage<Vec<Slot>>,
    /// The likeliest reading of which job waited for which.
    pub driver: driver::Graph,
    /// Other readings that the log allows, if any.
    pub other_drivers: Vec<driver::Graph>,
    pub chain: Chain,
    /// Sums over every task attempt, with run time as a clock measured it.
    pub totals: TaskMetrics,
    pub memory: Memory,
    pub nodes: Nodes,
    /// In order of their first error.
    pub failures: Vec<Failure>,
    pub query_places: PerQuery<Place>,
    pub partitioning: PerStage<Option<Partitioning>>,
    pub caches: Caches,
}

impl<'run> Analysis<'run> {
    pub fn new(run: &'run Run) -> Self {
        let on_executors = || {
            let task_spans = slots::task_spans(run);
            rayon::join(|| Accounts::new(run, &task_spans), || slots::assign(run, &task_spans))
        };
        let (((accounts, slots), (driver, other_drivers)), stages) =
            rayon::join(|| (on_executors(), driver::infer(run)), || stages::measure(run));
        let mut totals = TaskMetrics::default();
        for stats in &stages {
            totals += &TaskMetrics { run: stats.run_time, ..stats.totals };
        }
        let chain = Chain::walk(run, &driver, &slots, &accounts);
        let query_places = par_map(&run.queries, |_, query| Place::of_query(run, query));
        let (memory, failures) = (Memory::new(run), failures::find(run));
        let (partitioning, caches) = (Partitioning::detect(run, &accounts, &stages), Caches::new(run, &stages));
        Self {
            run,
            accounts,
            stages,
            slots,
            driver,
            other_drivers,
            chain,
            totals,
            memory,
            nodes: Nodes::new(run),
            failures,
            query_places,
            partitioning,
            caches,
        }
    }

    pub fn wall(&self) -> Millis {
        self.run.application.span.length()
    }

    /// A stage's tasks from launch to finish, times their CPUs.
    pub fn core_time(&self, stage: StageIndex) -> Millis {
        self.stages[stage].task_time * self.run.stages[stage].task_cpus.into()
    }

    /// A shared stage counts for the job that ran it.
    pub fn job_core_time(&self, job: JobIndex) -> Millis {
        let own = self.run.jobs[job].stages.iter().filter(|&&stage| self.run.stages[stage].job == job);
        own.map(|&stage| self.core_time(stage)).sum()
    }

    /// How many of a stage's tasks the cluster could run at its peak.
    pub fn slots_for(&self, stage: &Stage) -> u64 {
        let by_resources =
            stage.tasks_per_executor.map(|tasks| u64::from(tasks) * u64::from(self.accounts.peak_executors));
        (self.accounts.peak_cores / u64::from(stage.task_cpus)).min(by_resources.unwrap_or(u64::MAX))
    }

    /// Which metrics any task has.
    pub fn measured(&self) -> Measured {
        self.stages.iter().map(|stats| stats.measured).fold(Measured::default(), Measured::or)
    }

    /// The operators that a stage ran.
    pub fn operators(&self, stage: StageIndex) -> impl Iterator<Item = &Operator> + Clone {
        let plan = self.run.query_of(&self.run.stages[stage]).map_or(&[][..], |query| &query.plan);
        self.stages[stage].operators.iter().map(|&operator| &plan[operator])
    }

    /// Whether a stage's tasks hand their rows to Python workers.
    pub fn runs_python(&self, stage: StageIndex) -> bool {
        self.stages[stage].runs_python
    }

    /// Whether jobs ever ran side by side.
    pub fn has_competing_jobs(&self) -> bool {
        self.run.jobs.iter().map(|job| job.span.length()).sum::<Millis>()
            > self.accounts.jobs.total().scaled(MAX_SERIAL_OVERLAP)
    }

    /// The share of task run time spent on a JVM's CPU. Python workers are not in it.
    pub fn cpu_share(&self) -> Option<f64> {
        self.totals.cpu.millis().over(self.totals.run).filter(|_| self.measured().cpu).map(|share| share.min(1.0))
    }

    /// The share of task run time that the log ties to shuffle, spill, input and output.
    pub fn io_share(&self) -> f64 {
        /// Moving data is not timed. No disk or store is slower than this for one task.
        const SLOWEST_BYTES_PER_MS: u64 = 10_000;
        let io_time = self.stages.iter().map(|stats| {
            let totals = &stats.totals;
            let off_cpu = stats.run_time - totals.cpu.millis() - totals.gc - totals.shuffle_time();
            let moved = totals.input + totals.output + totals.disk_spill * 2;
            totals.shuffle_time() + off_cpu.min(Millis(moved.0 / SLOWEST_BYTES_PER_MS))
        });
        io_time.sum::<Millis>().share_of(self.totals.run).min(1.0)
    }

    /// Where in the user's program a stage is.
    pub fn place(&self, stage: StageIndex) -> Place {
        let of_job = self.job_place(self.run.stages[stage].job);
        Place::of_stage(self.run, &self.run.stages[stage], &self.stages[stage].operators, of_job)
    }

    /// Where a failure happened: its last stage, or else its query.
    pub fn failure_place(&self, failure: &Failure) -> Option<Place> {
        let of_query = || Some(self.query_places[failure.query?].clone());
        failure.stages.last().map(|&stage| self.place(stage)).or_else(of_query)
    }

    /// A first cause, and the failures that follow from it.
    pub fn with_echoes(&self, cause: usize) -> impl Iterator<Item = &Failure> + Clone {
        let own = self.failures.iter().enumerate().filter(move |&(at, failure)| failure.echo_of.unwrap_or(at) == cause);
        own.map(|(_, failure)| failure)
    }

    pub fn job_place(&self, job: JobIndex) -> Place {
        let job = &self.run.jobs[job];
        Place::of_job(self.run, job, job.query.map(|query| self.query_places[query].clone()).unwrap_or_default())
    }
}

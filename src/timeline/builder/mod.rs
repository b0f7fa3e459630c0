//! Takes events in any state of repair and makes a consistent run of them.
//!
//! Each file here records one kind of event as it comes, and settles what is missing when the run is asked for.

mod cluster;
mod jobs;
mod plan;
mod sql;
mod stages;
mod streams;
mod tasks;
mod texts;

use cluster::ClusterBuilder;
use jobs::Jobs;
use sql::Queries;
use stages::Stages;
use streams::Streams;
use texts::Texts;

use super::{Application, Damage, Platform, Run, Scope, ScopeError, Settings, Status};
use crate::eventlog::event::{ApplicationEnd, ApplicationStart, Environment, LogStart};
use crate::eventlog::{Event, Tally};
use crate::secrets::Unmasked;
use crate::units::{Millis, Span, Timestamp};

/// A killed task can report long after its stage ended or its executor went. After this, its event was dropped.
const LATE_EVENTS: Millis = Millis::seconds(300);

/// A server can idle through a holiday, but no application holds a cluster for this long without a single event.
const MAX_SILENCE: Millis = Millis::seconds(45 * 24 * 3600);

/// Collects the events of one application attempt.
#[derive(Clone, Default)]
pub struct Builder {
    context: BuildContext,
    application: Application,
    start: Option<ApplicationStart>,
    end: Option<ApplicationEnd>,
    databricks_parts: Vec<u32>,
    settings: Settings,
    cluster: ClusterBuilder,
    jobs: Jobs,
    stages: Stages,
    queries: Queries,
    streams: Streams,
}

/// What every part of the builder needs.
#[derive(Clone, Default)]
struct BuildContext {
    texts: Texts,
    damage: Damage,
    /// From the earliest to the latest time seen so far.
    seen: Option<Span>,
    longest_silence: Millis,
}

impl BuildContext {
    /// Notes an event's time, and returns it.
    fn saw(&mut self, time: Option<Timestamp>) -> Option<Timestamp> {
        let instant = Span::new(time?, time?);
        let seen = self.seen.unwrap_or(instant);
        self.longest_silence = self.longest_silence.max(instant.start - seen.end).max(seen.start - instant.start);
        self.seen = Some(seen.cover(instant));
        time
    }

    /// An event's time or, if it has none, the latest so far.
    fn time_or_now(&mut self, time: Option<Timestamp>) -> Timestamp {
        self.saw(time).or(self.seen.map(|seen| seen.end)).unwrap_or_default()
    }

    /// A span whose ends came from the log, and may be the wrong way round.
    fn span(&mut self, start: Timestamp, end: Timestamp) -> Span {
        self.damage.implausible_values += u64::from(end < start);
        Span::new(start, end)
    }
}

impl Builder {
    pub fn push(&mut self, event: Event) {
        let context = &mut self.context;
        if context.damage.foreign_events > 0 {
            context.damage.foreign_events += 1;
            return;
        }
        match event {
            Event::TaskStart(task) => self.stages.task_started(task),
            Event::TaskEnd(task) => self.stages.task_ended(task, &mut self.cluster, context),
            Event::StageSubmitted(info) => self.stages.update(&info, false, &mut self.cluster, context),
            Event::StageCompleted(info) => {
                self.stages.update(&info, true, &mut self.cluster, context);
                self.queries.stage_completed(&info);
            }
            Event::StageExecutorMetrics(event) => self.cluster.stage_peaks(&event, context),
            Event::JobStart(job) => {
                if !self.application.is_at_least(3, 3) {
                    self.queries.configured(&job.properties, &self.settings, context);
                }
                self.jobs.started(*job, context);
            }
            Event::JobEnd(job) => self.jobs.ended(job, context),
            Event::QueryStart(query, plan) => self.queries.started(query, plan, context),
            Event::PlanUpdate(query, plan) => self.queries.replanned(query, plan),
            Event::DriverMetrics(metrics) => self.queries.driver_metrics(&metrics),
            Event::QueryEnd(query) => self.queries.ended(&query, context),
            Event::StreamStarted(stream) => self.streams.started(&stream, context),
            Event::StreamProgress(progress) => self.streams.progressed(&progress, context),
            Event::StreamTerminated(stream) => self.streams.terminated(&stream, context),
            Event::ProfileAdded(profile) => self.cluster.profile_added(&profile),
            Event::ExecutorAdded(executor) => self.cluster.added(&executor, context),
            Event::ExecutorRemoved(executor) => self.cluster.removed(&executor, context),
            Event::ExecutorExcluded(executor) => self.cluster.excluded(&executor.id),
            Event::BlockManagerAdded(manager) => self.cluster.block_manager_added(&manager, context),
            Event::BlockManagerRemoved(manager) => self.cluster.block_manager_removed(&manager, context),
            Event::BlockUpdated(update) => self.cluster.block_updated(&update.block),
            Event::Unpersist(event) => self.cluster.unpersisted(event.rdd),
            Event::LogStart(header) => self.log_started(header),
            Event::Environment(environment) => self.configured(&environment),
            Event::ApplicationStart(start) => self.started(start),
            Event::ApplicationEnd(end) if self.end.as_ref().is_some_and(|first| *first != end) => {
                context.damage.foreign_events = 1
            }
            Event::ApplicationEnd(end) => {
                context.saw(end.time);
                self.end = Some(end);
            }
        }
    }

    /// Adds what the reader and the listing found wrong.
    pub fn count_reading(&mut self, tally: Tally, missing_parts: u64, compacted_parts: u64) {
        let damage = &mut self.context.damage;
        damage.unreadable_lines += tally.unreadable_lines;
        damage.corrupt_blocks += tally.corrupt_blocks;
        damage.cut_files += tally.cut_files;
        damage.is_summary |= tally.is_summary;
        damage.foreign_events += tally.foreign_lines;
        damage.missing_parts += missing_parts;
        damage.compacted_parts += compacted_parts;
    }

    fn log_started(&mut self, header: LogStart) {
        let version = header.spark_version.map(|version| self.context.texts.keep(&version));
        self.application.spark_version = self.application.spark_version.take().or(version);
        self.databricks_parts.extend(header.databricks_part);
    }

    fn configured(&mut self, environment: &Environment) {
        let texts = &mut self.context.texts;
        for (name, value) in environment.settings() {
            texts.learn(name, value);
        }
        texts.index_secrets();
        self.settings.0.extend(texts.settings(&environment.spark).0);
    }

    fn started(&mut self, start: ApplicationStart) {
        match &self.start {
            None => {
                self.context.saw(start.time);
                self.start = Some(start);
            }
            Some(first) if *first == start => {
                self.context.damage.repeated_events += 1;
            }
            // Ids restart with each application, so mixing two would make every figure wrong.
            Some(_) => self.context.damage.foreign_events = 1,
        }
    }

    /// A look at a run that is still going. It costs as much as the builder holds.
    pub fn so_far(&self) -> Run {
        self.clone().into_run().0
    }

    /// Drops the tasks of finished stages, and the jobs, stages, queries, batches and executors that nothing active
    /// refers to. A caller that wants totals keeps the difference between a look before and a look after.
    pub fn forget_finished(&mut self) {
        let now = self.context.time_or_now(None);
        let is_long_past = |time: Timestamp| now - time > LATE_EVENTS;
        let under_way = self.stages.forget_tasks(&self.jobs.stages_of_running(), is_long_past);
        self.jobs.forget_finished(&under_way, |query| self.queries.is_running(query));
        self.stages.forget_unless(|id| under_way.contains(&id) || self.jobs.lists(id));
        self.queries.forget_finished(&self.jobs.queries().collect());
        self.streams.forget_finished(is_long_past);
        let in_use = self.stages.executors_in_use(&mut self.cluster, &mut self.context);
        self.stages.renumber_executors(&self.cluster.forget_removed(&in_use, is_long_past));
        self.context.texts.forget_unused();
    }

    /// The run so far, narrowed to `scope`.
    pub fn finish(self, scope: &Scope) -> Result<Run, ScopeError> {
        let (run, mut texts) = self.into_run();
        // What the user typed is matched against scrubbed text, so it is scrubbed alike.
        let mut scope = scope.clone();
        for name in [&mut scope.job_group, &mut scope.notebook, &mut scope.query].into_iter().flatten() {
            *name = texts.keep(name).to_string();
        }
        scope.narrow(run)
    }

    fn into_run(self) -> (Run, Texts) {
        let Self { mut context, mut application, settings, mut cluster, mut stages, .. } = self;
        stages.recover_running_tasks(&mut cluster, &mut context);

        let (start, seen) = (self.start.unwrap_or_default(), context.seen.unwrap_or_default());
        let end = self.end.as_ref().and_then(|end| end.time);
        context.damage.missing_start = start.time.is_none();
        application.span = context.span(start.time.unwrap_or(seen.start), end.unwrap_or(seen.end));
        application.exit_code = self.end.as_ref().and_then(|end| end.exit_code);
        application.complete = self.end.is_some();
        application.unmasked_name = start.name.as_deref().map(Unmasked::new);
        [application.id, application.attempt, application.name, application.user] =
            [start.id, start.attempt, start.name, start.user].map(|text| text.map(|text| context.texts.keep(&text)));
        let version = application.spark_version.clone().unwrap_or_default();
        application.platform = Platform::detect(&settings, &version, !self.databricks_parts.is_empty());
        if let Some(&last) = self.databricks_parts.iter().max() {
            context.damage.missing_parts += (u64::from(last) + 1).saturating_sub(self.databricks_parts.len() as u64);
        }

        let mut run = Run { application, settings, streams: self.streams.finish(), ..Run::default() };
        let links = stages.finish(&mut run, &self.jobs, &cluster, &mut context);
        let query_ids = self.jobs.finish(&mut run, &links, &mut context);
        self.queries.finish(&mut run, &query_ids, &mut context);
        cluster.finish(&mut run, &mut context);

        if run.application.platform == Platform::Databricks && context.damage.cut_files == 0 {
            let mut statuses =
                run.jobs.iter().map(|job| job.status).chain(run.queries.iter().map(|query| query.status));
            run.application.complete |= statuses.all(|status| status != Status::Unfinished);
        }
        let silence = context.longest_silence;
        context.damage.clock_jump_ms =
            (silence > MAX_SILENCE && run.application.span.length() >= silence).then_some(silence);
        run.damage = context.damage;
        context.texts.scrub_late_secrets(&mut run);
        (run, context.texts)
    }
}

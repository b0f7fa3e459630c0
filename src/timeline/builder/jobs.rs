//! Jobs, and how they and their stages depend on each other.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use typed_index_collections::ti_vec;

use super::BuildContext;
use super::stages::Lineage;
use crate::eventlog::event::{JobEnd, JobResult, JobStart};
use crate::timeline::{Job, PerJob, PerStage, Run, Stage, StageIndex, Status};
use crate::units::{JobId, Millis, QueryId, RddId, Span, StageId, Timestamp};

/// A job's end follows its last stage at once. If the log goes on for longer than this, the event was dropped.
const END_EVENT_LAG: Millis = Millis::seconds(5);

#[derive(Clone, Default)]
pub(super) struct Jobs {
    jobs: Vec<JobDraft>,
    positions: FxHashMap<JobId, usize>,
    planned: FxHashMap<StageId, Planned>,
}

#[derive(Clone, Default)]
struct JobDraft {
    job: Job,
    submitted: Option<Timestamp>,
    completed: Option<Timestamp>,
    /// The log's time when the job was announced; Spark 1.x gives jobs no times of their own.
    seen_at: Timestamp,
    stage_ids: Vec<StageId>,
    query: Option<QueryId>,
}

#[derive(Clone, Copy)]
struct Planned {
    tasks: u32,
    final_rdd: Option<RddId>,
}

impl Jobs {
    pub(super) fn started(&mut self, event: JobStart, context: &mut BuildContext) {
        if let Some(&known) = self.positions.get(&event.id) {
            // Ids restart with each application, so the same id at another time is the sign of a second one.
            if self.jobs[known].submitted == event.time {
                context.damage.repeated_events += 1;
            } else {
                context.damage.foreign_events = 1;
            }
            return;
        }
        let (properties, texts) = (event.properties, &mut context.texts);
        for (name, value) in &properties.secrets {
            texts.learn(name, value);
        }
        let structured = texts.optional(properties.stream.as_deref()).zip(properties.batch);
        let job = Job {
            id: Some(event.id),
            name: event
                .stages
                .iter()
                .max_by_key(|stage| stage.id)
                .map(|stage| texts.keep(&stage.name))
                .unwrap_or_default(),
            description: texts.optional(properties.description.as_deref()),
            group: texts.optional(properties.group.as_deref()),
            pool: texts.optional(properties.pool.as_deref()),
            notebook: texts.optional(properties.notebook.as_deref()),
            batch: structured.or(properties.dstream_batch.map(|time| ("".into(), time.0))),
            ..Job::default()
        };
        let planned =
            event.stages.iter().map(|stage| (stage.id, Planned { tasks: stage.tasks, final_rdd: stage.final_rdd }));
        self.planned.extend(planned);
        let stage_ids = event.stages.iter().map(|stage| stage.id).chain(event.stage_ids).sorted().dedup().collect();
        self.positions.insert(event.id, self.jobs.len());
        let (submitted, seen_at) = (event.time, context.time_or_now(event.time));
        self.jobs.push(JobDraft { job, submitted, completed: None, seen_at, stage_ids, query: properties.query });
    }

    pub(super) fn ended(&mut self, event: JobEnd, context: &mut BuildContext) {
        let Some(&position) = self.positions.get(&event.id) else {
            context.damage.stray_events += 1;
            return;
        };
        let JobDraft { job, completed, .. } = &mut self.jobs[position];
        *completed = context.saw(event.time);
        (job.status, job.error) = match event.result {
            JobResult::JobSucceeded => (Status::Succeeded, None),
            JobResult::JobFailed { exception } => {
                job.trace = context.texts.trace(&exception.message);
                (Status::Failed, Some(context.texts.error(&exception.message)))
            }
        };
    }

    /// For each stage, when the first job that wanted it succeeded: by then the stage was over.
    pub(super) fn ends_by_stage(&self) -> FxHashMap<StageId, Timestamp> {
        let succeeded = self.jobs.iter().rev().filter(|draft| draft.job.status == Status::Succeeded);
        succeeded.flat_map(|job| job.stage_ids.iter().filter_map(|&stage| Some((stage, job.completed?)))).collect()
    }

    pub(super) fn stages_of_running(&self) -> FxHashSet<StageId> {
        let running = self.jobs.iter().filter(|draft| draft.job.status == Status::Unfinished);
        running.flat_map(|draft| &draft.stage_ids).copied().collect()
    }

    pub(super) fn lists(&self, stage: StageId) -> bool {
        self.planned.contains_key(&stage)
    }

    pub(super) fn queries(&self) -> impl Iterator<Item = QueryId> {
        self.jobs.iter().filter_map(|draft| draft.query)
    }

    /// A failed job stays until its query's end shows whether it was only replanned. The latest two DStream batches
    /// stay too: one may get further jobs, and then the other is the last completed.
    pub(super) fn forget_finished(&mut self, under_way: &FxHashSet<StageId>, is_running: impl Fn(QueryId) -> bool) {
        let batch_time = |job: &Job| job.batch.as_ref().filter(|(stream, _)| stream.is_empty()).map(|&(_, time)| time);
        let latest = self.jobs.iter().filter_map(|draft| batch_time(&draft.job)).unique().k_largest(2).collect_vec();
        self.jobs.retain(|JobDraft { job, stage_ids, query, .. }| {
            job.status == Status::Unfinished
                || stage_ids.iter().any(|id| under_way.contains(id))
                || job.status == Status::Failed && query.is_some_and(&is_running)
                || batch_time(job).is_some_and(|time| latest.contains(&time))
        });
        self.positions = self.jobs.iter().enumerate().filter_map(|(at, draft)| Some((draft.job.id?, at))).collect();
        let listed = self.jobs.iter().flat_map(|draft| &draft.stage_ids);
        self.planned = listed.filter_map(|id| Some((*id, *self.planned.get(id)?))).collect();
    }

    /// Puts the jobs into the run and ties them to their stages. Returns each job's SQL execution.
    pub(super) fn finish(
        mut self,
        run: &mut Run,
        lineages: &PerStage<Lineage>,
        context: &mut BuildContext,
    ) -> PerJob<Option<QueryId>> {
        let attempts: FxHashMap<_, _> =
            run.stages.iter_enumerated().map(|(index, stage)| (stage.id, index)).into_group_map().into_iter().collect();
        let mut is_wanted: PerStage<_> = ti_vec![false; run.stages.len()];
        for draft in &mut self.jobs {
            draft.claim_stages(&attempts, &self.planned, &run.stages);
            for &stage in &draft.job.stages {
                is_wanted[stage] = true;
            }
            draft.settle_span(run, context);
        }
        for (position, stage) in run.stages.iter_enumerated().filter(|(position, _)| !is_wanted[*position]) {
            context.damage.stages_without_job += 1;
            let job = Job {
                name: stage.name.clone(),
                span: stage.span,
                status: stage.status,
                stages: vec![position],
                ..Job::default()
            };
            self.jobs.push(JobDraft { job, ..JobDraft::default() });
        }
        self.jobs.sort_by_key(|draft| (draft.job.span.start, draft.job.id));
        let queries;
        (run.jobs, queries) = self.jobs.into_iter().map(|draft| (draft.job, draft.query)).unzip();
        for (index, job) in run.jobs.iter_enumerated().rev() {
            for &stage in &job.stages {
                run.stages[stage].job = index;
            }
        }
        link_parents(&mut run.stages, lineages, &attempts, &self.planned);
        queries
    }
}

impl JobDraft {
    /// A job lists all its ancestors. It ran only those that were under way while it was.
    fn claim_stages(
        &mut self,
        attempts: &FxHashMap<StageId, Vec<StageIndex>>,
        planned: &FxHashMap<StageId, Planned>,
        stages: &PerStage<Stage>,
    ) {
        let is_concurrent = |&position: &StageIndex| {
            let span = stages[position].span;
            self.submitted.is_none_or(|start| span.end > start || span.start >= start)
                && self.completed.is_none_or(|end| span.start <= end)
        };
        for id in &self.stage_ids {
            let claimed = self.job.stages.len();
            self.job.stages.extend(attempts.get(id).into_iter().flatten().copied().filter(is_concurrent));
            if self.job.stages.len() == claimed {
                self.job.skipped_stages += 1;
                self.job.skipped_tasks += planned.get(id).map_or(0, |stage| u64::from(stage.tasks));
            }
        }
        self.job.stages.sort_unstable();
    }

    fn settle_span(&mut self, run: &Run, context: &mut BuildContext) {
        let (job, whole) = (&mut self.job, run.application.span);
        let stages = || job.stages.iter().map(|&stage| &run.stages[stage]);
        let ran = stages().map(|stage| stage.span).reduce(Span::cover);
        let start = self.submitted.or(ran.map(|ran| ran.start)).unwrap_or(self.seen_at);
        let last_stage_done =
            stages().any(|stage| Some(&stage.id) == self.stage_ids.last() && stage.status == Status::Succeeded);
        let is_over = job.status != Status::Unfinished || last_stage_done || self.stage_ids.is_empty();
        let end =
            self.completed.unwrap_or(if is_over { ran.map_or(start, |ran| ran.end) } else { whole.end }.max(start));
        let log_goes_on = run.application.complete || whole.end - end > END_EVENT_LAG;
        context.damage.missing_job_ends += u64::from(job.status == Status::Unfinished && log_goes_on);
        job.span = context.span(start, end).within(whole);
        if job.name.is_empty() {
            job.name = stages().next_back().map(|stage| stage.name.clone()).unwrap_or_default();
        }
    }
}

/// Adaptive execution runs each shuffle as its own job, and later jobs list it again under a new id that never
/// runs. The stage that really wrote it is the latest earlier one with the same final RDD.
fn link_parents(
    stages: &mut PerStage<Stage>,
    lineages: &PerStage<Lineage>,
    attempts: &FxHashMap<StageId, Vec<StageIndex>>,
    planned: &FxHashMap<StageId, Planned>,
) {
    let mut writers: FxHashMap<RddId, StageId> = FxHashMap::default();
    for (position, lineage) in lineages.iter_enumerated() {
        let start = stages[position].span.start;
        let ran_before = |id: &StageId| {
            let earlier = attempts.get(id).into_iter().flatten().copied();
            earlier.filter(|&parent| parent < position && stages[parent].span.end <= start).collect_vec()
        };
        let resolve = |id: &StageId| match ran_before(id) {
            direct if direct.is_empty() => {
                planned.get(id).and_then(|stage| writers.get(&stage.final_rdd?)).map_or(direct, ran_before)
            }
            direct => direct,
        };
        stages[position].parents = lineage.parents.iter().flat_map(resolve).sorted().dedup().collect();
        if let Some(rdd) = lineage.final_rdd {
            // An action on the same RDD writes no shuffle, and must not hide the stage that did.
            let stage = &stages[position];
            if !writers.contains_key(&rdd) || stage.tasks.iter().any(|task| task.metrics.shuffle_write_records > 0) {
                writers.insert(rdd, stage.id);
            }
        }
    }
}

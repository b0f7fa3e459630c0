//! Stage attempts, and the tasks that are filed under them.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;

use super::{BuildContext, ClusterBuilder, Jobs, tasks};
use crate::eventlog::event::{RddInfo, StageInfo, TaskAttempt, TaskReader, TaskStart};
use crate::timeline::Rdd;
use crate::timeline::{EndReason, ExecutorIndex, PerExecutor, PerStage, Run, Stage, Status, Task, TaskError};
use crate::units::{RddId, Span, StageId, TaskId, Timestamp};

/// Room is made for a stage's tasks up front, but a damaged count must not claim memory.
const MAX_RESERVED_TASKS: u32 = 1 << 16;
/// Of one stage. Thousands of tasks can fail with the same trace.
const MAX_TRACES: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Stages {
    attempts: Vec<StageDraft>,
    positions: FxHashMap<(StageId, u32), usize>,
    running: FxHashMap<TaskId, TaskStart>,
}

#[derive(Clone, Default)]
struct StageDraft {
    stage: Stage,
    submitted: Option<Timestamp>,
    completed: Option<Timestamp>,
    lineage: Lineage,
    /// The messages, without their digits, whose trace is kept.
    traced: FxHashSet<String>,
}

/// What a stage's own events say of its place in the graph.
#[derive(Clone, Default)]
pub(super) struct Lineage {
    pub parents: Vec<StageId>,
    pub final_rdd: Option<RddId>,
}

impl Stages {
    fn attempt(&mut self, id: StageId, attempt: u32) -> &mut StageDraft {
        let position = *self.positions.entry((id, attempt)).or_insert_with(|| {
            self.attempts
                .push(StageDraft { stage: Stage { id, attempt, ..Stage::default() }, ..StageDraft::default() });
            self.attempts.len() - 1
        });
        &mut self.attempts[position]
    }

    pub(super) fn update(
        &mut self,
        info: &StageInfo,
        completed: bool,
        cluster: &mut ClusterBuilder,
        context: &mut BuildContext,
    ) {
        let attempt = self.attempt(info.id, info.attempt);
        let stage = &mut attempt.stage;
        attempt.submitted = context.saw(info.submitted).or(attempt.submitted);
        if stage.name.is_empty() {
            let (texts, rdds) = (&mut context.texts, info.rdds());
            (stage.name, stage.site) = (texts.keep(&info.name), texts.call_site(&info.stack));
            (stage.planned_tasks, stage.profile) = (info.tasks, info.profile);
            stage.barrier = rdds.iter().any(|rdd| rdd.barrier);
            stage.rdd_names = rdds.iter().map(|rdd| texts.keep(&rdd.name)).sorted().dedup().collect();
            stage.operations =
                rdds.iter().filter_map(|rdd| texts.optional(rdd.scope.as_deref())).sorted().dedup().collect();
            stage.tasks.reserve(info.tasks.min(MAX_RESERVED_TASKS) as usize);
            attempt.lineage = Lineage { parents: info.parents.clone(), final_rdd: rdds.first().map(|rdd| rdd.id) };
            for rdd in rdds.iter().filter(|rdd| rdd.level.memory || rdd.level.disk) {
                stage.persisted.push(rdd.id);
                cluster.persisted(rdd, context);
            }
            if !stage.persisted.is_empty() {
                stage.lineage = rdds.iter().map(Rdd::from).sorted_by_key(|rdd| Reverse(rdd.id)).collect();
            }
        }
        if completed {
            attempt.completed = context.saw(info.completed);
            stage.error = info.failure.as_ref().map(|reason| context.texts.error(reason));
            stage.status = if stage.error.is_some() { Status::Failed } else { Status::Succeeded };
            stage.tasks.shrink_to_fit();
        }
    }

    pub(super) fn task_started(&mut self, start: TaskStart) {
        self.running.insert(start.id, start);
    }

    pub(super) fn task_ended(&mut self, event: TaskAttempt, cluster: &mut ClusterBuilder, context: &mut BuildContext) {
        self.running.remove(&event.id);
        let StageDraft { stage, traced, .. } = self.attempt(event.stage, event.stage_attempt);
        // This is a second end for a task that had succeeded. It took no further time; its rerun has a new id.
        if event.end == Some(EndReason::Resubmitted) {
            stage.resubmitted += 1;
            return;
        }
        context.saw(Some(event.launch));
        let finish = context.saw(event.finish).unwrap_or(event.launch + event.metrics.deserialize + event.metrics.run);
        let executor = cluster.position(&event.executor, &event.host, context);
        context.damage.implausible_values +=
            u64::from(event.implausible || event.end.is_some() && event.finish.is_none());
        if let Some(peaks) = &event.sample {
            cluster.sampled(executor, peaks, finish);
        }
        let task = Task {
            id: event.id,
            span: context.span(event.launch, finish),
            index: event.index,
            executor,
            attempt: event.attempt,
            end: event.end,
            speculative: event.speculative,
            locality: event.locality,
            measured: event.measured,
            metrics: event.metrics,
        };
        if let (Some(detail), Some(reason), true) = (event.detail, event.end, task.failed()) {
            let texts = &mut context.texts;
            let causes = detail.trace.find("\nCaused by: ").map_or("", |at| &detail.trace[at..]);
            let (class, message) =
                (texts.optional(detail.class.as_deref()), texts.error(&(detail.message.clone() + causes)));
            let is_new = traced.len() < MAX_TRACES && traced.insert(message.replace(|c: char| c.is_ascii_digit(), ""));
            // A fetch failure has its trace in its message.
            let raw_trace = if detail.trace.is_empty() { &detail.message } else { &detail.trace };
            let trace = if is_new { texts.trace(raw_trace) } else { None };
            stage.errors.push(TaskError { span: task.span, executor: task.executor, reason, class, message, trace });
        }
        stage.tasks.push(task);
    }

    fn running_tasks(&self) -> impl Iterator<Item = TaskAttempt> {
        let mut reader = TaskReader::default();
        self.running.values().filter_map(move |start| start.decode(&mut reader))
    }

    /// Files the tasks that started and never ended.
    pub(super) fn recover_running_tasks(&mut self, cluster: &mut ClusterBuilder, context: &mut BuildContext) {
        let mut reader = TaskReader::default();
        for start in std::mem::take(&mut self.running).into_values().sorted_by_key(|start| start.id) {
            match start.decode(&mut reader) {
                Some(task) => self.task_ended(task, cluster, context),
                None => context.damage.unreadable_lines += 1,
            }
        }
    }

    /// Empties the attempts that are over, and returns the stages that are not. `wanted` are those of running jobs.
    pub(super) fn forget_tasks(
        &mut self,
        wanted: &FxHashSet<StageId>,
        is_long_past: impl Fn(Timestamp) -> bool,
    ) -> FxHashSet<StageId> {
        let running = self.running_tasks().collect_vec();
        let busy: FxHashSet<_> = running.iter().map(|task| (task.stage, task.stage_attempt)).collect();
        let mut under_way = FxHashSet::default();
        for StageDraft { stage, submitted, completed, .. } in &mut self.attempts {
            let key = (stage.id, stage.attempt);
            let awaits_tasks = busy.contains(&key) && !completed.or(*submitted).is_none_or(&is_long_past);
            if awaits_tasks || stage.status == Status::Unfinished && wanted.contains(&stage.id) {
                under_way.insert(key);
            } else {
                (stage.tasks, stage.errors, stage.resubmitted) = (Vec::new(), Vec::new(), 0);
            }
        }
        for task in running.iter().filter(|task| !under_way.contains(&(task.stage, task.stage_attempt))) {
            self.running.remove(&task.id);
        }
        under_way.into_iter().map(|(id, _)| id).collect()
    }

    /// The attempt that ended last stays in any case: it tells until when there was work.
    pub(super) fn forget_unless(&mut self, is_needed: impl Fn(StageId) -> bool) {
        let last_end = self.attempts.iter().filter_map(|attempt| attempt.completed).max();
        self.attempts
            .retain(|attempt| is_needed(attempt.stage.id) || last_end.is_some() && attempt.completed == last_end);
        self.positions =
            self.attempts.iter().map(|StageDraft { stage, .. }| (stage.id, stage.attempt)).zip(0..).collect();
    }

    pub(super) fn executors_in_use(
        &self,
        cluster: &mut ClusterBuilder,
        context: &mut BuildContext,
    ) -> FxHashSet<ExecutorIndex> {
        let running = self.running_tasks();
        let ended = self.attempts.iter().flat_map(|attempt| &attempt.stage.tasks).map(|task| task.executor);
        running.map(|task| cluster.position(&task.executor, &task.host, context)).chain(ended).collect()
    }

    pub(super) fn renumber_executors(&mut self, new_positions: &PerExecutor<ExecutorIndex>) {
        for StageDraft { stage, .. } in &mut self.attempts {
            let of_errors = stage.errors.iter_mut().map(|error| &mut error.executor);
            for executor in stage.tasks.iter_mut().map(|task| &mut task.executor).chain(of_errors) {
                *executor = new_positions[*executor];
            }
        }
    }

    /// Puts the stages into the run in order of submission, and returns the lineage of each.
    pub(super) fn finish(
        self,
        run: &mut Run,
        jobs: &Jobs,
        cluster: &ClusterBuilder,
        context: &mut BuildContext,
    ) -> PerStage<Lineage> {
        let attempt_counts = self.attempts.iter().counts_by(|attempt| attempt.stage.id);
        let job_ends = jobs.ends_by_stage();
        // Without a time and without tasks, Spark found that there was nothing to run.
        let mut attempts = self.attempts;
        attempts.retain(|attempt| attempt.submitted.is_some() || !attempt.stage.tasks.is_empty());
        let repeats: u64 = attempts.par_iter_mut().map(|attempt| tasks::order(&mut attempt.stage)).sum();
        context.damage.repeated_events += repeats;

        for StageDraft { stage, submitted, completed, .. } in &mut attempts {
            let needs = cluster.task_needs(stage.profile, run);
            (stage.task_cpus, stage.tasks_per_executor) =
                (needs.cpus.unwrap_or(1).clamp(1, u16::MAX.into()), needs.per_executor);
            stage.run_time_factor = if run.application.is_at_least(4, 0) { stage.task_cpus } else { 1 };

            let missing = tasks::missing_successes(stage);
            let job_end = job_ends.get(&stage.id).copied();
            let ran = stage.tasks.iter().map(|task| task.span).reduce(Span::cover);
            let start = submitted.or(ran.map(|ran| ran.start)).unwrap_or_default();
            let is_over = stage.status != Status::Unfinished || missing == 0;
            let end = completed.or(ran.map(|ran| ran.end).filter(|_| is_over)).or(job_end);
            stage.span = context.span(start, end.unwrap_or(run.application.span.end.max(start)));
            context.damage.missing_stage_ends += u64::from(stage.status == Status::Unfinished && job_end.is_some());
            // A retry can be finished by the tasks of the attempt before it.
            if stage.status == Status::Succeeded && attempt_counts[&stage.id] == 1 {
                context.damage.missing_task_ends += missing;
            }
            tasks::infer_finishes(stage, |executor| cluster.removal_time(executor));
            let capped = tasks::cap_metrics(stage);
            context.damage.capped_values += capped;
            context.damage.implausible_values += capped + tasks::clip(stage, run.application.span);
        }
        attempts.sort_by_key(|attempt| (attempt.stage.span.start, attempt.stage.id, attempt.stage.attempt));
        let lineages;
        (run.stages, lineages) = attempts.into_iter().map(|attempt| (attempt.stage, attempt.lineage)).unzip();
        lineages
    }
}

impl From<&RddInfo> for Rdd {
    fn from(info: &RddInfo) -> Self {
        let RddInfo { id, partitions, ref level, .. } = *info;
        Self { id, parents: info.parents.to_vec(), partitions, in_memory: level.memory, on_disk: level.disk }
    }
}

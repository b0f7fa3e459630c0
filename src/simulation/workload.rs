//! The work that a run did, freed from the cluster that it ran on.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::driver::DriverModel;
use super::warm_up::{self, Coldness};
use crate::analysis::Partitioning;
use crate::analysis::{Analysis, Slot, Wait};
use crate::spark::settings::{LOCALITY_WAIT, POOLS_FILE, SCHEDULER_MODE};
use crate::timeline::Locality;
use crate::timeline::{JobIndex, PerJob, PerStage, Run, Stage, StageIndex, Status, par_map};
use crate::units::{Millis, ProfileId, StageId, Timestamp};

/// Locality can hold a slot empty for three waits of 3 s. A longer gap had another cause, such as an exclusion.
const MAX_LAUNCH_WAIT_MS: u32 = 10_000;
/// The driver sends out a task within this.
const MAX_DISPATCH_WAIT_MS: u32 = 50;
/// With fewer of its tasks beside their blocks, a stage did not wait for them.
const MIN_LOCAL_SHARE: f64 = 0.7;

/// Cheap to clone and change: tasks and graphs are shared.
#[derive(Clone)]
pub(super) struct Workload {
    pub stages: PerStage<StageWork>,
    pub shape: Arc<Shape>,
    pub driver: Arc<DriverModel>,
}

/// What depends on what among stages and jobs, and who goes first.
#[derive(Clone, Default)]
pub(super) struct Shape {
    pub stages: PerStage<StageShape>,
    pub jobs: PerJob<JobShape>,
    /// Under FAIR scheduling, whether each pool is FAIR inside too. Empty under FIFO.
    pub pools: Vec<bool>,
    /// What the first tasks of a new executor take on top, whatever their stage.
    pub cold_start: Millis,
    pub locality_wait: Millis,
}

#[derive(Clone, Default)]
pub(super) struct StageShape {
    pub parents: u32,
    pub children: Vec<StageIndex>,
    /// The jobs whose end waits for it.
    pub awaited_by: Vec<JobIndex>,
    /// The driver's time from when it could be submitted until it was, and from its last task to its end.
    pub lead: Millis,
    pub tail: Millis,
    pub cpus: u32,
    pub per_executor: Option<u32>,
    pub profile: ProfileId,
    pub barrier: bool,
    pub id: StageId,
    pub pool: usize,
    pub writes_shuffle: bool,
    pub caches: bool,
}

impl StageShape {
    /// How many of its tasks an executor of so many cores runs at once.
    pub(super) fn slots_on(&self, cores: u32) -> u32 {
        (cores / self.cpus).min(self.per_executor.unwrap_or(u32::MAX)).max(1)
    }
}

#[derive(Clone)]
pub(super) struct JobShape {
    pub stages: Vec<StageIndex>,
    pub awaited_stages: u32,
    /// From its last stage to its end.
    pub tail: Millis,
}

#[derive(Clone)]
pub(super) struct StageWork {
    /// First attempts in launch order, then the attempts that follow another.
    pub tasks: Arc<[TaskWork]>,
    pub first_attempts: usize,
    /// Each task is still the recorded one that its `source` names.
    pub is_recorded: bool,
    pub partitioning: Option<Partitioning>,
    /// What an executor's first tasks of this stage take on top.
    pub warm_up: u32,
    /// How many of the recorded tasks were such first ones.
    pub cold_tasks: u32,
    /// Every task's time is multiplied by this.
    pub pace: f64,
    /// Its tasks wait for the executor on which that stage cached their partition.
    pub tied_to: Option<StageIndex>,
}

/// One task attempt, in milliseconds from when it takes a slot.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TaskWork {
    /// Until the slot is free again.
    pub hold: u32,
    /// Until its stage no longer waits for it.
    pub done: u32,
    /// The earliest launch: after the stage's submission or, for a later attempt, after the launch of the one before.
    pub not_before: u32,
    /// The position of its retry or speculative copy; 0 if it has none.
    pub next_attempt: u32,
    /// The position of the recorded task in its stage.
    pub source: u32,
    /// Its place in the stage; `UNTIED` if no executor has its data.
    pub partition: u32,
    /// Its own part of the stage's warm-up, which is less for a task that has little to do.
    pub warm_up: u32,
}

pub(super) const UNTIED: u32 = u32::MAX;

impl StageWork {
    pub(super) fn new(tasks: Vec<TaskWork>, first_attempts: usize) -> Self {
        let tasks = tasks.into();
        Self {
            tasks,
            first_attempts,
            is_recorded: true,
            partitioning: None,
            warm_up: 0,
            cold_tasks: 0,
            pace: 1.0,
            tied_to: None,
        }
    }

    /// What its tasks lost to warming up on the recorded cluster.
    pub(super) fn warming(&self) -> Millis {
        Millis(self.warm_up.into()) * self.cold_tasks.into()
    }

    /// The time of all its tasks on warm executors.
    pub(super) fn total(&self) -> Millis {
        Millis(self.tasks.iter().map(|task| u64::from(task.hold)).sum())
    }
}

impl Workload {
    pub(super) fn driven_by(&self, driver: &Arc<DriverModel>) -> Self {
        Self { driver: Arc::clone(driver), ..self.clone() }
    }

    pub(super) fn derive(analysis: &Analysis) -> Self {
        let run = analysis.run;
        let cold_start = warm_up::of_executors(analysis);
        let stages = par_map(&run.stages, |index, stage| {
            let tied_to = holder_of_blocks(analysis, index);
            let (mut tasks, first_attempts) = tasks_of(stage, &analysis.slots[index], tied_to.is_some());
            let coldness = Coldness::of(analysis, index, cold_start);
            let warm_up = coldness.take_from(&mut tasks);
            let cold_tasks = if warm_up > 0 { coldness.first_wave() } else { 0 };
            let partitioning = analysis.partitioning[index];
            StageWork { partitioning, warm_up, cold_tasks, tied_to, ..StageWork::new(tasks, first_attempts) }
        });
        Self {
            stages,
            shape: Arc::new(Shape::derive(analysis, cold_start)),
            driver: DriverModel::new(analysis.driver.clone(), run),
        }
    }
}

/// The stage that cached this one's input, if nearly all tasks went to the executor that had their block.
fn holder_of_blocks(analysis: &Analysis, index: StageIndex) -> Option<StageIndex> {
    let (run, read) = (analysis.run, analysis.caches.reads.get(&index)?);
    let stage = &run.stages[index];
    let local = stage.tasks.iter().filter(|task| task.locality == Locality::ProcessLocal).count();
    let is_plain = stage.tasks.len() == stage.planned_tasks as usize && !stage.barrier && read.missed.is_empty();
    (is_plain && !run.is_local() && local as f64 >= stage.tasks.len() as f64 * MIN_LOCAL_SHARE).then_some(read.filler)
}

/// The waits of a tied stage are left out, since the replay has waits of its own.
fn tasks_of(stage: &Stage, slots: &[Slot], is_tied: bool) -> (Vec<TaskWork>, usize) {
    let longest_wait = if is_tied { MAX_DISPATCH_WAIT_MS } else { MAX_LAUNCH_WAIT_MS };
    let has_repeats = stage.tasks.len() > stage.planned_tasks as usize || !stage.errors.is_empty();
    let (mut first, mut later) = (Vec::with_capacity(stage.tasks.len()), Vec::new());
    // For each index, its latest attempt: whether that is in `later`, and where.
    let mut latest: FxHashMap<u32, (bool, usize)> = FxHashMap::default();
    let mut links = Vec::new();
    let mut max_not_before = None;
    for (task, &source) in stage.launched().zip(&stage.launch_order) {
        let slot = slots[source as usize];
        let hold = task.duration().compact().saturating_sub(slot.overlap_ms);
        let mut work = TaskWork {
            hold,
            done: (task.span.end.min(stage.span.end) - task.span.start).compact(),
            source,
            partition: task.index,
            ..TaskWork::default()
        };
        let leader = latest.get(&task.index).map(|&(is_later, at)| {
            let leader: &TaskWork = if is_later { &later[at] } else { &first[at] };
            ((is_later, at), &stage.tasks[leader.source as usize])
        });
        // The rerun of a task whose output was lost is new work, and waits for nothing.
        let leader = leader.filter(|(_, leader)| task.speculative || !leader.succeeded());
        match (leader, slot.wait) {
            (Some((at, leader)), _) => {
                work.not_before = (task.span.start - leader.span.start).min(leader.duration()).compact();
                links.push((at, later.len()));
            }
            (None, Wait::SinceSubmission(wait)) => {
                work.not_before = wait.min(*max_not_before.get_or_insert(wait.saturating_add(longest_wait)));
            }
            (None, Wait::SinceRelease(wait)) if !stage.barrier => {
                let wait = wait.min(longest_wait);
                (work.hold, work.done) = (work.hold.saturating_add(wait), work.done.saturating_add(wait));
            }
            (None, Wait::SinceRelease(_)) => {}
        }
        let list = if leader.is_some() { &mut later } else { &mut first };
        if has_repeats {
            latest.insert(task.index, (leader.is_some(), list.len()));
        }
        list.push(work);
    }
    let first_attempts = first.len();
    first.append(&mut later);
    for ((is_later, at), next_attempt) in links {
        first[at + if is_later { first_attempts } else { 0 }].next_attempt = (first_attempts + next_attempt) as u32;
    }
    (first, first_attempts)
}

impl Shape {
    fn derive(analysis: &Analysis, cold_start: Millis) -> Self {
        let (run, conf) = (analysis.run, analysis.run.conf());
        let is_fair = conf.get(&SCHEDULER_MODE).eq_ignore_ascii_case("fair");
        let pool_of = |job: JobIndex| run.jobs[job].pool.as_deref().unwrap_or("default");
        let pools = run.jobs.keys().filter(|_| is_fair).map(pool_of).sorted().dedup().collect_vec();
        let profiles = run.workers().map(|(_, executor)| executor.profile).unique().collect_vec();

        let mut stages: PerStage<_> = run.stages.iter().map(|_| StageShape::default()).collect();
        for (position, stage) in run.stages.iter_enumerated() {
            let parents = waited_for(run, position);
            for &parent in &parents {
                stages[parent].children.push(position);
            }
            let ready = parents
                .iter()
                .map(|&parent| run.stages[parent].span.end)
                .fold(run.jobs[stage.job].span.start, Timestamp::max);
            let last_finish = analysis.stages[position].last_finish.unwrap_or(stage.span.start);
            stages[position] = StageShape {
                parents: parents.len() as u32,
                lead: stage.span.start - ready,
                tail: stage.span.end - last_finish,
                cpus: stage.task_cpus,
                per_executor: stage.tasks_per_executor,
                // A profile for tasks alone runs on the default executors.
                profile: profiles
                    .iter()
                    .copied()
                    .find(|&profile| profile == stage.profile)
                    .or(profiles.iter().copied().min())
                    .unwrap_or_default(),
                barrier: stage.barrier,
                id: stage.id,
                pool: pools.binary_search(&pool_of(stage.job)).unwrap_or(0),
                writes_shuffle: analysis.stages[position].totals.shuffle_write_records > 0,
                caches: !stage.persisted.is_empty(),
                ..StageShape::default()
            };
        }
        let jobs = run.jobs.iter_enumerated().map(|(position, job)| {
            // A stage that outlives a failed job does not hold it up.
            let awaited =
                job.stages.iter().filter(|&&stage| run.stages[stage].span.end <= job.span.end + END_SKEW).collect_vec();
            for &&stage in &awaited {
                stages[stage].awaited_by.push(position);
            }
            let last_end =
                awaited.iter().map(|&&stage| run.stages[stage].span.end).fold(job.span.start, Timestamp::max);
            JobShape { stages: job.stages.clone(), awaited_stages: awaited.len() as u32, tail: job.span.end - last_end }
        });
        let jobs = jobs.collect();
        let is_default_fair = run.application.is_at_least(3, 5) && !conf.is_set(&POOLS_FILE);
        Self {
            stages,
            jobs,
            cold_start,
            locality_wait: conf.get(&LOCALITY_WAIT),
            pools: pools.iter().map(|&pool| pool == "default" && is_default_fair).collect(),
        }
    }
}

/// A stage's end can be stamped just after its job's.
const END_SKEW: Millis = Millis(50);

/// A stage's parents and, for a rerun, the failure that called for it.
fn waited_for(run: &Run, position: StageIndex) -> Vec<StageIndex> {
    let stage = &run.stages[position];
    let siblings =
        run.jobs[stage.job].stages.iter().copied().take_while(|&other| stage.attempt > 0 && other < position);
    let failure = siblings
        .filter(|&other| run.stages[other].status == Status::Failed && run.stages[other].span.end <= stage.span.start);
    stage.parents.iter().copied().chain(failure.last()).sorted().dedup().collect()
}

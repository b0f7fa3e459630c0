//! Jobs, the critical chain, and who used the cluster.

use std::cmp::Reverse;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typed_index_collections::ti_vec;

use crate::analysis::{Analysis, ChainStage, Pause, PauseKind};
use crate::timeline::{self, JobIndex, PerJob, StageIndex, Status, par_map};
use crate::units::{JobId, Millis, QueryId, Span, StageId, Text};

/// The critical chain is listed by its longest links.
const MAX_CHAIN_LINKS: usize = 200;

/// One job.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Job")]
pub struct JobSummary {
    /// Spark's job id.
    pub id: JobId,
    /// Spark's own name; `label` says more.
    pub name: Text,
    /// What it does and where in the user's code, in words.
    pub label: String,
    /// How it ended.
    pub status: Status,
    /// When it was submitted.
    pub start_ms: Millis,
    /// How long it ran.
    pub duration_ms: Millis,
    /// The core time of the stages that it ran.
    pub core_ms: Millis,
    /// Its stages that were submitted.
    pub stages: Vec<StageId>,
    /// Those whose output was already there.
    pub skipped_stages: u32,
    /// The SQL execution that it belongs to.
    pub query: Option<QueryId>,
    /// Its job group.
    pub group: Option<Text>,
    /// Its scheduler pool.
    pub pool: Option<Text>,
    /// One of its stages is on the critical chain.
    pub critical: bool,
    /// Why it failed.
    pub error: Option<Text>,
}

pub(crate) fn jobs(analysis: &Analysis) -> Vec<JobSummary> {
    let run = analysis.run;
    let mut is_critical: PerJob<_> = ti_vec![false; run.jobs.len()];
    for link in &analysis.chain.stages {
        is_critical[run.stages[link.stage].job] = true;
    }
    let job = |position: JobIndex, job: &timeline::Job| {
        Some(JobSummary {
            id: job.id?,
            name: job.name.clone(),
            label: analysis.job_place(position).label(),
            status: job.status,
            start_ms: job.span.start - run.application.span.start,
            duration_ms: job.span.length(),
            core_ms: analysis.job_core_time(position),
            stages: job.stages.iter().map(|&stage| run.stages[stage].id).unique().collect(),
            skipped_stages: job.skipped_stages,
            query: job.query.map(|query| run.queries[query].id),
            group: job.group.clone(),
            pool: job.pool.clone(),
            critical: is_critical[position],
            error: job.error.clone(),
        })
    };
    par_map(&run.jobs, job).into_iter().flatten().collect()
}

/// A stage that held things up, or a stretch between jobs.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChainLink {
    /// When it started.
    pub start_ms: Millis,
    /// How long it held things up.
    pub duration_ms: Millis,
    /// For a stretch between jobs, the job that came next.
    pub job: Option<JobId>,
    /// `null` for a stretch between jobs.
    pub stage: Option<StageId>,
    /// What went on, in words.
    pub label: String,
}

pub(super) fn critical_chain(analysis: &Analysis) -> Vec<ChainLink> {
    enum Step<'a> {
        Stage(StageIndex),
        Pause(&'a Pause),
    }

    let (run, chain) = (analysis.run, &analysis.chain);
    let stages = chain.stages.iter().map(|&ChainStage { stage, span, .. }| (span, Step::Stage(stage)));
    let links = stages.chain(chain.pauses.iter().map(|pause| (pause.span, Step::Pause(pause))));
    let longest = links
        .filter(|(span, _)| span.length() > Millis::ZERO)
        .k_largest_by_key(MAX_CHAIN_LINKS, |(span, _)| (span.length(), span.start));
    let link = |span: Span, job: Option<JobIndex>, stage, label| ChainLink {
        start_ms: span.start - run.application.span.start,
        duration_ms: span.length(),
        job: job.and_then(|job| run.jobs[job].id),
        stage,
        label,
    };
    let described = longest.sorted_by_key(|(span, _)| *span).map(|(span, what)| match what {
        Step::Stage(stage) => {
            link(span, Some(run.stages[stage].job), Some(run.stages[stage].id), analysis.place(stage).label())
        }
        Step::Pause(pause) => {
            let next = || pause.next_job.map_or("the end".to_owned(), |job| analysis.job_place(job).label());
            let label = match pause.kind {
                PauseKind::Startup => "start-up".to_owned(),
                PauseKind::Work => format!("driver work before {}", next()),
                PauseKind::Idle => "idle between commands".to_owned(),
                PauseKind::Trigger => "waiting for a trigger".to_owned(),
            };
            link(span, pause.next_job, None, label)
        }
    });
    described.collect()
}

/// What one notebook or job group used.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Share")]
pub struct GroupShare {
    /// `null` for the jobs that have none.
    pub name: Option<Text>,
    /// How many jobs it ran.
    pub jobs: u64,
    /// Their core time.
    pub core_ms: Millis,
    /// That as a share of all jobs'.
    pub share: f64,
}

pub(super) fn shares(analysis: &Analysis, name_of: fn(&timeline::Job) -> Option<&Text>) -> Vec<GroupShare> {
    let jobs = &analysis.run.jobs;
    if !jobs.iter().any(|job| name_of(job).is_some()) {
        return Vec::new();
    }
    let all: Millis = jobs.keys().map(|job| analysis.job_core_time(job)).sum();
    let share = |(name, jobs): (Option<&Text>, Vec<JobIndex>)| {
        let core_ms: Millis = jobs.iter().map(|&job| analysis.job_core_time(job)).sum();
        GroupShare { name: name.cloned(), jobs: jobs.len() as u64, core_ms, share: core_ms.share_of(all) }
    };
    let groups = jobs.keys().into_group_map_by(|&job| name_of(&jobs[job]));
    groups.into_iter().map(share).sorted_by_key(|share| (Reverse(share.core_ms), share.name.clone())).collect()
}

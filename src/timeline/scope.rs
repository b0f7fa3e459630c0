//! Narrows the run of a shared cluster or notebook to one piece of work.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typed_index_collections::{TiSlice, TiVec};

use super::{Job, PerJob, PerQuery, PerStage, Run};
use crate::secrets::printable;
use crate::units::{Millis, QueryId, Span, Text, Timestamp};
use crate::words;

/// Which jobs to keep. Every condition that is set must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scope {
    /// A job group's id.
    pub job_group: Option<String>,
    /// A notebook's path, or its last part.
    pub notebook: Option<String>,
    /// A SQL execution's id, a piece of its description, or a streaming query's name.
    pub query: Option<String>,
    /// Jobs that started in this stretch. An open side is the application's own.
    pub window: Option<(Option<Moment>, Option<Moment>)>,
}

/// One side of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    /// So long after the application's start.
    SinceStart(Millis),
    /// A time on the driver's clock.
    At(Timestamp),
}

impl Moment {
    /// False if only a log can tell.
    pub fn is_at_or_after(self, other: Self) -> bool {
        match (self, other) {
            (Self::SinceStart(own), Self::SinceStart(other)) => own >= other,
            (Self::At(own), Self::At(other)) => own >= other,
            _ => false,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("no job is in {scope}: {available}")]
pub struct ScopeError {
    scope: String,
    available: String,
}

impl Scope {
    fn window_in(&self, application: Span) -> Option<Span> {
        let resolve = |moment, default| match moment {
            Some(Moment::SinceStart(offset)) => application.start + offset,
            Some(Moment::At(time)) => time,
            None => default,
        };
        self.window.map(|(start, end)| Span::new(resolve(start, application.start), resolve(end, application.end)))
    }

    fn keeps(&self, run: &Run, job: &Job) -> bool {
        let is_notebook = |wanted: &String| {
            job.notebook.as_deref().is_some_and(|path| path == wanted || path.rsplit('/').next() == Some(wanted))
        };
        let is_query = |wanted: &String| {
            let stream = job.batch.as_ref().and_then(|(id, _)| run.streams.iter().find(|stream| stream.id == *id));
            let is_execution = job.query.map(|query| &run.queries[query]).is_some_and(|query| match wanted.parse() {
                Ok(id) => query.id == QueryId(id) || query.root == QueryId(id),
                Err(_) => query.description.to_lowercase().contains(&wanted.to_lowercase()),
            });
            is_execution || stream.is_some_and(|stream| stream.name.as_deref() == Some(wanted))
        };
        self.job_group.as_ref().is_none_or(|wanted| job.group.as_deref() == Some(wanted))
            && self.notebook.as_ref().is_none_or(is_notebook)
            && self.query.as_ref().is_none_or(is_query)
            && self
                .window_in(run.application.span)
                .is_none_or(|window| (window.start..=window.end).contains(&job.span.start))
    }

    fn describe(&self, application: Span) -> String {
        let named = [("job group", &self.job_group), ("notebook", &self.notebook), ("query", &self.query)];
        let named = named.into_iter().filter_map(|(kind, name)| Some(format!("{kind} {}", printable(name.as_ref()?))));
        named.chain(self.window_in(application).map(|window| format!("{} to {}", window.start, window.end))).join(", ")
    }

    fn available(&self, run: &Run) -> String {
        let has = |kind: &str, names: Vec<String>| {
            if names.is_empty() {
                format!("the log has no {kind}")
            } else {
                format!("the log has the {kind} {}", words::list(names.into_iter().unique(), 10))
            }
        };
        let of_jobs = |name: fn(&Job) -> &Option<Text>| {
            run.jobs.iter().filter_map(move |job| Some(name(job).as_ref()?.to_string()))
        };
        let queries = run.queries.iter().filter(|query| !query.jobs.is_empty());
        let queries = queries.map(|query| format!("{} ({})", query.id, words::shorten(&query.description, 30)));
        let span = run.application.span;
        [
            self.job_group.as_ref().map(|_| has("job groups", of_jobs(|job| &job.group).collect())),
            self.notebook.as_ref().map(|_| has("notebooks", of_jobs(|job| &job.notebook).collect())),
            self.query.as_ref().map(|_| has("queries", queries.collect())),
            self.window.map(|_| format!("the log runs from {} for {}", span.start, span.length())),
        ]
        .into_iter()
        .flatten()
        .join("; ")
    }

    /// The run as if only the chosen jobs had run, on the executors that were there meanwhile.
    pub(super) fn narrow(&self, mut run: Run) -> Result<Run, ScopeError> {
        if *self == Self::default() {
            return Ok(run);
        }
        let (whole, scope) = (run.application.span, self.describe(run.application.span));
        let keep_job: PerJob<_> = run.jobs.iter().map(|job| self.keeps(&run, job)).collect();
        if !keep_job.contains(&true) {
            return Err(ScopeError { scope, available: self.available(&run) });
        }
        let keep_stage: PerStage<_> = run.stages.iter().map(|stage| keep_job[stage.job]).collect();
        let keep_query: PerQuery<_> =
            run.queries.iter().map(|query| query.jobs.iter().any(|&job| keep_job[job])).collect();
        let jobs = retain(&mut run.jobs, &keep_job);
        let stages = retain(&mut run.stages, &keep_stage);
        let queries = retain(&mut run.queries, &keep_query);
        for job in &mut run.jobs {
            job.query = job.query.and_then(|query| queries[query]);
            renumber(&mut job.stages, &stages);
        }
        for stage in &mut run.stages {
            stage.job = jobs[stage.job].unwrap_or_default();
            renumber(&mut stage.parents, &stages);
        }
        for query in &mut run.queries {
            renumber(&mut query.jobs, &jobs);
            for operator in &mut query.plan {
                renumber(&mut operator.stages, &stages);
            }
        }

        let frame = self
            .window_in(whole)
            .map_or_else(|| run.queries.iter().map(|query| query.span).collect(), |window| vec![window]);
        let span = run.jobs.iter().map(|job| job.span).chain(frame).reduce(Span::cover).unwrap_or(whole).within(whole);
        for executor in &mut run.executors {
            executor.life = executor.life.within(span);
            executor.removal.take_if(|removal| removal.time > span.end);
            if executor.life.length() == Millis::ZERO {
                (executor.cores, executor.removal) = (0, None);
            }
        }
        run.streams
            .retain(|stream| run.jobs.iter().any(|job| job.batch.as_ref().is_some_and(|(id, _)| *id == stream.id)));
        for stream in &mut run.streams {
            stream.batches.retain(|batch| batch.start + batch.duration_ms >= span.start && batch.start <= span.end);
        }
        (run.application.span, run.application.narrowed_to) = (span, Some(scope.into()));
        Ok(run)
    }
}

/// Drops items, and returns each old position's new one.
fn retain<I: From<usize>, T>(items: &mut TiVec<I, T>, keep: &TiSlice<I, bool>) -> TiVec<I, Option<I>> {
    let (mut flags, mut positions) = (keep.iter(), 0..);
    items.retain(|_| flags.next() == Some(&true));
    keep.iter().map(|&kept| if kept { positions.next().map(I::from) } else { None }).collect()
}

fn renumber<I: Copy + Into<usize>>(positions: &mut Vec<I>, new: &TiSlice<I, Option<I>>) {
    *positions = positions.iter().filter_map(|&old| new[old]).collect();
}

//! SQL executions and the values of their metrics.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::BuildContext;
use super::plan::{Accumulator, PlanDraft};
use crate::eventlog::event::JobProperties;
use crate::eventlog::event::{DriverMetrics, EncodedPlan, PlanError, QueryEnd, QueryStart, StageInfo};
use crate::timeline::{Job, JobIndex, PerJob, Query, Run, Settings, Status};
use crate::units::{QueryId, Span};

#[derive(Clone, Default)]
pub(super) struct Queries {
    executions: Vec<QueryDraft>,
    positions: FxHashMap<QueryId, usize>,
    accumulators: FxHashMap<u64, Accumulator>,
    /// Most queries have the settings of the one before.
    last_settings: Arc<Settings>,
}

#[derive(Clone, Default)]
struct QueryDraft {
    query: Query,
    /// The latest plan, until the query ends and it is decoded.
    pending: Option<EncodedPlan>,
    plan: PlanDraft,
}

impl QueryDraft {
    fn decode_plan(&mut self, context: &mut BuildContext) {
        match self.pending.take().map(|plan| plan.decode()) {
            Some(Ok(nodes)) => {
                self.query.is_adaptive = nodes.iter().any(|node| node.name == "AdaptiveSparkPlan");
                self.plan = PlanDraft::new(nodes, &mut context.texts);
            }
            Some(Err(PlanError::TooDeep)) => context.damage.plans_too_deep.push(self.query.id),
            Some(Err(PlanError::Unreadable)) => context.damage.unreadable_plans += 1,
            None => {}
        }
    }
}

impl Queries {
    pub(super) fn started(&mut self, event: QueryStart, plan: Option<EncodedPlan>, context: &mut BuildContext) {
        let id = event.execution_id;
        if self.positions.contains_key(&id) {
            context.damage.repeated_events += 1;
            return;
        }
        let settings = self.shared(context.texts.settings(&event.modified_configs));
        let start = context.time_or_now(event.time);
        let query = Query {
            id,
            root: event.root_execution_id.and_then(|root| root.try_into().ok()).map_or(id, QueryId),
            description: context.texts.keep(event.description.trim()),
            site: context.texts.call_site(&event.stack),
            span: Span::new(start, start),
            settings,
            ..Query::default()
        };
        self.positions.insert(id, self.executions.len());
        self.executions.push(QueryDraft { query, pending: plan, plan: PlanDraft::default() });
    }

    fn shared(&mut self, settings: Settings) -> Arc<Settings> {
        if settings != *self.last_settings {
            self.last_settings = Arc::new(settings);
        }
        Arc::clone(&self.last_settings)
    }

    /// Takes a query's session settings from one of its jobs, whose properties repeat the application's too.
    pub(super) fn configured(&mut self, job: &JobProperties, application: &Settings, context: &mut BuildContext) {
        let Some(&position) = job.query.and_then(|id| self.positions.get(&id)) else { return };
        let mut settings = context.texts.settings(&job.sql_settings);
        settings.0.retain(|name, value| application.0.get(name) != Some(value));
        if !settings.0.is_empty() {
            self.executions[position].query.settings = self.shared(settings);
        }
    }

    pub(super) fn replanned(&mut self, id: QueryId, plan: EncodedPlan) {
        if let Some(&position) = self.positions.get(&id) {
            self.executions[position].pending = Some(plan);
        }
    }

    pub(super) fn ended(&mut self, event: &QueryEnd, context: &mut BuildContext) {
        let end = context.time_or_now(event.time);
        let Some(&position) = self.positions.get(&event.execution_id) else {
            context.damage.partial_queries += 1;
            return;
        };
        let execution = &mut self.executions[position];
        execution.decode_plan(context);
        let query = &mut execution.query;
        query.span = Span::new(query.span.start, end);
        query.error = (!event.error_message.is_empty()).then(|| context.texts.error(&event.error_message));
        query.trace = query.error.as_ref().and_then(|_| context.texts.trace(&event.error_message));
        query.status = if query.error.is_some() { Status::Failed } else { Status::Succeeded };
    }

    pub(super) fn stage_completed(&mut self, stage: &StageInfo) {
        for (id, total) in stage.accumulables.iter().filter_map(|metric| Some((metric.id, metric.total?))) {
            let accumulator = self.accumulators.entry(id).or_default();
            accumulator.total = accumulator.total.max(total);
            accumulator.stages.push((stage.id, stage.attempt));
        }
    }

    pub(super) fn driver_metrics(&mut self, event: &DriverMetrics) {
        for &(id, value) in &event.accum_updates {
            self.accumulators.entry(id).or_default().total = value.max(0) as u64;
        }
    }

    pub(super) fn is_running(&self, id: QueryId) -> bool {
        self.positions.get(&id).is_some_and(|&position| self.executions[position].query.status == Status::Unfinished)
    }

    /// The values of SQL metrics go too, since nothing says which query one belongs to until its plan is decoded.
    pub(super) fn forget_finished(&mut self, needed: &FxHashSet<QueryId>) {
        self.executions
            .retain(|QueryDraft { query, .. }| query.status == Status::Unfinished || needed.contains(&query.id));
        self.positions = self.executions.iter().map(|execution| execution.query.id).zip(0..).collect();
        self.accumulators = FxHashMap::default();
    }

    /// Puts the queries into the run, given each job's execution id.
    pub(super) fn finish(self, run: &mut Run, ids_by_job: &PerJob<Option<QueryId>>, context: &mut BuildContext) {
        let stages = run.stages.iter_enumerated().map(|(index, stage)| ((stage.id, stage.attempt), index)).collect();
        let mut jobs = ids_by_job.iter_enumerated().filter_map(|(job, id)| Some(((*id)?, job))).into_group_map();
        let mut executions = self.executions;
        executions.sort_by_key(|execution| execution.query.span.start);
        for execution in &mut executions {
            execution.decode_plan(context);
        }
        let with_plan =
            |QueryDraft { query, plan, .. }| Query { plan: plan.finish(&self.accumulators, &stages), ..query };
        for mut query in executions.into_par_iter().map(with_plan).collect::<Vec<_>>() {
            query.jobs = jobs.remove(&query.id).unwrap_or_default();
            if query.status == Status::Unfinished {
                context.damage.partial_queries += u64::from(run.application.complete);
                query.span = query.jobs.iter().map(|&job| run.jobs[job].span).fold(query.span, Span::cover);
            }
            query.span = query.span.within(run.application.span);
            // Spark logs a query's error only from 3.4 on.
            let has_later_job = |job: JobIndex| query.jobs.last() != Some(&job);
            for &job in &query.jobs {
                run.jobs[job].query = Some(run.queries.next_key());
                let went_on =
                    query.status == Status::Succeeded && (run.application.is_at_least(3, 4) || has_later_job(job));
                run.jobs[job].replanned = is_replanned(&run.jobs[job], went_on);
            }
            if let Some(job) =
                query.jobs.iter().map(|&job| &run.jobs[job]).find(|job| job.error.is_some() && !job.replanned)
            {
                (query.status, query.error) = (Status::Failed, query.error.or(job.error.clone()));
            }
            run.queries.push(query);
        }
    }
}

/// Whether adaptive execution cancelled the job: it says so, or the job's query did not miss it.
fn is_replanned(job: &Job, query_went_on: bool) -> bool {
    let error = job.error.as_deref().unwrap_or_default().to_lowercase();
    error.contains("cancel") && (query_went_on || error.contains("adaptive"))
}

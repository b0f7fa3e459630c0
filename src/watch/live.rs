//! A running application: the timeline of what is active, and the totals of what is over.

use crate::eventlog::Event;
use crate::export::metrics::{Metric, MetricTotals, Snapshot, hosts};
use crate::redact::Redactor;
use crate::timeline::{Builder, Run};
use std::sync::Arc;

/// While catching up with a long log, finished work is folded at the first stage's end after this many events.
const EVENTS_BETWEEN_FOLDS: u32 = 5000;

#[derive(Default)]
pub(super) struct Live {
    builder: Builder,
    folded: MetricTotals,
    events_since_fold: u32,
    has_end: bool,
    pub redactor: Option<Arc<Redactor>>,
}

impl Live {
    pub(super) fn new(redactor: Option<Arc<Redactor>>) -> Self {
        Self { redactor, ..Self::default() }
    }

    fn so_far(&self) -> Run {
        let mut run = self.builder.so_far();
        if let Some(redactor) = &self.redactor {
            redactor.redact_names(&mut run);
        }
        run
    }

    pub(super) fn push(&mut self, event: Event) {
        let ends_stage = matches!(event, Event::StageCompleted(_));
        self.has_end |= matches!(event, Event::ApplicationEnd(_));
        // No metric needs a plan.
        match event {
            Event::QueryStart(query, _) => self.builder.push(Event::QueryStart(query, None)),
            Event::PlanUpdate(..) | Event::DriverMetrics(_) => {}
            event => self.builder.push(event),
        }
        self.events_since_fold = self.events_since_fold.saturating_add(1);
        if ends_stage && self.events_since_fold >= EVENTS_BETWEEN_FOLDS {
            self.look(false);
        }
    }

    pub(super) fn has_end(&self) -> bool {
        self.has_end
    }

    /// The metrics so far, once the log has said whose they are. It then folds what is over.
    pub(super) fn look(&mut self, per_host: bool) -> Option<Snapshot> {
        let run = self.so_far();
        self.builder.forget_finished();
        let mut totals = MetricTotals::of(&self.so_far());
        self.folded.fold(&MetricTotals::of(&run), &totals);
        totals.add(&self.folded);
        self.events_since_fold = 0;

        let mut snapshot = Snapshot::running(&run, totals);
        if per_host {
            hosts::add_current(&run, &mut snapshot.readings);
        }
        (!run.damage.missing_start || snapshot.readings.get(Metric::JobsStarted) > Some(0.0)).then_some(snapshot)
    }
}

//! An operator of a final plan as the rules look at it.

use std::ptr;

use rustc_hash::FxHashMap;

use super::{Candidate, Context, StageView};
use crate::analysis::{Analysis, Operation, Part};
use crate::timeline::{Operator, Query};
use crate::units::Millis;

#[derive(Clone, Copy)]
pub(super) struct OperatorView<'a> {
    pub query: &'a Query,
    pub operator: &'a Operator,
    /// The costliest stage that ran it.
    pub stage: StageView<'a>,
}

impl<'a> Context<'a> {
    pub fn operators(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<OperatorView<'a>> {
        OperatorView::all(self.analysis, is_wanted)
    }
}

impl<'a> OperatorView<'a> {
    /// The operators that ran and whose name passes `is_wanted`.
    pub fn all(analysis: &'a Analysis<'a>, is_wanted: impl Fn(&str) -> bool) -> Vec<Self> {
        let run = analysis.run;
        // A plan has thousands of operators, and a few dozen names.
        let (mut views, mut names) = (Vec::new(), FxHashMap::default());
        for (index, query) in run.queries.iter_enumerated() {
            for operator in &query.plan {
                if !*names.entry(operator.name.as_ptr()).or_insert_with(|| is_wanted(&operator.name)) {
                    continue;
                }
                let own = operator.stages.iter().filter(|&&stage| run.jobs[run.stages[stage].job].query == Some(index));
                if let Some(&stage) = own.max_by_key(|&&stage| analysis.core_time(stage)) {
                    views.push(Self { query, operator, stage: StageView::new(analysis, stage) });
                }
            }
        }
        views
    }

    pub fn below(&self, input: usize) -> impl Iterator<Item = &'a Operator> + use<'a> {
        self.query.below(self.operator, input)
    }

    pub fn above(&self) -> impl Iterator<Item = &'a Operator> + use<'a> {
        self.query.above(self.operator)
    }

    pub fn rows_in(&self, input: usize) -> Option<u64> {
        self.query.rows_in(self.operator, input)
    }

    /// The scan that an input's rows come from.
    pub fn source(&self, input: usize) -> Option<&'a Operator> {
        self.query.source_of(self.operator, input)
    }

    /// Whether a part of a stage's time is that of this operator of the same plan.
    pub fn is_part_of(&self, part: &Part, operator: &Operator) -> bool {
        part.operator.and_then(|position| self.query.plan.get(position)).is_some_and(|own| ptr::eq(own, operator))
    }

    /// Its own part of its stage's task time.
    pub fn time(&self) -> Millis {
        self.stage.time().sum(|part| self.is_part_of(part, self.operator))
    }

    /// A candidate in its stage that speaks of this operator.
    pub fn candidate(&self, what: &str) -> Candidate {
        let candidate = self.stage.candidate(what);
        let place = candidate.place.doing(Some(Operation::of(self.operator)));
        Candidate { title: format!("{what} {}", place.phrase()), place, ..candidate }
    }
}

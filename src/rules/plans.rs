//! An operator of a final plan as the rules look at it.

use rustc_hash::FxHashMap;

use super::{Candidate, Context, StageView};
use crate::analysis::Operation;
use crate::timeline::{Operator, Query};
use crate::units::Bytes;

#[derive(Clone, Copy)]
pub(super) struct OperatorView<'a> {
    pub query: &'a Query,
    pub operator: &'a Operator,
    /// The costliest stage that ran it.
    pub stage: StageView<'a>,
}

impl<'a> Context<'a> {
    /// The operators that ran and whose name passes `is_wanted`.
    pub fn operators(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<OperatorView<'a>> {
        let run = self.analysis.run;
        // A plan has thousands of operators, and a few dozen names.
        let (mut views, mut names) = (Vec::new(), FxHashMap::default());
        for (position, query) in run.queries.iter_enumerated() {
            for operator in query
                .plan
                .iter()
                .filter(|operator| *names.entry(&*operator.name).or_insert_with(|| is_wanted(&operator.name)))
            {
                let own =
                    operator.stages.iter().filter(|&&stage| run.jobs[run.stages[stage].job].query == Some(position));
                let costliest = own.max_by_key(|&&stage| self.analysis.core_time(stage));
                views.extend(costliest.map(|&stage| OperatorView { query, operator, stage: self.stage(stage) }));
            }
        }
        views
    }
}

impl<'a> OperatorView<'a> {
    /// The operators under an input, down to the first that has several inputs or none.
    pub fn below(&self, input: usize) -> impl Iterator<Item = &'a Operator> + use<'a> {
        let plan = &self.query.plan;
        let first = self.operator.inputs.get(input).map(|&input| &plan[input]);
        std::iter::successors(first, |operator| if let [only] = operator.inputs[..] { Some(&plan[only]) } else { None })
    }

    /// The rows that an input delivered, by the nearest operator that counts them.
    pub fn rows_in(&self, input: usize) -> Option<u64> {
        self.below(input).find_map(|operator| operator.rows().or_else(|| operator.metric("shuffle records written")))
    }

    /// The size of the shuffle that feeds an input, if nothing but a sort lies between.
    pub fn shuffled_in(&self, input: usize) -> Option<Bytes> {
        let is_passed_through =
            |operator: &&Operator| &*operator.name == "Sort" || operator.name.contains("ShuffleRead");
        self.below(input)
            .find(|operator| !is_passed_through(operator))
            .filter(|operator| operator.is_exchange())?
            .metric("data size")
            .map(Bytes)
    }

    /// Makes a candidate in its stage speak of this operator.
    pub fn name(&self, what: &str, mut candidate: Candidate) -> Candidate {
        candidate.place = candidate.place.doing(Some(Operation::of(self.operator)));
        Candidate { title: format!("{what} {}", candidate.place.phrase()), ..candidate }
    }

    /// A candidate priced with each task of its stage shorter by `share`.
    pub fn shortened(&self, what: &str, share: f64) -> Candidate {
        self.name(what, self.stage.shortened(what, share))
    }
}

//! Matches two lists of work by what each item does. Ids, line numbers and literals decide nothing.
//!
//! Items that are plainly the same are paired first. What is left goes by similarity, best first, so an added item does
//! not shift its neighbours and work that ran side by side may come in any order.

use std::cell::OnceCell;
use std::hash::{BuildHasher, Hash};

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::profile::{Origin, Profile, StageProfile, WorkProfile};
use crate::analysis::OperationKind;
use crate::identity::job_name;
use crate::timeline::operators;

/// Items with a smaller share of their features in common are different work.
const MIN_SIMILARITY: f64 = 0.3;
/// How far along the unpaired items to look, which bounds the time for two unrelated runs.
const REACH: usize = 100;
/// Size, label and position are small beside what an item does: they only decide between items that are alike.
const TIE_BREAKER_WEIGHT: f64 = 0.1;
/// Position weighs as much as the two sizes together, since a job mostly keeps its order.
const POSITION_WEIGHT: f64 = 2.0;
/// Runs of different names are one job only if at least half of their work agrees.
const MIN_RELATED_SHARE: f64 = 0.5;

pub(super) trait Matchable {
    /// What it does, without anything that may change from day to day.
    fn features(&self) -> Vec<u64>;
    fn origin(&self) -> &Origin;
    /// Its tasks and the records that they moved.
    fn size(&self) -> [u64; 2];
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// Dates, numbers and line numbers drop out.
fn words(text: &str) -> impl Iterator<Item = u64> {
    text.split(|character: char| !character.is_alphabetic()).filter(|word| !word.is_empty()).map(hash)
}

impl Origin {
    fn texts(&self) -> impl Iterator<Item = &String> {
        let subject = self.operation.as_ref().and_then(|operation| operation.subject.as_ref());
        [subject, self.call_site.as_ref(), self.description.as_ref()].into_iter().flatten()
    }

    /// The kind of operation counts twice, as a name and its extension do.
    fn features(&self) -> impl Iterator<Item = u64> {
        let kind = self.operation.iter().flat_map(|operation| [0, 1].map(|copy| hash((operation.kind, copy))));
        kind.chain(self.texts().flat_map(|text| words(text)))
    }

    fn without_line(&self) -> u64 {
        let file = self.call_site.as_ref().map(|site| site.trim_end_matches(|c: char| c.is_ascii_digit()));
        hash((&self.operation, file, &self.description))
    }
}

impl Matchable for StageProfile {
    fn features(&self) -> Vec<u64> {
        // Where its rows come from counts twice, since the label follows whichever operator stands out.
        let (reads, is_first) = (self.reads_input(), self.parents.is_empty());
        let role = [(0, reads), (1, reads), (2, is_first), (3, is_first), (4, self.shuffles())];
        self.origin.features().chain(role.map(hash)).collect()
    }

    fn origin(&self) -> &Origin {
        &self.origin
    }

    fn size(&self) -> [u64; 2] {
        [self.tasks, self.input_records.saturating_add(self.shuffle_records)]
    }
}

impl Matchable for WorkProfile {
    fn features(&self) -> Vec<u64> {
        let operators = self.operators.iter().map(|(name, count)| hash((operators::kind(name), count)));
        let kinds = self.operators.keys().map(|name| hash(operators::kind(name)));
        let stages = self.stages.iter().flat_map(StageProfile::features).map(hash);
        self.origin.features().chain(operators).chain(kinds).chain(stages).chain([hash(self.kind)]).collect()
    }

    fn origin(&self) -> &Origin {
        &self.origin
    }

    fn size(&self) -> [u64; 2] {
        let sizes = self.stages.iter().map(StageProfile::size);
        sizes.fold([0; 2], |sum, size| [0, 1].map(|at| sum[at].saturating_add(size[at])))
    }
}

struct Item<'a> {
    work: &'a dyn Matchable,
    /// Sorted, each once. Most items are paired without them.
    features: OnceCell<Vec<u64>>,
    origin: &'a Origin,
    size: [u64; 2],
    /// In its list, from 0 to 1.
    position: f64,
}

fn items<T: Matchable>(all: &[T]) -> Vec<Item<'_>> {
    let items = all.iter().enumerate().map(|(at, work)| {
        let position = (at as f64 + 0.5) / all.len() as f64;
        Item { work, features: OnceCell::new(), origin: work.origin(), size: work.size(), position }
    });
    items.collect()
}

impl Item<'_> {
    fn features(&self) -> &[u64] {
        self.features.get_or_init(|| self.work.features().into_iter().sorted_unstable().dedup().collect())
    }

    /// `None` for different work.
    fn score(&self, other: &Self) -> Option<f64> {
        let similarity = similarity(self.features(), other.features());
        let closeness = |at: usize| {
            let (own, others) = (self.size[at] as f64 + 1.0, other.size[at] as f64 + 1.0);
            own.min(others) / own.max(others)
        };
        let tie_breakers = closeness(0) + closeness(1) + f64::from(self.origin == other.origin)
            - POSITION_WEIGHT * (self.position - other.position).abs();
        (similarity >= MIN_SIMILARITY).then_some(similarity + TIE_BREAKER_WEIGHT * tie_breakers)
    }
}

struct Matcher<'a> {
    before: Vec<Item<'a>>,
    after: Vec<Item<'a>>,
    /// For each item of `after`, its partner in `before`.
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Matcher<'_> {
    fn unpaired(&self) -> (Vec<usize>, Vec<usize>) {
        (
            self.is_taken.iter().positions(|taken| !taken).collect(),
            self.partners.iter().positions(Option::is_none).collect(),
        )
    }

    fn pair(&mut self, old: usize, new: usize) {
        if !self.is_taken[old] && self.partners[new].is_none() {
            (self.is_taken[old], self.partners[new]) = (true, Some(old));
        }
    }

    /// Pairs the items of a key in their order. With `only_even`, not if that would leave some of them over.
    fn by_key(&mut self, only_even: bool, key: impl Fn(&Item) -> u64) {
        let (before, after) = self.unpaired();
        let mut groups: FxHashMap<u64, (Vec<usize>, Vec<usize>)> = FxHashMap::default();
        for at in before {
            groups.entry(key(&self.before[at])).or_default().0.push(at);
        }
        for at in after {
            groups.entry(key(&self.after[at])).or_default().1.push(at);
        }
        for (old, new) in groups.into_values().filter(|(old, new)| !only_even || old.len() == new.len()) {
            for (old, new) in old.into_iter().zip(new) {
                self.pair(old, new);
            }
        }
    }

    fn by_similarity(&mut self) {
        let (before, after) = self.unpaired();
        let mut scored = Vec::new();
        for (rank, &new) in after.iter().enumerate() {
            let first = (rank * before.len() / after.len()).saturating_sub(REACH);
            let near = before.iter().skip(first).take(2 * REACH);
            scored.extend(near.filter_map(|&old| Some((self.before[old].score(&self.after[new])?, old, new))));
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, old, new) in scored {
            self.pair(old, new);
        }
    }
}

/// Every item of `after` with its partner, if it has one; then the items of `before` that have none.
pub(super) fn pairs<'a, T: Matchable>(before: &'a [T], after: &'a [T]) -> Vec<(Option<&'a T>, Option<&'a T>)> {
    let (partners, is_taken) = (vec![None; after.len()], vec![false; before.len()]);
    let mut matcher = Matcher { before: items(before), after: items(after), partners, is_taken };
    matcher.by_key(true, |item| hash((item.origin.without_line(), item.size)));
    matcher.by_key(true, |item| hash((item.features(), item.origin.without_line())));
    matcher.by_key(false, |item| hash((item.features(), item.origin, item.size)));
    matcher.by_key(true, |item| hash(item.features()));
    matcher.by_similarity();
    // Long loops of unequal length outrun the reach of the search.
    matcher.by_key(false, |item| hash(item.features()));
    let present = matcher.partners.iter().zip(after).map(|(old, new)| (old.map(|at| &before[at]), Some(new)));
    present.chain(matcher.unpaired().0.into_iter().map(|at| (Some(&before[at]), None))).collect()
}

impl Profile {
    /// All that its work does, sorted and each once.
    pub fn features(&self) -> Vec<u64> {
        self.work.iter().flat_map(WorkProfile::features).sorted_unstable().dedup().collect()
    }

    /// Equal for runs of the very same code, line numbers included.
    pub fn code_signature(&self) -> u64 {
        hash(self.work.iter().map(|work| hash((&work.origin, &work.operators))).sorted_unstable().collect_vec())
    }

    /// The tables, columns, files and descriptions that its work names.
    fn vocabulary(&self) -> FxHashSet<u64> {
        let origins = self.work.iter().map(|work| &work.origin).chain(self.stages().map(|stage| &stage.origin));
        let names = origins.flat_map(|origin| {
            let own = origin.operation.as_ref().filter(|operation| operation.kind != OperationKind::Other);
            let file = origin.call_site.as_ref().and_then(|site| site.rsplit(' ').next());
            [own.and_then(|operation| operation.subject.as_deref()), file, origin.description.as_deref()]
        });
        names.flatten().map(|name| hash(words(name).collect_vec())).collect()
    }

    /// Whether both can be runs of one job. Any two jobs scan, join and count, so only the names in their work tell.
    pub fn is_related_to(&self, other: &Self) -> bool {
        let (own, others) = (self.vocabulary(), other.vocabulary());
        let (shared, fewest) = (own.intersection(&others).count(), own.len().min(others.len()));
        if job_name(&self.name) == job_name(&other.name) {
            return fewest == 0 || shared > 0;
        }
        if fewest == 0 {
            similarity(&self.features(), &other.features()) >= MIN_RELATED_SHARE
        } else {
            shared as f64 >= fewest as f64 * MIN_RELATED_SHARE
        }
    }
}

/// The share of two sorted lists of features that is in both.
pub fn similarity(one: &[u64], other: &[u64]) -> f64 {
    let shared = one.iter().merge_join_by(other, Ord::cmp).filter(EitherOrBoth::is_both).count();
    crate::units::ratio(shared as u64, (one.len() + other.len() - shared) as u64).unwrap_or(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::StageId;

    fn stages(labels: &[(&str, u64)]) -> Vec<StageProfile> {
        let stage = |(&(label, tasks), id): (&(&str, u64), u32)| StageProfile {
            id: StageId(id),
            origin: Origin { call_site: Some(label.to_owned()), ..Origin::default() },
            tasks,
            ..StageProfile::default()
        };
        labels.iter().zip(0..).map(stage).collect()
    }

    fn partners(before: &[(&str, u64)], after: &[(&str, u64)]) -> Vec<Option<u32>> {
        let (before, after) = (stages(before), stages(after));
        pairs(&before, &after).iter().take(after.len()).map(|(old, _)| old.map(|stage| stage.id.0)).collect()
    }

    #[test]
    fn an_added_stage_that_moves_the_lines_shifts_nothing() {
        let before = [("map at Etl.scala:10", 50), ("map at Etl.scala:11", 20), ("map at Etl.scala:12", 5)];
        let after = [
            ("map at Etl.scala:10", 50),
            ("map at Etl.scala:11", 400),
            ("map at Etl.scala:12", 20),
            ("map at Etl.scala:13", 5),
        ];
        assert_eq!(partners(&before, &after), [Some(0), None, Some(1), Some(2)]);
    }

    #[test]
    fn dates_and_order_do_not_matter() {
        let before = [("scan of orders_20270101", 8), ("scan of users", 2)];
        let after = [("scan of users", 3), ("scan of orders_20270102", 16)];
        assert_eq!(partners(&before, &after), [Some(1), Some(0)]);
    }

    #[test]
    fn a_longer_loop_keeps_every_earlier_round() {
        let after = (0..1000).map(|round| ("count at loop.py:3", 5 + round % 2)).collect_vec();
        let found = partners(&[("count at loop.py:3", 4); 600], &after);
        assert_eq!(found.iter().flatten().unique().count(), 600);
    }
}

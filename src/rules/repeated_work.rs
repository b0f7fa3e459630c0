//! Finds stages that compute exactly what an earlier query computed, shuffles and all.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Candidate, Cause, Context, Spread, StageView};
use crate::analysis::{PartKind, StageTime};
use crate::simulation::TaskChange;
use crate::timeline::{Operator, StageIndex};
use crate::words::{count, list};

/// Stages that read fewer rows can agree in every count by chance.
const MIN_ROWS: u64 = 1000;
/// The columns that a cached result is taken to have.
const COLUMNS: u64 = 5;

/// For each stage that repeats one of an earlier query, that first one.
fn originals(context: &Context) -> BTreeMap<StageIndex, StageIndex> {
    let (mut firsts, mut originals) = (FxHashMap::<_, StageView>::default(), BTreeMap::new());
    let is_plain =
        |view: &StageView| !view.stats.operators.is_empty() && view.stage.persisted.is_empty() && !view.is_streaming();
    for view in context.stages().filter(is_plain).filter(|view| view.stats.totals.records_read() >= MIN_ROWS) {
        let totals = &view.stats.totals;
        let counts = (
            view.stats.operators.len(),
            totals.input_records,
            totals.shuffle_read_records,
            totals.shuffle_write_records,
        );
        let first = *firsts.entry(counts).or_insert(view);
        let is_later_query = first.query().map(|query| query.id) != view.query().map(|query| query.id);
        let parents_repeat = view.stage.parents.iter().all(|parent| originals.contains_key(parent));
        let is_same = || first.operators().map(Operator::signature).eq(view.operators().map(Operator::signature));
        if is_later_query && totals.shuffle_write_records > 0 && parents_repeat && is_same() {
            originals.insert(view.position, first.position);
        }
    }
    originals
}

/// A candidate for each result that several queries compute through a shuffle.
pub(super) fn candidates(context: &Context) -> Vec<Candidate> {
    let (run, originals) = (context.analysis.run, originals(context));
    let inputs: Vec<_> = originals.keys().flat_map(|&stage| &run.stages[stage].parents).copied().sorted().collect();
    let is_last = |stage: &StageIndex| !run.stages[*stage].parents.is_empty() && inputs.binary_search(stage).is_err();
    let by_original =
        originals.iter().filter(|(stage, _)| is_last(stage)).map(|(&stage, &first)| (first, stage)).into_group_map();
    by_original
        .into_iter()
        .sorted()
        .map(|(first, repeats)| candidate(context, context.stage(first), &repeats))
        .collect()
}

fn candidate(context: &Context, first: StageView, repeats: &[StageIndex]) -> Candidate {
    let run = context.analysis.run;
    let (building, reading) = StageTime::usual_caching(first.stats.totals.shuffle_write_records, COLUMNS);
    let (mut changes, mut stages) = (vec![first.change(TaskChange::Add(building))], Vec::new());
    for view in repeats.iter().map(|&stage| context.stage(stage)) {
        let time = view.time();
        // A cached result keeps all of the shuffle's partitions, each with a task of its own.
        let launching = super::task_count::TASK_LAUNCH * view.conf().shuffle_partitions();
        changes.push(view.cut(time.variable() - time.of_kind(PartKind::ShuffleWrite) - reading - launching));
        let mut open = view.stage.parents.clone();
        stages.push(view.position);
        while let Some(parent) = open.pop() {
            if !stages.contains(&parent) {
                changes.push(context.stage(parent).change(TaskChange::Skip));
                stages.push(parent);
                open.extend(&run.stages[parent].parents);
            }
        }
    }
    let (language, place) = (context.language, context.analysis.place(first.position));
    let queries = [first.position]
        .into_iter()
        .chain(repeats.iter().copied())
        .filter_map(|stage| run.query_of(&run.stages[stage]));
    Candidate {
        cause: Cause::Named(place.short_label()),
        title: format!("Computing the same {} {}", place.short_label(), count(repeats.len() as u64 + 1, "time")),
        evidence: format!(
            "Queries {} each read, shuffle and compute the same rows.",
            list(queries.map(|query| query.id), 4)
        ),
        advice: vec![language.edit(
            "persist the result that they share, before its first use",
            language.assign("shared", "..."),
            language.assign("shared", "(...).persist()"),
        )],
        place,
        stages,
        explains_stages: true,
        saving: context.replayed(changes, Spread(0.6, 1.15)),
        ..Candidate::default()
    }
}

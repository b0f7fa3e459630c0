//! A join puts out many times the rows that it takes in.

use itertools::Itertools;

use super::joins::ShuffledJoin;
use super::{Advice, Candidate, Context, OperatorView, Rule, Spread, Threshold};
use crate::analysis::{Operation, column_names};
use crate::timeline::Operator;
use crate::timeline::operators::Role;
use crate::units::ratio;
use crate::words::{count, number, times};

pub(super) static RULE: Rule = Rule {
    id: "exploding-join",
    summary: "A join puts out many times the rows that it takes in.",
    meaning: "The key repeats on both sides, so each value yields every combination. The rows are followed through \
        the plan to the step that cuts them down again: an aggregation, a `distinct`, a filter or a later \
        join.",
    fix: "Do that step first. Deduplicate or aggregate one side before the join, or join the selective table \
        earlier. If nothing cuts the rows down, check that the condition has all its columns.",
    pricing: "The operators from the join to that step handle no more rows than went in or come out.",
    tried: Some("With the duplicates removed first, a job took 11.3 s in place of 30.3 s."),
    thresholds: &[MIN_GROWTH, MIN_ROWS],
    check,
};

const MIN_GROWTH: Threshold = Threshold {
    name: "min-growth",
    default: 10.0,
    meaning: "The output must be this many times the larger input; or a third of that, and later be cut by this much.",
};
const MIN_ROWS: Threshold = Threshold { name: "min-rows", default: 1e7, meaning: "Fewer rows cost little." };

fn check(context: &Context) -> Vec<Candidate> {
    let joins = context.operators(|name| name.contains("Join") && !name.contains("NestedLoop"));
    joins.into_iter().filter_map(|view| candidate(context, view)).unique_by(|candidate| candidate.stages[0]).collect()
}

fn candidate(context: &Context, view: OperatorView) -> Option<Candidate> {
    let rows = view.operator.rows().filter(|&rows| rows as f64 >= context.threshold(&MIN_ROWS))?;
    let (input, least) = (view.rows_in(0)?.max(view.rows_in(1)?), context.threshold(&MIN_GROWTH));
    let growth = ratio(rows, input)?;
    let cuts = |above: &&Operator| above.rows().is_some_and(|left| left as f64 * least <= rows as f64);
    let cut = view.above().find(cuts);
    if growth < if cut.is_some() { least / 3.0 } else { least } {
        return None;
    }
    let carriers = view.above().take_while(|above| !cuts(above)).collect_vec();
    let affected = carriers.iter().copied().chain(cut).chain([view.operator]).collect_vec();
    let avoidable = 1.0 - input.max(cut.and_then(Operator::rows).unwrap_or(0)) as f64 / rows as f64;
    let stages = affected.iter().flat_map(|operator| &operator.stages).filter(|&&stage| stage >= view.stage.position);
    let stages = [view.stage.position].into_iter().chain(stages.copied()).unique().collect_vec();
    let change = |&stage| {
        let stage = context.stage(stage);
        // What no operator explains is most likely spent on the many rows too.
        let is_affected = |part: &crate::analysis::Part| {
            part.kind == crate::analysis::PartKind::Other && part.operator.is_none()
                || affected.iter().any(|operator| view.is_part_of(part, operator))
        };
        stage.cut(stage.time().sum(is_affected).scaled(avoidable))
    };
    let joins = carriers.iter().filter(|carrier| carrier.name.contains("Join")).count() as u64;
    let carried =
        if joins > 0 { format!(" They pass through {}.", count(joins, "further join")) } else { String::new() };
    let ending = cut.and_then(|cut| Some(format!(" The {} then cuts them to {}.", name_of(cut), number(cut.rows()?))));
    Some(Candidate {
        evidence: format!(
            "It turned {} into {}, {} as many.{carried}{}",
            count(input, "row"),
            number(rows),
            times(growth),
            ending.unwrap_or_default()
        ),
        advice: vec![advice(context, view, cut)],
        saving: context.replayed(
            stages.iter().map(change).collect(),
            if cut.is_some() { Spread(0.65, 1.12) } else { Spread::UNSURE },
        ),
        stages,
        ..view.candidate("An exploding join")
    })
}

fn is_distinct(operator: &Operator) -> bool {
    operator.role == Role::Aggregate && operator.description.contains("functions=[]")
}

fn name_of(cut: &Operator) -> String {
    if is_distinct(cut) { "distinct".to_owned() } else { Operation::of(cut).to_string() }
}

fn advice(context: &Context, view: OperatorView, cut: Option<&Operator>) -> Advice {
    let (language, ([left, right], on)) = (context.language, ShuffledJoin(view).in_code());
    let keys = super::example::arguments(&column_names(
        view.operator.description.split("], [").nth(1).and_then(|keys| keys.split(']').next()).unwrap_or_default(),
    ));
    match cut {
        Some(cut) if is_distinct(cut) => language.edit(
            "remove the duplicates from one side before the join",
            format!("{left}.join({right}, {on}).distinct()"),
            format!("{left}.join({right}.distinct(), {on}).distinct()"),
        ),
        Some(cut) if cut.role == Role::Aggregate => language.edit(
            "aggregate one side by the join's key before the join",
            format!("{left}.join({right}, {on}).groupBy(...).agg(...)"),
            format!("{left}.join({right}.groupBy({keys}).agg(...), {on}).groupBy(...).agg(...)"),
        ),
        Some(cut) if cut.name.contains("Join") => Advice::edit(format!(
            "reorder the joins, so that the columns of the {} are keys of this one too",
            name_of(cut)
        )),
        Some(_) => Advice::edit("filter each side before the join, or add the filter's columns to its keys"),
        None => Advice::edit("check the keys for duplicates on both sides, and for a column that the condition lacks"),
    }
}

//! The driver takes long to build and plan a very large query.

use super::{Advice, Candidate, Cause, Context, Rule, Spread, Threshold, example};
use crate::analysis::{Pause, PauseKind};
use crate::simulation::Change;
use crate::timeline::operators::is_source;
use crate::timeline::{Query, QueryIndex};
use crate::units::Millis;
use crate::words::count;

use itertools::Itertools;

pub(super) static RULE: Rule = Rule {
    id: "slow-planning",
    summary: "The driver takes long to build and plan a very large query.",
    meaning: "Each `withColumn`, `union` or `join` makes Spark analyze the whole plan so far. In a loop, that time \
        grows with the square of the rounds, and no task runs meanwhile.",
    fix: "Build the query in one call: `select` or `withColumns` with all the columns, or a join to a small \
        table in place of a union of filters. In an iterative job, cut the plan with `localCheckpoint` every \
        few rounds.",
    pricing: "The driver's time before the query's first job, less what any query takes. The log cannot tell how \
        much of it was the job's own code.",
    tried: Some("With one `withColumns`, a job took 10.5 s in place of 30.1 s."),
    thresholds: &[MIN_OPERATORS, MIN_COLUMNS],
    check,
};

const MIN_OPERATORS: Threshold =
    Threshold { name: "min-operators", default: 80.0, meaning: "The plan must have this many operators," };
const MIN_COLUMNS: Threshold =
    Threshold { name: "min-columns", default: 100.0, meaning: "or this many columns in one step." };
/// An expression of this many characters was built in a loop too.
const MIN_EXPRESSION_CHARS: usize = 3000;
/// What planning takes for the first query of an application, and for any later one.
const FIRST_PLANNING: Millis = Millis(1500);
const LATER_PLANNING: Millis = Millis(300);
/// What it takes to build and plan one column, when all are added in one call.
const PER_COLUMN: Millis = Millis(4);
/// From this many inputs on, a union was built in a loop.
const MANY_INPUTS: usize = 10;

#[derive(Clone, Copy)]
enum Bulk {
    Union(usize),
    Columns(u64),
    Expression(usize),
    Operators(usize),
}

fn check(context: &Context) -> Vec<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    let is_planning = |pause: &&Pause| {
        let is_a_person = run.is_interactive() && analysis.driver.nodes[pause.node].between_actions;
        matches!(pause.kind, PauseKind::Work | PauseKind::Startup) && !is_a_person
    };
    // Start-up ends when Spark is ready, which the log shows by its first executor.
    let ready = run.workers().map(|(_, executor)| executor.life.start).min().unwrap_or_default();
    let pauses = analysis.chain.pauses.iter().filter(is_planning).filter_map(|pause| {
        let query = run.jobs[pause.next_job?].query?;
        let is_its_own = pause.span.end >= run.queries[query].span.start;
        let time = if pause.kind == PauseKind::Startup {
            pause.span.end - ready - FIRST_PLANNING * 2
        } else {
            pause.span.length()
        };
        is_its_own.then_some((query, (pause, time)))
    });
    let by_query = pauses.into_group_map().into_iter().sorted_by_key(|&(query, _)| query);
    by_query.enumerate().filter_map(|(rank, (query, pauses))| candidate(context, query, &pauses, rank == 0)).collect()
}

fn bulk(context: &Context, query: &Query) -> Option<Bulk> {
    let most = |of: &dyn Fn(&crate::timeline::Operator) -> usize| query.plan.iter().map(of).max().unwrap_or(0);
    let columns = most(&|operator| if &*operator.name == "Project" { operator.column_count() as usize } else { 0 });
    let (inputs, characters) = (most(&|operator| operator.inputs.len()), most(&|operator| operator.description_len));
    let has_many_operators = query.plan.len() as f64 >= context.threshold(&MIN_OPERATORS);
    if inputs >= MANY_INPUTS && has_many_operators {
        Some(Bulk::Union(inputs))
    } else if columns as f64 >= context.threshold(&MIN_COLUMNS) {
        Some(Bulk::Columns(columns as u64))
    } else if has_many_operators {
        Some(Bulk::Operators(query.plan.len()))
    } else {
        (characters >= MIN_EXPRESSION_CHARS).then_some(Bulk::Expression(characters))
    }
}

fn candidate(context: &Context, index: QueryIndex, pauses: &[(&Pause, Millis)], is_first: bool) -> Option<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    let (query, total) = (&run.queries[index], pauses.iter().map(|&(_, time)| time).sum::<Millis>());
    let usual = if is_first { FIRST_PLANNING } else { LATER_PLANNING };
    if total < usual * 2 {
        return None;
    }
    let bulk = bulk(context, query)?;
    let in_one_call = usual + PER_COLUMN * if let Bulk::Columns(columns) = bulk { columns } else { 0 };
    // Without a loop the time grows only with the plan's size.
    let avoidable = Some(total - in_one_call).filter(|&time| time >= in_one_call.per(2))?;
    let share = avoidable.share_of(total);
    let mut changes =
        vec![Change::Driver(pauses.iter().map(|&(pause, time)| (pause.node, time.scaled(share))).collect())];
    let mut stages = Vec::new();
    if let Bulk::Union(inputs) = bulk {
        // Each task loads the whole plan, and each input has tasks of its own.
        let all = query.jobs.iter().flat_map(|&job| &run.jobs[job].stages).map(|&stage| context.stage(stage));
        for view in all.filter(|view| view.stage.planned_tasks as usize >= inputs && view.stage.has_rdd("UnionRDD")) {
            changes.push(view.cut(view.stats.task_time - view.time().0.iter().map(|part| part.usual).sum()));
            stages.push(view.position);
        }
    }
    let (size, advice) = describe(context, query, bulk);
    let place = analysis.query_places[index].clone();
    Some(Candidate {
        cause: Cause::Shared,
        title: format!("Slow planning {}", place.phrase()),
        evidence: format!("The driver took {total} to build and plan it, with no task running. It has {size}."),
        advice: vec![advice],
        place,
        stages,
        explains_stages: true,
        explained_pauses: pauses.iter().map(|(pause, _)| pause.node).collect(),
        saving: context.replayed(changes, Spread(0.7, 1.15)),
        ..Candidate::default()
    })
}

fn describe(context: &Context, query: &Query, bulk: Bulk) -> (String, Advice) {
    let (language, df) =
        (context.language, example::variable(query.plan.iter().find(|operator| is_source(&operator.name))));
    match bulk {
        Bulk::Union(inputs) => (
            format!("a union of {}", count(inputs as u64, "input")),
            language.edit(
                "replace the union by one read of all the paths, or by a join to a table of the loop's values",
                language.for_each("value", "values", &format!("result = result.union({df}.filter(...))")),
                format!("result = {df}.join(values_df, ...)"),
            ),
        ),
        Bulk::Columns(columns) => (
            count(columns, "column"),
            language.edit(
                "add all the columns in one call",
                language.for_each("name", "names", &format!("{df} = {df}.withColumn(name, ...)")),
                language.either(
                    format!("{df} = {df}.select(\"*\", *columns)"),
                    format!("{df}.select(col(\"*\") +: columns: _*)"),
                ),
            ),
        ),
        Bulk::Expression(characters) => (
            format!("an expression of {}", count(characters as u64, "character")),
            Advice::edit("put the expression's values or cases into a small table, and join that"),
        ),
        Bulk::Operators(operators) => (
            count(operators as u64, "operator"),
            language.edit(
                "cut the plan short every few steps",
                format!("{df} = step({df})"),
                format!("{df} = step({df}).localCheckpoint()"),
            ),
        ),
    }
}

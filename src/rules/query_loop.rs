//! A loop runs many queries that one query could replace.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Advice, Candidate, Cause, Context, Rule, Spread, StageView, Threshold, example};
use crate::analysis::{Part, PartKind, PauseKind, column_names, table_of};
use crate::simulation::{Change, TaskChange};
use crate::timeline::operators::{Role, is_source};
use crate::timeline::{JobIndex, Operator, Outcome, Query, QueryIndex};
use crate::units::{Millis, Span};
use crate::words::{about, count, list};

pub(super) static RULE: Rule = Rule {
    id: "query-loop",
    summary: "A loop runs many queries that one query could replace.",
    meaning: "The queries come from one line of code, one after the other, and have the same tables and joins. \
        Each is planned and scheduled by itself, and often reads the same files again.",
    fix: "Compute all the answers at once: `groupBy` the loop's variable, put all measures into one `agg`, or \
        write with `partitionBy`. If the queries cannot be combined, submit them from several threads.",
    pricing: "One query remains. It takes over the work of the others on their own rows, and not their planning, \
        their launching or their repeated reading.",
    tried: Some("As one query, a loop over 80 months took 9.4 s in place of 44.7 s."),
    thresholds: &[MIN_QUERIES],
    check,
};

const MIN_QUERIES: Threshold =
    Threshold { name: "min-queries", default: 8.0, meaning: "Fewer queries are left to `repeated-scan`." };
/// Queries that overlap by more than this come from several threads already.
const MAX_OVERLAP: f64 = 1.2;
/// A longer pause between two queries is the job's own code, which would still run.
const MAX_PLANNING: Millis = Millis::seconds(2);
/// A longer query on data of its own loses little by standing alone. If it is slow, another rule knows why.
const MAX_ROUND: Millis = Millis::seconds(30);
/// The work of this many rounds stands for that of all.
const SAMPLED_ROUNDS: usize = 24;

fn check(context: &Context) -> Vec<Candidate> {
    let run = context.analysis.run;
    let is_batch = |query: &Query| query.jobs.first().is_some_and(|&job| run.jobs[job].batch.is_none());
    if run.outcome() == Outcome::Failed || (run.queries.len() as f64) < context.threshold(&MIN_QUERIES) {
        return Vec::new();
    }
    let queries = run.queries.iter_enumerated().filter(|(_, query)| is_batch(query));
    let loops = queries.filter_map(|(index, query)| Some((shape(query)?, index))).into_group_map().into_values();
    let loops = loops.filter(|rounds| rounds.len() as f64 >= context.threshold(&MIN_QUERIES).max(2.0));
    loops.sorted().filter_map(|rounds| candidate(context, &rounds)).collect()
}

fn sources(query: &Query) -> impl Iterator<Item = &Operator> {
    query.plan.iter().filter(|operator| matches!(operator.role, Role::Scan | Role::Range) && is_source(&operator.name))
}

/// What the rounds of a loop have in common. `None` if the query reads the result of an earlier one.
fn shape(query: &Query) -> Option<(u64, String, BTreeSet<String>, usize)> {
    let without_digits = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    if sources(query).any(|source| source.name.contains("ExistingRDD")) {
        return None;
    }
    let tables = sources(query).map(|source| without_digits(&table_of(source).unwrap_or_default())).collect();
    let joins = query.plan.iter().filter(|operator| operator.name.contains("Join")).count();
    let call = query.description.split(" at ").last().filter(|place| place.contains(':') && !place.contains(' '));
    Some((query.site.stack, call.map_or_else(|| without_digits(&query.description), str::to_owned), tables, joins))
}

fn stages_of<'a>(context: &Context<'a>, query: QueryIndex) -> Vec<StageView<'a>> {
    let run = context.analysis.run;
    let stages = run.queries[query].jobs.iter().flat_map(|&job| &run.jobs[job].stages);
    stages.unique().map(|&stage| context.stage(stage)).collect()
}

fn candidate(context: &Context, rounds: &[QueryIndex]) -> Option<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    let (&first, later) = rounds.split_first()?;
    let spans = || rounds.iter().map(|&round| run.queries[round].span);
    let (busy, whole) = (spans().map(Span::length).sum::<Millis>(), spans().reduce(Span::cover)?);
    let are_large =
        busy.per(rounds.len() as u64) > MAX_ROUND && !reads_the_same(&run.queries[later[0]], &run.queries[first]);
    if are_large || busy > whole.length().scaled(MAX_OVERLAP) {
        return None;
    }
    let sampled = later.iter().step_by(later.len().div_ceil(SAMPLED_ROUNDS)).collect_vec();
    let work_of = |&&round: &&QueryIndex| {
        stages_of(context, round).into_iter().map(|view| own_work(view, &run.queries[first])).sum::<Millis>()
    };
    let kept = sampled.iter().map(work_of).sum::<Millis>().scaled(later.len() as f64 / sampled.len() as f64);
    let main = stages_of(context, first).into_iter().max_by_key(|view| view.stats.task_time)?;
    let skipped = later.iter().flat_map(|&round| stages_of(context, round)).map(|view| view.position).collect_vec();
    let is_in_loop = |job: JobIndex| run.jobs[job].query.is_some_and(|query| later.binary_search(&query).is_ok());
    let pauses = analysis
        .chain
        .pauses
        .iter()
        .filter(|pause| pause.kind == PauseKind::Work && pause.next_job.is_some_and(is_in_loop));
    let changes = vec![
        Change::Tasks(skipped.clone(), TaskChange::Skip),
        main.change(TaskChange::Add(kept)),
        Change::Driver(pauses.map(|pause| (pause.node, pause.span.length().min(MAX_PLANNING))).collect()),
    ];
    let (place, query) = (analysis.query_places[first].clone(), &run.queries[first]);
    let tables = sources(query).filter_map(table_of).unique().collect_vec();
    let on_tables = if tables.is_empty() { String::new() } else { format!(" on {}", list(tables, 2)) };
    Some(Candidate {
        cause: Cause::Named(place.call_site.clone().unwrap_or_default()),
        title: format!("A loop of {}{on_tables}", count(rounds.len() as u64, "query")),
        evidence: format!(
            "Queries {} to {}{} ran one after the other, for about {} each.",
            query.id,
            run.queries[*later.last()?].id,
            place.call_site.as_ref().map_or(String::new(), |site| format!(" ({site})")),
            about(busy.per(rounds.len() as u64))
        ),
        advice: vec![
            one_query(context, query, &run.queries[later[0]]),
            Advice::other("submit them from several threads"),
        ],
        place,
        stages: [main.position].into_iter().chain(skipped).collect(),
        explains_stages: true,
        saving: context.replayed(changes, Spread(0.75, 1.15)),
        ..Candidate::default()
    })
}

fn reads_the_same(query: &Query, first: &Query) -> bool {
    let is_in_first = |scan: &Operator| {
        sources(first).any(|other| {
            (&other.location, other.files_read()) == (&scan.location, scan.files_read())
                && other.partition_filters() == scan.partition_filters()
        })
    };
    sources(query).all(is_in_first)
}

/// The task time of a later round that a combined query would need too.
fn own_work(view: StageView, first: &Query) -> Millis {
    let Some(query) = view.query() else { return view.stats.task_time };
    let is_repeated = reads_the_same(query, first);
    let kept = |part: &Part| {
        let is_filter = part.operator.is_some_and(|at| &*query.plan[at].name == "Filter");
        match part.kind {
            PartKind::Fixed => Millis::ZERO,
            PartKind::Scan | PartKind::CacheRead if is_repeated => Millis::ZERO,
            PartKind::Expression if is_repeated && is_filter => Millis::ZERO,
            PartKind::Python | PartKind::AllPairs => part.time,
            // In a short task, most of what its rows do not explain is the cost of starting it.
            _ => part.time.min(part.usual * 2 + (part.time - MAX_STARTING * view.stats.succeeded)),
        }
    };
    view.time().0.iter().map(kept).sum()
}

/// What a task spends opening files and writers, at most.
const MAX_STARTING: Millis = Millis(100);

fn one_query(context: &Context, first: &Query, second: &Query) -> Advice {
    let (language, table) = (context.language, example::variable(sources(first).next()));
    let conditions = |query: &Query| {
        let filters = query.plan.iter().filter(|operator| &*operator.name == "Filter").map(Operator::signature);
        let pruning = sources(query).filter_map(|scan| Some(scan.partition_filters()?.to_owned()));
        filters
            .chain(pruning)
            .flat_map(|text: String| text.split(" AND ").map(str::to_owned).collect_vec())
            .collect_vec()
    };
    let same = conditions(second);
    let differing = conditions(first).into_iter().filter(|condition| !same.contains(condition)).join(" ");
    let columns = first.plan.iter().flat_map(|operator| column_names(&operator.description));
    let key = columns.filter(|column| differing.contains(column)).max_by_key(|column| column.len());
    let writes = first
        .plan
        .iter()
        .any(|operator| operator.role == Role::Write && operator.metric("number of written files").is_some());
    let round = |key: &str, action: &str| {
        let condition = format!("{} {} value", language.column(key), language.equals());
        language.for_each("value", "values", &format!("{table}.filter({condition}).{action}"))
    };
    match key {
        Some(key) if writes => language.edit(
            "write all the parts at once",
            round(key, "write.save(...)"),
            format!("{table}.write.partitionBy({key:?}).save(...)"),
        ),
        Some(key) => language.edit(
            "group by the loop's variable, in one query",
            round(key, "agg(...).collect()"),
            format!("{table}.groupBy({key:?}).agg(...).collect()"),
        ),
        None if sources(first).zip(sources(second)).any(|(a, b)| a.location != b.location) => language.edit(
            "read all the paths at once",
            language.for_each("path", "paths", "spark.read.load(path)..."),
            language.either("spark.read.load(paths)...", "spark.read.load(paths: _*)..."),
        ),
        None => language.edit(
            "compute all the results in one query",
            language.for_each("measure", "measures", &format!("{table}.agg(measure).collect()")),
            language.either(
                format!("{table}.agg(*measures).collect()"),
                format!("{table}.agg(measures.head, measures.tail: _*).collect()"),
            ),
        ),
    }
}

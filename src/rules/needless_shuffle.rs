//! Rows are shuffled, and nothing needs them where they go.

use super::{Advice, Candidate, Context, OperatorView, Rule, Spread, example};
use crate::analysis::{Distribution, Operation, PartKind, ShuffleOrigin};
use crate::simulation::{Change, TaskChange};
use crate::timeline::Operator;
use crate::timeline::operators::Role;
use crate::units::Bytes;
use crate::words::count;

pub(super) static RULE: Rule = Rule {
    id: "needless-shuffle",
    summary: "Rows are shuffled, and nothing needs them where they go.",
    meaning: "A `repartition` is followed by another shuffle, or by steps that work on any partitioning. Or a \
        whole table is sorted and its order is not used, or a `distinct` removes no row. A `repartition` \
        that evens out skew or feeds idle cores is not reported, since the run would be slower without it.",
    fix: "Delete the call. Before a write, `sortWithinPartitions` orders each file without a shuffle.",
    pricing: "The two stages become one, without the time of writing and reading the shuffle.",
    tried: Some("Without the `repartition`, a job took 11.5 s in place of 26.8 s."),
    thresholds: &[],
    check,
};

/// A `repartition` before a write sets the number of files. It is needless only if it makes more, and small ones.
const SMALL_FILE: Bytes = Bytes::mib(16);

const TINY_PARTITION: Bytes = Bytes(64 << 10);

#[derive(Clone, Copy)]
enum Call {
    Repartition,
    Sort,
    Distinct,
}

fn check(context: &Context) -> Vec<Candidate> {
    let exchanges = context.operators(|name| name.contains("Exchange")).into_iter();
    exchanges.filter(|view| !view.stage.is_streaming()).filter_map(|view| candidate(context, view)).collect()
}

/// The first operator after this one to which the place or order of its rows could matter.
fn consumer<'a>(view: &OperatorView<'a>) -> Option<&'a Operator> {
    view.above().find(|above| {
        above.is_exchange() || above.needs_distribution() || above.role == Role::Write || above.is_cache_scan()
    })
}

/// The call that made this shuffle, and why it is of no use.
fn needless_call(view: &OperatorView, map_tasks: u64) -> Option<(Call, String)> {
    let (shuffle, consumer) = (view.operator.shuffle()?, consumer(view));
    let is_write = consumer.is_some_and(|consumer| consumer.role == Role::Write);
    let files = consumer
        .and_then(|write| Some((write.metric("number of written files")?, Bytes(write.metric("written output")?))));
    let again = consumer
        .filter(|consumer| consumer.is_exchange())
        .map(|next| format!("the next {} moves them again", Operation::of(next)));
    if shuffle.origin != ShuffleOrigin::Planner {
        let makes_small_files =
            files.is_some_and(|(files, bytes)| files > map_tasks * 2 && bytes.per(files) < SMALL_FILE);
        let is_sorted_within =
            view.above().take_while(|above| !above.is_exchange()).any(|above| &*above.name == "Sort");
        let reason = match (consumer, again) {
            (_, Some(again)) => again,
            _ if is_sorted_within => return None,
            (Some(write), _)
                if makes_small_files
                    && shuffle.distribution == Distribution::RoundRobin
                    && write.metric("number of dynamic part").unwrap_or(0) == 0 =>
            {
                "that only makes the written files smaller".to_owned()
            }
            (Some(sink), _) if !is_write || !sink.description.contains("Noop") => return None,
            _ => "no later step needs them partitioned that way".to_owned(),
        };
        return Some((Call::Repartition, reason));
    }
    if shuffle.distribution == Distribution::Range {
        return again
            .or_else(|| is_write.then(|| "only the write follows".to_owned()))
            .map(|reason| (Call::Sort, reason));
    }
    let distinct =
        consumer.filter(|above| above.role == Role::Aggregate && above.description.contains("functions=[]"))?;
    let partial = view.below(0).find(|below| below.role == Role::Aggregate)?;
    let is_outermost =
        view.query.above(distinct).take_while(|above| !above.is_exchange()).all(|above| !above.needs_distribution());
    (is_outermost && distinct.rows()? == view.query.rows_in(partial, 0)?)
        .then(|| (Call::Distinct, "none was a duplicate".to_owned()))
}

fn candidate(context: &Context, view: OperatorView) -> Option<Candidate> {
    let (exchange, &[writer, .., reader]) = (view.operator, &view.operator.stages[..]) else { return None };
    let (writer, reader) = (context.stage(writer), context.stage(reader));
    let (call, reason) = needless_call(&view, writer.stats.succeeded)?;
    // What costs time there is the number of partitions.
    if reader.stats.totals.shuffle_read.per(reader.stats.succeeded) < TINY_PARTITION && context.has_tiny_tasks(reader) {
        return None;
    }
    let goes = |part: &crate::analysis::Part| {
        let operator = part.operator.map(|at| &view.query.plan[at]);
        view.is_part_of(part, exchange)
            || match call {
                Call::Repartition => false,
                Call::Sort => {
                    part.kind == PartKind::Sort && operator.is_some_and(|sort| sort.description.contains("], true"))
                }
                Call::Distinct => operator.is_some_and(|aggregate| aggregate.description.contains("functions=[]")),
            }
    };
    let mut changes = vec![
        writer.cut(writer.time().sum(goes)),
        reader.cut(reader.time().sum(goes)),
        Change::Merge { from: reader.position, into: writer.position },
    ];
    // To choose its ranges, a sort first runs the step before it once more.
    let input = view.below(0).find(|below| below.stages.contains(&writer.position));
    let sampling = input.into_iter().flat_map(|input| &input.stages).filter(|&&stage| stage < writer.position);
    let sampling: Vec<_> = sampling
        .copied()
        .filter(|&stage| matches!(call, Call::Sort) && context.stage(stage).stats.totals.shuffle_write == Bytes::ZERO)
        .collect();
    changes.push(Change::Tasks(sampling.clone(), TaskChange::Skip));
    let (code, advice) = advice(context, &view, call, reader.stage.planned_tasks);
    let rows = count(exchange.metric("shuffle records written")?, "row");
    Some(Candidate {
        evidence: format!(
            "Your code calls {code}, which shuffles {rows} ({}), but {reason}.",
            writer.stats.totals.shuffle_write
        ),
        advice: vec![advice],
        stages: [writer.position, reader.position].into_iter().chain(sampling).collect(),
        saving: context.replayed(changes, Spread::MODELLED),
        ..OperatorView { stage: writer, ..view }.candidate("A needless shuffle")
    })
}

/// The call as the job wrote it.
pub(super) fn repartition_call(exchange: &Operator, tasks: u32) -> String {
    let is_by_number = exchange.shuffle().is_some_and(|shuffle| shuffle.origin == ShuffleOrigin::RepartitionByNumber);
    let keys = Some(exchange.shuffle_keys()).filter(|keys| !keys.is_empty()).map(|keys| example::arguments(&keys));
    let arguments: Vec<_> = is_by_number.then(|| tasks.to_string()).into_iter().chain(keys).collect();
    format!("repartition({})", arguments.join(", "))
}

fn advice(context: &Context, view: &OperatorView, call: Call, tasks: u32) -> (String, Advice) {
    let (df, keys) = (example::variable(view.source(0)), example::arguments(&view.operator.shuffle_keys()));
    let (code, action) = match call {
        Call::Repartition => (repartition_call(view.operator, tasks), "delete that call"),
        Call::Sort => (format!("orderBy({keys})"), "delete that call, unless readers of the output rely on its order"),
        Call::Distinct => ("distinct()".to_owned(), "delete that call, if the rows are always unique"),
    };
    let advice = context.language.edit(action, format!("{df}.{code}"), df);
    (code, advice)
}

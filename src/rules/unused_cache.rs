//! A DataFrame is cached and then used only once.

use itertools::Itertools;

use super::{Candidate, Context, OperatorView, Rule, Spread, example};
use crate::analysis::{CachedData, FileFormat, PartKind, column_names};
use crate::simulation::{Change, TaskChange};
use crate::timeline::Operator;
use crate::words::count;

pub(super) static RULE: Rule = Rule {
    id: "unused-cache",
    summary: "A DataFrame is cached and then used only once.",
    meaning: "Building the cache costs more than reading the source, and Spark caches every column, even those \
        that the query does not use. A `count` that only fills the cache is not a use.",
    fix: "Delete the `cache` or `persist` call, and the `count` that fills it.",
    pricing: "The cache is neither built nor read. If it holds a plain scan, only the columns in use are read.",
    tried: Some("Without the cache, a job took 9.5 s in place of 27.6 s."),
    thresholds: &[],
    check,
};

fn check(context: &Context) -> Vec<Candidate> {
    let run = context.analysis.run;
    // A later command may still use it.
    if context.analysis.caches.rdds.is_empty() || !run.is_whole_success() || run.is_streaming() {
        return Vec::new();
    }
    let scans = context.operators(|name| name.contains("InMemoryTableScan") || name.contains("In-memory table"));
    let by_stage = scans.into_iter().into_group_map_by(|scan| scan.stage.position);
    // Where a stage caches step after step, the last of them stands for all.
    let by_filler = context.analysis.caches.rdds.values().into_group_map_by(|data| data.filler);
    let unused = by_filler.into_values().sorted_by_key(|chain| chain[0].filler).filter_map(|chain| {
        let (&data, steps) =
            chain.split_last().filter(|(_, steps)| steps.iter().all(|step| step.readers.is_empty()))?;
        let users = [&data.filler].into_iter().chain(&data.readers).map(|stage| by_stage.get(stage));
        let (scans, others): (Vec<_>, Vec<_>) = users.zip(0..).partition(|(scans, _)| scans.is_some());
        // Only the filler may have no scan of the cache. Any other such stage uses it through the RDD API.
        let is_all_sql = others.iter().all(|&(_, position)| position == 0);
        let is_of_step = |scan: &&OperatorView| {
            !steps.is_empty() && scan.stage.position == data.filler && scan.above().any(Operator::is_cache_scan)
        };
        let (of_steps, scans): (Vec<_>, Vec<_>) =
            scans.into_iter().flat_map(|(scans, _)| scans.into_iter().flatten()).partition(is_of_step);
        is_all_sql.then(|| candidate(context, data, &scans, &of_steps))?
    });
    unused.collect()
}

fn candidate(
    context: &Context,
    data: &CachedData,
    scans: &[&OperatorView],
    of_steps: &[&OperatorView],
) -> Option<Candidate> {
    let columns = |scan: &OperatorView| column_names(scan.operator.first_list()).len() as u64;
    let (counts, uses): (Vec<&OperatorView>, Vec<_>) = scans.iter().partition(|scan| columns(scan) == 0);
    let (user, counts) = match (&uses[..], &counts[..]) {
        (&[user], [] | [_]) => (user, &counts[..]),
        (&[], &[only]) => (only, &[][..]),
        _ => return None,
    };
    let (filler, time) = (context.stage(data.filler), context.stage(data.filler).time());
    let mut changes = vec![filler.cut(time.of_kind(PartKind::CacheBuild)), user.stage.cut(user.time())];
    changes.extend(of_steps.iter().map(|scan| filler.cut(scan.time())));
    let source = of_steps.last().unwrap_or(&user).source(0);
    if let Some(scan) = source.filter(|scan| scan.stages.contains(&data.filler)) {
        let unused =
            1.0 - (columns(user) as f64 + 1.0).min(scan.column_count() as f64) / scan.column_count().max(1) as f64;
        // Text is split into all its fields, whichever are parsed.
        let share = if scan.file_format().is_some_and(FileFormat::is_columnar) { unused } else { unused * 0.7 };
        changes.push(filler.cut(time.of_kind(PartKind::Scan).scaled(share)));
    }
    if user.stage.position != data.filler {
        changes.push(Change::Merge { from: user.stage.position, into: data.filler });
    }
    let counting = counts.iter().map(|count| count.stage.position).filter(|&stage| stage != data.filler);
    changes.push(Change::Tasks(counting.collect(), TaskChange::Skip));
    // Spark does not merge the last partitions of a plan that is cached.
    if filler.query().is_some_and(|query| query.is_adaptive) && filler.shuffles_read().next().is_some() {
        let tasks = (filler.stats.totals.shuffle_read.0 / super::task_count::TASK_SIZE.0).max(filler.slots());
        changes.push(filler.change(TaskChange::Partitions(tasks.min(filler.stage.planned_tasks.into()) as usize)));
    }

    let df = example::variable(source);
    let (action, before) = match counts {
        _ if !of_steps.is_empty() => ("delete the cache or persist call of each step", format!("{df}.cache()")),
        [] => ("delete the cache or persist call", format!("{df}.cache()")),
        _ => ("delete the cache or persist call, and the count that fills it", format!("{df}.cache().count()")),
    };
    let size = data.size.map_or(String::new(), |size| format!(" ({size})"));
    let steps = if of_steps.is_empty() { String::new() } else { format!(" at {} steps", of_steps.len() + 1) };
    Some(Candidate {
        evidence: format!(
            "It cached {}{size}{steps}, and only query {} used them.",
            count(user.operator.rows()?, "row"),
            user.query.id
        ),
        advice: vec![context.language.edit(action, before, df)],
        stages: vec![data.filler, user.stage.position],
        saving: context.replayed(changes, Spread(0.7, 1.2)),
        ..filler.candidate("A cache that is used once")
    })
}

//! Groups jobs into actions, and orders the jobs inside each.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use typed_index_collections::ti_vec;

use super::{Graph, NodeIndex, NodeKind};
use crate::timeline::{CallSite, JobIndex, PerJob, Run, Thread};
use crate::units::{Millis, QueryId, Span, Text, Timestamp};

/// One blocking call of the user's code: a job of the RDD API, a SQL execution, or a streaming batch.
#[derive(Clone, Default)]
pub(super) struct Action {
    pub span: Span,
    /// Its first and last node in the graph.
    pub start: NodeIndex,
    pub end: NodeIndex,
    /// Equal for calls from the same line of code.
    pub code: u64,
    /// Equal for the same pool, job group and notebook, which a thread tends to keep.
    pub context: u64,
    pub thread: Thread,
    pub in_loop: bool,
    /// Its thread was started for this call, and ends without making it again.
    pub is_one_off: bool,
    pub stream: Option<Text>,
}

#[derive(PartialEq, Eq, Hash)]
enum ActionKey<'a> {
    Batch(&'a Text, u64),
    Query(QueryId),
    Job(JobIndex),
}

/// The actions in order of their start. Adds their nodes to the graph; the first node of each is left unconnected.
pub(super) fn find(run: &Run, graph: &mut Graph) -> Vec<Action> {
    let queries: FxHashMap<_, _> = run.queries.iter().map(|query| (query.id, query)).collect();
    let batches = run.streams.iter().flat_map(|stream| stream.batches.iter().map(move |batch| (&stream.id, batch)));
    let batches: FxHashMap<_, _> = batches
        .map(|(stream, batch)| {
            (ActionKey::Batch(stream, batch.id), Span::new(batch.start, batch.start + batch.duration_ms))
        })
        .collect();
    let key = |&index: &JobIndex| match (&run.jobs[index].batch, run.jobs[index].query) {
        (Some((stream, batch)), _) => ActionKey::Batch(stream, *batch),
        (None, Some(query)) => ActionKey::Query(run.queries[query].root),
        (None, None) => ActionKey::Job(index),
    };
    let spanned = run.jobs.keys().into_group_map_by(key).into_iter().map(|(key, jobs)| {
        let root = if let ActionKey::Query(id) = key { queries.get(&id).copied() } else { None };
        let frame = root.map(|query| query.span).or(batches.get(&key).copied());
        let span = jobs.iter().map(|&job| run.jobs[job].span).chain(frame).reduce(Span::cover).unwrap_or_default();
        (span.within(run.application.span), jobs, root)
    });

    let shuffle_links = shuffle_links(run);
    let no_site = CallSite::default();
    let ordered = spanned.sorted_by_key(|(span, jobs, _)| (span.start, jobs[0]));
    let actions = ordered.map(|(span, jobs, root)| {
        let first = &run.jobs[jobs[0]];
        let site = root
            .map(|query| &query.site)
            .or(first.stages.last().map(|&stage| &run.stages[stage].site))
            .unwrap_or(&no_site);
        let start = graph.add(NodeKind::Marker, span.start, Vec::new());
        let ends = order_jobs(run, &jobs, &shuffle_links, start, graph);
        Action {
            span,
            start,
            end: graph.add(NodeKind::Marker, span.end, ends),
            // Python's stack is the same everywhere, but some of its calls name their line.
            code: FxBuildHasher.hash_one((site.stack, site.frame.is_none().then_some(&first.name))),
            context: FxBuildHasher.hash_one((&first.pool, &first.group, &first.notebook)),
            thread: site.thread,
            in_loop: site.in_loop,
            is_one_off: site.thread == Thread::Spawned && !site.in_pool && !site.in_loop,
            stream: first.batch.as_ref().map(|(stream, _)| stream.clone()),
        }
    });
    actions.collect()
}

/// Which other jobs' shuffles each job read, and whether each job's shuffle was read by another.
struct ShuffleLinks {
    read_from: PerJob<Vec<JobIndex>>,
    is_read: PerJob<bool>,
}

fn shuffle_links(run: &Run) -> ShuffleLinks {
    let read_from = run.jobs.iter_enumerated().map(|(position, job)| {
        let parents = job.stages.iter().flat_map(|&stage| &run.stages[stage].parents);
        parents.map(|&parent| run.stages[parent].job).filter(|&other| other != position).collect_vec()
    });
    let read_from: PerJob<_> = read_from.collect();
    let mut is_read = ti_vec![false; run.jobs.len()];
    for &job in read_from.iter().flatten() {
        is_read[job] = true;
    }
    ShuffleLinks { read_from, is_read }
}

/// Planning the next job takes this long or more, so a smaller difference between two gaps says nothing.
const PLANNING_NOISE: Millis = Millis(100);
/// Planning time varies too, so a gap must be this many times another to be clearly the longer.
const CLEARLY_LONGER: u64 = 2;

/// Adds the nodes of an action's jobs, and returns their ends.
///
/// A job waits for the shuffles that it reads. Broadcasts, subqueries and samples leave no such trace: a job waits
/// for one of those if it started right after it, or if nothing else was running by then.
fn order_jobs(
    run: &Run,
    jobs: &[JobIndex],
    shuffle_links: &ShuffleLinks,
    action_start: NodeIndex,
    graph: &mut Graph,
) -> Vec<NodeIndex> {
    let mut ends: FxHashMap<JobIndex, NodeIndex> = FxHashMap::default();
    let mut running = BTreeSet::<(Timestamp, NodeIndex, JobIndex)>::new();
    let (mut latest, mut unclaimed) = (action_start, Vec::new());
    for &job in jobs {
        let span = run.jobs[job].span;
        while let Some(&(end, node, ended_job)) = running.first()
            && end <= span.start
        {
            running.pop_first();
            latest = node;
            if !shuffle_links.is_read[ended_job] {
                unclaimed.push(node);
            }
        }
        let shuffles = shuffle_links.read_from[job].iter().filter_map(|parent| ends.get(parent).copied());
        let mut after = shuffles.filter(|&end| graph.nodes[end].time <= span.start).collect_vec();
        if running.is_empty() {
            after.append(&mut unclaimed);
        }
        after.extend(unclaimed.pop_if(|node| *node == latest));
        let gap_to = |node: NodeIndex| span.start - graph.nodes[node].time;
        if after.iter().all(|&node| gap_to(node) > gap_to(latest) * CLEARLY_LONGER + PLANNING_NOISE) {
            after.push(latest);
        }
        latest = graph.add(NodeKind::JobStart(job), span.start, after);
        let end = graph.add(NodeKind::JobEnd(job), span.end, vec![latest]);
        ends.insert(job, end);
        running.insert((span.end, end, job));
    }
    ends.into_values().collect()
}

//! Infers what the driver waited for before each job. The log does not say.
//!
//! Jobs are first grouped into actions: blocking calls of the user's code. Shuffles order the jobs inside an action;
//! timing, stack traces, job groups and pools tell which thread made each call, and where threads fork and join.

mod actions;
mod joins;
mod queues;
mod threads;

use actions::Action;
use threads::StartCause;
pub use threads::TOGETHER;

use crate::timeline::{JobIndex, Run, index_type};
use crate::units::{Millis, Timestamp};

index_type! {
    /// A position in [`Graph::nodes`].
    NodeIndex, PerNode
}

impl NodeIndex {
    /// The application's start.
    pub const START: Self = Self(0);

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Moments in the driver's life. The first node is the application's start, the last its end, and each waits only
/// for nodes before it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Graph {
    pub nodes: PerNode<Node>,
    /// For each thread pool, the nodes that waited in its queue, in order.
    pub queues: Vec<Vec<NodeIndex>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub kind: NodeKind,
    /// When it happened in the recorded run.
    pub time: Timestamp,
    /// It happens `delay` after the last of these. A job's end is the scheduler's to decide.
    pub after: Vec<NodeIndex>,
    pub delay: Millis,
    /// The user's code ran, or a person thought, during the delay; not Spark.
    pub between_actions: bool,
    /// A trigger or timer: it never happens before its recorded time.
    pub is_timed: bool,
    /// It waits for any thread of a pool instead of `after`.
    pub is_queued: bool,
    /// It frees a thread of this pool.
    pub frees: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NodeKind {
    #[default]
    Marker,
    JobStart(JobIndex),
    JobEnd(JobIndex),
}

impl Graph {
    /// The application's end.
    pub fn end(&self) -> NodeIndex {
        self.nodes.last_key().unwrap_or_default()
    }

    /// The node that this one waited for last in the recorded run.
    pub fn cause_of(&self, node: NodeIndex) -> Option<NodeIndex> {
        self.nodes[node].after.iter().copied().max_by_key(|&earlier| (self.nodes[earlier].time, earlier))
    }

    fn add(&mut self, kind: NodeKind, time: Timestamp, after: Vec<NodeIndex>) -> NodeIndex {
        let node = self.nodes.push_and_get_key(Node { kind, time, ..Node::default() });
        self.wait(node, after);
        node
    }

    fn wait(&mut self, node: NodeIndex, mut after: Vec<NodeIndex>) {
        after.sort_unstable();
        after.dedup();
        self.nodes[node].after = after;
        self.nodes[node].delay =
            self.cause_of(node).map_or(Millis::ZERO, |cause| self.nodes[node].time - self.nodes[cause].time);
    }
}

/// How to read what the log leaves open.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Interpretation {
    Likely,
    /// Threads wait for each other as little as the log allows, and as much.
    Loose,
    Tight,
}

/// The likeliest graph, and the others that the log allows.
pub(super) fn infer(run: &Run) -> (Graph, Vec<Graph>) {
    let mut inside = Graph::default();
    inside.add(NodeKind::Marker, run.application.span.start, Vec::new());
    let actions = actions::find(run, &mut inside);
    let causes = threads::causes(&actions);
    let is_concurrent = causes.iter().any(|cause| matches!(cause, StartCause::Fork(_)))
        || actions.windows(2).any(|pair| pair[1].span.start < pair[0].span.end);
    let read = |graph, interpretation| connect(graph, &actions, &causes, interpretation, run.application.span.end);
    let mut others = Vec::new();
    if is_concurrent {
        others.push(read(inside.clone(), Interpretation::Loose));
        others.push(read(inside.clone(), Interpretation::Tight));
    }
    let likely = read(inside, Interpretation::Likely);
    others.retain(|other| *other != likely);
    (likely, others)
}

fn connect(
    mut graph: Graph,
    actions: &[Action],
    causes: &[StartCause],
    interpretation: Interpretation,
    end: Timestamp,
) -> Graph {
    let mut joins = joins::find(actions, causes, interpretation);
    let mut is_awaited = vec![false; actions.len()];
    let pools = queues::find(actions, causes, &joins, interpretation);
    for pool in &pools {
        // Any thread may take the last item, so whoever waits for one of them waits for every item.
        if let Some(joiner) = pool.joiner {
            joins[joiner].extend(&pool.item_ends);
        }
        for &action in &pool.item_ends {
            graph.nodes[actions[action].end].frees = Some(graph.queues.len());
        }
        for &action in &pool.queued {
            graph.nodes[actions[action].start].is_queued = true;
        }
        graph.queues.push(pool.queued.iter().map(|&action| actions[action].start).collect());
    }
    for ((action, &cause), mut ended) in actions.iter().zip(causes).zip(joins) {
        ended.extend(cause.ended());
        if !graph.nodes[action.start].is_queued {
            for &earlier in &ended {
                is_awaited[earlier] = true;
            }
        }
        let anchor = if let StartCause::Fork(earlier) | StartCause::Timer(earlier) = cause {
            actions[earlier].start
        } else {
            NodeIndex::START
        };
        graph.wait(action.start, ended.iter().map(|&earlier| actions[earlier].end).chain([anchor]).collect());
        let node = &mut graph.nodes[action.start];
        node.between_actions = true;
        if let StartCause::Trigger(_) | StartCause::Tick(_) = cause {
            (node.is_timed, node.delay) = (true, Millis::ZERO);
        }
    }
    let open = actions.iter().zip(is_awaited).filter(|(_, is_awaited)| !is_awaited).map(|(action, _)| action.end);
    let last = graph.add(NodeKind::Marker, end, open.chain([NodeIndex::START]).collect());
    graph.nodes[last].between_actions = true;
    graph
}

#[cfg(test)]
mod tests {
    use super::StartCause::{ApplicationStart, End, Fork, Tick, Timer};
    use super::*;
    use crate::units::Span;

    /// Calls from one line of code, by their start and end.
    fn calls(spans: &[(u64, u64)]) -> Vec<Action> {
        let call = |&(start, end)| Action { span: Span::new(Timestamp(start), Timestamp(end)), ..Action::default() };
        spans.iter().map(call).collect()
    }

    /// For each thread pool, the calls that waited in its queue.
    fn queued(actions: &[Action]) -> Vec<Vec<usize>> {
        let causes = threads::causes(actions);
        let joins = joins::find(actions, &causes, Interpretation::Likely);
        queues::find(actions, &causes, &joins, Interpretation::Likely).into_iter().map(|pool| pool.queued).collect()
    }

    #[test]
    fn calls_in_turn_are_one_thread() {
        let actions = calls(&[(0, 100), (110, 700), (750, 900)]);
        assert_eq!(threads::causes(&actions), [ApplicationStart, End(0), End(1)]);
    }

    #[test]
    fn calls_that_start_together_fork_and_each_thread_goes_on_by_itself() {
        let actions = calls(&[(0, 1000), (5, 1500), (1010, 2000), (1510, 1800)]);
        assert_eq!(threads::causes(&actions), [ApplicationStart, Fork(0), End(0), End(1)]);
    }

    #[test]
    fn threads_that_work_until_no_item_is_left_are_a_pool() {
        let mut actions = calls(&[(0, 1000), (5, 3000), (1010, 2300), (2310, 3500)]);
        assert_eq!(queued(&actions), [[2, 3]]);

        actions[0].in_loop = true;
        assert!(queued(&actions).is_empty(), "a thread that loops has a list of its own");
    }

    #[test]
    fn a_thread_that_stops_while_items_wait_is_in_no_pool() {
        assert!(queued(&calls(&[(0, 1000), (5, 1500), (1010, 2300), (2310, 3500)])).is_empty());
    }

    #[test]
    fn calls_on_a_fixed_period_follow_a_clock() {
        let causes = |durations: [u64; 5]| {
            let spans: Vec<_> = (0..).step_by(1000).zip(durations).map(|(start, time)| (start, start + time)).collect();
            threads::causes(&calls(&spans))
        };
        assert_eq!(causes([100, 400, 250, 700, 50])[1..], [Tick(0), Tick(1), Tick(2), Tick(3)]);
        // A loop that sleeps could not start a call before the last has ended.
        assert_eq!(causes([1500, 1200, 1700, 1300, 1600])[1..], [Timer(0), Timer(1), Timer(2), Timer(3)]);
    }
}

//! Threads that start together reach the scheduler in any order, and under FIFO that order decides who goes first.
//! The log shows one outcome of each race; another run would draw another.

use itertools::Itertools;

use crate::analysis::driver::{Graph, NodeIndex, TOGETHER};
use crate::units::Millis;

/// Each rotation is tried forwards and backwards, which gives every order of three threads.
const ROTATIONS: usize = 3;
const ORDERS: usize = 2 * ROTATIONS;
/// With more tasks than this over all orders, the order matters little and the replays would be felt.
const MAX_TASKS: usize = 300_000;

/// The graph with its races decided in other ways; empty if it has none.
pub(super) fn other_orders(graph: &Graph, tasks: usize) -> Vec<Graph> {
    let races = races(graph);
    let orders = if races.is_empty() || tasks * ORDERS > MAX_TASKS { 0 } else { ORDERS };
    let decided = |order: usize| {
        let mut graph = graph.clone();
        for (race, order) in races.iter().zip(order..) {
            decide(&mut graph, race, order % ORDERS);
        }
        graph
    };
    (0..orders).map(decided).collect()
}

/// The first nodes of actions that were forked together.
fn races(graph: &Graph) -> Vec<Vec<NodeIndex>> {
    let starts =
        graph.nodes.keys().filter(|&node| node != graph.end() && graph.nodes[node].between_actions).collect_vec();
    let is_race = |&earlier: &NodeIndex, &later: &NodeIndex| {
        graph.cause_of(later) == Some(earlier) && graph.nodes[later].delay <= TOGETHER
    };
    starts.chunk_by(is_race).filter(|race| race.len() > 1).map(<[NodeIndex]>::to_vec).collect()
}

/// Starts the actions at once, and deals the recorded times of their first jobs out anew.
fn decide(graph: &mut Graph, race: &[NodeIndex], order: usize) {
    let start = graph.nodes[race[0]].time;
    // An action's first job is the node after its start. A millisecond each keeps equal times apart.
    let times = race.iter().map(|&action| graph.nodes[action.next()].time - start).sorted();
    let mut times = times.zip(0..).map(|(time, place)| time + Millis(place)).collect_vec();
    times.rotate_left(order % ROTATIONS * race.len().div_ceil(ROTATIONS) % race.len());
    if order >= ROTATIONS {
        times.reverse();
    }
    for (&action, time) in race.iter().zip(times) {
        graph.nodes[action.next()].delay = time;
    }
    for &action in &race[1..] {
        graph.nodes[action].delay = Millis::ZERO;
    }
}

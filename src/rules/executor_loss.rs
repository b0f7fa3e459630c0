//! Executors were lost while work was under way.

use super::Rule;
use super::failures::Family;

pub(super) static RULE: Rule = Rule {
    id: "executor-loss",
    summary: "Executors were lost while work was under way.",
    meaning: "Spark did not release them: a node was reclaimed, crashed, filled its disk or stopped answering. Their \
        running tasks fail, and their shuffle output must be computed again. Losses to memory are under \
        `out-of-memory`.",
    fix: "On spot or preemptible nodes, turn on decommissioning (Spark 3.1 or later), so that shuffle data \
        moves in time. Otherwise read the executor's own log, and the node's.",
    pricing: "The attempts that the loss killed never run. Recomputed output and lost capacity are not in the \
        figure, so it is a low one. Losses always show.",
    tried: Some("With its network timeout, a job outlived a frozen executor. Decommissioning is untried."),
    thresholds: &[],
    check: |context| context.failures(Family::Loss),
};

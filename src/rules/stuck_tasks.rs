//! Tasks never ended.

use super::Rule;
use super::failures::Family;

pub(super) static RULE: Rule = Rule {
    id: "stuck-tasks",
    summary: "A few tasks never ended, long after the others.",
    meaning: "They ran for at least a minute, and five times as long as any task of the stage that finished. A task \
        reports its metrics only when it ends, so the log cannot tell a call that hangs from a hot key.",
    fix: "Take a thread dump of that executor. If the task waits for another system, put a timeout on that call. \
        If it is working, look for skew.",
    pricing: "Not priced. It always shows.",
    tried: None,
    thresholds: &[],
    check: |context| context.failures(Family::Stuck),
};

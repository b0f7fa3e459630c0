//! Some kind of memory ran out.

use super::Rule;
use super::failures::Family;

pub(super) static RULE: Rule = Rule {
    id: "out-of-memory",
    summary: "Executors or the driver ran out of memory.",
    meaning: "The heap, the container, Python, off-heap and direct memory, Metaspace and threads each have their own \
        limit. The finding says which was reached. Where an exit code allows two causes, it gives both.",
    fix: "For a full heap, give each task less data or the executor more memory. For a killed container, raise \
        `spark.executor.memoryOverhead`. More heap helps with none of the other kinds.",
    pricing: "The failed attempts never run. It always shows.",
    tried: Some(
        "With its heap, and with its limit for Python, two failed jobs ran to their end. Its other settings are untried.",
    ),
    thresholds: &[],
    check: |context| context.failures(Family::Memory),
};

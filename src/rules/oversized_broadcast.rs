//! A broadcast table takes much of a heap.

use super::{Advice, Candidate, Cause, Context, FindingKind, Rule, Threshold};
use crate::units::Bytes;

pub(super) static RULE: Rule = Rule {
    id: "oversized-broadcast",
    summary: "A broadcast table takes much of a heap.",
    meaning: "The driver builds it, and every executor holds a whole copy. Spark refuses one over 8 GiB.",
    fix: "Drop the broadcast hint or lower `spark.sql.autoBroadcastJoinThreshold`, or select fewer columns and \
        rows first.",
    pricing: "Not priced. It is a risk, so it always shows.",
    tried: None,
    thresholds: &[MIN_GIB, MIN_HEAP_SHARE],
    check,
};

const MIN_GIB: Threshold =
    Threshold { name: "min-gib", default: 1.0, meaning: "A broadcast of this size always counts." };
const MIN_HEAP_SHARE: Threshold = Threshold {
    name: "min-heap-share",
    default: 0.4,
    meaning: "So does one that takes this share of an executor's heap.",
};

fn check(context: &Context) -> Vec<Candidate> {
    let (analysis, heap) = (context.analysis, context.analysis.memory.heap);
    let limit = Bytes::gib(1).scaled(context.threshold(&MIN_GIB)).min(heap.scaled(context.threshold(&MIN_HEAP_SHARE)));
    let candidates = analysis.run.queries.iter().zip(&analysis.query_places).filter_map(|(query, place)| {
        let broadcasts =
            query.plan.iter().filter(|operator| operator.is_exchange() && operator.name.contains("Broadcast"));
        let size = broadcasts
            .filter_map(|broadcast| broadcast.metric("data size"))
            .map(Bytes)
            .max()
            .filter(|&size| size >= limit)?;
        Some(Candidate {
            kind: FindingKind::Risk,
            place: place.clone(),
            cause: Cause::Shared,
            title: format!("An oversized broadcast {}", place.phrase()),
            evidence: format!("It holds {size}, and an executor's heap is {heap}."),
            advice: vec![Advice::edit("drop the broadcast hint, or cut that table's columns and rows first")],
            ..Candidate::default()
        })
    });
    candidates.collect()
}

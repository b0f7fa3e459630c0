//! A large table is shuffled to join a small one.

use super::context::spark_size;
use super::{Candidate, Context, Rule, Saving, Threshold};
use crate::simulation::{Change, TaskChange};
use crate::timeline::operators::Join;
use crate::units::{Bytes, Millis};

pub(super) static RULE: Rule = Rule {
    id: "missed-broadcast",
    summary: "A large table is shuffled to join a small one.",
    meaning: "Sending the small side to every executor would spare the large side its shuffle and sort. Spark did \
        not, because broadcasts are off or it overestimated the size.",
    fix: "Add a broadcast hint on the small side, or raise `spark.sql.autoBroadcastJoinThreshold`.",
    pricing: "The join's stage loses its shuffle and sort time, and at least a third; the stage before it loses \
        its shuffle write.",
    thresholds: &[MAX_SMALL_MIB, MIN_SIZE_RATIO],
    check,
};

const MAX_SMALL_MIB: Threshold =
    Threshold { name: "max-small-mib", default: 100.0, meaning: "The small side may be at most this large." };
const MIN_SIZE_RATIO: Threshold =
    Threshold { name: "min-size-ratio", default: 20.0, meaning: "The other side must be this many times larger." };

const THRESHOLD: &str = "spark.sql.autoBroadcastJoinThreshold";
/// Decoding shuffled rows is not timed, and is a good part of any join.
const MIN_SHARE: f64 = 0.33;

fn check(context: &Context) -> Vec<Candidate> {
    let most = Bytes::mib(1).scaled(context.threshold(&MAX_SMALL_MIB)).min(context.analysis.memory.heap.per(20));
    let joins = context.operators(|name| matches!(Join::of(name), Some(Join::SortMerge | Join::ShuffledHash)));
    let candidates = joins.into_iter().filter_map(|view| {
        let (left, right) = (view.shuffled_in(0)?, view.shuffled_in(1)?);
        let (small, large, large_side) = if right <= left { (right, left, 0) } else { (left, right, 1) };
        // An outer join must stream the side whose unmatched rows it keeps.
        let streamed: &[_] =
            if large_side == 0 { &["Inner", "LeftOuter", "LeftSemi", "LeftAnti"] } else { &["Inner", "RightOuter"] };
        let is_allowed = streamed.iter().any(|kind| view.operator.description.contains(kind));
        (is_allowed && small <= most && large.share_of(small.max(Bytes(1))) >= context.threshold(&MIN_SIZE_RATIO))
            .then_some(())?;

        let stats = view.stage.stats;
        let sorting = Millis(view.below(large_side).find_map(|operator| operator.metric("sort time")).unwrap_or(0));
        let mut candidate =
            view.shortened("A missed broadcast", stats.share(sorting + stats.totals.fetch_wait)?.clamp(MIN_SHARE, 0.8));
        let writer = view
            .stage
            .stage
            .parents
            .iter()
            .map(|&parent| context.stage(parent))
            .max_by_key(|parent| parent.stats.totals.shuffle_write);
        if let (Some(writer), Saving::Replay(changes, bound)) = (writer, &mut candidate.saving) {
            let share = writer.stats.share(writer.stats.totals.shuffle_write_time.millis()).unwrap_or(0.0);
            changes.push(Change::Tasks(vec![writer.position], TaskChange::Shorten(share)));
            *bound += writer.stage.span.length().scaled(share);
        }
        let is_off = view.stage.settings().get(THRESHOLD).is_some_and(|limit| limit.starts_with('-'));
        let needed = Bytes::mib(10).max(Bytes((small * 2).0.next_power_of_two()));
        let conf = view
            .stage
            .setting(THRESHOLD, spark_size(needed))
            .filter(|_| is_off || view.stage.settings().size(THRESHOLD, Bytes::mib(10)) < small);
        Some(Candidate {
            evidence: format!("It shuffled {large} to join {small}."),
            advice: format!(
                "wrap the small side in broadcast(){}.",
                conf.as_ref().map_or(String::new(), |conf| format!(", or set {conf}"))
            ),
            conf: conf.into_iter().collect(),
            ..candidate
        })
    });
    candidates.collect()
}

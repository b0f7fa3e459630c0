//! A large table is shuffled to join a small one.

use super::joins::{HEAP_PER_BROADCAST, ShuffledJoin};
use super::{Candidate, Cause, Context, Rule, Spread, Threshold};
use crate::units::{Bytes, ratio};

pub(super) static RULE: Rule = Rule {
    id: "missed-broadcast",
    summary: "A large table is shuffled to join a small one.",
    meaning: "Sending the small side to every executor would spare the large side its shuffle and sort. Spark did \
        not, because the threshold is off or low, it has no estimate of the size, or a hint told it not to.",
    fix: "Raise `spark.sql.autoBroadcastJoinThreshold` if Spark can estimate the table and no larger one would \
        be broadcast with it. Otherwise add a broadcast hint.",
    pricing: "The join runs in the stage that reads the large side, without the time of shuffling and sorting it.",
    tried: Some("With its threshold, a join took 11.8 s in place of 19.8 s; 11.6 s was predicted."),
    thresholds: &[MAX_SMALL_MIB, MIN_SIZE_RATIO],
    check,
};

const MAX_SMALL_MIB: Threshold =
    Threshold { name: "max-small-mib", default: 100.0, meaning: "The small side may be at most this large." };
const MIN_SIZE_RATIO: Threshold = Threshold {
    name: "min-size-ratio",
    default: 10.0,
    meaning: "The other side must be this many times larger, in bytes and rows.",
};

fn check(context: &Context) -> Vec<Candidate> {
    ShuffledJoin::all(context.analysis).filter_map(|join| candidate(context, join)).collect()
}

impl Context<'_> {
    /// The largest side that it is safe to broadcast.
    pub(super) fn broadcast_limit(&self) -> Bytes {
        let by_rule = Bytes::mib(1).scaled(self.settings.threshold(&RULE, &MAX_SMALL_MIB));
        by_rule.min(self.analysis.memory.heap.per(HEAP_PER_BROADCAST))
    }
}

fn candidate(context: &Context, join: ShuffledJoin) -> Option<Candidate> {
    let side = join.small_side()?;
    let (small, large) = (join.size(side)?, join.size(1 - side)?);
    if small > context.broadcast_limit() || large.share_of(small.max(Bytes(1))) < context.threshold(&MIN_SIZE_RATIO) {
        return None;
    }
    // Each row of the small side goes into a hash table, which the driver builds alone.
    if ratio(join.0.rows_in(1 - side)?, join.0.rows_in(side)?.max(1))? < context.threshold(&MIN_SIZE_RATIO) {
        return None;
    }
    let (changes, setting) = (join.broadcast(side, true)?, join.broadcast_setting(side));
    let candidate = join.0.candidate("A missed broadcast");
    Some(Candidate {
        cause: if setting.is_some() { Cause::Shared } else { Cause::Place },
        evidence: format!(
            "It shuffled {large} of {} to join {small} of {}.{}",
            join.name_of(1 - side),
            join.name_of(side),
            if join.is_broadcast() { " Spark chose a broadcast only after that shuffle." } else { "" }
        ),
        advice: setting.into_iter().chain([join.broadcast_hint(side, context.language)]).collect(),
        saving: context.replayed(changes, Spread::MODELLED),
        ..candidate
    })
}

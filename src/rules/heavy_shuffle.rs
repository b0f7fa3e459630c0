//! A stage spends much of its time moving shuffle data.

use super::{Advice, Candidate, Cause, Context, Rule, Spread, Threshold};
use crate::simulation::TaskChange;
use crate::units::{Bytes, Millis};
use crate::words::{percent, times};

pub(super) static RULE: Rule = Rule {
    id: "heavy-shuffle",
    summary: "A stage spends much of its time moving shuffle data.",
    meaning: "Its tasks wait for remote blocks or write their own to disk. A stage that writes far more than it \
        read, as after `explode`, is the extreme case.",
    fix: "Filter, drop columns and aggregate before the shuffle. If the data cannot shrink, use nodes with \
        faster local disks and network.",
    pricing: "The time that Spark measured for the shuffle is halved. The log cannot tell how far the data would \
        shrink, so the range runs from none of that time to all of it.",
    tried: None,
    thresholds: &[MIN_SHARE],
    check,
};

const MIN_SHARE: Threshold =
    Threshold { name: "min-share", default: 0.25, meaning: "Shuffle must take this share of the stage's run time." };

/// With less data, the time goes to opening files and connections, which shuffling less does not save.
const MIN_BYTES: Bytes = Bytes::mib(256);
/// The saving is a guess, so it takes this much shuffle time in each slot to be worth a change in code.
const MIN_TIME: Millis = Millis::seconds(10);

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        let totals = &view.stats.totals;
        let share = view.stats.share(totals.shuffle_time()).filter(|&share| share >= context.threshold(&MIN_SHARE))?;
        let (verb, bytes) = if totals.fetch_wait > totals.shuffle_write_time.millis() {
            ("Fetching", totals.shuffle_read)
        } else {
            ("Writing", totals.shuffle_write)
        };
        let growth = totals.shuffle_write.over(totals.read()).filter(|&growth| growth >= 10.0);
        let growth = growth.map_or(String::new(), |growth| format!(" It wrote {} what it read.", times(growth)));
        (bytes >= MIN_BYTES && totals.shuffle_time().per(view.slots()) >= MIN_TIME).then(|| Candidate {
            cause: Cause::Shared,
            evidence: format!("{verb} {bytes} took {} of its task time.{growth}", percent(share)),
            advice: vec![
                Advice::edit("filter, drop columns and aggregate before the shuffle"),
                Advice::other("use faster disks and network"),
            ],
            ..view.priced("A heavy shuffle", TaskChange::Cut(totals.shuffle_time().per(2)), Spread(0.0, 2.0))
        })
    })
}

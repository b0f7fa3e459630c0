//! A large scan reads rows that the next filter throws away.

use super::{Candidate, Context, OperatorView, Rule, Threshold};
use crate::units::{Bytes, Millis, ratio};
use crate::words::{count, percent};

pub(super) static RULE: Rule = Rule {
    id: "unpruned-scan",
    summary: "A large scan reads rows that the next filter throws away.",
    meaning: "The filter is not on a partition column, and the files are not ordered so that their statistics \
        would help.",
    fix: "Filter on a partition column too, or partition, cluster or sort the table by the filter's column.",
    pricing: "The stage loses most of the time that Spark measured for the scan.",
    thresholds: &[MIN_GIB, MAX_KEPT_SHARE],
    check,
};

const MIN_GIB: Threshold = Threshold { name: "min-gib", default: 1.0, meaning: "The files must be this large in all." };
const MAX_KEPT_SHARE: Threshold =
    Threshold { name: "max-kept-share", default: 0.02, meaning: "The filter may keep at most this share of the rows." };

fn check(context: &Context) -> Vec<Candidate> {
    let candidates = context.operators(|name| name == "Filter").into_iter().filter_map(|filter| {
        let scan = filter
            .below(0)
            .find(|operator| &*operator.name != "ColumnarToRow")
            .filter(|operator| operator.location.is_some())?;
        let (size, kept) = (Bytes(scan.metric("size of files read")?), ratio(filter.operator.rows()?, scan.rows()?)?);
        // A runtime filter comes from a join, and no layout could serve it.
        let is_static = !filter.operator.description.contains("might_contain");
        (is_static && size.as_gib() >= context.threshold(&MIN_GIB) && kept <= context.threshold(&MAX_KEPT_SHARE))
            .then_some(())?;
        let share = scan.metric("scan time").map_or(Some(0.5), |time| filter.stage.stats.share(Millis(time)))?;
        Some(Candidate {
            evidence: format!(
                "It opened {size} of files and kept {} of their {}.",
                percent(kept),
                count(scan.rows()?, "row")
            ),
            advice: "filter on a partition column too, or cluster the table by the filter's column.".to_owned(),
            ..OperatorView { operator: scan, ..filter }.shortened("An unpruned scan", share * 0.8)
        })
    });
    candidates.collect()
}

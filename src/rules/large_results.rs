//! A stage sends a great deal of data to the driver.

use super::failures::Family;
use super::{Candidate, Cause, Context, FindingKind, Rule, Threshold};
use crate::spark::settings::MAX_RESULT_SIZE;
use crate::units::Bytes;

pub(super) static RULE: Rule = Rule {
    id: "large-results",
    summary: "A stage sends a great deal of data to the driver.",
    meaning: "`collect` and `toPandas` bring every row into the driver's heap. Past `spark.driver.maxResultSize` \
        the job fails.",
    fix: "Write the rows to storage, or aggregate before collecting.",
    pricing: "Not priced. It is a risk, so it always shows.",
    tried: Some("With its limit, a failed job ran to its end."),
    thresholds: &[MIN_LIMIT_SHARE],
    check,
};

const MIN_LIMIT_SHARE: Threshold = Threshold {
    name: "min-limit-share",
    default: 0.5,
    meaning: "The results must reach this share of `spark.driver.maxResultSize`, or of the driver's heap if there \
        is no limit.",
};

fn check(context: &Context) -> Vec<Candidate> {
    let (run, memory) = (context.analysis.run, context.analysis.memory);
    let limit = run.conf().get(&MAX_RESULT_SIZE);
    let (limit, name) =
        if limit == Bytes::ZERO { (memory.driver_heap, "the driver's heap") } else { (limit, MAX_RESULT_SIZE.name) };
    let mut found = context.failures(Family::ResultSize);
    found.extend(context.each_stage(|view| {
        let size = view.stats.totals.result_size;
        // From 3.1, Spark does not count what the tasks of a shuffle report.
        let is_exempt = view.stats.totals.shuffle_write > Bytes::ZERO && run.application.is_at_least(3, 1);
        let is_large = size.share_of(limit) >= context.threshold(&MIN_LIMIT_SHARE);
        (is_large && !is_exempt && view.stage.error.is_none()).then(|| Candidate {
            kind: FindingKind::Risk,
            cause: Cause::Shared,
            evidence: format!("Its tasks sent {size} to the driver; {name} is {limit}."),
            advice: context.result_size_cures(&run.conf(), Some(view.position)),
            explains_stages: false,
            ..view.candidate("A large result")
        })
    }));
    found
}

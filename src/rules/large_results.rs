//! A stage sends a great deal of data to the driver.

use super::{Advice, Candidate, Cause, Context, FindingKind, Rule, Threshold};
use crate::spark::settings::MAX_RESULT_SIZE;
use crate::units::Bytes;

pub(super) static RULE: Rule = Rule {
    id: "large-results",
    summary: "A stage sends a great deal of data to the driver.",
    meaning: "`collect` and `toPandas` bring every row into the driver's heap. Past `spark.driver.maxResultSize` \
        the job fails.",
    fix: "Write the rows to storage, or aggregate before collecting.",
    pricing: "Not priced. It is a risk, so it always shows.",
    tried: None,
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
    context.each_stage(|view| {
        let size = view.stats.totals.result_size;
        let has_failed = view.stage.error.as_ref().is_some_and(|error| error.contains("maxResultSize"));
        let is_fatal = has_failed && run.fatal_job().is_some_and(|job| job.stages.contains(&view.position));
        (has_failed || size.share_of(limit) >= context.threshold(&MIN_LIMIT_SHARE)).then(|| Candidate {
            kind: if is_fatal { FindingKind::Fatal } else { FindingKind::Risk },
            cause: Cause::Shared,
            evidence: format!(
                "Its tasks sent {}{size} to the driver; {name} is {limit}.",
                if has_failed { "over " } else { "" }
            ),
            advice: vec![Advice::edit("write the rows to storage, or aggregate them before collecting")],
            explains_stages: false,
            ..view.candidate("A large result")
        })
    })
}

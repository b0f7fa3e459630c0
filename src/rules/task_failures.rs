//! Work fails with an error.

use super::Rule;
use super::failures::Family;

pub(super) static RULE: Rule = Rule {
    id: "task-failures",
    summary: "Tasks, a stream or the last query fail with an error.",
    meaning: "Failed attempts are grouped by their root cause. Spark retries each, so a run can succeed and still \
        pay for them; too many failures of one task end the job.",
    fix: "Fix the first exception of the group. If it comes from another system, retry inside the task, which \
        is cheaper than running the task again.",
    pricing: "The failed attempts never run. Failures always show, whatever they cost.",
    tried: Some("With its broadcast timeout, a failed job ran to its end. Its size for Kryo's buffer is untried."),
    thresholds: &[],
    check: |context| context.failures(Family::Error),
};

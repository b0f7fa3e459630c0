//! A setting is known to cost time or to leak a credential.

use super::{Candidate, Context, FindingKind, Rule, StageView, Threshold};
use crate::units::{Bytes, Text};

pub(super) static RULE: Rule = Rule {
    id: "risky-settings",
    summary: "A setting is known to cost time or to leak a credential.",
    meaning: "Only settings that bear on this run count: adaptive execution off with large SQL shuffles, Java \
        serialization with large RDD shuffles, and a cloud key among the Spark settings. Sizes and counts \
        are judged by the rules that measure their effect.",
    fix: "Remove or change the setting that the finding names. Give the job a role or a credential provider \
        instead of a key.",
    pricing: "Not priced.",
    thresholds: &[MIN_SHUFFLE_GIB],
    check,
};

const MIN_SHUFFLE_GIB: Threshold = Threshold {
    name: "min-shuffle-gib",
    default: 10.0,
    meaning: "The shuffles that the setting bears on must be this large.",
};

fn check(context: &Context) -> Vec<Candidate> {
    let (analysis, run) = (context.analysis, context.analysis.run);
    let shuffled = |applies: &dyn Fn(&StageView) -> bool| {
        let stages = run
            .stages
            .keys()
            .map(|stage| context.stage(stage))
            .filter(|view| view.stats.totals.shuffle_write > Bytes::ZERO);
        let bytes: Bytes = stages.filter(applies).map(|view| view.stats.totals.shuffle_write).sum();
        Some(bytes).filter(|bytes| bytes.as_gib() >= context.threshold(&MIN_SHUFFLE_GIB))
    };
    let change = |title: &str, evidence: String, conf: &str| Candidate {
        cause: Some(title.to_owned()),
        title: title.to_owned(),
        evidence,
        advice: format!("set {conf}."),
        conf: vec![conf.to_owned()],
        ..Candidate::default()
    };
    let can_adapt = run.application.is_at_least(3, 0) && !run.is_streaming();
    let static_plans = shuffled(&|view| can_adapt && view.is_sql() && !view.is_adaptive()).map(|bytes| {
        change(
            "Adaptive execution is off",
            format!("Queries shuffled {bytes} with plans fixed in advance."),
            "spark.sql.adaptive.enabled=true",
        )
    });
    let java = shuffled(&|view| {
        !view.is_sql() && !analysis.runs_python(view.position) && !view.settings().has("spark.serializer")
    })
    .map(|bytes| {
        change(
            "Java serialization",
            format!("RDD jobs shuffled {bytes} with it."),
            "spark.serializer=org.apache.spark.serializer.KryoSerializer",
        )
    });
    let is_cloud_key = |name: &&Text| {
        name.ends_with("fs.s3a.secret.key")
            || name.ends_with("AWS_SECRET_ACCESS_KEY")
            || name.ends_with("awsSecretAccessKey")
    };
    let key = run.settings.0.keys().find(is_cloud_key).map(|name| Candidate {
        kind: FindingKind::Risk,
        title: "A cloud key among the settings".to_owned(),
        evidence: format!("{name} is set, so the key is on the command line or in a file that others may read."),
        advice: "give the job a role or a credential provider instead.".to_owned(),
        ..Candidate::default()
    });
    [static_plans, java, key].into_iter().flatten().collect()
}

//! A stage waits on a few tasks that handle far more data than their peers.

use itertools::Itertools;

use super::context::spark_size;
use super::{Candidate, Context, Rule, StageView, Threshold};
use crate::analysis::join_keys;
use crate::simulation::TaskChange;
use crate::timeline::Task;
use crate::units::{Bytes, Millis};
use crate::words::{count, list, times};

pub(super) static RULE: Rule = Rule {
    id: "data-skew",
    summary: "A stage waits on a few tasks that handle far more data than their peers.",
    meaning: "One key, file or partition holds much more than the others. More executors and more partitions do \
        not help, since one key always goes to one task. A task stands out at three times the median, and \
        its data must explain its time; otherwise see `straggler`.",
    fix: "For a SQL join, let adaptive execution split the partition, or broadcast the small side. Otherwise \
        salt the hot key, or handle it apart: it is often null or a default value. For a scan, rewrite the \
        largest files.",
    pricing: "The slow tasks become usual ones, and their extra work is spread over the stage.",
    thresholds: &[MIN_DATA_RATIO],
    check,
};

const MIN_DATA_RATIO: Threshold = Threshold {
    name: "min-data-ratio",
    default: 2.0,
    meaning: "The slowest task must handle this many times the median task's data. Less is ordinary variation.",
};

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        let outliers = view.outliers();
        let is_skewed = |ratio: f64, for_data| for_data > Millis::ZERO && ratio >= context.threshold(&MIN_DATA_RATIO);
        let (task, outlier) =
            outliers.first().filter(|(_, outlier)| is_skewed(outlier.data_ratio, outlier.for_data))?;
        let (advice, conf) = advice(view, task);
        Some(Candidate {
            evidence: format!(
                "The slowest task took {}, the median {}; it handled {} ({}, {}).",
                task.duration(),
                view.stats.usual_duration()?,
                if outlier.data_ratio < 1000.0 {
                    times(outlier.data_ratio) + " the data"
                } else {
                    "far more data".to_owned()
                },
                task.metrics.read().max(task.metrics.written()),
                count(task.metrics.records_read(), "row")
            ),
            advice,
            conf,
            notable_off_path: true,
            ..view.priced("Skew", TaskChange::Balance, 1.0)
        })
    })
}

fn advice(view: StageView, task: &Task) -> (String, Vec<String>) {
    let (settings, read) = (view.settings(), task.metrics.shuffle_read);
    let join = view
        .analysis
        .operators(view.position)
        .find(|operator| ["SortMergeJoin", "ShuffledHashJoin"].contains(&&*operator.name));
    let key = join.and_then(join_keys).map_or("key".to_owned(), |keys| format!("value of {keys}"));
    let by_hand =
        format!("salt the hot {key}, or handle it apart (it is often null); more partitions will not split it.");
    if read == Bytes::ZERO {
        return (
            "rewrite the largest input files in even, splittable pieces, or repartition right after reading."
                .to_owned(),
            Vec::new(),
        );
    }
    // Adaptive execution splits only joins, not a full outer one, and cannot see skew that the join itself produces.
    let is_splittable =
        join.is_some_and(|join| !join.description.contains("FullOuter") && !join.description.contains("skew=true"));
    let median = view.stats.read.map_or(Bytes::ZERO, |read| read.median);
    let is_batch = view.analysis.run.jobs[view.stage.job].batch.is_none();
    if !is_splittable || !is_batch || !view.analysis.run.application.is_at_least(3, 0) || read < median * 5 {
        return (by_hand, Vec::new());
    }
    let smaller = Bytes(1 << read.per(4).0.max(64 << 10).ilog2());
    let lower = |name: &str, default| {
        view.setting(name, spark_size(smaller)).filter(|_| settings.size(name, default) >= read.per(2))
    };
    let conf = [
        view.setting("spark.sql.adaptive.enabled", true).filter(|_| !view.is_adaptive()),
        settings
            .flag("spark.sql.adaptive.skewJoin.enabled")
            .and(view.setting("spark.sql.adaptive.skewJoin.enabled", true)),
        lower("spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", Bytes::mib(256)),
        lower("spark.sql.adaptive.advisoryPartitionSizeInBytes", Bytes::mib(64)),
    ];
    let conf = conf.into_iter().flatten().collect_vec();
    let force = view
        .setting("spark.sql.adaptive.forceOptimizeSkewedJoin", true)
        .filter(|_| view.analysis.run.application.is_at_least(3, 3));
    match if conf.is_empty() { Vec::from_iter(force) } else { conf } {
        conf if conf.is_empty() => (by_hand, conf),
        conf => (format!("let Spark split the hot {key}: set {}.", list(&conf, 4)), conf),
    }
}

//! A Python UDF is called row by row.

use super::{Candidate, Context, Rule, Threshold};
use crate::units::Millis;
use crate::words::{count, percent};

pub(super) static RULE: Rule = Rule {
    id: "python-udf",
    summary: "A Python UDF is called row by row.",
    meaning: "Each row is pickled, sent to a Python worker and sent back. Spark does not count the worker's CPU \
        time, so the stage looks idle when it is not.",
    fix: "Use built-in functions, or a pandas UDF, which takes whole columns. From Spark 3.4, Arrow can carry \
        the rows of an unchanged UDF.",
    pricing: "The stage loses the cost of moving each row, and at most three quarters of its time outside the JVM. \
        The function's own work stays.",
    thresholds: &[MICROSECONDS_PER_ROW],
    check,
};

const MICROSECONDS_PER_ROW: Threshold = Threshold {
    name: "microseconds-per-row",
    default: 5.0,
    meaning: "What it costs to send one row to Python and back.",
};

fn check(context: &Context) -> Vec<Candidate> {
    let application = &context.analysis.run.application;
    let candidates = context.operators(|name| name == "BatchEvalPython").into_iter().filter_map(|view| {
        let (stats, rows) = (view.stage.stats, view.operator.rows().or(view.rows_in(0))?);
        let outside = stats.run_time - stats.totals.cpu.millis() - stats.totals.gc - stats.totals.shuffle_time();
        let moving =
            Millis::from_f64(rows as f64 * context.threshold(&MICROSECONDS_PER_ROW) / 1000.0).min(outside.scaled(0.75));
        let conf = view
            .stage
            .setting("spark.sql.execution.pythonUDF.arrow.enabled", true)
            .filter(|_| application.is_at_least(3, 4));
        Some(Candidate {
            evidence: format!(
                "It sent {} to Python one by one; {} of task time was outside the JVM.",
                count(rows, "row"),
                percent(stats.share(outside)?)
            ),
            advice: format!(
                "use built-in functions or a pandas UDF{}.",
                conf.as_ref().map_or(String::new(), |conf| format!(", or set {conf}"))
            ),
            conf: conf.into_iter().collect(),
            explains_stages: false,
            ..view.shortened("A row-by-row UDF", moving.share_of(stats.task_time))
        })
    });
    candidates.collect()
}

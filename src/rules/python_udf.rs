//! Rows go through Python one by one.

use itertools::Itertools;

use super::{Advice, Candidate, Context, OperatorView, Rule, Spread, Threshold};
use crate::analysis::column_names;
use crate::units::Millis;
use crate::words::{count, percent};

pub(super) static RULE: Rule = Rule {
    id: "python-udf",
    summary: "Rows go through Python one by one.",
    meaning: "Each row of a Python UDF, or of `df.rdd.map`, is pickled, sent to a Python worker and sent back. \
        Spark does not count the worker's CPU time, so the stage looks idle when it is not.",
    fix: "Use built-in functions. If there are none for the job, use a pandas UDF, which takes whole columns.",
    pricing: "The stage loses the time that its other operators do not explain, and gains that of a built-in \
        function. A function that takes far longer than moving its rows keeps its own time.",
    tried: Some("With built-in functions, a job took 10.1 s in place of 21.5 s."),
    thresholds: &[MICROSECONDS_PER_ROW],
    check,
};

const MICROSECONDS_PER_ROW: Threshold = Threshold {
    name: "microseconds-per-row",
    default: 5.0,
    meaning: "What it costs to send one value to Python and back. Up to three times this is taken to be avoidable.",
};
const MAX_AVOIDABLE: f64 = 3.0;
/// What a built-in function takes for one value.
const BUILT_IN_MICROSECONDS: f64 = 0.1;

fn check(context: &Context) -> Vec<Candidate> {
    let steps = context
        .operators(|name| name == "BatchEvalPython" || name == "BatchEvalPythonUDTF" || name.contains("ExistingRDD"));
    steps.into_iter().filter_map(|view| candidate(context, view)).collect()
}

fn candidate(context: &Context, view: OperatorView) -> Option<Candidate> {
    let (stage, language, is_rdd) = (view.stage, context.language, view.operator.name.contains("ExistingRDD"));
    // Rows from the driver's own list come through Python too, and no function would replace that.
    if is_rdd && !(stage.stage.has_rdd("PythonRDD") && stage.stage.has_rdd("SQLExecutionRDD")) {
        return None;
    }
    let rows =
        view.operator.rows().or(view.rows_in(0))?.max(if is_rdd { stage.stats.totals.records_read() } else { 0 });
    let calls = view.operator.first_list();
    let values = rows as f64 * if is_rdd { 3.0 } else { column_names(calls).len().max(1) as f64 };
    let (in_python, of_values) = (view.time(), |microseconds: f64| Millis::from_f64(values * microseconds / 1000.0));
    let avoidable = in_python.min(of_values(context.threshold(&MICROSECONDS_PER_ROW) * MAX_AVOIDABLE));
    let is_mostly_moving = avoidable * 2 >= in_python;
    let advice = if is_rdd {
        language.edit(
            "stay with columns and built-in functions",
            "df.rdd.map(lambda row: ...).toDF()",
            "df.select(...)",
        )
    } else {
        let function = calls.split('(').next().filter(|name| !name.starts_with('<')).unwrap_or("my_udf");
        let column = column_names(calls).into_iter().take(2).map(|column| format!("{column:?}")).join(", ");
        language.edit(
            "use Spark's built-in functions",
            format!("F.udf({function})({column})"),
            format!("F.some_function({column})  # from pyspark.sql.functions"),
        )
    };
    Some(Candidate {
        evidence: format!(
            "It sent {} to Python one by one, which took about {} of its task time.",
            count(rows, "row"),
            percent(in_python.share_of(stage.stats.task_time))
        ),
        advice: vec![advice, Advice::edit("use a pandas UDF, which saves less")],
        explains_stages: is_mostly_moving,
        saving: context.replayed(
            vec![stage.cut(avoidable - of_values(BUILT_IN_MICROSECONDS))],
            if is_mostly_moving { Spread(0.7, 1.35) } else { Spread(0.2, 3.0) },
        ),
        ..view.candidate(if is_rdd { "A detour through Python rows" } else { "A row-by-row UDF" })
    })
}

//! Spark reads the data once more, only to work out its columns and types.

use super::{Advice, Candidate, Cause, Context, Rule, Spread, StageView};
use crate::simulation::TaskChange;
use crate::spark::settings::PARQUET_MERGE_SCHEMA;
use crate::units::{Bytes, Millis};
use crate::words::count;

pub(super) static RULE: Rule = Rule {
    id: "schema-inference",
    summary: "Spark reads the data once more, only to work out its columns and types.",
    meaning: "`inferSchema` on CSV, any read of JSON or XML without a schema, and `mergeSchema` on Parquet or ORC \
        each start a job of their own before the query does.",
    fix: "Pass the schema to the reader. Print it once with `df.schema`, and keep that in the code.",
    pricing: "That job does not run. The next one takes over its warming up.",
    tried: Some(
        "With a schema, a read of CSV took 12.0 s in place of 18.6 s. Its setting for `mergeSchema` is untried.",
    ),
    thresholds: &[],
    check,
};

/// Without `mergeSchema`, Spark opens one file's footer, which takes no longer than this.
const ONE_FOOTER: Millis = Millis(400);
/// The JVM compiles its parser in whichever job reads first. That takes each slot about this long.
const PARSER_WARM_UP: Millis = Millis(700);

impl StageView<'_> {
    /// Whether it is a job of `spark.read` itself, or of a SQL statement that defines a table over text.
    pub(super) fn infers_schema(&self) -> bool {
        let job = &self.analysis.run.jobs[self.stage.job];
        let reads_text = self.stage.operations.iter().any(|name| name.starts_with("Scan text"));
        let is_in_statement = self.stage.name.starts_with("sql at") && reads_text && self.stats.operators.is_empty();
        (self.stage.site.is_reader && self.stats.operators.is_empty() || is_in_statement) && !job.is_file_listing()
    }
}

fn check(context: &Context) -> Vec<Candidate> {
    context.each_stage(|view| {
        if !view.infers_schema() {
            return None;
        }
        let (totals, slots) = (&view.stats.totals, view.slots().min(view.stats.succeeded));
        let reads_footers = totals.input_records == 0 && view.stage.has_rdd("ParallelCollectionRDD");
        if reads_footers && view.stats.succeeded < 2 || !reads_footers && totals.input == Bytes::ZERO {
            return None;
        }
        let (evidence, advice, kept) = if reads_footers {
            ("It opened every file to merge their schemas.".to_owned(), for_footers(context, view), ONE_FOOTER)
        } else {
            let evidence =
                format!("It parsed {} ({}) only to find the types.", totals.input, count(totals.input_records, "row"));
            (evidence, vec![for_text(context, view)], PARSER_WARM_UP * slots)
        };
        let mut later = context.analysis.stages.keys().skip(usize::from(view.position) + 1).map(|at| context.stage(at));
        let next = later.find(|next| next.stats.totals.input > Bytes::ZERO && !next.infers_schema());
        let warming = next.map(|next| next.change(TaskChange::Add(kept.min(view.stats.task_time))));
        let changes = [view.change(TaskChange::Skip)].into_iter().chain(warming).collect();
        Some(Candidate {
            cause: Cause::Named(view.stage.name.to_string()),
            evidence,
            advice,
            saving: context.replayed(changes, Spread(0.75, 1.15)),
            ..view.candidate("Inferring a schema")
        })
    })
}

fn format_of<'a>(view: StageView<'a>) -> &'a str {
    let call = view.stage.name.split(' ').next().unwrap_or_default();
    if ["csv", "json", "xml", "parquet", "orc"].contains(&call) { call } else { "load" }
}

fn for_text(context: &Context, view: StageView) -> Advice {
    let format = format_of(view);
    let option = if format == "csv" { ".option(\"inferSchema\", \"true\")" } else { "" };
    let (before, after) =
        (format!("spark.read{option}.{format}(path)"), format!("spark.read.schema(schema).{format}(path)"));
    context.language.edit("give the reader a schema; print df.schema once to get it", before, after)
}

fn for_footers(context: &Context, view: StageView) -> Vec<Advice> {
    let format = format_of(view);
    let edit = context.language.edit(
        "give the reader a schema, or drop mergeSchema if all files have the same columns",
        format!("spark.read.option(\"mergeSchema\", \"true\").{format}(path)"),
        format!("spark.read.schema(schema).{format}(path)"),
    );
    let setting = Advice::set_if([view.conf().change(&PARQUET_MERGE_SCHEMA, false)], "all files have the same columns");
    [edit].into_iter().chain(setting).collect()
}

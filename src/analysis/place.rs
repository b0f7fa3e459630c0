//! Says where in the user's program something is.
//!
//! From Python and SQL, Spark's call site is a frame of the JVM that names nothing. Such work is placed by its
//! description, table and operator.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::patterns::constant;
use crate::timeline::operators::{Join, Role};
use crate::timeline::{CallSite, Job, Operator, Query, Run, Stage};
use crate::units::{QueryId, StageId};
use crate::words::shorten;

const MAX_CHARS: usize = 80;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    pub stage: Option<StageId>,
    pub query: Option<QueryId>,
    /// What the work does, such as `join on customer_id` or `scan of orders`.
    pub operator: Option<String>,
    /// A line of the user's own code, such as `count at Etl.scala:12`.
    pub call_site: Option<String>,
    /// The job's or query's description, if the user set one.
    pub description: Option<String>,
}

impl Place {
    pub(super) fn of_stage(run: &Run, stage: &Stage, operators: &[usize], of_job: Self) -> Self {
        let plan = run.query_of(stage).map_or(&[][..], |query| &query.plan);
        let main = operators.iter().rev().map(|&operator| &plan[operator]).max_by_key(|operator| weight(operator));
        Self {
            stage: Some(stage.id),
            operator: main.map(describe_operator).or(of_job.operator),
            call_site: user_code(&stage.name, &stage.site).or(of_job.call_site),
            ..of_job
        }
    }

    pub(super) fn of_job(run: &Run, job: &Job, of_query: Self) -> Self {
        let site = job.stages.last().map(|&stage| run.stages[stage].site.clone()).unwrap_or_default();
        let call_site = of_query.call_site.or_else(|| user_code(&job.name, &site));
        let description =
            stream_name(run, job).or(of_query.description).or_else(|| description(job.description.as_deref()?));
        let action =
            || Some(job.name.split_once(" at ")?.0).filter(|action| !action.starts_with(['$', '<'])).map(str::to_owned);
        let operator = job
            .is_file_listing()
            .then(|| "listing of files".to_owned())
            .or(of_query.operator)
            .or_else(|| action().filter(|_| call_site.is_none()));
        Self { stage: None, query: of_query.query, operator, call_site, description }
    }

    pub(super) fn of_query(run: &Run, query: &Query) -> Self {
        let outcome = query.plan.iter().find(|operator| is_write(operator));
        let main = outcome.or_else(|| query.plan.iter().rev().max_by_key(|operator| weight(operator)));
        Self {
            stage: None,
            query: Some(query.id),
            operator: main.map(describe_operator),
            call_site: user_code(&query.description, &query.site),
            description: query
                .jobs
                .first()
                .and_then(|&job| stream_name(run, &run.jobs[job]))
                .or_else(|| description(&query.description)),
        }
    }

    /// The place in the fewest words that tell it: what `label` says, less a description that `context` adds.
    pub fn short_label(&self) -> String {
        if self.operator.is_some() { Self { description: None, ..self.clone() }.label() } else { self.label() }
    }

    /// The user's description as a sentence, if `short_label` leaves it out.
    pub fn context(&self) -> Option<String> {
        let description = self.description.as_ref().filter(|_| self.operator.is_some() || self.call_site.is_some())?;
        Some(
            self.query
                .map_or(format!("In \"{description}\"."), |query| format!("In query {query}, \"{description}\".")),
        )
    }

    /// The place in a few words, without its ids.
    pub fn label(&self) -> String {
        let description = self.description.as_ref().map(|description| format!("\"{description}\""));
        match (&self.operator, &self.call_site, description) {
            (Some(operator), Some(site), _) => format!("{operator} at {}", site.rsplit(" at ").next().unwrap_or(site)),
            (Some(operator), None, Some(description)) => format!("{operator} in {description}"),
            (Some(text), None, None) | (None, Some(text), _) => text.clone(),
            (None, None, description) => description.unwrap_or_else(|| "unnamed work".to_owned()),
        }
    }
}

static SHORT_SITE: LazyLock<Regex> = LazyLock::new(|| constant(r"^([^ ]+) at (.+:[0-9]+)$"));

/// `count at Etl.scala:12`, if either the short call site or the stack names the user's own code.
fn user_code(short_site: &str, site: &CallSite) -> Option<String> {
    let parts = SHORT_SITE.captures(short_site).map(|parts| parts.extract::<2>().1);
    // Without a frame of the user's, only a script's own name can be trusted.
    let is_script = |place: &&str| {
        [".py:", ".R:", "<stdin>:", "<string>:", "<ipython", "<command-"].iter().any(|mark| place.contains(mark))
    };
    let script = parts.map(|[_, place]| place).filter(is_script).and_then(|place| place.rsplit('/').next());
    let place = script.or(site.frame.as_deref())?;
    Some(
        parts
            .filter(|[action, _]| !action.starts_with('$'))
            .map_or(place.to_owned(), |[action, _]| format!("{action} at {place}")),
    )
}

/// Spark fills in the call site where the user gave no description, and Databricks its own wrapper code.
fn description(text: &str) -> Option<String> {
    const GENERATED: [&str; 4] = ["____databricks_", "(runId ", "Listing leaf files", "runId = "];
    let is_generated = text.is_empty() || SHORT_SITE.is_match(text) || GENERATED.iter().any(|mark| text.contains(mark));
    (!is_generated).then(|| shorten(text, MAX_CHARS))
}

fn stream_name(run: &Run, job: &Job) -> Option<String> {
    let (id, _) = job.batch.as_ref()?;
    let name = run.streams.iter().find(|stream| stream.id == *id).and_then(|stream| stream.name.as_deref());
    Some(name.map_or("streaming batch".to_owned(), |name| format!("stream {}", shorten(name, MAX_CHARS))))
}

fn is_write(operator: &Operator) -> bool {
    operator.role == Role::Write && !operator.description.contains("Noop")
}

/// How well an operator tells a stage from its neighbours.
fn weight(operator: &Operator) -> Role {
    match operator.role {
        Role::Scan if operator.location.is_none() => Role::Rows,
        Role::Write if !is_write(operator) => Role::Other,
        role => role,
    }
}

/// An operator as its author would name it: `join on customer_id`, `scan of orders`.
pub fn describe_operator(operator: &Operator) -> String {
    let (name, text) = (&*operator.name, &*operator.description);
    let with = |what: &str, link: &str, detail: Option<String>| match detail {
        Some(detail) => format!("{what} {link} {}", shorten(&detail, MAX_CHARS / 2)),
        None => what.to_owned(),
    };
    match () {
        () if name.contains("Cartesian") => "cross join".to_owned(),
        () if name.contains("NestedLoop") => "nested-loop join".to_owned(),
        () if Join::of(name).is_some() => with("join", "on", join_keys(operator)),
        () if name.contains("Aggregate") => {
            with("aggregation", "by", columns(text, "keys=[", ']').or_else(|| columns(text, "key=[", ']')))
        }
        () if name.contains("InMemoryTableScan") => "scan of cached data".to_owned(),
        () if name.contains("Scan") => with("scan", "of", table_of(operator)),
        () if name.contains("EvalPython") => {
            let function =
                text.split_once('[').and_then(|(_, calls)| calls.split_once('(')).map(|(function, _)| function);
            format!("Python UDF {}", function.unwrap_or_default()).trim_end().to_owned()
        }
        () if is_write(operator) => {
            let path = text.split([' ', ',']).find(|word| word.contains(":/"));
            with("write", "to", path.and_then(last_segment))
        }
        () if name.contains("BroadcastExchange") => "broadcast".to_owned(),
        () if operator.is_exchange() => with("shuffle", "by", columns(text, "partitioning(", ')')),
        () if name == "Sort" => with("sort", "by", columns(text, "[", ']')),
        () if name == "Window" || name == "Range" => name.to_lowercase(),
        () => shorten(name, MAX_CHARS / 2),
    }
}

/// The columns on the left side of an equi-join.
pub fn join_keys(join: &Operator) -> Option<String> {
    columns(&join.description, "[", ']')
}

/// The table that a scan reads, or the last part of its path.
pub fn table_of(scan: &Operator) -> Option<String> {
    let table = scan.name.split_whitespace().skip(1).last().filter(|word| word.contains('.'));
    let path = || scan.location.as_deref()?.split_once('[')?.1.split([',', ']']).next();
    table.map(|table| table.trim_start_matches("spark_catalog.").to_owned()).or_else(|| last_segment(path()?))
}

/// The last part of a path that is not a partition folder or a pattern.
fn last_segment(path: &str) -> Option<String> {
    path.rsplit('/')
        .find(|part| !part.is_empty() && !part.contains(['=', '*']) && !part.starts_with("part-"))
        .map(str::to_owned)
}

/// The column names in a list such as `[customer_id#12L, day#3]`, given what opens and closes it.
fn columns(text: &str, opener: &str, closer: char) -> Option<String> {
    static COLUMN: LazyLock<Regex> = LazyLock::new(|| constant(r"([^ (\[,#]+)#[0-9]+"));
    let list = text.split_once(opener)?.1.split(closer).next()?;
    let names = COLUMN.captures_iter(list).map(|column| column.extract::<1>().1[0]);
    Some(names.filter(|name| !name.starts_with("_grouping")).unique().join(", ")).filter(|names| !names.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(name: &str, description: &str, location: Option<&str>) -> String {
        let location = location.map(Into::into);
        describe_operator(&Operator {
            name: name.into(),
            role: Role::of(name),
            description: description.into(),
            location,
            ..Operator::default()
        })
    }

    #[test]
    fn operators_are_named_by_their_columns_and_tables() {
        assert_eq!(
            described("SortMergeJoin", "SortMergeJoin [id#1L, day#2], [id#7L, day#8], Inner", None),
            "join on id, day"
        );
        assert_eq!(
            described("Scan parquet", "", Some("InMemoryFileIndex(1 paths)[s3://b/orders/day=1]")),
            "scan of orders"
        );
        assert_eq!(described("Scan parquet spark_catalog.shop.orders", "", None), "scan of shop.orders");
    }

    #[test]
    fn a_frame_of_the_jvm_is_never_a_place() {
        let none = CallSite::default();
        assert_eq!(user_code("save at NativeMethodAccessorImpl.java:0", &none), None);
        assert_eq!(user_code("run at FutureTask.java:266", &none), None);
        assert_eq!(user_code("collect at /jobs/etl.py:31", &none).unwrap(), "collect at etl.py:31");
    }
}

//! Says where in the user's program something is.
//!
//! From Python and SQL, Spark's call site is a frame of the JVM that names nothing. Such work is placed by its
//! description, table and operator.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::operation::{Operation, OperationKind, is_write};
use crate::patterns::constant;
use crate::timeline::operators::Role;
use crate::timeline::{CallSite, Job, Operator, Query, Run, Stage};
use crate::units::{QueryId, StageId};
use crate::words::shorten;

const MAX_CHARS: usize = 80;

/// Where in the user's program some work is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    /// The stage, if it is one stage's work.
    pub stage: Option<StageId>,
    /// The SQL execution that it belongs to.
    pub query: Option<QueryId>,
    /// What the work does, such as `join on customer_id` or `scan of orders`.
    pub operator: Option<String>,
    /// The same for programs.
    pub operation: Option<Operation>,
    /// A line of the user's own code, such as `count at Etl.scala:12`.
    pub call_site: Option<String>,
    /// The job's or query's description, if the user set one.
    pub description: Option<String>,
}

impl Place {
    pub(super) fn of_stage(run: &Run, stage: &Stage, operators: &[usize], of_job: Self) -> Self {
        let plan = run.query_of(stage).map_or(&[][..], |query| &query.plan);
        let main = operators.iter().rev().map(|&operator| &plan[operator]).max_by_key(|operator| weight(operator));
        let call_site = user_code(&stage.name, &stage.site).or(of_job.call_site);
        Self { stage: Some(stage.id), call_site, ..of_job }.doing(main.map(Operation::of))
    }

    pub(super) fn of_job(run: &Run, job: &Job, of_query: Self) -> Self {
        let site = job.stages.last().map(|&stage| run.stages[stage].site.clone()).unwrap_or_default();
        let call_site = of_query.call_site.or_else(|| user_code(&job.name, &site));
        let description =
            stream_name(run, job).or(of_query.description).or_else(|| description(job.description.as_deref()?));
        let action = job.name.split_once(" at ").map(|(action, _)| action);
        let action = action.filter(|action| !action.starts_with(['$', '<']) && call_site.is_none());
        let operation = if job.is_file_listing() {
            Some(Operation::new(OperationKind::Listing, None))
        } else {
            of_query.operation.or(action.map(|action| Operation::new(OperationKind::Other, Some(action))))
        };
        Self { query: of_query.query, call_site, description, ..Self::default() }.doing(operation)
    }

    pub(super) fn of_query(run: &Run, query: &Query) -> Self {
        let outcome = query.plan.iter().find(|operator| is_write(operator));
        let main = outcome.or_else(|| query.plan.iter().rev().max_by_key(|operator| weight(operator)));
        Self {
            query: Some(query.id),
            call_site: user_code(&query.description, &query.site),
            description: query
                .jobs
                .first()
                .and_then(|&job| stream_name(run, &run.jobs[job]))
                .or_else(|| description(&query.description)),
            ..Self::default()
        }
        .doing(main.map(Operation::of))
    }

    /// The same place with this operation, if there is one.
    pub(crate) fn doing(self, operation: Option<Operation>) -> Self {
        match operation {
            Some(operation) => Self { operator: Some(operation.to_string()), operation: Some(operation), ..self },
            None => self,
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

/// How well an operator tells a stage from its neighbours.
fn weight(operator: &Operator) -> Role {
    match operator.role {
        Role::Scan if operator.location.is_none() => Role::Rows,
        Role::Write if !is_write(operator) => Role::Other,
        role => role,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_of_the_jvm_is_never_a_place() {
        let none = CallSite::default();
        assert_eq!(user_code("save at NativeMethodAccessorImpl.java:0", &none), None);
        assert_eq!(user_code("run at FutureTask.java:266", &none), None);
        assert_eq!(user_code("collect at /jobs/etl.py:31", &none).unwrap(), "collect at etl.py:31");
    }
}

//! Short pieces of code, before and after a fix, in the job's own language.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Advice;
use crate::analysis::table_of;
use crate::timeline::{Operator, Run};

/// The language that a job is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    /// PySpark, with `pyspark.sql.functions` as `F`.
    Python,
    /// Scala, whose calls are also those of Java.
    Scala,
}

/// A change in code, with the job's own tables and columns. `...` stands for what the log does not show.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Example {
    /// The language of both pieces.
    pub language: Language,
    /// Code like the job's.
    pub before: String,
    /// The same with the fix.
    pub after: String,
}

impl Language {
    pub(super) fn of(run: &Run) -> Self {
        let sites = || run.stages.iter().map(|stage| &stage.site).chain(run.queries.iter().map(|query| &query.site));
        let is_jvm = !sites().any(|site| site.is_python) && sites().any(|site| site.frame.is_some());
        if is_jvm { Self::Scala } else { Self::Python }
    }

    pub(super) fn either(self, python: impl Into<String>, scala: impl Into<String>) -> String {
        match self {
            Self::Python => python.into(),
            Self::Scala => scala.into(),
        }
    }

    /// A function of Spark SQL, as `F.sum` or `sum`.
    pub(super) fn function(self, name: &str) -> String {
        self.either(format!("F.{name}"), name)
    }

    pub(super) fn column(self, name: &str) -> String {
        format!("{}({name:?})", self.function("col"))
    }

    pub(super) fn equals(self) -> String {
        self.either("==", "===")
    }

    pub(super) fn assign(self, name: &str, value: &str) -> String {
        self.either(format!("{name} = {value}"), format!("val {name} = {value}"))
    }

    pub(super) fn for_each(self, item: &str, items: &str, body: &str) -> String {
        self.either(format!("for {item} in {items}: {body}"), format!("for ({item} <- {items}) {body}"))
    }

    pub(super) fn edit(self, action: impl Into<String>, before: impl Into<String>, after: impl Into<String>) -> Advice {
        Advice::Edit(action.into(), Some(Example { language: self, before: before.into(), after: after.into() }))
    }
}

/// A name for the DataFrame that a scan gives.
pub(super) fn variable(scan: Option<&Operator>) -> String {
    let table = scan.and_then(table_of).unwrap_or_default();
    let last = table.trim_end_matches(".parquet").trim_end_matches(".csv").trim_end_matches(".json").rsplit('.').next();
    let name = last.unwrap_or_default().replace(|c: char| !c.is_alphanumeric(), "_");
    if name.starts_with(char::is_alphabetic) && name.len() <= 30 { name } else { "df".to_owned() }
}

/// Column names as the arguments of a call.
pub(super) fn arguments(columns: &[&str]) -> String {
    const SHOWN: usize = 3;
    let more = (columns.is_empty() || columns.len() > SHOWN).then(|| "...".to_owned());
    columns.iter().take(SHOWN).map(|column| format!("{column:?}")).chain(more).join(", ")
}

//! Requests with their quantities as people write them: `"20m"`, `"150%"`, `"4g"`. They have the names of the command
//! line's flags, and take the same texts. Python and the MCP server fill them from JSON.

use std::fmt;
use std::path::PathBuf;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Config, Error, ReadOptions, RequestError, TuneRequest, values};
use crate::fleet::Filter;
use crate::gate::Limits;
use crate::parse;
use crate::report::{Goal, Prices, Question, Subject};
use crate::simulation::AllocationOverrides;
use crate::timeline::Scope;
use crate::units::{JobId, QueryId, StageId};

/// A number, or a text such as `20m`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number or a text")]
#[schemars(inline, description = "")]
pub enum Written {
    /// It reads as the same digits would.
    Number(f64),
    /// With its unit, if it has one.
    Text(String),
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

fn invalid(name: &str, text: &str, problem: impl fmt::Display) -> RequestError {
    RequestError::Invalid(format!("invalid value '{text}' for {name}: {problem}"))
}

fn all<'a, T, E: fmt::Display>(
    name: &str,
    values: impl IntoIterator<Item = &'a (impl ToString + 'a)>,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Vec<T>, RequestError> {
    let texts = values.into_iter().map(ToString::to_string);
    texts.map(|text| parse(&text).map_err(|problem| invalid(name, &text, problem))).collect()
}

fn one<T, E: fmt::Display>(
    name: &str,
    value: &Option<impl ToString>,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Option<T>, RequestError> {
    Ok(all(name, value, parse)?.pop())
}

/// Which part of a log to read.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReadArguments {
    /// The attempt to read where the location holds several. By default the last.
    pub attempt: Option<Written>,
    /// Only the jobs of this job group.
    pub job_group: Option<String>,
    /// Only the jobs of this Databricks notebook, by its path or name.
    pub notebook: Option<String>,
    /// Only this SQL execution: its id, a piece of its description, or a streaming query's name.
    pub query: Option<Written>,
    /// Only jobs that start in this stretch, such as `10m..25m` after the start.
    pub window: Option<String>,
}

impl ReadArguments {
    /// The options that they stand for.
    pub fn options(&self, redact: bool) -> Result<ReadOptions, RequestError> {
        let scope = Scope {
            job_group: one("job_group", &self.job_group, values::name)?,
            notebook: one("notebook", &self.notebook, values::name)?,
            query: one("query", &self.query, values::name)?,
            window: one("window", &self.window, values::window)?,
        };
        Ok(ReadOptions { attempt: one("attempt", &self.attempt, values::name)?, scope, redact })
    }
}

/// The settings file, and prices that override it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ConfigArguments {
    /// By default `emberlens.toml` in the current folder, if it is there.
    pub config: Option<PathBuf>,
    /// What a core costs for an hour.
    pub price_core_hour: Option<Written>,
    /// What a GB of executor memory costs for an hour.
    pub price_gb_hour: Option<Written>,
    /// What a node of any type costs for an hour.
    pub price_node_hour: Option<Written>,
    /// The platform's fee: a share such as `25%`, or a price for each node-hour.
    pub price_surcharge: Option<Written>,
    /// Such as `USD`.
    pub currency: Option<String>,
}

impl ConfigArguments {
    /// Reads the file.
    pub fn load(&self) -> Result<Config, Error> {
        let prices = Prices {
            core_hour: one("price_core_hour", &self.price_core_hour, values::price)?,
            gb_hour: one("price_gb_hour", &self.price_gb_hour, values::price)?,
            node_hour: one("price_node_hour", &self.price_node_hour, values::price)?,
            driver_hour: None,
            surcharge: one("price_surcharge", &self.price_surcharge, str::parse)?,
            currency: one("currency", &self.currency, str::parse)?,
        };
        Ok(Config::load(self.config.as_deref())?.with_prices(prices))
    }
}

/// What to simulate. Without any, the recorded run at twelve sizes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SimulateArguments {
    /// Counts, percentages of the recorded peak, and ranges: `[8, "150%", "4..16"]`.
    pub executors: Vec<Written>,
    /// The cores of each executor.
    pub cores: Option<u32>,
    /// The heap of each executor, such as `16g`.
    pub memory: Option<String>,
    /// Finds the cheapest cluster that finishes within this time, such as `20m`.
    pub deadline: Option<Written>,
    /// The input against the recorded one: 3 is three times as much.
    pub data: Option<Written>,
    /// Other runs of the same job to learn from: logs, or folders of them.
    pub history: Vec<PathBuf>,
    /// Faults to replay without: `skew`, `gc`, `failures` or `driver`; `skew=3,7` for those stages alone.
    pub fix: Vec<String>,
    /// Other task counts for stages, such as `3=800` or `all=800`.
    pub partitions: Vec<String>,
    /// Replays under dynamic allocation with this minimum.
    pub min_executors: Option<u32>,
    /// Replays under dynamic allocation with this many at the start.
    pub initial_executors: Option<u32>,
    /// Replays under dynamic allocation with this idle timeout.
    pub idle_timeout: Option<Written>,
}

impl SimulateArguments {
    /// The question that they stand for.
    pub fn question(&self) -> Result<Question, RequestError> {
        let fixes = all("fix", &self.fix, values::fixes)?.into_iter().flatten();
        Ok(Question {
            executors: all("executors", &self.executors, values::executors)?,
            cores: self.cores,
            heap: one("memory", &self.memory, values::heap)?,
            data: one("data", &self.data, values::factor)?,
            history: self.history.clone(),
            fixes: fixes.chain(all("partitions", &self.partitions, values::partitions)?).collect(),
            allocation: AllocationOverrides {
                min_executors: self.min_executors,
                initial_executors: self.initial_executors,
                idle_timeout: one("idle_timeout", &self.idle_timeout, values::duration)?,
                ..AllocationOverrides::default()
            },
            deadline: one("deadline", &self.deadline, values::positive_duration)?,
            ..Question::default()
        })
    }
}

/// What to make least.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Least {
    /// The least time at no more cost
    Time,
    /// The least cost, however long it takes
    Cost,
}

/// What to tune for: at most one of `goal`, `deadline` and `save`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TuneArguments {
    /// By default `time`.
    pub goal: Option<Least>,
    /// Finds the least cost that finishes within this time, such as `20m`.
    pub deadline: Option<Written>,
    /// Finds the least time at a cost that is lower by this share, such as `30%`.
    pub save: Option<Written>,
    /// The input against the recorded one: 3 is three times as much.
    pub data: Option<Written>,
    /// Other runs of the same job to learn from: logs, or folders of them.
    pub history: Vec<PathBuf>,
}

impl TuneArguments {
    /// The request that they stand for.
    pub fn request(&self) -> Result<TuneRequest, RequestError> {
        let goals = [
            self.goal.map(Goal::from),
            one("deadline", &self.deadline, values::positive_duration)?.map(Goal::Deadline),
            one("save", &self.save, parse::percentage)?.map(Goal::Save),
        ];
        let goal = goals.into_iter().flatten().at_most_one();
        let goal = goal.map_err(|_| RequestError::Invalid("give only one of goal, deadline and save".to_owned()))?;
        let data = one("data", &self.data, values::factor)?;
        Ok(TuneRequest { goal: goal.unwrap_or_default(), data, history: self.history.clone() })
    }
}

impl From<Least> for Goal {
    fn from(least: Least) -> Self {
        match least {
            Least::Time => Self::Time,
            Least::Cost => Self::Cost,
        }
    }
}

/// A kind of part of a run.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Part {
    /// A stage's percentiles, slowest tasks, operators and failures
    Stage,
    /// A job's stages and failures
    Job,
    /// An executor's stages, slowest tasks, memory and failures
    Executor,
    /// A query's plan as a tree, with rows, bytes and time
    Query,
    /// Everything that was read and written
    Tables,
    /// Every Spark setting
    #[value(alias = "settings")]
    Config,
    /// Each group of errors with its stack trace
    #[value(alias = "failures")]
    Errors,
}

/// The part of a run to show.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ShowArguments {
    /// What to show.
    pub part: Part,
    /// Spark's id of the stage, job, executor or query.
    pub id: Option<Written>,
}

impl ShowArguments {
    /// The subject that they stand for.
    pub fn subject(&self) -> Result<Subject, RequestError> {
        let missing = || RequestError::Invalid("give its id too, as in `stage 8`".to_owned());
        let id = || self.id.as_ref().map(|id| id.to_string().trim().to_owned()).ok_or_else(missing);
        let no_number = |_| RequestError::Invalid("the id must be a whole number".to_owned());
        let subject = match self.part {
            // The report writes a retry as `8.1`, and every attempt is shown.
            Part::Stage => {
                Subject::Stage(StageId(id()?.split('.').next().unwrap_or_default().parse().map_err(no_number)?))
            }
            Part::Job => Subject::Job(JobId(id()?.parse().map_err(no_number)?)),
            Part::Query => Subject::Query(QueryId(id()?.parse().map_err(no_number)?)),
            Part::Executor => Subject::Executor(id()?),
            Part::Tables => Subject::Tables,
            Part::Config => Subject::Config,
            Part::Errors => Subject::Errors,
        };
        if self.id.is_some() && matches!(subject, Subject::Tables | Subject::Config | Subject::Errors) {
            return Err(RequestError::Invalid(format!("`{subject}` takes no id")));
        }
        Ok(subject)
    }
}

/// What the gate holds a run to. `off` lifts a budget of the settings file.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LimitArguments {
    /// Wall time, such as `10m`.
    pub max_wall: Option<Written>,
    /// Allocated core-hours.
    pub max_core_hours: Option<Written>,
    /// The cost in money, at the prices given.
    pub max_cost: Option<Written>,
    /// The idle share of allocated core time, such as `40%`.
    pub max_wasted: Option<Written>,
    /// Garbage collection's share of task time.
    pub max_gc: Option<Written>,
    /// Any stage's slowest task against its median, such as `4x`.
    pub max_skew: Option<Written>,
    /// Spill to disk, such as `10g`.
    pub max_spill: Option<Written>,
    /// Failed task attempts.
    pub max_failed_tasks: Option<Written>,
    /// Rules that must have no finding, such as `data-skew`.
    pub deny: Vec<String>,
    /// The growth over the baselines that passes, for the same amount of data. By default `10%`.
    pub max_regression: Option<Written>,
    /// Checks against the baselines that only warn, such as `wall` or `shuffle`.
    pub allow: Vec<String>,
}

impl LimitArguments {
    /// The limits that they stand for.
    pub fn limits(&self) -> Result<Limits, RequestError> {
        let single = [
            ("max_wall", &self.max_wall),
            ("max_core_hours", &self.max_core_hours),
            ("max_cost", &self.max_cost),
            ("max_wasted", &self.max_wasted),
            ("max_gc", &self.max_gc),
            ("max_skew", &self.max_skew),
            ("max_spill", &self.max_spill),
            ("max_failed_tasks", &self.max_failed_tasks),
            ("max_regression", &self.max_regression),
        ];
        let single = single.map(|(name, value)| (name, value.iter().map(Written::to_string).collect_vec()));
        let mut limits = Limits::default();
        for (name, texts) in single.into_iter().chain([("deny", self.deny.clone()), ("allow", self.allow.clone())]) {
            let texts = texts.iter().map(String::as_str).collect_vec();
            if !texts.is_empty() {
                limits.set(name, &texts).map_err(|problem| invalid(name, &texts.join(","), problem))?;
            }
        }
        Ok(limits)
    }
}

/// Which applications count.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FilterArguments {
    /// Those that started then or later: `2027-01-02T09:00` in UTC, or `7d` for so long ago.
    pub since: Option<String>,
    /// Those that started before then. A date without a time includes that day.
    pub until: Option<String>,
    /// Those whose name holds one of these texts, or matches it where it has a `*`.
    pub name: Vec<String>,
    /// Those of these users.
    pub user: Vec<String>,
    /// Logs of at least this size as stored, such as `10m`.
    pub min_size: Option<String>,
    /// Logs of at most this size as stored, such as `2g`.
    pub max_size: Option<String>,
}

/// The same for a batch, which reads whole logs and so knows their status.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BatchFilterArguments {
    /// What a log's start tells.
    #[serde(flatten)]
    pub opening: FilterArguments,
    /// Logs that are `ok`, `partial` or `unreadable`.
    pub status: Vec<String>,
}

impl BatchFilterArguments {
    /// The filter that they stand for.
    pub fn filter(&self) -> Result<Filter, RequestError> {
        Ok(Filter { statuses: all("status", &self.status, values::status)?, ..self.opening.filter()? })
    }
}

impl FilterArguments {
    /// The filter that they stand for.
    pub fn filter(&self) -> Result<Filter, RequestError> {
        Ok(Filter {
            since: one("since", &self.since, values::since)?,
            until: one("until", &self.until, values::until)?,
            names: all("name", &self.name, values::name)?,
            users: all("user", &self.user, values::name)?,
            statuses: Vec::new(),
            min_size: one("min_size", &self.min_size, values::size)?,
            max_size: one("max_size", &self.max_size, values::size)?,
        })
    }
}

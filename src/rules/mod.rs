//! Finds what to fix, prices each fix by replaying the run without the fault, and ranks them.

mod advice;
mod context;
mod cures;
mod effects;
mod example;
mod failures;
mod finding;
mod joins;
mod plans;
mod pricing;
mod ranking;
mod repeated_work;
mod settings;
mod stage_view;
mod switches;
mod task_count;

mod cache_misfit;
mod cold_start;
mod cross_join;
mod data_skew;
mod driver_bound;
mod executor_churn;
mod executor_loss;
mod exploding_join;
mod gc;
mod heavy_shuffle;
mod huge_partitions;
mod idle_executors;
mod idle_session;
mod large_results;
mod locality;
mod low_cpu;
mod low_parallelism;
mod memory_oversized;
mod memory_pressure;
mod missed_broadcast;
mod needless_shuffle;
mod out_of_memory;
mod oversized_broadcast;
mod plan_smells;
mod python_udf;
mod query_loop;
mod repeated_scan;
mod risky_settings;
mod schema_inference;
mod slow_host;
mod slow_planning;
mod small_files;
mod speculation_waste;
mod spill;
mod state_growth;
mod straggler;
mod stream_behind;
mod stuck_tasks;
mod task_failures;
mod task_overhead;
mod tiny_tasks;
mod unpruned_scan;
mod unused_cache;

use advice::Advice;
pub(crate) use context::round_up_memory;
use context::{Candidate, Cause, Context, Saving, Spread};
pub use effects::effects_of;
pub use example::{Example, Language};
pub use finding::{Finding, FindingKind};
use plans::OperatorView;
use rayon::prelude::*;
pub use settings::{RuleError, RuleSettings};
use stage_view::StageView;

use crate::analysis::Analysis;
use crate::simulation::{Estimate, PastRun, Simulator};
use crate::spark::SettingChange;

/// A kind of finding: its manual page, its thresholds and its check.
pub struct Rule {
    pub id: &'static str,
    pub summary: &'static str,
    /// The paragraphs of its page, in Markdown.
    pub meaning: &'static str,
    pub fix: &'static str,
    pub pricing: &'static str,
    /// What happened when its advice was applied on real Spark. `None` if it has not been.
    pub tried: Option<&'static str>,
    pub thresholds: &'static [Threshold],
    check: fn(&Context) -> Vec<Candidate>,
}

/// A number that `emberlens.toml` can change.
pub struct Threshold {
    pub name: &'static str,
    pub default: f64,
    pub meaning: &'static str,
}

impl Threshold {
    fn is_share(&self) -> bool {
        self.name.ends_with("-share")
    }
}

/// Where two rules would explain the same stage, the earlier one has it.
pub static RULES: &[&Rule] = &[
    &out_of_memory::RULE,
    &executor_loss::RULE,
    &task_failures::RULE,
    &stuck_tasks::RULE,
    &large_results::RULE,
    &oversized_broadcast::RULE,
    &memory_pressure::RULE,
    &stream_behind::RULE,
    &state_growth::RULE,
    &cache_misfit::RULE,
    &schema_inference::RULE,
    &query_loop::RULE,
    &slow_planning::RULE,
    &slow_host::RULE,
    &cross_join::RULE,
    &exploding_join::RULE,
    &small_files::RULE,
    &data_skew::RULE,
    &low_parallelism::RULE,
    &unused_cache::RULE,
    &unpruned_scan::RULE,
    &needless_shuffle::RULE,
    &tiny_tasks::RULE,
    &python_udf::RULE,
    &repeated_scan::RULE,
    &missed_broadcast::RULE,
    &spill::RULE,
    &gc::RULE,
    &straggler::RULE,
    &heavy_shuffle::RULE,
    &task_overhead::RULE,
    &locality::RULE,
    &huge_partitions::RULE,
    &low_cpu::RULE,
    &plan_smells::RULE,
    &driver_bound::RULE,
    &cold_start::RULE,
    &idle_session::RULE,
    &idle_executors::RULE,
    &memory_oversized::RULE,
    &executor_churn::RULE,
    &speculation_waste::RULE,
    &risky_settings::RULE,
];

/// The rules that need no more than a Sparklens summary has.
static FOR_SUMMARIES: [&str; 2] = [driver_bound::RULE.id, idle_executors::RULE.id];

/// The rule with this id, however it is capitalized and whether with hyphens or underscores.
pub fn rule(id: &str) -> Result<&'static Rule, RuleError> {
    let wanted = crate::words::plain_key(id);
    RULES.iter().copied().find(|rule| rule.id == wanted).ok_or_else(|| RuleError::UnknownRule(id.to_owned()))
}

/// What the rules may use besides the run itself.
#[derive(Clone, Copy, Default)]
pub struct Inputs<'a> {
    pub simulator: Option<&'a Simulator<'a>>,
    /// The fewest executors that keep the run's time, if the log can support such advice.
    pub smaller: Option<(u32, Estimate)>,
    /// Other runs of the same job.
    pub past_runs: &'a [PastRun],
}

/// What the rules make of a run.
#[derive(Default)]
pub struct Review {
    /// Most valuable first.
    pub findings: Vec<Finding>,
    /// Most promising first. Some belong to findings that are too small by themselves, or that another explains.
    pub proposals: Vec<Proposal>,
}

/// Settings that a rule would change together.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub rule: &'static str,
    pub kind: FindingKind,
    pub changes: Vec<SettingChange>,
    /// What they do, as a clause.
    pub effect: String,
}

pub fn review(analysis: &Analysis, inputs: &Inputs, settings: &RuleSettings) -> Review {
    let language = Language::of(analysis.run);
    let check = |&rule: &&'static Rule| (rule, (rule.check)(&Context { analysis, inputs, language, rule, settings }));
    let has_evidence = |rule: &Rule| !analysis.run.damage.is_summary || FOR_SUMMARIES.contains(&rule.id);
    let candidates = RULES.par_iter().filter(|rule| settings.is_on(rule) && has_evidence(rule)).map(check).collect();
    ranking::rank(analysis, inputs.simulator, settings, candidates)
}

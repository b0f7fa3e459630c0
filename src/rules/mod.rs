//! Finds what to fix, prices each fix by replaying the run without the fault, and ranks them.

mod context;
mod finding;
mod plans;
mod ranking;
mod settings;
mod stage_view;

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
mod out_of_memory;
mod oversized_broadcast;
mod plan_smells;
mod python_udf;
mod repeated_scan;
mod risky_settings;
mod slow_host;
mod small_files;
mod speculation_waste;
mod spill;
mod state_growth;
mod straggler;
mod stream_behind;
mod task_failures;
mod task_overhead;
mod tiny_tasks;
mod unpruned_scan;

use context::{Candidate, Context, Saving};
pub use finding::{Finding, FindingKind};
use plans::OperatorView;
use rayon::prelude::*;
pub use settings::{RuleError, RuleSettings};
use stage_view::StageView;

use crate::analysis::Analysis;
use crate::simulation::{Estimate, Simulator};

/// A kind of finding: its manual page, its thresholds and its check.
pub struct Rule {
    pub id: &'static str,
    pub summary: &'static str,
    /// The paragraphs of its page, in Markdown.
    pub meaning: &'static str,
    pub fix: &'static str,
    pub pricing: &'static str,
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
    &large_results::RULE,
    &oversized_broadcast::RULE,
    &memory_pressure::RULE,
    &stream_behind::RULE,
    &state_growth::RULE,
    &slow_host::RULE,
    &data_skew::RULE,
    &small_files::RULE,
    &tiny_tasks::RULE,
    &cross_join::RULE,
    &exploding_join::RULE,
    &low_parallelism::RULE,
    &spill::RULE,
    &gc::RULE,
    &straggler::RULE,
    &python_udf::RULE,
    &missed_broadcast::RULE,
    &repeated_scan::RULE,
    &unpruned_scan::RULE,
    &heavy_shuffle::RULE,
    &task_overhead::RULE,
    &locality::RULE,
    &huge_partitions::RULE,
    &low_cpu::RULE,
    &plan_smells::RULE,
    &cache_misfit::RULE,
    &driver_bound::RULE,
    &cold_start::RULE,
    &idle_session::RULE,
    &idle_executors::RULE,
    &memory_oversized::RULE,
    &executor_churn::RULE,
    &speculation_waste::RULE,
    &risky_settings::RULE,
];

/// The rule with this id, however it is capitalized and whether with hyphens or underscores.
pub fn rule(id: &str) -> Result<&'static Rule, RuleError> {
    let wanted = crate::words::plain_key(id);
    RULES.iter().copied().find(|rule| rule.id == wanted).ok_or_else(|| RuleError::UnknownRule(id.to_owned()))
}

/// The findings, most valuable first. `smaller` is the fewest executors that keep the run's time, with their estimate.
pub fn findings(
    analysis: &Analysis,
    simulator: Option<&Simulator>,
    smaller: Option<(u32, Estimate)>,
    settings: &RuleSettings,
) -> Vec<Finding> {
    let check = |&rule: &&'static Rule| (rule, (rule.check)(&Context { analysis, rule, settings, smaller }));
    let candidates = RULES.par_iter().filter(|rule| settings.is_on(rule)).map(check).collect();
    ranking::rank(analysis, simulator, settings, candidates)
}

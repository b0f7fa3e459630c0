//! Finds what to fix, prices each fix by replaying the run without the fault, and ranks them.

mod context;
mod finding;
mod plans;
mod ranking;
mod settings;
mod stage_view;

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

/// Declares each rule's module and lists it in [`RULES`].
macro_rules! rules {
    ($($module:ident)*) => {
        $(mod $module;)*

        /// Where two rules would explain the same stage, the earlier one has it.
        pub static RULES: &[&Rule] = &[$(&$module::RULE),*];
    };
}

rules! {
    out_of_memory executor_loss task_failures large_results oversized_broadcast memory_pressure stream_behind state_growth
    slow_host data_skew small_files tiny_tasks cross_join exploding_join low_parallelism spill gc straggler
    python_udf missed_broadcast repeated_scan unpruned_scan heavy_shuffle task_overhead locality
    huge_partitions low_cpu plan_smells cache_misfit
    driver_bound cold_start idle_session idle_executors memory_oversized executor_churn speculation_waste risky_settings
}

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

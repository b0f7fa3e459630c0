//! What each finding's fix saves in cores, memory, nodes and money.

use crate::analysis::Analysis;
use crate::rules::Finding;
use crate::simulation::{Scenario, Size};
use crate::sizing::{Cost, Prices};

/// `smaller` is the run on the fewest executors that keep its time.
pub(super) fn price(findings: &mut [Finding], analysis: &Analysis, smaller: Option<(&Scenario, u32)>, prices: Prices) {
    let today = Cost::recorded(analysis, prices);
    for finding in findings {
        let saves = match (smaller, finding.saves_core_ms) {
            // Nodes go only as a whole.
            (Some((scenario, executors)), _) if finding.rule == "idle-executors" => {
                let after = Cost::of(scenario, Size { executors, cores: None }, prices);
                Some(today.combined(after, |today, after| (today - after).max(0.0)))
            }
            (_, Some(core_time)) => {
                let sooner = finding.saves_ms.unwrap_or_default().share_of(analysis.wall());
                let driver_hours = today.driver_hours.map(|hours| hours * sooner);
                Some(Cost { driver_hours, ..today.scaled(core_time.share_of(analysis.accounts.available).min(1.0)) })
            }
            _ => finding.saves_memory_share.map(|share| Cost { gb_hours: today.gb_hours * share, ..today.scaled(0.0) }),
        };
        finding.saves_cost = saves.map(|saves| saves.priced(prices));
    }
}

//! Which operator of a plan each stage's time belongs to.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::PlanLine;
use crate::timeline::{Codegen, Operator, Query};
use crate::units::Millis;

/// An operator's own timer explains a stage with this share of its longest timing.
const OWN_SHARE: f64 = 0.5;
/// Pipelines that run inside each other take about as long as the outermost.
const NESTED_SHARE: f64 = 0.8;

struct Timing<'a> {
    time: Millis,
    /// For a pipeline, the one of its operators that put out most rows.
    operator: &'a PlanLine,
    is_own: bool,
}

/// Times by position in the plan.
pub(super) fn counted(query: &Query, lines: &[PlanLine]) -> BTreeMap<usize, Millis> {
    let members = lines.iter().filter(|line| line.pipeline.is_some()).into_group_map_by(|line| line.pipeline);
    let timings = query.plan.iter().zip(lines).flat_map(|(operator, line)| {
        let own = line.time_ms.map(|time| Timing { time, operator: line, is_own: true });
        let of_pipeline = operator.metric(Operator::PIPELINE_TIME).filter(|_| operator.codegen == Codegen::Top);
        let of_pipeline = of_pipeline.and_then(|time| {
            // Of equals, the last is nearest to where the rows arise.
            let busiest = members.get(&line.pipeline)?.iter().max_by_key(|member| member.rows)?;
            Some(Timing { time: Millis(time), operator: busiest, is_own: false })
        });
        own.into_iter().chain(of_pipeline).map(|timing| (line.stages.first().ok_or(line.id), timing))
    });
    let stages = timings.into_group_map().into_values().filter_map(|timings| {
        let longest = timings.iter().map(|timing| timing.time).max().filter(|&time| time > Millis::ZERO)?;
        let reaching = |share| timings.iter().filter(move |timing| timing.time >= longest.scaled(share));
        let own = reaching(OWN_SHARE).filter(|timing| timing.is_own).max_by_key(|timing| timing.time);
        let chosen = own.or_else(|| reaching(NESTED_SHARE).max_by_key(|timing| timing.operator.rows))?;
        Some((chosen.operator.id, longest))
    });
    stages.into_grouping_map().max().into_iter().collect()
}

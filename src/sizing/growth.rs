//! What stops fitting when the data grows.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SizeSweep;
use crate::analysis::table_of;
use crate::spark::settings::BROADCAST_THRESHOLD;
use crate::timeline::operators::Role;
use crate::units::{Bytes, StageId};
use crate::words::{count, list};

const MAX_STAGES_NAMED: usize = 5;
/// Spark refuses a larger broadcast.
const MAX_BROADCAST: Bytes = Bytes::gib(8);

/// A limit that more data would pass.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Limitation {
    /// Which limit.
    pub kind: LimitationKind,
    /// The stages that would meet it.
    pub stages: Vec<StageId>,
    /// The same as a sentence.
    pub message: String,
}

/// A kind of limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LimitationKind {
    /// Tasks would write to disk what no longer fits their memory.
    Spill,
    /// A table would be too large to broadcast.
    Broadcast,
    /// The cached data would not fit.
    Cache,
}

impl SizeSweep<'_> {
    pub fn limitations(&self) -> Vec<Limitation> {
        if self.scenario.data <= 1.0 {
            return Vec::new();
        }
        [self.spill(), self.cache()].into_iter().flatten().chain(self.broadcasts()).collect()
    }

    fn spill(&self) -> Option<Limitation> {
        let (analysis, size) = (self.analysis(), self.size(self.analysis().accounts.peak_executors));
        let stages =
            self.scenario.shifts(size).spilling.into_iter().map(|stage| analysis.run.stages[stage].id).collect_vec();
        let message = format!(
            "Stage {} would start to spill. More partitions or a larger heap prevent that.",
            list(&stages, MAX_STAGES_NAMED)
        );
        (!stages.is_empty()).then_some(Limitation { kind: LimitationKind::Spill, stages, message })
    }

    fn cache(&self) -> Option<Limitation> {
        let (analysis, size) = (self.analysis(), self.size(self.analysis().accounts.peak_executors));
        let (storage, needed) = self.scenario.storage(size);
        let stages = analysis.caches.reads.keys().map(|&stage| analysis.run.stages[stage].id).collect_vec();
        let message = format!(
            "The cache would overflow: it needs {needed} of storage memory and has {storage}. That slows {}.",
            count(stages.len() as u64, "stage")
        );
        (needed > storage).then_some(Limitation { kind: LimitationKind::Cache, stages, message })
    }

    /// Spark decides by its estimate of a table, which is no more than the size of its files.
    fn broadcasts(&self) -> Vec<Limitation> {
        let (run, data) = (self.analysis().run, self.scenario.data);
        let joins = run.queries.iter().flat_map(|query| query.plan.iter().map(move |join| (query, join)));
        let outgrown = joins.filter(|(_, join)| join.role == Role::BroadcastJoin).filter_map(|(query, join)| {
            let is_broadcast = |&input: &usize| query.below(join, input).any(|below| below.name.starts_with("BroadcastExchange"));
            let (side, stage) = ((0..2).find(is_broadcast)?, &run.stages[*join.stages.first()?]);
            let scan = query.source_of(join, side)?;
            let (files, threshold) = (scan.files_read()?.1, run.conf_for(stage).get(&BROADCAST_THRESHOLD));
            let built = query.below(join, side).find_map(|below| below.data_size())?.scaled(data);
            let table = table_of(scan)?;
            let message = if files <= threshold && files.scaled(data) > threshold {
                format!("If {table} grows too, it may pass the broadcast threshold of {threshold}. The join in stage {} would then shuffle, which is not in the estimate.", stage.id)
            } else if built > MAX_BROADCAST.min(self.scenario.memory().heap.per(2)) {
                format!("If {table} grows too, its broadcast in stage {} takes {built}, which is too much.", stage.id)
            } else {
                return None;
            };
            Some((table, Limitation { kind: LimitationKind::Broadcast, stages: vec![stage.id], message }))
        });
        outgrown
            .unique_by(|(table, _)| table.clone())
            .map(|(_, limitation)| limitation)
            .take(MAX_STAGES_NAMED)
            .collect()
    }
}

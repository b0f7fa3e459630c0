//! How the data and the cluster differ from the baseline's, which is no one's fault.

use super::RegressionCheck;
use crate::compare::{Attribution, Cause};
use crate::gate::DEFAULT_MAX_REGRESSION;
use crate::units::Millis;
use crate::words::{list, percent, signed, times};

impl RegressionCheck<'_> {
    /// What moved time or cost, where nothing is to blame.
    pub(in crate::gate) fn benign_cause(&self) -> Option<Cause> {
        let (pairing, Attribution { wall, is_same_cluster, .. }) = self.typical();
        let data = self.has_other_input().then_some((wall.data_ms.unsigned_abs(), Cause::Data));
        let cluster = (!is_same_cluster).then_some((wall.cluster_ms.unwrap_or(0).unsigned_abs(), Cause::Cluster));
        let is_comparable = pairing.work.iter().any(|pair| pair.before.is_some() && pair.after.is_some());
        cluster.into_iter().chain(data).max().map(|(_, cause)| cause).filter(|_| is_comparable)
    }

    fn has_other_input(&self) -> bool {
        let growth = self.typical().0.input_growth;
        growth.is_some_and(|growth| growth.max(1.0 / growth) > 1.0 + DEFAULT_MAX_REGRESSION)
    }

    /// What a reader should know even if every check passes.
    pub(in crate::gate) fn notes(&self) -> Vec<String> {
        let (pairing, Attribution { wall, core_time, is_same_cluster, .. }) = self.typical();
        let mut notes = Vec::new();
        if !self.outliers.is_empty() {
            let sources = list(self.outliers.iter().map(|run| &run.source), 3);
            notes.push(format!("Left out for moving far more data than the other baselines: {sources}."));
        }
        if let Some(growth) = pairing.input_growth.filter(|_| self.has_other_input()) {
            let size = if growth > 1.0 { times(growth) } else { format!("{} of", percent(growth)) };
            let effect = (!self.is_local()).then(|| format!(", which explains {} of wall time", signed(wall.data_ms)));
            notes.push(format!("The input is {size} the baseline's{}.", effect.unwrap_or_default()));
        }
        if !is_same_cluster {
            let effect = match wall.cluster_ms.zip(core_time.cluster_ms) {
                Some((wall, cost)) => {
                    let share = percent(Millis(cost.unsigned_abs()).share_of(core_time.before_ms));
                    let way = if cost > 0 { "more" } else { "fewer" };
                    format!("which explains {} of its {} and {share} {way} core-hours", signed(wall), self.run.wall_ms)
                }
                None => "and the run cannot be replayed there, so task time stands in for wall time".to_owned(),
            };
            notes.push(format!(
                "The cluster is {} and the baseline's was {}, {effect}.",
                self.run.cluster, pairing.before.cluster
            ));
        }
        notes
    }
}

//! The same files are read again and again.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Candidate, Context, OperatorView, Rule, Saving, Threshold};
use crate::analysis::table_of;
use crate::simulation::{Change, TaskChange};
use crate::units::{Bytes, Millis};
use crate::words::{count, list};

pub(super) static RULE: Rule = Rule {
    id: "repeated-scan",
    summary: "The same files are read again and again.",
    meaning: "Several scans read the same columns of the same files with the same filters. A DataFrame is computed \
        anew for each action unless it is persisted.",
    fix: "Persist it before its first use, or get all the answers from one query.",
    pricing: "Every scan but the first loses the time that Spark measured for it. Text formats have no such \
        metric, and lose half of their stage.",
    thresholds: &[MIN_SCANS],
    check,
};

const MIN_SCANS: Threshold =
    Threshold { name: "min-scans", default: 2.0, meaning: "How often the same scan must run." };

fn check(context: &Context) -> Vec<Candidate> {
    let scans = context.operators(|name| name.starts_with("Scan ")).into_iter().filter_map(|view| {
        let size = view
            .operator
            .metric("size of files read")
            .filter(|_| context.analysis.run.jobs[view.stage.stage.job].batch.is_none())?;
        // Columns get new ids in each query.
        let shape = view
            .operator
            .description
            .split('#')
            .map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit()))
            .join("");
        Some(((shape, view.operator.location.clone()?, size, view.operator.rows()), view))
    });
    let mut groups: BTreeMap<_, Vec<OperatorView>> = BTreeMap::new();
    scans.for_each(|(key, view)| groups.entry(key).or_default().push(view));
    let repeated = groups.into_iter().filter(|(_, scans)| scans.len() as f64 >= context.threshold(&MIN_SCANS).max(2.0));
    let candidates = repeated.map(|((_, _, size, _), scans)| {
        let (mut changes, mut bound) = (Vec::new(), Millis::ZERO);
        for OperatorView { operator, stage, .. } in &scans[1..] {
            let share =
                operator.metric("scan time").map_or(Some(0.5), |time| stage.stats.share(Millis(time))).unwrap_or(0.0);
            changes.push(Change::Tasks(vec![stage.position], TaskChange::Shorten(share)));
            bound += stage.stage.span.length().scaled(share);
        }
        let table = table_of(scans[0].operator).unwrap_or_else(|| "one table".to_owned());
        Candidate {
            cause: Some(table.clone()),
            title: format!("Reading {table} {}", count(scans.len() as u64, "time")),
            stages: scans[1..].iter().map(|scan| scan.stage.position).collect(),
            evidence: format!(
                "Stages {} each scan the same {}.",
                list(scans.iter().map(|scan| scan.stage.stage.id), 4),
                Bytes(size)
            ),
            advice: "persist it before its first use, or get all the answers from one query.".to_owned(),
            saving: Saving::Replay(changes, bound),
            explains_stages: false,
            ..scans[1].name("", scans[1].stage.candidate(""))
        }
    });
    candidates.collect()
}

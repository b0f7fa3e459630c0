//! The answer to `tune`.

use itertools::Itertools;

use super::cells::{self, optional};
use super::document::{Block, Document};
use super::simulation::history;
use super::summary::item_with_evidence;
use super::table::Table;
use crate::report::{Prediction, Tuning};
use crate::timeline::Outcome;
use crate::words::{amount, count, number};

/// The settings to ship, what they will do, and the changes that need code.
pub fn tuning(tuning: &Tuning) -> Document {
    let mut page = Document::default();
    let subject = cells::subject(&tuning.application, &tuning.cluster, tuning.recorded_ms);
    page.push(Block::Lead { verdict: tuning.verdict.clone(), subject });
    let settings = tuning.settings.iter().map(|setting| format!("{}={}", setting.key, setting.value)).collect_vec();
    page.conf(&settings);
    if let Some(workers) = tuning.workers {
        page.paragraph(format!("Run it on {}.", count(workers.into(), "worker")));
    }
    for same in tuning.settings.chunk_by(|a, b| a.why == b.why) {
        let was = |setting: &crate::report::TunedSetting| {
            format!("{} (was {})", setting.key, setting.was.as_deref().unwrap_or("not set"))
        };
        page.paragraph(format!("{}: {}.", same.iter().map(was).join(", "), same[0].why));
    }

    let today = tuning.data.map_or("Today".to_owned(), |data| format!("With {data}x the data"));
    let is_changed = !settings.is_empty() || tuning.workers.is_some();
    let is_whole = tuning.application.complete && tuning.application.outcome != Outcome::Failed;
    if is_whole && (is_changed || tuning.data.is_some()) {
        let tuned = is_changed.then(|| row("With these settings", tuning.predicted));
        let rows = [row(&today, tuning.today)].into_iter().chain(tuned);
        page.table(None, Table::new(&["<Run", "Executors", "Time", "Range", "Core-h", "GB-h", "Cost", "<Note"], rows));
    }
    for limitation in &tuning.limitations {
        page.paragraph(&limitation.message);
    }
    if !tuning.code_changes.is_empty() {
        let items = tuning.code_changes.iter().map(|finding| item_with_evidence(finding, true)).collect();
        page.push(Block::Ranking { figure: "Saves".to_owned(), title: "Changes that need code".to_owned(), items });
    }
    history(&mut page, &tuning.history);
    for warning in &tuning.warnings {
        page.warning(warning);
    }
    page
}

fn row(name: &str, run: Prediction) -> [String; 8] {
    [
        name.to_owned(),
        number(run.executors.into()),
        run.wall_ms.to_string(),
        format!("{} - {}", run.low_ms, run.high_ms),
        amount(run.cost.core_hours),
        amount(run.cost.gb_hours),
        optional(cells::money(run.cost)),
        optional((!run.reliable).then_some("unreliable")),
    ]
}

//! Time and cost against cluster size, as two columns of bars.

use itertools::Itertools;

use crate::report::Row;
use crate::words::number;

const BAR: usize = 32;
const MAX_ROWS: usize = 12;

/// `None` for fewer than three sizes, which make no curve.
pub(super) fn plot(rows: &[Row], by_cores: bool) -> Option<Vec<String>> {
    let size = |row: &Row| if by_cores { row.cores_per_executor } else { row.executors };
    let rows = rows.iter().unique_by(|row| size(row)).collect_vec();
    let (time, cost) = (|row: &Row| row.wall_ms.as_f64(), |row: &Row| row.cost.money.unwrap_or(row.cost.core_hours));
    let bar = |row: &Row, value: &dyn Fn(&Row) -> f64| {
        let most = rows.iter().map(|row| value(row)).fold(f64::MIN_POSITIVE, f64::max);
        (if row.recorded { "#" } else { "=" }).repeat((value(row) / most * BAR as f64).ceil() as usize)
    };
    let shown = rows.iter().step_by(rows.len().div_ceil(MAX_ROWS).max(1));
    let lines =
        shown.map(|row| format!("{:>7} |{:BAR$} |{}", number(size(row).into()), bar(row, &time), bar(row, &cost)));
    (rows.len() >= 3).then(|| [format!("{:>7}  {:BAR$}  Cost", "", "Time")].into_iter().chain(lines).collect())
}

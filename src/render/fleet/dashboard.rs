//! The fleet report as one page, which links to the page of each application.

use std::io::{self, Write};

use super::summary::{self, runs, saving};
use super::tables::Tables;
use crate::fleet::FleetReport;
use crate::render::cells::optional;
use crate::render::table::{Cell, Table};

/// More would make the page slow to open. CSV and JSON have every row.
const ROWS: usize = 1000;
const CHANGES: usize = 20;

/// Writes a batch as one HTML page, with `top` rows in each table.
///
/// `pages` is the path from this page to the folder of the applications' pages: empty, or ending in `/`.
pub fn fleet_dashboard(report: &FleetReport, pages: &str, top: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
    let (mut page, tables) = (summary::head(report), Tables { report, pages });
    let changes = report.changes.iter().take(top.unwrap_or(CHANGES)).map(|change| {
        let texts = [
            optional(change.user.as_ref()),
            runs(change),
            format!("{} [{}]", change.title, change.rule),
            change.advice.clone(),
        ];
        [saving(change).into(), tables.link(&change.job, &change.report)].into_iter().chain(texts.map(Cell::from))
    });
    let changes = Table::new(&["Saves", "<Job", "<User", "<Seen in", "<Finding", "<Try"], changes);
    page.table(Some(&summary::changes_title(&report.changes)), changes);
    for section in tables.all(top.unwrap_or(ROWS)) {
        page.table(Some(&section.heading), section.table);
    }
    summary::problems(&mut page, report, top.unwrap_or(ROWS));
    page.write_html("Spark fleet report", out)
}

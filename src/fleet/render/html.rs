//! The fleet report as one page, which links to the page of each application.

use std::io::{self, Write};

use super::summary::{self, runs, saving};
use super::tables::{self, Section};
use crate::fleet::FleetReport;
use crate::render::Document;
use crate::render::cells::optional;
use crate::render::html::{Cell, HtmlTable, Page};

/// More would make the page slow to open. CSV and JSON have every row.
const ROWS: usize = 1000;
const CHANGES: usize = 20;

/// `pages` is the path from this page to the folder of the applications' pages: empty, or ending in `/`.
pub fn dashboard(report: &FleetReport, pages: &str, top: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
    let link = |cell: Cell, page: Option<&str>| match page {
        Some(page) => cell.linked(&format!("{pages}{page}")),
        None => cell,
    };
    let changes = report.changes.iter().take(top.unwrap_or(CHANGES)).map(|change| {
        let job = link(Cell::new(&change.job), change.report.as_deref());
        let texts = [
            optional(change.user.as_ref()),
            runs(change),
            format!("{} [{}]", change.title, change.rule),
            change.advice.clone(),
        ];
        [Cell::new(saving(change)), job].into_iter().chain(texts.map(Cell::new))
    });
    let mut page = Page::new("Spark fleet report");
    page.document(&summary::head(report));
    page.table(
        &summary::changes_title(&report.changes),
        HtmlTable::new(&["Saves", "<Job", "<User", "<Seen in", "<Finding", "<Try"], changes),
    );
    for Section { heading, table, pages, histories } in tables::all(report, top.unwrap_or(ROWS)) {
        let trend = table.columns.iter().position(|(heading, _)| heading == tables::TREND);
        let mut table = HtmlTable::from(&table);
        for (at, row) in table.rows.iter_mut().enumerate() {
            if let Some((column, history)) = trend.zip(histories.get(at)) {
                row[column] = std::mem::take(&mut row[column]).with_sparkline(history);
            }
            let name = row.pop().map(|name| link(name, pages.get(at).copied().flatten()));
            row.extend(name);
        }
        page.table(&heading, table);
    }
    let mut problems = Document::default();
    summary::problems(&mut problems, report, top.unwrap_or(ROWS));
    page.document(&problems).write(out)
}

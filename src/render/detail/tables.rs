//! What a run read and wrote.

use itertools::Itertools;

use super::Page;
use crate::render::cells::optional;
use crate::render::document::Block;
use crate::render::table::Table;
use crate::report::{Access, TableUse};
use crate::words::{list, number, shorten};

const ROWS: usize = 20;
const DESCRIBED: usize = 8;
const FILTERS: usize = 2;
const MAX_FILTER_CHARS: usize = 140;

impl Page {
    pub(super) fn tables(&mut self, tables: &[TableUse]) {
        if tables.is_empty() {
            return self.document.paragraph("The log shows no table or file that was read or written.");
        }
        for (access, name, times) in [(Access::Read, "<Read", "Scans"), (Access::Write, "<Written", "Writes")] {
            let rows = tables.iter().filter(|table| table.access == access).map(|table| {
                let [files, rows] = [table.files, table.rows].map(|figure| optional(figure.map(number)));
                [
                    table.name.clone(),
                    optional(table.format.as_ref()),
                    number(table.times),
                    files,
                    optional(table.bytes),
                    rows,
                ]
            });
            self.table(None, Table::new(&[name, "<Format", times, "Files", "Size", "Rows"], rows), ROWS);
        }
        self.document.paragraph(
            "Figures are sums over all scans or writes. A scan of a few columns reads less than its files' size.",
        );
        for table in tables.iter().take(self.limit(DESCRIBED)) {
            let filters = |filters: &[String]| {
                let shown = filters
                    .iter()
                    .take(self.limit(FILTERS))
                    .map(|filter| shorten(filter, self.limit(MAX_FILTER_CHARS)));
                let more = (filters.len() > self.limit(FILTERS)).then(|| "and others".to_owned());
                Some(shown.chain(more).join("; "))
            };
            let facts = [
                ("Path", table.location.clone()),
                ("Pushed filters", filters(&table.pushed_filters)),
                ("Partition filters", filters(&table.partition_filters)),
                ("Queries", Some(list(&table.queries, 10))),
            ];
            self.document.push(Block::Heading(format!(
                "{}{}",
                table.name,
                optional((table.access == Access::Write).then_some(" (written)"))
            )));
            self.facts(facts);
        }
        self.note_cut(tables.len(), DESCRIBED);
    }
}

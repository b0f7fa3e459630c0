//! The answers of `show`.

mod config;
mod errors;
mod plan;
mod tables;
mod work;

use super::document::{Block, Document};
use super::table::Table;
use crate::report::{Detail, DetailPart};
use crate::words::number;

/// One part of a run in depth. Long lists are cut to a screen or two, unless it is `full`.
pub fn detail(detail: &Detail, full: bool) -> Document {
    let mut page = Page { document: Document::default(), full };
    match &detail.part {
        DetailPart::Stage(attempts) => attempts.iter().for_each(|attempt| page.stage(attempt)),
        DetailPart::Job(job) => page.job(job),
        DetailPart::Executor(executor) => page.executor(executor),
        DetailPart::Query(query) => page.query(query),
        DetailPart::Tables(tables) => page.tables(tables),
        DetailPart::Config(settings) => page.config(settings),
        DetailPart::Errors(groups) => page.errors(groups),
    }
    for warning in &detail.warnings {
        page.document.warning(warning);
    }
    page.document
}

struct Page {
    document: Document,
    full: bool,
}

impl Page {
    fn lead(&mut self, verdict: String, subject: String) {
        self.document.push(Block::Lead { verdict, subject });
    }

    /// Those that have a text.
    fn facts<'a>(&mut self, facts: impl IntoIterator<Item = (&'a str, Option<String>)>) {
        let known = facts
            .into_iter()
            .filter_map(|(label, text)| Some((label.to_owned(), text.filter(|text| !text.is_empty())?)));
        let known: Vec<_> = known.collect();
        if !known.is_empty() {
            self.document.push(Block::Facts(known));
        }
    }

    fn limit(&self, usual: usize) -> usize {
        if self.full { usize::MAX } else { usual }
    }

    fn note_cut(&mut self, all: usize, usual: usize) {
        if all > self.limit(usual) {
            self.document.paragraph(format!("{} more with --full.", number((all - usual) as u64)));
        }
    }

    fn table(&mut self, heading: Option<&str>, mut table: Table, usual_rows: usize) {
        let all = table.rows.len();
        table.rows.truncate(self.limit(usual_rows));
        self.document.table(heading, table);
        self.note_cut(all, usual_rows);
    }
}

//! Each group of errors, with its stack trace.

use itertools::Itertools;

use super::Page;
use crate::render::document::Block;
use crate::render::failure::{code_line, messages, what_failed};
use crate::report::ErrorGroup;
use crate::words::list;

const GROUPS: usize = 10;

impl Page {
    pub(super) fn errors(&mut self, groups: &[ErrorGroup]) {
        if groups.is_empty() {
            return self.document.paragraph("The log has no error.");
        }
        let ranked = groups.iter().sorted_by_key(|group| (!group.is_fatal, group.summary.is_echo));
        for group in ranked.take(self.limit(GROUPS)) {
            let failure = &group.summary;
            let role = if group.is_fatal { ". This ended the application" } else { "" };
            self.document.push(Block::Heading(format!("At {}: {}{role}", failure.start_ms, what_failed(failure))));
            self.facts([
                ("Cause", failure.known.map(|cause| cause.known().title.to_owned())),
                ("Unsure", group.doubt.clone()),
                ("Message", Some(messages(failure, usize::MAX))),
                ("Code", failure.code.as_ref().map(code_line)),
                ("Executors", Some(list(&failure.executors, 10))),
            ]);
            // The trace of a consequence only shows where Spark noticed it.
            if !group.trace.is_empty() && (self.full || !failure.is_echo) {
                self.document.push(Block::Verbatim(group.trace.clone()));
            }
        }
        self.note_cut(groups.len(), GROUPS);
    }
}

//! A run's settings. They are lines and no table, so that none is cut and each can be copied.

use itertools::Itertools;

use super::Page;
use crate::render::cells::optional;
use crate::render::document::Block;
use crate::report::SettingDetail;
use crate::words::{list, shorten};

const LINES: usize = 60;
const MAX_VALUE_CHARS: usize = 100;

impl Page {
    pub(super) fn config(&mut self, settings: &[SettingDetail]) {
        let max_chars = self.limit(MAX_VALUE_CHARS);
        let line = |setting: &SettingDetail, value: &str| format!("{}={}", setting.key, shorten(value, max_chars));
        let by_query = settings.iter().flat_map(|setting| {
            setting
                .by_query
                .iter()
                .map(move |change| format!("{}  (query {})", line(setting, &change.value), list(&change.queries, 4)))
        });
        let set = |is_wanted: fn(&SettingDetail) -> bool| {
            let lines = settings.iter().filter(|setting| is_wanted(setting)).filter_map(|setting| {
                let default = setting.default.as_ref().filter(|_| !setting.is_default);
                Some(
                    line(setting, setting.value.as_ref()?)
                        + &optional(default.map(|default| format!("  (default {default})"))),
                )
            });
            lines.collect_vec()
        };
        let unset = settings.iter().filter(|setting| setting.value.is_none());
        let defaults = unset.filter_map(|setting| Some(line(setting, setting.default.as_ref()?))).collect_vec();
        let sections = [
            ("Changed by the job's code, for some queries", by_query.collect(), LINES),
            (
                "Set at the start: those that bear on time and cost",
                set(|setting| setting.for_tuning && !setting.is_default),
                LINES,
            ),
            ("Set to their default", set(|setting| setting.is_default), LINES),
            ("Other settings", set(|setting| !setting.for_tuning), LINES),
            ("Not set, so the default holds", defaults, 0),
        ];
        for (heading, lines, usual) in sections.into_iter().filter(|(_, lines, _)| !lines.is_empty()) {
            self.document.push(Block::Heading(heading.to_owned()));
            if self.limit(usual) > 0 {
                self.document.push(Block::Verbatim(lines.iter().take(self.limit(usual)).cloned().collect()));
            }
            self.note_cut(lines.len(), usual);
        }
    }
}

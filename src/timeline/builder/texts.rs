//! The one door through which a log's text enters the timeline.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::secrets::{self, MASK, Scrubber};
use crate::timeline::trace::marked_lines;
use crate::timeline::{CallSite, Run, Settings, Trace};
use crate::units::Text;
use crate::words::shorten;

/// Longer text, such as a stack trace or a filter on thousands of values, is cut after it is scrubbed.
const MAX_CHARS: usize = 2000;

#[derive(Clone, Default)]
pub(super) struct Texts {
    scrubber: Scrubber,
    /// Names and stack traces recur by the thousand, so each is scrubbed and stored once.
    kept: FxHashMap<Box<str>, Text>,
    sites: FxHashMap<Box<str>, CallSite>,
    /// How many secrets were known when the application's settings had been read.
    early_secrets: usize,
}

impl Texts {
    /// Remembers the secrets in a setting.
    pub(super) fn learn(&mut self, name: &str, value: &str) {
        self.scrubber.learn(name, value);
    }

    /// Takes the secrets so far out of all later text. Those learned later are taken out when the run is finished,
    /// since to index them anew for each job would take quadratic time.
    pub(super) fn index_secrets(&mut self) {
        // The Spark version alone precedes the application's settings.
        if self.kept.len() <= 1 {
            self.scrubber.index();
            self.early_secrets = self.scrubber.learned();
        }
    }

    /// Text that is likely to recur.
    pub(super) fn keep(&mut self, raw: &str) -> Text {
        if let Some(text) = self.kept.get(raw) {
            return text.clone();
        }
        let text = self.keep_unique(raw, MAX_CHARS);
        self.kept.insert(raw.into(), text.clone());
        text
    }

    pub(super) fn keep_unique(&mut self, raw: &str, max_chars: usize) -> Text {
        let text = self.scrubber.scrub(raw);
        if text.len() <= max_chars || text.chars().nth(max_chars).is_none() {
            return text.into();
        }
        // Half of a secret that is learned later would not be found, so the cut falls between words.
        let cut = shorten(&text, max_chars);
        match cut.rsplit_once([' ', ',']).filter(|(whole, _)| whole.len() > max_chars / 2) {
            Some((whole, _)) => format!("{whole}...").into(),
            None => cut.into(),
        }
    }

    pub(super) fn optional(&mut self, raw: Option<&str>) -> Option<Text> {
        raw.filter(|raw| !raw.trim().is_empty()).map(|raw| self.keep(raw))
    }

    /// An exception's message without its stack frames, which would crowd out the cause.
    pub(super) fn error(&mut self, raw: &str) -> Text {
        let message = marked_lines(raw).filter(|(_, is_frame)| !is_frame).map(|(line, _)| line).join("\n");
        self.keep(message.replace("Traceback (most recent call last):", "").trim())
    }

    pub(super) fn trace(&mut self, raw: &str) -> Option<Arc<Trace>> {
        Trace::parse(raw, |line| self.keep(line)).map(Arc::new)
    }

    pub(super) fn call_site(&mut self, trace: &str) -> CallSite {
        if let Some(site) = self.sites.get(trace) {
            return site.clone();
        }
        let site = CallSite::parse(trace, |frame| self.keep(frame));
        self.sites.insert(trace.into(), site.clone());
        site
    }

    pub(super) fn settings(&mut self, raw: &BTreeMap<String, Option<String>>) -> Settings {
        let set = || raw.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        for (name, value) in set() {
            self.learn(name, value);
        }
        let mut keep =
            |name, value| (self.keep(name), self.keep(if secrets::is_secret(name, value) { MASK } else { value }));
        Settings(set().map(|(name, value)| keep(name, value)).collect())
    }

    pub(super) fn forget_unused(&mut self) {
        self.sites = FxHashMap::default();
        self.kept.retain(|_, text| Text::strong_count(text) > 1);
        self.kept.shrink_to_fit();
    }

    /// A job or query can name a secret that earlier text already held.
    pub(super) fn scrub_late_secrets(&mut self, run: &mut Run) {
        if self.scrubber.learned() > self.early_secrets {
            self.scrubber.index();
            self.kept.clear();
            run.rewrite_text(&mut |_, text| *text = self.keep(text));
        }
    }
}

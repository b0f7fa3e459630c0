//! The one door through which a log's text enters the timeline.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::secrets::{self, MASK, Scrubber};
use crate::timeline::{CallSite, Run, Settings};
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
    has_late_secret: bool,
}

impl Texts {
    /// Remembers the secrets in a setting.
    pub(super) fn learn(&mut self, name: &str, value: &str) {
        // The Spark version alone precedes the application's settings.
        self.has_late_secret |= self.scrubber.learn(name, value) && self.kept.len() > 1;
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
        if text.len() > max_chars { shorten(&text, max_chars).into() } else { text.into() }
    }

    pub(super) fn optional(&mut self, raw: Option<&str>) -> Option<Text> {
        raw.filter(|raw| !raw.trim().is_empty()).map(|raw| self.keep(raw))
    }

    /// An exception's message without its stack frames, which would crowd out the cause.
    pub(super) fn error(&mut self, raw: &str) -> Text {
        let is_frame = |line: &str| line.starts_with("\tat ") || line.starts_with("\t... ");
        let has_python_trace = raw.contains("Traceback (most recent call last)");
        let lines = raw.lines().filter(|line| !(is_frame(line) || has_python_trace && line.starts_with("  ")));
        let message = lines.collect::<Vec<_>>().join("\n").replace("Traceback (most recent call last):", "");
        self.keep(message.trim())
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
        set().for_each(|(name, value)| self.learn(name, value));
        let mut keep =
            |name, value| (self.keep(name), self.keep(if secrets::is_secret_name(name) { MASK } else { value }));
        Settings(set().map(|(name, value)| keep(name, value)).collect())
    }

    pub(super) fn forget_unused(&mut self) {
        self.sites = FxHashMap::default();
        self.kept.retain(|_, text| Text::strong_count(text) > 1);
        self.kept.shrink_to_fit();
    }

    /// A job or query can name a secret that earlier text already held.
    pub(super) fn scrub_late_secrets(mut self, run: &mut Run) {
        if self.has_late_secret {
            self.kept.clear();
            run.rewrite_text(&mut |_, text| *text = self.keep(text));
        }
    }
}

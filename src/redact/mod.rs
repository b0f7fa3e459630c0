//! Replaces a run's names, SQL text and exception messages, so that what is made of it can be shared.
//!
//! Text stays only if it is known to be Spark's own. All else becomes a pseudonym such as `column_3`, which tells
//! nothing but which texts were equal.

mod errors;
mod plans;

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::patterns::constant;
use crate::spark::nodes::describes_nodes;
use crate::timeline::{DATABRICKS_TAGS, Run, TextKind, is_library_frame};
use crate::units::Text;

/// Gives equal names the same pseudonym in every run that it redacts, so that those runs can still be compared.
#[derive(Default)]
pub struct Redactor(Mutex<Pseudonyms>);

impl Redactor {
    pub fn redact(&self, run: &mut Run) {
        let mut pseudonyms = self.pseudonyms();
        let (operators, was_interactive) = (plans::operator_classes(run), run.is_interactive());
        let mut rewriter = Rewriter { pseudonyms: &mut pseudonyms, operators };
        run.rewrite_text(&mut |kind, text| *text = rewriter.rewrite(kind, text));
        run.application.unmasked_name = None;
        // A shell is known by its name, and its pauses are judged differently.
        if was_interactive && !run.is_interactive() {
            run.application.name = run.application.name.take().map(|name| format!("Spark shell {name}").into());
        }
    }

    /// Only the names that label a metric. A watcher would otherwise keep a pseudonym for every text that it ever saw.
    pub fn redact_names(&self, run: &mut Run) {
        let mut pseudonyms = self.pseudonyms();
        let mut rewriter = Rewriter { pseudonyms: &mut pseudonyms, operators: FxHashSet::default() };
        let cluster_name = format!("{DATABRICKS_TAGS}clusterName");
        let mut rewrite = |kind, text: &mut Text| *text = rewriter.rewrite(kind, text);
        let streams = run.streams.iter_mut().filter_map(|stream| stream.name.as_mut());
        for name in streams.chain(run.settings.0.get_mut(&*cluster_name)) {
            rewrite(TextKind::Name, name);
        }
        for executor in &mut run.executors {
            rewrite(TextKind::Host, &mut executor.host);
        }
        if let Some(name) = &mut run.application.name {
            rewrite(TextKind::ApplicationName, name);
        }
    }

    /// A pseudonym for the path or URL of a log.
    pub fn source(&self, path: &str) -> String {
        self.pseudonyms().of("log", path)
    }

    /// A pseudonym for a name that was taken from a run before it was redacted, such as that of its `job` or `user`.
    pub fn name(&self, kind: &'static str, name: &str) -> String {
        self.pseudonyms().of(kind, name)
    }

    fn pseudonyms(&self) -> MutexGuard<'_, Pseudonyms> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// For each kind of name, the number that each name got.
#[derive(Default)]
struct Pseudonyms(FxHashMap<&'static str, FxHashMap<Box<str>, usize>>);

impl Pseudonyms {
    fn of(&mut self, kind: &'static str, name: &str) -> String {
        let numbers = self.0.entry(kind).or_default();
        let next = numbers.len() + 1;
        format!("{kind}_{}", numbers.entry(name.into()).or_insert(next))
    }
}

/// `count at /jobs/etl.py:12`: the action if there is one, the file without its extension, and the rest.
static CALL_SITE: LazyLock<Regex> = LazyLock::new(|| {
    constant(r"^((?:[\w$]+|<init>) at )?(?:.*[/\\])?([^/\\]+?)((?:\.(?:scala|java|kt|py|R)|>):[0-9]+)$")
});

/// Numbers, sizes, times, switches, and the words that settings choose between.
static PLAIN_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    constant(concat!(
        r"(?i)^\s*(?:-?[0-9.]+ ?(?:[kmgtp]i?b?|b|ms|s|min|h|d)?|true|false|fifo|fair|lz4|lzf|snappy|zstd|default",
        r"|ui|api|sql|job|yarn|local(?:\[[0-9*, ]+\])?|org\.apache\.spark\.[\w.]+|)\s*$"
    ))
});

/// The description that Spark gives such a job; the paths follow.
const LISTING: &str = "Listing leaf files";

struct Rewriter<'a> {
    pseudonyms: &'a mut Pseudonyms,
    /// The names of the operators and operations that this run used. They are classes of Spark or its plug-ins.
    operators: FxHashSet<String>,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, kind: TextKind, text: &Text) -> Text {
        let new = match kind {
            _ if text.is_empty() => return text.clone(),
            TextKind::ApplicationName => self.pseudonyms.of("application", text),
            TextKind::User => self.pseudonyms.of("user", text),
            TextKind::Host => self.pseudonyms.of("host", text),
            TextKind::Name if &**text == "default" => return text.clone(),
            TextKind::Name => self.pseudonyms.of("name", text),
            TextKind::Label if errors::is_private_class(text) => self.pseudonyms.of("exception", text),
            TextKind::Label => return text.clone(),
            TextKind::CallSite | TextKind::Description => self.call_site_or_description(text),
            TextKind::Path if !text.contains("FileIndex") => self.path(text),
            TextKind::Path | TextKind::Operator | TextKind::Plan => self.plan(text),
            TextKind::Error => self.error(text),
            TextKind::Frame if text.starts_with("at ") && is_library_frame(text) => return text.clone(),
            TextKind::Frame => self.pseudonyms.of("frame", text),
            TextKind::Setting(name) if PLAIN_VALUE.is_match(text) || describes_nodes(name) => return text.clone(),
            TextKind::Setting(_) => self.pseudonyms.of("value", text),
        };
        new.into()
    }

    fn call_site_or_description(&mut self, text: &str) -> String {
        let Some(site) = CALL_SITE.captures(text) else {
            return if text.starts_with(LISTING) { LISTING.to_owned() } else { self.pseudonyms.of("text", text) };
        };
        let (action, line) = (site.get(1).map_or("", |action| action.as_str()), &site[3]);
        match &site[2] {
            file @ ("<unknown" | "<stdin" | "<string" | "<console") => format!("{action}{file}{line}"),
            file if file.starts_with('<') => format!("{action}<command-{}{line}", self.pseudonyms.of("cell", file)),
            file => format!("{action}{}{line}", self.pseudonyms.of("file", file)),
        }
    }

    /// It keeps the form of a URL, by which a plan's paths are found.
    fn path(&mut self, path: &str) -> String {
        format!("redacted:/{}", self.pseudonyms.of("path", path))
    }
}

/// Whether this is what redaction makes of an application's name.
pub fn is_pseudonym(name: &str) -> bool {
    name.strip_prefix("application_").is_some_and(|number| number.parse::<usize>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn rewritten(kind: TextKind, text: &str) -> String {
        let operators = ["Filter", "Exchange", "Scan"].map(str::to_owned).into_iter().collect();
        Rewriter { pseudonyms: &mut Pseudonyms::default(), operators }.rewrite(kind, &text.into()).to_string()
    }

    #[test]
    fn a_call_site_keeps_its_action_and_line() {
        assert_eq!(rewritten(TextKind::CallSite, "count at /home/ann/pay roll.py:12"), "count at file_1.py:12");
        assert_eq!(rewritten(TextKind::CallSite, "Payroll.scala:7"), "file_1.scala:7");
        assert_eq!(rewritten(TextKind::Description, "select pay from staff at noon"), "text_1");
    }

    #[test]
    fn only_plain_values_of_settings_stay() {
        let value = |text| rewritten(TextKind::Setting("spark.x"), text);
        assert_eq!([value("4g"), value("FAIR"), value("payroll")], ["4g", "FAIR", "value_1"]);
    }
}

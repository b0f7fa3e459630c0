//! The stack trace of an error, from the JVM or from Python.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::call_site::FOREIGN_PACKAGES;
use crate::patterns::constant;
use crate::units::Text;

/// The JVM keeps 1,024 frames of each cause, which only a runaway recursion fills.
const MAX_LINES: usize = 1000;
/// What tasks call besides Spark itself.
const LIBRARY_PACKAGES: [&str; 13] = [
    "org.apache.",
    "org.codehaus.",
    "org.postgresql.",
    "javax.",
    "io.netty.",
    "net.razorvine.",
    "software.amazon.",
    "com.amazon",
    "com.google.",
    "com.fasterxml.",
    "com.esotericsoftware.",
    "com.univocity.",
    "com.sun.",
];
const LIBRARY_FOLDERS: [&str; 7] =
    ["/pyspark/", "/py4j/", "/site-packages/", "/dist-packages/", "/lib/python", "/databricks/", "<frozen "];

static PYTHON_FRAME: LazyLock<Regex> = LazyLock::new(|| constant(r#"^ *File "([^"]*)", line ([0-9]+)"#));
/// From 4.0, Spark ends a SQL error with the line that built the expression.
static CALLED_FROM: LazyLock<Regex> = LazyLock::new(|| constant(r"was called from\n([^\n]*)"));

#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub lines: Vec<TraceLine>,
    pub code: Option<CodeLine>,
}

#[derive(Clone, Debug)]
pub struct TraceLine {
    pub text: Text,
    /// A frame or its source, and no message.
    pub is_frame: bool,
}

/// The innermost line of the user's own code in a stack trace.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CodeLine {
    /// The file and line, as `jobs.py:94`.
    pub place: Text,
    /// What stands there. Only Python logs it.
    pub source: Option<Text>,
}

/// Each line of an error, and whether it is a frame or the source under one.
pub(super) fn marked_lines(raw: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut in_python_frame = false;
    raw.lines().map(move |line| {
        in_python_frame = line.starts_with("  File \"") || in_python_frame && line.starts_with("    ");
        let is_jvm_frame =
            line.starts_with('\t') && ["at ", "... "].iter().any(|mark| line.trim_start().starts_with(mark));
        (line, in_python_frame || is_jvm_frame)
    })
}

/// Whether a frame of the JVM, such as `at a.B.c(B.java:1)`, is in Spark or a common library.
pub fn is_library_frame(frame: &str) -> bool {
    let method = frame.trim_start().trim_start_matches("at ");
    // A module's name stands before the class, and the address of a lambda after it.
    let mut parts = method.split('(').next().unwrap_or(method).split('/');
    parts.any(|class| FOREIGN_PACKAGES.iter().chain(&LIBRARY_PACKAGES).any(|package| class.starts_with(package)))
}

impl Trace {
    /// `None` if it has no frames. `keep` gets the lines of a message together, since a secret can span them.
    pub(super) fn parse(raw: &str, mut keep: impl FnMut(&str) -> Text) -> Option<Self> {
        let is_underline = |line: &str| line.chars().all(|c| " ^~".contains(c));
        let marked = marked_lines(raw).filter(|(line, _)| !is_underline(line)).take(MAX_LINES).collect_vec();
        let code = code_line(raw, &marked)
            .map(|(place, source)| CodeLine { place: keep(&place), source: source.map(&mut keep) });
        let mut lines = Vec::new();
        for run in marked.chunk_by(|a, b| !a.1 && !b.1) {
            let text = run.iter().map(|(line, _)| line.trim()).join("\n");
            lines.push(TraceLine { text: keep(&text), is_frame: run[0].1 });
        }
        (code.is_some() || lines.iter().any(|line| line.is_frame)).then_some(Self { lines, code })
    }
}

fn code_line<'a>(raw: &str, lines: &[(&'a str, bool)]) -> Option<(String, Option<&'a str>)> {
    let file_name = |path: &str| path.rsplit(['/', '\\']).next().unwrap_or(path).to_owned();
    let of_jvm =
        |frame: &str| Some(frame.rsplit_once('(')?.1.strip_suffix(')').filter(|place| place.contains(':'))?.to_owned());
    let in_python = lines.iter().enumerate().rev().find_map(|(at, (line, _))| {
        let [path, number] = PYTHON_FRAME.captures(line)?.extract().1;
        let source = lines.get(at + 1).map(|&(next, _)| next).filter(|next| next.starts_with("    "));
        let is_library = LIBRARY_FOLDERS.iter().any(|folder| path.contains(folder));
        (!is_library).then(|| (format!("{}:{number}", file_name(path)), source.map(str::trim)))
    });
    let in_expression = || {
        let caller = CALLED_FROM.captures(raw)?.get(1)?.as_str();
        (!is_library_frame(caller)).then(|| of_jvm(caller).unwrap_or_else(|| file_name(caller)))
    };
    let in_jvm = || {
        let mut frames = lines.iter().filter(|(line, _)| line.starts_with("\tat ") && !is_library_frame(line));
        frames.find_map(|(frame, _)| of_jvm(frame))
    };
    in_python.or_else(|| Some((in_expression().or_else(in_jvm)?, None)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(raw: &str) -> Option<(String, Option<String>)> {
        let code = Trace::parse(raw, |text| text.into())?.code?;
        Some((code.place.to_string(), code.source.map(|source| source.to_string())))
    }

    #[test]
    fn the_users_line_is_found_under_a_librarys() {
        let python = "Traceback (most recent call last):\n  File \"/jobs/etl.py\", line 7, in parse\n    json.loads(row)\n    \
            ^^^^^^^^^^\n  File \"/usr/lib/python3.11/json/decoder.py\", line 355, in raw_decode\n    raise error\nValueError: no";
        assert_eq!(code(python), Some(("etl.py:7".into(), Some("json.loads(row)".into()))));
        let jvm = "java.lang.NumberFormatException: x\n\tat java.base/java.lang.Long.parseLong(Long.java:711)\n\
            \tat shop.Etl$.parse(Etl.scala:12)\n\tat org.apache.spark.scheduler.Task.run(Task.scala:141)";
        assert_eq!(code(jvm), Some(("Etl.scala:12".into(), None)));
        assert_eq!(code("java.io.IOException\n\tat org.apache.parquet.Reader.read(Reader.java:1)"), None);
    }
}

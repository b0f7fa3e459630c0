//! The script and style that every page carries.

use std::io::{self, Write};
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use itertools::Itertools;
use twox_hash::XxHash3_64;

pub(super) const STYLE: &str = concat!(include_str!("style/base.css"), include_str!("style/report.css"));
const CHART_LIBRARY: &[u8] = include_bytes!("../../../vendor/plotly/plotly-cartesian.min.js.gz");

/// Where a page has its script.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Script {
    Inline,
    /// In a file beside it, in a folder that also has the fleet's page.
    Shared,
}

/// Each module after those that it imports.
const MODULES: [&str; 17] = [
    include_str!("script/dom.js"),
    include_str!("script/address.js"),
    include_str!("script/format.js"),
    include_str!("script/terms.js"),
    include_str!("script/tooltip.js"),
    include_str!("script/tables.js"),
    include_str!("script/chart.js"),
    include_str!("script/zoom.js"),
    include_str!("script/simulation.js"),
    include_str!("script/boxes.js"),
    include_str!("script/timeline.js"),
    include_str!("script/stages.js"),
    include_str!("script/cluster.js"),
    include_str!("script/sql.js"),
    include_str!("script/streaming.js"),
    include_str!("script/document.js"),
    include_str!("script/main.js"),
];

/// The modules as one function. They share a scope then, so their imports and exports fall away.
pub(super) fn script() -> String {
    let lines = MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "));
    let body = lines.map(|line| line.strip_prefix("export ").unwrap_or(line)).join("\n");
    format!("addEventListener(\"DOMContentLoaded\", () => {{\n\"use strict\";\n{body}\n}});\n")
}

/// plotly.js as base64 of gzip, which takes two fifths of its own size.
pub(super) fn chart_library() -> String {
    STANDARD.encode(CHART_LIBRARY)
}

/// It follows the content, so that the pages of an earlier release keep their own script.
pub fn shared_script_name() -> &'static str {
    static NAME: LazyLock<String> = LazyLock::new(|| {
        format!("emberlens-{:08x}.js", XxHash3_64::oneshot(&[script().as_bytes(), CHART_LIBRARY].concat()) >> 32)
    });
    &NAME
}

pub fn shared_script(out: &mut dyn Write) -> io::Result<()> {
    io::copy(&mut flate2::read::GzDecoder::new(CHART_LIBRARY), out)?;
    write!(out, ";\n{}", script())
}

//! The script and style that the report carries.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use itertools::Itertools;

pub(super) const STYLE: &str = include_str!("../style/report.css");

/// Each module after those that it imports.
const MODULES: [&str; 15] = [
    include_str!("../script/dom.js"),
    include_str!("../script/format.js"),
    include_str!("../script/terms.js"),
    include_str!("../script/tooltip.js"),
    include_str!("../script/tables.js"),
    include_str!("../script/chart.js"),
    include_str!("../script/zoom.js"),
    include_str!("../script/simulation.js"),
    include_str!("../script/boxes.js"),
    include_str!("../script/timeline.js"),
    include_str!("../script/stages.js"),
    include_str!("../script/cluster.js"),
    include_str!("../script/sql.js"),
    include_str!("../script/streaming.js"),
    include_str!("../script/main.js"),
];

/// The modules as one. They share a scope then, so their imports fall away.
pub(super) fn script() -> String {
    MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import ")).join("\n")
}

/// plotly.js as base64 of gzip, which takes two fifths of its own size.
pub(super) fn chart_library() -> String {
    STANDARD.encode(include_bytes!("../../../../vendor/plotly/plotly-cartesian.min.js.gz"))
}

//! Pages that open with no network. Templates escape all text.

mod page;
mod report;
mod table;

pub use page::{Page, document};
pub use report::report;
pub use table::{Cell, Column, HtmlTable, Sparkline};

const BASE_STYLE: &str = include_str!("style/base.css");

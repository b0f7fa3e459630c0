//! Pages that open with no network. Templates escape all text.

mod page;
mod report;
mod table;

pub use report::report;

const BASE_STYLE: &str = include_str!("style/base.css");

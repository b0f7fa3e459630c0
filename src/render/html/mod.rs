//! Pages that open with no network. Templates escape all text.

mod assets;
mod page;
mod report;
mod table;

pub use assets::{Script, shared_script, shared_script_name};
pub(super) use page::write_views;
pub use report::report;

/// JSON that cannot end the script element that it stands in.
fn embedded(data: &impl serde::Serialize) -> askama::Result<String> {
    Ok(serde_json::to_string(data).map_err(askama::Error::custom)?.replace('<', "\\u003c"))
}

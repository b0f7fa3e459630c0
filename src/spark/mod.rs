//! Spark's own rules: its settings with their versions, defaults and precedence, and how it sizes partitions.

mod conf;
pub mod failures;
pub mod nodes;
mod partitions;
mod platform;
mod setting;
pub mod settings;
mod version;

pub use conf::{Conf, SettingChange, Settings};
pub use partitions::{Coalescing, FileSplitting, SkewSplitting};
pub use platform::{DATABRICKS_TAGS, Platform};
pub use setting::{Definition, Setting, Value};
pub use version::Version;

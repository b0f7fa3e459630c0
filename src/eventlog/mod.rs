//! Bytes to typed events: codecs, lines, and the differences between Spark versions.

mod codec;
mod decode;
pub mod event;
mod json;
mod layout;
mod lines;
mod lookalike;
mod reader;
pub mod sparklens;

pub use event::Event;
pub use lines::Tally;
pub use lookalike::{is_container, is_lost_log, lookalike};
pub use reader::{ReadError, Reader, Sink};

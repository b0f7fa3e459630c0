//! Bytes to typed events: codecs, lines, and the differences between Spark versions.

mod codec;
mod decode;
pub mod event;
mod json;
mod lines;
mod lookalike;
mod reader;

pub use event::Event;
pub use lines::{MAX_LINE_BYTES, Tally};
pub use lookalike::lookalike;
pub use reader::{ReadError, Reader, Sink};

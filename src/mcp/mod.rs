//! A server of the Model Context Protocol on standard input and output: the API's calls as tools for an AI agent.

mod answer;
mod kept;
mod roots;
mod server;
mod session;

pub use roots::Roots;
pub use server::serve;
pub use session::Session;

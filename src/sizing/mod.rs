//! Cluster sizes: what each would take and cost, which to recommend, and the settings that give it.

mod cost;
mod growth;
mod notes;
mod prices;
mod question;
mod search;
mod settings;
mod sweep;

pub use cost::Cost;
pub use growth::{Limitation, LimitationKind};
pub use prices::{Currency, Prices, Surcharge};
pub use question::{Amount, Fix, FixKind, MAX_PARTITIONS, Question, QuestionError};
pub use search::SAME_TIME_FACTOR;
pub use settings::size_settings;
pub use sweep::{Choice, Deadline, Row, Scaling, SizeSweep};

//! Figures as cells that sort by their value.

use crate::render::cells;
use crate::render::table::Cell;
use crate::report::Cost;
use crate::timeline::Status;
use crate::units::{Bytes, Millis};
use crate::words::{amount, number, shorten};

const MAX_TEXT_CHARS: usize = 160;

pub(super) fn time(time: impl Into<Option<Millis>>) -> Cell {
    let time = time.into();
    Cell::keyed(cells::or_unknown(time), time.map(|time| time.0))
}

pub(super) fn size(size: Option<Bytes>) -> Cell {
    Cell::keyed(cells::or_unknown(size), size.map(|size| size.0))
}

pub(super) fn tally(count: u64) -> Cell {
    Cell::keyed(number(count), Some(count))
}

pub(super) fn share(share: Option<f64>) -> Cell {
    Cell::keyed(cells::share(share), share.map(|share| format!("{share:.3}")))
}

pub(super) fn gauge(value: Option<f64>) -> Cell {
    share(value).with_bar(value)
}

pub(super) fn ratio(ratio: Option<f64>) -> Cell {
    Cell::keyed(cells::ratio(ratio), ratio.map(|ratio| format!("{ratio:.2}")))
}

pub(super) fn text(text: &str) -> Cell {
    Cell::new(shorten(text, MAX_TEXT_CHARS))
}

/// The word for work that did not simply succeed.
pub(super) fn badge(status: Status) -> Option<&'static str> {
    match status {
        Status::Succeeded => None,
        Status::Failed => Some("failed"),
        Status::Unfinished => Some("unfinished"),
    }
}

pub(super) fn hours(value: f64) -> Cell {
    Cell::keyed(amount(value), Some(value))
}

/// Empty without prices.
pub(super) fn money(cost: Cost) -> Cell {
    Cell::keyed(cells::optional(cells::money(cost)), cost.money)
}
